//! `wgpu` beside a `#[cube]` kernel on cubecl's own runtime, with its bounds checks off.

use anyhow::{Result, anyhow, ensure};
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl_core as cubecl;
use cubecl_wgpu::{AutoGraphicsApi, WgpuDevice, WgpuRuntime};

use super::launches::{self, ELEMENTS, Tally, WEIGHT};
use super::transfers::{self, Transfers};
use super::{QUEUED, WAITED, copy_name, copy_sizes};
use crate::comparison::{Comparison, Target};
use crate::{Options, timing};

const ROUNDS: usize = 11;

#[cube(launch_unchecked)]
fn accumulate(weight: u32, x: &Array<u32>, total: &mut Array<u32>) {
    if ABSOLUTE_POS < total.len() {
        total[ABSOLUTE_POS] += weight * x[ABSOLUTE_POS];
    }
}

struct Plain(ComputeClient<WgpuRuntime>);

impl Plain {
    /// `None` if cubecl picks another adapter than ours.
    fn open(ours: &isokern::DeviceInfo) -> Option<Self> {
        let device = if ours.is_hardware_gpu { WgpuDevice::DefaultDevice } else { WgpuDevice::Cpu };
        let theirs =
            cubecl_wgpu::init_setup::<AutoGraphicsApi>(&device, Default::default()).adapter.get_info();
        if theirs.name != ours.name {
            println!("Plain cubecl is absent: it picks {}.", theirs.name);
            return None;
        }
        Some(Self(WgpuRuntime::client(&device)))
    }

    fn wait(&self) -> Result<()> {
        cubecl::future::block_on(self.0.sync()).map_err(|error| anyhow!("cubecl: {error}"))
    }

    fn read(&self, buffer: Handle) -> Result<Vec<u32>> {
        let bytes = self.0.read_one(buffer).map_err(|error| anyhow!("cubecl: {error}"))?;
        Ok(u32::from_bytes(&bytes).to_vec())
    }

    fn launches(&self, count: u32, waits: bool) -> Result<f64> {
        let x = self.0.create_from_slice(u32::as_bytes(&launches::input()));
        let total = self.0.create_from_slice(u32::as_bytes(&[0; ELEMENTS]));
        let launch = |(): &mut ()| {
            // SAFETY: both buffers have `ELEMENTS` elements, and the kernel indexes below that.
            unsafe {
                let [x, total] =
                    [&x, &total].map(|buffer| ArrayArg::from_raw_parts(buffer.clone(), ELEMENTS));
                let (blocks, block) = (CubeCount::Static(1, 1, 1), CubeDim::new_1d(ELEMENTS as u32));
                accumulate::launch_unchecked(&self.0, blocks, block, WEIGHT, x, total);
            }
            if waits { self.wait() } else { Ok(()) }
        };
        let seconds = timing::on_host(&mut (), count, launch, |()| self.wait())?;
        launches::verify(&self.read(total)?, count + 1)?;
        Ok(seconds)
    }

    fn uploads(&self, values: &[u32], repeats: u32, is_verified: &mut bool) -> Result<f64> {
        let upload = |latest: &mut Handle| {
            *latest = self.0.create_from_slice(u32::as_bytes(values));
            Ok(())
        };
        let mut latest = self.0.empty(4);
        let seconds = timing::on_host(&mut latest, repeats, upload, |_| self.wait())?;
        if !std::mem::replace(is_verified, true) {
            ensure!(self.read(latest)? == values, "cubecl uploads wrong elements");
        }
        Ok(seconds)
    }
}

pub fn compare(device: &isokern::Device, options: &Options) -> Result<()> {
    let plain = Plain::open(device.info());
    let plain = plain.as_ref();
    let mut table = Comparison::new(options, "isokern", "plain cubecl", ROUNDS);

    let (mut tally, target) = (Tally::new(device)?, Target::TimeAtMost(1.0));
    let (queued, waited) = if options.quick { (100, 10) } else { (super::LAUNCHES, 200) };
    let rival = |count, waits| plain.map(|plain| Box::new(move || plain.launches(count, waits)) as _);
    table.add(QUEUED, target, || tally.queued(queued), rival(queued, false))?;
    table.add(WAITED, target, || tally.waited(waited), rival(waited, true))?;

    for &(bytes, repeats) in copy_sizes(options) {
        let (mut transfers, values) = (Transfers::new(device, bytes)?, transfers::input(bytes));
        let (target, mut is_verified) = (Target::RateAtLeast { ratio: 5.0, bytes }, false);
        let rival =
            plain.map(|plain| Box::new(move || plain.uploads(&values, repeats, &mut is_verified)) as _);
        table.add(&copy_name("upload-slice", bytes), target, || transfers.upload_slice(repeats), rival)?;
    }
    table.print();
    Ok(())
}
