//! Counts the reads of each variable in a kernel, and finds the variables that only ever hold one value.

use crate::ir::{Constant, Expr, Kernel, Operand, Statement, ValueId, VariableId, walk};

#[derive(Clone, Copy, PartialEq)]
enum Assigned {
    Never,
    Always(Operand),
    Various,
}

pub struct Census {
    /// The reads that have not been replaced.
    reads: Vec<u32>,
    assigned: Vec<Assigned>,
    /// For each value: whether it may be all that some variable ever holds. It is then defined outside every
    /// loop.
    is_sole_source: Vec<bool>,
}

impl Census {
    pub fn take(kernel: &Kernel) -> Self {
        let mut census = Self {
            reads: vec![0; kernel.variables.len()],
            assigned: vec![Assigned::Never; kernel.variables.len()],
            is_sole_source: vec![false; kernel.values.len()],
        };
        census.block(&kernel.body, false, &mut vec![false; kernel.values.len()]);
        census
    }

    fn block(&mut self, block: &[Statement], repeats: bool, varies: &mut [bool]) {
        for statement in block {
            match statement {
                Statement::Let(value, expr) => {
                    varies[value.0 as usize] = repeats;
                    if let Expr::Get(variable) = expr {
                        self.reads[variable.0 as usize] += 1;
                    }
                }
                Statement::Set(variable, operand) => {
                    let assigned = &mut self.assigned[variable.0 as usize];
                    *assigned = match (*assigned, *operand) {
                        (_, Operand::Value(value)) if varies[value.0 as usize] => Assigned::Various,
                        (Assigned::Never, _) => Assigned::Always(*operand),
                        (Assigned::Always(earlier), _) if earlier == *operand => *assigned,
                        _ => Assigned::Various,
                    };
                    if let Assigned::Always(Operand::Value(value)) = *assigned {
                        self.is_sole_source[value.0 as usize] = true;
                    }
                }
                Statement::If(_, then, otherwise) => {
                    self.block(then, repeats, varies);
                    self.block(otherwise, repeats, varies);
                }
                Statement::Loop(_, body, _) => self.block(body, true, varies),
                Statement::Block(_, body) => self.block(body, repeats, varies),
                _ => {}
            }
        }
    }

    /// The only value that the variable is ever set to. A read before the first `Set` is unspecified, so it
    /// may give that value too.
    pub fn only_content(&self, variable: VariableId, kernel: &Kernel) -> Option<Operand> {
        match self.assigned[variable.0 as usize] {
            Assigned::Never => Some(Constant::new(kernel[variable], 0).into()),
            Assigned::Always(operand) => Some(operand),
            Assigned::Various => None,
        }
    }

    /// Whether [`Census::only_content`] may give this value.
    pub fn is_sole_source(&self, value: ValueId) -> bool {
        self.is_sole_source.get(value.0 as usize) == Some(&true)
    }

    pub fn is_read(&self, variable: VariableId) -> bool {
        self.reads[variable.0 as usize] > 0
    }

    pub fn remove_read(&mut self, variable: VariableId) {
        self.reads[variable.0 as usize] -= 1;
    }

    /// Counts the reads of statements that are new.
    pub fn add_reads(&mut self, block: &[Statement]) {
        walk::each(block, &mut |statement| {
            if let Statement::Let(_, Expr::Get(variable)) = statement {
                self.reads[variable.0 as usize] += 1;
            }
        });
    }
}
