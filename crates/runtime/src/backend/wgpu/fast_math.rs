//! Finds out whether a driver's fast math changes what generated code computes.
//!
//! Every WGSL compiler may rewrite float arithmetic. Vulkan's can be told not to, and from the others `precise` and
//! `strict` hide each operand. This runs a kernel of the expressions that fast math changes, compiled like any other.

use isokern_compiler::back::{self, Target};
use isokern_compiler::front::{Hardware, Options};
use isokern_compiler::ir::MathMode;
use isokern_compiler::passes::{self, Variant};

use super::link::Link;
use super::pipeline::Shader;
use super::probe;
use crate::backend::compile_stage;
use crate::{Global, Real, Result, device, get_local_id, kernel};

/// None is subnormal, nor is any result: flushing those is a matter of its own.
const OPERANDS: [f64; 8] = [0.0, -0.0, 0.1, 3.0, -1e30, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
const THREADS: usize = OPERANDS.len().pow(2);

type Row<T> = [T; 18];

#[device]
#[allow(clippy::eq_op, clippy::neg_cmp_op_on_partial_ord, reason = "a compiler would simplify these")]
fn temptations<T: Real>(x: T, y: T) -> Row<T> {
    let (zero, one, three) = (T::ZERO, T::ONE, T::from_f64(3.0));
    [
        x + zero,
        x * zero,
        zero - x,
        x - x,
        x + -x,
        (x + y) - x,
        x * y - T::from_f64(0.3),
        x * three * three,
        x.mul_add(-one, x),
        x / y,
        x / three,
        x.sqrt(),
        if x < y { x } else { y },
        if !(x >= y) { one } else { x },
        if x == x { one } else { zero },
        if (x - y).is_finite() { one } else { zero },
        y.max(one),
        x.min(y),
    ]
}

/// Rust leaves open which zero is the less, and `strict` cannot.
fn on_host<T: Real>(x: T, y: T) -> Row<T> {
    let mut row @ [.., least] = temptations(x, y);
    row[row.len() - 1] = [x, y].into_iter().find(|&it| it == least && it.is_sign_negative()).unwrap_or(least);
    row
}

#[kernel]
fn probe_fast_math<T: Real>(rows: &mut Global<Row<T>>) {
    // SAFETY: there is a row for each thread.
    let row = unsafe { rows.get_unchecked_mut(get_local_id(0)) };
    *row = temptations(row[0], row[1]);
}

pub(super) fn changes_results(link: &Link, hardware: Hardware, target: Target) -> Result<bool> {
    Ok(changes::<f32>(link, hardware, target)?
        || target.features.f64 && changes::<f64>(link, hardware, target)?)
}

fn changes<T: Real + bytemuck::Pod + Into<f64>>(
    link: &Link,
    hardware: Hardware,
    mut target: Target,
) -> Result<bool> {
    // Without its guards, the kernel shows the tests what such a driver would do.
    let is_fast = std::env::var_os("ISOKERN_TEST_FAST_MATH").is_some();
    let math = if is_fast { MathMode::Fast } else { MathMode::Strict };
    let kernel = probe_fast_math::kernel::<T>();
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
        math,
    };

    let pairs = OPERANDS.map(|x| OPERANDS.map(|y| (T::from_f64(x), T::from_f64(y)))).concat();
    let inputs =
        pairs.iter().map(|&(x, y)| -> Row<T> { std::array::from_fn(|place| if place == 0 { x } else { y }) });
    let found = probe::run_shader(link, shader, &Vec::from_iter(inputs.flatten()), 1)?;
    let expected = pairs.iter().flat_map(|&(x, y)| on_host(x, y));
    let differ = |(a, b): (f64, f64)| a.to_bits() != b.to_bits() && !(a.is_nan() && b.is_nan());
    Ok(expected.map(T::into).zip(found.into_iter().map(T::into)).any(differ))
}
