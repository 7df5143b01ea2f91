//! Byte swaps, which a Vulkan driver must not be able to recognise.

use super::super::rewrite::constant;
use super::*;
use crate::ir::{Address, BinaryOp, Expr, Scalar, Statement};

#[test]
fn a_swap_shows_no_constant_that_raises_a_byte() {
    for (raise, by) in [(BinaryOp::Shl, Operand::from(8_u32)), (BinaryOp::Mul, constant(Scalar::U16, 256))] {
        for merge in [BinaryOp::Or, BinaryOp::Xor, BinaryOp::Add] {
            let mut b = start();
            let word = Address::of(add_buffer(&mut b.kernel, 4));
            // Only a kernel with an `f64` is at risk.
            b.kernel.add_value(Scalar::F64);
            let half = b.load(Scalar::U32, word.clone(), SITE);
            let half = b.cast(half, Scalar::U16);
            let (high, low) = (b.binary(raise, half, by), b.shr(half, 8_u32));
            let swapped = b.binary(merge, high, low);
            let swapped = b.cast(swapped, Scalar::U32);
            b.push(Statement::Store(word, swapped, SITE));

            let (target, mut buffers) = (target(Dialect::Wgsl, Features::NATIVE, 1), vec![vec![1, 2, 3, 4]]);
            let (legal, _) = interpret_legal(b.finish(), &target, 1, &mut buffers);
            assert_eq!(buffers[0], [2, 1, 0, 0], "{raise:?} and {merge:?}");
            let is_in_sight = |statement: &Statement| match *statement {
                Statement::Let(_, Expr::Binary(op, _, y)) => op == raise && y.constant().is_some(),
                _ => false,
            };
            assert!(!legal.any(is_in_sight), "{raise:?} and {merge:?}");
        }
    }
}
