//! What a device is, and what it can do.

use std::fmt;
use std::str::FromStr;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::base::refuse;
use crate::{Error, Reason, Result};

/// A way to run kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// NVIDIA GPUs, through the CUDA driver and NVRTC.
    Cuda,
    /// AMD GPUs, through HIP and hipRTC.
    Hip,
    /// Any GPU with a Vulkan, Metal or Direct3D 12 driver, through WGSL.
    Wgpu,
    /// Native code on every core.
    Cpu,
    /// An interpreter that finds races and other faults.
    Check,
}

impl Backend {
    /// Every backend, in order of preference.
    pub const ALL: &[Self] = &[Self::Cuda, Self::Hip, Self::Wgpu, Self::Cpu, Self::Check];

    /// The name that [`Device::open`](crate::Device::open) takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::Wgpu => "wgpu",
            Self::Cpu => "cpu",
            Self::Check => "check",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match Self::ALL.iter().find(|backend| backend.name().eq_ignore_ascii_case(name)) {
            Some(&backend) => Ok(backend),
            None => refuse!(InvalidArgument, "`{name}` is not `cuda`, `hip`, `wgpu`, `cpu` or `check`"),
        }
    }
}

/// Everything that [`Device::list`](crate::Device::list) found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DeviceList {
    /// The devices that open, in order of preference.
    pub devices: Vec<DeviceInfo>,
    /// The backends and devices that do not.
    pub absent: Vec<AbsentBackend>,
}

/// A backend, or one device of it, that cannot be used.
///
/// It is serialised as `backend`, `code`, `message` and `remedy`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AbsentBackend {
    /// Which one.
    pub backend: Backend,
    /// The reason of the error that opening it gives, which has a code and a remedy.
    pub reason: Reason,
    /// What is wrong.
    pub message: String,
}

impl Serialize for AbsentBackend {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("AbsentBackend", 4)?;
        fields.serialize_field("backend", &self.backend)?;
        fields.serialize_field("code", self.reason.code())?;
        fields.serialize_field("message", &self.message)?;
        fields.serialize_field("remedy", self.reason.remedy())?;
        fields.end()
    }
}

/// The description of one device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The name that opens it, such as `cuda:0` or `cpu`.
    pub id: String,
    /// How it runs kernels.
    pub backend: Backend,
    /// Its maker's name for it.
    pub name: String,
    /// What kernels are compiled and tuned for, such as `sm_90` or `gfx942`.
    pub architecture: String,
    /// The software beneath it, with versions.
    pub driver: String,
    /// False for the host's own backends, and for a GPU that is emulated in software.
    pub is_hardware_gpu: bool,
    /// Its multiprocessors or host threads, where the driver tells.
    pub compute_units: Option<u32>,
    /// The threads in a warp.
    pub warp_size: u32,
    /// How much it takes.
    pub limits: Limits,
    /// What it can do.
    pub features: Features,
}

impl DeviceInfo {
    pub(crate) fn check_shared_bytes(&self, kernel: &str, bytes: u64) -> Result<()> {
        let (id, most) = (&self.id, self.limits.shared_bytes);
        if bytes > most {
            refuse!(
                TooMuchSharedMemory,
                "kernel `{kernel}` needs at least {bytes} bytes of shared memory, and the limit on `{id}` is {most}"
            );
        }
        Ok(())
    }
}

/// The most that a device takes. Going past a limit is an error that names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Limits {
    /// All its memory, where the driver tells.
    pub memory_bytes: Option<u64>,
    /// The size of one buffer.
    pub buffer_bytes: u64,
    /// The shared memory of one block.
    pub shared_bytes: u64,
    /// The threads of one block.
    pub threads_per_block: u32,
    /// The threads of one block on each axis.
    pub block_size: [u32; 3],
    /// The blocks of one grid on each axis.
    pub grid_size: [u32; 3],
    /// The buffer parameters of one kernel.
    pub buffers_per_launch: u32,
    /// The iterations of all a thread's loops together, where the driver caps them.
    pub loop_iterations: Option<u64>,
}

impl Limits {
    /// So many buffers fit the 4 KiB of parameters that every CUDA and HIP driver takes.
    pub(crate) const MOST_BUFFERS: u32 = 128;
    /// Every device takes this grid, in parts if need be.
    pub(crate) const GRID_SIZE: [u32; 3] = [i32::MAX as u32; 3];
}

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a device can do.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
        #[non_exhaustive]
        pub struct Features {
            $($(#[$doc])* pub $name: bool,)*
        }

        impl Features {
            pub(crate) const ALL: Self = Self { $($name: true),* };

            /// The names of the features that are present.
            pub fn names(&self) -> Vec<&'static str> {
                [$(self.$name.then_some(stringify!($name))),*].into_iter().flatten().collect()
            }
        }
    };
}

features! {
    /// Kernels may compute with `f64`.
    f64,
    /// The hardware has 64-bit integers.
    int64,
    /// Kernels may use 64-bit atomics.
    atomic64,
    /// The hardware has warp operations.
    warps,
    /// Kernels may use `fence!()`.
    fence,
    /// A block that has started keeps running while another waits for it.
    forward_progress,
    /// The hardware keeps subnormal floats. Without this they are kept in software, except in `fast`.
    subnormals,
    /// The hardware's `mul_add` rounds once. Without this it is computed in software.
    native_fma,
    /// The hardware's `/` and `sqrt` are correctly rounded. Without this they are refined in software.
    native_division,
    /// Events are timed by the device's own clock. Without this, recording one waits for the stream.
    device_timer,
}
