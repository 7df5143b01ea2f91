//! Finds out how a driver computes, which WGSL leaves open and no query tells.

use isokern_compiler::back::{Binding, WGSL_SUBGROUPS};
use isokern_compiler::ir::MathMode;
use isokern_compiler::ir::exact::Exact;
use wgpu::Features;

use super::link::Link;
use super::pipeline::{Pipeline, Shader};
use super::staging::Staging;
use crate::Result;

/// Drivers that round inexactly do so on a tenth of all inputs or more.
const SAMPLES: usize = 1024;
/// More than Mesa's cap of 65,535.
const LOOP_ITERATIONS: u32 = 70_000;

pub(super) struct Findings {
    pub divides_exactly: bool,
    pub fuses: bool,
    pub keeps_subnormals: bool,
    /// Whether `fma` of `f32`s is an exception to that.
    pub flushes_in_fma: bool,
    pub converts_exactly: bool,
    pub loop_iterations: Option<u64>,
    pub subgroup_size: Option<u32>,
}

impl Findings {
    pub const FLAWLESS: Self = Self {
        divides_exactly: true,
        fuses: true,
        keeps_subnormals: true,
        flushes_in_fma: false,
        converts_exactly: true,
        loop_iterations: None,
        subgroup_size: None,
    };
}

const ARITHMETIC: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<REAL>;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3<u32>) {
        let at = 3u * id.x;
        let a = data[at];
        let b = data[at + 1u];
        let c = data[at + 2u];
        data[at] = a / b;
        data[at + 1u] = sqrt(a);
        data[at + 2u] = fma(a, b, c);
    }";

/// Each result is the subnormal operand, or 1.
const SUBNORMAL: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<REAL>;
    @compute @workgroup_size(1)
    fn main() {
        let tiny = data[0];
        let zero = data[1];
        let one = data[2];
        data[0] = fma(tiny, one, zero);
        data[1] = tiny * one;
        data[2] = tiny + zero;
        data[3] = max(tiny, zero);
        data[4] = abs(zero - tiny);
        data[5] = ceil(tiny);
        data[6] = select(zero, one, zero < tiny);
    }";

const CONVERSION: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3<u32>) {
        data[id.x] = bitcast<u32>(f32(data[id.x]));
    }";

/// The loop computes something that no optimiser can put in closed form.
const LOOP: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @compute @workgroup_size(1)
    fn main() {
        let wanted = data[0];
        var count = 0u;
        var noise = 1u;
        while count < wanted && noise != 0u {
            noise = (noise * 5u) ^ (noise >> 3u) | 1u;
            noise ^= data[1];
            count++;
        }
        data[0] = count;
        data[1] = noise;
    }";

/// In a block that is no multiple of the width.
const SUBGROUP: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<vec2<u32>>;
    @compute @workgroup_size(100)
    fn main(@builtin(local_invocation_index) thread: u32, @builtin(subgroup_invocation_id) lane: u32) {
        data[thread] = vec2(subgroupAdd(1u), lane);
    }";

/// The width of a subgroup, if each holds consecutive threads, in order, and only the last is partial.
fn subgroup_size(link: &Link) -> Result<Option<u32>> {
    const THREADS: u32 = 100;
    let found = compute(link, &format!("{WGSL_SUBGROUPS}{SUBGROUP}"), &[[0_u32; 2]; THREADS as usize], 1)?;
    let width = found[0][0];
    let expected = |thread: u32| [width.min(THREADS - thread / width * width), thread % width];
    Ok(((1..=64).contains(&width) && (0..THREADS).map(expected).eq(found)).then_some(width))
}

/// Whether `/` and `sqrt` are exact, whether `fma` is, and whether subnormals survive other operations and `fma`, for one type.
macro_rules! arithmetic {
    ($link:expr, $real:ident) => {{
        // Multiples of an irrational number have well-mixed digits.
        let sample = |i: usize| (1.0 + (i as f64 * std::f64::consts::SQRT_2).fract()) as $real;
        let row = |i| {
            let (a, b) = (sample(2 * i + 1), sample(2 * i * i + 2));
            [a, b, -(a * b)]
        };
        let inputs: Vec<_> = (0..SAMPLES).map(row).collect();
        let outputs =
            compute($link, &ARITHMETIC.replace("REAL", stringify!($real)), &inputs, SAMPLES as u32 / 64)?;
        let tiny = $real::MIN_POSITIVE / 16.0;
        let kept = compute(
            $link,
            &SUBNORMAL.replace("REAL", stringify!($real)),
            &[tiny, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0],
            1,
        )?;
        let rows = || inputs.iter().zip(&outputs);
        [
            rows().all(|(&[a, b, ..], out)| out[0] == a / b && out[1] == a.sqrt()),
            rows().all(|(&[a, b, c], out)| out[2] == a.exact_mul_add(b, c)),
            kept[1..] == [tiny, tiny, tiny, tiny, 1.0, 1.0],
            kept[0] == tiny,
        ]
    }};
}

pub(super) fn run(link: &Link) -> Result<Findings> {
    let has = |features| link.device.features().contains(features);
    let single = arithmetic!(link, f32);
    let double = if has(Features::SHADER_F64) { arithmetic!(link, f64) } else { [true; 4] };
    let words = Vec::from_iter((0..SAMPLES as u32).map(|i| u32::MAX - i));
    let converted = compute(link, CONVERSION, &words, SAMPLES as u32 / 64)?;
    let counted = compute(link, LOOP, &[LOOP_ITERATIONS, 0], 1)?[0];
    let has_subgroups = has(Features::SUBGROUP | Features::SUBGROUP_BARRIER);
    // Such a driver must be left to fuse in `precise`, which takes a flag.
    let keeps_subnormals =
        single[2] && double[2] && double[3] && (single[3] || link.extras.float_controls.has_flags);
    Ok(Findings {
        divides_exactly: single[0] && double[0],
        fuses: single[1] && double[1],
        keeps_subnormals,
        flushes_in_fma: keeps_subnormals && !single[3],
        converts_exactly: words.iter().map(|&word| (word as f32).to_bits()).eq(converted),
        loop_iterations: (counted < LOOP_ITERATIONS).then_some(counted.into()),
        subgroup_size: if has_subgroups { subgroup_size(link)? } else { None },
    })
}

/// Runs one of the shaders above on `data`, and returns what it leaves there.
fn compute<T: bytemuck::Pod>(link: &Link, text: &str, data: &[T], groups: u32) -> Result<Vec<T>> {
    let bindings = &[Binding::Buffer { number: 0, writable: true }];
    let shader = Shader {
        name: "probe",
        text,
        entry: "main",
        bindings,
        tables: &[],
        argument_bytes: 0,
        has_immediates: false,
        math: MathMode::Strict,
    };
    run_shader(link, shader, data, groups)
}

/// The same for any shader that binds `data`, and then perhaps an argument block, which is all zeros.
pub(super) fn run_shader<T: bytemuck::Pod>(
    link: &Link,
    shader: Shader<'_>,
    data: &[T],
    groups: u32,
) -> Result<Vec<T>> {
    // SAFETY: each caller passes as much data as its shader indexes.
    let pipeline = unsafe { Pipeline::new(link, shader)? };
    let (len, staging) = (size_of_val(data) as u64, Staging::default());
    let (buffer, landing) = (link.storage(len)?.buffer, staging.landing(link, len)?);
    let has_arguments = shader.bindings.contains(&Binding::Arguments);
    let arguments = has_arguments.then(|| link.storage(shader.argument_bytes.into())).transpose()?;
    let submission = link.submit(|| {
        link.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(data));
        let bound = (0..).zip([&buffer].into_iter().chain(arguments.as_ref().map(|storage| &storage.buffer)));
        let entries = &Vec::from_iter(
            bound.map(|(binding, it)| wgpu::BindGroupEntry { binding, resource: it.as_entire_binding() }),
        );
        let group = link.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.layout,
            entries,
        });
        let mut commands = link.commands();
        let pass = commands.pass();
        pass.set_pipeline(&pipeline.pipeline);
        pass.set_bind_group(0, &group, has_arguments.then_some(0).as_slice());
        pass.dispatch_workgroups(groups, 1, 1);
        commands.encoder().copy_buffer_to_buffer(&buffer, 0, &landing, 0, len);
        commands
    })?;
    let read = |bytes: &[u8]| bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect();
    staging.collect(link, landing, len, Some(submission), read)
}
