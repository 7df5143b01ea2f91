//! A matrix that stores every element.

use std::ops::{Add, AddAssign, Index, IndexMut, Mul, MulAssign, Neg, Sub, SubAssign};

use super::{Real, repeat, sum_of};
use crate::{DeviceType, device};

/// `R` rows of `C` elements, indexed by `(row, column)`.
///
/// ```
/// use isokern::prelude::*;
///
/// let step = Matrix::new([[1.0, 0.5], [0.0, 1.0]]);
/// let state = Vector::column([2.0_f32, 4.0]);
/// assert_eq!((step * state)[(0, 0)], 4.0);
/// ```
#[device]
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
// The impl of `Default` gives what a derived one would.
#[isokern_derives(Default)]
#[repr(C)]
pub struct Matrix<T, const R: usize, const C: usize> {
    /// The elements, row by row.
    pub rows: [[T; C]; R],
}

/// A matrix of one column. It can also be indexed by the row alone.
pub type Vector<T, const N: usize> = Matrix<T, N, 1>;

impl<T, const R: usize, const C: usize> Matrix<T, R, C> {
    /// Whether it is meant for registers.
    pub(super) const IS_SMALL: bool = size_of::<Self>() <= 512;
}

#[device(__builtin)]
impl<T: Real, const R: usize, const C: usize> Matrix<T, R, C> {
    /// The matrix with these rows.
    pub const fn new(rows: [[T; C]; R]) -> Self {
        Self { rows }
    }

    /// The matrix whose elements are `element(row, column)`.
    #[device(inline = always)]
    pub fn from_fn(element: impl Fn(usize, usize) -> T) -> Self {
        if Self::IS_SMALL {
            return Self { rows: std::array::from_fn(|i| std::array::from_fn(|j| element(i, j))) };
        }
        let mut rows = [[T::ZERO; C]; R];
        repeat(false, 0, R, |i| repeat(false, 0, C, |j| rows[i][j] = element(i, j)));
        Self { rows }
    }

    /// All zeros.
    pub fn zeros() -> Self {
        Self::from_fn(|_, _| T::ZERO)
    }

    /// Ones on the diagonal, and zeros elsewhere.
    pub fn identity() -> Self {
        Self::from_fn(|i, j| if i == j { T::ONE } else { T::ZERO })
    }

    /// The matrix whose rows are this one's columns.
    pub fn transpose(self) -> Matrix<T, C, R> {
        Matrix::from_fn(|i, j| self.rows[j][i])
    }
}

#[device(__builtin)]
impl<T: Real, const N: usize> Matrix<T, N, 1> {
    /// The column of these elements.
    pub fn column(elements: [T; N]) -> Self {
        Self::from_fn(|i, _| elements[i])
    }

    /// The elements of the column.
    pub fn to_array(self) -> [T; N] {
        std::array::from_fn(|i| self.rows[i][0])
    }

    /// The scalar product.
    pub fn dot(self, other: Self) -> T {
        sum_of::<T, N>(Self::IS_SMALL, |i| self.rows[i][0] * other.rows[i][0])
    }
}

impl<T: Real, const R: usize, const C: usize> Default for Matrix<T, R, C> {
    fn default() -> Self {
        Self::zeros()
    }
}

#[device(__builtin)]
impl<T: Real, const R: usize, const C: usize> From<[[T; C]; R]> for Matrix<T, R, C> {
    fn from(rows: [[T; C]; R]) -> Self {
        Self { rows }
    }
}

#[device(__builtin)]
impl<T: Real, const R: usize, const C: usize> Index<(usize, usize)> for Matrix<T, R, C> {
    type Output = T;

    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.rows[row][column]
    }
}

#[device(__builtin)]
impl<T: Real, const R: usize, const C: usize> IndexMut<(usize, usize)> for Matrix<T, R, C> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.rows[row][column]
    }
}

#[device(__builtin)]
impl<T: Real, const N: usize> Index<usize> for Matrix<T, N, 1> {
    type Output = T;

    fn index(&self, row: usize) -> &T {
        &self.rows[row][0]
    }
}

#[device(__builtin)]
impl<T: Real, const N: usize> IndexMut<usize> for Matrix<T, N, 1> {
    fn index_mut(&mut self, row: usize) -> &mut T {
        &mut self.rows[row][0]
    }
}

#[device(__builtin)]
impl<T: Real, const R: usize, const K: usize, const C: usize> Mul<Matrix<T, K, C>> for Matrix<T, R, K> {
    type Output = Matrix<T, R, C>;

    fn mul(self, other: Matrix<T, K, C>) -> Matrix<T, R, C> {
        let is_small = Self::IS_SMALL && Matrix::<T, K, C>::IS_SMALL && Matrix::<T, R, C>::IS_SMALL;
        Matrix::from_fn(|i, j| sum_of::<T, K>(is_small, |k| self.rows[i][k] * other.rows[k][j]))
    }
}

/// The operators that go element by element, for a type with `from_fn` and `rows`.
macro_rules! elementwise {
    ($ty:ty, $($size:ident)*) => {
        #[device(__builtin)]
        impl<T: Real, $(const $size: usize),*> Add for $ty {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self::from_fn(|i, j| self.rows[i][j] + other.rows[i][j])
            }
        }

        #[device(__builtin)]
        impl<T: Real, $(const $size: usize),*> Sub for $ty {
            type Output = Self;

            fn sub(self, other: Self) -> Self {
                Self::from_fn(|i, j| self.rows[i][j] - other.rows[i][j])
            }
        }

        #[device(__builtin)]
        impl<T: Real, $(const $size: usize),*> Neg for $ty {
            type Output = Self;

            fn neg(self) -> Self {
                Self::from_fn(|i, j| -self.rows[i][j])
            }
        }

        #[device(__builtin)]
        impl<T: Real, $(const $size: usize),*> Mul<T> for $ty {
            type Output = Self;

            fn mul(self, factor: T) -> Self {
                Self::from_fn(|i, j| self.rows[i][j] * factor)
            }
        }

        #[device(__builtin)]
        impl<T: Real, $(const $size: usize),*> AddAssign for $ty {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        #[device(__builtin)]
        impl<T: Real, $(const $size: usize),*> SubAssign for $ty {
            fn sub_assign(&mut self, other: Self) {
                *self = *self - other;
            }
        }

        #[device(__builtin)]
        impl<T: Real, $(const $size: usize),*> MulAssign<T> for $ty {
            fn mul_assign(&mut self, factor: T) {
                *self = *self * factor;
            }
        }
    };
}

pub(super) use elementwise;

elementwise!(Matrix<T, R, C>, R C);
