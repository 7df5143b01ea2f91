//! Allocations in the host's own memory.

use std::alloc::{self, Layout};
use std::fs;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{ALIGNMENT, Memory};
use crate::Result;
use crate::base::refuse;

/// The host's memory, or this process's share of it. A system that overcommits grants far more, and
/// kills the process when the pages are touched, so we keep count ourselves.
pub(super) static CAPACITY: LazyLock<Option<u64>> = LazyLock::new(|| {
    let installed = fs::read_to_string("/proc/meminfo").ok().and_then(|text| {
        let kibibytes = text.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
        Some(kibibytes.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
    });
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    group_limit(Path::new("/sys/fs/cgroup"), &groups).into_iter().chain(installed).min()
});

/// The least limit of the process's control groups and of their ancestors, where Slurm and systemd set theirs.
fn group_limit(root: &Path, groups: &str) -> Option<u64> {
    let files = groups.lines().flat_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (folder, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (root.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        Some(
            Path::new(group.trim_start_matches('/'))
                .ancestors()
                .map(move |group| folder.join(group).join(file)),
        )
    });
    files.flatten().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

static RESERVED: AtomicU64 = AtomicU64::new(0);

/// So many bytes of [`CAPACITY`], until it is dropped.
pub(super) struct Reservation(u64);

impl Reservation {
    pub fn new(bytes: u64) -> Result<Self> {
        let capacity = CAPACITY.unwrap_or(u64::MAX);
        let add = |used: u64| used.checked_add(bytes).filter(|&total| total <= capacity);
        if let Err(used) = RESERVED.fetch_update(Relaxed, Relaxed, add) {
            refuse!(
                OutOfMemory,
                "no room for {bytes} bytes: the limit is {capacity}, and buffers hold {used}"
            );
        }
        Ok(Self(bytes))
    }

    /// For memory that ordinary `Vec`s are about to take, which would abort the process if they found none.
    pub fn with_trial(bytes: u64) -> Result<Self> {
        let (reservation, mut trial) = (Self::new(bytes)?, Vec::<u8>::new());
        if trial.try_reserve_exact(usize::try_from(bytes).unwrap_or(usize::MAX)).is_err() {
            refuse!(OutOfMemory, "the host's allocator has no room for {bytes} bytes");
        }
        std::hint::black_box(trial);
        Ok(reservation)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        RESERVED.fetch_sub(self.0, Relaxed);
    }
}

/// Zeroed bytes, aligned to [`ALIGNMENT`].
pub(super) struct HostMemory {
    base: NonNull<u8>,
    layout: Layout,
    _reservation: Reservation,
}

// SAFETY: it owns its bytes, and hands out only raw pointers to them.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    pub fn new(bytes: u64) -> Result<Self> {
        // Aligning by hand keeps the allocator on its path of lazily zeroed pages.
        let padded = usize::try_from(bytes).ok().and_then(|bytes| bytes.checked_add(ALIGNMENT));
        let Some(layout) = padded.and_then(|size| Layout::from_size_align(size, 1).ok()) else {
            refuse!(BufferTooLarge, "{bytes} bytes are more than this host can address");
        };
        let reservation = Reservation::new(bytes)?;
        // SAFETY: the size is not zero.
        let Some(base) = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }) else {
            refuse!(OutOfMemory, "the host's allocator has no room for {bytes} bytes");
        };
        #[cfg(target_os = "linux")]
        prefer_huge_pages(base, layout.size());
        Ok(Self { base, layout, _reservation: reservation })
    }
}

impl Memory for HostMemory {
    fn address(&self) -> Option<u64> {
        Some(self.base.as_ptr().expose_provenance().next_multiple_of(ALIGNMENT) as u64)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.base.as_ptr(), self.layout) };
    }
}

/// The address of host memory that other code owns.
pub(super) struct BorrowedMemory(pub u64);

impl Memory for BorrowedMemory {
    /// Only an empty buffer may be at null, where no slice may be.
    fn address(&self) -> Option<u64> {
        Some(if self.0 == 0 { ALIGNMENT as u64 } else { self.0 })
    }
}

/// A kernel that strides through a large buffer misses the TLB far less often in huge pages.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(base: NonNull<u8>, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = base.align_offset(HUGE_PAGE);
    let whole = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies in the allocation, and the advice changes no contents.
        unsafe { libc::madvise(base.as_ptr().add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

/// glibc keeps the pages that a compiler's many small allocations have left free, unless it is asked for them.
pub(crate) fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_above_the_process_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("slurm/memory.max", "9000"),
            ("slurm/job/memory.max", "4000\n"),
            ("slurm/job/step/memory.max", "max"),
            ("other/memory.max", "10"),
            ("memory/memory.limit_in_bytes", "7000"),
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, limit).unwrap();
        }
        assert_eq!(group_limit(root.path(), "0::/slurm/job/step\n"), Some(4000));
        assert_eq!(group_limit(root.path(), "3:cpu,cpuacct:/other\n2:memory:/unmounted/path\n"), Some(7000));
        assert_eq!(group_limit(root.path(), "0::/\n"), None);
    }
}
