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

/// What a matrix holds: `f32` or `f64`.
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

    #[doc(hidden)]
    fn square_root(self) -> Self;
}

macro_rules! reals {
    ($($ty:ty)*) => {$(
        impl sealed::Sealed for $ty {}

        #[device(__builtin)]
        impl Real for $ty {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            fn square_root(self) -> Self {
                self.sqrt()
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
