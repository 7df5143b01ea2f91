//! `#[cube]` kernels on cubecl's own CUDA and wgpu runtimes, which only the feature `cubecl` builds.

#[cfg(feature = "cubecl")]
mod client;
#[cfg(feature = "cubecl")]
mod host;
#[cfg(feature = "cubecl")]
mod kernels;
#[cfg(feature = "cubecl")]
mod workloads;

#[cfg(feature = "cubecl")]
pub use {host::host_side, workloads::rival};

pub const NAME: &str = "cubecl";

#[cfg(not(feature = "cubecl"))]
pub use left_out::{host_side, rival};

#[cfg(not(feature = "cubecl"))]
mod left_out {
    use isokern::{Backend, Device};

    use crate::host::Side;
    use crate::rivals::job::OrAbsent;
    use crate::rivals::portable::BoxedRival;

    fn reason(device: &Device) -> String {
        match device.info().backend {
            Backend::Cuda | Backend::Wgpu => {
                "this build leaves it out; build or install the command with `--features cubecl`".to_owned()
            }
            other => super::no_runtime(other),
        }
    }

    pub fn rival<T>(device: &Device, _: [&[T]; 2]) -> OrAbsent<BoxedRival<'static, T>> {
        Err(reason(device))
    }

    pub fn host_side(device: &Device) -> OrAbsent<Box<dyn Side>> {
        Err(reason(device))
    }
}

fn no_runtime(backend: isokern::Backend) -> String {
    format!("this build has no cubecl runtime for {backend}")
}
