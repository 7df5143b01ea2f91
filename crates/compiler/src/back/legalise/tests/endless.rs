//! Loops that may never end, whose work a GPU's compiler must not find needless.

use super::*;
use crate::ir::{Address, Expr, LoopNotes, Scalar, Statement};

/// It counts up until it meets the number in its buffer, and then stores 1. From an odd number it returns instead.
fn search(may_be_endless: bool) -> Kernel {
    let mut b = start();
    let word = Address::of(add_buffer(&mut b.kernel, 4));
    let site = b.kernel.with_loop_notes(SITE, LoopNotes { may_be_endless, ..LoopNotes::default() });
    let (goal, counter) = (b.load(Scalar::U32, word.clone(), SITE), b.variable(0_u32));
    b.repeat_until(site, |b| {
        let even = b.get(counter);
        let (odd, next) = (b.add(even, 1_u32), b.add(even, 2_u32));
        let is_odd = b.equal(odd, goal);
        b.when(is_odd, |b| b.push(Statement::Return));
        b.set(counter, next);
        b.equal(even, goal)
    });
    b.push(Statement::Store(word, 1_u32.into(), SITE));
    b.finish()
}

#[test]
fn each_way_out_seems_to_need_the_loop_and_changes_nothing() {
    for dialect in [Dialect::Cuda, Dialect::Hip, Dialect::Wgsl] {
        for (may_be_endless, goal, left, writes) in [(true, 6, 1, 2), (true, 7, 7, 2), (false, 6, 1, 0)] {
            let (target, mut buffers) = (target(dialect, Features::NATIVE, 1), vec![vec![goal, 0, 0, 0]]);
            let (legal, outcome) = interpret_legal(search(may_be_endless), &target, 1, &mut buffers);
            assert!(buffers[0][0] == left && outcome.fault.is_none(), "{dialect:?} from {goal}");
            let mut found = 0;
            crate::ir::walk::each(&legal.body, &mut |statement| {
                found += usize::from(matches!(statement, Statement::Let(_, Expr::Atomic(..))));
            });
            assert_eq!(found, writes, "{dialect:?}");
        }
    }
}
