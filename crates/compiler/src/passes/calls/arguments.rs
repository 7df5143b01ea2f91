//! Interprocedural constant propagation: replaces a parameter that every call gives the same constant, or the length
//! of the same buffer. A slice that is a whole buffer then has its checks proven as in the kernel.
//!
//! ```text
//! call 0(0, Length(@x); @x)     %start = Parameter(0)          %start = 0
//!                               %length = Parameter(1)    ─▶   %length = Length(@0)
//! ```

use std::mem;

use rustc_hash::FxHashMap;

use crate::ir::{Constant, Expr, Kernel, Operand, Statement, walk};
use crate::passes::{Licence, converge};

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    Constant(Constant),
    /// Of the region at this place among those that are lent.
    Length(usize),
    Various,
}

/// Optimises each function, callers first. The kernel's own body must be optimised already.
pub fn propagate(kernel: &mut Kernel) {
    let mut known = vec![None; kernel.functions.len()];
    note_calls(kernel, &mut known);
    for (id, function) in kernel.functions.iter_mut().enumerate().rev() {
        let Some(arguments) = known[id].take() else { continue };
        let lent = function.lent().to_vec();
        walk::each_mut(&mut function.body, &mut |statement| {
            if let Statement::Let(_, expr) = statement
                && let Expr::Parameter(place) = *expr
            {
                match arguments[place as usize] {
                    Argument::Constant(constant) => *expr = walk::copy_of(constant.into()),
                    Argument::Length(place) => *expr = Expr::Length(lent[place]),
                    Argument::Various => {}
                }
            }
        });
        mem::swap(&mut function.sites, &mut kernel.sites);
        converge(function, Licence::Free);
        mem::swap(&mut function.sites, &mut kernel.sites);
        note_calls(function, &mut known);
    }
}

fn note_calls(caller: &Kernel, known: &mut [Option<Vec<Argument>>]) {
    let mut lengths = FxHashMap::default();
    walk::each(&caller.body, &mut |statement| match statement {
        Statement::Let(value, Expr::Length(region)) => _ = lengths.insert(*value, &caller[*region].space),
        Statement::Call(call) => {
            let own = call.arguments.iter().map(|argument| match argument {
                Operand::Constant(constant) => Argument::Constant(*constant),
                Operand::Value(value) => lengths
                    .get(value)
                    .and_then(|&buffer| call.known_regions().position(|lent| caller[lent].space == *buffer))
                    .map_or(Argument::Various, Argument::Length),
            });
            let common = known[call.function.0 as usize].get_or_insert_with(|| own.clone().collect());
            common
                .iter_mut()
                .zip(own)
                .filter(|(common, own)| **common != *own)
                .for_each(|(it, _)| *it = Argument::Various);
        }
        _ => {}
    });
}
