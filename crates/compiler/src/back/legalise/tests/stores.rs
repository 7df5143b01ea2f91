//! Long structs that are written in groups of words.

use super::*;
use crate::ir::{Address, Scalar, Statement};

#[test]
fn each_word_of_a_long_struct_lands_in_its_place_and_none_beside_it() {
    for (stride, written) in [(13, 0..13), (15, 0..15), (29, 0..29), (29, 1..15), (31, 7..23), (13, 1..12)] {
        let mut b = start();
        let out = add_buffer(&mut b.kernel, 4 * stride);
        b.kernel.regions[out.0 as usize].align = 4;
        let id = global_id(&mut b);
        for word in written.clone() {
            let number = b.mul(id, 100_u32);
            let number = b.add(number, 1 + word as u32);
            let value = b.cast(number, [Scalar::F32, Scalar::U32, Scalar::I32][word as usize % 3]);
            b.push(Statement::Store(Address::of(out).indexed(id, 4 * stride).plus(4 * word), value, SITE));
        }
        let (kernel, mut expected) = (b.finish(), vec![vec![0xAB; 10 * 4 * stride as usize]]);
        let before = expected.clone();
        interpret(kernel.clone(), 2, 5, &mut expected);
        for aligned in [true, false] {
            let (target, mut found) =
                (Target { aligned, ..target(Dialect::Cuda, Features::NATIVE, 5) }, before.clone());
            let (legal, _) = interpret_legal(kernel.clone(), &target, 2, &mut found);
            assert_eq!(found, expected, "{written:?} of {stride}");
            let is_wide = |it: &Statement| matches!(it, Statement::Store(at, ..) if at.terms[0].stride == 16);
            assert_eq!(
                legal.any(is_wide),
                aligned && written.clone().count() >= 12,
                "{written:?} of {stride}"
            );
        }
    }
}
