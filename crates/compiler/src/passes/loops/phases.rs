//! Unrolls a loop of barriers that takes turns between a few buffers, so that each copy knows its own.
//!
//! ```text
//! for i in 0..n { x(i % 2); barrier }   ─▶   while i + 1 < n { x(0); barrier; x(1); barrier }  while i < n { … }
//! ```

use rustc_hash::FxHashSet;

use super::counters::initialised;
use super::{Counted, compute, definition, stride};
use crate::ir::{BinaryOp, Block, Builtin, Expr, Kernel, Operand, Scalar, Statement, ValueId, walk};

const PERIODS: std::ops::RangeInclusive<u64> = 2..=4;
/// For all the copies together.
const MAX_STATEMENTS: usize = 512;
/// Neither the counter nor what is added to it exceeds this in the unrolled loop, so no sum wraps.
const MAX_COUNT: u32 = 1 << 30;

/// `value` is `(counter + offset) % period`.
struct Phase {
    value: ValueId,
    offset: i64,
    period: u64,
}

/// `None` if it leaves the loop alone. `uniform` holds the values that all threads of a block agree on.
pub fn run(
    kernel: &mut Kernel,
    counted: &Counted,
    uniform: &FxHashSet<ValueId>,
    before: &mut Block,
) -> Option<()> {
    let step = counted.step()?.constant().filter(|it| it.ty == Scalar::U32 && it.bits == 1)?;
    let start = start_of(counted, before)?;
    // Threads that made different numbers of trips would wait in different copies.
    let is_uniform = !matches!(counted.end, Operand::Value(end) if !uniform.contains(&end));
    let mut phases = phases(counted);
    let period = phases.iter().map(|it| it.period).max()?;
    phases.retain(|it| period.is_multiple_of(it.period) && start + it.offset >= 0);
    let is_small = period as usize * walk::size(&counted.rest) <= MAX_STATEMENTS;
    if !is_uniform
        || !is_small
        || kernel.unrolling(counted.site).is_some()
        || counted.rest.iter().any(walk::jumps_out)
    {
        return None;
    }

    let end =
        compute(kernel, before, Scalar::U32, Expr::Binary(BinaryOp::Min, counted.end, MAX_COUNT.into()));
    let fix_phases = |trip: u64, body: &mut Block| {
        walk::each_mut(body, &mut |statement| {
            if let Statement::Let(value, expr) = statement
                && let Some(phase) = phases.iter().find(|it| it.value == *value)
            {
                let remainder = ((start + phase.offset) as u64 + trip) % phase.period;
                *expr = walk::copy_of((remainder as u32).into());
            }
        });
    };
    stride::unroll(kernel, &Counted { end, ..counted.clone() }, step.into(), period, fix_phases, before);
    Some(())
}

fn start_of(counted: &Counted, before: &Block) -> Option<i64> {
    let &Expr::Get(variable) = definition(&counted.head, counted.counter)? else { return None };
    match before[initialised(before, before.len(), variable)?.start] {
        Statement::Set(_, Operand::Constant(start)) => Some(start.bits as i64),
        _ => None,
    }
}

fn phases(counted: &Counted) -> Vec<Phase> {
    let (mut offsets, mut phases) = (vec![(counted.counter, 0)], Vec::new());
    walk::each(&counted.rest, &mut |statement| {
        let &Statement::Let(value, Expr::Binary(op, a, Operand::Constant(b))) = statement else { return };
        let Some(&(_, offset)) = offsets.iter().find(|(it, _)| *it == a) else { return };
        let added = i64::from(b.bits as i32);
        match op {
            BinaryOp::Add => offsets.push((Operand::Value(value), offset + added)),
            BinaryOp::Sub => offsets.push((Operand::Value(value), offset - added)),
            BinaryOp::Rem => phases.push(Phase { value, offset, period: b.bits }),
            BinaryOp::And if (b.bits + 1).is_power_of_two() => {
                phases.push(Phase { value, offset, period: b.bits + 1 })
            }
            _ => {}
        }
    });
    phases.retain(|it| PERIODS.contains(&it.period) && it.offset <= MAX_COUNT.into());
    phases
}

/// The values that follow from the arguments, the grid and the block's id alone.
pub fn uniform_values(kernel: &Kernel) -> FxHashSet<ValueId> {
    let mut uniform = FxHashSet::default();
    walk::each(&kernel.body, &mut |statement| {
        let Statement::Let(value, expr) = statement else { return };
        let mut is_uniform = match expr {
            Expr::Builtin(Builtin::LocalId(_) | Builtin::Lane) | Expr::Parameter(_) => false,
            _ => expr.is_pure() || walk::reads_argument(kernel, expr),
        };
        walk::uses(statement, &mut |used| is_uniform &= uniform.contains(&used));
        uniform.extend(is_uniform.then_some(*value));
    });
    uniform
}
