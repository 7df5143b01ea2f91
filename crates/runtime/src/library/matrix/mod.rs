//! Small matrices of a fixed size. Their loops unroll, so on a GPU they live in registers.

mod dense;
#[cfg(feature = "mint")]
mod mint;
mod symmetric;

use std::ops::{Add, Div, Mul, Neg, Sub};

pub use dense::{Matrix, Vector};
pub use symmetric::SymmetricMatrix;

use crate::{DeviceType, device};

mod sealed {
    pub trait Sealed {}
}

/// `f32` or `f64`: what a matrix holds, and a bound for kernels that work on both. It is sealed.
#[device(__builtin)]
pub trait Real:
    DeviceType
    + Default
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + sealed::Sealed
{
    /// 0
    const ZERO: Self;
    /// 1
    const ONE: Self;

    /// As [`f32::sqrt`].
    fn sqrt(self) -> Self;
    /// As [`f32::abs`].
    fn abs(self) -> Self;
    /// As [`f32::min`].
    fn min(self, other: Self) -> Self;
    /// As [`f32::max`].
    fn max(self, other: Self) -> Self;
    /// As [`f32::mul_add`].
    fn mul_add(self, a: Self, b: Self) -> Self;
}

macro_rules! reals {
    ($($ty:ty)*) => {$(
        impl sealed::Sealed for $ty {}

        #[device(__builtin)]
        impl Real for $ty {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            fn sqrt(self) -> Self {
                self.sqrt()
            }

            fn abs(self) -> Self {
                self.abs()
            }

            fn min(self, other: Self) -> Self {
                self.min(other)
            }

            fn max(self, other: Self) -> Self {
                self.max(other)
            }

            fn mul_add(self, a: Self, b: Self) -> Self {
                self.mul_add(a, b)
            }
        }
    )*};
}

reals!(f32 f64);

/// `term(0) + term(1) + …`, with no addition of zero, which a compiler could not remove.
#[device(__builtin, inline = always)]
fn sum_of<T: Real, const N: usize>(term: impl Fn(usize) -> T) -> T {
    let terms: [T; N] = std::array::from_fn(term);
    let mut sum = T::ZERO;
    for (k, term) in terms.into_iter().enumerate() {
        sum = if k == 0 { term } else { sum + term };
    }
    sum
}
