//! Chooses a workload's size for the device.

use isokern::Backend;
use isokern_bench::Bench;

pub struct Sizes<T> {
    pub gpu: T,
    /// For `cpu`, and GPUs that are emulated in software.
    pub host: T,
    pub check: T,
    pub quick: T,
}

impl<T: Copy> Sizes<T> {
    /// The size for this kind of device, or the next one whose largest buffer, of `bytes`, it can hold.
    pub fn choose(&self, bench: &Bench, bytes: impl Fn(T) -> usize) -> T {
        let device = bench.device();
        let info = device.info();
        let suitable: &[T] = match info.backend {
            _ if bench.is_quick() => &[],
            _ if info.is_hardware_gpu => &[self.gpu, self.host, self.check],
            Backend::Check => &[self.check],
            _ => &[self.host, self.check],
        };
        let fits = |size: &T| bytes(*size) as u64 <= info.limits.buffer_bytes;
        suitable.iter().copied().find(fits).unwrap_or(self.quick)
    }
}
