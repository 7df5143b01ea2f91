//! Unrolls a short loop whose counter indexes a small local array, so that the array can be promoted to
//! variables. It also unrolls a very short loop with a barrier or a warp operation, whose threads would
//! otherwise have to vote on when to leave it.
//!
//! ```text
//! for i in 0..3 { @a[i * 4] = 0 }   ─▶   @a[0] = 0; @a[4] = 0; @a[8] = 0
//! ```
//!
//! The trip count comes from interpreting the body on the constants that are known at its entry, so the shape
//! of the loop does not matter. Under `#[unroll]`, the user's word replaces these reasons.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Forwarder;
use crate::ir::{
    Block, Constant, Expr, Kernel, LabelId, Operand, SiteId, Space, Statement, Unrolling, VariableId, eval,
    walk,
};
use crate::passes::Licence;

/// A larger array would not fit in registers anyway.
const MAX_ARRAY_BYTES: u64 = 1024;
const MAX_TRIPS: usize = 64;
const MAX_STATEMENTS_A_LOOP: usize = 8_000;
const MAX_STATEMENTS_A_RUN: usize = 200_000;
/// For a loop with a barrier or a warp operation: enough for a tree over 4,096 elements.
const MAX_TRIPS_WITH_A_MEETING: usize = 12;
const MAX_STATEMENTS_WITH_A_MEETING: usize = 1_000;
const MAX_TRIPS_ON_REQUEST: usize = 1024;
const MAX_STATEMENTS_ON_REQUEST: usize = 100_000;
const MAX_SMALL_ARRAY_BYTES: u64 = 512;

/// The sizes of the larger arrays that `#[unroll(never)]` keeps in memory. An array of such a size is most likely a
/// copy of one, which is not worth its unrolling.
pub(super) fn sizes_in_memory(kernel: &Kernel) -> FxHashSet<u64> {
    let mut sizes = FxHashSet::default();
    walk::each(&kernel.body, &mut |statement| {
        if let Statement::Loop(_, body, site) = statement
            && matches!(kernel.unrolling(*site), Some(Unrolling::Never))
        {
            walk::each(body, &mut |inner| {
                let indexed = walk::address(inner).filter(|it| !it.terms.is_empty());
                let array = indexed.and_then(|it| it.known_region()).map(|it| &kernel[it]);
                let array = array.filter(|it| it.space == Space::Local && it.size > MAX_SMALL_ARRAY_BYTES);
                sizes.extend(array.map(|it| it.size));
            });
        }
    });
    sizes
}

impl Forwarder<'_> {
    /// The unrolled loop, as the body of a `Block`. `None` if unrolling is impossible or does not pay.
    pub(super) fn unroll(&mut self, label: LabelId, body: &Block, site: SiteId) -> Option<Block> {
        if self.licence != Licence::Free {
            return None;
        }
        let size = walk::size(body);
        let passes_within = |trips: usize, statements: usize| {
            let room = statements.min(MAX_STATEMENTS_A_RUN - self.unrolled);
            // A loop of `n` trips usually enters its body `n + 1` times: the last only to fail the test.
            self.count_passes(label, body, (trips + 1).min(room / size))
        };
        let passes = match self.kernel.unrolling(site) {
            Some(Unrolling::Never) => None,
            Some(Unrolling::Fully) => passes_within(MAX_TRIPS_ON_REQUEST, MAX_STATEMENTS_ON_REQUEST),
            Some(Unrolling::By(copies)) => passes_within(copies as usize, MAX_STATEMENTS_ON_REQUEST),
            None => {
                let for_array =
                    self.indexes_array(body).then(|| passes_within(MAX_TRIPS, MAX_STATEMENTS_A_LOOP));
                for_array.flatten().filter(|_| self.counter_decides_index(body)).or_else(|| {
                    let meets = body.iter().any(walk::has_meeting);
                    meets.then(|| passes_within(MAX_TRIPS_WITH_A_MEETING, MAX_STATEMENTS_WITH_A_MEETING))?
                })
            }
        }?;
        self.unrolled += passes * size;
        let copies: Block = (0..passes)
            .map(|_| {
                let (pass, mut copy) = (self.kernel.add_label(), walk::duplicate(self.kernel, body));
                walk::each_mut(&mut copy, &mut |statement| {
                    if matches!(statement, Statement::Continue(target) if *target == label) {
                        *statement = Statement::Break(pass);
                    }
                });
                Statement::Block(pass, copy)
            })
            .collect();
        self.census.add_reads(&copies);
        self.cover();
        Some(copies)
    }

    fn is_array_access(&self, statement: &Statement) -> bool {
        walk::address(statement).is_some_and(|address| {
            let region = address.known_region().map(|region| &self.kernel[region]);
            !address.terms.is_empty()
                && region.is_some_and(|it| matches!(it.space, Space::Local) && it.size <= MAX_ARRAY_BYTES)
                && region.is_some_and(|it| !self.sizes_in_memory.contains(&it.size))
        })
    }

    fn indexes_array(&self, block: &Block) -> bool {
        let mut found = false;
        walk::each(block, &mut |statement| found = found || self.is_array_access(statement));
        found
    }

    /// Whether a counter of this loop feeds an array index, or the exit test of an inner loop that indexes an
    /// array.
    fn counter_decides_index(&self, body: &Block) -> bool {
        let (mut variables, mut values) = (FxHashSet::default(), FxHashSet::default());
        walk::each(body, &mut |statement| {
            if let Statement::Set(variable, _) = *statement
                && matches!(self.content(variable), Some(Operand::Constant(start)) if start.ty.is_integer())
            {
                variables.insert(variable);
            }
        });
        let (mut inner_labels, mut decides) = (Vec::new(), false);
        walk::each(body, &mut |statement| {
            let follows = |operand| matches!(operand, Operand::Value(value) if values.contains(&value));
            if self.is_array_access(statement) {
                decides |=
                    walk::address(statement).is_some_and(|it| it.terms.iter().any(|it| follows(it.index)));
            }
            match statement {
                Statement::Loop(label, inner, _) if self.indexes_array(inner) => inner_labels.push(*label),
                Statement::If(condition, then, otherwise) if follows(*condition) => {
                    let exits = |arm: &Block| matches!(arm.last(), Some(Statement::Break(it)) if inner_labels.contains(it));
                    decides |= exits(then) || exits(otherwise);
                }
                Statement::Set(variable, operand) if follows(*operand) => drop(variables.insert(*variable)),
                Statement::Set(variable, _) => drop(variables.remove(variable)),
                Statement::Let(value, expr) => {
                    let mut inherits = matches!(expr, Expr::Get(variable) if variables.contains(variable));
                    if expr.is_pure() || self.reads_table(expr) {
                        walk::uses(statement, &mut |used| inherits |= values.contains(&used));
                    }
                    values.extend(inherits.then_some(*value));
                }
                _ => {}
            }
        });
        decides
    }

    fn reads_table(&self, expr: &Expr) -> bool {
        let Expr::Load(address, _) = expr else { return false };
        address.known_region().is_some_and(|region| matches!(self.kernel[region].space, Space::Table(_)))
    }

    /// An upper bound on how often the body is entered, if one of at most `limit` is found.
    fn count_passes(&self, label: LabelId, body: &Block, limit: usize) -> Option<usize> {
        let (values, variables) = Default::default();
        let mut rehearsal = Rehearsal { outer: self, label, values, variables, may_have_continued: false };
        (1..=limit).find(|_| {
            rehearsal.may_have_continued = false;
            rehearsal.block(body) == Some(Ending::Leaves)
        })
    }
}

#[derive(PartialEq)]
enum Ending {
    Repeats,
    Leaves,
}

/// Interprets a loop's body at compile time. `None` stands for a value that is not constant.
struct Rehearsal<'a> {
    outer: &'a Forwarder<'a>,
    label: LabelId,
    values: FxHashMap<Operand, Option<Constant>>,
    variables: FxHashMap<VariableId, Option<Constant>>,
    /// A `Continue` under an unknown condition has been passed, so the rest of the body may not run.
    may_have_continued: bool,
}

impl Rehearsal<'_> {
    fn constant(&self, operand: Operand) -> Option<Constant> {
        self.values.get(&operand).copied().unwrap_or_else(|| self.outer.substitute(operand).constant())
    }

    fn block(&mut self, block: &Block) -> Option<Ending> {
        block.iter().find_map(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Option<Ending> {
        match statement {
            Statement::Let(value, Expr::Get(variable)) => {
                let content = self.variables.get(variable).copied();
                let content = content.unwrap_or_else(|| self.outer.content(*variable)?.constant());
                self.values.insert(Operand::Value(*value), content);
            }
            Statement::Let(value, expr) => {
                let mut expr = expr.clone();
                expr.operands_mut(&mut |operand| {
                    *operand = self.constant(*operand).map_or(*operand, Into::into)
                });
                let result = eval::fold(&expr, self.outer.kernel[*value]).and_then(Operand::constant);
                self.values.insert(Operand::Value(*value), result);
            }
            Statement::Set(variable, operand) => {
                self.variables
                    .insert(*variable, self.constant(*operand).filter(|_| !self.may_have_continued));
            }
            Statement::If(condition, then, otherwise) if let Some(truth) = self.constant(*condition) => {
                return self.block(if truth.bits != 0 { then } else { otherwise });
            }
            Statement::Continue(label) if *label == self.label => return Some(Ending::Repeats),
            Statement::Break(_) | Statement::Continue(_) | Statement::Return => {
                return Some(if self.may_have_continued { Ending::Repeats } else { Ending::Leaves });
            }
            _ => walk::each(std::slice::from_ref(statement), &mut |inner| match inner {
                Statement::Set(variable, _) => drop(self.variables.insert(*variable, None)),
                Statement::Continue(label) => self.may_have_continued |= *label == self.label,
                _ => {}
            }),
        }
        None
    }
}
