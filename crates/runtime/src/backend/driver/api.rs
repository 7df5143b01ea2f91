//! The calls that we make into the CUDA driver and the HIP runtime, and all that differs between them.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use super::Vendor;
use super::library::{Library, functions};
use crate::base::OnceMap;
use crate::base::refuse;
use crate::{Error, Reason, Result};

/// Zero for success.
pub(super) type Status = c_int;
/// A context, stream, event, module, function or graph: a pointer that only the driver follows.
pub(super) type Handle = usize;
/// CUDA passes a 64-bit integer and HIP a pointer, which are alike on every platform that they support.
pub(super) type Address = u64;

// These have the same values in both.
pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_DISABLE_TIMING: c_uint = 2;
pub(super) const HOST_PORTABLE_AND_MAPPED: c_uint = 1 | 2;
pub(super) const CAPTURE_RELAXED: c_uint = 2;
const OUT_OF_MEMORY: Status = 2;
const NO_DEVICE: Status = 100;
const OUT_OF_RESOURCES: Status = 701;
/// After one of these the context is beyond use: an uncorrectable memory error, an illegal address,
/// a timeout, a destroyed context, an assertion, the hardware's exceptions, and an end by the MPS server.
const FATAL: [Status; 15] = [214, 226, 700, 702, 709, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];

const CUDA_MAX_DYNAMIC_SHARED_BYTES: c_int = 8;
const CUDA_CAPABILITY: [c_int; 2] = [75, 76];
/// The size of `hipDeviceProp_tR0600`, and the offset of its `gcnArchName`.
const HIP_PROPERTIES_BYTES: usize = 1472;
const HIP_ARCHITECTURE_OFFSET: usize = 1160;

functions!(Api {
    init = "cuInit" | "hipInit" (c_uint);
    version = "cuDriverGetVersion" | "hipDriverGetVersion" (*mut c_int);
    device_count = "cuDeviceGetCount" | "hipGetDeviceCount" (*mut c_int);
    device = "cuDeviceGet" | "hipDeviceGet" (*mut c_int, c_int);
    device_name = "cuDeviceGetName" | "hipDeviceGetName" (*mut c_char, c_int, c_int);
    device_attribute = "cuDeviceGetAttribute" | "hipDeviceGetAttribute" (*mut c_int, c_int, c_int);
    device_memory = "cuDeviceTotalMem_v2" | "hipDeviceTotalMem" (*mut usize, c_int);

    allocate = "cuMemAlloc_v2" | "hipMalloc" (*mut Address, usize);
    free = "cuMemFree_v2" | "hipFree" (Address);
    allocate_host = "cuMemHostAlloc" | "hipHostMalloc" (*mut *mut u8, usize, c_uint);
    free_host = "cuMemFreeHost" | "hipHostFree" (*mut u8);
    map_host = "cuMemHostGetDevicePointer_v2" | "hipHostGetDevicePointer" (*mut Address, *mut u8, c_uint);
    upload = "cuMemcpyHtoDAsync_v2" | "hipMemcpyHtoDAsync" (Address, *const u8, usize, Handle);
    download = "cuMemcpyDtoHAsync_v2" | "hipMemcpyDtoHAsync" (*mut u8, Address, usize, Handle);
    copy = "cuMemcpyDtoDAsync_v2" | "hipMemcpyDtoDAsync" (Address, Address, usize, Handle);
    fill_bytes = "cuMemsetD8Async" | "hipMemsetD8Async" (Address, u8, usize, Handle);
    fill_words = "cuMemsetD32Async" | "hipMemsetD32Async" (Address, u32, usize, Handle);

    create_stream = "cuStreamCreate" | "hipStreamCreateWithFlags" (*mut Handle, c_uint);
    destroy_stream = "cuStreamDestroy_v2" | "hipStreamDestroy" (Handle);
    sync_stream = "cuStreamSynchronize" | "hipStreamSynchronize" (Handle);
    query_stream = "cuStreamQuery" | "hipStreamQuery" (Handle);
    wait_event = "cuStreamWaitEvent" | "hipStreamWaitEvent" (Handle, Handle, c_uint);

    create_event = "cuEventCreate" | "hipEventCreateWithFlags" (*mut Handle, c_uint);
    destroy_event = "cuEventDestroy_v2" | "hipEventDestroy" (Handle);
    record_event = "cuEventRecord" | "hipEventRecord" (Handle, Handle);
    sync_event = "cuEventSynchronize" | "hipEventSynchronize" (Handle);
    query_event = "cuEventQuery" | "hipEventQuery" (Handle);
    elapsed_time = "cuEventElapsedTime" | "hipEventElapsedTime" (*mut f32, Handle, Handle);

    load_module = "cuModuleLoadData" | "hipModuleLoadData" (*mut Handle, *const u8);
    unload_module = "cuModuleUnload" | "hipModuleUnload" (Handle);
    module_function = "cuModuleGetFunction" | "hipModuleGetFunction" (*mut Handle, Handle, *const c_char);
    launch = "cuLaunchKernel" | "hipModuleLaunchKernel"
        (Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void);

    begin_capture = "cuStreamBeginCapture_v2" | "hipStreamBeginCapture" (Handle, c_uint);
    end_capture = "cuStreamEndCapture" | "hipStreamEndCapture" (Handle, *mut Handle);
    instantiate = "cuGraphInstantiateWithFlags" | "hipGraphInstantiateWithFlags" (*mut Handle, Handle, u64);
    launch_graph = "cuGraphLaunch" | "hipGraphLaunch" (Handle, Handle);
    destroy_graph = "cuGraphDestroy" | "hipGraphDestroy" (Handle);
    destroy_instance = "cuGraphExecDestroy" | "hipGraphExecDestroy" (Handle);
});

/// The calls that only one vendor has.
enum Own {
    Cuda {
        retain_context: unsafe extern "C" fn(*mut Handle, c_int) -> Status,
        get_context: unsafe extern "C" fn(*mut Handle) -> Status,
        set_context: unsafe extern "C" fn(Handle) -> Status,
        set_function_attribute: unsafe extern "C" fn(Handle, c_int, c_int) -> Status,
        error_text: unsafe extern "C" fn(Status, *mut *const c_char) -> Status,
    },
    Hip {
        set_device: unsafe extern "C" fn(c_int) -> Status,
        properties: unsafe extern "C" fn(*mut c_void, c_int) -> Status,
        error_text: unsafe extern "C" fn(Status) -> *const c_char,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Attribute {
    ThreadsPerBlock,
    BlockSize(c_int),
    GridSize(c_int),
    SharedBytes,
    WarpSize,
    Multiprocessors,
}

/// A driver that has started, and has at least one device.
pub(super) struct Driver {
    pub vendor: Vendor,
    pub api: Api,
    pub device_count: usize,
    /// Major and minor.
    pub version: (i32, i32),
    own: Own,
}

pub(super) fn driver(vendor: Vendor) -> Result<&'static Driver> {
    static DRIVERS: OnceMap<Vendor, Driver> = OnceMap::new();
    DRIVERS.get_or_make(vendor, || {
        let names: &[_] = match (vendor, cfg!(windows)) {
            (Vendor::Cuda, false) => &["libcuda.so.1", "libcuda.so"],
            (Vendor::Cuda, true) => &["nvcuda.dll"],
            (Vendor::Hip, false) => &["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"],
            (Vendor::Hip, true) => &["amdhip64_7.dll", "amdhip64_6.dll"],
        };
        Library::find(vendor, names, Reason::DriverMissing, |library| Driver::start(library, vendor))
    })
}

impl Driver {
    fn start(library: &Library, vendor: Vendor) -> Result<Self> {
        // SAFETY: each field's type is the signature in the vendor's header.
        let own = unsafe {
            match vendor {
                Vendor::Cuda => Own::Cuda {
                    retain_context: library.function("cuDevicePrimaryCtxRetain")?,
                    get_context: library.function("cuCtxGetCurrent")?,
                    set_context: library.function("cuCtxSetCurrent")?,
                    set_function_attribute: library.function("cuFuncSetAttribute")?,
                    error_text: library.function("cuGetErrorString")?,
                },
                Vendor::Hip => Own::Hip {
                    set_device: library.function("hipSetDevice")?,
                    properties: library.function("hipGetDevicePropertiesR0600")?,
                    error_text: library.function("hipGetErrorString")?,
                },
            }
        };
        let mut driver =
            Self { vendor, api: Api::load(library, vendor)?, device_count: 0, version: (0, 0), own };
        let (mut count, mut version) = (0, 0);
        // SAFETY: the pointers are to locals.
        let status = unsafe {
            match (driver.api.init)(0) {
                0 => (driver.api.device_count)(&mut count),
                failure => failure,
            }
        };
        if status != 0 || count <= 0 {
            let text = driver.text(if status == 0 { NO_DEVICE } else { status });
            refuse!(NoSuchDevice, "the {vendor} driver finds no GPU that it can use, with {text}");
        }
        // SAFETY: as above.
        driver.check("ask for its version", unsafe { (driver.api.version)(&mut version) })?;
        let (major, minor) = vendor.pick((1000, 10), (10_000_000, 100_000));
        (driver.device_count, driver.version) = (count as usize, (version / major, version % major / minor));
        Ok(driver)
    }

    /// `action` completes "could not …".
    #[inline]
    pub fn check(&self, action: &str, status: Status) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.error(action, status)) }
    }

    #[cold]
    fn error(&self, action: &str, status: Status) -> Error {
        let reason = match status {
            OUT_OF_MEMORY => Reason::OutOfMemory,
            OUT_OF_RESOURCES => Reason::TooManyThreads,
            _ if FATAL.contains(&status) => Reason::DeviceLost,
            _ => Reason::DriverError,
        };
        Error::new(reason, format!("{} could not {action}: {}", self.vendor, self.text(status)))
    }

    fn text(&self, status: Status) -> String {
        let mut text = ptr::null();
        // SAFETY: either call gives null or a static C string.
        unsafe {
            match self.own {
                Own::Cuda { error_text, .. } => drop(error_text(status, &mut text)),
                Own::Hip { error_text, .. } => text = error_text(status),
            }
            let text = if text.is_null() { c"unknown" } else { CStr::from_ptr(text) };
            format!("error {status}, {}", text.to_string_lossy())
        }
    }

    pub fn attribute(&self, device: c_int, attribute: Attribute) -> Result<u32> {
        let (cuda, hip) = match attribute {
            Attribute::ThreadsPerBlock => (1, 56),
            Attribute::BlockSize(axis) => (2 + axis, 26 + axis),
            Attribute::GridSize(axis) => (5 + axis, 29 + axis),
            Attribute::SharedBytes => (97, 74),
            Attribute::WarpSize => (10, 87),
            Attribute::Multiprocessors => (16, 63),
        };
        self.attribute_by_number(device, self.vendor.pick(cuda, hip))
    }

    fn attribute_by_number(&self, device: c_int, number: c_int) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        self.check("describe a device", unsafe { (self.api.device_attribute)(&mut value, number, device) })?;
        Ok(value.cast_unsigned())
    }

    /// Such as `sm_90`, or `gfx90a:sramecc+:xnack-`.
    pub fn architecture(&self, device: c_int) -> Result<String> {
        let Own::Hip { properties, .. } = self.own else {
            let [major, minor] = CUDA_CAPABILITY.map(|number| self.attribute_by_number(device, number));
            return Ok(format!("sm_{}{}", major?, minor?));
        };
        let mut words = [0_u64; HIP_PROPERTIES_BYTES / 8];
        // SAFETY: the array has the size and the alignment of the struct.
        self.check("describe a device", unsafe { properties(words.as_mut_ptr().cast(), device) })?;
        Ok(c_text(&bytemuck::cast_slice(&words)[HIP_ARCHITECTURE_OFFSET..]))
    }

    /// What [`Driver::make_current`] takes: CUDA's primary context, which is never released, or HIP's device.
    pub fn context(&self, device: c_int) -> Result<Handle> {
        let mut context = device as Handle;
        if let Own::Cuda { retain_context, .. } = self.own {
            // SAFETY: the pointer is to a local.
            self.check("create a context", unsafe { retain_context(&mut context, device) })?;
        }
        Ok(context)
    }

    /// # Safety
    /// `context` is from [`Driver::context`].
    #[inline]
    pub unsafe fn make_current(&self, context: Handle) -> Status {
        // SAFETY: the caller's promise.
        unsafe {
            match self.own {
                Own::Cuda { get_context, set_context, .. } => {
                    // Other code on this thread may have changed it, so it cannot be remembered.
                    let mut current = 0;
                    if get_context(&mut current) == 0 && current == context {
                        0
                    } else {
                        set_context(context)
                    }
                }
                Own::Hip { set_device, .. } => set_device(context as c_int),
            }
        }
    }

    /// Whether a call has failed because the GPU's queue has. HIP gives that error again at every later call, under
    /// codes that also have harmless causes.
    ///
    /// # Safety
    /// As for [`Driver::make_current`].
    pub unsafe fn has_queue_error(&self, context: Handle) -> bool {
        // SAFETY: the caller's promise.
        self.vendor == Vendor::Hip && unsafe { self.make_current(context) } != 0
    }

    /// CUDA gives a kernel more than 48 KiB of shared memory only on request.
    ///
    /// # Safety
    /// `function` is a loaded kernel.
    pub unsafe fn allow_shared_bytes(&self, function: Handle, bytes: u32) -> Status {
        match self.own {
            // SAFETY: the caller's promise.
            Own::Cuda { set_function_attribute, .. } if bytes > 0 => unsafe {
                set_function_attribute(function, CUDA_MAX_DYNAMIC_SHARED_BYTES, bytes.cast_signed())
            },
            _ => 0,
        }
    }
}

/// The text before the first NUL.
pub(super) fn c_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}
