//! Turns each scalar of local memory that no run-time index can reach into a variable.
//!
//! ```text
//! @local[4] = %x               $0 = %x
//! %y = @local[4]          ─▶   %y = $0
//! ```

use std::collections::BTreeSet;
use std::mem;

use rustc_hash::FxHashMap;

use super::footprint::Footprint;
use crate::ir::{Expr, Kernel, RegionId, Scalar, Space, Statement, VariableId, walk};

/// Leaves alone the `pinned` regions, and those that a call lends. Returns whether it changed anything.
pub fn run(kernel: &mut Kernel, pinned: &BTreeSet<RegionId>) -> bool {
    let mut is_open: Vec<_> =
        kernel.regions.iter().map(|region| matches!(region.space, Space::Local)).collect();
    pinned.iter().for_each(|region| is_open[region.0 as usize] = false);
    walk::calls(&kernel.body, &mut |call| call.known_regions().for_each(|id| is_open[id.0 as usize] = false));
    if !is_open.contains(&true) {
        return false;
    }

    // No load depends on a store of another type.
    let mut in_memory: Vec<Vec<(Scalar, Footprint)>> = vec![Vec::new(); is_open.len()];
    walk::each(&kernel.body, &mut |statement| {
        if let Some((address, ty)) = walk::access(kernel, statement)
            && (!address.terms.is_empty() || matches!(statement, Statement::Let(_, Expr::Atomic(..))))
            && let Some(region) = address.known_region()
        {
            let (list, entry) = (&mut in_memory[region.0 as usize], (ty, Footprint::of(address)));
            if is_open[region.0 as usize] && !list.contains(&entry) {
                list.push(entry);
            }
        }
    });

    let before = kernel.variables.len();
    let mut cells: FxHashMap<(u32, u64, Scalar), Option<VariableId>> = FxHashMap::default();
    let mut body = mem::take(&mut kernel.body);
    walk::each_mut(&mut body, &mut |statement| {
        let Some((address, ty)) = walk::access(kernel, statement) else { return };
        let Some(RegionId(region)) = address.known_region() else { return };
        if !is_open[region as usize] || !address.terms.is_empty() {
            return;
        }
        let cell = *cells.entry((region, address.offset, ty)).or_insert_with(|| {
            let footprint = Footprint::of(address);
            let stays =
                in_memory[region as usize].iter().any(|other| other.0 == ty && other.1.meets(footprint));
            (!stays).then(|| kernel.add_variable(ty))
        });
        match (cell, &mut *statement) {
            (Some(variable), Statement::Let(_, expr)) => *expr = Expr::Get(variable),
            (Some(variable), &mut Statement::Store(_, value, _)) => {
                *statement = Statement::Set(variable, value)
            }
            _ => {}
        }
    });
    kernel.body = body;
    kernel.variables.len() > before
}
