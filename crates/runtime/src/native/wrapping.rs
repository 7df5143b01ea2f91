//! The operators that could overflow, where the syntax shows that the operands are integers.

pub trait Wraps: Copy {
    fn add(a: Self, b: Self) -> Self;
    fn sub(a: Self, b: Self) -> Self;
    fn mul(a: Self, b: Self) -> Self;
    fn neg(a: Self) -> Self;
    fn shl(a: Self, count: impl Wraps) -> Self;
    fn shr(a: Self, count: impl Wraps) -> Self;
    fn count(count: Self) -> u32;
}

macro_rules! methods {
    ($($name:ident($($operand:ident: $ty:ty),*) -> $output:ty = $value:expr;)*) => {$(
        #[inline(always)]
        fn $name($($operand: $ty),*) -> $output {
            $value
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Wraps for $ty {
            methods! {
                add(a: Self, b: Self) -> Self = a.wrapping_add(b);
                sub(a: Self, b: Self) -> Self = a.wrapping_sub(b);
                mul(a: Self, b: Self) -> Self = a.wrapping_mul(b);
                neg(a: Self) -> Self = a.wrapping_neg();
                shl(a: Self, count: impl Wraps) -> Self = a.wrapping_shl(Wraps::count(count));
                shr(a: Self, count: impl Wraps) -> Self = a.wrapping_shr(Wraps::count(count));
                count(count: Self) -> u32 = count as u32;
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize u128 i8 i16 i32 i64 isize i128);
