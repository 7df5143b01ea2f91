//! One CUDA or HIP device.

use std::ffi::{CString, c_int};
use std::sync::OnceLock;

use isokern_compiler::back::{self, Dialect, Dispatch, Quirks};
use isokern_compiler::front::{Fixed, Hardware};
use isokern_compiler::ir::MathMode;

use super::api::{Api, Attribute, Driver, Handle, Status, c_text, driver};
use super::compiler::Compiler;
use super::resources::{DeviceMemory, PinnedMemory};
use super::staging::Staging;
use super::stream::DriverStream;
use super::{Vendor, compiler};
use crate::backend::generated::Generated;
use crate::backend::{Context, Launch, Memory, Program, ProgramOptions, Span, Stream, own};
use crate::base::{Lock, OnceMap};
use crate::{
    Backend, DeviceInfo, DeviceOptions, Error, Features, Inspection, Kernel, Limits, Reason, Result,
};

pub(super) struct Gpu {
    pub info: DeviceInfo,
    pub quirks: Quirks,
    pub graph_counter_kernel: OnceMap<(), Function>,
    pub staging: Staging,
    /// Untimed events that nothing holds. Every pinned copy needs one, and making it would slow a small copy.
    pub spare_events: Lock<Vec<Handle>>,
    driver: &'static Driver,
    compiler: &'static Compiler,
    device: c_int,
    /// The driver's own limit on a grid.
    grid_size: [u32; 3],
    /// With the features that code must be compiled for, which `info` leaves out.
    full_architecture: String,
    /// Made on first use, so that listing devices takes no memory on them.
    context: OnceLock<Handle>,
    lost: OnceLock<Error>,
}

/// A loaded kernel.
pub(super) struct Function {
    pub handle: Handle,
    gpu: &'static Gpu,
    module: Handle,
    /// HIP may read the image again when the kernel is first launched.
    _code: Vec<u8>,
}

impl Drop for Function {
    fn drop(&mut self) {
        // SAFETY: it is ours, and a program outlives its launches.
        let _ = self.gpu.call("unload a kernel", |api| unsafe { (api.unload_module)(self.module) });
    }
}

impl Gpu {
    pub fn open(vendor: Vendor, index: usize) -> Result<Self> {
        let (driver, compiler) = (driver(vendor)?, compiler(vendor)?);
        let (api, mut device, mut name, mut memory) = (&driver.api, 0, [0_u8; 256], 0);
        // SAFETY: the pointers are to locals, and the name has the stated size.
        unsafe {
            driver.check("find a device", (api.device)(&mut device, index as c_int))?;
            driver.check("name a device", (api.device_name)(name.as_mut_ptr().cast(), 255, device))?;
            driver.check("describe a device", (api.device_memory)(&mut memory, device))?;
        }
        let attribute = |attribute| driver.attribute(device, attribute);
        let axes = |of: fn(c_int) -> Attribute| {
            Ok::<_, Error>([attribute(of(0))?, attribute(of(1))?, attribute(of(2))?])
        };
        let full_architecture = driver.architecture(device)?;
        let backend = vendor.pick(Backend::Cuda, Backend::Hip);
        let info = DeviceInfo {
            id: format!("{backend}:{index}"),
            backend,
            name: c_text(&name),
            architecture: full_architecture.split(':').next().unwrap_or_default().into(),
            driver: format!("{vendor} {}.{}, {}", driver.version.0, driver.version.1, compiler.name),
            is_hardware_gpu: true,
            compute_units: Some(attribute(Attribute::Multiprocessors)?),
            warp_size: attribute(Attribute::WarpSize)?,
            limits: Limits {
                memory_bytes: Some(memory as u64),
                buffer_bytes: memory as u64,
                shared_bytes: attribute(Attribute::SharedBytes)?.into(),
                threads_per_block: attribute(Attribute::ThreadsPerBlock)?,
                block_size: axes(Attribute::BlockSize)?,
                grid_size: Limits::GRID_SIZE,
                buffers_per_launch: Limits::MOST_BUFFERS,
                loop_iterations: None,
            },
            features: Features::ALL,
        };
        let (context, lost, staging, spare_events) = Default::default();
        Ok(Self {
            info,
            quirks: vendor.pick(Quirks::cuda(), Quirks::hip()),
            graph_counter_kernel: OnceMap::new(),
            staging,
            spare_events,
            driver,
            compiler,
            device,
            grid_size: axes(Attribute::GridSize)?,
            full_architecture,
            context,
            lost,
        })
    }

    /// Makes one call with this device current. `action` completes "could not …".
    #[inline]
    pub fn call(&self, action: &str, call: impl FnOnce(&Api) -> Status) -> Result<()> {
        let context = match self.context.get() {
            Some(&context) => context,
            None => self.driver.context(self.device).map(|context| *self.context.get_or_init(|| context))?,
        };
        // SAFETY: the context is this driver's.
        let status = match unsafe { self.driver.make_current(context) } {
            0 => call(&self.driver.api),
            failure => failure,
        };
        self.driver.check(action, status).map_err(|error| {
            // SAFETY: as above.
            if error.reason() == Reason::DeviceLost || unsafe { self.driver.has_queue_error(context) } {
                return self
                    .lost
                    .get_or_init(|| Error::new(Reason::DeviceLost, error.message().to_owned()))
                    .clone();
            }
            error
        })
    }

    /// Whether a query says "finished". An error is left for the next call that can report it.
    pub fn is_ready(&self, query: impl FnOnce(&Api) -> Status) -> bool {
        let mut is_ready = false;
        let _ = self.call("ask for progress", |api| {
            is_ready = query(api) == 0;
            0
        });
        is_ready
    }

    /// The most blocks that the driver launches at once. HIP also counts the threads on each axis in 32 bits.
    #[inline]
    pub fn most_groups(&self, block: [u32; 3]) -> [u32; 3] {
        match self.driver.vendor {
            Vendor::Cuda => self.grid_size,
            Vendor::Hip => [0, 1, 2].map(|axis| self.grid_size[axis].min(u32::MAX / block[axis])),
        }
    }

    #[inline]
    pub fn dispatch(&self, launch: &Launch<'_>) -> Dispatch {
        let most = self.most_groups(launch.block);
        // `hipMalloc` gives coarse-grained memory. A wrapped pointer may be to managed or host memory.
        let is_wrapped = |span: &Span<'_>| own::<DeviceMemory>(span.memory).is_borrowed();
        Dispatch {
            is_in_parts: (0..3).any(|axis| launch.groups[axis] > most[axis]),
            may_be_fine_grained: self.driver.vendor == Vendor::Hip && launch.buffers.iter().any(is_wrapped),
        }
    }

    pub fn load(
        &'static self,
        kernel: &str,
        source: &str,
        entry: &str,
        shared_bytes: u32,
        math: MathMode,
    ) -> Result<Function> {
        let code = self.compiler.compile_cached(&self.info, kernel, source, &self.full_architecture, math)?;
        let entry = CString::new(entry).unwrap_or_default();
        let mut module = 0;
        let action = format!("load kernel `{kernel}`, which {} compiled", self.compiler.name);
        // SAFETY: the code is a whole image, and each handle is used after the call that makes it succeeds.
        unsafe {
            self.call(&action, |api| (api.load_module)(&mut module, code.as_ptr()))?;
            let mut function = Function { handle: 0, gpu: self, module, _code: code };
            self.call(&action, |api| (api.module_function)(&mut function.handle, module, entry.as_ptr()))?;
            self.call(&action, |_| self.driver.allow_shared_bytes(function.handle, shared_bytes))?;
            Ok(function)
        }
    }
}

impl Context for Gpu {
    fn info(&self, _options: &DeviceOptions) -> DeviceInfo {
        self.info.clone()
    }

    fn program(
        &'static self,
        kernel: Kernel,
        fixed: &[Fixed],
        options: ProgramOptions,
    ) -> Result<Box<dyn Program>> {
        let target = back::Target {
            dialect: self.driver.vendor.pick(Dialect::Cuda, Dialect::Hip),
            block: [1; 3],
            min_blocks: None,
            warp_size: self.info.warp_size,
            features: back::Features::NATIVE,
            quirks: self.quirks,
            repairs: &[],
            aligned: true,
            coarsening: None,
            dispatch: Dispatch::default(),
        };
        Ok(Box::new(Generated::<Function>::new(
            kernel,
            fixed,
            options,
            Hardware::default(),
            target,
            &self.info,
        )?))
    }

    fn inspect(&self, launch: &Launch<'_>) -> Result<Inspection> {
        let program = own::<Generated<Function>>(launch.program);
        let mut inspection = program.inspect(launch, self.dispatch(launch))?;
        self.compiler.measure(&mut inspection, &self.full_architecture, program.math())?;
        Ok(inspection)
    }

    fn allocate(&'static self, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(DeviceMemory::new(self, bytes)?))
    }

    fn allocate_pinned(&'static self, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(PinnedMemory::new(self, bytes as usize)?))
    }

    fn stream(&'static self, _options: &DeviceOptions) -> Result<Box<dyn Stream>> {
        Ok(Box::new(DriverStream::new(self)?))
    }

    unsafe fn wrap_memory(&'static self, address: u64, _bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(DeviceMemory::borrowed(address)))
    }

    unsafe fn wrap_stream(&'static self, handle: usize) -> Result<Box<dyn Stream>> {
        Ok(Box::new(DriverStream::borrowed(self, handle)))
    }

    fn check_alive(&self) -> Result<()> {
        self.lost.get().cloned().map_or(Ok(()), Err)
    }
}
