//! Matrices of a fixed size. The loops over a small one unroll, so on a GPU it lives in registers.

mod dense;
#[cfg(feature = "mint")]
mod mint;
mod symmetric;

pub use dense::{Matrix, Vector};
pub use symmetric::SymmetricMatrix;

use crate::{Real, device};

/// `for i in start..end { body(i) }`. Unrolled, the loops over a large matrix would take minutes to compile.
#[device(__builtin, inline = always)]
fn repeat(is_small: bool, start: usize, end: usize, mut body: impl FnMut(usize)) {
    if is_small {
        for i in start..end {
            body(i);
        }
    } else {
        #[unroll(never)]
        for i in start..end {
            body(i);
        }
    }
}

/// `term(0) + term(1) + …`, with no addition of zero, which a compiler could not remove.
#[device(__builtin, inline = always)]
fn sum_of<T: Real, const N: usize>(is_small: bool, term: impl Fn(usize) -> T) -> T {
    let mut sum = T::ZERO;
    if is_small {
        let terms: [T; N] = std::array::from_fn(term);
        for (k, term) in terms.into_iter().enumerate() {
            sum = if k == 0 { term } else { sum + term };
        }
    } else if N > 0 {
        sum = term(0);
        #[unroll(4)]
        for k in 1..N {
            sum += term(k);
        }
    }
    sum
}
