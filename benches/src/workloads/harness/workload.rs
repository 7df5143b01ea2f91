//! An entry in the list of workloads, and what it is given to set itself up on a device.

use std::rc::Rc;

use anyhow::Result;
use isokern::prelude::*;
use isokern::{Backend, DeviceOptions, MathMode};
use isokern_bench::{Bench, Suite};

use super::arguments::Output;
use crate::rivals::cuda::{Library, Source};

/// The benchmark `$name`, which `$module::measure` sets up. Its rival is `$module.cu`, beside the caller's file.
macro_rules! workload {
    ($name:literal, $module:ident) => {
        Workload::new([$name], $crate::rivals::cuda::source!($module), $module::measure)
    };
}

pub(crate) use workload;

type Measure = Box<dyn Fn(&mut Setup) -> Result<()>>;

/// One benchmark, or several that share their buffers.
pub struct Workload {
    names: Vec<String>,
    source: Source,
    measure: Measure,
}

impl Workload {
    pub fn new(
        names: impl IntoIterator<Item = impl Into<String>>,
        source: Source,
        measure: impl Fn(&mut Setup) -> Result<()> + 'static,
    ) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), source, measure: Box::new(measure) }
    }

    /// Measures it in `fast`, and only on `wgpu`, whose rivals take a driver's division and square root as they are.
    pub fn in_fast(self) -> Self {
        Self::new(self.names, self.source, move |setup| {
            let info = setup.device.info();
            if info.backend != Backend::Wgpu {
                return setup.skip("no rival computes in `fast` here");
            }
            setup.device = Device::open_with(&info.id, &DeviceOptions::default().math(MathMode::Fast))?;
            (self.measure)(setup)
        })
    }

    pub fn register_all(suite: &mut Suite, list: Rc<[Self]>) {
        for (index, workload) in list.iter().enumerate() {
            let list = list.clone();
            suite.group(&workload.names, move |bench| {
                // nvcc is slow, so the first workload to run builds the rivals of all that will.
                let selected = list.iter().filter(|it| it.names.iter().any(|name| bench.selects(name)));
                let device = bench.device();
                Library::build(selected.map(|it| it.source), &device);

                let Self { names, source, measure } = &list[index];
                measure(&mut Setup { bench, device, names, source: *source })
            });
        }
    }
}

/// A workload's turn on one device.
pub struct Setup<'a, 'b> {
    pub bench: &'a mut Bench<'b>,
    pub device: Device,
    pub names: &'a [String],
    pub(super) source: Source,
}

impl Setup<'_, '_> {
    pub fn input<T: DeviceType>(&self, values: &[T]) -> Result<Buffer<T>> {
        Ok(self.device.upload(values)?)
    }

    /// `poison` is a value that no right run leaves, such as NaN.
    pub fn output<T: DeviceType>(&self, len: usize, poison: T) -> Result<Output<T>> {
        Ok(Output { buffer: self.device.zeros(len)?, poison })
    }

    /// Lists the workload as absent from this device.
    pub fn skip(&mut self, reason: &str) -> Result<()> {
        self.bench.skip(reason);
        Ok(())
    }
}
