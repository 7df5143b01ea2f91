//! Negations, which a GPU's compiler must not be able to merge into an absolute value.

use super::*;
use crate::ir::{Address, Expr, Scalar, Statement, UnaryOp};

#[test]
fn no_form_of_negation_is_left_in_sight() {
    let forms: [fn(&mut Builder, Operand) -> Operand; 4] = [
        |b, x| b.unary(UnaryOp::Neg, x),
        |b, x| b.sub(0_i32, x),
        |b, x| b.mul(-1_i32, x),
        |b, x| {
            let complement = b.not(x);
            b.add(complement, 1_i32)
        },
    ];
    for (form, negate) in forms.into_iter().enumerate() {
        for dialect in [Dialect::Cuda, Dialect::Wgsl] {
            let mut b = start();
            let word = Address::of(add_buffer(&mut b.kernel, 4));
            let x = b.load(Scalar::I32, word.clone(), SITE);
            let negated = negate(&mut b, x);
            b.push(Statement::Store(word, negated, SITE));

            let (target, mut buffers) = (target(dialect, Features::NATIVE, 1), vec![vec![5, 0, 0, 0]]);
            let (legal, _) = interpret_legal(b.finish(), &target, 1, &mut buffers);
            assert_eq!(buffers[0], (-5_i32).to_le_bytes(), "form {form} in {dialect:?}");
            let reads_the_zero = legal.any(|statement| match statement {
                Statement::Let(_, Expr::Load(address, _)) => address.offset == Signature::OPAQUE_ZERO,
                _ => false,
            });
            assert!(reads_the_zero, "form {form} in {dialect:?}");
        }
    }
}
