//! Lennard-Jones forces in a warm crystal, from a list of each atom's neighbours.

use isokern::prelude::*;

use super::vectors::{dot, xyz};
use crate::workloads::harness::*;

/// The atoms along an edge of the cube.
const SIDES: Sizes<usize> = Sizes { gpu: 100, host: 40, check: 12, quick: 7 };
const SPACING: f32 = 1.125;
const CUTOFF: f32 = 2.5;
/// The sites within √6 spacings.
const NEIGHBOURS: usize = 80;

/// Neighbour `k` of every atom comes before neighbour `k + 1` of any, so that a warp reads them together.
#[kernel]
fn interact(neighbours: usize, cutoff: f32, lists: &[u32], atoms: &[float4], forces: &mut Global<float3>) {
    let i = get_global_id(0);
    if i >= atoms.len() {
        return;
    }
    let (here, mut force) = (xyz(atoms[i]), float3(0.0, 0.0, 0.0));
    for k in 0..neighbours {
        let apart = here - xyz(atoms[lists[k * atoms.len() + i] as usize]);
        let squared = dot(apart, apart);
        if squared < cutoff * cutoff {
            let inverse2 = 1.0 / squared;
            let inverse6 = inverse2 * inverse2 * inverse2;
            force += apart * (inverse2 * inverse6 * (48.0 * inverse6 - 24.0));
        }
    }
    forces[i] = force;
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let side = SIDES.choose(setup, |side| side.pow(3) * NEIGHBOURS * size_of::<u32>());
    let count = side.pow(3);
    let atoms = random_at(count, 1, |i, rng| {
        // In steps of 1/256, so that every device finds the same pairs within the cutoff.
        let mut near = |site: usize| SPACING * site as f32 + rng.i32(-24..=24) as f32 / 256.0;
        float4(near(i % side), near(i / side % side), near(i / side / side), 0.0)
    });
    let lists = neighbour_lists(side);
    let is_right = |i: usize, found: float3| {
        let others = (0..NEIGHBOURS).map(|k| atoms[lists[k * count + i] as usize]);
        let pushes = Vec::from_iter(others.map(|other| push(xyz(atoms[i] - other))));
        let total = |axis: usize| pushes.iter().map(|push| push[axis]).sum::<f64>();
        is_near(found.x, total(0), 2e-3)
            && is_near(found.y, total(1), 2e-3)
            && is_near(found.z, total(2), 2e-3)
    };
    let forces = setup.output(count, float3::from([f32::NAN; 3]))?;
    Contest::new(
        (count, NEIGHBOURS, CUTOFF, setup.input(&lists)?, setup.input(&atoms)?, forces),
        |device, (.., lists, atoms, forces)| {
            interact::launch(device, Grid::covering(count), NEIGHBOURS, CUTOFF, lists, atoms, forces)
        },
        |(.., forces)| ensure_sample(&forces.written()?, 4096, is_right),
    )
    .rayon(|(.., cutoff, lists, atoms, forces)| with_rayon(cutoff, lists, atoms, forces))
    .size(format!("{count} atoms"))
    .items(lists.len(), "pairs")
    .measure(setup)
}

fn with_rayon(cutoff: f32, lists: &[u32], atoms: &[float4], forces: &mut [float3]) {
    par_fill!(forces, |i| {
        let (here, mut force) = (xyz(atoms[i]), float3(0.0, 0.0, 0.0));
        for &other in lists[i..].iter().step_by(atoms.len()) {
            let apart = here - xyz(atoms[other as usize]);
            let squared = dot(apart, apart);
            if squared < cutoff * cutoff {
                let inverse2 = 1.0 / squared;
                let inverse6 = inverse2 * inverse2 * inverse2;
                force += apart * (inverse2 * inverse6 * (48.0 * inverse6 - 24.0));
            }
        }
        force
    });
}

/// The lists of adjacent atoms start at different places, as in a liquid. At a face they wrap round to far atoms.
fn neighbour_lists(side: usize) -> Vec<u32> {
    let (count, side) = (side.pow(3), side as isize);
    let steps = (0..125).map(|i| [i % 5 - 2, i / 5 % 5 - 2, i / 25 - 2]);
    let near = steps.filter(|[x, y, z]| (1..=6).contains(&(x * x + y * y + z * z)));
    let shifts = Vec::from_iter(near.map(|[x, y, z]| count.wrapping_add_signed((z * side + y) * side + x)));
    random_at(NEIGHBOURS * count, 0, |entry, _| {
        let (k, atom) = (entry / count, entry % count);
        ((atom + shifts[(k + 37 * atom) % NEIGHBOURS]) % count) as u32
    })
}

fn push(apart: float3) -> [f64; 3] {
    let r = f64::from(dot(apart, apart)).sqrt();
    let strength = if r < CUTOFF.into() { 48.0 / r.powi(13) - 24.0 / r.powi(7) } else { 0.0 };
    <[f32; 3]>::from(apart).map(|step| strength * f64::from(step) / r)
}
