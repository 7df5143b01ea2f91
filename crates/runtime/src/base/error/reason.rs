//! The catalogue of reasons for an error. `docs/errors.md` lists the same, and a test compares them.

use std::fmt;

macro_rules! catalogue {
    ($($(#[$doc:meta])* $name:ident = $code:literal, $remedy:literal;)*) => {
        /// Why a call failed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $($(#[$doc])* $name,)*
        }

        impl Reason {
            /// Every reason.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// A name that never changes, for scripts and logs.
            pub fn code(self) -> &'static str {
                match self {
                    $(Self::$name => $code,)*
                }
            }

            /// What to do about it.
            pub fn remedy(self) -> &'static str {
                match self {
                    $(Self::$name => $remedy,)*
                }
            }
        }
    };
}

/// Shows the [code](Reason::code).
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}

catalogue! {
    /// The name is not that of a backend.
    UnknownDevice = "unknown-device",
        "name `cuda`, `hip`, `wgpu`, `cpu` or `check`, with an optional index as in `cuda:1`";
    /// The backend's Cargo feature is off.
    BackendDisabled = "backend-disabled", "turn on the backend's feature of the `isokern` crate";
    /// The GPU's driver cannot be loaded.
    DriverMissing = "driver-missing",
        "install the GPU's driver and put its library on the loader's path, or choose another device";
    /// NVRTC or hipRTC cannot be loaded.
    CompilerMissing = "compiler-missing",
        "install NVRTC or hipRTC, and put it on the loader's path or set CUDA_PATH or ROCM_PATH";
    /// The backend has no device, or none with that index.
    NoSuchDevice = "no-such-device", "choose a device that `isokern devices` or `Device::list` shows";
    /// An option or an environment variable has a value that means nothing.
    InvalidSetting = "invalid-setting", "correct the setting, or unset it";
    /// The device lacks a type or an operation.
    MissingFeature = "missing-feature",
        "do without the feature, or choose a device for which `isokern devices` lists it";
    /// The kernel does something that no device can.
    UnsupportedKernel = "unsupported-kernel", "rewrite the line as the message says";
    /// The generated source was rejected.
    CompileFailed = "compile-failed",
        "check that the compiler supports the architecture; otherwise report this with the kernel's source";
    /// The device has no room for an allocation.
    OutOfMemory = "out-of-memory", "drop buffers that are not in use, or work in smaller batches";
    /// A buffer is larger than the device allows, or its size overflows.
    BufferTooLarge = "buffer-too-large", "split the data over several buffers";
    /// A block is larger than the device allows.
    TooManyThreads = "too-many-threads", "launch more blocks of fewer threads";
    /// A grid is larger than the device allows.
    TooManyBlocks = "too-many-blocks", "launch fewer blocks, and let each thread loop over several elements";
    /// A kernel takes more buffers than the device can bind.
    TooManyBuffers = "too-many-buffers", "merge buffers into one buffer of structs, or split the kernel";
    /// A kernel declares more shared memory than the device has.
    TooMuchSharedMemory = "too-much-shared-memory", "make the kernel's shared arrays smaller";
    /// The launch's block differs from the one that the kernel declares.
    BlockMismatch = "block-mismatch", "launch with the kernel's own block size, or use `Grid::covering`";
    /// A buffer or an event belongs to another device.
    WrongDevice = "wrong-device",
        "copy the data through the host; to share one device, clone it instead of opening it again";
    /// The two sides of a copy differ in length.
    LengthMismatch = "length-mismatch", "take a `slice` or `slice_mut` of the longer side";
    /// A range does not lie within its buffer.
    OutOfRange = "out-of-range", "keep the range within the buffer's `len`";
    /// More items were added to a container than it has room for.
    CapacityExceeded = "capacity-exceeded", "make the container with the room that the message names, and run again";
    /// Some other argument makes no sense.
    InvalidArgument = "invalid-argument", "correct the argument that the message names";
    /// A buffer was written and used at once, through a graph on another thread or a range that was moved
    /// out of its borrow.
    BufferBusy = "buffer-busy",
        "let `Graph::launch` return before another thread uses its buffers";
    /// The call cannot be part of a graph.
    NotCapturable = "not-capturable", "make this call before or after the capture";
    /// A `bool` or an enum came back with bits that are none of its values.
    InvalidValue = "invalid-value", "run the kernels that write the buffer on `check`, which finds races";
    /// A thread of a kernel stopped. [`Error::fault`](crate::Error::fault) says where.
    KernelFault = "kernel-fault", "mend the kernel or its input; the device is still usable";
    /// The driver has given up on the device.
    DeviceLost = "device-lost", "restart the process; run the kernels on `check` if they use `unsafe`";
    /// The driver refused a call for another reason.
    DriverError = "driver-error", "look up the driver's message, and check that the driver is up to date";
}
