//! Folders that the rivals are built in.

use std::io;
use std::path::Path;
use std::sync::OnceLock;

use tempfile::TempDir;

/// Makes a temporary folder inside the given one.
type MakeFolder = fn(&Path) -> io::Result<TempDir>;

static MAKE_FOLDER: OnceLock<MakeFolder> = OnceLock::new();

/// Has `make` create every temporary folder. No destructor runs when a signal ends the process, so whoever
/// handles signals has to know of them. Only the first call counts.
pub fn make_temporary_folders_with(make: MakeFolder) {
    MAKE_FOLDER.get_or_init(|| make);
}

pub(crate) fn folder_in(parent: &Path) -> io::Result<TempDir> {
    MAKE_FOLDER.get().map_or_else(|| tempfile::tempdir_in(parent), |make| make(parent))
}
