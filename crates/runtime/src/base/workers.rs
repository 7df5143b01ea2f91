//! The host threads that run `cpu` kernels, and help with long copies and fills.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{LazyLock, mpsc};

use rayon::{ThreadPool, ThreadPoolBuilder};

const STACK_BYTES: usize = 256 << 20;

/// Apart from rayon's global pool, so that kernels have deep stacks and never wait behind the application,
/// which stays free to configure that pool.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    ThreadPoolBuilder::new().stack_size(STACK_BYTES).thread_name(|i| format!("isokern-cpu-{i}")).build().ok()
});

pub(crate) fn cores() -> usize {
    POOL.as_ref().map_or(1, ThreadPool::current_num_threads)
}

/// The number of the worker that asks.
pub(crate) fn index() -> usize {
    rayon::current_thread_index().unwrap_or(0)
}

/// Has a worker run `job` some time, if there is one.
pub(crate) fn offer(job: impl FnOnce() + Send + 'static) {
    if let Some(pool) = POOL.as_ref() {
        pool.spawn(job);
    }
}

/// Runs `work` on up to so many workers at once, and waits for them.
pub(crate) fn run(workers: u64, work: &(dyn Fn() + Sync)) {
    let Some(pool) = POOL.as_ref() else { return work() };
    if rayon::current_thread_index().is_none() || pool.current_thread_index().is_some() {
        return pool.install(|| fan_out(workers, work));
    }
    // In `install`, a worker of the application's pool would take up its other jobs, which may want a lock
    // that the caller holds.
    // SAFETY: this function returns only once the job has finished with `work`, or has been dropped.
    let work = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(work) };
    let (sender, receiver) = mpsc::sync_channel(1);
    pool.spawn(move || _ = sender.send(panic::catch_unwind(AssertUnwindSafe(|| fan_out(workers, work)))));
    if let Ok(Err(panic)) = receiver.recv() {
        panic::resume_unwind(panic);
    }
}

/// Each worker wakes others, which one alone would take long to do.
fn fan_out(times: u64, work: &(dyn Fn() + Sync)) {
    if times > 1 {
        rayon::join(|| fan_out(times.div_ceil(2), work), || fan_out(times / 2, work));
    } else {
        work();
    }
}
