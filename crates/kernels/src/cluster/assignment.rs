//! Step 3 of the algorithm: each point follows its chain of leaders, and takes the label of the point at its
//! end.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::binning::Entry;
use crate::primitives::{Sum, exclusive_scan};

/// Pointer jumping: a thread follows this many links, so each launch shortens every chain by this factor.
const JUMP: usize = 32;

/// What the clustering found for one point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceType)]
#[repr(C)]
pub struct Label {
    /// Twice the cluster's number, plus 1 if the point is its seed. Or `OUTLIER`.
    code: u32,
}

const OUTLIER: u32 = u32::MAX - 1;

impl Label {
    /// The point's cluster, unless it is an outlier. Clusters count from 0 in the order of their seeds.
    pub fn cluster(self) -> Option<u32> {
        (self.code != OUTLIER).then_some(self.code / 2)
    }

    /// Whether the point starts its cluster.
    pub fn is_seed(self) -> bool {
        self.code % 2 == 1
    }
}

/// The labels, in the order of the input.
pub(super) fn label(
    stream: &Stream,
    entries: &Buffer<Entry>,
    leaders: &Buffer<u32>,
    rhoc: f32,
) -> Result<Buffer<Label>> {
    let count = entries.len();
    let grid = Grid::covering(count);

    let mut seeds = stream.zeros(count)?;
    mark_seeds::launch(stream, grid, rhoc, entries, leaders, &mut seeds)?;
    let mut numbers = stream.uninit(seeds.len())?;
    exclusive_scan(stream, &seeds, &mut numbers, Sum)?;

    let shorten = |leaders: &Buffer<u32>| {
        let mut shortened = stream.uninit(count)?;
        shorten_chains::launch(stream, grid, leaders, &mut shortened).map(|()| shortened)
    };
    let (mut heads, mut longest_chain) = (shorten(leaders)?, count.div_ceil(JUMP));
    while longest_chain > 1 {
        (heads, longest_chain) = (shorten(&heads)?, longest_chain.div_ceil(JUMP));
    }

    let mut labels = stream.uninit(count)?;
    assign::launch(stream, grid, entries, &heads, &seeds, &numbers, &mut labels)?;
    Ok(labels)
}

#[kernel]
fn mark_seeds(rhoc: f32, entries: &[Entry], leaders: &[u32], seeds: &mut Global<u32>) {
    let slot = get_global_id(0);
    if slot < entries.len() && leaders[slot] as usize == slot && entries[slot].value >= rhoc {
        seeds[entries[slot].row as usize] = 1;
    }
}

#[kernel]
fn shorten_chains(leaders: &[u32], shortened: &mut Global<u32>) {
    let slot = get_global_id(0);
    if slot >= leaders.len() {
        return;
    }
    let mut reached = slot as u32;
    for _ in 0..JUMP {
        let leader = leaders[reached as usize];
        if leader == reached {
            break;
        }
        reached = leader;
    }
    shortened[slot] = reached;
}

#[kernel]
fn assign(entries: &[Entry], heads: &[u32], seeds: &[u32], numbers: &[u32], labels: &mut Global<Label>) {
    let slot = get_global_id(0);
    if slot >= entries.len() {
        return;
    }
    let row = entries[slot].row as usize;
    let head = entries[heads[slot] as usize].row as usize;
    let code = if seeds[head] == 1 { 2 * numbers[head] + u32::from(row == head) } else { OUTLIER };
    labels[row] = Label { code };
}

pub(super) fn kernels() -> Vec<Kernel> {
    vec![mark_seeds::kernel(), shorten_chains::kernel(), assign::kernel()]
}
