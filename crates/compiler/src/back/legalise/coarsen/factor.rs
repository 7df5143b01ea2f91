//! Chooses the coarsening factor: the largest that is correct, and the one that is likely fastest.

use std::collections::HashSet;

use crate::back::legalise::WIDEST_ACCESS;
use crate::back::legalise::features::needs_warps;
use crate::back::legalise::uniformity::has_barrier;
use crate::back::{Dialect, Target};
use crate::ir::{Expr, Kernel, Operand, Space, Statement, walk};

const MOST_BLOCKS: u32 = 8;
/// Limits register pressure: each load holds a register while it is in flight.
const MOST_LOADS: u64 = 32;
/// In statements. A longer kernel already hides latency behind the work of other warps, and several copies of
/// it would run short of registers.
const MOST_COST: usize = 256;
const FUNCTION_COST: usize = 30;

/// The largest factor that keeps the kernel's meaning, and whose shared memory fits every device of the
/// dialect.
pub fn most(kernel: &Kernel, target: &Target) -> u32 {
    let is_atomic = |statement: &Statement| matches!(statement, Statement::Let(_, Expr::Atomic(..)));
    let is_excluded = kernel.any(|statement| match statement {
        // A loop with an atomic may spin on a block that is merged with its own, and would deadlock.
        Statement::Loop(..) => target.quirks.caps_loops || statement.any(&mut { is_atomic }),
        Statement::Fence(_) => true,
        // A lane that has moved on to the next block would exchange values with lanes that have not.
        _ => needs_warps(statement),
    });
    if is_excluded {
        return 1;
    }
    let shared = kernel.regions.iter().filter(|region| region.space == Space::Shared);
    let bytes: u64 = shared.map(|region| region.size.next_multiple_of(region.align.max(WIDEST_ACCESS))).sum();
    // Without a barrier, one block's accesses to shared memory would race with the next one's.
    if bytes > 0 && !kernel.body.iter().any(has_barrier) {
        return 1;
    }
    let room: u64 = if target.dialect == Dialect::Wgsl { 16 << 10 } else { 32 << 10 };
    (room / bytes.max(1)).min(MOST_BLOCKS.into()) as u32
}

/// The best factor for a kernel that only streams through memory, directly or by way of a shared tile, and
/// 1 for any other. Bandwidth saturates once a thread moves [`WIDEST_ACCESS`] bytes of each buffer.
pub fn best(kernel: &Kernel, target: &Target) -> u32 {
    let (mut cost, mut loads, mut widest, mut streams) = (0, 0, 0, true);
    let (mut stored, mut has_tile) = (0, false);
    walk::each(&kernel.body, &mut |statement| {
        cost += if matches!(statement, Statement::Let(_, Expr::Math(..))) { FUNCTION_COST } else { 1 };
        match statement {
            Statement::Let(_, Expr::Load(address, _)) | Statement::Store(address, ..)
                if !address.terms.is_empty() =>
            {
                let Some(region) = address.known_region().map(|region| &kernel[region]) else { return };
                streams &= region.space != Space::Local;
                has_tile |= region.space == Space::Shared;
                if let Space::Buffer(_) = region.space {
                    widest = region.size.max(widest);
                    loads += u64::from(matches!(statement, Statement::Let(..)));
                    if let Statement::Store(_, value, _) = statement {
                        stored += kernel.type_of(*value).size();
                    }
                }
            }
            Statement::Loop(..) | Statement::Let(_, Expr::Atomic(..)) => streams = false,
            _ => {}
        }
    });
    // `min_blocks` caps the registers of a thread, so several copies of the body would spill.
    if !streams || cost > MOST_COST || widest == 0 || target.min_blocks.is_some() || loads_by_data(kernel) {
        return 1;
    }
    // A kernel with a tile often gives each thread several elements already.
    let moved = if has_tile { widest.max(stored) } else { widest };
    1 << WIDEST_ACCESS.div_ceil(moved).min(MOST_LOADS / loads.max(1)).max(1).ilog2()
}

/// Whether a branch on loaded data guards further loads or checks. Merged blocks would seldom take the same
/// side.
fn loads_by_data(kernel: &Kernel) -> bool {
    let (mut values, mut variables, mut found) = (HashSet::new(), HashSet::new(), false);
    let is_element =
        |it: &Statement| matches!(it, Statement::Let(_, Expr::Load(at, _)) if !at.terms.is_empty());
    walk::each(&kernel.body, &mut |statement| {
        let mut follows = is_element(statement);
        statement.clone().operands_mut(&mut |operand| follows |= values.contains(operand));
        match *statement {
            Statement::Let(value, Expr::Get(variable)) if variables.contains(&variable) => {
                values.insert(Operand::Value(value));
            }
            Statement::Let(value, _) if follows => _ = values.insert(Operand::Value(value)),
            Statement::Set(variable, _) if follows => _ = variables.insert(variable),
            Statement::If(..) if follows => {
                found |= statement.any(&mut |it| is_element(it) || matches!(it, Statement::Check { .. }));
            }
            _ => {}
        }
    });
    found
}
