//! The item at a position, after whatever std makes and drops on its way there.
//!
//! Positions count from the front, and are asked for one after the other from one end. So the position alone
//! tells what has been passed over since the last one.

use super::specialisation::Access;
use super::{End, Sequence};
use crate::front::Options;
use crate::front::effects::Effects;
use crate::front::state::{Expander, Flow, Stop};
use crate::front::value::{Place, Value};
use crate::ir::{BinaryOp, CompareOp, Constant, Operand, Scalar};
use crate::syntax::PointerKind;

impl Expander {
    /// Finds out which closures have effects, if the chain may pass over items.
    pub(super) fn find_effects(&mut self, sequence: &Sequence) -> Flow<()> {
        if !sequence.any(&Sequence::passes_over_items) {
            return Ok(());
        }
        self.find_all_effects(sequence)
    }

    pub(super) fn find_all_effects(&mut self, sequence: &Sequence) -> Flow<()> {
        // The answer must not depend on the device, nor on the checks that only `check` adds.
        let options = std::mem::take::<Options>(&mut self.options);
        let result = self.try_closures(sequence);
        self.options = options;
        result
    }

    /// Expands each closure for an unknown item, and throws the code away.
    fn try_closures(&mut self, sequence: &Sequence) -> Flow<()> {
        sequence.inputs().try_for_each(|input| self.try_closures(input))?;
        let Sequence::Map(inner, mapping) = sequence else { return Ok(()) };
        // `chunks` and `windows` are the library's maps over a range, whose checks always hold.
        let is_source = matches!(**inner, Sequence::Range { .. })
            && matches!(&mapping.closure, Value::Closure(closure) if closure.frame.function.is_builtin);
        if is_source || mapping.has_effects.get().is_some() {
            return Ok(());
        }
        let (_, effects) = self.nested(|this| {
            let position = this.ir.kernel.add_variable(Scalar::U64);
            let position = this.ir.get(position);
            let item = this.item(inner, position, End::Front)?;
            let start = this.next_ids();
            let (block, _) = this.nested(|this| this.transform(sequence, item))?;
            Ok(Effects::of(&block, start))
        })?;
        mapping.has_effects.get_or_init(|| effects.is_some_and(Effects::any));
        Ok(())
    }

    /// Makes and drops the items in `start..stop`, if that has an effect.
    pub(super) fn pass_over(
        &mut self,
        sequence: &Sequence,
        start: Operand,
        stop: Operand,
        end: End,
    ) -> Flow<()> {
        if !sequence.has_effects() {
            return Ok(());
        }
        self.progression(None, (start, stop), None, &mut |this, mut position, _| {
            if end == End::Back {
                let done = this.ir.binary(BinaryOp::Sub, position, start);
                position = this.nth_from_back(stop, done);
            }
            this.item(sequence, position, end).map(drop)
        })
    }

    fn nth_from_back(&mut self, count: Operand, nth: Operand) -> Operand {
        let last = self.ir.binary(BinaryOp::Sub, count, 1_u64.into());
        self.ir.binary(BinaryOp::Sub, last, nth)
    }

    pub(super) fn only_if(&mut self, holds: Operand, then: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        self.branch(holds, |this| then(this).map(|()| Value::unit()), |_| Ok(Value::unit())).map(drop)
    }

    /// What the last adapter drops before it gives the item at `position`.
    fn catch_up(&mut self, sequence: &Sequence, position: Operand, end: End) -> Flow<()> {
        let (zero, one) = (0_u64.into(), 1_u64.into());
        match (sequence, end) {
            (Sequence::Skip(inner, skipped), End::Front) => {
                let is_first = self.ir.compare(CompareOp::Eq, position, zero);
                self.only_if(is_first, |this| this.pass_over(inner, zero, *skipped, end))
            }
            (Sequence::StepBy(inner, step), End::Front) => {
                let wanted = self.ir.binary(BinaryOp::Mul, position, *step);
                let gap = self.ir.binary(BinaryOp::Sub, *step, one);
                let gap = self.ir.binary(BinaryOp::Min, gap, wanted);
                let start = self.ir.binary(BinaryOp::Sub, wanted, gap);
                self.pass_over(inner, start, wanted, end)
            }
            (Sequence::StepBy(inner, step), End::Back) => {
                let (wanted, count) = (self.ir.binary(BinaryOp::Mul, position, *step), self.count(inner)?);
                let left = self.ir.binary(BinaryOp::Sub, count, wanted);
                let left = self.ir.binary(BinaryOp::Min, left, *step);
                let [start, stop] = [one, left].map(|more| self.ir.binary(BinaryOp::Add, wanted, more));
                self.pass_over(inner, start, stop, end)
            }
            (Sequence::Take(..) | Sequence::Zip(..), End::Back) => {
                let count = self.count(sequence)?;
                let last = self.nth_from_back(count, zero);
                let is_first = self.ir.compare(CompareOp::Eq, position, last);
                self.only_if(is_first, |this| this.trim_inputs(sequence, count))
            }
            _ => Ok(()),
        }
    }

    /// Drops items from the back of each input, until `count` are left.
    pub(super) fn trim_inputs(&mut self, sequence: &Sequence, count: Operand) -> Flow<()> {
        sequence.inputs().try_for_each(|input| {
            let own = self.count(input)?;
            self.pass_over(input, count, own, End::Back)
        })
    }

    pub(super) fn item(&mut self, sequence: &Sequence, position: Operand, end: End) -> Flow<Value> {
        if sequence.has_effects() {
            self.catch_up(sequence, position, end)?;
        }
        match sequence {
            &Sequence::Range { start, .. } => {
                let offset = self.ir.cast(position, self.ir.type_of(start));
                Ok(self.ir.binary(BinaryOp::Add, start, offset).into())
            }
            Sequence::Elements(memory) => Ok(self.borrow(PointerKind::Reference, memory.element(position))),
            Sequence::Array(memory) => self.load(&memory.element(position)),
            // Counting down from the end is exact even where the count has saturated.
            Sequence::Rev(inner) if let Sequence::Range { end: Some(stop), is_inclusive, .. } = **inner => {
                let ty = self.ir.type_of(stop);
                let last =
                    self.ir.binary(BinaryOp::Sub, stop, Constant::new(ty, u64::from(!is_inclusive)).into());
                let offset = self.ir.cast(position, ty);
                Ok(self.ir.binary(BinaryOp::Sub, last, offset).into())
            }
            Sequence::Rev(inner) => {
                let count = self.count(inner)?;
                let position = self.nth_from_back(count, position);
                self.item(inner, position, end.opposite())
            }
            Sequence::StepBy(inner, by) | Sequence::Skip(inner, by) => {
                let op = if matches!(sequence, Sequence::Skip(..)) { BinaryOp::Add } else { BinaryOp::Mul };
                let position = self.ir.binary(op, position, *by);
                self.item(inner, position, end)
            }
            Sequence::Enumerate(inner) => {
                self.item(inner, position, end).map(|item| self.tuple(vec![position.into(), item]))
            }
            Sequence::Zip(a, b) => {
                // Asked by index, `skip` makes what it skips before its first item, as it does from the front.
                let end =
                    if sequence.access(Access::Sequential) == Access::Random { End::Front } else { end };
                let pair = vec![self.item(a, position, end)?, self.item(b, position, end)?];
                Ok(self.tuple(pair))
            }
            Sequence::Take(inner, _) | Sequence::Consumed(inner, _) | Sequence::WithRemainder(inner, _) => {
                self.item(inner, position, end)
            }
            Sequence::Optional(_, Place::Value(Value::Absent)) => Err(Stop::Diverged),
            Sequence::Optional(_, item) => self.read(item.clone()),
            Sequence::Copied(inner) | Sequence::Map(inner, _) => {
                self.item(inner, position, end).and_then(|item| self.transform(sequence, item))
            }
            // Only to try a closure on an unknown item.
            Sequence::Cursor(cursor) => match &cursor.items {
                Some(items) => self.item(items, position, end),
                None => self.positions_left(cursor).and_then(|left| self.item(&left, position, end)),
            },
            Sequence::Filter(..) | Sequence::Generator(_) | Sequence::User(_) => {
                unreachable!("its items have no positions")
            }
        }
    }
}
