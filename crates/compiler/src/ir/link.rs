//! Gives a simplified kernel and its functions one table of regions, so that a buffer, a table or a shared array
//! has one id everywhere. Only a caller's local memory stays [`Space::Lent`], since it differs between calls.

use std::mem;

use rustc_hash::FxHashMap;

use super::{Block, Expr, FunctionId, Kernel, RegionId, Space, Statement, walk};

/// Moves the functions' regions to the kernel, and drops the functions that nothing calls any more.
pub fn link(mut kernel: Kernel) -> Kernel {
    let mut functions = mem::take(&mut kernel.functions);
    let mut given = vec![None; functions.len()];
    note_calls(&kernel.body, &mut given);
    let mut tables = FxHashMap::default();
    for (id, function) in functions.iter_mut().enumerate().rev() {
        let Some(lent) = given[id].clone() else { continue };
        let ids = (0..).zip(mem::take(&mut function.regions)).map(|(own, region)| {
            match (&region.space, function.lent().iter().position(|it| it.0 == own)) {
                (Space::Table(bytes), _) => {
                    *tables.entry((bytes.clone(), region.align)).or_insert_with(|| kernel.add_region(region))
                }
                (Space::Lent, _) | (_, None) => kernel.add_region(region),
                (_, Some(place)) => lent[place],
            }
        });
        let ids = Vec::from_iter(ids);
        walk::regions_mut(function, &mut |region| *region = ids[region.0 as usize]);
        note_calls(&function.body, &mut given);
    }

    let mut ids = Vec::new();
    for (mut function, given) in functions.into_iter().zip(given) {
        ids.push(FunctionId(kernel.functions.len() as u32));
        if given.is_some() {
            renumber_calls(&mut function.body, &ids);
            kernel.functions.push(function);
        }
    }
    renumber_calls(&mut kernel.body, &ids);
    kernel
}

/// `simplify` has made sure that all calls of a function lend it the same regions, local memory aside.
fn note_calls(body: &Block, given: &mut [Option<Vec<RegionId>>]) {
    walk::calls(body, &mut |call| {
        given[call.function.0 as usize].get_or_insert_with(|| call.known_regions().collect());
    });
}

/// Makes each call of function `n` a call of `ids[n]`.
pub fn renumber_calls(body: &mut Block, ids: &[FunctionId]) {
    walk::each_mut(body, &mut |statement| match statement {
        Statement::Call(call) => call.function = ids[call.function.0 as usize],
        Statement::Let(_, Expr::Returned(function, _)) => *function = ids[function.0 as usize],
        _ => {}
    });
}
