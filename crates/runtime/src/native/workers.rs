//! The threads that run kernels.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

const STACK_BYTES: usize = 256 << 20;

/// Apart from rayon's global pool, so that kernels have deep stacks and never wait behind the application.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    ThreadPoolBuilder::new().stack_size(STACK_BYTES).thread_name(|i| format!("isokern-cpu-{i}")).build().ok()
});

pub(super) fn cores() -> usize {
    POOL.as_ref().map_or(1, ThreadPool::current_num_threads)
}

/// Runs `work` on up to so many workers at once, and waits for them.
pub(super) fn run(workers: u64, work: &(dyn Fn() + Sync)) {
    match POOL.as_ref() {
        Some(pool) => pool.install(|| fan_out(workers, work)),
        None => work(),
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
