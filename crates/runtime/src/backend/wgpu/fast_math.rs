//! Finds out whether a driver's fast math gets past the guards in generated code.
//!
//! Every WGSL compiler may rewrite float arithmetic, and wgpu leaves Metal's fast math on. So `precise` and `strict` hide
//! each operand from the compiler. This runs a kernel of the expressions that fast math changes, compiled like any other.

use isokern_compiler::back::{self, Target};
use isokern_compiler::front::{Hardware, Options};
use isokern_compiler::ir::MathMode;
use isokern_compiler::passes::{self, Variant};

use super::gpu::Link;
use super::pipeline::Shader;
use super::probe;
use crate::backend::compile_stage;
use crate::{Global, Result, device, get_local_id, kernel};

/// None is subnormal, nor is any result: flushing those is a matter of its own.
const OPERANDS: [f32; 8] = [0.0, -0.0, 0.1, 3.0, -1e30, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
const THREADS: usize = OPERANDS.len().pow(2);

type Row = [f32; 10];

#[device]
#[allow(clippy::eq_op, reason = "a compiler would simplify these")]
fn temptations(x: f32, y: f32) -> Row {
    [
        x + 0.0,
        x * 0.0,
        x - x,
        (x + y) - x,
        x * y - 0.3,
        x / y,
        x.sqrt(),
        if x < y { 1.0 } else { x },
        if (x * y).is_nan() { 1.0 } else { 2.0 },
        y.max(1.0),
    ]
}

#[kernel]
fn probe_fast_math(rows: &mut Global<Row>) {
    // SAFETY: there is a row for each thread.
    let row = unsafe { rows.get_unchecked_mut(get_local_id(0)) };
    *row = temptations(row[0], row[1]);
}

pub(super) fn is_forced(link: &Link, hardware: Hardware, mut target: Target) -> Result<bool> {
    // Without its guards, the kernel shows the tests what such a driver would do.
    let is_unguarded = std::env::var_os("ISOKERN_TEST_FAST_MATH").is_some();
    let math = if is_unguarded { MathMode::Fast } else { MathMode::Strict };
    let kernel = probe_fast_math::kernel();
    (target.block, target.features.immediate_bytes) = ([THREADS as u32, 1, 1], 0);
    let (source, argument_bytes) = compile_stage(kernel.name(), || {
        let plan = passes::optimise(kernel.expand(&[], &Options { math, hardware, ..Options::default() })?);
        let source = back::generate(plan.specialise(Variant::GENERAL, target.block), &target)?;
        Ok((source, plan.kernel().signature.size() as u32))
    })?;
    let shader = Shader {
        name: kernel.name(),
        text: &source.text,
        entry: &source.entry,
        bindings: &source.bindings,
        tables: &[],
        argument_bytes,
        has_immediates: false,
    };

    let pairs = OPERANDS.map(|x| OPERANDS.map(|y| (x, y))).concat();
    let inputs = pairs.iter().map(|&(x, y)| std::array::from_fn(|place| if place == 0 { x } else { y }));
    let rows = probe::run_shader::<Row>(link, shader, &Vec::from_iter(inputs), 1)?;
    let expected = pairs.iter().flat_map(|&(x, y)| temptations(x, y));
    let differ = |(a, b): (f32, f32)| a.to_bits() != b.to_bits() && !(a.is_nan() && b.is_nan());
    Ok(expected.zip(rows.concat()).any(differ))
}
