//! The facts that hold at one point of a kernel, with an undo log to roll them back on leaving a scope.

use rustc_hash::FxHashMap;

use crate::ir::{BinaryOp, CompareOp, Expr, Kernel, Operand, Scalar, UnaryOp, ValueId, VariableId};

/// How far [`Knowledge::decide`] looks through `!`, `&` and `|`.
const LOGIC_DEPTH: u32 = 4;

/// The outcomes that are still possible when two integers are compared, as a bit set.
type Orders = u8;
const LESS: Orders = 1;
const EQUAL: Orders = 2;
const GREATER: Orders = 4;
const ANY: Orders = LESS | EQUAL | GREATER;

#[derive(Clone, Default)]
struct Value {
    /// Kept for arithmetic only.
    definition: Option<Expr>,
    truth: Option<bool>,
    is_visible: bool,
}

enum Undo {
    Truth(ValueId),
    Visible(ValueId),
    Content(VariableId, Option<Operand>),
    Number((Expr, Scalar)),
    Order((Operand, Operand), Orders),
}

/// A point to which [`Knowledge::rewind`] can return.
#[derive(Clone, Copy)]
pub struct Mark(usize);

#[derive(Default)]
pub struct Knowledge {
    values: Vec<Value>,
    contents: Vec<Option<Operand>>,
    numbers: FxHashMap<(Expr, Scalar), ValueId>,
    orders: FxHashMap<(Operand, Operand), Orders>,
    trail: Vec<Undo>,
}

impl Knowledge {
    /// Makes room for every value and variable of the kernel.
    pub fn cover(&mut self, kernel: &Kernel) {
        self.values.resize(kernel.values.len(), Value::default());
        self.contents.resize(kernel.variables.len(), None);
    }

    pub fn mark(&self) -> Mark {
        Mark(self.trail.len())
    }

    pub fn rewind(&mut self, mark: Mark) {
        for undo in self.trail.drain(mark.0..).rev() {
            match undo {
                Undo::Truth(value) => self.values[value.0 as usize].truth = None,
                Undo::Visible(value) => self.values[value.0 as usize].is_visible = false,
                Undo::Content(variable, content) => self.contents[variable.0 as usize] = content,
                Undo::Number(key) => drop(self.numbers.remove(&key)),
                Undo::Order(pair, orders) => drop(self.orders.insert(pair, orders)),
            }
        }
    }

    pub fn content(&self, variable: VariableId) -> Option<Operand> {
        self.contents[variable.0 as usize]
    }

    pub fn set_content(&mut self, variable: VariableId, content: Option<Operand>) {
        let old = std::mem::replace(&mut self.contents[variable.0 as usize], content);
        self.trail.push(Undo::Content(variable, old));
    }

    pub fn is_visible(&self, value: ValueId) -> bool {
        self.values[value.0 as usize].is_visible
    }

    pub fn make_visible(&mut self, value: ValueId) {
        self.values[value.0 as usize].is_visible = true;
        self.trail.push(Undo::Visible(value));
    }

    pub fn definition(&self, operand: Operand) -> Option<&Expr> {
        match operand {
            Operand::Value(value) => self.values[value.0 as usize].definition.as_ref(),
            Operand::Constant(_) => None,
        }
    }

    /// The value in scope that already holds this expression, if any.
    pub fn find(&self, expr: Expr, ty: Scalar) -> Option<Operand> {
        self.numbers.get(&(expr, ty)).map(|&value| Operand::Value(value))
    }

    /// Value numbering: returns the value in scope that already holds this expression. If there is none,
    /// records `value` for it and returns that.
    pub fn number(&mut self, value: ValueId, key: (Expr, Scalar)) -> ValueId {
        let first = *self.numbers.entry(key.clone()).or_insert(value);
        if first == value {
            if !matches!(key.0, Expr::Load(..) | Expr::Math(..)) {
                self.values[value.0 as usize].definition = Some(key.0.clone());
            }
            self.trail.push(Undo::Number(key));
        }
        first
    }

    /// Replaces the operand by `true` or `false` if a branch or a check has tested this very value.
    pub fn refine(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Value(value) => match self.values[value.0 as usize].truth {
                Some(truth) => truth.into(),
                None => operand,
            },
            Operand::Constant(_) => operand,
        }
    }

    /// The truth of a condition, if the tests on the way here imply it.
    pub fn decide(&self, condition: Operand) -> Option<bool> {
        self.decide_within(condition, LOGIC_DEPTH)
    }

    fn decide_within(&self, condition: Operand, depth: u32) -> Option<bool> {
        if let Operand::Constant(constant) = self.refine(condition) {
            return Some(constant.bits != 0);
        }
        let depth = depth.checked_sub(1)?;
        match *self.definition(condition)? {
            Expr::Compare(op, a, b) => self.compare(op, a, b),
            Expr::Unary(UnaryOp::Not, a) => self.decide_within(a, depth).map(|truth| !truth),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let winner = Some(op == BinaryOp::Or);
                let (a, b) = (self.decide_within(a, depth), self.decide_within(b, depth));
                if a == winner || b == winner { winner } else { a.and(b) }
            }
            _ => None,
        }
    }

    /// The truth of a comparison, if earlier ones of the same two integers imply it.
    pub fn compare(&self, op: CompareOp, a: Operand, b: Operand) -> Option<bool> {
        let (pair, wanted) = sorted(op, a, b);
        let possible = *self.orders.get(&pair)?;
        if possible & wanted == 0 { Some(false) } else { (possible & !wanted == 0).then_some(true) }
    }

    /// Records that a condition has this truth from here on.
    pub fn assume(&mut self, kernel: &Kernel, condition: Operand, truth: bool) {
        let mut facts = vec![(condition, truth)];
        while let Some((condition, truth)) = facts.pop() {
            let Operand::Value(value) = self.refine(condition) else { continue };
            self.values[value.0 as usize].truth = Some(truth);
            self.trail.push(Undo::Truth(value));
            match self.definition(condition) {
                Some(&Expr::Unary(UnaryOp::Not, a)) => facts.push((a, !truth)),
                Some(&Expr::Binary(BinaryOp::And, a, b)) if truth => facts.extend([(a, true), (b, true)]),
                Some(&Expr::Binary(BinaryOp::Or, a, b)) if !truth => facts.extend([(a, false), (b, false)]),
                Some(&Expr::Compare(op, a, b)) if !kernel.type_of(a).is_float() => {
                    let (pair, orders) = sorted(op, a, b);
                    let possible = self.orders.entry(pair).or_insert(ANY);
                    self.trail.push(Undo::Order(pair, *possible));
                    *possible &= if truth { orders } else { !orders };
                }
                _ => {}
            }
        }
    }
}

/// The operands in canonical order, and the outcomes of comparing them for which `a op b` holds.
fn sorted(op: CompareOp, a: Operand, b: Operand) -> ((Operand, Operand), Orders) {
    let (pair, less) = if a <= b { ((a, b), LESS) } else { ((b, a), GREATER) };
    let orders = match op {
        CompareOp::Eq => EQUAL,
        CompareOp::Ne => LESS | GREATER,
        CompareOp::Lt => less,
        CompareOp::Le => less | EQUAL,
    };
    (pair, orders)
}
