//! Drops the values and variables that nothing uses. It rewrites nothing, so it cannot undo
//! a guard that only the target needs.
//!
//! ```text
//! low = a + b; high = c + d; store low    ⇒    low = a + b; store low
//! ```

use crate::ir::{Block, Expr, Kernel, Operand, Statement, walk};

pub fn run(mut kernel: Kernel) -> Kernel {
    // Repeat until nothing changes, since a sweep may drop the last read of a variable.
    let mut was_read = Vec::new();
    loop {
        let mut is_read = vec![false; kernel.variables.len()];
        walk::each(&kernel.body, &mut |statement| {
            if let Statement::Let(_, Expr::Get(variable)) = statement {
                is_read[variable.0 as usize] = true;
            }
        });
        sweep(&mut kernel.body, &mut vec![false; kernel.values.len()], &is_read);
        if is_read == was_read {
            return kernel;
        }
        was_read = is_read;
    }
}

fn sweep(block: &mut Block, is_used: &mut [bool], is_read: &[bool]) {
    block.reverse();
    block.retain_mut(|statement| {
        let is_needed = match statement {
            Statement::Let(_, Expr::Atomic(..) | Expr::Warp(..)) => true,
            Statement::Let(value, _) => is_used[value.0 as usize],
            Statement::Set(variable, _) => is_read[variable.0 as usize],
            _ => true,
        };
        if is_needed {
            statement.blocks_mut().for_each(|inner| sweep(inner, is_used, is_read));
            statement.operands_mut(&mut |operand| {
                if let Operand::Value(value) = operand {
                    is_used[value.0 as usize] = true;
                }
            });
        }
        is_needed
    });
    block.reverse();
}
