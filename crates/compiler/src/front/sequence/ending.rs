//! The closures that std calls while it finds out that an iterator has no more items.
//!
//! `step_by` runs through the rest of its input, and `zip` takes an item from its first side before it finds the
//! second empty. What happens depends on the method that asks, so this follows that request from the consumer down
//! the chain, as the adapters in `core::iter` pass it on. `tests/suite/language/chains.rs` compares the two.

use super::specialisation::Access;
use super::{End, Sequence};
use crate::front::effects::Effects;
use crate::front::state::{Expander, Flow};
use crate::front::value::Value;
use crate::ir::{BinaryOp, Block, CompareOp, Operand, Scalar, Statement, VariableId};
use crate::syntax::Consumer;

/// The method that finds an iterator used up. From the back it is `next_back`, `nth_back`, `try_rfold` or `rfold`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Request {
    Next,
    /// Its argument only matters, and is only exact, for an iterator that never had an item.
    Nth(Operand),
    TryFold,
    Fold,
}

/// How a consumer asks for the item after the last.
#[derive(Clone, Copy)]
pub(super) struct Ending {
    request: Request,
    /// For `reduce`, whose request is `fold` once this is set.
    has_had_item: Option<VariableId>,
}

impl Ending {
    pub fn of_loop() -> Self {
        Self { request: Request::Next, has_had_item: None }
    }

    /// The `next` of a filter is a `find`.
    pub fn behind_filter(self) -> Self {
        if self.request == Request::Next { Self { request: Request::TryFold, ..self } } else { self }
    }
}

/// Whether a part of the chain that has effects passes `test`.
fn has_effects_in(sequence: &Sequence, test: impl Fn(&Sequence) -> bool) -> bool {
    sequence.any(&|part| test(part) && part.has_effects())
}

impl Expander {
    pub(super) fn ending_of(&mut self, consumer: Consumer) -> Ending {
        match consumer {
            Consumer::Fold => Ending { request: Request::Fold, has_had_item: None },
            Consumer::TryFold => Ending { request: Request::TryFold, has_had_item: None },
            Consumer::Reduce => {
                let has_had_item = self.ir.kernel.add_variable(Scalar::Bool);
                self.ir.push(Statement::Set(has_had_item, false.into()));
                Ending { request: Request::Next, has_had_item: Some(has_had_item) }
            }
        }
    }

    /// The consumer is given an item.
    pub(super) fn note_item(&mut self, ending: Ending) {
        if let Some(has_had_item) = ending.has_had_item {
            self.ir.push(Statement::Set(has_had_item, true.into()));
        }
    }

    /// What runs after the last item. It is empty unless it has an effect.
    pub(super) fn last_calls(&mut self, sequence: &Sequence, ending: Ending) -> Flow<Block> {
        if !sequence.has_effects() {
            return Ok(Block::new());
        }
        let start = self.next_ids();
        let (block, _) = self.nested(|this| {
            let folds = ending.has_had_item.map_or(false.into(), |it| this.ir.get(it));
            this.ask_either(folds, [Request::Fold, ending.request], sequence, End::Front)
        })?;
        Ok(if Effects::of(&block, start).any() { block } else { Block::new() })
    }

    fn ask_either(
        &mut self,
        holds: Operand,
        requests: [Request; 2],
        sequence: &Sequence,
        end: End,
    ) -> Flow<()> {
        let [then, otherwise] = requests
            .map(|request| move |this: &mut Self| this.ask(request, sequence, end).map(|()| Value::unit()));
        self.branch(holds, then, otherwise).map(drop)
    }

    /// Asks an iterator that has given all its items for another.
    fn ask(&mut self, request: Request, sequence: &Sequence, end: End) -> Flow<()> {
        match (sequence, end) {
            _ if !sequence.has_effects() => Ok(()),
            (Sequence::Rev(inner), _) => self.ask(request, inner, end.opposite()),
            (Sequence::Enumerate(inner), _) => self.ask(request, inner, end),
            (_, End::Front) => self.ask_at_front(request, sequence),
            (_, End::Back) => self.ask_at_back(request, sequence),
        }
    }

    fn ask_at_front(&mut self, request: Request, sequence: &Sequence) -> Flow<()> {
        let (zero, one, end) = (0_u64.into(), 1_u64.into(), End::Front);
        match (sequence, request) {
            // Its `nth` is a `try_fold` over the items before, and then `next`.
            (Sequence::Map(inner, _), Request::Nth(n)) => {
                let skips = self.ir.compare(CompareOp::Ne, n, zero);
                self.ask_either(skips, [Request::TryFold, Request::Next], inner, end)
            }
            (Sequence::Map(inner, _) | Sequence::Copied(inner), _) => self.ask(request, inner, end),
            (&Sequence::Skip(ref inner, skipped), _) => {
                let count = self.count(inner)?;
                let is_empty = self.ir.compare(CompareOp::Le, count, skipped);
                self.only_if(is_empty, |this| this.pass_over(inner, zero, count, end))?;
                let (ends_while_skipping, n) = match request {
                    Request::Next => (self.ir.compare(CompareOp::Ne, skipped, zero), skipped),
                    Request::Nth(n) => (true.into(), self.saturating_add(skipped, n)),
                    Request::TryFold | Request::Fold => (
                        self.ir.compare(CompareOp::Lt, count, skipped),
                        self.ir.binary(BinaryOp::Sub, skipped, one),
                    ),
                };
                self.ask_either(ends_while_skipping, [Request::Nth(n), request], inner, end)
            }
            (&Sequence::Take(ref inner, limit), _) => {
                let request = match request {
                    Request::Fold if inner.access(Access::Sequential) == Access::Random => return Ok(()),
                    Request::Fold => Request::TryFold,
                    Request::Nth(n) if n != zero => {
                        let last = self.ir.binary(BinaryOp::Sub, limit, one);
                        Request::Nth(self.ir.binary(BinaryOp::Min, n, last))
                    }
                    other => other,
                };
                let count = self.count(inner)?;
                let wants_more = self.ir.compare(CompareOp::Lt, count, limit);
                self.only_if(wants_more, |this| this.ask(request, inner, end))
            }
            (&Sequence::StepBy(ref inner, step), _) => {
                // Its `nth` asks an empty input twice, and these two do something the second time as well.
                let goes_on = |it: &Sequence| match it {
                    Sequence::Zip(..) => it.access(Access::Sequential) != Access::Random,
                    Sequence::Rev(inner) => has_effects_in(inner, |it| matches!(it, Sequence::Take(..))),
                    _ => false,
                };
                if matches!(request, Request::Nth(n) if n != zero) && has_effects_in(inner, goes_on) {
                    return self.refuse_effects("`skip` after `step_by`, after `zip` or a reversed `take`");
                }
                let count = self.count(inner)?;
                let last = self.ir.binary(BinaryOp::Max, count, one);
                let last = self.ir.binary(BinaryOp::Sub, last, one);
                let left = self.ir.binary(BinaryOp::Rem, last, step);
                let start = self.ir.binary(BinaryOp::Sub, count, left);
                self.pass_over(inner, start, count, end)?;
                self.ask(
                    if request == Request::Next { Request::Nth(zero) } else { Request::Next },
                    inner,
                    end,
                )
            }
            (Sequence::Zip(a, b), _) => {
                let counts_first = |in_doubt| match sequence.access(in_doubt) {
                    Access::Random => true,
                    Access::RandomInFolds => request == Request::Fold,
                    Access::Sequential => request == Request::Fold && sequence.has_trusted_length(),
                };
                match [Access::Sequential, Access::RandomInFolds].map(counts_first) {
                    [true, true] => return Ok(()),
                    [false, false] => {}
                    _ => return self.refuse_effects("`zip` after `skip` on an array that may not be `Copy`"),
                }
                let (first, second) = (self.count(a)?, self.count(b)?);
                let first_is_longer = self.ir.compare(CompareOp::Lt, second, first);
                let drop_one = |this: &mut Self| {
                    if a.has_effects() {
                        this.item(a, second, end)?;
                    }
                    this.ask(Request::Next, b, end).map(|()| Value::unit())
                };
                let ask_first = |this: &mut Self| this.ask(Request::Next, a, end).map(|()| Value::unit());
                self.branch(first_is_longer, drop_one, ask_first).map(drop)
            }
            _ => Ok(()),
        }
    }

    fn ask_at_back(&mut self, request: Request, sequence: &Sequence) -> Flow<()> {
        let (zero, end) = (0_u64.into(), End::Back);
        match (sequence, request) {
            // Its `nth_back` goes through `advance_back_by`, which can have effects even for no items.
            (Sequence::Copied(inner), Request::Nth(_))
                if has_effects_in(inner, |it| matches!(it, Sequence::Take(..) | Sequence::Rev(_))) =>
            {
                self.refuse_effects("passing over items from the back of `copied`, after `take` or `rev`")
            }
            (Sequence::Map(inner, _) | Sequence::Copied(inner), Request::Nth(_)) => {
                self.ask(Request::Next, inner, end)
            }
            (Sequence::Map(inner, _) | Sequence::Copied(inner), _) => self.ask(request, inner, end),
            (&Sequence::Take(ref inner, limit), _) => {
                // Whether it asks its input then depends on how every earlier item was asked for.
                if has_effects_in(
                    inner,
                    |it| matches!(it, Sequence::Rev(inner) if has_effects_in(inner, Sequence::passes_over_items)),
                ) {
                    return self
                        .refuse_effects("`take` between two `rev`s, after an adapter that drops items");
                }
                let (passed_on, n) = match request {
                    Request::Next => (Request::Nth(zero), zero),
                    Request::Nth(n) => {
                        let takes_nothing = self.ir.compare(CompareOp::Eq, limit, zero);
                        self.only_if(takes_nothing, |this| this.trim_inputs(sequence, zero))?;
                        (request, n)
                    }
                    Request::TryFold | Request::Fold => (request, zero),
                };
                let wants_more = self.ir.compare(CompareOp::Lt, n, limit);
                self.only_if(wants_more, |this| this.ask(passed_on, inner, end))
            }
            (&Sequence::StepBy(ref inner, step), _) => {
                let n = if let Request::Nth(n) = request { n } else { zero };
                let most = self.ir.binary(BinaryOp::Div, u64::MAX.into(), step);
                let n = self.ir.binary(BinaryOp::Min, n, most);
                let whole_steps = self.ir.binary(BinaryOp::Mul, n, step);
                let gap = self.ir.binary(BinaryOp::Sub, step, 1_u64.into());
                let n = self.saturating_add(whole_steps, gap);
                self.ask(Request::Nth(n), inner, end)
            }
            (Sequence::Zip(a, b), _) if sequence.access(Access::Sequential) != Access::Random => {
                let count = self.count(sequence)?;
                let is_empty = self.ir.compare(CompareOp::Eq, count, zero);
                self.only_if(is_empty, |this| this.trim_inputs(sequence, zero))?;
                self.ask(Request::Next, a, end)?;
                self.ask(Request::Next, b, end)
            }
            _ => Ok(()),
        }
    }

    fn saturating_add(&mut self, a: Operand, b: Operand) -> Operand {
        let room = self.ir.binary(BinaryOp::Sub, u64::MAX.into(), a);
        let b = self.ir.binary(BinaryOp::Min, b, room);
        self.ir.binary(BinaryOp::Add, a, b)
    }

    pub(super) fn refuse_effects<T>(&self, chain: &str) -> Flow<T> {
        self.refuse(format!(
            "a closure in this chain has an effect (it stores, prints or may fault), and with {chain}, a kernel \
             cannot call it as often as std does: call `map` last, or write a loop"
        ))
    }
}
