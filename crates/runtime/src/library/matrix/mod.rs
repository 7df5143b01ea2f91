//! Small matrices of a fixed size. Their loops unroll, so on a GPU they live in registers.

mod dense;
#[cfg(feature = "mint")]
mod mint;
mod symmetric;

pub use dense::{Matrix, Vector};
pub use symmetric::SymmetricMatrix;

use crate::{Real, device};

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
