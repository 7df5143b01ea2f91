//! The device-wide primitives, beside CUB.

use anyhow::{Result, ensure};
use isokern::prelude::*;
use isokern_kernels::primitives::{self, EvenBins, Predicate, Sum};

use crate::baseline::Baseline;
use crate::timing::{self, Sampler};
use crate::{Options, columns};

const BASELINE: &str = include_str!("../baselines/primitives.cu");
const BINS: usize = 256;
const ROUNDS: usize = 15;

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Reduce,
    Scan,
    Compact,
    Histogram,
    Sort,
    SortPairs,
}

/// Each operation, its name, and its repeats in a sample. A second sort would find its keys sorted.
const OPERATIONS: [(Operation, &str, u32); 6] = [
    (Operation::Reduce, "reduce", 10),
    (Operation::Scan, "scan", 10),
    (Operation::Compact, "compact", 10),
    (Operation::Histogram, "histogram", 10),
    (Operation::Sort, "sort", 1),
    (Operation::SortPairs, "sort_pairs", 1),
];

pub fn run(device: &Device, options: &Options) -> Result<()> {
    let powers: &[u32] = if options.quick { &[14] } else { &[26, 20, 16] };
    let full_name = |power: u32, name: &str| format!("primitives/2^{power}/{name}");
    let selected =
        |power| OPERATIONS.into_iter().filter(move |(_, name, _)| options.selects(&full_name(power, name)));
    let powers: Vec<u32> = powers.iter().copied().filter(|&power| selected(power).next().is_some()).collect();
    if powers.is_empty() {
        return Ok(());
    }
    let (baseline, mut rows) = (Baseline::build(BASELINE, device.info())?, Vec::new());
    for power in powers {
        let len = 1 << power;
        if (len * size_of::<u32>()) as u64 > device.info().limits.buffer_bytes {
            println!("2^{power} elements are skipped: no buffer of the device holds them.");
            continue;
        }
        let mut arrays = Arrays::new(device, len)?;
        let mut rival = baseline.as_ref().map(|baseline| baseline.start(&[len.to_string()])).transpose()?;
        for (operation, name, repeats) in selected(power) {
            ensure!(arrays.is_right(operation)?, "{} gives a wrong result", full_name(power, name));
            let mut rivals: Vec<Sampler> = vec![Box::new(|| arrays.time(operation, repeats))];
            if let Some(rival) = &mut rival {
                rivals.push(Box::new(move || rival.time(name, repeats)));
            }
            let timings = timing::interleave(ROUNDS, &mut rivals)?;
            let (ours, theirs) = (timings[0], timings.get(1));
            rows.push([
                full_name(power, name),
                ours.to_string(),
                format!("{:.2}", len as f64 / ours.median_seconds / 1e9),
                theirs.map_or("-".into(), ToString::to_string),
                theirs.map_or("-".into(), |theirs| {
                    format!("{:.3}", theirs.median_seconds / ours.median_seconds)
                }),
            ]);
        }
    }
    println!("{}", columns::align(["32-bit elements", "isokern", "10^9/s", "CUB", "ratio"], &rows));
    Ok(())
}

#[derive(Clone, Copy, DeviceType)]
struct Odd;

#[device]
impl Predicate<u32> for Odd {
    fn keeps(&self, word: u32) -> bool {
        word % 2 == 1
    }
}

/// Scatters the indices over all words, no two alike.
fn word(i: u32) -> u32 {
    let word = i.wrapping_mul(0x9E37_79B9);
    let word = (word ^ word >> 15).wrapping_mul(0x85EB_CA6B);
    let word = (word ^ word >> 13).wrapping_mul(0xC2B2_AE35);
    word ^ word >> 16
}

struct Arrays<'a> {
    device: &'a Device,
    on_host: Vec<u32>,
    words: Buffer<u32>,
    /// The words' upper 24 bits, as fractions.
    reals: Buffer<f32>,
    output: Buffer<u32>,
    values: Buffer<u32>,
    one: Buffer<u32>,
    counts: Buffer<u32>,
}

impl<'a> Arrays<'a> {
    fn new(device: &'a Device, len: usize) -> Result<Self> {
        let on_host: Vec<u32> = (0..len as u32).map(word).collect();
        let reals: Vec<f32> = on_host.iter().map(|word| (word >> 8) as f32 / (1 << 24) as f32).collect();
        Ok(Self {
            device,
            words: device.upload(&on_host)?,
            reals: device.upload(&reals)?,
            output: device.zeros(len)?,
            values: device.upload(&(0..len as u32).collect::<Vec<_>>())?,
            one: device.zeros(1)?,
            counts: device.zeros(BINS)?,
            on_host,
        })
    }

    fn launch(&mut self, operation: Operation) -> isokern::Result<()> {
        let Self { device, words, reals, output, values, one, counts, .. } = self;
        match operation {
            Operation::Reduce => primitives::reduce(device, words, one, Sum),
            Operation::Scan => primitives::exclusive_scan(device, words, output, Sum),
            Operation::Compact => primitives::compact(device, words, output, one, Odd),
            Operation::Histogram => primitives::histogram(device, reals, counts, EvenBins::new(0.0, 1.0)?),
            Operation::Sort => primitives::sort(device, output),
            Operation::SortPairs => primitives::sort_pairs(device, output, values),
        }
    }

    fn time(&mut self, operation: Operation, repeats: u32) -> Result<f64> {
        // The first repeat is not timed. After it, a sort needs its keys shuffled again.
        let mut needs_keys = matches!(operation, Operation::Sort | Operation::SortPairs);
        timing::on_device(self.device, repeats, || {
            self.launch(operation)?;
            if std::mem::take(&mut needs_keys) {
                self.device.copy(&self.words, &mut self.output)
            } else {
                Ok(())
            }
        })
    }

    fn is_right(&mut self, operation: Operation) -> Result<bool> {
        self.device.copy(&self.words, &mut self.output)?;
        self.launch(operation)?;
        let (words, output) = (self.on_host.iter().copied(), self.output.to_vec()?);
        let sum = words.clone().fold(0, u32::wrapping_add);
        Ok(match operation {
            Operation::Reduce => self.one.to_vec()? == [sum],
            Operation::Scan => {
                words.scan(0_u32, |sum, word| Some(std::mem::replace(sum, sum.wrapping_add(word)))).eq(output)
            }
            Operation::Compact => {
                let kept = self.one.to_vec()?[0] as usize;
                words.filter(|&word| Odd.keeps(word)).eq(output.into_iter().take(kept))
            }
            Operation::Histogram => {
                let mut counts = [0; BINS];
                words.for_each(|word| counts[word as usize >> 24] += 1);
                self.counts.to_vec()? == counts
            }
            Operation::Sort => {
                output.is_sorted_by(|a, b| a < b) && output.into_iter().fold(0, u32::wrapping_add) == sum
            }
            Operation::SortPairs => {
                output.is_sorted_by(|a, b| a < b) && self.values.to_vec()?.into_iter().map(word).eq(output)
            }
        })
    }
}
