//! A material's neutron cross-sections at an energy, in `f64`: a binary search in the table of each of its nuclides.

use isokern::prelude::*;

use crate::workloads::harness::*;

/// Lookups, and the points in a nuclide's table.
const COUNTS: Sizes<(usize, usize)> =
    Sizes { gpu: (1 << 20, 10_000), host: (1 << 17, 10_000), check: (2048, 1000), quick: (270, 20) };
const NUCLIDES: usize = 68;
/// Where each material's ingredients start. The fuel comes first, and has the most.
const STARTS: [u32; 7] = [0, 34, 39, 43, 70, 91, 100];
const REACTIONS: usize = 5;

type Sections = [f64; REACTIONS];

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Point {
    energy: f64,
    sections: Sections,
}

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Ingredient {
    density: f64,
    nuclide: u32,
}

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Neutron {
    energy: f64,
    material: u32,
}

/// The first of the two points of a table that lie round `energy`, or nearest to it.
#[device]
#[inline]
fn bracket(tables: &[Point], first: usize, points: usize, energy: f64) -> usize {
    let (mut low, mut high) = (first, first + points - 1);
    while high - low > 1 {
        let middle = (low + high) / 2;
        if tables[middle].energy > energy {
            high = middle;
        } else {
            low = middle;
        }
    }
    low
}

#[kernel]
fn look_up(
    points: usize,
    tables: &[Point],
    starts: &[u32],
    ingredients: &[Ingredient],
    neutrons: &[Neutron],
    totals: &mut Global<Sections>,
) {
    let i = get_global_id(0);
    if i >= neutrons.len() {
        return;
    }
    let (energy, material) = (neutrons[i].energy, neutrons[i].material as usize);
    let mut total = [0.0; REACTIONS];
    for j in starts[material] as usize..starts[material + 1] as usize {
        let Ingredient { density, nuclide } = ingredients[j];
        let low = bracket(tables, nuclide as usize * points, points, energy);
        let (below, above) = (tables[low], tables[low + 1]);
        let share = (energy - below.energy) / (above.energy - below.energy);
        for r in 0..REACTIONS {
            total[r] += density * (below.sections[r] + share * (above.sections[r] - below.sections[r]));
        }
    }
    totals[i] = total;
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    if !setup.device.info().features.f64 {
        return setup.skip("the device lacks f64");
    }
    let (count, points) =
        COUNTS.choose(setup, |(count, points)| count.max(NUCLIDES * points) * size_of::<Point>());
    let tables = random_at(NUCLIDES * points, 1, |i, rng| Point {
        energy: ((i % points) as f64 + 0.9 * rng.f64()) / points as f64,
        sections: std::array::from_fn(|_| rng.f64()),
    });
    let materials = STARTS.len() - 1;
    let ingredients = random(STARTS[materials] as usize, 2, |rng| Ingredient {
        density: rng.f64(),
        nuclide: rng.u32(..NUCLIDES as u32),
    });
    let neutrons =
        random(count, 3, |rng| Neutron { energy: rng.f64(), material: rng.u32(..materials as u32) });
    let is_right = |i: usize, found: Sections| {
        let (energy, material) = (neutrons[i].energy, neutrons[i].material as usize);
        let own = &ingredients[STARTS[material] as usize..STARTS[material + 1] as usize];
        let table = |it: &Ingredient| &tables[it.nuclide as usize * points..][..points];
        let total = |r| own.iter().map(|it| it.density * interpolated(table(it), energy, r)).sum::<f64>();
        (0..REACTIONS).all(|r| is_near(found[r], total(r), 1e-9))
    };
    let (tables, starts, totals) =
        (setup.input(&tables)?, setup.input(&STARTS)?, setup.output(count, [f64::NAN; REACTIONS])?);
    Contest::new(
        (count, points, tables, starts, setup.input(&ingredients)?, setup.input(&neutrons)?, totals),
        |device, (.., tables, starts, ingredients, neutrons, totals)| {
            look_up::launch(
                device,
                Grid::covering(count),
                points,
                tables,
                starts,
                ingredients,
                neutrons,
                totals,
            )
        },
        |(.., totals)| ensure_sample(&totals.written()?, 4096, is_right),
    )
    .rayon(|(_, points, tables, starts, ingredients, neutrons, totals)| {
        par_fill!(totals, |i| {
            let (energy, material) = (neutrons[i].energy, neutrons[i].material as usize);
            let mut total = [0.0; REACTIONS];
            for it in &ingredients[starts[material] as usize..starts[material + 1] as usize] {
                let low = bracket(tables, it.nuclide as usize * points, points, energy);
                let (below, above) = (&tables[low], &tables[low + 1]);
                let share = (energy - below.energy) / (above.energy - below.energy);
                for r in 0..REACTIONS {
                    total[r] +=
                        it.density * (below.sections[r] + share * (above.sections[r] - below.sections[r]));
                }
            }
            total
        })
    })
    .size(format!("{count} lookups in tables of {points}"))
    .items(count, "lookups")
    .measure(setup)
}

fn interpolated(table: &[Point], energy: f64, reaction: usize) -> f64 {
    let high = table.partition_point(|point| point.energy <= energy).clamp(1, table.len() - 1);
    let (below, above) = (table[high - 1], table[high]);
    let slope = (above.sections[reaction] - below.sections[reaction]) / (above.energy - below.energy);
    below.sections[reaction] + slope * (energy - below.energy)
}
