//! How many items an iterator has.

use super::Sequence;
use crate::front::state::{Expander, Flow};
use crate::ir::{BinaryOp, CompareOp, Constant, Operand, Scalar};

impl Expander {
    /// The number of items, as a `U64` that saturates.
    pub(super) fn count(&mut self, sequence: &Sequence) -> Flow<Operand> {
        let (zero, one) = (0_u64.into(), 1_u64.into());
        Ok(match sequence {
            Sequence::Range { end: None, .. } => u64::MAX.into(),
            &Sequence::Range { start, end: Some(end), is_inclusive } => {
                let span = self.ir.binary(BinaryOp::Sub, end, start);
                let span = self.ir.cast(span, self.ir.type_of(span).unsigned());
                let mut count = self.ir.cast(span, Scalar::U64);
                if is_inclusive {
                    count = self.ir.binary(BinaryOp::Min, count, (u64::MAX - 1).into());
                    count = self.ir.binary(BinaryOp::Add, count, one);
                }
                let is_ordered = self.ir.compare(CompareOp::Le, start, end);
                self.ir.select(is_ordered, count, zero)
            }
            Sequence::Elements(memory) | Sequence::Array(memory) => memory.length(),
            Sequence::Rev(inner)
            | Sequence::Enumerate(inner)
            | Sequence::Copied(inner)
            | Sequence::Consumed(inner, _)
            | Sequence::WithRemainder(inner, _)
            | Sequence::Map(inner, _) => self.count(inner)?,
            Sequence::StepBy(inner, step) => {
                let count = self.count(inner)?;
                let mut last = self.ir.binary(BinaryOp::Sub, count, one);
                if let Some(is_saturated) = self.is_saturated(inner) {
                    last = self.ir.select(is_saturated, count, last);
                    last = self.ir.binary(BinaryOp::Div, last, *step);
                    last = self.ir.binary(BinaryOp::Min, last, (u64::MAX - 1).into());
                } else {
                    last = self.ir.binary(BinaryOp::Div, last, *step);
                }
                let steps = self.ir.binary(BinaryOp::Add, last, one);
                self.ir.binary(BinaryOp::Min, steps, count)
            }
            Sequence::Zip(a, b) => {
                let (a, b) = (self.count(a)?, self.count(b)?);
                self.ir.binary(BinaryOp::Min, a, b)
            }
            Sequence::Take(inner, limit) => {
                self.count(inner).map(|count| self.ir.binary(BinaryOp::Min, count, *limit))?
            }
            Sequence::Skip(inner, skipped) => {
                let count = self.count(inner)?;
                let mut skipped = self.ir.binary(BinaryOp::Min, count, *skipped);
                if let Some(is_saturated) = self.is_saturated(inner) {
                    let at_least_one = self.ir.binary(BinaryOp::Max, skipped, one);
                    let one_fewer = self.ir.binary(BinaryOp::Sub, at_least_one, one);
                    skipped = self.ir.select(is_saturated, one_fewer, skipped);
                }
                self.ir.binary(BinaryOp::Sub, count, skipped)
            }
            Sequence::Optional(is_some, _) => self.ir.cast(*is_some, Scalar::U64),
            Sequence::Cursor(cursor) => self.positions_left(cursor).and_then(|left| self.count(&left))?,
            Sequence::Filter(..) | Sequence::Generator(_) | Sequence::User(_) => {
                return self.refuse("a kernel does not know the length of this iterator: use `count`");
            }
        })
    }

    /// Whether there are 2⁶⁴ items, one more than `count` can say. `None` if that cannot be.
    fn is_saturated(&mut self, sequence: &Sequence) -> Option<Operand> {
        let (inner, also) = match sequence {
            &Sequence::Range { start, end: Some(end), is_inclusive: true } => {
                let ty = Some(self.ir.type_of(start)).filter(|ty| ty.bits() == 64)?;
                let (least, most) = ty.range();
                let [from, to] = [(start, least), (end, most)].map(|(end, limit)| {
                    self.ir.compare(CompareOp::Eq, end, Constant::new(ty, limit as u64).into())
                });
                return Some(self.ir.binary(BinaryOp::And, from, to));
            }
            Sequence::Rev(inner) | Sequence::Enumerate(inner) | Sequence::Map(inner, _) => {
                return self.is_saturated(inner);
            }
            Sequence::Zip(a, b) => (self.is_saturated(a)?, self.is_saturated(b)?),
            Sequence::StepBy(inner, step) => {
                (self.is_saturated(inner)?, self.ir.compare(CompareOp::Eq, *step, 1_u64.into()))
            }
            Sequence::Skip(inner, skipped) => {
                (self.is_saturated(inner)?, self.ir.compare(CompareOp::Eq, *skipped, 0_u64.into()))
            }
            _ => return None,
        };
        Some(self.ir.binary(BinaryOp::And, inner, also))
    }
}
