//! Short vectors, with the size and the alignment that CUDA gives them.
#![allow(non_camel_case_types)]

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use half::f16;
use serde::{Deserialize, Serialize};

use crate::library::hardware::inherit_overflow_checks;
use crate::reflect::defaults;
use crate::{DeviceType, device};

/// One operator, between two vectors and between a vector and a scalar.
macro_rules! operator {
    ($name:ident, $scalar:ty, $($field:ident)*; $trait:ident $method:ident $op:tt, $assign_trait:ident $assign:ident) => {
        #[device(__builtin)]
        impl $trait for $name {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                inherit_overflow_checks();
                Self { $($field: self.$field $op other.$field),* }
            }
        }

        #[device(__builtin)]
        impl $trait<$scalar> for $name {
            type Output = Self;

            fn $method(self, scalar: $scalar) -> Self {
                inherit_overflow_checks();
                Self { $($field: self.$field $op scalar),* }
            }
        }

        #[device(__builtin)]
        impl $assign_trait for $name {
            fn $assign(&mut self, other: Self) {
                inherit_overflow_checks();
                *self = *self $op other;
            }
        }

        #[device(__builtin)]
        impl $assign_trait<$scalar> for $name {
            fn $assign(&mut self, scalar: $scalar) {
                inherit_overflow_checks();
                *self = *self $op scalar;
            }
        }
    };
}

macro_rules! vectors {
    ($($(#[$default:meta])? $name:ident: [$scalar:ty; $length:literal] { $($field:ident)* } align $align:literal $(, $kind:ident)*;)*) => {$(
        #[doc = concat!("CUDA's `", stringify!($name), "`. Arithmetic goes field by field.")]
        #[device]
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, DeviceType)]
        $(#[$default])?
        #[repr(C, align($align))]
        #[allow(missing_docs)]
        pub struct $name {
            $(pub $field: $scalar),*
        }

        /// Makes the vector of this name.
        #[device(__builtin, inline)]
        pub const fn $name($($field: $scalar),*) -> $name {
            $name { $($field),* }
        }

        #[device(__builtin)]
        impl From<[$scalar; $length]> for $name {
            fn from([$($field),*]: [$scalar; $length]) -> Self {
                Self { $($field),* }
            }
        }

        #[device(__builtin)]
        impl From<$name> for [$scalar; $length] {
            fn from(vector: $name) -> Self {
                [$(vector.$field),*]
            }
        }

        #[device(__builtin)]
        impl Mul<$name> for $scalar {
            type Output = $name;

            fn mul(self, vector: $name) -> $name {
                inherit_overflow_checks();
                vector * self
            }
        }

        operator!($name, $scalar, $($field)*; Add add +, AddAssign add_assign);
        operator!($name, $scalar, $($field)*; Sub sub -, SubAssign sub_assign);
        operator!($name, $scalar, $($field)*; Mul mul *, MulAssign mul_assign);
        operator!($name, $scalar, $($field)*; Div div /, DivAssign div_assign);
        vectors!(@kinds $name { $($field)* } $($kind)*);
    )*};
    (@kinds $name:ident $fields:tt) => {};
    (@kinds $name:ident { $($field:ident)* } signed $($rest:ident)*) => {
        #[device(__builtin)]
        impl Neg for $name {
            type Output = Self;

            fn neg(self) -> Self {
                inherit_overflow_checks();
                Self { $($field: -self.$field),* }
            }
        }

        vectors!(@kinds $name { $($field)* } $($rest)*);
    };
    (@kinds $name:ident $fields:tt exact) => {
        impl Eq for $name {}

        impl std::hash::Hash for $name {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                <[_; _]>::from(*self).hash(state);
            }
        }
    };
}

vectors! {
    #[derive(Default)] float2: [f32; 2] { x y } align 8, signed;
    #[derive(Default)] float3: [f32; 3] { x y z } align 4, signed;
    #[derive(Default)] float4: [f32; 4] { x y z w } align 16, signed;
    #[derive(Default)] double2: [f64; 2] { x y } align 16, signed;
    #[derive(Default)] half2: [f16; 2] { x y } align 4, signed;
    #[derive(Default)] uchar2: [u8; 2] { x y } align 2, exact;
    #[derive(Default)] short2: [i16; 2] { x y } align 4, signed, exact;
    #[derive(Default)] ushort2: [u16; 2] { x y } align 4, exact;
    #[derive(Default)] int2: [i32; 2] { x y } align 8, signed, exact;
    #[derive(Default)] int3: [i32; 3] { x y z } align 4, signed, exact;
    #[derive(Default)] int4: [i32; 4] { x y z w } align 16, signed, exact;
    #[derive(Default)] uint1: [u32; 1] { x } align 4, exact;
    #[derive(Default)] uint2: [u32; 2] { x y } align 8, exact;
    #[derive(Default)] uint3: [u32; 3] { x y z } align 4, exact;
    #[derive(Default)] uint4: [u32; 4] { x y z w } align 16, exact;
    dim3: [u32; 3] { x y z } align 4, exact;
}

/// Ones, as in CUDA: `dim3 { x: n, ..Default::default() }` is a row of `n`.
impl Default for dim3 {
    fn default() -> Self {
        if defaults::is_making_zero() { dim3(0, 0, 0) } else { dim3(1, 1, 1) }
    }
}
