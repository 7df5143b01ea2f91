//! Values, control flow, faults and printing.

use std::sync::Arc;

use super::*;
use crate::ir::BinaryOp::*;
use crate::ir::{Constant, Message, UnaryOp, eval};

const TYPES: [Scalar; 10] = {
    use Scalar::*;
    [U8, I8, U16, I16, U32, I32, U64, I64, F32, F64]
};

/// Applies an operation to every pair of some awkward values, and compares with its definition.
fn agrees_with_eval(
    types: [Scalar; 2],
    build: impl Fn(&mut Builder, Operand, Operand) -> Operand,
    definition: impl Fn(Constant, Constant) -> Constant,
) {
    let samples = |ty: Scalar| match ty {
        Scalar::F32 => [0.0, -0.0, 1.5, -7.25, 3e30, 1e-40, f32::INFINITY, f32::NAN].map(Constant::from),
        Scalar::F64 => [0.0, -0.0, 1.5, -7.25, 3e300, 1e-310, f64::INFINITY, f64::NAN].map(Constant::from),
        _ => [0, 1, 7, 33, ty.mask() / 2, ty.mask() / 2 + 1, !2, !0].map(|bits| Constant::new(ty, bits)),
    };
    let pairs: Vec<_> =
        samples(types[0]).into_iter().flat_map(|a| samples(types[1]).map(|b| [a, b])).collect();
    let table: Arc<[u8]> = pairs.iter().flatten().flat_map(|value| value.bits.to_le_bytes()).collect();
    let program = program(|b, out| {
        let (thread, site) = (b.thread(), b.here());
        let pair = b.array("pairs", Space::Table(table), 1024).indexed(thread, 16);
        let (x, y) = (b.load(types[0], pair.clone(), site), b.load(types[1], pair.plus(8), site));
        let result = build(b, x, y);
        let bits = b.bitcast(result, b.type_of(result).unsigned());
        // A bitcast masks, so print as well: stray high bits would show there.
        b.push(Statement::Print { arguments: vec![result], site });
        b.push(Statement::Store(out.indexed(thread, 8), bits, site));
    });
    let (outcome, _) = run(&program, Settings::default(), 1, 64);
    assert_eq!(outcome.lines.len(), 64);
    for (line, &[a, b]) in outcome.lines.iter().zip(&pairs) {
        let (wanted, bits) = (definition(a, b), line.arguments[0]);
        let is_nan = |value: Constant| value.ty.is_float() && value.float().is_nan();
        assert!(
            bits == wanted.bits || is_nan(wanted) && is_nan(Constant::new(wanted.ty, bits)),
            "{a:?} {b:?}"
        );
    }
}

#[test]
fn arithmetic_agrees_with_its_definition() {
    for ty in TYPES {
        let integer_ops = if ty.is_float() { &[][..] } else { &[Rem, And, Or, Xor, Shl, Shr] };
        for &op in [Add, Sub, Mul, Div, Min, Max].iter().chain(integer_ops) {
            let right = if matches!(op, Shl | Shr) { Scalar::U32 } else { ty };
            agrees_with_eval([ty, right], |b, x, y| b.binary(op, x, y), |x, y| eval::binary(op, x, y));
        }
        for op in [CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le] {
            agrees_with_eval([ty; 2], |b, x, y| b.compare(op, x, y), |x, y| eval::compare(op, x, y).into());
        }
        for op in [UnaryOp::Neg, if ty.is_float() { UnaryOp::Sqrt } else { UnaryOp::Not }] {
            agrees_with_eval([ty; 2], |b, x, _| b.unary(op, x), |x, _| eval::unary(op, x));
        }
        for to in TYPES {
            agrees_with_eval([ty; 2], |b, x, _| b.cast(x, to), |x, _| eval::cast(x, to));
        }
    }
}

#[test]
fn lanes_take_their_own_ways_through_nested_loops() {
    let program = program(|b, out| {
        let (id, sum) = (b.global_id(), b.kernel.add_variable(Scalar::U32));
        let (rounds, weight) = (b.with(Rem, id, 9), b.with(Mul, id, 3));
        b.push(Statement::Set(sum, 0_u32.into()));
        b.times(rounds, |b, i, outer| {
            b.times(5_u32, |b, j, _| {
                let (total, place) = (b.get(sum), b.binary(Add, i, j));
                b.if_equal(place, 6, |b| b.push(Statement::Continue(outer)));
                b.if_equal(place, 9, |b| b.push(Statement::Break(outer)));
                let term = b.binary(Xor, weight, place);
                let total = b.binary(Add, total, term);
                b.push(Statement::Set(sum, total));
            });
        });
        let total = b.get(sum);
        b.write(out, id, total);
    });
    let expected = |id: u32| {
        let places = (0..id % 9).flat_map(|i| (i..i + 5).take_while(|&place| place != 6));
        places.take_while(|&place| place != 9).map(|place| (id * 3) ^ place).sum::<u32>()
    };
    assert_eq!(clean(&program, 3, 100)[..300], (0..300).map(expected).collect::<Vec<_>>());
}

#[test]
fn a_region_can_be_chosen_at_run_time() {
    let program = program(|b, out| {
        let (thread, local, tile) = (b.thread(), b.array("own", Space::Local, 400), b.shared());
        let odd = b.with(And, thread, 1);
        let odd = b.compare(CompareOp::Ne, odd, 0_u32.into());
        let chosen = Address { region: b.select(odd, local.region, tile.region), ..local.clone() };
        b.write(&local, thread, 1_u32);
        b.write(&chosen, thread, 2_u32);
        let value = b.read(&local, thread);
        b.write(out, thread, value);
    });
    assert_eq!(clean(&program, 1, 70)[..70], [1, 2].repeat(35));
}

#[test]
fn an_access_outside_its_region_is_a_fault() {
    for index in [WORDS as u64, u64::MAX] {
        let text = finds(Finding::StrayAccess, &program(|b, out| b.write(out, index, 1_u32)), 1, 1);
        assert!(text.contains("`out`, which has 4096 writable bytes"), "{text}");
    }
    let past_a_local = program(|b, _| {
        let (thread, local) = (b.thread(), b.array("own", Space::Local, 8));
        b.read(&local, thread);
    });
    clean(&past_a_local, 1, 2);
    finds(Finding::StrayAccess, &past_a_local, 1, 3);
    let nowhere = program(|b, out| _ = b.read(&Address { region: 99_u32.into(), ..out.clone() }, 0_u32));
    finds(Finding::StrayAccess, &nowhere, 1, 1);
}

#[test]
fn the_lowest_thread_keeps_the_fault_and_the_others_finish() {
    let program = program(|b, out| {
        let (id, site) = (b.global_id(), b.site_with(Event::DivisionByZero));
        let rest = b.with(Rem, id, 50);
        let holds = b.compare(CompareOp::Ne, rest, 49_u32.into());
        b.push(Statement::Check { holds, arguments: vec![id], site });
        b.sync(Scope::Block);
        b.write(out, id, 1_u32);
    });
    for settings in seeds() {
        let (outcome, words) = run(&program, settings, 5, 40);
        let fault = outcome.fault.unwrap();
        assert_eq!((fault.thread.block[0], fault.thread.thread[0], fault.arguments), (1, 9, vec![49]));
        assert_eq!(words.iter().sum::<u32>(), 196);
    }
}

#[test]
fn the_first_lines_are_kept_in_order() {
    let program = program(|b, _| {
        let message = Message(Arc::new(|arguments| format!("{arguments:?}")));
        let (id, site) = (b.global_id(), b.site_with(Event::Line { message, is_error: false }));
        b.times(2_u32, |b, i, _| b.push(Statement::Print { arguments: vec![id, i], site }));
    });
    let (outcome, _) = run(&program, Settings { seed: 3, ..Settings::default() }, 400, 100);
    assert!(outcome.dropped_lines > 0);
    assert_eq!(outcome.lines.len() as u64 + outcome.dropped_lines, 80_000);
    assert!(outcome.lines.iter().zip(0..).all(|(line, n)| line.arguments == [n / 2, n % 2]));
}

#[test]
fn a_seed_decides_the_order_of_threads_and_blocks() {
    let program = program(|b, out| {
        let (id, ticket) = (b.global_id(), b.atomic_at(AtomicOp::Add, out, 1000_u32, &[1]));
        b.write(out, ticket, id);
    });
    for (groups, block) in [(1, 100), (100, 1)] {
        let order =
            |seed| run(&program, Settings { seed, ..Settings::default() }, groups, block).1[..100].to_vec();
        assert!(order(0).is_sorted() && !order(1).is_sorted());
        assert_eq!(order(1), order(1));
        assert_ne!(order(1), order(2));
        let mut all = order(2);
        all.sort();
        assert_eq!(all, order(0));
    }
}

#[test]
fn an_endless_loop_meets_the_step_limit() {
    finds(Finding::StepLimit, &program(|b, _| b.forever(|_, _| {})), 1000, 64);
    finds(Finding::StepLimit, &program(|b, _| b.forever(|b, _| b.sync(Scope::Block))), 1000, 2);
    let waits = program(|b, out| b.spin(1, |b| b.atomic_at(AtomicOp::Load, out, 0_u32, &[])));
    finds(Finding::StepLimit, &waits, 50, 2);
    clean(&program(|b, _| b.times(20_000_u32, |_, _, _| {})), 2, 3);
}

#[test]
fn the_first_nan_is_reported_on_request() {
    let program = program(|b, out| {
        let thread = b.thread();
        let x = b.cast(thread, Scalar::F32);
        let x = b.binary(Sub, 4.5_f32.into(), x);
        let root = b.unary(UnaryOp::Sqrt, x);
        b.write(out, thread, root);
    });
    assert!(run(&program, Settings::default(), 1, 8).0.fault.is_none());
    let (outcome, _) = run(&program, Settings { stop_at_nan: true, ..Settings::default() }, 1, 8);
    assert_eq!(outcome.fault.unwrap().text(), "the first NaN is written to `out[5]`");
}
