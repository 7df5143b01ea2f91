//! Step 4: links triplets into candidates with a cellular automaton.
//!
//! The cells are the doublets, and each triplet makes its outer doublet a neighbour of its inner one. In
//! every generation a cell rises to one level above its highest neighbour. In the end its level is the number
//! of hits that a track can still gain beyond it, which lets the search prune dead ends.

use std::mem::swap;

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::budget::{Allowance, AllowanceBuffers};
use super::doublets::Doublet;
use super::lists::{self, MAX_SEARCH, Writer};
use super::scene::{HostScene, Scene};
use crate::primitives::{FilledLists, ListBuffer, ListsMut};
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

/// The automaton at its end.
#[device(host = CellBuffers)]
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub doublets: &'a [Doublet],
    /// The starts and the items of the lists of triplets. The search steps through them by hand.
    fans: &'a [u32],
    neighbours: &'a [u32],
    pub reaches: &'a [Reach],
}

pub type HostCells<'a> = CellBuffers<&'a DeviceSlice<Doublet>, &'a DeviceSlice<u32>, &'a DeviceSlice<u32>>;

#[device]
impl Cells<'_> {
    /// Whether a candidate can start with this cell.
    pub fn is_root(&self, scene: &Scene<'_>, cell: usize) -> bool {
        2 + self.reaches[cell].level() >= MIN_HITS
            && scene.layer_of(self.doublets[cell].inner) <= scene.search.holes as usize
    }
}

/// Runs the automaton to its end.
pub fn grow<'a>(
    stream: &Stream,
    layers: usize,
    doublets: &'a DeviceSlice<Doublet>,
    triplets: &'a ListBuffer<u32>,
) -> Result<HostCells<'a>> {
    let (mut reaches, mut risen) = (stream.zeros(doublets.len())?, stream.uninit(doublets.len())?);
    for _ in 2..layers {
        evolve::launch(stream, Grid::covering(doublets.len()), triplets, &reaches, &mut risen)?;
        swap(&mut reaches, &mut risen);
    }
    Ok(CellBuffers { doublets, fans: triplets.starts(), neighbours: triplets.items(), reaches })
}

pub fn candidates(
    stream: &Stream,
    scene: &HostScene<'_>,
    cells: &HostCells<'_>,
    chains: &AllowanceBuffers,
) -> Result<ListBuffer<Candidate>> {
    lists::build(stream, cells.doublets.len(), "candidates", |grid, found| {
        follow::launch(stream, grid, scene, cells, chains, found)
    })
}

#[kernel]
fn evolve(neighbours: FilledLists<'_, u32>, reaches: &[Reach], risen: &mut Global<Reach>) {
    let cell = get_global_id(0);
    if cell >= reaches.len() {
        return;
    }
    let (mut level, mut chains) = (0_usize, 0_u32);
    for &next in neighbours.get(cell) {
        let beyond = reaches[next as usize];
        level = level.max(beyond.level() + 1);
        chains = (chains + beyond.chains() + 1).min(MOST_CHAINS);
    }
    risen[cell] = Reach { bits: (chains << LEVEL_BITS) | level as u32 };
}

/// Lists every chain of cells from one root that has enough hits, depth first.
#[kernel]
fn follow(scene: Scene<'_>, cells: Cells<'_>, chains: Allowance<'_>, candidates: ListsMut<'_, Candidate>) {
    let (root, Cells { doublets, fans, neighbours, reaches }) = (get_global_id(0), cells);
    if let Some([count, limit]) = chains.excess(1) {
        assert!(root > 0, "there are at least {count} chains of triplets to try, and the limit is {limit}");
        return;
    }
    let mut found = Writer::new(candidates, root);
    if root >= doublets.len() || found.is_needless() || !cells.is_root(&scene, root) {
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

        let (cell, hits) = (doublets[next], length + 2);
        let holes = scene.layer_of(cell.outer) + 1 - hits;
        let needed = scene.search.hits_needed(scene.surfaces, scene.curvature_bound(cell));
        if holes > scene.search.holes as usize || hits + reaches[next].level() < needed {
            continue;
        }
        (chain[length], untried[length]) = (next as u32, fans[next]);
        length += 1;
        if hits >= needed {
            let mut candidate = [NO_HIT; MAX_LAYERS];
            candidate[scene.layer_of(cell.outer)] = cell.outer;
            for &link in &chain[..length] {
                let point = doublets[link as usize].inner;
                candidate[scene.layer_of(point)] = point;
            }
            found.push(candidate);
        }
    }
    found.finish();
}

pub fn kernels() -> Vec<Kernel> {
    vec![evolve::kernel(), follow::kernel()]
}
