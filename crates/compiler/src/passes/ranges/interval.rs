//! Interval arithmetic on integers.

use crate::ir::{BinaryOp, CompareOp, Constant, Scalar, eval};

/// The integers from `lo` to `hi`, inclusive. An empty interval marks a value that no thread computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Interval {
    pub lo: i128,
    pub hi: i128,
}

impl Interval {
    pub const EMPTY: Self = Self::new(1, 0);

    pub const fn new(lo: i128, hi: i128) -> Self {
        Self { lo, hi }
    }

    pub const fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    /// Every value of a type.
    pub const fn of(ty: Scalar) -> Self {
        let (lo, hi) = ty.range();
        Self { lo, hi }
    }

    pub const fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    pub fn as_point(self) -> Option<i128> {
        (self.lo == self.hi).then_some(self.lo)
    }

    /// The distance between the ends.
    pub fn width(self) -> i128 {
        self.hi.saturating_sub(self.lo)
    }

    pub fn is_within(self, other: Self) -> bool {
        self.is_empty() || (other.lo <= self.lo && self.hi <= other.hi)
    }

    pub fn fits(self, ty: Scalar) -> bool {
        self.is_within(Self::of(ty))
    }

    /// Whether a condition with this range holds wherever it is reached.
    pub fn is_certain(self) -> bool {
        self.is_within(Self::point(1))
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.lo.max(other.lo), self.hi.min(other.hi))
    }

    pub fn join(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::new(self.lo.min(other.lo), self.hi.max(other.hi)),
        }
    }

    /// Like [`Interval::minus`] and [`Interval::times`], this does not wrap. Neither operand may be empty.
    pub fn plus(self, other: Self) -> Self {
        Self::new(self.lo.saturating_add(other.lo), self.hi.saturating_add(other.hi))
    }

    pub fn minus(self, other: Self) -> Self {
        Self::new(self.lo.saturating_sub(other.hi), self.hi.saturating_sub(other.lo))
    }

    pub fn times(self, other: Self) -> Self {
        // Fast path for non-negative operands, which are the common case at a launch.
        if (self.lo | self.hi | other.lo | other.hi) >> 63 == 0 {
            return Self::new(self.lo * other.lo, self.hi * other.hi);
        }
        self.corners(other, i128::saturating_mul)
    }

    /// The range of a function that is monotonic in each argument.
    fn corners(self, other: Self, f: impl Fn(i128, i128) -> i128) -> Self {
        let (a, b) = (f(self.lo, other.lo), f(self.lo, other.hi));
        let (c, d) = (f(self.hi, other.lo), f(self.hi, other.hi));
        Self::new(a.min(b).min(c.min(d)), a.max(b).max(c.max(d)))
    }

    /// The values after `as ty`.
    #[inline]
    pub fn wrap(self, ty: Scalar) -> Self {
        if self.fits(ty) {
            self
        } else if self.lo == self.hi && self.lo.unsigned_abs() < 1 << 126 {
            Self::point(Constant::new(ty, self.lo as u64).integer())
        } else {
            Self::of(ty)
        }
    }

    /// The range of `a op b` before it wraps to `ty`. Neither is empty.
    #[inline]
    pub fn exact(op: BinaryOp, ty: Scalar, a: Self, b: Self) -> Self {
        let counts = || {
            let all = Self::new(0, i128::from(ty.bits()) - 1);
            if b.is_within(all) { b } else { all }
        };
        match op {
            BinaryOp::Add => a.plus(b),
            BinaryOp::Sub => a.minus(b),
            BinaryOp::Mul => a.times(b),
            BinaryOp::Shl => a.times(Self::new(1 << counts().lo, 1 << counts().hi)),
            BinaryOp::Shr => a.corners(counts(), |a, count| a >> count),
            BinaryOp::Min => Self::new(a.lo.min(b.lo), a.hi.min(b.hi)),
            BinaryOp::Max => Self::new(a.lo.max(b.lo), a.hi.max(b.hi)),
            // A divisor of 0 gives any value.
            BinaryOp::Div | BinaryOp::Rem if b.lo <= 0 && 0 <= b.hi => Self::of(ty),
            BinaryOp::Div => a.corners(b, |a, b| a / b),
            _ if a.lo == a.hi && b.lo == b.hi => {
                let [a, b] = [a, b].map(|it| Constant::new(ty, it.lo as u64));
                Self::point(eval::binary(op, a, b).integer())
            }
            BinaryOp::Rem => {
                let most = b.lo.abs().max(b.hi.abs()) - 1;
                Self::new(a.lo.clamp(-most, 0), a.hi.clamp(0, most))
            }
            BinaryOp::And | BinaryOp::MulHigh if a.lo >= 0 && b.lo >= 0 => Self::new(0, a.hi.min(b.hi)),
            BinaryOp::And if a.lo >= 0 || b.lo >= 0 => Self::new(0, if a.lo >= 0 { a.hi } else { b.hi }),
            BinaryOp::Or | BinaryOp::Xor if a.lo >= 0 && b.lo >= 0 => {
                let all_ones = (1 << (i128::BITS - (a.hi | b.hi).leading_zeros())) - 1;
                Self::new(if op == BinaryOp::Or { a.lo.max(b.lo) } else { 0 }, all_ones.min(a.hi + b.hi))
            }
            _ => Self::of(ty),
        }
    }

    /// The range of the truth of `a op b`. Neither is empty.
    pub fn compare(op: CompareOp, a: Self, b: Self) -> Self {
        let (are_equal, are_apart) = (a.lo == a.hi && a == b, a.hi < b.lo || b.hi < a.lo);
        let (always, never) = match op {
            CompareOp::Eq => (are_equal, are_apart),
            CompareOp::Ne => (are_apart, are_equal),
            CompareOp::Lt => (a.hi < b.lo, a.lo >= b.hi),
            CompareOp::Le => (a.hi <= b.lo, a.lo > b.hi),
        };
        Self::new(always.into(), (!never).into())
    }
}
