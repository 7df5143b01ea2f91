//! Conversions to and from `mint`, through which nalgebra, glam and cgmath exchange values.

use super::{Matrix, Real, Vector};
use crate::{double2, float2, float3, float4, int2, int3, int4, uint2, uint3, uint4};

macro_rules! matrices {
    ($($rows:literal x $columns:literal: $by_rows:ident $by_columns:ident;)*) => {$(
        impl<T: Real> From<mint::$by_rows<T>> for Matrix<T, $rows, $columns> {
            fn from(matrix: mint::$by_rows<T>) -> Self {
                Self::new(matrix.into())
            }
        }

        impl<T: Real> From<Matrix<T, $rows, $columns>> for mint::$by_rows<T> {
            fn from(matrix: Matrix<T, $rows, $columns>) -> Self {
                matrix.rows.into()
            }
        }

        impl<T: Real> From<mint::$by_columns<T>> for Matrix<T, $rows, $columns> {
            fn from(matrix: mint::$by_columns<T>) -> Self {
                Matrix::<T, $columns, $rows>::new(matrix.into()).transpose()
            }
        }

        impl<T: Real> From<Matrix<T, $rows, $columns>> for mint::$by_columns<T> {
            fn from(matrix: Matrix<T, $rows, $columns>) -> Self {
                matrix.transpose().rows.into()
            }
        }
    )*};
}

matrices! {
    2 x 2: RowMatrix2 ColumnMatrix2;
    2 x 3: RowMatrix2x3 ColumnMatrix2x3;
    2 x 4: RowMatrix2x4 ColumnMatrix2x4;
    3 x 2: RowMatrix3x2 ColumnMatrix3x2;
    3 x 3: RowMatrix3 ColumnMatrix3;
    3 x 4: RowMatrix3x4 ColumnMatrix3x4;
    4 x 2: RowMatrix4x2 ColumnMatrix4x2;
    4 x 3: RowMatrix4x3 ColumnMatrix4x3;
    4 x 4: RowMatrix4 ColumnMatrix4;
}

macro_rules! vectors {
    ($($length:literal: $name:ident, $($short:ident of $scalar:ty),*;)*) => {$(
        impl<T: Real> From<mint::$name<T>> for Vector<T, $length> {
            fn from(vector: mint::$name<T>) -> Self {
                Self::column(vector.into())
            }
        }

        impl<T: Real> From<Vector<T, $length>> for mint::$name<T> {
            fn from(vector: Vector<T, $length>) -> Self {
                vector.to_array().into()
            }
        }

        $(
            impl From<mint::$name<$scalar>> for $short {
                fn from(vector: mint::$name<$scalar>) -> Self {
                    <[$scalar; $length]>::from(vector).into()
                }
            }

            impl From<$short> for mint::$name<$scalar> {
                fn from(vector: $short) -> Self {
                    <[$scalar; $length]>::from(vector).into()
                }
            }
        )*
    )*};
}

vectors! {
    2: Vector2, float2 of f32, double2 of f64, int2 of i32, uint2 of u32;
    3: Vector3, float3 of f32, int3 of i32, uint3 of u32;
    4: Vector4, float4 of f32, int4 of i32, uint4 of u32;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_stay_rows_and_columns_stay_columns() {
        let matrix = Matrix::new([[1.0_f32, 2.0, 3.0], [4.0, 5.0, 6.0]]);
        let (by_rows, by_columns) = (mint::RowMatrix2x3::from(matrix), mint::ColumnMatrix2x3::from(matrix));
        assert_eq!(float3::from(by_rows.y), float3(4.0, 5.0, 6.0));
        assert_eq!(Vector::from(by_columns.z), Vector::column([3.0, 6.0]));
        assert_eq!((Matrix::from(by_rows), Matrix::from(by_columns)), (matrix, matrix));
        assert_eq!(mint::Vector2::from(float2(1.0, 2.0)), Vector::column([1.0, 2.0]).into());
    }
}
