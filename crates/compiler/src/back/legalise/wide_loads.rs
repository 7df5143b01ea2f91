//! Shows the GPU's compiler which accesses to neighbouring elements of a buffer it can merge. It needs them
//! side by side, and their alignment in the type of the pointer, which `memory` takes from the strides.
//!
//! ```text
//! for j in (0..n).step_by(4) {                 for j in (0..n).step_by(4) {
//!   a = x[j]; if a > 0 { … }; b = x[j + 1]  ⇒    a = x[(j >> 2) * 4]; b = x[(j >> 2) * 4 + 1]; if a > 0 { … }
//! ```

use std::collections::HashMap;
use std::mem;

use super::WIDEST_ACCESS;
use super::rewrite::{Shorthand, reopen};
use crate::ir::{
    Address, BinaryOp, Block, Builder, Expr, Kernel, Operand, Space, Statement, Term, VariableId, walk,
};

/// More trailing zeros than this make no access wider.
const ENOUGH: u32 = WIDEST_ACCESS.ilog2();

pub fn run(kernel: Kernel) -> Kernel {
    let (mut b, body) = reopen(kernel);
    Zeros::default().block(&mut b, body);
    b.finish()
}

/// How many trailing zeros each integer is known to have.
#[derive(Default)]
struct Zeros {
    values: HashMap<Operand, u32>,
    /// At the current point.
    variables: HashMap<VariableId, u32>,
}

/// The accesses that one wide access might serve.
type Neighbours = (Operand, Vec<Term>, u64);

fn neighbours(kernel: &Kernel, address: &Address) -> Option<Neighbours> {
    let region = &kernel[address.known_region()?];
    (matches!(region.space, Space::Buffer(_)) && region.align >= WIDEST_ACCESS)
        .then(|| (address.region, address.terms.clone(), address.offset / WIDEST_ACCESS))
}

impl Zeros {
    fn of(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Constant(constant) => constant.bits.trailing_zeros().min(ENOUGH),
            Operand::Value(_) => self.values.get(&operand).copied().unwrap_or(0),
        }
    }

    fn of_expr(&self, kernel: &Kernel, expr: &Expr) -> u32 {
        use BinaryOp::{Add, And, Max, Min, Mul, Or, Shl, Sub, Xor};
        match *expr {
            Expr::Get(variable) => self.variables.get(&variable).copied().unwrap_or(0),
            Expr::Cast(a) if kernel.type_of(a).is_integer() => self.of(a),
            Expr::Binary(Add | Sub | Or | Xor | Min | Max, a, b) | Expr::Select(_, a, b) => {
                self.of(a).min(self.of(b))
            }
            Expr::Binary(And, a, b) => self.of(a).max(self.of(b)),
            Expr::Binary(Mul, a, b) => (self.of(a) + self.of(b)).min(ENOUGH),
            Expr::Binary(Shl, a, Operand::Constant(count)) => {
                (self.of(a) + count.bits as u32 % kernel.type_of(a).bits()).min(ENOUGH)
            }
            _ => 0,
        }
    }

    /// Lowers what is known of the variables that a compound statement sets, until it holds throughout.
    fn settle(&mut self, kernel: &Kernel, compound: &Statement) {
        let mut has_changed = true;
        while mem::take(&mut has_changed) {
            walk::each(std::slice::from_ref(compound), &mut |statement| match *statement {
                Statement::Let(value, ref expr) => self.define(kernel, Operand::Value(value), expr),
                Statement::Set(variable, value) => {
                    let zeros = self.of(value);
                    if let Some(known) = self.variables.get_mut(&variable).filter(|known| zeros < **known) {
                        (*known, has_changed) = (zeros, true);
                    }
                }
                _ => {}
            });
        }
    }

    fn define(&mut self, kernel: &Kernel, value: Operand, expr: &Expr) {
        if kernel.type_of(value).is_integer() {
            self.values.insert(value, self.of_expr(kernel, expr));
        }
    }

    fn block(&mut self, b: &mut Builder, block: Block) {
        let mut counts = HashMap::<_, usize>::new();
        for key in block.iter().filter_map(|it| neighbours(&b.kernel, walk::address(it)?)) {
            *counts.entry(key).or_default() += 1;
        }
        let mut shifted = HashMap::new();
        for mut statement in side_by_side(&b.kernel, block) {
            match statement {
                Statement::Let(value, ref expr) => self.define(&b.kernel, Operand::Value(value), expr),
                Statement::Set(variable, value) => _ = self.variables.insert(variable, self.of(value)),
                Statement::If(..) | Statement::Loop(..) | Statement::Block(..) => {
                    self.settle(&b.kernel, &statement);
                    walk::inner_mut(&mut statement, |inner| {
                        let mut assigned = Vec::new();
                        walk::each(inner, &mut |it| {
                            if let Statement::Set(variable, _) = *it {
                                assigned
                                    .push((variable, self.variables.get(&variable).copied().unwrap_or(0)));
                            }
                        });
                        *inner = b.nested(|b| self.block(b, mem::take(inner)));
                        self.variables.extend(assigned);
                    });
                }
                _ => {}
            }
            if let Some(address) = walk::address_mut(&mut statement)
                && neighbours(&b.kernel, address).is_some_and(|key| counts[&key] > 1)
            {
                for term in &mut address.terms {
                    let by = self.of(term.index).min(ENOUGH.saturating_sub(term.stride.trailing_zeros()));
                    if by > 0 {
                        let index = *shifted.entry((term.index, by)).or_insert_with(|| b.shr(term.index, by));
                        *term = Term { index, stride: term.stride << by };
                    }
                }
            }
            b.push(statement);
        }
    }
}

/// Moves each load of a read-only buffer up to its first neighbour, unless a thread may leave in between.
fn side_by_side(kernel: &Kernel, block: Block) -> impl Iterator<Item = Statement> + use<> {
    let (mut groups, mut places) = (Vec::<Block>::new(), HashMap::new());
    for statement in block {
        let mut place = groups.len();
        if let Statement::Let(_, Expr::Load(address, _)) = &statement
            && address.known_region().is_some_and(|region| kernel.is_read_only(&kernel[region].space))
            && let Some(key) = neighbours(kernel, address)
        {
            place = *places.entry(key).or_insert(place);
        } else if walk::jumps_out(&statement)
            || statement.any(&mut |it| matches!(it, Statement::Loop(..) | Statement::Call(_)))
        {
            places.clear();
        }
        match groups.get_mut(place) {
            Some(group) => group.push(statement),
            None => groups.push(vec![statement]),
        }
    }
    groups.into_iter().flatten()
}
