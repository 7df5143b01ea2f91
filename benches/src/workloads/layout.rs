//! One kernel with separate parameters, with a struct of buffers, and with columns.

use isokern::prelude::*;

use super::harness::*;
use crate::rivals::cuda::Argument;

const LENGTHS: Sizes<usize> = Sizes { gpu: 1 << 26, host: 1 << 23, check: 1 << 16, quick: 1000 };

#[derive(Clone, Copy, DeviceType, Columns)]
#[repr(C)]
struct Particle {
    px: f32,
    py: f32,
    pz: f32,
    /// No kernel uses it.
    charge: i8,
    transverse: f32,
    total: f32,
}

#[device(host = ParticleBuffers)]
struct Particles<'a> {
    px: &'a [f32],
    py: &'a [f32],
    pz: &'a [f32],
    #[allow(dead_code, reason = "what a kernel leaves alone must cost nothing")]
    charge: &'a [i8],
    transverse: &'a mut Global<f32>,
    total: &'a mut Global<f32>,
}

#[device]
fn momenta(px: f32, py: f32, pz: f32) -> (f32, f32) {
    let across = px * px + py * py;
    (across.sqrt(), (across + pz * pz).sqrt())
}

#[kernel]
fn with_parameters(
    px: &[f32],
    py: &[f32],
    pz: &[f32],
    transverse: &mut Global<f32>,
    total: &mut Global<f32>,
) {
    let i = get_global_id(0);
    if i < px.len() {
        (transverse[i], total[i]) = momenta(px[i], py[i], pz[i]);
    }
}

#[kernel]
fn with_struct(all: Particles<'_>) {
    let i = get_global_id(0);
    if i < all.px.len() {
        (all.transverse[i], all.total[i]) = momenta(all.px[i], all.py[i], all.pz[i]);
    }
}

#[kernel]
fn with_columns(all: ParticleColumnsMut<'_>) {
    let i = get_global_id(0);
    if i < all.len() {
        (all.transverse[i], all.total[i]) = momenta(all.px[i], all.py[i], all.pz[i]);
    }
}

pub fn workload() -> Workload {
    Workload::new(["layout/parameters", "layout/struct", "layout/columns"], source!(layout), measure)
}

fn measure(setup: &mut Setup) -> Result<()> {
    let (len, device) = (LENGTHS.choose(setup, |len| len * size_of::<Particle>()), setup.device.clone());
    let [px, py, pz] = [1, 2, 3].map(|seed| random(len, seed, signed));
    let check = |transverse: &DeviceSlice<f32>, total: &DeviceSlice<f32>| {
        let across = |i: usize| f64::from(px[i]).hypot(py[i].into());
        ensure_near(&transverse.to_vec()?, len, 1e-6, across)?;
        ensure_near(&total.to_vec()?, len, 1e-6, |i| across(i).hypot(pz[i].into()))
    };
    let (grid, size, bytes) = (Grid::covering(len), format!("{len} particles"), 5 * len * size_of::<f32>());

    let mut buffers = ParticleBuffers {
        px: device.upload(&px)?,
        py: device.upload(&py)?,
        pz: device.upload(&pz)?,
        charge: device.zeros(len)?,
        transverse: device.zeros(len)?,
        total: device.zeros(len)?,
    };
    for (name, is_struct) in [("layout/parameters", false), ("layout/struct", true)] {
        let launch = |device: &Device, all: &mut &mut ParticleBuffers| match is_struct {
            true => with_struct::launch(device, grid, all),
            false => with_parameters::launch(
                device,
                grid,
                &all.px,
                &all.py,
                &all.pz,
                &mut all.transverse,
                &mut all.total,
            ),
        };
        let contest = Contest::new(&mut buffers, launch, |all| check(&all.transverse, &all.total));
        contest.named(name).size(size.clone()).bytes(bytes).measure(setup)?;
    }

    let mut columns = ColumnBuffer::zeros(&device, len)?;
    for (column, values) in
        [(Particle::PX, &buffers.px), (Particle::PY, &buffers.py), (Particle::PZ, &buffers.pz)]
    {
        device.copy(values, &mut columns.column_mut(column))?;
    }
    Contest::new(
        columns,
        |device, all| with_columns::launch(device, grid, all),
        |all| check(&all.column(Particle::TRANSVERSE), &all.column(Particle::TOTAL)),
    )
    .named("layout/columns")
    .size(size)
    .bytes(bytes)
    .measure(setup)
}

impl Arguments for ParticleBuffers {
    fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>> {
        (self.px.len(), &mut self.px, &mut self.py, &mut self.pz, &mut self.transverse, &mut self.total)
            .for_cuda(device)
    }

    fn spoil(&mut self, device: &Device) -> Result<()> {
        device.fill(&mut self.transverse, f32::NAN)?;
        Ok(device.fill(&mut self.total, f32::NAN)?)
    }
}

impl Arguments for ColumnBuffer<Particle> {
    fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>> {
        let mut arguments = vec![self.len().into()];
        for column in [Particle::PX, Particle::PY, Particle::PZ, Particle::TRANSVERSE, Particle::TOTAL] {
            arguments.push(Argument::address(device, &mut self.column_mut(column))?);
        }
        Ok(arguments)
    }

    fn spoil(&mut self, device: &Device) -> Result<()> {
        device.fill(&mut self.column_mut(Particle::TRANSVERSE), f32::NAN)?;
        Ok(device.fill(&mut self.column_mut(Particle::TOTAL), f32::NAN)?)
    }
}
