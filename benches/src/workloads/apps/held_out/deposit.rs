//! The deposit of a particle-in-cell code: each charge is shared among the eight nodes round it, on a periodic mesh.

use isokern::prelude::*;
use rayon::prelude::*;

use crate::workloads::harness::*;

/// Particles, and the nodes along an edge of the mesh.
const COUNTS: Sizes<(usize, usize)> =
    Sizes { gpu: (1 << 23, 128), host: (1 << 20, 64), check: (1 << 14, 16), quick: (700, 6) };

/// Its coordinates are in cells.
#[derive(Clone, Copy, DeviceType)]
#[repr(C, align(16))]
struct Particle {
    position: float3,
    charge: f32,
}

/// The two nodes round a coordinate, and the share that each takes.
#[device]
struct Split {
    nodes: [usize; 2],
    shares: [f32; 2],
}

#[device]
fn split(coordinate: f32, side: usize) -> Split {
    let below = coordinate as usize;
    let (above, beyond) = (if below + 1 == side { 0 } else { below + 1 }, coordinate - below as f32);
    Split { nodes: [below, above], shares: [1.0 - beyond, beyond] }
}

#[kernel]
fn spread(side: usize, particles: &[Particle], mesh: &[Atomic<f32>]) {
    let p = get_global_id(0);
    if p >= particles.len() {
        return;
    }
    let Particle { position, charge } = particles[p];
    let (x, y, z) = (split(position.x, side), split(position.y, side), split(position.z, side));
    for k in 0..2 {
        for j in 0..2 {
            for i in 0..2 {
                let node = (z.nodes[k] * side + y.nodes[j]) * side + x.nodes[i];
                mesh[node].fetch_add(charge * z.shares[k] * y.shares[j] * x.shares[i]);
            }
        }
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (count, side) = COUNTS.choose(setup, |(count, _)| count * size_of::<Particle>());
    let extent = (side as f32).next_down();
    let particles = random(count, 1, |rng| Particle {
        position: float3(rng.f32(), rng.f32(), rng.f32()) * extent,
        charge: 0.5 + rng.f32(),
    });
    Contest::new(
        (count, side, setup.input(&particles)?, setup.output(side.pow(3), f32::NAN)?),
        |device, (.., particles, mesh)| {
            device.fill(mesh, 0.0)?;
            spread::launch(device, Grid::covering(count), side, particles, mesh)
        },
        |(.., mesh)| check(side, &particles, &mesh.written()?),
    )
    .rayon(|(_, side, particles, mesh)| with_rayon(side, particles, mesh))
    .size(format!("{count} particles on {side} × {side} × {side}"))
    .items(count, "particles")
    .measure(setup)
}

/// Each thread has a mesh of its own, since std has no atomic floats.
fn with_rayon(side: usize, particles: &[Particle], mesh: &mut [f32]) {
    let shares = particles.par_chunks(particles.len().div_ceil(rayon::current_num_threads()));
    let mut meshes = vec![Vec::new(); shares.len()];
    par_for_each!(shares.zip(&mut meshes), |(particles, own)| {
        *own = vec![0.0; side.pow(3)];
        for &Particle { position, charge } in particles {
            let (x, y, z) = (split(position.x, side), split(position.y, side), split(position.z, side));
            for corner in 0..8 {
                let (i, j, k) = (corner % 2, corner / 2 % 2, corner / 4);
                let node = (z.nodes[k] * side + y.nodes[j]) * side + x.nodes[i];
                own[node] += charge * z.shares[k] * y.shares[j] * x.shares[i];
            }
        }
    });
    let meshes = &meshes[..];
    par_fill!(mesh, |node| meshes.iter().map(|own| own[node]).sum());
}

/// The mesh must hold all the charge, and its first plane, where it wraps round, must be right at each node.
fn check(side: usize, particles: &[Particle], mesh: &[f32]) -> Result<()> {
    let total: f64 = particles.par_iter().map(|it| f64::from(it.charge)).sum();
    let found: f64 = mesh.par_iter().map(|&charge| f64::from(charge)).sum();
    ensure!(is_near(found, total, 1e-6 * total), "the charge is {found}, and should be {total}");

    let share = |coordinate: f32, node: usize| {
        let distance = (f64::from(coordinate) - node as f64).abs();
        (1.0 - distance.min(side as f64 - distance)).max(0.0)
    };
    let near: Vec<_> = particles.par_iter().filter(|it| share(it.position.z, 0) > 0.0).collect();
    let mut plane = vec![0.0; side * side];
    for &Particle { position: float3 { x, y, z }, charge } in near {
        for corner in 0..4 {
            let (i, j) = ((x as usize + corner % 2) % side, (y as usize + corner / 2) % side);
            plane[j * side + i] += f64::from(charge) * share(x, i) * share(y, j) * share(z, 0);
        }
    }
    ensure_near(&mesh[..plane.len()], plane.len(), 1e-4, |i| plane[i])
}
