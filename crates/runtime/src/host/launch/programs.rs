//! The kernels that are ready to launch.
//!
//! A program has only so many kernels, so the process keeps those for good. But there is no end to the values of a
//! `#[specialize]` or `#[shared]` parameter. Their programs are counted: the device keeps the latest, and a stream or
//! a graph those that it has yet to run.

use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Instant;

use isokern_compiler::front::Fixed;
use isokern_compiler::on_deep_stack;
use rustc_hash::FxBuildHasher;

use crate::backend::{Context, Program, ProgramOptions, trim_heap};
use crate::base::log::{self, Topic};
use crate::base::{Once, OnceMap, refuse};
use crate::host::device::DeviceState;
use crate::{Backend, Kernel, Result};

/// For how many sets of values a device keeps one kernel's programs.
const MOST_SPECIALISATIONS: usize = 128;

/// From here on, a dropped device's programs are worth the milliseconds that it takes to give their memory back.
const MANY_PROGRAMS: usize = 32;

/// The backend, the address of the context, the kernel, and its options.
type Key = (Backend, usize, usize, ProgramOptions);

static LASTING: OnceMap<Key, Box<dyn Program>> = OnceMap::new();

/// A program, which lives at least as long as this.
#[derive(Clone)]
pub(in crate::host) enum Held {
    Lasting(&'static dyn Program),
    Counted(Arc<Counted>),
}

impl Deref for Held {
    type Target = dyn Program;

    #[inline]
    fn deref(&self) -> &dyn Program {
        match self {
            Self::Lasting(program) => *program,
            Self::Counted(counted) => &**counted.0,
        }
    }
}

pub(in crate::host) struct Counted(ManuallyDrop<Box<dyn Program>>);

impl Drop for Counted {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the field.
        let program = unsafe { ManuallyDrop::take(&mut self.0) };
        // Freeing the IR recurses as deeply as the kernel nests.
        let _ = on_deep_stack(move || {
            drop(program);
            Ok(())
        });
    }
}

/// A device's programs for fixed arguments, by kernel.
pub(in crate::host) struct Specialisations {
    context: &'static dyn Context,
    kernels: RwLock<HashMap<usize, OfKernel, FxBuildHasher>>,
}

impl Drop for Specialisations {
    fn drop(&mut self) {
        let kernels = self.kernels.get_mut().unwrap_or_else(PoisonError::into_inner);
        let programs: usize = kernels.drain().map(|(_, kernel)| kernel.entries.len()).sum();
        if programs >= MANY_PROGRAMS {
            self.context.free_dropped_programs();
            trim_heap();
        }
    }
}

#[derive(Default)]
struct OfKernel {
    entries: HashMap<Box<[Fixed]>, Entry, FxBuildHasher>,
    /// Counts the misses. Only a miss evicts, so the order of the uses between two does not matter much.
    clock: u64,
}

#[derive(Default)]
struct Entry {
    program: Arc<Once<Arc<Counted>>>,
    last_use: AtomicU64,
}

impl Specialisations {
    pub fn new(context: &'static dyn Context) -> Self {
        Self { context, kernels: RwLock::default() }
    }

    #[inline]
    fn get(&self, kernel: Kernel, fixed: &[Fixed]) -> Option<Result<Arc<Counted>>> {
        let kernels = self.kernels.read().unwrap_or_else(PoisonError::into_inner);
        let OfKernel { entries, clock } = kernels.get(&kernel.key())?;
        let entry = entries.get(fixed)?;
        entry.last_use.store(*clock, Relaxed);
        Some(entry.program.get()?.cloned())
    }

    /// The place for a program, for which the one that was used longest ago may have to go.
    #[cold]
    fn admit(&self, kernel: Kernel, fixed: &[Fixed]) -> Arc<Once<Arc<Counted>>> {
        let mut kernels = self.kernels.write().unwrap_or_else(PoisonError::into_inner);
        let OfKernel { entries, clock } = kernels.entry(kernel.key()).or_default();
        *clock += 1;
        let entry = entries.entry(fixed.into()).or_default();
        entry.last_use.store(*clock, Relaxed);
        let program = entry.program.clone();
        let oldest = entries.iter().min_by_key(|(_, entry)| entry.last_use.load(Relaxed));
        let oldest = oldest.filter(|_| entries.len() > MOST_SPECIALISATIONS).map(|(fixed, _)| fixed.clone());
        let evicted = oldest.and_then(|fixed| entries.remove(&fixed));
        // Unloading a kernel may wait for the GPU, and other launches must not.
        drop(kernels);
        drop(evicted);
        program
    }
}

/// The kernel's program for this device and these arguments, and whether it was ready.
#[inline]
pub(in crate::host) fn get(device: &DeviceState, kernel: Kernel, fixed: &[Fixed]) -> Result<(Held, bool)> {
    let math = kernel.math().unwrap_or(device.program_options.math);
    let options = ProgramOptions { math, ..device.program_options };
    let mut was_ready = true;
    let mut make = || {
        was_ready = false;
        build(device, kernel, fixed, options)
    };
    let program = if fixed.is_empty() {
        let key = (device.info.backend, std::ptr::from_ref(device.context).addr(), kernel.key(), options);
        Held::Lasting(&**LASTING.get_or_make(key, make)?)
    } else {
        Held::Counted(device.specialisations.get(kernel, fixed).unwrap_or_else(|| {
            let place = device.specialisations.admit(kernel, fixed);
            place.get_or_make(|| Ok(Arc::new(Counted(ManuallyDrop::new(make()?))))).cloned()
        })?)
    };
    Ok((program, was_ready))
}

fn build(
    device: &DeviceState,
    kernel: Kernel,
    fixed: &[Fixed],
    options: ProgramOptions,
) -> Result<Box<dyn Program>> {
    let (name, id, limits) = (kernel.name(), &device.info.id, &device.info.limits);
    let start = Instant::now();
    let program = device.context.program(kernel, fixed, options)?;
    log::event(Topic::COMPILE_PROFILE, id, Some(name), |line| {
        line.field("stage", "ir").field("math", format_args!("{:?}", options.math));
        line.field("cache", if program.is_from_cache() { "hit" } else { "miss" }).time(start.elapsed());
    });

    // The columns of one allocation count once.
    let numbered = (0..).zip(program.signature().buffers());
    let buffers =
        numbered.filter(|(number, (it, _))| it.allocation.is_none_or(|first| first == *number)).count();
    let most = limits.buffers_per_launch;
    if buffers > most as usize {
        refuse!(TooManyBuffers, "kernel `{name}` takes {buffers} buffers, and the limit on `{id}` is {most}");
    }
    device.info.check_shared_bytes(name, program.shared_bytes())?;
    super::review::if_wanted(kernel, fixed, options.math)?;
    Ok(program)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prelude::*;

    #[kernel]
    fn store(#[specialize] n: u32, y: &mut Global<u32>) {
        y[0] = n;
    }

    /// Not on `wgpu`, whose device another test in this process destroys.
    #[test]
    fn a_program_is_freed_when_it_is_the_oldest_or_its_device_goes() -> Result<()> {
        ["cpu", "check"].into_iter().try_for_each(|name| frees_programs(Device::open(name)?))
    }

    fn frees_programs(device: Device) -> Result<()> {
        let mut y = device.zeros(1)?;
        let mut launch = |n: u32| {
            store::launch(&device, Grid::new(1, 1), n, &mut y)?;
            match get(device.state(), store::kernel(), &[Fixed { parameter: 0, bits: n.into() }])? {
                (Held::Counted(program), true) => Ok::<_, crate::Error>(Arc::downgrade(&program)),
                _ => panic!("the launch has made it"),
            }
        };
        let (favourite, mut others) = (launch(0)?, Vec::new());
        for n in 1..MOST_SPECIALISATIONS as u32 + 3 {
            others.push(launch(n)?);
            launch(0)?;
        }
        device.sync()?;
        let freed = Vec::from_iter((0..others.len()).filter(|&i| others[i].strong_count() == 0));
        assert_eq!((favourite.strong_count(), freed), (1, vec![0, 1, 2]));

        store::launch(&device, Grid::new(1, 1), 0, &mut y)?;
        drop((y, device));
        assert!(others.iter().chain([&favourite]).all(|program| program.strong_count() == 0));
        Ok(())
    }
}
