//! The device-wide primitives on 32-bit elements, beside CUB.

use isokern::prelude::*;
use isokern_kernels::primitives::{self, EvenBins, Predicate, Sum};
use rayon::prelude::*;

use super::harness::*;
use crate::rivals::cuda::{Argument, Workspace};

const LENGTHS: Sizes<usize> = Sizes { gpu: 1 << 26, host: 1 << 22, check: 1 << 16, quick: 1 << 13 };
const BINS: usize = 256;
const POISON: u32 = 0xDEAD_BEEE;

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Reduce,
    Scan,
    Compact,
    Histogram,
    Sort,
    SortPairs,
}

/// Each operation, its name, and the fewest bytes that it must read and write for an element.
const OPERATIONS: [(Operation, &str, usize); 6] = [
    (Operation::Reduce, "reduce", 4),
    (Operation::Scan, "scan", 8),
    (Operation::Compact, "compact", 6),
    (Operation::Histogram, "histogram", 4),
    (Operation::Sort, "sort", 8),
    (Operation::SortPairs, "sort-pairs", 16),
];

/// On 2 to the `power` elements, or else at the full size.
pub fn workload(power: Option<u32>) -> Workload {
    let folder = power.map_or("primitive".to_owned(), |power| format!("primitive/2^{power}"));
    let names = OPERATIONS.map(|(_, name, _)| format!("{folder}/{name}"));
    Workload::new(names, source!(primitives), move |setup| {
        let full = LENGTHS.choose(setup, |len| len * size_of::<u32>());
        let len = power.map_or(full, |power| 1 << power);
        if len > full {
            return setup.skip("it is larger than the full size of this run");
        }
        measure(setup, len)
    })
}

fn measure(setup: &mut Setup, len: usize) -> Result<()> {
    let mut arrays = Arrays::new(&setup.device, len)?;
    for ((operation, entry, bytes), name) in OPERATIONS.into_iter().zip(setup.names) {
        if !setup.bench.selects(name) {
            continue;
        }
        arrays.operation = operation;
        let entry = entry.replace('-', "_");
        let mut contest =
            Contest::new(&mut arrays, |device, arrays| arrays.launch(device), |arrays| arrays.check());
        if matches!(operation, Operation::Sort | Operation::SortPairs) {
            // A second sort would find its keys sorted.
            contest = contest.before_each(|device, arrays| arrays.unsort(device));
        }
        contest
            .named(name)
            .cuda_rivals(&entry, &["tuned"])
            .size(format!("{len} elements"))
            .bytes(bytes * len)
            .items(len, "elements")
            .measure(setup)?;
    }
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

struct Arrays {
    operation: Operation,
    on_host: Vec<u32>,
    words: Buffer<u32>,
    /// The words' upper 24 bits, as fractions.
    reals: Buffer<f32>,
    indices: Buffer<u32>,
    /// The sums, the kept words, or the keys.
    output: Buffer<u32>,
    values: Buffer<u32>,
    /// The sum, or the number of kept words.
    total: Buffer<u32>,
    counts: Buffer<u32>,
    workspace: Workspace,
}

impl Arrays {
    fn new(device: &Device, len: usize) -> Result<Self> {
        let on_host = random(len, 1, |rng| rng.u32(..));
        let reals: Vec<f32> = on_host.par_iter().map(|word| (word >> 8) as f32 / (1 << 24) as f32).collect();
        Ok(Self {
            words: device.upload(&on_host)?,
            reals: device.upload(&reals)?,
            indices: device.upload(&Vec::from_iter(0..len as u32))?,
            output: device.zeros(len)?,
            values: device.zeros(len)?,
            total: device.zeros(1)?,
            counts: device.zeros(BINS)?,
            operation: Operation::Reduce,
            workspace: Workspace::default(),
            on_host,
        })
    }

    fn unsort(&mut self, device: &Device) -> Result<()> {
        device.copy(&self.indices, &mut self.values)?;
        Ok(device.copy(&self.words, &mut self.output)?)
    }

    fn check_sorted(&self) -> Result<()> {
        let mut pairs: Vec<(u32, u32)> = self.on_host.iter().copied().zip(0..).collect();
        pairs.par_sort_unstable();
        let (keys, values): (Vec<u32>, Vec<u32>) = pairs.into_par_iter().unzip();
        if self.operation == Operation::SortPairs {
            ensure_equal(&self.values.to_vec()?, &values)?;
        }
        ensure_equal(&self.output.to_vec()?, &keys)
    }

    fn launch(&mut self, device: &Device) -> isokern::Result<()> {
        let Self { words, reals, output, values, total, counts, .. } = self;
        match self.operation {
            Operation::Reduce => primitives::reduce(device, words, total, Sum),
            Operation::Scan => primitives::exclusive_scan(device, words, output, Sum),
            Operation::Compact => primitives::compact(device, words, output, total, Odd),
            Operation::Histogram => primitives::histogram(device, reals, counts, EvenBins::new(0.0, 1.0)?),
            Operation::Sort => primitives::sort(device, output),
            Operation::SortPairs => primitives::sort_pairs(device, output, values),
        }
    }

    fn check(&self) -> Result<()> {
        let words = self.on_host.iter().copied();
        match self.operation {
            Operation::Reduce => ensure_equal(&self.total.to_vec()?, &[words.fold(0, u32::wrapping_add)]),
            Operation::Scan => {
                let sums =
                    words.scan(0_u32, |sum, word| Some(std::mem::replace(sum, sum.wrapping_add(word))));
                ensure_equal(&self.output.to_vec()?, &Vec::from_iter(sums))
            }
            Operation::Compact => {
                let (kept, count) =
                    (Vec::from_iter(words.filter(|&word| Odd.keeps(word))), self.total.to_vec()?[0]);
                ensure!(count as usize == kept.len(), "it keeps {count} words, and not {}", kept.len());
                ensure_equal(&self.output.to_vec()?[..kept.len()], &kept)
            }
            Operation::Histogram => {
                let mut counts = [0; BINS];
                words.for_each(|word| counts[word as usize >> 24] += 1);
                ensure_equal(&self.counts.to_vec()?, &counts)
            }
            Operation::Sort | Operation::SortPairs => self.check_sorted(),
        }
    }
}

impl Arguments for Arrays {
    fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>> {
        let Self { words, reals, output, values, total, counts, workspace, .. } = self;
        let (len, at) = (words.len(), |buffer: &mut Buffer<u32>| Argument::address(device, buffer));
        let own = match self.operation {
            Operation::Reduce => vec![at(words)?, at(total)?],
            Operation::Scan => vec![at(words)?, at(output)?],
            Operation::Compact => vec![at(words)?, at(output)?, at(total)?],
            Operation::Histogram => vec![Argument::address(device, reals)?, at(counts)?, BINS.into()],
            Operation::Sort => vec![at(output)?],
            Operation::SortPairs => vec![at(output)?, at(values)?],
        };
        Ok([len.into()].into_iter().chain(own).chain(workspace.arguments(device, 3 * len)?).collect())
    }

    fn spoil(&mut self, device: &Device) -> Result<()> {
        let Self { output, total, counts, .. } = self;
        Ok([output, total, counts].into_iter().try_for_each(|buffer| device.fill(buffer, POISON))?)
    }
}
