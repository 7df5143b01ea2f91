//! Writes a result whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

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
        match self {
            Self::Standard => {
                buffered(io::stdout().lock(), content).context("cannot write to standard output")
            }
            Self::Stream(path) => OpenOptions::new()
                .append(true)
                .open(path)
                .and_then(|stream| buffered(stream, content))
                .with_context(|| cannot_write(path)),
            Self::File(path) => replace(path, content).with_context(|| cannot_write(path)),
        }
    }
}

/// Writes text to standard output. Unlike `print!`, it does not panic on a closed pipe.
pub fn print(text: &str) -> Result<()> {
    Output::Standard.write(|out| out.write_all(text.as_bytes()))
}

/// Writes a line to standard error, if anyone is listening.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

fn buffered(sink: impl Write, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut sink = BufWriter::with_capacity(1 << 16, sink);
    content(&mut sink)?;
    sink.flush()
}

fn replace(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let temporary = temporary_beside(path)?;
    if let Ok(old) = fs::metadata(path) {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    buffered(temporary.as_file(), content)?;
    temporary.as_file().sync_all()?;
    temporary.persist(path)?;
    Ok(())
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    // Made by `create_new`, it gets the permissions of any new file instead of private ones.
    tempfile::Builder::new().prefix(".isokern-").make_in(folder_of(path), |path| File::create_new(path))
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
