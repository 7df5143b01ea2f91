//! Drops the values that nothing uses. Unlike `passes::tidy` it rewrites nothing, so it cannot undo
//! a guard that only the target needs.
//!
//! ```text
//! low = a + b; high = c + d; store low    ⇒    low = a + b; store low
//! ```

use crate::ir::{Block, Expr, Kernel, Operand, Statement};

pub fn run(mut kernel: Kernel) -> Kernel {
    sweep(&mut kernel.body, &mut vec![false; kernel.values.len()]);
    kernel
}

fn sweep(block: &mut Block, is_used: &mut [bool]) {
    block.reverse();
    block.retain_mut(|statement| {
        if let Statement::Let(value, expr) = statement
            && !is_used[value.0 as usize]
            && !matches!(expr, Expr::Atomic(..) | Expr::Warp(..))
        {
            return false;
        }
        statement.blocks_mut().for_each(|inner| sweep(inner, is_used));
        statement.operands_mut(&mut |operand| {
            if let Operand::Value(value) = operand {
                is_used[value.0 as usize] = true;
            }
        });
        true
    });
    block.reverse();
}
