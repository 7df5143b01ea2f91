//! Grouping a kernel's parameters costs nothing.

use isokern::{Kernel, Target};

use super::*;
use crate::support;

#[derive(Clone, Copy, DeviceType, Columns)]
#[repr(C)]
struct Particle {
    x: f32,
    mass: f32,
    speed: f32,
    cell: u32,
}

#[device(host = StateBuffers)]
struct State<'a> {
    x: &'a mut Global<f32>,
    mass: &'a [f32],
    speed: &'a mut Global<f32>,
    cell: &'a [u32],
    field: &'a [f32],
    width: usize,
}

#[device]
impl State<'_> {
    #[inline(always)]
    fn push(&self, i: usize) -> f32 {
        self.speed[i] * self.field[self.cell[i] as usize * self.width]
    }
}

#[kernel]
fn separate(x: &mut Global<f32>, speed: &[f32], cell: &[u32], field: &[f32], width: usize) {
    let i = get_global_id(0);
    if i < x.len() {
        x[i] += speed[i] * field[cell[i] as usize * width];
    }
}

#[kernel]
fn grouped(state: State<'_>) {
    let i = get_global_id(0);
    if i < state.x.len() {
        state.x[i] += state.push(i);
    }
}

#[kernel]
fn in_columns(particles: ParticleColumnsMut<'_>, field: &[f32], width: usize) {
    let i = get_global_id(0);
    if i < particles.len() {
        particles.x[i] += particles.speed[i] * field[particles.cell[i] as usize * width];
    }
}

/// The code of a typical launch, less what tells the three kernels apart by name.
fn code(kernel: Kernel, target: Target) -> Option<String> {
    support::emit(kernel, target)?;
    let source = kernel.inspect(target, None).unwrap().source;
    Some([kernel.name(), "state_", "particles_"].iter().fold(source, |source, name| source.replace(name, "")))
}

/// Without numbers, since those of labels and of sites count the calls that were inlined.
fn outline(source: &str) -> String {
    source.replace(|c: char| c.is_ascii_digit(), "")
}

fn accesses(source: &str) -> Vec<&str> {
    source
        .lines()
        .filter(|line| ["x_f32", "speed_f32", "cell_u32", "field_f32"].iter().any(|it| line.contains(it)))
        .collect()
}

#[test]
fn a_struct_and_columns_give_the_source_of_separate_parameters() {
    for target in [Target::Cuda, Target::Hip, Target::Wgsl] {
        let Some(wanted) = code(separate::kernel(), target) else { continue };
        assert!(accesses(&wanted).len() >= 5, "{wanted}");
        let [grouped, in_columns] =
            [grouped::kernel(), in_columns::kernel()].map(|it| code(it, target).unwrap());
        // In WGSL a column is named after its binding, which has the number of the first column in it.
        let names = [
            ("columns_f32_of_0", "x_f32_1"),
            ("columns_f32_of_1", "speed_f32_2"),
            ("columns_u32_of_2", "cell_u32_3"),
        ];
        let in_columns = names.iter().fold(in_columns, |source, (binding, own)| source.replace(binding, own));
        // It has one allocation, so it binds all of its columns as writable.
        let alike = |source: &str| source.replace("read_write", "read");
        for found in [alike(&grouped), alike(&in_columns)] {
            assert!(outline(&found) == outline(&alike(&wanted)), "{found}\n{wanted}");
        }
        assert_eq!(accesses(&grouped), accesses(&wanted), "{target}");
    }
}
