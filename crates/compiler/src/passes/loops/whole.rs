//! Unrolls a loop completely where the ranges allow it only a few trips. That takes in bounds which the GPU's
//! compiler does not know, such as the block size. Each copy keeps its test, for the ranges to remove.
//!
//! ```text
//! for i in (thread..512).step_by(256) { x(i) }   ─▶   x(thread); x(thread + 256)      in blocks of 256
//! ```

use std::mem;

use rustc_hash::FxHashMap;

use super::counters::initialised;
use super::{Counted, definition};
use crate::ir::{Block, Expr, Kernel, LabelId, Operand, Region, Space, Statement, Unrolling, ValueId, walk};
use crate::passes::ranges::analysis::{Analysis, analyse};
use crate::passes::ranges::graph::{Input, Ranges};
use crate::passes::ranges::interval::Interval;

const MAX_TRIPS: u64 = 32;
/// A copy that some threads skip keeps its branch, and gains little.
const MAX_UNCERTAIN_TRIPS: u64 = 2;
/// In statements, for all the copies together.
const MAX_COST: usize = 768;
/// A call of the math library is expanded in place.
const FUNCTION_COST: usize = 30;

/// The counted loops whose number of trips is known, or nearly.
pub type Trips = FxHashMap<LabelId, Bound>;

pub struct Bound {
    /// The most trips that the loop can make.
    pub most: u64,
    pub counter: ValueId,
    /// The jump that leaves it.
    exit: Block,
}

/// `input` gives each input's range over all the launches that will use this kernel.
pub fn trips(kernel: &Kernel, input: impl Fn(Input) -> Interval) -> Trips {
    let mut trips = Trips::default();
    if !kernel.any(|it| matches!(it, Statement::Loop(..))) {
        return trips;
    }
    let analysis = analyse(kernel, &mut |_, _| {});
    let ranges = analysis.graph.evaluate(input);
    let mut blocks = vec![&kernel.body];
    walk::each(&kernel.body, &mut |statement| blocks.extend(statement.blocks()));
    for block in blocks {
        trips.extend((0..block.len()).filter_map(|place| bound(kernel, &analysis, &ranges, block, place)));
    }
    trips
}

fn bound(
    kernel: &Kernel,
    analysis: &Analysis,
    ranges: &Ranges,
    block: &Block,
    place: usize,
) -> Option<(LabelId, Bound)> {
    let counted = Counted::of(kernel, &block[place], &mut Block::new())?;
    if let Some(Unrolling::By(_) | Unrolling::Never) = kernel.unrolling(counted.site) {
        return None;
    }
    let (Operand::Constant(step), Operand::Value(counter)) = (counted.step()?, counted.counter) else {
        return None;
    };
    let &Expr::Get(variable) = definition(&counted.head, counted.counter)? else { return None };
    let start = match block[initialised(block, place, variable)?.start] {
        Statement::Set(_, Operand::Constant(start)) => Interval::point(start.integer()),
        Statement::Set(_, Operand::Value(start)) => ranges[analysis.values[start.0 as usize].result],
        _ => return None,
    };
    let end = ranges[analysis.values[counted.test.0 as usize].operands[1]];
    let (ty, step) = (step.ty, step.integer());
    if step <= 0 || start.is_empty() || end.is_empty() || end.hi - 1 + step > ty.range().1 {
        return None;
    }
    let trips = |start: i128, end: i128| (((end - start).max(0) + step - 1) / step) as u64;
    let (least, most) = (trips(start.hi, end.lo), trips(start.lo, end.hi));
    (most - least <= MAX_UNCERTAIN_TRIPS)
        .then_some((counted.label, Bound { most, counter, exit: counted.exit }))
}

/// Returns whether it unrolled anything.
pub fn run(kernel: &mut Kernel, trips: &Trips) -> bool {
    let mut body = mem::take(&mut kernel.body);
    let has_changed = unroll(kernel, &mut body, trips);
    kernel.body = body;
    has_changed
}

/// Inner loops come first. A loop around one that remains would gain nothing.
fn unroll(kernel: &mut Kernel, block: &mut Block, trips: &Trips) -> bool {
    let mut has_changed = false;
    for statement in block {
        walk::inner_mut(statement, |inner| has_changed |= unroll(kernel, inner, trips));
        if let Statement::Loop(label, body, _) = statement
            && let Some(Bound { most: most @ ..=MAX_TRIPS, exit, .. }) = trips.get(label)
            && cost(body).is_some_and(|cost| cost * *most as usize <= MAX_COST)
            && !touches_a_large_local(kernel, body)
        {
            let copies = (0..*most).flat_map(|_| walk::duplicate(kernel, body)).chain(exit.clone()).collect();
            (*statement, has_changed) = (Statement::Block(*label, copies), true);
        }
    }
    has_changed
}

/// Constant indices would not bring such an array into registers.
fn touches_a_large_local(kernel: &Kernel, body: &Block) -> bool {
    let is_large = |region: &Region| region.space == Space::Local && region.size > Region::REGISTER_BYTES;
    let mut touches = |it: &Statement| {
        walk::address(it).and_then(|address| address.known_region()).is_some_and(|id| is_large(&kernel[id]))
    };
    body.iter().any(|statement| statement.any(&mut touches))
}

fn cost(body: &Block) -> Option<usize> {
    let mut cost = Some(0);
    walk::each(body, &mut |statement| {
        cost = match statement {
            Statement::Loop(..) | Statement::Print { .. } => None,
            Statement::Let(_, Expr::Math(..)) => cost.map(|it| it + FUNCTION_COST),
            _ => cost.map(|it| it + 1),
        };
    });
    cost
}
