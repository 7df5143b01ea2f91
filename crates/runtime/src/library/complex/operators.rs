//! What the operators do, between two complex numbers and between one and a real.

use num_complex::Complex;

use crate::reflect::overload::offer;
use crate::reflect::slot::{describe_call, never};
use crate::thread::context::Outside;
use crate::{Real, device};

/// Declares each function, and offers it for those methods of the operators' traits.
macro_rules! operators {
    ($(
        [$($method:ident)+] for $owner:ty, $operand:ty:
        fn $name:ident($($parameter:ident: $ty:ty),*) = ($re:expr, $im:expr);
    )*) => {
        $(
            #[device(__builtin)]
            pub fn $name<T: Real>($($parameter: $ty),*) -> Complex<T> {
                Complex { re: $re, im: $im }
            }
        )*

        pub fn offer_all<T: Real>() {
            $(offer::<$owner, $operand>(
                &[$(stringify!($method)),+],
                describe_call(|| $name::__call::<T>($(never::<$ty>(),)* Outside)),
            );)*
        }
    };
}

type C<T> = Complex<T>;

operators! {
    [from] for C<T>, T: fn from_real(x: T) = (x, T::ZERO);
    [neg] for C<T>, C<T>: fn negative(a: C<T>) = (-a.re, -a.im);

    [add add_assign] for C<T>, C<T>: fn sum(a: C<T>, b: C<T>) = (a.re + b.re, a.im + b.im);
    [add add_assign] for C<T>, T: fn plus_real(a: C<T>, x: T) = (a.re + x, a.im);
    [add] for T, C<T>: fn real_plus(x: T, b: C<T>) = (x + b.re, b.im);

    [sub sub_assign] for C<T>, C<T>: fn difference(a: C<T>, b: C<T>) = (a.re - b.re, a.im - b.im);
    [sub sub_assign] for C<T>, T: fn minus_real(a: C<T>, x: T) = (a.re - x, a.im);
    [sub] for T, C<T>: fn real_minus(x: T, b: C<T>) = (x - b.re, T::ZERO - b.im);

    [mul mul_assign] for C<T>, C<T>:
        fn product(a: C<T>, b: C<T>) = (a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
    [mul mul_assign] for C<T>, T: fn times_real(a: C<T>, x: T) = (a.re * x, a.im * x);
    [mul] for T, C<T>: fn real_times(x: T, b: C<T>) = (x * b.re, x * b.im);

    [div div_assign] for C<T>, C<T>: fn quotient(a: C<T>, b: C<T>) =
        ((a.re * b.re + a.im * b.im) / squared_norm(b), (a.im * b.re - a.re * b.im) / squared_norm(b));
    [div div_assign] for C<T>, T: fn over_real(a: C<T>, x: T) = (a.re / x, a.im / x);
    [div] for T, C<T>: fn real_over(x: T, b: C<T>) = (x * b.re / squared_norm(b), T::ZERO - x * b.im / squared_norm(b));
}

#[device(__builtin)]
pub fn squared_norm<T: Real>(z: Complex<T>) -> T {
    z.re * z.re + z.im * z.im
}
