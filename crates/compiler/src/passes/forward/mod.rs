//! Copy propagation, value numbering, constant folding and the removal of implied tests, all in one walk in
//! program order.
//!
//! ```text
//! $i = %a                            $i = %a
//! if Lt(%a, %n) {                    if Lt(%a, %n) {} else { return }
//!   %b = $i                     ─▶   @y[%a * 4] = 0
//!   check Lt(%b, %n)
//!   @y[%b * 4] = Mul(%a, 0)
//! } else { return }
//! ```

mod branches;
mod census;
mod knowledge;
mod peephole;
mod speculate;
mod unroll;

use std::mem;

use rustc_hash::FxHashSet;

use super::Licence;
use crate::ir::{
    Address, Block, Constant, Expr, Kernel, Operand, Scalar, SiteId, Space, Statement, ValueId, VariableId,
    walk,
};
use census::Census;
use knowledge::Knowledge;

/// Returns whether another run could simplify further.
pub fn run(kernel: &mut Kernel, licence: Licence) -> bool {
    let census = Census::take(kernel);
    let sizes_in_memory = unroll::sizes_in_memory(kernel);
    let body = mem::take(&mut kernel.body);
    let mut forwarder = Forwarder {
        kernel,
        licence,
        census,
        knowledge: Knowledge::default(),
        replacements: Vec::new(),
        assigned: Vec::new(),
        breaks: Vec::new(),
        out: Block::new(),
        unrolled: 0,
        sizes_in_memory,
        has_more: false,
    };
    forwarder.cover();
    forwarder.block(body);
    forwarder.kernel.body = forwarder.out;
    forwarder.has_more
}

/// Whether control can fall through a statement.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Goes,
    Stops,
}

struct Forwarder<'a> {
    kernel: &'a mut Kernel,
    licence: Licence,
    census: Census,
    knowledge: Knowledge,
    replacements: Vec<Option<Operand>>,
    /// The variable of every `Set` so far, on whichever path.
    assigned: Vec<VariableId>,
    /// How many `Break`s have been kept for each label.
    breaks: Vec<u32>,
    out: Block,
    /// How many statements unrolling has made.
    unrolled: usize,
    sizes_in_memory: FxHashSet<u64>,
    has_more: bool,
}

impl Forwarder<'_> {
    /// Grows the tables to cover the values, variables and labels that were added since the last call.
    fn cover(&mut self) {
        self.knowledge.cover(self.kernel);
        self.replacements.resize(self.kernel.values.len(), None);
        self.breaks.resize(self.kernel.labels as usize, 0);
    }

    fn substitute(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Value(value) => {
                self.knowledge.refine(self.replacements[value.0 as usize].unwrap_or(operand))
            }
            Operand::Constant(_) => operand,
        }
    }

    fn block(&mut self, block: Block) -> Flow {
        for statement in block {
            if self.statement(statement) == Flow::Stops {
                return Flow::Stops;
            }
        }
        Flow::Goes
    }

    fn statement(&mut self, mut statement: Statement) -> Flow {
        statement.operands_mut(&mut |operand| *operand = self.substitute(*operand));
        if let Some(address) = walk::address_mut(&mut statement) {
            fold_terms(address);
        }
        match statement {
            Statement::Let(value, expr) => self.define(value, expr),
            Statement::Set(variable, operand) => self.set(variable, operand),
            Statement::If(condition, then, otherwise) => return self.branch(condition, then, otherwise),
            Statement::Loop(label, body, site) => return self.repeat(label, body, site),
            Statement::Block(label, body) => return self.labelled(label, body),
            Statement::Check { holds, arguments, site } => return self.check(holds, arguments, site),
            Statement::Break(_) | Statement::Continue(_) | Statement::Return => {
                if let Statement::Break(label) = statement {
                    self.breaks[label.0 as usize] += 1;
                }
                self.out.push(statement);
                return Flow::Stops;
            }
            _ => self.out.push(statement),
        }
        Flow::Goes
    }

    fn check(&mut self, holds: Operand, arguments: Vec<Operand>, site: SiteId) -> Flow {
        match self.knowledge.decide(holds) {
            Some(true) => {}
            Some(false) => {
                self.out.push(Statement::Check { holds: false.into(), arguments, site });
                return Flow::Stops;
            }
            None => {
                self.out.push(Statement::Check { holds, arguments, site });
                self.knowledge.assume(self.kernel, holds, true);
            }
        }
        Flow::Goes
    }

    fn set(&mut self, variable: VariableId, operand: Operand) {
        if self.census.is_read(variable) && self.knowledge.content(variable) != Some(operand) {
            self.assigned.push(variable);
            self.knowledge.set_content(variable, Some(operand));
            self.out.push(Statement::Set(variable, operand));
        }
    }

    fn content(&self, variable: VariableId) -> Option<Operand> {
        self.knowledge.content(variable).or_else(|| {
            match self.census.only_content(variable, self.kernel)? {
                Operand::Value(value) if !self.knowledge.is_visible(value) => None,
                only => Some(self.substitute(only)),
            }
        })
    }

    fn define(&mut self, value: ValueId, mut expr: Expr) {
        let ty = self.kernel[value];
        let known = match &expr {
            &Expr::Get(variable) => {
                let content = self.content(variable);
                match content {
                    Some(_) => self.census.remove_read(variable),
                    None => self.knowledge.set_content(variable, Some(Operand::Value(value))),
                }
                content
            }
            Expr::Load(address, _) => self.load(value, address, ty),
            Expr::Atomic(..) | Expr::Warp(..) | Expr::AllAttend(_) | Expr::Returned(..) => None,
            _ => self.reduce(&mut expr, ty).or_else(|| self.earlier(value, expr.clone(), ty)),
        };
        // Not before this, or the `Get` in `x = x` would be replaced by its own value.
        if self.census.is_sole_source(value) {
            self.knowledge.make_visible(value);
        }
        match known {
            Some(_) => self.replacements[value.0 as usize] = known,
            None => self.out.push(Statement::Let(value, expr)),
        }
    }

    /// Computes a pure expression of operands that are already substituted.
    fn compute(&mut self, ty: Scalar, expr: Expr) -> Operand {
        let value = self.kernel.add_value(ty);
        self.cover();
        self.define(value, expr);
        self.substitute(Operand::Value(value))
    }

    fn earlier(&mut self, value: ValueId, expr: Expr, ty: Scalar) -> Option<Operand> {
        let first = self.knowledge.number(value, (expr, ty));
        (first != value).then_some(Operand::Value(first))
    }

    fn load(&mut self, value: ValueId, address: &Address, ty: Scalar) -> Option<Operand> {
        let space = &self.kernel[address.known_region()?].space;
        if let Space::Table(bytes) = space
            && address.terms.is_empty()
        {
            let bytes = bytes.get(usize::try_from(address.offset).ok()?..)?.get(..ty.size() as usize)?;
            return Some(Constant::read(ty, bytes).into());
        }
        let is_watched = matches!(space, Space::Buffer(_)) && self.licence != Licence::Free;
        if is_watched || !self.kernel.is_read_only(space) {
            return None;
        }
        self.earlier(value, Expr::Load(address.clone(), SiteId(0)), ty)
    }
}

/// Moves the terms whose index is constant into the offset.
fn fold_terms(address: &mut Address) {
    let Address { terms, offset, .. } = address;
    terms.retain(|term| {
        let Operand::Constant(index) = term.index else { return true };
        *offset = offset.wrapping_add(index.bits.wrapping_mul(term.stride));
        false
    });
}
