//! Refuses a batch whose combinations explode, before the time is spent on them.
//!
//! 300 copies of one track's seven hits make 135 million triplets, and 300⁷ candidates. Counting what a step
//! would have to try is far quicker than trying it.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::automaton::{Cells, HostCells};
use super::doublets::Doublet;
use super::scene::{HostScene, Scene};
use crate::primitives::{FilledLists, ListBuffer, SaturatingSum, reduce};
use crate::tracking::Hit;

/// The least budget of any event. One CPU core tries this many pairs of doublets in well under a second.
const LEAST_PAIRS: u64 = 1 << 26;
const MOST_PAIRS: u64 = 1 << 36;
const LEAST_PAIRS_PER_HIT: u64 = 1 << 15;
/// Fitting a chain takes at least as long as trying so many pairs.
const PAIRS_PER_CHAIN: u64 = 64;
/// A GPU's budget is this many times larger.
const GPU_FACTOR: u64 = 16;
/// Pairs are summed in units of so many, to fit a `u32`.
pub const PAIRS_PER_UNIT: u32 = 1024;

/// What a step would have to try, and how much it may. The step's own kernel compares them, so the host need not wait.
#[device(host = AllowanceBuffers)]
pub struct Allowance<'a> {
    count: &'a [u32],
    limit: u32,
}

#[device]
impl Allowance<'_> {
    /// The count and the limit, which are in such units, if the step must not run. One thread then faults.
    pub fn excess(&self, unit: u32) -> Option<[u64; 2]> {
        (self.count[0] > self.limit).then(|| [self.count[0], self.limit].map(|it| it as u64 * unit as u64))
    }
}

#[derive(Clone, Copy)]
pub struct Budget {
    pairs: u64,
}

impl Budget {
    pub const GREATEST: Self = Self { pairs: GPU_FACTOR * MOST_PAIRS };

    /// A batch gets only the budget of its smallest event, and is split if it needs more. So whether an event
    /// is refused does not depend on the others in its batch.
    pub fn of(device: &Device, events: &[&[Hit]]) -> Self {
        let hits = events.iter().map(|hits| hits.len() as u64).min().unwrap_or(0);
        let pairs = (hits * hits.max(LEAST_PAIRS_PER_HIT)).clamp(LEAST_PAIRS, MOST_PAIRS);
        Self { pairs: if device.info().is_hardware_gpu { GPU_FACTOR * pairs } else { pairs } }
    }

    /// For the pairs of doublets that would be tried as triplets.
    pub fn for_pairs(self, stream: &Stream, doublets: &ListBuffer<Doublet>) -> Result<AllowanceBuffers> {
        let mut units = stream.uninit(doublets.keys())?;
        count_pairs::launch(stream, Grid::covering(units.len()), doublets, &mut units)?;
        allowance(stream, &units, self.pairs / u64::from(PAIRS_PER_UNIT))
    }

    /// For the chains that the search for candidates would follow.
    pub fn for_chains(
        self,
        stream: &Stream,
        scene: &HostScene<'_>,
        cells: &HostCells<'_>,
    ) -> Result<AllowanceBuffers> {
        let mut chains = stream.uninit(cells.doublets.len())?;
        count_chains::launch(stream, Grid::covering(chains.len()), scene, cells, &mut chains)?;
        allowance(stream, &chains, self.pairs / PAIRS_PER_CHAIN)
    }
}

fn allowance(stream: &Stream, counts: &Buffer<u32>, limit: u64) -> Result<AllowanceBuffers> {
    let mut count = stream.uninit(1)?;
    reduce(stream, counts, &mut count, SaturatingSum)?;
    Ok(AllowanceBuffers { count, limit: limit.min(u64::from(u32::MAX - 1)) as u32 })
}

/// For each point, the pairs whose first doublet starts there.
#[kernel]
fn count_pairs(fans: FilledLists<'_, Doublet>, units: &mut Global<u32>) {
    let point = get_global_id(0);
    if point < units.len() {
        let pairs = fans.get(point).iter().map(|first| fans.range(first.outer as usize).len() as u32);
        units[point] = pairs.sum::<u32>() / PAIRS_PER_UNIT;
    }
}

/// For each cell that a candidate can start with, its chains.
#[kernel]
fn count_chains(scene: Scene<'_>, cells: Cells<'_>, chains: &mut Global<u32>) {
    let cell = get_global_id(0);
    if cell < chains.len() {
        chains[cell] = if cells.is_root(&scene, cell) { cells.reaches[cell].chains() } else { 0 };
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![count_pairs::kernel(), count_chains::kernel()]
}
