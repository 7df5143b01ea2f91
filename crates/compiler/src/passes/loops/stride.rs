//! Unrolls a loop with a short body that loads from buffers and steps by a run-time amount, such as a
//! grid-stride loop. GPU compilers do not unroll those, so a thread would wait for each load in turn. It
//! also obeys `#[unroll(4)]` on a loop with any step.
//!
//! ```text
//! while i < end { x; i += s }   ─▶   while i + s < end { x; i += s; x; i += s }  while i < end { x; i += s }
//! ```

use super::{Counted, compute, definition, jumps};
use crate::back::WIDEST_ACCESS;
use crate::ir::{BinaryOp, Block, Expr, Kernel, Operand, Scalar, Space, Statement, Unrolling, walk};

const MAX_STATEMENTS: usize = 40;
const MAX_STATEMENTS_ON_REQUEST: usize = 8_000;
const MAX_TRIPS: u64 = 4;

pub fn run(kernel: &mut Kernel, counted: &mut Counted, before: &mut Block) {
    let Some(step) = step(kernel, counted).filter(|_| runs_through(&counted.rest)) else { return };
    let trips = match kernel.unrolling(counted.site) {
        Some(Unrolling::By(copies @ 2..))
            if copies as usize * walk::size(&counted.rest) <= MAX_STATEMENTS_ON_REQUEST =>
        {
            // The GPU's compiler must not unroll either loop again.
            counted.site = kernel.with_unrolling(counted.site, Unrolling::NEVER);
            copies.into()
        }
        None if step.constant().is_none()
            && let Some(trips) = trips(kernel, &counted.rest) =>
        {
            trips
        }
        _ => return,
    };
    let end = (1..trips).fold(counted.end, |end, _| {
        let short = compute(kernel, before, Scalar::U32, Expr::Binary(BinaryOp::Min, step, end));
        compute(kernel, before, Scalar::U32, Expr::Binary(BinaryOp::Sub, end, short))
    });

    let mut unrolled = Counted { exit: vec![Statement::Break(counted.label)], ..counted.clone() };
    let trip = [&counted.head[..], &counted.rest].concat();
    (1..trips).for_each(|_| unrolled.rest.extend(walk::duplicate(kernel, &trip)));
    unrolled.stop_at(kernel, end);
    before.extend(walk::duplicate(kernel, &[unrolled.into_loop()]));
}

/// What each trip adds to the counter, if nothing else moves it.
fn step(kernel: &Kernel, counted: &Counted) -> Option<Operand> {
    let &Expr::Get(variable) = definition(&counted.head, counted.counter)? else { return None };
    let assigned = |statement: &Statement| match *statement {
        Statement::Set(target, value) if target == variable => Some(value),
        _ => None,
    };
    let mut assignments = 0;
    walk::each(&counted.rest, &mut |statement| assignments += usize::from(assigned(statement).is_some()));
    let sum = definition(&counted.rest, counted.rest.iter().find_map(assigned)?)?;
    let step = match *sum {
        Expr::Binary(BinaryOp::Add, a, step) | Expr::Binary(BinaryOp::Add, step, a)
            if a == counted.counter =>
        {
            step
        }
        _ => return None,
    };
    let only_reads =
        |it: &Statement| matches!(it, Statement::Let(_, expr) if !matches!(expr, Expr::Atomic(..)));
    let is_fit = assignments == 1 && kernel[variable] == Scalar::U32 && counted.head.iter().all(only_reads);
    (is_fit && counted.is_fixed(step)).then_some(step)
}

fn runs_through(body: &Block) -> bool {
    let stops = |it: &Statement| jumps(it) || matches!(it, Statement::Check { .. } | Statement::Print { .. });
    !body.iter().any(|it| it.any(&mut { stops }))
}

/// The unroll factor, if above 1: enough trips to load [`WIDEST_ACCESS`] bytes of the largest element.
fn trips(kernel: &Kernel, body: &Block) -> Option<u64> {
    if walk::size(body) > MAX_STATEMENTS {
        return None;
    }
    let element_size = |statement: &Statement| {
        let Statement::Let(_, Expr::Load(address, _)) = statement else { return None };
        let region = &kernel[address.known_region()?];
        matches!(region.space, Space::Buffer(_)).then_some(region.size.max(1))
    };
    Some((WIDEST_ACCESS / body.iter().filter_map(element_size).max()?).min(MAX_TRIPS))
        .filter(|&trips| trips > 1)
}
