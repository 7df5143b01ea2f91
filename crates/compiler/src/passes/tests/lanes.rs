//! The lanes compute what the interpreter does.

use super::author::{Author, Launch};
use super::differential::seeds;
use super::random::{self, Random};
use crate::ir::{
    Address, BinaryOp, Builtin, CompareOp, Constant, Expr, Operand, Scalar, Space, UnaryOp, eval,
};
use crate::passes::{optimise, simplify};

#[test]
fn random_kernels_do_the_same_in_lanes() {
    for seed in seeds(200) {
        let kernel = random::kernel(seed);
        let (simple, plan, mut random) = (simplify(kernel.clone()), optimise(kernel), Random(seed));
        // Small blocks run side by side, and a large one alone.
        for block in [[3, 2, 1], [16, 9, 1]] {
            let launch = Launch { block, ..random.launch() };
            let special =
                plan.specialise(plan.variant(launch.groups, block, &launch.arguments(&simple)), block);
            let expected = launch.run(&simple);
            for form in [&simple, &special] {
                assert!(launch.run_in_lanes(form) == expected, "seed {seed}, {launch:?}\n{form}");
            }
        }
    }
}

const TYPES: [Scalar; 11] = {
    use Scalar::*;
    [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F32, F64]
};
const SAMPLES: usize = 14;

fn samples(ty: Scalar) -> [Constant; SAMPLES] {
    let floats = [
        0.0,
        -0.0,
        0.5,
        -1.5,
        2.5,
        1e-42,
        255.9,
        -2147483649.0,
        2147483648.0,
        4294967296.0,
        1.9e19,
        f64::INFINITY,
        -1e300,
        f64::NAN,
    ];
    let top = ty.mask() / 2 + 1;
    let integers =
        [0, 1, 2, 3, 7, 8, 33, 100, 0x0123_4567_89ab_cdef, top - 1, top, top + 1, u64::MAX - 6, u64::MAX];
    if ty.is_float() {
        floats.map(|it| eval::cast(it.into(), ty))
    } else {
        integers.map(|it| Constant::new(ty, it))
    }
}

/// Each thread reads another pair of samples.
fn sample(k: &mut Author, ty: Scalar, axis: u8) -> Operand {
    let bytes = samples(ty).into_iter().flat_map(|it| it.bits.to_le_bytes());
    let (table, thread) =
        (k.region(Space::Table(bytes.collect()), 8 * SAMPLES as u64), k.builtin(Builtin::LocalId(axis)));
    k.read(ty, Address::of(table).indexed(thread, 8))
}

#[test]
fn every_operation_agrees_with_eval() {
    use BinaryOp::*;
    use UnaryOp::*;
    for ty in TYPES {
        let mut k = Author::new();
        let (a, b, count) = (sample(&mut k, ty, 0), sample(&mut k, ty, 1), sample(&mut k, Scalar::U32, 1));
        let (unary, binary): (&[_], &[_]) = match ty {
            Scalar::Bool => (&[Not], &[And, Or, Xor]),
            _ if ty.is_float() => {
                (&[Neg, Abs, Floor, Ceil, Trunc, RoundTiesEven, Sqrt], &[Add, Sub, Mul, Div, Min, Max])
            }
            _ => (
                &[Neg, Not, CountOnes, LeadingZeros, TrailingZeros, ReverseBits],
                &[Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max],
            ),
        };
        let mut results = Vec::from_iter(unary.iter().map(|&op| k.unary(op, a)));
        let is_nonzero = k.compare(CompareOp::Ne, b, Constant::new(ty, 0).into());
        let divisor = k.select(is_nonzero, b, Constant::new(ty, 1).into());
        for &op in binary.iter().chain(matches!(ty, Scalar::U32 | Scalar::U64).then_some(&MulHigh)) {
            let b = match op {
                Shl | Shr => count,
                Div | Rem if ty.is_integer() => divisor,
                _ => b,
            };
            results.push(k.binary(op, a, b));
        }
        results.extend(
            [CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le].map(|op| k.compare(op, a, b)),
        );
        results.extend(TYPES[1..].iter().map(|&to| k.cast(a, to)));
        results.extend(ty.is_float().then(|| k.compute(ty, Expr::Fma(a, b, a))));
        for (op, is_first) in [(Add, true), (Sub, true), (Sub, false)].into_iter().filter(|_| ty.is_float()) {
            let product = k.binary(Mul, a, b);
            results.push(if is_first { k.binary(op, product, a) } else { k.binary(op, a, product) });
        }
        for result in results {
            // A NaN's bits are open. A widened result shows whether a narrow one was extended rightly.
            let ty = k.type_of(result);
            let is_number = k.compare(CompareOp::Eq, result, result);
            let shown = if ty.is_float() {
                k.select(is_number, result, Constant::new(ty, 7).into())
            } else {
                k.cast(result, Scalar::I64)
            };
            k.print(shown);
        }
        let (kernel, launch) = (
            k.finish(),
            Launch { groups: [1; 3], block: [SAMPLES as u32, SAMPLES as u32, 1], parameters: Vec::new() },
        );
        let (found, expected) = (launch.run_in_lanes(&kernel), launch.run(&kernel));
        let differing =
            found.lines.iter().zip(&expected.lines).position(|(found, expected)| found != expected);
        assert!(found == expected, "{ty:?}: line {differing:?} of {}\n{kernel}", expected.lines.len());
    }
}
