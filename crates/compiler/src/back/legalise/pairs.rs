//! Computes 64-bit integers in pairs of words, on a target that lacks them or miscompiles them. A 64-bit
//! value remains only at a memory access, a bitcast of an `f64` or a product of two words, and a target that lacks
//! them has no such code left.
//!
//! ```text
//! c: u64 = a + b    ⇒    c.low = a.low + b.low;  c.high = a.high + b.high + (c.low < a.low)
//! ```

use std::collections::{HashMap, HashSet};

use super::Context;
use super::bits::product;
use super::rewrite::{Shorthand, reopen, rewrite};
use crate::ir::{
    BinaryOp, Builder, CompareOp, Expr, Kernel, Operand, Scalar, Signature, Statement, UnaryOp, ValueId,
    VariableId, WarpOp,
};

/// The low and the high word, each a `U32`.
type Pair = [Operand; 2];

#[derive(Default)]
struct Pairs {
    values: HashMap<ValueId, Pair>,
    /// The values that also exist as one 64-bit integer.
    wholes: HashSet<ValueId>,
    variables: HashMap<VariableId, [VariableId; 2]>,
}

pub fn run(kernel: Kernel, context: &Context) -> Kernel {
    let (mut b, body) = reopen(kernel);
    let zero = context.argument(&mut b, Signature::OPAQUE_ZERO);
    let mut pairs = Pairs::default();
    rewrite(b, body, |b, mut statement| match statement {
        Statement::Let(value, expr) if b.kernel[value].is_wide() && !pairs.stays_whole(&expr) => {
            let pair = pairs.compute(b, context, b.kernel[value].is_signed(), expr);
            pairs.values.insert(value, pair);
            None
        }
        Statement::Let(value, Expr::Cast(a)) if b.type_of(a).is_wide() => {
            Some(b.cast(pairs.of(a)[0], b.kernel[value]))
        }
        Statement::Let(_, Expr::Compare(op, x, y)) if b.type_of(x).is_wide() => {
            Some(compare(b, op, b.type_of(x).is_signed(), pairs.of(x), pairs.of(y)))
        }
        Statement::Set(variable, value) if b.type_of(value).is_wide() => {
            let halves = pairs.variable(b, variable);
            halves.into_iter().zip(pairs.of(value)).for_each(|(half, word)| b.set(half, word));
            None
        }
        _ => {
            statement.operands_mut(&mut |operand| *operand = pairs.whole(b, *operand));
            match statement {
                Statement::Let(value, _) if b.kernel[value].is_wide() => {
                    b.push(statement);
                    // The words are hidden, or the driver would compute on with the whole in their place.
                    pairs.values.insert(value, b.split(Operand::Value(value)).map(|word| b.or(word, zero)));
                    pairs.wholes.insert(value);
                    None
                }
                other => b.keep(other),
            }
        }
    })
}

impl Pairs {
    fn stays_whole(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Load(..) | Expr::Atomic(..) | Expr::Bitcast(_) => true,
            // `floats` hides each `f64` result with such an OR, which has no carry to miscompile.
            Expr::Binary(BinaryOp::Or, Operand::Value(a), _) => self.wholes.contains(a),
            _ => false,
        }
    }

    fn whole(&self, b: &mut Builder, operand: Operand) -> Operand {
        match operand {
            Operand::Value(value) if b.kernel[value].is_wide() && !self.wholes.contains(&value) => {
                let joined = b.join(self.values[&value]);
                b.cast(joined, b.kernel[value])
            }
            _ => operand,
        }
    }

    fn of(&self, operand: Operand) -> Pair {
        match operand {
            Operand::Constant(constant) => {
                [constant.bits as u32, (constant.bits >> 32) as u32].map(Into::into)
            }
            Operand::Value(value) => self.values[&value],
        }
    }

    fn variable(&mut self, b: &mut Builder, variable: VariableId) -> [VariableId; 2] {
        *self
            .variables
            .entry(variable)
            .or_insert_with(|| [(); 2].map(|()| b.kernel.add_variable(Scalar::U32)))
    }

    fn compute(&mut self, b: &mut Builder, context: &Context, is_signed: bool, expr: Expr) -> Pair {
        match expr {
            Expr::Get(variable) => self.variable(b, variable).map(|half| b.get(half)),
            Expr::Select(condition, x, y) => select(b, condition, self.of(x), self.of(y)),
            Expr::Cast(a) if b.type_of(a).size() == 8 => self.of(a),
            Expr::Cast(a) => {
                let high = if b.type_of(a).is_signed() { b.shr(a, 31_u32) } else { 0_u32.into() };
                [a, high].map(|word| b.cast(word, Scalar::U32))
            }
            Expr::Unary(UnaryOp::Not, a) => self.of(a).map(|word| b.not(word)),
            Expr::Unary(UnaryOp::Neg, a) => {
                binary(b, context, BinaryOp::Sub, is_signed, [0_u32.into(); 2], self.of(a))
            }
            Expr::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr), a, count) => {
                shift(b, op, is_signed, self.of(a), count)
            }
            Expr::Binary(op, x, y) => binary(b, context, op, is_signed, self.of(x), self.of(y)),
            // A second operand, which only this pass adds, picks one word of the ballot.
            Expr::Warp(WarpOp::Ballot, vote, site) => [0_u32, 1].map(|word| {
                b.compute(Scalar::U32, Expr::Warp(WarpOp::Ballot, vec![vote[0], word.into()], site))
            }),
            other => unreachable!("an earlier pass removes {other:?}"),
        }
    }
}

fn select(b: &mut Builder, condition: Operand, x: Pair, y: Pair) -> Pair {
    [0, 1].map(|i| b.select(condition, x[i], y[i]))
}

fn word_type(is_signed: bool) -> Scalar {
    if is_signed { Scalar::I32 } else { Scalar::U32 }
}

fn compare(b: &mut Builder, op: CompareOp, is_signed: bool, x: Pair, y: Pair) -> Operand {
    let by_low = b.compare(op, x[0], y[0]);
    let [x, y] = [x[1], y[1]].map(|high| b.cast(high, word_type(is_signed)));
    let (is_tied, by_high) = (b.equal(x, y), b.compare(op, x, y));
    b.select(is_tied, by_low, by_high)
}

fn binary(b: &mut Builder, context: &Context, op: BinaryOp, is_signed: bool, x: Pair, y: Pair) -> Pair {
    match op {
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => [0, 1].map(|i| b.binary(op, x[i], y[i])),
        BinaryOp::Add | BinaryOp::Sub => {
            let [low, high] = [0, 1].map(|i| b.binary(op, x[i], y[i]));
            let carries = if op == BinaryOp::Add { b.less(low, x[0]) } else { b.less(x[0], y[0]) };
            let carry = b.select(carries, 1_u32.into(), 0_u32.into());
            [low, b.binary(op, high, carry)]
        }
        BinaryOp::Mul => {
            let (first, second) = (b.mul(x[0], y[1]), b.mul(x[1], y[0]));
            let (crossed, [low, carry]) = (b.add(first, second), product(b, context, x[0], y[0]));
            [low, b.add(crossed, carry)]
        }
        BinaryOp::Min | BinaryOp::Max => {
            let is_less = compare(b, CompareOp::Lt, is_signed, x, y);
            if op == BinaryOp::Min { select(b, is_less, x, y) } else { select(b, is_less, y, x) }
        }
        other => unreachable!("an earlier pass removes {other:?}"),
    }
}

/// Shifts by the count's low five bits, then by a whole word if its sixth is set.
fn shift(b: &mut Builder, op: BinaryOp, is_signed: bool, [low, high]: Pair, count: Operand) -> Pair {
    let (within, whole) = (b.and(count, 31_u32), b.and(count, 32_u32));
    let (rest, is_far) = (b.xor(within, 31_u32), b.unequal(whole, 0_u32));
    let (from, into, back) =
        if op == BinaryOp::Shl { (low, high, BinaryOp::Shr) } else { (high, low, BinaryOp::Shl) };
    // The bits that cross into the other word. Two shifts, since a shift by 32 would act as one by 0.
    let crossing = b.binary(back, from, 1_u32.into());
    let (crossing, shifted) = (b.binary(back, crossing, rest), b.binary(op, into, within));
    let into = b.or(shifted, crossing);

    let extends = is_signed && op == BinaryOp::Shr;
    let from = b.cast(from, word_type(extends));
    let fill = if extends { b.shr(from, 31_u32) } else { 0_u32.into() };
    let [from, fill] = [b.binary(op, from, within), fill].map(|word| b.cast(word, Scalar::U32));
    let [from, into] = select(b, is_far, [fill, from], [from, into]);
    if op == BinaryOp::Shl { [from, into] } else { [into, from] }
}
