//! Barriers and warp operations.

use super::*;
use crate::ir::BinaryOp::{And, Div, Xor};
use crate::ir::WarpOp;

#[test]
fn warps_of_any_width_exchange_values() {
    let program = program(|b, out| {
        let (thread, site) = (b.thread(), b.here());
        let first = b.compute(Scalar::U32, Expr::Warp(WarpOp::Shuffle, vec![thread, 0_u32.into()], site));
        let ballot = b.compute(Scalar::U64, Expr::Warp(WarpOp::Ballot, vec![true.into()], site));
        let lanes = b.unary(crate::ir::UnaryOp::CountOnes, ballot);
        b.write(out, thread, first);
        b.write(&out.plus(400), thread, lanes);
    });
    for (warp_size, seed) in (1..=64).zip(0..) {
        let (outcome, words) = run(&program, Settings { warp_size, seed, ..Settings::default() }, 1, 100);
        assert!(outcome.fault.is_none());
        for thread in 0..100 {
            let first = thread - thread % warp_size;
            assert_eq!([0, 100].map(|at| words[at + thread as usize]), [first, warp_size.min(100 - first)]);
        }
    }
}

#[test]
fn a_thread_may_return_before_a_barrier_but_not_go_past_it() {
    for scope in [Scope::Block, Scope::Warp] {
        let returning = program(|b, out| {
            let thread = b.thread();
            b.if_equal(thread, 40, |b| {
                b.write(out, thread, 1_u32);
                b.push(Statement::Return);
            });
            b.sync(scope);
        });
        clean(&returning, 1, 70);
        let skipping = program(|b, out| {
            let thread = b.thread();
            let comes = b.compare(CompareOp::Ne, thread, 40_u32.into());
            b.when(comes, |b| b.sync(scope));
            b.write(out, thread, 1_u32);
        });
        let text = finds(Finding::Divergence, &skipping, 1, 70);
        assert!(text.ends_with("thread [40, 0, 0] goes on without it"), "{text}");
    }
}

#[test]
fn whole_warps_may_skip_a_warp_barrier_only() {
    let skipping = |scope| {
        program(|b, _| {
            let thread = b.thread();
            let warp = b.with(Div, thread, 32);
            b.if_equal(warp, 1, |b| b.sync(scope));
            b.sync(Scope::Block);
        })
    };
    clean(&skipping(Scope::Warp), 2, 100);
    assert!(finds(Finding::Divergence, &skipping(Scope::Block), 2, 100).contains("waits at the barrier at"));
}

#[test]
fn a_barrier_must_be_reached_in_the_same_iteration() {
    let program = program(|b, _| {
        let thread = b.thread();
        b.times(2_u32, |b, i, _| {
            let mixed = b.binary(Xor, thread, i);
            let parity = b.with(And, mixed, 1);
            b.if_equal(parity, 0, |b| b.sync(Scope::Block));
        });
    });
    assert!(finds(Finding::Divergence, &program, 1, 4).contains("another iteration"));
}

#[test]
fn a_missed_barrier_is_reported_rather_than_the_race_that_follows() {
    let program = program(|b, out| {
        let thread = b.thread();
        b.write(out, thread, 1_u32);
        b.if_equal(thread, 0, |b| b.sync(Scope::Warp));
        b.read(out, 3_u32);
    });
    assert!(finds(Finding::Divergence, &program, 1, 8).contains("warp barrier"));
}
