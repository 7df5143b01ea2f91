//! Proves that no element of a buffer which one block writes is accessed by another block.
//!
//! The idea is to recover the block's id from the index: if that is possible, two blocks cannot share an
//! element. Take `out[y * 100 + x]`, under the guard `x < 100`, in blocks of 16 × 16 threads:
//!
//! ```text
//! x     = 16 * block_x + 0..16     so block_x = x / 16
//! y     = 16 * block_y + 0..16     so block_y = y / 16
//! index = 100 * y + x              so y = index / 100 and x = index % 100, since x < 100
//! ```
//!
//! Here `x` and `y` are called digits, because they can be read off the index like the digits of a number.
//! With the launch's actual sizes substituted, each address becomes `Σ scale · digit + rest`, with one digit
//! for each axis of the grid. The proof needs three things:
//!
//! - Every access to the buffer has the same digits, with the same scales.
//! - Each scale exceeds the span of all smaller terms together, so the address determines the digits.
//! - Each digit determines the block's id on its axis.

use super::assumptions::ROUNDS;
use super::inputs::Launch;
use super::shape::{Access, Form, Shape, Shapes};
use crate::ir::{BinaryOp, VariableId};
use crate::passes::ranges::graph::Ranges;
use crate::passes::ranges::interval::Interval;

const ZERO: Interval = Interval::point(0);

pub fn holds(shapes: &Shapes, buffer: u32, launch: &Launch<'_>) -> bool {
    let Some(buffer) = shapes.buffers.get(&buffer) else { return true };
    if launch.groups == [1; 3] || buffer.accesses.iter().all(|access| !access.writes) {
        return true;
    }
    let mut ranges = Ranges::default();
    shapes.graph.evaluate_into(&mut ranges, ROUNDS, |input| launch.range(input));
    let is_reached = |access: &&Access| access.terms.iter().all(|term| !ranges[term.0.range].is_empty());
    let accesses: Vec<_> = buffer.accesses.iter().filter(is_reached).collect();

    // A guard such as `x < width` bounds the sum `x = 16 * block + thread`, not its terms. So the proof
    // depends on which sums are kept whole as digits: try the innermost, none, and all.
    [1, 0, u32::MAX].into_iter().any(|folds| {
        let reader = Reader { shapes, ranges: &ranges, groups: launch.groups, folds };
        let sums = accesses.iter().map(|access| reader.address(access));
        match sums.reduce(|a, b| a?.join(b?)) {
            Some(all) => {
                all.is_some_and(|all| all.names_its_block(buffer.element_size.into(), launch.groups))
            }
            None => true,
        }
    })
}

/// The part of an address that depends on the block's id on one axis. Its value is
/// `pitch · id + within + n · period` for any `n`, it lies in `range`, and the address multiplies it by
/// `scale`.
///
/// In blocks of 256 threads, `get_global_id(0)` has a `pitch` of 256 and `within` is `0..=255`. The `period`
/// is the step of a grid-stride loop, and otherwise 0.
#[derive(Clone, Copy)]
struct Digit {
    scale: i128,
    pitch: i128,
    within: Interval,
    period: i128,
    range: Interval,
    /// How many additions [`Sum::fold`] has absorbed into it.
    folds: u32,
}

#[derive(Clone, Copy)]
struct Sum {
    digits: [Option<Digit>; 3],
    rest: Interval,
}

impl Sum {
    fn of(rest: Interval) -> Self {
        Self { digits: [None; 3], rest }
    }

    fn times(mut self, factor: i128) -> Option<Self> {
        for digit in self.digits.iter_mut().flatten() {
            digit.scale = digit.scale.checked_mul(factor).filter(|scale| scale.unsigned_abs() < 1 << 62)?;
        }
        Some(Self { rest: self.rest.times(Interval::point(factor)), ..self })
    }

    fn plus(mut self, other: Self) -> Option<Self> {
        for (ours, theirs) in self.digits.iter_mut().zip(other.digits) {
            match (&mut *ours, theirs) {
                (Some(a), Some(b)) if a.folds == 0 && b.folds == 0 => a.scale += b.scale,
                (Some(_), Some(_)) => return None,
                _ => *ours = ours.or(theirs),
            }
        }
        Some(Self { rest: self.rest.plus(other.rest), ..self })
    }

    /// Makes the whole sum one digit, so that its own `range` applies. The sum must have exactly one digit,
    /// with no period and fewer than `limit` folds.
    fn fold(self, range: Interval, period: i128, limit: u32) -> Option<Self> {
        let mut present = (0..3).filter_map(|axis| Some((axis, self.digits[axis]?)));
        let (axis, digit) = present.next().filter(|it| it.1.period == 0 && it.1.folds < limit)?;
        let pitch = digit.pitch.checked_mul(digit.scale)?;
        let within = digit.within.times(Interval::point(digit.scale)).plus(self.rest);
        let mut folded = Self::of(ZERO);
        folded.digits[axis] = Some(Digit { scale: 1, pitch, within, period, range, folds: digit.folds + 1 });
        present.next().is_none().then_some(folded)
    }

    /// A sum that covers both, if they have the same digits.
    fn join(mut self, other: Self) -> Option<Self> {
        for (ours, theirs) in self.digits.iter_mut().zip(other.digits) {
            match (ours, theirs) {
                (None, None) => {}
                (Some(a), Some(b)) if (a.scale, a.pitch, a.period) == (b.scale, b.pitch, b.period) => {
                    (a.within, a.range) = (a.within.join(b.within), a.range.join(b.range));
                }
                _ => return None,
            }
        }
        Some(Self { rest: self.rest.join(other.rest), ..self })
    }

    fn names_its_block(self, element_size: i128, groups: [u32; 3]) -> bool {
        let names_its_axis = |axis: usize| {
            self.digits[axis].is_some_and(|digit| {
                let pitch = digit.pitch.saturating_abs();
                let span =
                    pitch.saturating_mul(i128::from(groups[axis]) - 1).saturating_add(digit.within.width());
                digit.within.width() < pitch && (digit.period == 0 || span < digit.period)
            })
        };
        if element_size == 0 || !(0..3).all(|axis| groups[axis] == 1 || names_its_axis(axis)) {
            return false;
        }
        let mut digits: Vec<_> = self.digits.into_iter().flatten().collect();
        digits.sort_by_key(|digit| digit.scale.abs());
        let mut span =
            self.rest.hi.div_euclid(element_size).saturating_sub(self.rest.lo.div_euclid(element_size));
        digits.iter().all(|digit| {
            let (scale, below) = (digit.scale.abs() / element_size, span);
            span = span.saturating_add(scale.saturating_mul(digit.range.width()));
            digit.scale % element_size == 0 && scale > below
        })
    }
}

struct Reader<'a> {
    shapes: &'a Shapes,
    ranges: &'a Ranges,
    groups: [u32; 3],
    /// How many additions may be absorbed into one digit.
    folds: u32,
}

impl Reader<'_> {
    fn address(&self, access: &Access) -> Option<Sum> {
        access
            .terms
            .iter()
            .try_fold(Sum::of(Interval::point(access.offset.into())), |sum, (index, stride)| {
                sum.plus(self.sum(index, true).times((*stride).into())?)
            })
    }

    fn sum(&self, shape: &Shape, reads_counters: bool) -> Sum {
        let exact = self.exact(shape, reads_counters).filter(|sum| sum.digits.iter().any(Option::is_some));
        exact.unwrap_or(Sum::of(self.ranges[shape.range]))
    }

    /// `None` where the arithmetic may wrap or is not linear.
    fn exact(&self, shape: &Shape, reads_counters: bool) -> Option<Sum> {
        let range = Some(self.ranges[shape.range]).filter(|range| !range.is_empty())?;
        match &shape.form {
            &Form::GroupId(axis) if self.groups[usize::from(axis)] > 1 => {
                let mut sum = Sum::of(ZERO);
                let digit = Digit { scale: 1, pitch: 1, within: ZERO, period: 0, range, folds: 0 };
                sum.digits[usize::from(axis)] = Some(digit);
                Some(sum)
            }
            Form::Cast(source) if self.ranges[source.range].fits(shape.ty) => {
                self.exact(source, reads_counters)
            }
            Form::Binary(op, operands) => {
                let [x, y] = operands.each_ref().map(|it| self.ranges[it.range]);
                if x.is_empty() || y.is_empty() || !Interval::exact(*op, shape.ty, x, y).fits(shape.ty) {
                    return None;
                }
                let [a, b] = operands.each_ref().map(|it| self.sum(it, reads_counters));
                let sum = match (op, x.as_point(), y.as_point()) {
                    (BinaryOp::Add, ..) => a.plus(b)?,
                    (BinaryOp::Sub, ..) => a.plus(b.times(-1)?)?,
                    (BinaryOp::Mul, _, Some(factor)) => return a.times(factor),
                    (BinaryOp::Mul, Some(factor), _) => return b.times(factor),
                    (BinaryOp::Shl, _, Some(count)) => return a.times(1 << (count as u32 % shape.ty.bits())),
                    _ => return None,
                };
                let adds_a_constant = x.width() == 0 || y.width() == 0;
                Some(sum.fold(range, 0, self.folds).filter(|_| !adds_a_constant).unwrap_or(sum))
            }
            &Form::Get(variable) if reads_counters => self.counter(variable, shape, range),
            _ => None,
        }
    }

    /// The counter of a grid-stride loop.
    fn counter(&self, variable: VariableId, shape: &Shape, range: Interval) -> Option<Sum> {
        let counter = self.shapes.counters.get(&variable)?;
        let ([start], [step]) = (&counter.starts[..], &counter.steps[..]) else { return None };
        let (from, period) = (self.ranges[step.from], self.ranges[step.by].as_point().filter(|&by| by > 0)?);
        let is_regular = match step.end {
            // A step that is clamped to `end - from` lands exactly on `end`. That is harmless if neither the
            // access nor the next step can see the counter there.
            Some(end) => {
                let end = self.ranges[end].as_point()?;
                from.lo >= 0 && from.hi < end && range.hi < end
            }
            None => from.plus(Interval::point(period)).fits(shape.ty),
        };
        self.exact(start, false)?.fold(range, period, u32::MAX).filter(|_| is_regular)
    }
}
