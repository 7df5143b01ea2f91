//! Control flow. The interpreter reports a barrier that only some threads reach, and any race, so it
//! also judges attendance and coarsening.

use super::generator::{Generator, Style, THREADS};
use super::*;
use crate::back::Coarsening;
use crate::ir::{Scope, Statement};
use crate::report::Record;

const BLOCKS: u32 = 5;

fn describe(outcome: &Outcome) -> Vec<String> {
    let describe =
        |record: &Record| format!("{:?} {} {}", record.thread, record.site.location, record.text());
    outcome.fault.iter().chain(&outcome.lines).map(describe).collect()
}

#[test]
fn threads_take_the_same_paths_and_all_attend_each_barrier() {
    assert_paths_are_kept(Dialect::Wgsl, |seed| {
        Generator::kernel(seed, Style { has_barriers: true, ..Style::default() })
    });
}

#[test]
fn all_lanes_attend_each_warp_operation() {
    assert_paths_are_kept(Dialect::Cuda, |seed| {
        let style = Style { has_barriers: seed % 4 < 2, has_warp_operations: true, ..Style::default() };
        Generator::kernel(seed, style)
    });
}

fn assert_paths_are_kept(dialect: Dialect, with_meetings: impl Fn(u32) -> Kernel) {
    let (mut faults, mut lines) = (0, 0);
    for seed in 0..150 {
        let mut expected = vec![vec![0; 4 * (BLOCKS * THREADS) as usize]];
        let mut found = expected.clone();
        // The threads share nothing, so their meetings change no result.
        let reference = interpret(Generator::kernel(seed, Style::default()), BLOCKS, THREADS, &mut expected);
        let mut target = target(dialect, Features::NATIVE, THREADS);
        if dialect == Dialect::Wgsl {
            target.features.int64 = seed % 7 != 0;
            target.quirks = Quirks {
                caps_loops: seed % 5 < 2,
                loses_values_at_loop_exits: seed % 5 < 2,
                caps_nesting: seed % 5 < 3,
                miscompiles_int64: seed % 5 > 2,
                ..target.quirks
            };
        }
        let (_, outcome) = interpret_legal(with_meetings(seed), &target, BLOCKS, &mut found);

        assert_eq!(describe(&outcome), describe(&reference), "seed {seed}");
        // The interpreter need not run the threads after one that faults.
        let last =
            reference.fault.as_ref().map(|fault| fault.thread.block[0] * THREADS + fault.thread.thread[0]);
        let end = last.map_or(found[0].len(), |last| 4 * (last as usize + 1));
        assert_eq!(found[0][..end], expected[0][..end], "seed {seed}");
        faults += usize::from(last.is_some());
        lines += reference.lines.len();
    }
    assert!(faults > 10 && lines > 10, "only {faults} faults and {lines} lines were compared");
}

#[test]
fn bundled_blocks_do_what_they_did_apart() {
    let mut in_lockstep = [0; 2];
    for seed in 0..600 {
        let style =
            Style { has_barriers: seed % 5 < 2, suits_coarsening: seed % 10 != 9, ..Style::default() };
        let apart = target(Dialect::Cuda, Features::NATIVE, THREADS);
        let bundled =
            Target { coarsening: Some(Coarsening { axis: 0, forced: Some(2 + seed % 7 / 3) }), ..apart };
        let [(_, expected), (legal, found)] = [apart, bundled].map(|target| {
            let mut buffers = vec![vec![0; 4 * (BLOCKS * THREADS) as usize]];
            let (legal, outcome) =
                interpret_legal(Generator::kernel(seed, style), &target, BLOCKS, &mut buffers);
            (legal, (buffers, describe(&outcome)))
        });
        assert_eq!(found, expected, "seed {seed}\n{legal}");
        // Only the lockstep form stands outside the last loop.
        let has_lockstep = legal.body.iter().any(|statement| matches!(statement, Statement::If(..)));
        in_lockstep[usize::from(style.has_barriers)] += usize::from(has_lockstep);
    }
    assert!(in_lockstep.iter().all(|&count| count > 20), "only {in_lockstep:?} kernels ran in lockstep");
}

#[test]
fn only_a_loop_that_may_be_long_votes_on_whether_its_threads_have_faulted() {
    for (end, votes) in [(300_u32, false), (u32::MAX, true)] {
        let mut b = start();
        let (site, counter, label) =
            (add_site(&mut b, Event::DivisionByZero), b.variable(0_u32), b.kernel.add_label());
        let id = global_id(&mut b);
        let body = b.nested(|b| {
            let trip = b.get(counter);
            let goes_on = b.less(trip, end);
            b.push(Statement::If(goes_on, Vec::new(), vec![Statement::Break(label)]));
            let (next, holds) = (b.add(trip, 1_u32), b.less(trip, id));
            b.set(counter, next);
            b.push(Statement::Check { holds, arguments: vec![trip], site });
            b.push(Statement::Barrier(Scope::Block, SITE));
        });
        b.push(Statement::Loop(label, body, SITE));
        let target = target(Dialect::Cuda, Features::NATIVE, THREADS);
        let (legal, outcome) = interpret_legal(b.finish(), &target, 1, &mut Vec::new());
        assert_eq!(outcome.fault.map(|fault| fault.arguments[0]), Some(0));
        assert_eq!(legal.regions.iter().any(|region| region.name == "votes"), votes);
    }
}
