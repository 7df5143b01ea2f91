//! A driver pays for the workarounds of its own faults only.

use super::*;
use crate::ir::{Address, BinaryOp, Scalar, Statement, UnaryOp};

/// A kernel with something for each workaround to rewrite.
fn sample() -> Kernel {
    let mut b = start();
    let [word, long, real] = [4, 8, 8].map(|size| Address::of(add_buffer(&mut b.kernel, size)));
    let x = b.load(Scalar::U32, word.clone(), SITE);
    let (high, low) = (b.binary(BinaryOp::Shl, x, 8_u32.into()), b.shr(x, 8_u32));
    let swapped = b.or(high, low);
    let negated = b.sub(0_u32, swapped);
    let signed = b.cast(negated, Scalar::I32);
    let (is_less, is_small) = (b.less(signed, 4_i32), b.less(negated, 4_u32));
    let is_either = b.xor(is_less, is_small);
    b.when(is_either, |b| b.push(Statement::Return));
    let float = b.cast(negated, Scalar::F32);
    b.push(Statement::Store(word, float, SITE));
    let x = b.load(Scalar::U64, long.clone(), SITE);
    let square = b.mul(x, x);
    b.push(Statement::Store(long, square, SITE));
    let x = b.load(Scalar::F64, real.clone(), SITE);
    let whole = b.unary(UnaryOp::Floor, x);
    b.push(Statement::Store(real, whole, SITE));
    b.finish()
}

#[test]
fn each_workaround_follows_its_own_flag() {
    let lines = |quirks| {
        let target = Target { quirks, ..target(Dialect::Wgsl, Features::NATIVE, 1) };
        super::super::run(sample(), &target).unwrap().kernel.to_string().lines().count()
    };
    let none = Quirks::default();
    for quirks in [
        Quirks { miscompiles_int64: true, ..none },
        Quirks { loses_byte_swaps: true, ..none },
        Quirks { assumes_abs_never_wraps: true, ..none },
        Quirks { confuses_signed_tests: true, ..none },
        Quirks { misrounds_f64: true, ..none },
        Quirks { tests_bits_as_floats: true, ..none },
        Quirks { misrounds_u32: true, ..none },
    ] {
        assert!(lines(quirks) > lines(none), "{quirks:?}");
    }
    assert_eq!(lines(Quirks { caps_loops: true, ..none }), lines(none));
}
