//! Writes a result whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use crate::interrupt;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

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
            Some(path) if path != Path::new("-") => Self::at(path).with_context(|| cannot_write(path)),
            _ => Ok(Self::Standard),
        }
    }

    fn at(path: &Path) -> Result<Self> {
        let mut target = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            if target.starts_with("/proc") || target.starts_with("/dev/fd") {
                return Ok(Self::Stream(path.to_owned()));
            }
            let Ok(link) = fs::read_link(&target) else { break };
            target = folder_of(&target).join(link);
        }
        match fs::metadata(&target) {
            Ok(found) if found.is_dir() => bail!("it is a folder"),
            Ok(found) if !found.is_file() => return Ok(Self::Stream(target)),
            // Renaming would get round the file's own permissions.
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
    fn open(&self) -> Result<Sink> {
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
        Ok(Sink { out: BufWriter::with_capacity(1 << 16, out), replacement, failure })
    }
}

/// An open [`Output`]. A file stays as it was unless this is finished.
pub struct Sink {
    out: BufWriter<Box<dyn Write>>,
    replacement: Option<(NamedTempFile, PathBuf)>,
    failure: String,
}

impl Sink {
    pub fn write(&mut self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        content(&mut self.out).with_context(|| self.failure.clone())
    }

    pub fn finish(self) -> Result<()> {
        let Self { mut out, replacement, failure } = self;
        let finish = move || -> io::Result<()> {
            out.flush()?;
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

/// Fails if two of a command's files are one, since a result would replace an input or another result.
pub fn ensure_distinct(paths: &[Option<&Path>]) -> Result<()> {
    let mut seen = Vec::new();
    for &path in paths.iter().flatten().filter(|path| !path.starts_with("/dev/null")) {
        let real = path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
        if seen.contains(&real) {
            let name = if path == Path::new("-") { "standard output".as_ref() } else { path };
            bail!("{} is used for two things; give each a file of its own", name.display());
        }
        seen.push(real);
    }
    Ok(())
}

/// Writes text to standard output. Unlike `print!`, it does not panic on a closed pipe.
pub fn print(text: &str) -> Result<()> {
    Output::Standard.write(|out| out.write_all(text.as_bytes()))
}

/// Writes a line to standard error, if anyone is listening.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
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
