//! Gathers large tables into one region, which WGSL binds as a buffer. A table in the source is
//! copied by each thread, and lavapipe takes seconds to compile one of a few hundred elements.
//!
//! ```text
//! load(A + 4 * i);  load(B + 8 * j)    ⇒    load(tables + 4 * i);  load(tables + size(A) + 8 * j)
//! ```

use std::collections::HashMap;

use super::{Context, WIDEST_ACCESS};
use crate::ir::{Address, Expr, Kernel, Space, Statement, walk};

/// A table of up to this many bytes stays in the source, and needs no binding.
const SMALL: usize = 256;

pub fn run(mut kernel: Kernel, context: &Context) -> Kernel {
    let mut gathered = Vec::new();
    let mut starts = HashMap::new();
    let mut gather = |statement: &mut Statement| {
        if let Statement::Let(_, Expr::Load(address, _)) = statement
            && let Some(region) = address.known_region()
            && let Space::Table(bytes) = &kernel.regions[region.0 as usize].space
            && bytes.len() > SMALL
        {
            let start = *starts.entry(bytes).or_insert_with(|| {
                let start = gathered.len();
                gathered.extend_from_slice(bytes);
                gathered.resize(gathered.len().next_multiple_of(WIDEST_ACCESS as usize), 0);
                start as u64
            });
            *address = Address { region: Address::of(context.tables).region, ..address.plus(start) };
        }
    };
    for body in kernel.functions.iter_mut().map(|function| &mut function.body).chain([&mut kernel.body]) {
        walk::each_mut(body, &mut gather);
    }
    let tables = &mut kernel.regions[context.tables.0 as usize];
    (tables.size, tables.space) = (gathered.len() as u64, Space::Table(gathered.into()));
    kernel
}
