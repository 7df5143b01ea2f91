//! Refuses a batch whose combinations explode, before the time is spent on them.
//!
//! 300 copies of one track's seven hits make 135 million triplets, and 300⁷ candidates. Counting what a step
//! would have to try is far quicker than trying it.

use isokern::prelude::*;
use isokern::{Error, Kernel, Reason, Result};

use super::automaton::Reach;
use super::binning::Point;
use super::doublets::Doublet;
use super::geometry::Search;
use super::lists::{Lists, list};
use crate::primitives::{SaturatingSum, reduce};
use crate::tracking::{Hit, MIN_HITS};

/// The least budget of any event. One CPU core tries this many pairs of doublets in well under a second.
const LEAST_PAIRS: u64 = 1 << 26;
const MOST_PAIRS: u64 = 1 << 36;
const LEAST_PAIRS_PER_HIT: u64 = 1 << 15;
/// Fitting a chain takes at least as long as trying so many pairs.
const PAIRS_PER_CHAIN: u64 = 64;
/// A GPU's budget is this many times larger.
const GPU_FACTOR: u64 = 16;
/// Pairs are summed in units of so many, to fit a `u32`.
const PAIRS_PER_UNIT: u32 = 1024;

#[derive(Clone, Copy)]
pub struct Budget {
    pairs: u64,
}

impl Budget {
    /// A batch gets only the budget of its smallest event, and is split if it needs more. So whether an event
    /// is refused does not depend on the others in its batch.
    pub fn of(device: &Device, events: &[&[Hit]]) -> Self {
        let hits = events.iter().map(|hits| hits.len() as u64).min().unwrap_or(0);
        let pairs = (hits * hits.max(LEAST_PAIRS_PER_HIT)).clamp(LEAST_PAIRS, MOST_PAIRS);
        Self { pairs: if device.info().is_hardware_gpu { GPU_FACTOR * pairs } else { pairs } }
    }

    /// Fails if too many pairs of doublets would be tried as triplets.
    pub fn check_pairs(self, stream: &Stream, doublets: &Lists<Doublet>) -> Result<()> {
        let mut units = stream.uninit(doublets.starts.len() - 1)?;
        count_pairs::launch(
            stream,
            Grid::covering(units.len()),
            &doublets.starts,
            &doublets.items,
            &mut units,
        )?;
        ensure_within(total(stream, &units)? * u64::from(PAIRS_PER_UNIT), self.pairs, "pairs of doublets")
    }

    /// Fails if the search for candidates would follow too many chains.
    pub fn check_chains(
        self,
        stream: &Stream,
        search: &Search,
        points: &Buffer<Point>,
        cells: &Buffer<Doublet>,
        reaches: &Buffer<Reach>,
    ) -> Result<()> {
        let mut chains = stream.uninit(cells.len())?;
        count_chains::launch(
            stream,
            Grid::covering(cells.len()),
            search.holes,
            points,
            cells,
            reaches,
            &mut chains,
        )?;
        let limit = (self.pairs / PAIRS_PER_CHAIN).min(u64::from(u32::MAX - 1));
        ensure_within(total(stream, &chains)?, limit, "chains of triplets")
    }
}

fn total(stream: &Stream, counts: &Buffer<u32>) -> Result<u64> {
    let mut total = stream.uninit(1)?;
    reduce(stream, counts, &mut total, SaturatingSum)?;
    Ok(total.to_vec()?[0].into())
}

/// Fails with `OutOfMemory`, as a list that is too long does, so that the pipeline splits the batch.
fn ensure_within(count: u64, limit: u64, what: &str) -> Result<()> {
    if count > limit {
        let message = format!("there are at least {count} {what} to try, and the limit is {limit}");
        return Err(Error::new(Reason::OutOfMemory, message).logged());
    }
    Ok(())
}

/// For each point, the pairs whose first doublet starts there.
#[kernel]
fn count_pairs(fans: &[u32], doublets: &[Doublet], units: &mut Global<u32>) {
    let point = get_global_id(0);
    if point < units.len() {
        let pairs = list(fans, point).map(|first| list(fans, doublets[first].outer as usize).len() as u32);
        units[point] = pairs.sum::<u32>() / PAIRS_PER_UNIT;
    }
}

/// For each cell that a candidate can start with, its chains.
#[kernel]
fn count_chains(
    holes: u32,
    points: &[Point],
    cells: &[Doublet],
    reaches: &[Reach],
    chains: &mut Global<u32>,
) {
    let cell = get_global_id(0);
    if cell < chains.len() {
        let reach = reaches[cell];
        let is_root = 2 + reach.level() >= MIN_HITS && points[cells[cell].inner as usize].layer <= holes;
        chains[cell] = if is_root { reach.chains() } else { 0 };
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![count_pairs::kernel(), count_chains::kernel()]
}
