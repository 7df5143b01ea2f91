//! Breadth-first search of a random directed graph from its first vertex, with a launch for each level.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use isokern::prelude::*;
use rayon::prelude::*;

use super::sparse::Pattern;
use crate::workloads::harness::*;

/// Vertices, and more levels than their graph has, so that no launch waits for the host to see an empty one.
const COUNTS: Sizes<(usize, u32)> =
    Sizes { gpu: (1 << 22, 13), host: (1 << 19, 12), check: (1 << 12, 9), quick: (300, 6) };
const MEAN_DEGREE: usize = 8;
const UNSEEN: u32 = u32::MAX;

#[kernel]
fn begin(levels: &mut Global<u32>) {
    let vertex = get_global_id(0);
    if vertex < levels.len() {
        levels[vertex] = if vertex == 0 { 0 } else { UNSEEN };
    }
}

#[kernel]
fn expand(level: u32, starts: &[u32], targets: &[u32], levels: &[Atomic<u32>]) {
    let vertex = get_global_id(0);
    if vertex >= levels.len() || levels[vertex].load() != level {
        return;
    }
    for edge in starts[vertex] as usize..starts[vertex + 1] as usize {
        let target = targets[edge] as usize;
        if levels[target].load() == UNSEEN {
            levels[target].store(level + 1);
        }
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (count, depth) = COUNTS.choose(setup, |(count, _)| 2 * count * MEAN_DEGREE * size_of::<u32>());
    let (graph, grid) = (Pattern::random(count, MEAN_DEGREE, count), Grid::covering(count));
    let levels = setup.output(count, UNSEEN - 1)?;
    Contest::new(
        (count, depth, setup.input(&graph.starts)?, setup.input(&graph.columns)?, levels),
        |device, (.., starts, targets, levels)| {
            begin::launch(device, grid, levels)?;
            (0..depth).try_for_each(|level| expand::launch(device, grid, level, starts, targets, levels))
        },
        |(.., levels)| check(&graph, &levels.written()?),
    )
    .rayon(|(_, depth, starts, targets, levels)| with_rayon(depth, starts, targets, levels))
    .size(format!("{count} vertices"))
    .items(graph.columns.len(), "edges")
    .measure(setup)
}

fn with_rayon(depth: u32, starts: &[u32], targets: &[u32], levels: &mut [u32]) {
    const CHUNK: usize = 1024;
    par_fill!(levels, |vertex| if vertex == 0 { 0 } else { UNSEEN });
    let levels = atomics(levels);
    for level in 0..depth {
        par_for_each!(levels.par_chunks(CHUNK).enumerate(), |(index, chunk)| {
            for (own, ends) in chunk.iter().zip(starts[index * CHUNK..].windows(2)) {
                if own.load(Relaxed) != level {
                    continue;
                }
                for &target in &targets[ends[0] as usize..ends[1] as usize] {
                    if levels[target as usize].load(Relaxed) == UNSEEN {
                        levels[target as usize].store(level + 1, Relaxed);
                    }
                }
            }
        });
    }
}

/// The levels are the distances if no edge skips a level, and each vertex that is reached has a parent.
fn check(graph: &Pattern, levels: &[u32]) -> Result<()> {
    let has_parent = random(levels.len(), 0, |_| AtomicBool::new(false));
    ensure_all(levels, |vertex, level| {
        let next = level.saturating_add(1);
        graph.columns[graph.entries(vertex)].iter().all(|&target| {
            if levels[target as usize] == next {
                has_parent[target as usize].store(true, Relaxed);
            }
            levels[target as usize] <= next
        })
    })?;
    ensure_all(levels, |vertex, level| {
        if vertex == 0 { level == 0 } else { level == UNSEEN || has_parent[vertex].load(Relaxed) }
    })
}
