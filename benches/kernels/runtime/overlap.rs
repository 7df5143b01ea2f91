//! Eight streams, each of which uploads, computes and downloads while the others do.

use anyhow::{Result, ensure};
use isokern::PinnedBuffer;
use isokern::prelude::*;

use crate::timing;

const STREAMS: usize = 8;
/// Makes the kernel last about as long as a copy on a data-centre GPU.
const STEPS: u32 = 256;
/// The inputs repeat after so many, so that the host can afford to check every result.
const PERIOD: usize = 1021;

#[device]
fn scrambled(mut value: u32, steps: u32) -> u32 {
    for _ in 0..steps {
        value = (value ^ (value >> 15)).wrapping_mul(0x2C1B_3C6D);
    }
    value
}

#[kernel]
fn scramble(steps: u32, values: &mut Global<u32>) {
    let i = get_global_id(0);
    if i < values.len() {
        values[i] = scrambled(values[i], steps);
    }
}

struct Pipeline {
    stream: Stream,
    input: PinnedBuffer<u32>,
    buffer: Buffer<u32>,
    output: PinnedBuffer<u32>,
}

pub struct Pipelines {
    all: Vec<Pipeline>,
    is_verified: bool,
}

impl Pipelines {
    pub fn new(device: &Device, elements: usize) -> Result<Self> {
        let pipeline = |first| {
            let (stream, mut input) = (device.create_stream()?, device.pinned(elements)?);
            (first..).zip(input.as_mut_slice()?).for_each(|(i, value)| *value = (i % PERIOD) as u32);
            Ok(Pipeline { buffer: stream.zeros(elements)?, stream, input, output: device.pinned(elements)? })
        };
        Ok(Self { all: (0..STREAMS).map(pipeline).collect::<Result<_>>()?, is_verified: false })
    }

    /// Both ways together.
    pub fn bytes_per_repeat(&self) -> usize {
        self.all.iter().map(|pipeline| 2 * size_of::<u32>() * pipeline.buffer.len()).sum()
    }

    pub fn time(&mut self, repeats: u32) -> Result<f64> {
        let queue = |all: &mut Vec<Pipeline>| {
            for Pipeline { stream, input, buffer, output } in all {
                stream.upload_async(input, buffer)?;
                scramble::launch(stream, Grid::covering(buffer.len()), STEPS, buffer)?;
                stream.download_async(buffer, output)?;
            }
            Ok(())
        };
        let wait =
            |all: &mut Vec<Pipeline>| Ok(all.iter().try_for_each(|pipeline| pipeline.stream.sync())?);
        let seconds = timing::on_host(&mut self.all, repeats, queue, wait)?;
        if !std::mem::replace(&mut self.is_verified, true) {
            let results = Vec::from_iter((0..PERIOD as u32).map(|value| scrambled(value, STEPS)));
            for Pipeline { input, output, .. } in &self.all {
                let expected = input.as_slice()?.iter().map(|&value| &results[value as usize]);
                ensure!(expected.eq(output.as_slice()?), "a stream gives wrong results");
            }
        }
        Ok(seconds)
    }
}
