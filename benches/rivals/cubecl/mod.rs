//! `#[cube]` kernels on cubecl's own CUDA and wgpu runtimes.

#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod client;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod host;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod kernels;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod workloads;

#[cfg(any(feature = "cuda", feature = "wgpu"))]
pub use {host::host_side, workloads::rival};

pub const NAME: &str = "cubecl";

#[cfg(not(any(feature = "cuda", feature = "wgpu")))]
pub use left_out::{host_side, rival};

#[cfg(not(any(feature = "cuda", feature = "wgpu")))]
mod left_out {
    use isokern::Device;

    use crate::benches::host::Side;
    use crate::benches::rivals::job::OrAbsent;
    use crate::benches::rivals::portable::BoxedRival;

    const REASON: &str = "this build has neither the `cuda` nor the `wgpu` feature";

    pub fn rival<T>(_: &Device, _: [&[T]; 2]) -> OrAbsent<BoxedRival<'static, T>> {
        Err(REASON.to_owned())
    }

    pub fn host_side(_: &Device) -> OrAbsent<Box<dyn Side>> {
        Err(REASON.to_owned())
    }
}
