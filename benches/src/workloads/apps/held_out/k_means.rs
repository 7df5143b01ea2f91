//! The assignment step of k-means: each point joins its nearest centre, and the members are counted.

use std::sync::atomic::Ordering::Relaxed;

use isokern::prelude::*;
use rayon::prelude::*;

use crate::workloads::harness::*;

/// Points, their features, and centres.
const COUNTS: Sizes<[usize; 3]> =
    Sizes { gpu: [1 << 20, 24, 48], host: [1 << 16, 24, 48], check: [1024, 24, 16], quick: [300, 5, 7] };

/// The points are stored feature by feature, so that a warp reads them together, and the centres one by one.
#[kernel]
fn assign(
    features: usize,
    points: &[f32],
    centres: &[f32],
    members: &[Atomic<u32>],
    labels: &mut Global<u32>,
) {
    let (point, count) = (get_global_id(0), labels.len());
    if point >= count {
        return;
    }
    let (mut nearest, mut least) = (0, f32::INFINITY);
    for centre in 0..members.len() {
        let mut squared = 0.0;
        for feature in 0..features {
            let apart = points[feature * count + point] - centres[centre * features + feature];
            squared += apart * apart;
        }
        if squared < least {
            (nearest, least) = (centre, squared);
        }
    }
    labels[point] = nearest as u32;
    members[nearest].fetch_add(1);
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let [count, features, k] =
        COUNTS.choose(setup, |[count, features, _]| count * features * size_of::<f32>());
    let (points, centres) = (random(count * features, 1, coarse), random(k * features, 2, coarse));
    let is_right = |point: usize, found: u32| {
        let apart =
            |centre: usize, f: usize| f64::from(points[f * count + point] - centres[centre * features + f]);
        let squared = |centre| (0..features).map(|f| apart(centre, f).powi(2)).sum::<f64>();
        let own = (squared(found as usize), found as usize);
        (0..k).all(|centre| own <= (squared(centre), centre))
    };
    let (members, labels) = (setup.output(k, u32::MAX)?, setup.output(count, u32::MAX)?);
    Contest::new(
        (count, features, k, setup.input(&points)?, setup.input(&centres)?, members, labels),
        |device, (.., points, centres, members, labels)| {
            device.fill(members, 0)?;
            assign::launch(device, Grid::covering(count), features, points, centres, members, labels)
        },
        |(.., members, labels)| {
            let (labels, mut counted) = (labels.written()?, vec![0; k]);
            labels.iter().for_each(|&label| counted[label as usize] += 1);
            ensure_equal(&members.to_vec()?, &counted)?;
            ensure_sample(&labels, 4096, is_right)
        },
    )
    .rayon(|(_, features, _, points, centres, members, labels)| {
        with_rayon(features, points, centres, members, labels)
    })
    .size(format!("{count} points of {features} features, {k} centres"))
    .items(count, "points")
    .measure(setup)
}

fn with_rayon(features: usize, points: &[f32], centres: &[f32], members: &mut [u32], labels: &mut [u32]) {
    const CHUNK: usize = 256;
    members.fill(0);
    let (count, members) = (labels.len(), atomics(members));
    par_for_each!(labels.par_chunks_mut(CHUNK).enumerate(), |(index, labels)| {
        let (mut point, mut joined) = (Vec::new(), vec![0; members.len()]);
        for (offset, label) in labels.iter_mut().enumerate() {
            point.clear();
            point.extend(points[index * CHUNK + offset..].iter().step_by(count));
            let (mut nearest, mut least) = (0, f32::INFINITY);
            for (number, centre) in centres.chunks_exact(features).enumerate() {
                let squared = centre.iter().zip(&point).map(|(a, b): (_, &f32)| (a - b) * (a - b)).sum();
                if squared < least {
                    (nearest, least) = (number, squared);
                }
            }
            *label = nearest as u32;
            joined[nearest] += 1;
        }
        for (total, joined) in members.iter().zip(joined) {
            total.fetch_add(joined, Relaxed);
        }
    });
}
