//! Photons scatter through a slab until they leave or are absorbed. Each collision is tallied by depth and radius.

use std::f32::consts::TAU;

use isokern::prelude::*;
use rayon::prelude::*;

use crate::workloads::harness::*;

const PHOTONS: Sizes<usize> = Sizes { gpu: 1 << 21, host: 1 << 18, check: 1 << 12, quick: 300 };
const SLAB: Slab = Slab { thickness: 8.0, albedo: 0.98, cells_per_length: 16.0, rings: 192 };
const CELLS: usize = (SLAB.thickness * SLAB.cells_per_length) as usize * SLAB.rings as usize;
const SEED: u64 = 1;
/// So many photons are followed again on the host.
const FOLLOWED: usize = 1 << 14;

/// Lengths are in mean free paths.
#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Slab {
    thickness: f32,
    /// The share of collisions that a photon survives.
    albedo: f32,
    cells_per_length: f32,
    rings: u32,
}

#[device]
impl Slab {
    fn cell(&self, at: float3) -> usize {
        let ring = ((at.x * at.x + at.y * at.y).sqrt() * self.cells_per_length) as usize;
        let (layer, rings) = ((at.z * self.cells_per_length) as usize, self.rings as usize);
        layer * rings + ring.min(rings - 1)
    }

    /// Follows a photon that enters at the origin, and returns the number of its collisions.
    fn follow(&self, photon: usize, tallies: &[Atomic<u32>]) -> u32 {
        let mut rng = Philox::new(SEED, photon as u64);
        let (mut at, mut heading) = (float3(0.0, 0.0, 0.0), float3(0.0, 0.0, 1.0));
        let mut collisions = 0;
        loop {
            at += heading * -(1.0 - rng.uniform()).ln();
            if at.z < 0.0 || at.z >= self.thickness {
                return collisions;
            }
            tallies[self.cell(at)].fetch_add(1);
            collisions += 1;
            if rng.uniform() >= self.albedo {
                return collisions;
            }
            heading = any_direction(&mut rng);
        }
    }
}

#[device]
#[inline]
fn any_direction(rng: &mut Philox) -> float3 {
    let z = 2.0 * rng.uniform() - 1.0;
    let (sin, cos) = (TAU * rng.uniform()).sin_cos();
    let across = (1.0 - z * z).sqrt();
    float3(across * cos, across * sin, z)
}

#[kernel]
fn transport(slab: Slab, tallies: &[Atomic<u32>], collisions: &mut Global<u32>) {
    let photon = get_global_id(0);
    if photon < collisions.len() {
        collisions[photon] = slab.follow(photon, tallies);
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let count = PHOTONS.choose(setup, |count| count * size_of::<u32>());
    let Slab { thickness, albedo, cells_per_length, rings } = SLAB;
    let (tallies, collisions) = (setup.output(CELLS, u32::MAX)?, setup.output(count, u32::MAX)?);
    Contest::new(
        (count, thickness, albedo, cells_per_length, rings, CELLS, tallies, collisions),
        |device, (.., tallies, collisions)| {
            device.fill(tallies, 0)?;
            transport::launch(device, Grid::covering(count), SLAB, tallies, collisions)
        },
        |(.., tallies, collisions)| check(&tallies.written()?, &collisions.written()?),
    )
    .rayon(|(_, thickness, albedo, cells_per_length, rings, _, tallies, collisions)| {
        with_rayon(Slab { thickness, albedo, cells_per_length, rings }, tallies, collisions);
    })
    .wgsl(include_str!("photons.wgsl"), [count.div_ceil(256), 1], &[0])
    .size(format!("{count} photons"))
    .items(count, "photons")
    .measure(setup)
}

/// Each thread has tallies of its own, so that none contends for the busy cells.
fn with_rayon(slab: Slab, tallies: &mut [u32], collisions: &mut [u32]) {
    let parts = &mut Vec::from_iter((0..rayon::current_num_threads()).map(|_| Vec::new()));
    let share = collisions.len().div_ceil(parts.len());
    parts.truncate(collisions.len().div_ceil(share));
    par_for_each!(collisions.par_chunks_mut(share).zip(&mut *parts).enumerate(), |(index, (chunk, own))| {
        own.resize_with(CELLS, || Atomic::new(0));
        for (offset, count) in chunk.iter_mut().enumerate() {
            *count = slab.follow(index * share + offset, own);
        }
    });
    let parts = &parts[..];
    par_fill!(tallies, |cell| parts.iter().map(|own| own[cell].load()).sum());
}

fn check(tallies: &[u32], collisions: &[u32]) -> Result<()> {
    let total: u64 = collisions.par_iter().map(|&count| u64::from(count)).sum();
    ensure!(tallies.iter().map(|&count| u64::from(count)).sum::<u64>() == total, "the tallies do not add up");

    let sampled = Vec::from_iter((0..CELLS).map(|_| Atomic::new(0)));
    ensure_most(collisions, FOLLOWED, |photon, found| found == SLAB.follow(photon, &sampled))?;
    // The sample's collisions must be spread over the cells as all are, within its noise.
    let (sampled_total, mut lead) = (sampled.iter().map(Atomic::load).sum::<u32>(), 0.0);
    for (cell, (&found, expected)) in tallies.iter().zip(&sampled).enumerate() {
        lead += f64::from(found) / total as f64 - f64::from(expected.load()) / f64::from(sampled_total);
        ensure!(lead.abs() < 0.03, "the share of the collisions up to cell {cell} is off by {lead}");
    }
    Ok(())
}
