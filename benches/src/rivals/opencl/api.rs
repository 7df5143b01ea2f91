//! The little of OpenCL that the rival needs, loaded at run time so that the command starts without it.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use libloading::Library;

pub type Handle = *mut c_void;

const LOADER: &str = if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" };
const PLATFORM_NAME: u32 = 0x0902;
const DEVICE_TYPE_CPU: u64 = 1 << 1;
const PROGRAM_BUILD_LOG: u32 = 0x1183;
const MEM_READ_WRITE: u64 = 1;
const MEM_USE_HOST_PTR: u64 = 1 << 3;
const MEM_COPY_HOST_PTR: u64 = 1 << 5;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        struct Api {
            _library: Library,
            $($name: unsafe extern "system" fn($($parameter),*) -> $result,)*
        }

        impl Api {
            fn load() -> Result<Self, libloading::Error> {
                // SAFETY: these are the signatures of OpenCL 1.2, and the library outlives the pointers.
                unsafe {
                    let library = Library::new(LOADER)?;
                    Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32;
    clGetPlatformInfo(Handle, u32, usize, *mut u8, *mut usize) -> i32;
    clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    clCreateContext(*const isize, u32, *const Handle, Handle, Handle, *mut i32) -> Handle;
    clCreateCommandQueue(Handle, Handle, u64, *mut i32) -> Handle;
    clCreateProgramWithSource(Handle, u32, *const *const u8, *const usize, *mut i32) -> Handle;
    clBuildProgram(Handle, u32, *const Handle, *const c_char, Handle, Handle) -> i32;
    clGetProgramBuildInfo(Handle, Handle, u32, usize, *mut u8, *mut usize) -> i32;
    clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
    clCreateBuffer(Handle, u64, usize, *const c_void, *mut i32) -> Handle;
    clSetKernelArg(Handle, u32, usize, *const c_void) -> i32;
    clEnqueueNDRangeKernel(Handle, Handle, u32, *const usize, *const usize, *const usize, u32, Handle, Handle) -> i32;
    clEnqueueReadBuffer(Handle, Handle, u32, usize, usize, *mut c_void, u32, Handle, Handle) -> i32;
    clFinish(Handle) -> i32;
    clReleaseContext(Handle) -> i32;
    clReleaseCommandQueue(Handle) -> i32;
    clReleaseProgram(Handle) -> i32;
    clReleaseKernel(Handle) -> i32;
    clReleaseMemObject(Handle) -> i32;
}

static API: LazyLock<Result<Api, libloading::Error>> = LazyLock::new(Api::load);

fn check(status: i32) -> Result<()> {
    ensure!(status == 0, "OpenCL gives error {status}");
    Ok(())
}

fn text(query: impl FnOnce(usize, *mut u8) -> i32) -> String {
    let mut bytes = vec![0; 1 << 16];
    query(bytes.len(), bytes.as_mut_ptr());
    CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned()
}

/// An OpenCL object, which is released when it is dropped.
pub struct Object {
    pub handle: Handle,
    release: unsafe extern "system" fn(Handle) -> i32,
}

impl Object {
    fn new(
        release: unsafe extern "system" fn(Handle) -> i32,
        create: impl FnOnce(*mut i32) -> Handle,
    ) -> Result<Self> {
        let mut status = 0;
        let handle = create(&raw mut status);
        check(status).map(|()| Self { handle, release })
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this is the one reference to it. OpenCL keeps what queued work still uses.
        unsafe { (self.release)(self.handle) };
    }
}

/// A queue on PoCL's CPU device, and a program that is built for it.
pub struct Pocl {
    api: &'static Api,
    program: Object,
    queue: Object,
    context: Object,
}

impl Pocl {
    pub fn open(source: &str, options: &str) -> Result<Self> {
        let api = API.as_ref().ok().with_context(|| format!("{LOADER} does not load; install PoCL"))?;
        let options = CString::new(options)?;
        // SAFETY: every pointer is to as much live memory as its count says, or is a null that OpenCL allows.
        unsafe {
            let (mut platforms, mut count, mut device) = ([null_mut(); 16], 0, null_mut());
            // With no platform at all, this fails and leaves the count at zero.
            (api.clGetPlatformIDs)(platforms.len() as u32, platforms.as_mut_ptr(), &mut count);
            let name = |it| text(|size, to| (api.clGetPlatformInfo)(it, PLATFORM_NAME, size, to, null_mut()));
            let pocl = platforms
                .into_iter()
                .take(count as usize)
                .find(|&it| name(it) == "Portable Computing Language");
            let pocl = pocl.context("PoCL is not among the OpenCL platforms; install it")?;
            check((api.clGetDeviceIDs)(pocl, DEVICE_TYPE_CPU, 1, &mut device, null_mut()))?;

            let context = Object::new(api.clReleaseContext, |status| {
                (api.clCreateContext)(null(), 1, &device, null_mut(), null_mut(), status)
            })?;
            let queue = Object::new(api.clReleaseCommandQueue, |status| {
                (api.clCreateCommandQueue)(context.handle, device, 0, status)
            })?;
            let program = Object::new(api.clReleaseProgram, |status| {
                (api.clCreateProgramWithSource)(context.handle, 1, &source.as_ptr(), &source.len(), status)
            })?;
            let log = |size, to| {
                (api.clGetProgramBuildInfo)(program.handle, device, PROGRAM_BUILD_LOG, size, to, null_mut())
            };
            check((api.clBuildProgram)(program.handle, 1, &device, options.as_ptr(), null_mut(), null_mut()))
                .with_context(|| format!("PoCL cannot build the kernels: {}", text(log)))?;
            Ok(Self { api, program, queue, context })
        }
    }

    /// `values` must not be empty.
    pub fn upload<T: Copy>(&self, values: &[T]) -> Result<Object> {
        let (flags, bytes) = (MEM_READ_WRITE | MEM_COPY_HOST_PTR, size_of_val(values));
        // SAFETY: the slice has so many bytes, and they are copied during the call.
        Object::new(self.api.clReleaseMemObject, |status| unsafe {
            (self.api.clCreateBuffer)(self.context.handle, flags, bytes, values.as_ptr().cast(), status)
        })
    }

    /// A buffer that is this very memory, since PoCL's CPU device keeps no copy.
    ///
    /// # Safety
    /// The memory is not empty, and outlives the work on the buffer.
    pub unsafe fn share(&self, memory: *mut [u8]) -> Result<Object> {
        let flags = MEM_READ_WRITE | MEM_USE_HOST_PTR;
        // SAFETY: the caller's promise.
        Object::new(self.api.clReleaseMemObject, |status| unsafe {
            (self.api.clCreateBuffer)(self.context.handle, flags, memory.len(), memory.cast(), status)
        })
    }

    /// # Safety
    /// `buffer` is from [`upload`](Self::upload), and holds valid elements of this type.
    pub unsafe fn read<T>(&self, buffer: &Object, to: &mut [T]) -> Result<()> {
        let (queue, bytes, to) = (self.queue.handle, size_of_val(to), to.as_mut_ptr().cast());
        // SAFETY: the read blocks, and fills no more than the slice.
        check(unsafe {
            (self.api.clEnqueueReadBuffer)(queue, buffer.handle, 1, 0, bytes, to, 0, null_mut(), null_mut())
        })
    }

    pub fn kernel(&self, name: &CStr) -> Result<Object> {
        // SAFETY: the program is built.
        Object::new(self.api.clReleaseKernel, |status| unsafe {
            (self.api.clCreateKernel)(self.program.handle, name.as_ptr(), status)
        })
    }

    /// # Safety
    /// `kernel` is a kernel, and `value` has the type of this parameter.
    pub unsafe fn set_argument<T: ?Sized>(&self, kernel: &Object, index: u32, value: &T) -> Result<()> {
        // SAFETY: the caller's promise.
        check(unsafe {
            (self.api.clSetKernelArg)(kernel.handle, index, size_of_val(value), (&raw const *value).cast())
        })
    }

    /// With no `local` size, PoCL picks one.
    ///
    /// # Safety
    /// `kernel` is a kernel whose buffers are alive, and it stays within them on this range.
    pub unsafe fn launch(
        &self,
        kernel: &Object,
        global: [usize; 2],
        local: Option<[usize; 2]>,
    ) -> Result<()> {
        let (queue, local) = (self.queue.handle, local.as_ref().map_or(null(), |size| size.as_ptr()));
        let enqueue = self.api.clEnqueueNDRangeKernel;
        // SAFETY: the caller's promise.
        check(unsafe {
            enqueue(queue, kernel.handle, 2, null(), global.as_ptr(), local, 0, null_mut(), null_mut())
        })
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        check(unsafe { (self.api.clFinish)(self.queue.handle) })
    }
}
