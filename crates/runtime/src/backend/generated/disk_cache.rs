//! A folder of generated source and machine code, shared between processes.
//!
//! An entry appears by a rename and carries a checksum, so nobody needs a lock, and whatever goes
//! wrong costs only a recompile. The entries that were used longest ago make room for new ones.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;
use std::{env, fmt, io, process};

use xxhash_rust::xxh3::Xxh3;

use crate::base::log::{self, Topic};

const DEFAULT_LIMIT: u64 = 256 << 20;
/// Small entries count as this large, which bounds their number, and so the time to list them.
const LEAST_WEIGHT: u64 = 16 << 10;
const EXTENSION: &str = "isokern";

/// The hash of all that decides an entry's contents.
#[derive(Clone, Copy, Hash)]
pub(in crate::backend) struct Key(u128);

/// Stands for the compiler. Its version number alone would miss a patched copy.
static BUILD: LazyLock<Option<(&str, u64, SystemTime)>> = LazyLock::new(|| {
    let executable = env::current_exe().ok()?.metadata().ok()?;
    Some((env!("CARGO_PKG_VERSION"), executable.len(), executable.modified().ok()?))
});

/// The bytes that a value would have hashed, which are quicker to hash in one piece.
struct Transcript(Vec<u8>);

impl Hasher for Transcript {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
}

impl Key {
    pub fn of(description: &impl Hash) -> Self {
        let mut transcript = Transcript(Vec::new());
        description.hash(&mut transcript);
        Self(xxhash_rust::xxh3::xxh3_128(&transcript.0))
    }

    /// For what this executable's own code makes of `description`. `None` if it cannot be stored.
    pub fn in_this_build(description: &impl Hash) -> Option<Self> {
        get().and(*BUILD).map(|build| Self::of(&(build, description)))
    }

    fn checksum(self, contents: &[u8]) -> [u8; 16] {
        let mut hasher = Xxh3::new();
        hasher.update(&self.0.to_le_bytes());
        hasher.update(contents);
        hasher.digest128().to_le_bytes()
    }
}

struct DiskCache {
    folder: PathBuf,
    limit: u64,
    /// How much this process may still add before it measures the folder again.
    room: AtomicU64,
}

/// `None` if the cache is turned off, or has nowhere to go.
fn get() -> Option<&'static DiskCache> {
    static CACHE: LazyLock<Option<DiskCache>> = LazyLock::new(|| {
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let user =
            path("XDG_CACHE_HOME").or(path("LOCALAPPDATA")).or_else(|| Some(path("HOME")?.join(".cache")));
        let folder = path("ISOKERN_CACHE_DIR").or_else(|| Some(user?.join("isokern")))?;
        let limit = crate::base::environment::cache_limit().ok()?.unwrap_or(DEFAULT_LIMIT);
        (limit > 0).then(|| DiskCache { folder, limit, room: AtomicU64::new(0) })
    });
    CACHE.as_ref()
}

pub(in crate::backend) fn load(key: Key) -> Option<Vec<u8>> {
    get()?.load(key)
}

pub(in crate::backend) fn store(key: Key, contents: &[u8]) {
    get().inspect(|cache| cache.store(key, contents));
}

impl DiskCache {
    fn path(&self, key: Key) -> PathBuf {
        self.folder.join(format!("{:032x}.{EXTENSION}", key.0))
    }

    fn load(&self, key: Key) -> Option<Vec<u8>> {
        let mut contents = fs::read(self.path(key)).ok()?;
        let checksum = contents.split_off(contents.len().saturating_sub(16));
        if checksum != key.checksum(&contents) {
            self.warn("an entry is damaged");
            return None;
        }
        let _ = File::open(self.path(key)).and_then(|file| file.set_modified(SystemTime::now()));
        Some(contents)
    }

    fn store(&self, key: Key, contents: &[u8]) {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        let draft = format!("{:032x}-{}-{}.{EXTENSION}", key.0, process::id(), DRAFTS.fetch_add(1, Relaxed));
        let draft = self.folder.join(draft);
        let stored = fs::create_dir_all(&self.folder)
            .and_then(|()| fs::write(&draft, [contents, &key.checksum(contents)].concat()))
            .and_then(|()| fs::rename(&draft, self.path(key)))
            .and_then(|()| self.make_room(contents.len() as u64 + 16));
        if let Err(error) = stored {
            let _ = fs::remove_file(draft);
            self.warn(error);
        }
    }

    fn make_room(&self, added: u64) -> io::Result<()> {
        if self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(added.max(LEAST_WEIGHT))).is_ok()
        {
            return Ok(());
        }
        let describe = |entry: io::Result<fs::DirEntry>| {
            let path = entry.ok()?.path();
            let metadata = path.metadata().ok().filter(|_| path.extension() == Some(EXTENSION.as_ref()))?;
            Some((metadata.modified().ok()?, metadata.len().max(LEAST_WEIGHT), path))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?.filter_map(describe).collect();
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, weight, _)| weight).sum();
        let room = self.limit / 8;
        for (_, weight, path) in entries {
            if total <= self.limit - room {
                break;
            }
            // Another process may have removed it first.
            let _ = fs::remove_file(path);
            total -= weight;
        }
        self.room.store(room, Relaxed);
        Ok(())
    }

    fn warn(&self, message: impl fmt::Display) {
        log::event(Topic::WARN, "any", None, |line| {
            line.field("cache_dir", self.folder.display()).field("message", message);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(number: u32) -> Key {
        Key::of(&number)
    }

    fn cache(folder: PathBuf) -> DiskCache {
        DiskCache { folder, limit: 16 * LEAST_WEIGHT, room: AtomicU64::new(0) }
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(folder.path().into());
        cache.store(key(1), b"machine code");
        assert_eq!(cache.load(key(1)).as_deref(), Some(&b"machine code"[..]));

        let stored = fs::read(cache.path(key(1))).unwrap();
        fs::write(cache.path(key(2)), &stored).unwrap();
        assert_eq!(cache.load(key(2)), None);
        for damaged in [&stored[1..], &stored[..5], &[]] {
            fs::write(cache.path(key(1)), damaged).unwrap();
            assert_eq!(cache.load(key(1)), None);
        }
    }

    #[test]
    fn the_folder_stays_within_its_limit_and_keeps_other_files() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("notes.txt"), "mine").unwrap();
        let cache = cache(folder.path().into());
        for number in 0..100 {
            cache.store(key(number), &[7; 20_000]);
            let sizes = fs::read_dir(folder.path()).unwrap().map(|it| it.unwrap().metadata().unwrap().len());
            assert!(sizes.sum::<u64>() <= cache.limit);
        }
        assert!((0..100).filter(|&number| cache.load(key(number)).is_some()).count() >= 8);
        assert!(folder.path().join("notes.txt").exists());
    }

    #[test]
    fn a_folder_that_cannot_be_written_is_a_miss() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = cache(file.path().join("cache"));
        cache.store(key(1), b"machine code");
        assert_eq!(cache.load(key(1)), None);
    }
}
