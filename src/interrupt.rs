//! Removes temporary files when Ctrl-C or another signal ends the command.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

pub use signals::{end_if_interrupted, watch};

static TEMPORARY: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn temporary() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Registers the file or folder that `make` creates, so that a signal removes it. Its name must never be
/// reused.
pub fn removable<T: AsRef<Path>>(make: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let mut paths = temporary();
    make().inspect(|made| paths.push(made.as_ref().to_owned()))
}

/// Removes the temporary files. While the returned guard lives, no more can be created.
#[cfg_attr(not(unix), expect(dead_code))]
fn remove_all() -> MutexGuard<'static, Vec<PathBuf>> {
    let paths = temporary();
    for path in paths.iter() {
        let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    }
    paths
}

#[cfg(unix)]
mod signals {
    use std::ffi::c_int;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::sync::{Arc, LazyLock};
    use std::{io, mem, process, ptr, thread};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    /// The signal that has arrived, or 0.
    static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

    /// Starts the thread that waits for a signal. One that is ignored, as under `nohup`, stays ignored.
    pub fn watch() -> io::Result<()> {
        let watched = Vec::from_iter([SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&it| !is_ignored(it)));
        for &signal in &watched {
            signal_hook::flag::register_usize(signal, RECEIVED.clone(), signal as usize)?;
        }
        let mut signals = Signals::new(watched)?;
        let wait = move || {
            if let Some(signal) = signals.forever().next() {
                end(signal);
            }
        };
        thread::Builder::new().spawn(wait).map(drop)
    }

    /// Exits if a signal has arrived. Ctrl-C also stops a process that pipes our input, and the result of
    /// that truncated input must not be taken for complete.
    pub fn end_if_interrupted() {
        match RECEIVED.load(SeqCst) {
            0 => {}
            signal => end(signal as c_int),
        }
    }

    /// Cleans up and dies of the signal, which tells a calling shell to stop its script too.
    fn end(signal: c_int) -> ! {
        let _no_more = super::remove_all();
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        process::exit(128 + signal)
    }

    fn is_ignored(signal: c_int) -> bool {
        // SAFETY: Zeros are a valid `sigaction`, and with no new action the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
        }
    }
}

#[cfg(not(unix))]
mod signals {
    pub fn watch() -> std::io::Result<()> {
        Ok(())
    }

    pub fn end_if_interrupted() {}
}
