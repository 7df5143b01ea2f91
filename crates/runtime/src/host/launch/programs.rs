//! The process's cache of kernels that are ready to launch.

use std::time::Instant;

use crate::backend::{Program, ProgramOptions};
use crate::base::OnceMap;
use crate::base::log::{self, Topic};
use crate::base::refuse;
use crate::host::device::DeviceState;
use crate::{Backend, Kernel, Result};

/// The backend, the address of the context, the kernel, and its options.
type Key = (Backend, usize, usize, ProgramOptions);

static PROGRAMS: OnceMap<Key, Box<dyn Program>> = OnceMap::new();

/// The kernel's program for this device, and whether it was ready.
pub(in crate::host) fn get(device: &DeviceState, kernel: Kernel) -> Result<(&'static dyn Program, bool)> {
    let math = kernel.math().unwrap_or(device.program_options.math);
    let options = ProgramOptions { math, ..device.program_options };
    let key = (device.info.backend, std::ptr::from_ref(device.context).addr(), kernel.key(), options);
    let mut was_ready = true;
    let program = PROGRAMS.get_or_make(key, || {
        was_ready = false;
        build(device, kernel, options)
    })?;
    Ok((&**program, was_ready))
}

fn build(device: &DeviceState, kernel: Kernel, options: ProgramOptions) -> Result<Box<dyn Program>> {
    let (name, id, limits) = (kernel.name(), &device.info.id, &device.info.limits);
    let start = Instant::now();
    let program = device.context.program(kernel, options)?;
    log::event(Topic::COMPILE_PROFILE, id, Some(name), |line| {
        line.field("stage", "ir").field("math", format_args!("{:?}", options.math));
        line.field("cache", if program.is_from_cache() { "hit" } else { "miss" }).time(start.elapsed());
    });

    let (buffers, most) = (program.signature().buffers().count(), limits.buffers_per_launch);
    if buffers > most as usize {
        refuse!(TooManyBuffers, "kernel `{name}` takes {buffers} buffers, and the limit on `{id}` is {most}");
    }
    device.info.check_shared_bytes(name, program.shared_bytes())?;
    Ok(program)
}
