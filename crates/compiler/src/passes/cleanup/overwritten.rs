//! Dead store elimination: removes a `Set` that another overwrites before any read or branch.
//!
//! ```text
//! $0 = %a
//! $0 = %b    ─▶   $0 = %b
//! ```

use crate::ir::{Block, Expr, Kernel, Statement, walk};

pub fn run(kernel: &mut Kernel) {
    Sweeper { set_in: vec![0; kernel.variables.len()], run: 0 }.block(&mut kernel.body);
}

struct Sweeper {
    /// For each variable, the number of the straight-line run in which a later `Set` was seen, or 0 after a
    /// read. The walk goes backwards, and `run` advances at each branch.
    set_in: Vec<u32>,
    run: u32,
}

impl Sweeper {
    fn block(&mut self, block: &mut Block) {
        self.run += 1;
        block.reverse();
        block.retain_mut(|statement| {
            match statement {
                Statement::Set(variable, _) => {
                    return std::mem::replace(&mut self.set_in[variable.0 as usize], self.run) != self.run;
                }
                Statement::Let(_, Expr::Get(variable)) => self.set_in[variable.0 as usize] = 0,
                Statement::Let(..) | Statement::Store(..) | Statement::Check { .. } => {}
                _ => {
                    walk::inner_mut(statement, |inner| self.block(inner));
                    self.run += 1;
                }
            }
            true
        });
        block.reverse();
    }
}
