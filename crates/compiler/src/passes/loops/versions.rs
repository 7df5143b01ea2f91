//! Loop versioning for narrowing. Where a loop's 64-bit variables stay small if they start small, a thread
//! tests them once and takes a copy of the loop that needs only 32 bits. A binary search between bounds that
//! come from memory is such a loop.
//!
//! ```text
//! while $high - $low > 1 { … }   ─▶   if $low <= 2³⁰ && $high <= 2³⁰ { a copy } else { the loop }
//! ```

use std::mem;

use rustc_hash::FxHashSet;

use super::counters::{count_reads, initialised, reads_in};
use crate::ir::{
    BinaryOp, Block, Builder, CompareOp, Expr, Kernel, LabelId, Operand, Scalar, Statement, VariableId, walk,
};
use crate::passes::ranges::analysis::analyse;
use crate::passes::ranges::graph::Input;
use crate::passes::ranges::interval::Interval;

const SMALL: u64 = 1 << 30;
const MAX_STATEMENTS: usize = 128;

/// A variable of a loop.
type Choice = (LabelId, VariableId);

/// `input` gives each input's range over all the launches that will use this kernel. Returns whether it made
/// any copy, which is then still to be narrowed.
pub fn run(kernel: &mut Kernel, input: impl Fn(Input) -> Interval) -> bool {
    if !kernel.any(|it| !wide_variables(kernel, it).is_empty()) {
        return false;
    }
    // A trial with every variable shows which of them gain.
    let mut trial = kernel.clone();
    let copies = version(&mut trial, &|_| true);
    let analysis = analyse(&trial, &mut |_, _| {});
    let ranges = analysis.graph.evaluate(input);
    let fits = |copy: VariableId| ranges[analysis.variables[copy.0 as usize]].fits(Scalar::U32);
    let chosen = FxHashSet::from_iter(copies.into_iter().filter_map(|(it, copy)| fits(copy).then_some(it)));
    !version(kernel, &|choice| chosen.contains(&choice)).is_empty()
}

/// The 64-bit variables that a statement sets, if it is an innermost loop that can be copied.
fn wide_variables(kernel: &Kernel, statement: &Statement) -> Vec<VariableId> {
    let Statement::Loop(_, body, _) = statement else { return Vec::new() };
    let (mut variables, mut is_innermost) = (Vec::new(), true);
    walk::each(body, &mut |inner| match *inner {
        Statement::Set(variable, _) if kernel[variable] == Scalar::U64 && !variables.contains(&variable) => {
            variables.push(variable);
        }
        Statement::Loop(..) => is_innermost = false,
        _ => {}
    });
    let is_fit = is_innermost && walk::size(body) <= MAX_STATEMENTS;
    if is_fit && !walk::has_meeting(statement) && !walk::jumps_out(statement) {
        variables
    } else {
        Vec::new()
    }
}

/// Returns the variable that stands for each chosen one in its loop's copy.
fn version(kernel: &mut Kernel, is_chosen: &dyn Fn(Choice) -> bool) -> Vec<(Choice, VariableId)> {
    let mut versioner = Versioner { is_chosen, reads: count_reads(kernel), copies: Vec::new() };
    let body = mem::take(&mut kernel.body);
    let mut b = Builder::new(mem::take(kernel));
    versioner.block(&mut b, &body);
    *kernel = b.finish();
    versioner.copies
}

struct Versioner<'a> {
    is_chosen: &'a dyn Fn(Choice) -> bool,
    reads: Vec<usize>,
    copies: Vec<(Choice, VariableId)>,
}

impl Versioner<'_> {
    fn block(&mut self, b: &mut Builder, block: &Block) {
        for (place, statement) in block.iter().enumerate() {
            let mut variables = wide_variables(&b.kernel, statement);
            if let Statement::Loop(label, body, _) = statement {
                variables.retain(|&variable| (self.is_chosen)((*label, variable)));
                if !variables.is_empty() {
                    self.version(b, block, place, (*label, body), &variables);
                    continue;
                }
            }
            let mut statement = statement.clone();
            walk::inner_mut(&mut statement, |inner| *inner = b.nested(|b| self.block(b, inner)));
            b.push(statement);
        }
    }

    /// Appends both versions of the loop at `place`.
    fn version(
        &mut self,
        b: &mut Builder,
        block: &Block,
        place: usize,
        (label, body): (LabelId, &Block),
        variables: &[VariableId],
    ) {
        let starts = Vec::from_iter(variables.iter().map(|&variable| b.get(variable)));
        let are_small =
            starts.iter().copied().chain(bounds(body, variables)).fold(true.into(), |all, value| {
                let is_small = b.compare(CompareOp::Le, value, SMALL.into());
                b.binary(BinaryOp::And, all, is_small)
            });
        let copies = Vec::from_iter(variables.iter().map(|_| b.kernel.add_variable(Scalar::U64)));
        self.copies.extend(variables.iter().map(|&variable| (label, variable)).zip(copies.iter().copied()));
        let mut copy = walk::duplicate(&mut b.kernel, &block[place..=place]);
        let copy_of = |variable| variables.iter().position(|&it| it == variable).map(|it| copies[it]);
        walk::rename_variables(&mut copy, &mut |variable| copy_of(variable).unwrap_or(variable));
        let narrow = b.nested(|b| {
            copies.iter().zip(starts).for_each(|(&copy, start)| b.push(Statement::Set(copy, start)));
            copy.into_iter().for_each(|it| b.push(it));
            for (&variable, &copy) in variables.iter().zip(&copies) {
                let is_private = reads_in(body, variable) == self.reads[variable.0 as usize]
                    && initialised(block, place, variable).is_some();
                if !is_private {
                    let last = b.get(copy);
                    b.push(Statement::Set(variable, last));
                }
            }
        });
        b.push(Statement::If(are_small, narrow, vec![block[place].clone()]));
    }
}

/// The values from outside a loop that its body compares with one of `variables`.
fn bounds(body: &Block, variables: &[VariableId]) -> Vec<Operand> {
    let (mut reads, mut own, mut bounds) = (Vec::new(), FxHashSet::default(), Vec::new());
    for statement in body {
        let Statement::Let(value, expr) = statement else { continue };
        own.insert(*value);
        match *expr {
            Expr::Get(variable) if variables.contains(&variable) => reads.push(Operand::Value(*value)),
            Expr::Compare(CompareOp::Lt | CompareOp::Le, read, Operand::Value(bound))
                if reads.contains(&read) && !own.contains(&bound) =>
            {
                bounds.push(Operand::Value(bound));
            }
            _ => {}
        }
    }
    bounds
}
