//! Removes the clamp from the increment of a `step_by` loop, where the plain sum cannot wrap and only the
//! loop's test sees the counter pass the end. GPU compilers only unroll a loop whose step is the same on each
//! trip.
//!
//! ```text
//! loop {                                    loop {
//!   %i = $i                                   %i = $i
//!   if Lt(%i, %n) {} else { break }    ─▶     if Lt(%i, %n) {} else { break }
//!   $i = Add(%i, Min(%s, Sub(%n, %i)))        $i = Add(%i, %s)
//! ```

use rustc_hash::FxHashMap;

use super::analysis::analyse;
use super::graph::Input;
use super::interval::Interval;
use crate::ir::{
    BinaryOp, Block, CompareOp, Constant, Expr, Kernel, Operand, Scalar, Statement, ValueId, walk,
};

/// `input` gives each input's range over all the launches that will use this kernel.
pub fn run(kernel: &mut Kernel, input: impl Fn(Input) -> Interval) {
    let found = find(kernel);
    if found.is_empty() {
        return;
    }
    let analysis = analyse(kernel, &mut |_, _| {});
    let ranges = analysis.graph.evaluate(input);
    let operand = |value: ValueId, side: usize| ranges[analysis.values[value.0 as usize].operands[side]];
    let cannot_wrap = |it: &&Step| {
        let (counter, step) = (operand(it.sum, it.counter_side), operand(it.cap, it.step_side));
        !kernel[it.sum].is_signed() && counter.plus(step).fits(kernel[it.sum])
    };
    let sums = found.iter().filter(cannot_wrap).map(|it| (it.sum, it.plain.clone()));
    redefine(kernel, sums.collect());
}

/// Does the same where start, step and end are constants, and moves the end to just past the last
/// value. The ranges then know that the counter of `(0..32).step_by(8)` is at most 24.
pub fn run_on_constants(kernel: &mut Kernel) {
    let mut definitions = FxHashMap::default();
    for it in find(kernel) {
        let (Expr::Binary(_, counter, step), Some([start, end])) = (&it.plain, it.constant_range) else {
            continue;
        };
        let Some(step) = step.constant().map(Constant::integer).filter(|&step| step > 0 && start < end)
        else {
            continue;
        };
        let (last, ty) = (end - 1 - (end - 1 - start) % step, kernel[it.sum]);
        if (last + step).max(end - start) <= ty.range().1 {
            let test = Expr::Compare(CompareOp::Lt, *counter, Constant::new(ty, (last + 1) as u64).into());
            definitions.extend([(it.test, test), (it.sum, it.plain)]);
        }
    }
    redefine(kernel, definitions);
}

fn redefine(kernel: &mut Kernel, definitions: FxHashMap<ValueId, Expr>) {
    walk::each_mut(&mut kernel.body, &mut |statement| {
        if let Statement::Let(value, expr) = statement
            && let Some(definition) = definitions.get(value)
        {
            *expr = definition.clone();
        }
    });
}

/// A counter that is `start` plus a multiple of `step` wherever its loop's test has passed.
#[derive(Clone, Copy)]
pub struct Progression {
    pub counter: ValueId,
    pub start: Operand,
    pub step: Operand,
}

/// The progression that each loop's test guards.
pub fn progressions(kernel: &Kernel) -> FxHashMap<Operand, Progression> {
    search(kernel).progressions
}

fn find(kernel: &Kernel) -> Vec<Step> {
    search(kernel).found
}

fn search(kernel: &Kernel) -> Finder<'_> {
    let mut finder = Finder {
        types: &kernel.values,
        definitions: vec![None; kernel.values.len()],
        uses: vec![0; kernel.values.len()],
        reads: vec![0; kernel.variables.len()],
        writes: vec![0; kernel.variables.len()],
        found: Vec::new(),
        progressions: FxHashMap::default(),
    };
    walk::each(&kernel.body, &mut |statement| finder.count(statement));
    finder.search(&kernel.body);
    finder
}

/// `sum = counter + cap`, with `cap = min(step, end - counter)`.
struct Step {
    sum: ValueId,
    counter_side: usize,
    cap: ValueId,
    step_side: usize,
    plain: Expr,
    /// `counter < end`
    test: ValueId,
    /// The start and the end, if both are constants and only the step moves the counter.
    constant_range: Option<[i128; 2]>,
}

struct Finder<'a> {
    types: &'a [Scalar],
    definitions: Vec<Option<&'a Expr>>,
    uses: Vec<u32>,
    reads: Vec<u32>,
    writes: Vec<u32>,
    found: Vec<Step>,
    progressions: FxHashMap<Operand, Progression>,
}

impl<'a> Finder<'a> {
    fn count(&mut self, statement: &'a Statement) {
        walk::uses(statement, &mut |value| self.uses[value.0 as usize] += 1);
        if let Statement::Set(variable, _) = statement {
            self.writes[variable.0 as usize] += 1;
        }
        if let Statement::Let(value, expr) = statement {
            self.definitions[value.0 as usize] = Some(expr);
            if let Expr::Get(variable) = expr {
                self.reads[variable.0 as usize] += 1;
            }
        }
    }

    fn search(&mut self, block: &Block) {
        for (place, statement) in block.iter().enumerate() {
            if let Statement::Loop(_, body, _) = statement {
                let step = self.step(&block[..place], body);
                self.found.extend(step);
            }
            statement.blocks().for_each(|inner| self.search(inner));
        }
    }

    fn step(&mut self, before: &[Statement], body: &Block) -> Option<Step> {
        let [Statement::Let(read, Expr::Get(variable)), rest @ ..] = &body[..] else { return None };
        let counter = Operand::Value(*read);
        // Narrowing may have left a wide copy of the counter here, for use after the test.
        let has_copy = matches!(rest.first()?, Statement::Let(_, Expr::Cast(source)) if *source == counter);
        let [
            Statement::Let(test, Expr::Compare(CompareOp::Lt, tested, end)),
            Statement::If(condition, then, otherwise),
            rest @ ..,
        ] = &rest[usize::from(has_copy)..]
        else {
            return None;
        };
        let is_head = (*tested, *condition) == (counter, Operand::Value(*test))
            && *end != counter
            && self.definition(*end) != Some(&Expr::Cast(counter))
            && then.is_empty()
            && matches!(otherwise[..], [Statement::Break(_)]);
        let assigned = |statement: &Statement| match *statement {
            Statement::Set(target, operand) if target == *variable => Some(operand),
            _ => None,
        };
        // The counter must be initialised before each entry to the loop, and read only at the loop's top.
        let start = before.iter().rev().find_map(assigned)?;
        if !is_head || self.reads[variable.0 as usize] != 1 {
            return None;
        }
        let (sum, addends) = self.binary(rest.iter().find_map(assigned)?, BinaryOp::Add)?;
        let counter_side = addends.iter().position(|&it| it == counter)?;
        let only_steps = self.writes[variable.0 as usize] == 2;
        // A step that is a power of two keeps to its progression even if the sum wraps.
        let step = addends[1 - counter_side];
        if only_steps && step.constant().is_some_and(|step| step.bits > 1 && step.bits.is_power_of_two()) {
            self.progressions.insert(*condition, Progression { counter: *read, start, step });
        }
        let (cap, limits) = self.binary(addends[1 - counter_side], BinaryOp::Min)?;
        let is_rest =
            |it| self.binary(it, BinaryOp::Sub).is_some_and(|(_, operands)| operands == [*end, counter]);
        let step_side = 1 - limits.into_iter().position(is_rest)?;
        let plain = Expr::Binary(BinaryOp::Add, counter, limits[step_side]);
        // On a signed counter, the distance to the end may wrap.
        if only_steps && !self.types[read.0 as usize].is_signed() {
            self.progressions
                .insert(*condition, Progression { counter: *read, start, step: limits[step_side] });
        }
        let bounds = start.constant().zip(end.constant()).filter(|_| only_steps);
        let constant_range = bounds.map(|(start, end)| [start.integer(), end.integer()]);
        let step = Step { sum, counter_side, cap, step_side, plain, test: *test, constant_range };
        (self.uses[sum.0 as usize] == 1).then_some(step)
    }

    fn definition(&self, operand: Operand) -> Option<&'a Expr> {
        let Operand::Value(value) = operand else { return None };
        self.definitions[value.0 as usize]
    }

    fn binary(&self, operand: Operand, wanted: BinaryOp) -> Option<(ValueId, [Operand; 2])> {
        match (operand, self.definition(operand)?) {
            (Operand::Value(value), &Expr::Binary(op, a, b)) if op == wanted => Some((value, [a, b])),
            _ => None,
        }
    }
}
