//! The eight nearest points to each query, by brute force. A thread keeps its best in a sorted array.

use isokern::prelude::*;

use super::vectors::dot;
use crate::workloads::harness::*;

/// Queries and points.
const COUNTS: Sizes<(usize, usize)> =
    Sizes { gpu: (1 << 18, 2048), host: (1 << 14, 1024), check: (1024, 256), quick: (270, 30) };
const KEPT: usize = 8;

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Neighbour {
    squared_distance: f32,
    index: u32,
}

#[kernel]
fn search(queries: &[float3], points: &[float3], nearest: &mut Global<u32>) {
    let i = get_global_id(0);
    if i >= queries.len() {
        return;
    }
    let query = queries[i];
    let mut best = [Neighbour { squared_distance: f32::INFINITY, index: 0 }; KEPT];
    for j in 0..points.len() {
        let apart = points[j] - query;
        let squared_distance = dot(apart, apart);
        if squared_distance < best[KEPT - 1].squared_distance {
            let mut place = KEPT - 1;
            while place > 0 && best[place - 1].squared_distance > squared_distance {
                best[place] = best[place - 1];
                place -= 1;
            }
            best[place] = Neighbour { squared_distance, index: j as u32 };
        }
    }
    for place in 0..KEPT {
        nearest[i * KEPT + place] = best[place].index;
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (count, among) = COUNTS.choose(setup, |(count, _)| count * KEPT * size_of::<u32>());
    let cloud = |len, seed| random(len, seed, |rng| float3(coarse(rng), coarse(rng), coarse(rng)));
    let (queries, points) = (cloud(count, 1), cloud(among, 2));
    // As many points must come before it as its place says. Of two that are equally near, the earlier does.
    let is_right = |i: usize, found: u32| {
        let rank = |j: usize| {
            let apart = points[j] - queries[i / KEPT];
            (dot(apart, apart), j)
        };
        let own = rank(found as usize);
        (0..among).filter(|&j| rank(j) < own).count() == i % KEPT
    };
    Contest::new(
        (count, among, setup.input(&queries)?, setup.input(&points)?, setup.output(count * KEPT, u32::MAX)?),
        |device, (.., queries, points, nearest)| {
            search::launch(device, Grid::covering(count), queries, points, nearest)
        },
        |(.., nearest)| ensure_sample(&nearest.written()?, 2048, is_right),
    )
    .rayon(|(.., queries, points, nearest)| with_rayon(queries, points, nearest))
    .size(format!("{count} queries among {among} points"))
    .items(count * among, "pairs")
    .measure(setup)
}

fn with_rayon(queries: &[float3], points: &[float3], nearest: &mut [u32]) {
    par_fill!(nearest.as_chunks_mut::<KEPT>().0, |i| {
        let (query, mut best) = (queries[i], [Neighbour { squared_distance: f32::INFINITY, index: 0 }; KEPT]);
        for (j, &point) in points.iter().enumerate() {
            let squared_distance = dot(point - query, point - query);
            if squared_distance < best[KEPT - 1].squared_distance {
                let mut place = KEPT - 1;
                while place > 0 && best[place - 1].squared_distance > squared_distance {
                    best[place] = best[place - 1];
                    place -= 1;
                }
                best[place] = Neighbour { squared_distance, index: j as u32 };
            }
        }
        best.map(|it| it.index)
    });
}
