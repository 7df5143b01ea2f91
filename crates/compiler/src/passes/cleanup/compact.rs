//! Renumbers values, variables and regions, so that the tables hold only what is used.
//! Parameters and shared memory stay, used or not. Every address must have a constant region.
//!
//! ```text
//! %71 = $9
//! @5[0] = %71    ─▶   %0 = $0
//!                     @1[0] = %0
//! ```

use std::mem;

use crate::ir::{Expr, Kernel, Operand, Space, Statement, walk};

pub fn run(kernel: &mut Kernel) {
    let mut values = Table::new(mem::take(&mut kernel.values));
    let mut variables = Table::new(mem::take(&mut kernel.variables));
    let mut regions = Table::new(mem::take(&mut kernel.regions));
    for mut id in 0..regions.old.len() as u32 {
        if !matches!(regions.old[id as usize].space, Space::Local | Space::Shared | Space::Table(_)) {
            regions.renumber(&mut id);
        }
    }
    walk::regions_mut(kernel, &mut |region| regions.renumber(&mut region.0));
    walk::each_mut(&mut kernel.body, &mut |statement| {
        statement.operands_mut(&mut |operand| {
            if let Operand::Value(value) = operand {
                values.renumber(&mut value.0);
            }
        });
        match statement {
            Statement::Let(value, expr) => {
                values.renumber(&mut value.0);
                if let Expr::Get(variable) = expr {
                    variables.renumber(&mut variable.0);
                }
            }
            Statement::Set(variable, _) => variables.renumber(&mut variable.0),
            _ => {}
        }
    });
    (kernel.values, kernel.variables, kernel.regions) = (values.new, variables.new, regions.new);
}

struct Table<T> {
    old: Vec<T>,
    new: Vec<T>,
    ids: Vec<Option<u32>>,
}

impl<T: Clone> Table<T> {
    fn new(old: Vec<T>) -> Self {
        Self { ids: vec![None; old.len()], new: Vec::new(), old }
    }

    fn renumber(&mut self, id: &mut u32) {
        *id = *self.ids[*id as usize].get_or_insert_with(|| {
            self.new.push(self.old[*id as usize].clone());
            self.new.len() as u32 - 1
        });
    }
}
