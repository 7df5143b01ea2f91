//! Every operation, on every type, on each pair of edge values.

use super::*;
use crate::ir::BinaryOp::*;
use crate::ir::Scalar::*;
use crate::ir::UnaryOp::*;
use crate::ir::{Address, CompareOp, Constant, Expr, MathMode, Scalar, Statement, eval};

const BLOCKS: u32 = 2;
const TYPES: [Scalar; 11] = [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F32, F64];

fn edges(ty: Scalar) -> Vec<Constant> {
    if ty.is_float() {
        let powers = [7, 8, 31, 32, 63, 64].map(|exponent| 2_f64.powi(exponent));
        let ties = [0.5, 1.5, 2.5, 127.5, 2_f64.powi(52) - 0.5];
        let others = [0.0, 1e-40, 0.7, 1_234_567_890_123.7, 2_f64.powi(52) + 1.0, f64::INFINITY, f64::NAN];
        let values = others.into_iter().chain(ties).chain(powers);
        return values.flat_map(|x| [x, -x]).map(|x| eval::cast(x.into(), ty)).collect();
    }
    let (all, half) = (ty.mask(), ty.mask() >> 1);
    // The last two round the wrong way if they are converted to a float in two steps.
    let bits = [0, 1, 3, 8, 31, 32, 33, 64, all, all - 1, half, half + 1, 1 << 32, 0x1234_5678_9ABC_DEF1];
    let bits = bits.into_iter().chain([0x8000_0080_0000_0001, 0x0020_0000_2000_0001]);
    bits.map(|bits| Constant::new(ty, bits)).collect()
}

/// The result of each operation on `x` and `y`, with its name.
fn results(b: &mut Builder, x: Operand, y: Operand, has_f64: bool) -> Vec<(String, Operand)> {
    let ty = b.type_of(x);
    let (unary, binary): (&[_], &[_]) = match ty {
        Bool => (&[Not], &[And, Or, Xor]),
        F32 | F64 => (&[Neg, Abs, Floor, Ceil, Trunc, RoundTiesEven], &[Add, Sub, Mul, Div, Min, Max]),
        _ => (
            &[Neg, Not, CountOnes, LeadingZeros, TrailingZeros, ReverseBits],
            &[Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max],
        ),
    };
    let mut results = Vec::from_iter(unary.iter().map(|&op| (format!("{op:?}"), b.unary(op, x))));
    for &op in binary.iter().chain(matches!(ty, U32 | U64).then_some(&MulHigh)) {
        let y = match op {
            Shl | Shr => b.cast(y, U32),
            // Division by zero gives any value.
            Div | Rem if ty.is_integer() => {
                let is_zero = b.equal(y, Constant::new(ty, 0));
                b.select(is_zero, Constant::new(ty, 7).into(), y)
            }
            _ => y,
        };
        results.push((format!("{op:?}"), b.binary(op, x, y)));
    }
    for op in [CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le] {
        results.push((format!("{op:?}"), b.compare(op, x, y)));
    }
    for value in [0.0, -0.0, 0.5, -0.5, f64::INFINITY].into_iter().filter(|_| ty.is_float()) {
        let c = Operand::from(eval::cast(value.into(), ty));
        for op in [CompareOp::Eq, CompareOp::Lt, CompareOp::Le] {
            results.push((format!("x {op:?} {value}"), b.compare(op, x, c)));
            results.push((format!("{value} {op:?} x"), b.compare(op, c, x)));
        }
    }
    for to in TYPES.into_iter().filter(|&to| to != Bool && (to != F64 || has_f64)) {
        results.push((format!("as {to:?}"), b.cast(x, to)));
        if to.size() == ty.size() && ty != Bool {
            results.push((format!("bits as {to:?}"), b.bitcast(x, to)));
        }
    }
    results
}

/// Compares before and after for one type, and returns the legal kernel.
fn agree(ty: Scalar, math: MathMode, on: Target) -> Kernel {
    let edges = edges(ty);
    let pairs = Vec::from_iter(edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y])));
    let mut b = start();
    b.kernel.math = math;
    let (input, output) = (add_buffer(&mut b.kernel, ty.size()), add_buffer(&mut b.kernel, 8));
    let id = global_id(&mut b);
    let [x, y] =
        [0, ty.size()].map(|at| b.load(ty, Address::of(input).indexed(id, 2 * ty.size()).plus(at), SITE));
    let results = results(&mut b, x, y, on.features.f64);
    let row = 8 * results.len();
    for (offset, &(_, result)) in (0..).step_by(8).zip(&results) {
        b.push(Statement::Store(Address::of(output).indexed(id, row as u64).plus(offset), result, SITE));
    }
    let kernel = b.finish();

    let bytes = pairs
        .iter()
        .flatten()
        .flat_map(|value| value.bits.to_le_bytes().into_iter().take(ty.size() as usize));
    let mut expected = vec![bytes.collect(), vec![0; pairs.len() * row]];
    let mut found = expected.clone();
    let threads = pairs.len() as u32 / BLOCKS;
    assert!(interpret(kernel.clone(), BLOCKS, threads, &mut expected).fault.is_none());
    let (legal, _) =
        interpret_legal(kernel.clone(), &Target { block: [threads, 1, 1], ..on }, BLOCKS, &mut found);

    let cases = pairs.iter().flat_map(|pair| results.iter().map(move |result| (pair, result)));
    for (offset, (pair, (name, result))) in (0..).step_by(8).zip(cases) {
        let read = |buffers: &[Vec<u8>]| Constant::read(kernel.type_of(*result), &buffers[1][offset..]);
        let is_nan = |value: Constant| value.ty.is_float() && value.float().is_nan();
        let (found, expected) = (read(&found), read(&expected));
        assert!(
            found == expected || is_nan(found) && is_nan(expected),
            "{name} {pair:x?}: {found:x?}, not {expected:x?}"
        );
    }
    legal
}

fn computes(kernel: &Kernel, test: impl Fn(Scalar, &Expr) -> bool) -> bool {
    kernel.any(|statement| matches!(statement, Statement::Let(value, expr) if test(kernel[*value], expr)))
}

/// Whether a 64-bit operand is a widened `u32`.
fn is_word(kernel: &Kernel, operand: Operand) -> bool {
    let widens = |statement: &Statement| match *statement {
        Statement::Let(value, Expr::Cast(x)) => Operand::Value(value) == operand && kernel.type_of(x) == U32,
        _ => false,
    };
    operand.constant().map_or_else(|| kernel.any(widens), |constant| constant.bits >> 32 == 0)
}

#[test]
fn cpp_keeps_each_result_and_has_no_signed_overflow() {
    for ty in TYPES {
        let legal = agree(ty, MathMode::Precise, target(Dialect::Hip, Features::NATIVE, 1));
        assert!(!computes(&legal, |ty, expr| ty.is_signed()
            && matches!(expr, Expr::Binary(Add | Sub | Mul | Shl, ..))));
    }
}

#[test]
fn wgsl_keeps_each_result_and_computes_integers_in_words() {
    for (ty, math) in
        TYPES.map(|ty| (ty, MathMode::Precise)).into_iter().chain([F32, F64].map(|ty| (ty, MathMode::Strict)))
    {
        let nvidia = target(Dialect::Wgsl, Features::NATIVE, 1);
        let legal = agree(ty, math, nvidia);
        assert!(!computes(&legal, |ty, _| ty.is_integer() && ty.size() < 4));
        assert!(!computes(&legal, |ty, expr| matches!(ty, U64 | I64)
            && match *expr {
                Expr::Binary(Mul, x, y) => !is_word(&legal, x) || !is_word(&legal, y),
                _ => matches!(expr, Expr::Binary(Add | Sub | Div | Rem, ..)),
            }));
        agree(ty, math, Target { quirks: Quirks::default(), ..nvidia });
        for subnormals in [false, true] {
            let features =
                Features { exact_floats: true, subnormals, narrow_buffers: true, ..Features::NATIVE };
            agree(ty, math, Target { features, ..nvidia });
        }
    }
}

#[test]
fn pairs_of_words_keep_each_result() {
    for ty in TYPES.into_iter().filter(|&ty| ty != F64) {
        let legal = agree(ty, MathMode::Precise, target(Dialect::Wgsl, Features::default(), 1));
        assert!(!computes(&legal, |ty, _| ty.size() == 8));
    }
}
