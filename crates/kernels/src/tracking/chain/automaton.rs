//! Step 4: links triplets into candidates with a cellular automaton.
//!
//! The cells are the doublets, and each triplet makes its outer doublet a neighbour of its inner one. In
//! every generation a cell rises to one level above its highest neighbour. In the end its level is the number
//! of hits that a track can still gain beyond it, which lets the search prune dead ends.

use std::mem::swap;

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::binning::Point;
use super::doublets::Doublet;
use super::geometry::{Search, Surface};
use super::lists::{Lists, MAX_SEARCH, Writer, list};
use crate::tracking::event::NO_HIT;
use crate::tracking::{MAX_LAYERS, MIN_HITS};

/// For each layer, a point or `NO_HIT`.
pub type Candidate = [u32; MAX_LAYERS];

/// A cell's level and its number of chains. They share a word, since the automaton is bound by memory
/// traffic.
#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub struct Reach {
    bits: u32,
}

/// Enough for a level below `MAX_LAYERS`.
const LEVEL_BITS: u32 = 4;
const MOST_CHAINS: u32 = u32::MAX >> LEVEL_BITS;

#[device]
impl Reach {
    /// The most hits that a track can gain.
    pub fn level(self) -> usize {
        (self.bits % (1 << LEVEL_BITS)) as usize
    }

    /// How many chains of triplets start at the cell, up to `MOST_CHAINS`.
    pub fn chains(self) -> u32 {
        self.bits >> LEVEL_BITS
    }
}

/// Runs the automaton to its end.
pub fn grow(stream: &Stream, layers: usize, triplets: &Lists<u32>) -> Result<Buffer<Reach>> {
    let Lists { starts: fans, items: neighbours } = triplets;
    let cells = fans.len() - 1;
    let (mut reaches, mut risen) = (stream.zeros(cells)?, stream.uninit(cells)?);
    for _ in 2..layers {
        evolve::launch(stream, Grid::covering(cells), fans, neighbours, &reaches, &mut risen)?;
        swap(&mut reaches, &mut risen);
    }
    Ok(reaches)
}

pub fn candidates(
    stream: &Stream,
    search: &Search,
    surfaces: &Buffer<Surface>,
    points: &Buffer<Point>,
    cells: &Buffer<Doublet>,
    triplets: &Lists<u32>,
    reaches: &Buffer<Reach>,
) -> Result<Buffer<Candidate>> {
    let Lists { starts: fans, items: neighbours } = triplets;
    let grid = Grid::covering(cells.len());
    let candidates = Lists::build(stream, cells.len(), "candidates", |starts, found| {
        follow::launch(
            stream, grid, search, surfaces, points, cells, fans, neighbours, reaches, starts, found,
        )
    })?;
    Ok(candidates.items)
}

#[kernel]
fn evolve(fans: &[u32], neighbours: &[u32], reaches: &[Reach], risen: &mut Global<Reach>) {
    let cell = get_global_id(0);
    if cell >= reaches.len() {
        return;
    }
    let (mut level, mut chains) = (0_usize, 0_u32);
    for i in list(fans, cell) {
        let beyond = reaches[neighbours[i] as usize];
        level = level.max(beyond.level() + 1);
        chains = (chains + beyond.chains() + 1).min(MOST_CHAINS);
    }
    risen[cell] = Reach { bits: (chains << LEVEL_BITS) | level as u32 };
}

/// Lists every chain of cells from one root that has enough hits, depth first.
#[kernel]
#[allow(clippy::too_many_arguments, reason = "each buffer is a parameter")]
fn follow(
    search: &Search,
    surfaces: &[Surface],
    points: &[Point],
    cells: &[Doublet],
    fans: &[u32],
    neighbours: &[u32],
    reaches: &[Reach],
    starts: &mut Global<u32>,
    candidates: &mut Global<Candidate>,
) {
    let root = get_global_id(0);
    if root >= cells.len() || 2 + reaches[root].level() < MIN_HITS {
        return;
    }
    let layer_of = |point: u32| points[point as usize].layer as usize;
    let mut found = Writer::new(starts, candidates, root);
    if found.is_needless() || layer_of(cells[root].inner) > search.holes as usize {
        return;
    }

    // For each cell of the chain: which it is, and the neighbour to try next.
    let (mut chain, mut untried) = ([root as u32; MAX_LAYERS], [fans[root]; MAX_LAYERS]);
    let (mut length, mut steps) = (1, 0);
    while length > 0 {
        steps += 1;
        assert!(steps < 8 * MAX_SEARCH, "too many candidates start with the same two hits");
        let last = length - 1;
        if untried[last] == fans[chain[last] as usize + 1] {
            length = last;
            continue;
        }
        let next = neighbours[untried[last] as usize] as usize;
        untried[last] += 1;

        let (cell, hits) = (cells[next], length + 2);
        let holes = layer_of(cell.outer) + 1 - hits;
        let needed = search.hits_needed(surfaces, cell.curvature_bound(search, surfaces, points));
        if holes > search.holes as usize || hits + reaches[next].level() < needed {
            continue;
        }
        (chain[length], untried[length]) = (next as u32, fans[next]);
        length += 1;
        if hits >= needed {
            let mut candidate = [NO_HIT; MAX_LAYERS];
            candidate[layer_of(cell.outer)] = cell.outer;
            for &link in &chain[..length] {
                let point = cells[link as usize].inner;
                candidate[layer_of(point)] = point;
            }
            found.push(candidate);
        }
    }
    found.finish();
}

pub fn kernels() -> Vec<Kernel> {
    vec![evolve::kernel(), follow::kernel()]
}
