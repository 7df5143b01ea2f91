//! A matrix that equals its transpose.

use std::fmt;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, MulAssign, Neg, Sub, SubAssign};

use super::dense::elementwise;
use super::{Matrix, Real, repeat, sum_of};
use crate::{DeviceType, device};

/// A symmetric `N` × `N` matrix, such as a covariance. `(i, j)` and `(j, i)` are one element.
///
/// Only the lower triangle is computed and takes registers. In a buffer it has the size of a whole
/// matrix; [`to_packed`](Self::to_packed) gives the triangle alone.
///
/// ```
/// use isokern::prelude::*;
///
/// let covariance = SymmetricMatrix::from_diagonal([4.0_f32, 1.0]);
/// let step = Matrix::new([[1.0, 2.0], [0.0, 1.0]]);
/// let moved = covariance.similarity(step);
/// assert_eq!(moved.to_packed(), [8.0, 2.0, 1.0]);
/// assert_eq!(moved.inverse().unwrap().to_packed(), [0.25, -0.5, 2.0]);
/// ```
#[device]
#[derive(Clone, Copy, PartialEq, DeviceType)]
// The impl of `Default` gives what a derived one would.
#[isokern_derives(Default)]
#[repr(C)]
pub struct SymmetricMatrix<T, const N: usize> {
    /// Zero above the diagonal.
    rows: [[T; N]; N],
}

#[device(__builtin)]
impl<T: Real, const N: usize> SymmetricMatrix<T, N> {
    /// The matrix whose elements are `element(row, column)`, which is called for `column <= row`.
    #[device(inline = always)]
    pub fn from_fn(element: impl Fn(usize, usize) -> T) -> Self {
        Self { rows: Matrix::<T, N, N>::from_fn(|i, j| if j <= i { element(i, j) } else { T::ZERO }).rows }
    }

    /// All zeros.
    pub fn zeros() -> Self {
        Self::from_fn(|_, _| T::ZERO)
    }

    /// Ones on the diagonal, and zeros elsewhere.
    pub fn identity() -> Self {
        Self::from_diagonal([T::ONE; N])
    }

    /// These on the diagonal, and zeros elsewhere.
    pub fn from_diagonal(diagonal: [T; N]) -> Self {
        Self::from_fn(|i, j| if i == j { diagonal[i] } else { T::ZERO })
    }

    /// The lower triangle of `matrix`, mirrored.
    pub fn from_lower(matrix: Matrix<T, N, N>) -> Self {
        Self::from_fn(|i, j| matrix.rows[i][j])
    }

    /// From the lower triangle, row by row. `P` must be `N * (N + 1) / 2`.
    pub fn from_packed<const P: usize>(packed: [T; P]) -> Self {
        let () = Packing::<N, P>::FITS;
        Self::from_fn(|i, j| packed[i * (i + 1) / 2 + j])
    }

    /// The lower triangle, row by row. `P` must be `N * (N + 1) / 2`.
    pub fn to_packed<const P: usize>(self) -> [T; P] {
        let () = Packing::<N, P>::FITS;
        let mut packed = [T::ZERO; P];
        let is_small = Matrix::<T, N, N>::IS_SMALL;
        repeat(is_small, 0, N, |i| {
            repeat(is_small, 0, i + 1, |j| packed[i * (i + 1) / 2 + j] = self.rows[i][j])
        });
        packed
    }

    /// The same matrix with both triangles.
    pub fn to_matrix(self) -> Matrix<T, N, N> {
        Matrix::from_fn(|i, j| if j <= i { self.rows[i][j] } else { self.rows[j][i] })
    }

    /// `transform * self * transformᵀ`: the covariance after a linear map.
    pub fn similarity<const M: usize>(self, transform: Matrix<T, M, N>) -> SymmetricMatrix<T, M> {
        let left = transform * self.to_matrix();
        let is_small = Matrix::<T, M, N>::IS_SMALL && Matrix::<T, M, M>::IS_SMALL;
        SymmetricMatrix::from_fn(|i, j| sum_of::<T, N>(is_small, |k| left.rows[i][k] * transform.rows[j][k]))
    }

    /// The lower triangular `L` with `L * Lᵀ == self`, or `None` unless `self` is positive definite.
    pub fn cholesky(self) -> Option<Matrix<T, N, N>> {
        let (unit, pivots, is_definite) = self.factorise();
        let roots = pivots.map(|pivot| pivot.sqrt());
        let lower = Matrix::from_fn(|i, j| if j <= i { unit[i][j] * roots[j] } else { T::ZERO });
        if is_definite { Some(lower) } else { None }
    }

    /// The inverse, by Cholesky's method, or `None` unless `self` is positive definite.
    pub fn inverse(self) -> Option<Self> {
        let (unit, pivots, is_definite) = self.factorise();
        // With `self = L D Lᵀ` and `W = L⁻¹`, the inverse is `Wᵀ D⁻¹ W`.
        let (mut w, is_small) = (unit, Matrix::<T, N, N>::IS_SMALL);
        repeat(is_small, 0, N, |i| {
            repeat(is_small, 0, i, |j| {
                let mut sum = unit[i][j];
                repeat(is_small, j + 1, i, |k| sum += unit[i][k] * w[k][j]);
                w[i][j] = -sum;
            });
        });
        let reciprocals = pivots.map(|pivot| T::ONE / pivot);
        let inverse = Self::from_fn(|i, j| {
            let mut sum = w[i][j] * reciprocals[i];
            repeat(is_small, i + 1, N, |k| sum += w[k][i] * (w[k][j] * reciprocals[k]));
            sum
        });
        if is_definite { Some(inverse) } else { None }
    }

    /// `self = L D Lᵀ`, which needs no root: `L` with its unit diagonal, `D`, and whether all of `D`
    /// is positive. A pivot that is not becomes 1, so that no NaN arises on the way to `None`.
    fn factorise(self) -> ([[T; N]; N], [T; N], bool) {
        let (mut rest, mut unit) = (self.rows, Matrix::<T, N, N>::identity().rows);
        let (mut pivots, mut is_definite) = ([T::ONE; N], true);
        let is_small = Matrix::<T, N, N>::IS_SMALL;
        repeat(is_small, 0, N, |j| {
            let is_positive = rest[j][j] > T::ZERO;
            is_definite &= is_positive;
            pivots[j] = if is_positive { rest[j][j] } else { T::ONE };
            let reciprocal = T::ONE / pivots[j];
            repeat(is_small, j + 1, N, |i| {
                unit[i][j] = rest[i][j] * reciprocal;
                repeat(is_small, j + 1, i + 1, |k| rest[i][k] -= unit[i][j] * rest[k][j]);
            });
        });
        (unit, pivots, is_definite)
    }
}

struct Packing<const N: usize, const P: usize>;

impl<const N: usize, const P: usize> Packing<N, P> {
    const FITS: () = assert!(P == N * (N + 1) / 2, "a packed triangle has N * (N + 1) / 2 elements");
}

impl<T: fmt::Debug, const N: usize> fmt::Debug for SymmetricMatrix<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows: [[&T; N]; N] =
            std::array::from_fn(|i| std::array::from_fn(|j| &self.rows[i.max(j)][i.min(j)]));
        f.debug_struct("SymmetricMatrix").field("rows", &rows).finish()
    }
}

impl<T: Real, const N: usize> Default for SymmetricMatrix<T, N> {
    fn default() -> Self {
        Self::zeros()
    }
}

#[device(__builtin)]
impl<T: Real, const N: usize> From<SymmetricMatrix<T, N>> for Matrix<T, N, N> {
    fn from(symmetric: SymmetricMatrix<T, N>) -> Self {
        symmetric.to_matrix()
    }
}

#[device(__builtin)]
impl<T: Real, const N: usize> Index<(usize, usize)> for SymmetricMatrix<T, N> {
    type Output = T;

    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.rows[row.max(column)][row.min(column)]
    }
}

#[device(__builtin)]
impl<T: Real, const N: usize> IndexMut<(usize, usize)> for SymmetricMatrix<T, N> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        let (row, column) = (row.max(column), row.min(column));
        // So that setting every element writes the whole of a matrix in `uninit` or shared memory.
        if row != column {
            self.rows[column][row] = T::ZERO;
        }
        &mut self.rows[row][column]
    }
}

#[device(__builtin)]
impl<T: Real, const N: usize, const C: usize> Mul<Matrix<T, N, C>> for SymmetricMatrix<T, N> {
    type Output = Matrix<T, N, C>;

    fn mul(self, other: Matrix<T, N, C>) -> Matrix<T, N, C> {
        self.to_matrix() * other
    }
}

#[device(__builtin)]
impl<T: Real, const R: usize, const N: usize> Mul<SymmetricMatrix<T, N>> for Matrix<T, R, N> {
    type Output = Self;

    fn mul(self, other: SymmetricMatrix<T, N>) -> Self {
        self * other.to_matrix()
    }
}

elementwise!(SymmetricMatrix<T, N>, N);
