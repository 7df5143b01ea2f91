//! Chooses a workload's size for the device, and covers it with threads.

use isokern::{Backend, Grid, dim3};

use super::Setup;

pub struct Sizes<T> {
    pub gpu: T,
    /// For `cpu`, and GPUs that are emulated in software.
    pub host: T,
    pub check: T,
    pub quick: T,
}

impl<T: Copy> Sizes<T> {
    /// The size for this kind of device, or the next one whose largest buffer, of `bytes`, it can hold.
    pub fn choose(&self, setup: &Setup, bytes: impl Fn(T) -> usize) -> T {
        let info = setup.device.info();
        let suitable: &[T] = match info.backend {
            _ if setup.bench.is_quick() => &[],
            _ if info.is_hardware_gpu => &[self.gpu, self.host, self.check],
            Backend::Check => &[self.check],
            _ => &[self.host, self.check],
        };
        let fits = |size: &T| bytes(*size) as u64 <= info.limits.buffer_bytes;
        suitable.iter().copied().find(fits).unwrap_or(self.quick)
    }
}

/// At least `width` by `height` threads, in blocks of the shape `block`.
pub fn covering_2d(width: usize, height: usize, block: [usize; 2]) -> Grid {
    let shape = |x: usize, y: usize| dim3(x as u32, y as u32, 1);
    Grid::new_3d(shape(width.div_ceil(block[0]), height.div_ceil(block[1])), shape(block[0], block[1]))
}
