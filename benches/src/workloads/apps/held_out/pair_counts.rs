//! The counts behind a two-point correlation function: a histogram of the distances between two catalogues.

use isokern::prelude::*;

use crate::workloads::apps::vectors::dot;
use crate::workloads::harness::*;

/// The points in each catalogue.
const COUNTS: Sizes<(usize, usize)> =
    Sizes { gpu: (1 << 18, 1024), host: (1 << 13, 1024), check: (1024, 128), quick: (270, 20) };
const BINS: usize = 24;
const THREADS: usize = 256;

/// Each block writes a histogram of its own. `edges` has the squared distances between the bins.
#[kernel(block = THREADS)]
fn count_pairs(edges: &[f32], galaxies: &[float3], others: &[float3], histograms: &mut Global<u32>) {
    let counts = shared!([Atomic<u32>; BINS]);
    let (i, thread) = (get_global_id(0), get_local_id(0));
    if thread < BINS {
        counts[thread].store(0);
    }
    barrier!();
    if i < galaxies.len() {
        let galaxy = galaxies[i];
        for &other in others {
            let squared = dot(other - galaxy, other - galaxy);
            counts[edges.partition_point(|&edge| edge <= squared)].fetch_add(1);
        }
    }
    barrier!();
    if thread < BINS {
        histograms[get_group_id(0) * BINS + thread] = counts[thread].load();
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (count, other_count) = COUNTS.choose(setup, |(count, _)| count * size_of::<float3>());
    let catalogue = |len, seed| random(len, seed, |rng| float3(coarse(rng), coarse(rng), coarse(rng)));
    let (galaxies, others) = (catalogue(count, 1), catalogue(other_count, 2));
    let edges = Vec::from_iter((1..BINS).map(|bin| 0.01 * 1.25_f32.powi(bin as i32)));
    let is_right = |block: usize, found: [u32; BINS]| {
        let mut counts = [0; BINS];
        for &galaxy in galaxies[block * THREADS..].iter().take(THREADS) {
            for &other in &others {
                let squared = dot(other - galaxy, other - galaxy);
                counts[edges.iter().rposition(|&edge| edge <= squared).map_or(0, |edge| edge + 1)] += 1;
            }
        }
        found == counts
    };
    let blocks = count.div_ceil(THREADS);
    let histograms = setup.output(blocks * BINS, u32::MAX)?;
    Contest::new(
        (
            count,
            other_count,
            edges.len(),
            setup.input(&edges)?,
            setup.input(&galaxies)?,
            setup.input(&others)?,
            histograms,
        ),
        |device, (.., edges, galaxies, others, histograms)| {
            count_pairs::launch(device, Grid::new(blocks, THREADS), edges, galaxies, others, histograms)
        },
        |(.., histograms)| ensure_sample(histograms.written()?.as_chunks().0, 12, is_right),
    )
    .pocl(include_str!("pair_counts.cl"), &[c"count_pairs"], [blocks, 1], [THREADS, 1])
    .size(format!("{count} × {other_count} points"))
    .items(count * other_count, "pairs")
    .measure(setup)
}
