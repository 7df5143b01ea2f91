//! Tells where a path leads, and whether two lead to one place.

use std::path::{self, Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, bail};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The name of standard input or output.
pub fn standard() -> &'static Path {
    Path::new("-")
}

/// What messages call an input.
pub fn input_name(path: &Path) -> String {
    if path == standard() { "standard input".to_owned() } else { path.display().to_string() }
}

/// Whether this is `-`, or another name of standard output such as `/dev/fd/1`.
pub fn is_standard_output(path: &Path) -> bool {
    path == standard() || follow(path).ok() == follow(Path::new("/dev/stdout")).ok()
}

/// Whether a path from [`follow`] names an open file descriptor, such as `/dev/fd/1`.
pub fn is_descriptor(target: &Path) -> bool {
    target.starts_with("/proc") || target.starts_with("/dev/fd")
}

/// Follows links and `..` to a descriptor, or to a file that need not exist yet.
pub fn follow(path: &Path) -> io::Result<PathBuf> {
    let mut target = path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let (Some(folder), Some(name)) = (target.parent(), target.file_name()) else { break };
        let Ok(folder) = folder.canonicalize() else { break };
        if target.to_string_lossy().ends_with(path::is_separator) {
            break;
        }
        target = folder.join(name);
        match fs::read_link(&target) {
            Ok(link) if !is_descriptor(&target) => target = folder.join(link),
            _ => break,
        }
    }
    Ok(target)
}

/// Fails if a result would replace an input or another result, also by way of a shell's redirection.
pub fn ensure_distinct(inputs: &[Option<&Path>], outputs: &[Option<&Path>]) -> Result<()> {
    let mut taken: Vec<_> = inputs.iter().flatten().map(|path| place(path, "/dev/stdin")).collect();
    for &path in outputs.iter().flatten() {
        let place = place(path, "/dev/stdout");
        if taken.contains(&place) && place != Path::new("/dev/null") {
            let name = if path == standard() { "standard output".as_ref() } else { path };
            bail!("{} is used for two things; give each a file of its own", name.display());
        }
        taken.push(place);
    }
    Ok(())
}

/// A canonical path, by which two names of one file compare equal. `-` stands for `stream`.
fn place(path: &Path, stream: &str) -> PathBuf {
    let path = if path == standard() { Path::new(stream) } else { path };
    let file = path.canonicalize().ok().filter(|real| real.is_file());
    file.or_else(|| follow(path).ok()).unwrap_or_else(|| path.to_owned())
}
