//! Gives every address and every call constant regions.
//!
//! ```text
//! %r = Select(%c, 1, 2)        %r = Select(%c, 1, 2)
//! @%r[8] = %x             ─▶   if Lt(%r, 2) { @1[8] = %x } else { @2[8] = %x }
//! ```

use std::collections::BTreeSet;
use std::{iter, mem};

use rustc_hash::FxHashMap;

use super::points_to;
use crate::ir::{
    Block, Builder, Call, CompareOp, Constant, Expr, Kernel, Operand, Region, RegionId, Space, Statement,
    ValueId, VariableId, walk,
};

/// What to do with an address that has several candidates.
#[derive(Clone, Copy, PartialEq)]
pub enum Ambiguity {
    /// Leave it, since other passes may yet decide it.
    Keep,
    Branch,
}

/// What the pass did, and what it left.
#[derive(Default)]
pub struct Resolution {
    pub has_changed: bool,
    /// The regions that the addresses which are still unresolved may reach.
    pub reachable: BTreeSet<RegionId>,
}

pub fn run(kernel: &mut Kernel, ambiguity: Ambiguity) -> Resolution {
    let candidates = points_to::analyse(kernel);
    if candidates.is_empty() {
        return Resolution::default();
    }
    let body = mem::take(&mut kernel.body);
    let builder = Builder::new(mem::take(kernel));
    let mut resolver = Resolver { builder, candidates, ambiguity, resolution: Resolution::default() };
    resolver.block(body);
    *kernel = resolver.builder.finish();
    resolver.resolution
}

struct Resolver {
    builder: Builder,
    candidates: FxHashMap<ValueId, BTreeSet<RegionId>>,
    ambiguity: Ambiguity,
    resolution: Resolution,
}

impl Resolver {
    fn block(&mut self, block: Block) {
        let mut statements = block.into_iter().peekable();
        while let Some(mut statement) = statements.next() {
            if let Statement::Call(call) = statement {
                let is_result = |next: &Statement| matches!(next, Statement::Let(_, Expr::Returned(..)));
                self.call(call, iter::from_fn(|| statements.next_if(is_result)).collect());
                continue;
            }
            walk::inner_mut(&mut statement, |inner| {
                let outer = self.builder.open();
                self.block(mem::take(inner));
                *inner = self.builder.close(outer);
            });
            match walk::address(&statement).map(|address| address.region) {
                Some(Operand::Value(region)) => self.access(statement, region),
                _ => self.builder.push(statement),
            }
        }
    }

    /// `results` read what the call returns, and go with it into any branch.
    fn call(&mut self, mut call: Call, results: Block) {
        let mut ambiguous = None;
        for region in &mut call.regions {
            let Operand::Value(value) = *region else { continue };
            let candidates = &self.candidates[&value];
            if candidates.len() > 1 {
                ambiguous = Some(value);
                if self.ambiguity == Ambiguity::Keep {
                    self.resolution.reachable.extend(candidates);
                }
            } else {
                // Unlike an access, the call may run: the reference is that of an enum's other variant.
                let nothing = || self.builder.kernel.add_region(Region::nothing());
                *region = candidates.first().copied().unwrap_or_else(nothing).0.into();
                self.resolution.has_changed = true;
            }
        }
        let Some(id) = ambiguous.filter(|_| self.ambiguity == Ambiguity::Branch) else {
            return iter::once(Statement::Call(call)).chain(results).for_each(|it| self.builder.push(it));
        };
        self.resolution.has_changed = true;
        let (mut saves, mut reads) = (Block::new(), Block::new());
        for result in results {
            let Statement::Let(value, expr) = result else { unreachable!("a result is a value") };
            let kernel = &mut self.builder.kernel;
            let (copy, variable) = (kernel.add_value(kernel[value]), kernel.add_variable(kernel[value]));
            saves.insert(reads.len(), Statement::Let(copy, expr));
            saves.push(Statement::Set(variable, Operand::Value(copy)));
            reads.push(Statement::Let(value, Expr::Get(variable)));
        }
        let regions = Vec::from_iter(self.candidates[&id].iter().copied());
        self.call_in_branches(&call, &saves, id, &regions);
        reads.into_iter().for_each(|read| self.builder.push(read));
    }

    fn call_in_branches(&mut self, call: &Call, saves: &[Statement], id: ValueId, regions: &[RegionId]) {
        if let [only] = *regions {
            let mut call = call.clone();
            call.regions
                .iter_mut()
                .filter(|it| **it == Operand::Value(id))
                .for_each(|it| *it = only.0.into());
            let saves = walk::duplicate(&mut self.builder.kernel, saves);
            return self.block([vec![Statement::Call(call)], saves].concat());
        }
        let (low, high) = regions.split_at(regions.len() / 2);
        let is_low = self.builder.compare(CompareOp::Lt, Operand::Value(id), high[0].0.into());
        let [low, high] = [low, high].map(|half| {
            let outer = self.builder.open();
            self.call_in_branches(call, saves, id, half);
            self.builder.close(outer)
        });
        self.builder.push(Statement::If(is_low, low, high));
    }

    fn access(&mut self, statement: Statement, region: ValueId) {
        let kernel = &self.builder.kernel;
        let candidates = self.candidates[&region].iter().copied();
        let regions: Vec<_> = candidates.filter(|&region| admits(kernel, region, &statement)).collect();
        if regions.len() > 1 && self.ambiguity == Ambiguity::Keep {
            self.resolution.reachable.extend(regions);
            return self.builder.push(statement);
        }
        self.resolution.has_changed = true;
        match (&regions[..], &statement) {
            // The reference has no valid target, so this code is unreachable.
            ([], &Statement::Let(value, _)) => {
                let zero = Constant::new(kernel[value], 0).into();
                self.builder.push(Statement::Let(value, walk::copy_of(zero)));
            }
            ([], _) => {}
            (&[only], _) => self.builder.push(aimed(statement, only)),
            (_, &Statement::Let(value, _)) => {
                let ty = kernel[value];
                let result = self.builder.kernel.add_variable(ty);
                branch(&mut self.builder, &statement, region, &regions, Some(result));
                self.builder.push(Statement::Let(value, Expr::Get(result)));
            }
            _ => branch(&mut self.builder, &statement, region, &regions, None),
        }
    }
}

/// Whether the access could be valid in this region. This filters out false candidates, since the analysis
/// may mistake an ordinary `U32` for a region id.
pub fn admits(kernel: &Kernel, region: RegionId, statement: &Statement) -> bool {
    let Some((address, ty)) = walk::access(kernel, statement) else { return false };
    let region = &kernel[region];
    let is_inside =
        matches!(region.space, Space::Buffer(_)) || address.offset.saturating_add(ty.size()) <= region.size;
    is_inside
        && (matches!(statement, Statement::Let(_, Expr::Load(..))) || !kernel.is_read_only(&region.space))
}

fn aimed(mut statement: Statement, region: RegionId) -> Statement {
    if let Some(address) = walk::address_mut(&mut statement) {
        address.region = region.0.into();
    }
    statement
}

/// Bisects the sorted candidates, which keeps the nesting shallow.
fn branch(
    builder: &mut Builder,
    statement: &Statement,
    id: ValueId,
    regions: &[RegionId],
    result: Option<VariableId>,
) {
    if let [only] = *regions {
        match (aimed(statement.clone(), only), result) {
            (Statement::Let(_, expr), Some(result)) => {
                let loaded = builder.compute(builder.kernel[result], expr);
                builder.push(Statement::Set(result, loaded));
            }
            (store, _) => builder.push(store),
        }
        return;
    }
    let (low, high) = regions.split_at(regions.len() / 2);
    let is_low = builder.compare(CompareOp::Lt, Operand::Value(id), high[0].0.into());
    let [low, high] = [low, high].map(|half| builder.nested(|b| branch(b, statement, id, half, result)));
    builder.push(Statement::If(is_low, low, high));
}
