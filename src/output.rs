//! Writes a result whole or not at all.
//!
//! A pipe that its reader closes, as `head` does, is not an error. Further writes to it are dropped, and the
//! command still produces its other outputs and its exit status.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use crate::{interrupt, paths};

/// Where a command's result goes.
pub enum Output {
    Standard,
    /// A pipe, a terminal or an inherited descriptor, which cannot be replaced.
    Stream(PathBuf),
    /// A file that a finished temporary file replaces.
    File(PathBuf),
}

impl Output {
    /// Checks that `path` can be written, so that a mistake shows before the work is done.
    pub fn new(path: Option<&Path>) -> Result<Self> {
        match path {
            Some(path) if !paths::is_standard_output(path) => {
                Self::at(path).with_context(|| cannot_write(path))
            }
            _ => Ok(Self::Standard),
        }
    }

    fn at(path: &Path) -> Result<Self> {
        let target = paths::follow(path)?;
        if paths::is_descriptor(&target) {
            return Ok(Self::Stream(target));
        }
        match fs::metadata(&target) {
            Ok(found) if found.is_dir() => bail!("it is a folder"),
            Ok(found) if !found.is_file() => return Ok(Self::Stream(target)),
            // Check that the file is writable, since replacing it by a rename would bypass its permissions.
            Ok(_) => drop(OpenOptions::new().append(true).open(&target)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error.into()),
        }
        temporary_beside(&target)?;
        Ok(Self::File(target))
    }

    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut sink = self.open()?;
        sink.write(content)?;
        sink.finish()
    }

    /// Starts a table with its header line.
    pub fn table(path: &Path, header: &str) -> Result<Sink> {
        let mut sink = Self::new(Some(path))?.open()?;
        sink.write(|out| writeln!(out, "{header}"))?;
        Ok(sink)
    }

    /// Starts a result that is written in parts.
    pub fn open(&self) -> Result<Sink> {
        let failure = match self {
            Self::Standard => "cannot write to standard output".to_owned(),
            Self::Stream(path) | Self::File(path) => cannot_write(path),
        };
        let start = || -> io::Result<(Box<dyn Write>, _)> {
            Ok(match self {
                Self::Standard => (Box::new(io::stdout()), None),
                Self::Stream(path) => (Box::new(OpenOptions::new().append(true).open(path)?), None),
                Self::File(path) => {
                    let temporary = temporary_beside(path)?;
                    if let Ok(old) = fs::metadata(path) {
                        temporary.as_file().set_permissions(old.permissions())?;
                    }
                    (Box::new(temporary.as_file().try_clone()?), Some((temporary, path.clone())))
                }
            })
        };
        let (out, replacement) = start().with_context(|| failure.clone())?;
        Ok(Sink { out: BufWriter::with_capacity(1 << 16, out), replacement, failure, is_closed: false })
    }
}

/// An open [`Output`]. A file stays as it was unless this is finished.
pub struct Sink {
    out: BufWriter<Box<dyn Write>>,
    replacement: Option<(NamedTempFile, PathBuf)>,
    failure: String,
    is_closed: bool,
}

impl Sink {
    pub fn write(&mut self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        if self.is_closed {
            return Ok(());
        }
        match content(&mut self.out) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe && self.replacement.is_none() => {
                self.is_closed = true;
                Ok(())
            }
            result => result.with_context(|| self.failure.clone()),
        }
    }

    /// Whether this is a pipe that its reader has closed.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub fn finish(mut self) -> Result<()> {
        self.write(|out| out.flush())?;
        let Self { out, replacement, failure, .. } = self;
        let finish = move || -> io::Result<()> {
            drop(out);
            if let Some((temporary, path)) = replacement {
                temporary.as_file().sync_all()?;
                interrupt::end_if_interrupted();
                temporary.persist(path)?;
            }
            Ok(())
        };
        finish().context(failure)
    }
}

/// Writes text to standard output. Unlike `print!`, it does not panic on a closed pipe.
pub fn print(text: &str) -> Result<()> {
    Output::Standard.write(|out| out.write_all(text.as_bytes()))
}

/// Writes a line to standard error, and ignores a failure.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Warns of something in an input that may not be what its author meant.
pub fn warn(input: &str, text: &str) {
    note(&format!("warning: {input}: {text}"));
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    // Made by `create_new`, it gets the permissions of any new file instead of private ones.
    interrupt::removable(|| {
        tempfile::Builder::new().prefix(".isokern-").make_in(folder_of(path), |path| File::create_new(path))
    })
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.csv");
        fs::write(&path, "old").unwrap();
        let result = Output::new(Some(&path)).unwrap().write(|out| {
            out.write_all(&[b'x'; 1 << 20])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(result.is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
