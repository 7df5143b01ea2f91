//! Moves constants out of the indices of shared and global accesses, into the address's offset. A GPU
//! compiler must assume that a 32-bit sum can wrap, so it would compute each address from scratch and never
//! merge adjacent accesses. For the same reason, the counter of an innermost loop, which may be
//! unrolled, gets a term apart from what the loop does not change.
//!
//! ```text
//! %j = Add(Mul(%i, 4), 1)
//! @a[%j * 4]                ─▶   @a[%i * 16 + 4]
//! ```

use super::analysis::Analysis;
use super::graph::Ranges;
use super::interval::Interval;
use crate::ir::{Address, BinaryOp, Expr, Kernel, Operand, Scalar, Space, Statement, Term, walk};

/// How many operations deep a constant may lie.
const DEPTH: u32 = 6;
const MAX_TERMS: usize = 4;
/// The greatest constant, and the greatest stride, in bytes.
const MAX_BYTES: u64 = 1 << 24;

/// `kernel` must be the one that was analysed, changed at most by `prune`. Every buffer must be under 4 GiB.
pub fn run(kernel: &mut Kernel, analysis: &Analysis, ranges: &Ranges) {
    let (changes, definitions) = (find_changes(kernel), vec![None; kernel.values.len()]);
    let mut splitter = Splitter { analysis, ranges, types: &kernel.values, definitions, changes };
    walk::each_mut(&mut kernel.body, &mut |statement| {
        if let Statement::Let(value, expr @ (Expr::Binary(..) | Expr::Cast(_))) = statement {
            splitter.definitions[value.0 as usize] = Some(expr.clone());
        }
        if let Some(address) = walk::address_mut(statement)
            && let Some(region) = address.known_region()
            && matches!(kernel.regions[region.0 as usize].space, Space::Buffer(_) | Space::Shared)
        {
            let mut split = Address { terms: Vec::new(), ..*address };
            address.terms.iter().for_each(|&term| splitter.add(&mut split, term, DEPTH));
            if split.terms.len() <= MAX_TERMS.max(address.terms.len()) {
                *address = split;
            }
        }
    });
}

/// How a value changes from trip to trip of the innermost loop that defines it.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    None,
    /// It is read from a variable at the loop's top.
    Counts,
    Other,
}

fn find_changes(kernel: &Kernel) -> Vec<Change> {
    let mut changes = vec![Change::None; kernel.values.len()];
    let is_loop = |it: &Statement| matches!(it, Statement::Loop(..));
    walk::each(&kernel.body, &mut |statement| {
        let Statement::Loop(_, body, _) = statement else { return };
        if walk::has_meeting(statement) || body.iter().any(|it| it.any(&mut { is_loop })) {
            return;
        }
        walk::each(body, &mut |inner| {
            let Statement::Let(value, expr) = inner else { return };
            let mut varies = !expr.is_pure() && !walk::reads_argument(kernel, expr);
            walk::uses(inner, &mut |used| varies |= changes[used.0 as usize] != Change::None);
            changes[value.0 as usize] = match expr {
                Expr::Get(_) if std::ptr::eq(inner, &body[0]) => Change::Counts,
                _ if varies => Change::Other,
                _ => Change::None,
            };
        });
    });
    changes
}

struct Splitter<'a> {
    analysis: &'a Analysis,
    ranges: &'a Ranges,
    types: &'a [Scalar],
    definitions: Vec<Option<Expr>>,
    changes: Vec<Change>,
}

impl Splitter<'_> {
    fn add(&self, address: &mut Address, term: Term, depth: u32) {
        let (terms, offset) = (address.terms.len(), address.offset);
        if let Some(bytes) = self.bytes(term.index, term.stride) {
            address.offset = offset.wrapping_add(bytes);
            return;
        }
        match self.operation(term.index).filter(|_| depth > 0) {
            Some(&Expr::Binary(BinaryOp::Add, a, b)) => {
                [a, b].into_iter().for_each(|index| self.add(address, Term { index, ..term }, depth - 1));
                if address.offset != offset || self.has_lone_counter(&address.terms[terms..]) {
                    return;
                }
                address.terms.truncate(terms);
            }
            Some(&Expr::Binary(BinaryOp::Mul, a, b)) => {
                let scaled = |(index, factor)| Some(Term { index, stride: self.bytes(factor, term.stride)? });
                if let Some(term) = scaled((a, b)).or_else(|| scaled((b, a))).filter(|term| term.stride > 0) {
                    return self.add(address, term, depth - 1);
                }
            }
            Some(&Expr::Cast(index)) => return self.add(address, Term { index, ..term }, depth - 1),
            _ => {}
        }
        address.terms.push(term);
    }

    /// Whether one of the terms is a loop's counter, and the others do not change in that loop.
    fn has_lone_counter(&self, terms: &[Term]) -> bool {
        let change = |term: &Term| match term.index {
            Operand::Value(value) => self.changes[value.0 as usize],
            Operand::Constant(_) => Change::None,
        };
        terms.iter().map(change).filter(|&it| it != Change::None).eq([Change::Counts])
    }

    /// `operand * stride`, if the operand has one value and the product is not too large.
    fn bytes(&self, operand: Operand, stride: u64) -> Option<u64> {
        let only = match operand {
            Operand::Constant(constant) => constant.bits,
            Operand::Value(value) => {
                self.ranges[self.analysis.values[value.0 as usize].result].as_point()? as u64
            }
        };
        only.checked_mul(stride).filter(|&bytes| bytes <= MAX_BYTES)
    }

    /// The definition of an index, if it does not wrap and its operands can be indices too.
    fn operation(&self, index: Operand) -> Option<&Expr> {
        let Operand::Value(value) = index else { return None };
        let id = value.0 as usize;
        let [a, b] = self.analysis.values[id].operands.map(|node| self.ranges[node]);
        self.definitions[id].as_ref().filter(|expr| match **expr {
            Expr::Cast(Operand::Value(source)) => self.types[source.0 as usize] == Scalar::U32,
            Expr::Binary(op, ..) => {
                !a.is_empty()
                    && !b.is_empty()
                    && Interval::exact(op, self.types[id], a, b).fits(self.types[id])
            }
            _ => false,
        })
    }
}
