//! Unrolls a loop with a short body that loads from buffers, if it has checks or steps by a run-time amount,
//! as a grid-stride loop does. GPU compilers unroll neither, so a thread would wait for each load in turn. It
//! also unrolls one that reads a buffer in order, so that `wide_loads` can merge the loads of several trips.
//! `#[unroll(4)]` replaces these reasons.
//!
//! ```text
//! while i < end { x; i += s }   ─▶   while i + s < end { x; i += s; x; i += s }  while i < end { x; i += s }
//! ```

use super::{Counted, compute, definition};
use crate::back::WIDEST_ACCESS;
use crate::ir::{
    BinaryOp, Block, Expr, Kernel, LoopNotes, Operand, Scalar, Space, Statement, Term, Unrolling, walk,
};

const MAX_STATEMENTS: usize = 40;
const MAX_STATEMENTS_ON_REQUEST: usize = 8_000;
const MAX_TRIPS: u64 = 4;
const MAX_WIDENED_STATEMENTS: usize = 128;
/// For a loop with checks: the statements of all the copies together, and the copies.
const MAX_CHECKED_STATEMENTS: usize = 256;
const MAX_CHECKED_TRIPS: usize = 16;

/// Returns whether it unrolled the loop.
pub fn run(kernel: &mut Kernel, counted: &mut Counted, before: &mut Block) -> bool {
    let Some(step) = counted.step().filter(|&step| kernel.type_of(step) == Scalar::U32) else { return false };
    if counted.rest.iter().any(walk::jumps_out) {
        return false;
    }
    let factors = match kernel.unrolling(counted.site) {
        Some(Unrolling::By(copies))
            if copies as usize * walk::size(&counted.rest) <= MAX_STATEMENTS_ON_REQUEST =>
        {
            // The GPU's compiler must not unroll either loop again.
            let notes = LoopNotes { unrolling: Some(Unrolling::Never), ..kernel.loop_notes(counted.site) };
            counted.site = kernel.with_loop_notes(counted.site, notes);
            vec![copies.into()]
        }
        Some(_) => return false,
        None => factors(kernel, counted, step, before),
    };
    factors.iter().for_each(|&trips| unroll(kernel, counted, step, trips, |_, _| {}, before));
    !factors.is_empty()
}

/// Appends a loop that makes `trips` trips at once, for as long as that many remain. `adapt` may change the
/// statements of each, and is told its number.
pub fn unroll(
    kernel: &mut Kernel,
    counted: &Counted,
    step: Operand,
    trips: u64,
    adapt: impl Fn(u64, &mut Block),
    before: &mut Block,
) {
    let span = step.constant().and_then(|step| u32::try_from(step.bits * (trips - 1)).ok());
    let steps = span.map_or_else(|| vec![step; trips as usize - 1], |span| vec![span.into()]);
    let end = steps.into_iter().fold(counted.end, |end, step| {
        let enough = compute(kernel, before, Scalar::U32, Expr::Binary(BinaryOp::Max, end, step));
        compute(kernel, before, Scalar::U32, Expr::Binary(BinaryOp::Sub, enough, step))
    });

    let mut unrolled = Counted { exit: vec![Statement::Break(counted.label)], ..counted.clone() };
    adapt(0, &mut unrolled.rest);
    for number in 1..trips {
        let mut trip = [&counted.head[..], &counted.rest].concat();
        adapt(number, &mut trip);
        unrolled.rest.extend(walk::duplicate(kernel, &trip));
    }
    step_once(kernel, &mut unrolled);
    unrolled.stop_at(kernel, end);
    before.extend(walk::duplicate(kernel, &[unrolled.into_loop()]));
}

/// Passes the counter from copy to copy in a variable of its own, which folds away. The loop's own then only
/// moves by whole groups, and so keeps its alignment.
fn step_once(kernel: &mut Kernel, unrolled: &mut Counted) {
    let Some(&Expr::Get(counter)) = definition(&unrolled.head, unrolled.counter) else { return };
    let steps = |it: &Statement| matches!(it, Statement::Set(variable, _) if *variable == counter);
    let (Some(first), Some(last)) =
        (unrolled.rest.iter().position(steps), unrolled.rest.iter().rposition(steps))
    else {
        return;
    };
    let passing = kernel.add_variable(kernel[counter]);
    walk::rename_variables(&mut unrolled.rest[first..last], &mut |it| {
        if it == counter { passing } else { it }
    });
}

/// The unroll factor of each loop that goes before the original one.
fn factors(kernel: &Kernel, counted: &Counted, step: Operand, before: &Block) -> Vec<u64> {
    let body = &counted.rest;
    let element_size = |statement: &Statement| {
        let Statement::Let(_, Expr::Load(address, _)) = statement else { return None };
        let region = &kernel[address.known_region()?];
        matches!(region.space, Space::Buffer(_)).then_some(region.size.max(1))
    };
    let stops = |it: &Statement| matches!(it, Statement::Loop(..) | Statement::Print { .. });
    let Some(widest) = body.iter().filter_map(element_size).max() else { return Vec::new() };
    let size = walk::size(body);
    let mut factors = if body.iter().any(|it| it.any(&mut { stops })) {
        Vec::new()
    } else if body.iter().any(|it| matches!(it, Statement::Check { .. })) {
        // An atomic access keeps its place, so the trips could not overlap.
        if body.iter().any(|it| it.any(&mut |it| matches!(it, Statement::Let(_, Expr::Atomic(..))))) {
            return Vec::new();
        }
        // Short loops are common, so smaller groups take what the largest leaves.
        let most = (MAX_CHECKED_STATEMENTS / size).clamp(1, MAX_CHECKED_TRIPS).ilog2();
        (most.min(MAX_TRIPS.ilog2())..=most).rev().map(|power| 1 << power).collect()
    } else if step.constant().is_none() && size <= MAX_STATEMENTS {
        // Enough to load `WIDEST_ACCESS` bytes of the largest element.
        vec![(WIDEST_ACCESS / widest).min(MAX_TRIPS)]
    } else if step == 1_u32.into() && size <= MAX_WIDENED_STATEMENTS && starts_at_0(counted, before) {
        Vec::from_iter(body.iter().filter_map(|it| trips_in_a_wide_load(kernel, counted, it)).max())
    } else {
        Vec::new()
    };
    factors.retain(|&trips| trips > 1);
    factors
}

fn starts_at_0(counted: &Counted, before: &Block) -> bool {
    let Some(&Expr::Get(variable)) = definition(&counted.head, counted.counter) else { return false };
    let last = before.iter().rfind(|it| matches!(it, Statement::Set(target, _) if *target == variable));
    last == Some(&Statement::Set(variable, 0_u32.into()))
}

/// For a load that the counter moves along a buffer from an aligned place, the trips after which it is
/// aligned again.
fn trips_in_a_wide_load(kernel: &Kernel, counted: &Counted, statement: &Statement) -> Option<u64> {
    let Statement::Let(_, Expr::Load(address, _)) = statement else { return None };
    let space = &kernel[address.known_region()?].space;
    let stride = address.terms.iter().find(|term| term.index == counted.counter)?.stride;
    let is_aligned = |term: &Term| {
        term.index == counted.counter
            || counted.is_fixed(term.index) && term.stride.is_multiple_of(WIDEST_ACCESS)
    };
    let is_fit = matches!(space, Space::Buffer(_))
        && kernel.is_read_only(space)
        && address.terms.iter().all(is_aligned);
    (is_fit && stride < 2 * WIDEST_ACCESS)
        .then(|| (WIDEST_ACCESS >> stride.trailing_zeros().min(4)).min(MAX_TRIPS))
}
