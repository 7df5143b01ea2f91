//! Generics, traits, operators and closures.

use std::cmp::Ordering;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

use isokern::prelude::*;

use crate::support::devices;

#[device]
trait Real: Copy + Add<Output = Self> + Mul<Output = Self> {
    const ONE: Self;

    fn sqrt(self) -> Self;

    fn hypotenuse(self, other: Self) -> Self {
        (self * self + other * other).sqrt()
    }
}

#[device]
impl Real for f32 {
    const ONE: Self = 1.0;

    fn sqrt(self) -> Self {
        self.sqrt()
    }
}

#[device]
impl Real for i32 {
    const ONE: Self = 1;

    fn sqrt(self) -> Self {
        self.isqrt()
    }

    fn hypotenuse(self, other: Self) -> Self {
        Real::sqrt(self * self + other * other) + 100
    }
}

#[device]
fn diagonal<T: Real>(side: T) -> T {
    side.hypotenuse(T::ONE) + T::sqrt(T::ONE)
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Complex<T> {
    re: T,
    im: T,
}

#[device]
impl<T: Add<Output = T>> Add for Complex<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

#[device]
impl<T: Copy + Mul<Output = T>> Mul<T> for Complex<T> {
    type Output = Self;

    fn mul(self, factor: T) -> Self::Output {
        Complex { re: self.re * factor, im: self.im * factor }
    }
}

#[device]
impl AddAssign<i32> for Complex<i32> {
    fn add_assign(&mut self, real: i32) {
        self.re += real * 2;
    }
}

#[device]
impl Neg for Complex<i32> {
    type Output = i32;

    fn neg(self) -> i32 {
        self.im - self.re
    }
}

#[device]
impl From<i32> for Complex<i32> {
    fn from(re: i32) -> Self {
        Self { re, im: 9 }
    }
}

/// Equal and ordered by its last digit.
#[device]
#[derive(Clone, Copy)]
struct Digit(i32);

#[device]
impl PartialEq for Digit {
    fn eq(&self, other: &Self) -> bool {
        self.0.rem_euclid(10) == other.0.rem_euclid(10)
    }
}

#[device]
impl PartialOrd for Digit {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.rem_euclid(10).partial_cmp(&other.0.rem_euclid(10))
    }
}

#[device]
struct Table<const WIDTH: usize, const CELLS: usize>([i32; CELLS]);

#[device]
impl<const WIDTH: usize, const CELLS: usize> Index<(usize, usize)> for Table<WIDTH, CELLS> {
    type Output = i32;

    fn index(&self, (row, column): (usize, usize)) -> &i32 {
        &self.0[row * WIDTH + column]
    }
}

#[device]
impl<const WIDTH: usize, const CELLS: usize> IndexMut<(usize, usize)> for Table<WIDTH, CELLS> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Self::Output {
        &mut self.0[row * WIDTH + column]
    }
}

#[device]
trait Step {
    type State: Copy;

    fn apply(state: Self::State) -> Self::State;
}

struct Triple;

#[device]
impl Step for Triple {
    type State = i32;

    fn apply(state: i32) -> i32 {
        state * 3
    }
}

#[device]
fn repeat<S: Step, const TIMES: usize>(mut state: S::State) -> S::State {
    for _ in 0..TIMES {
        state = S::apply(state);
    }
    state
}

#[device]
fn twice(function: impl Fn(i32) -> i32, x: i32) -> i32 {
    function(function(x))
}

#[device]
fn visit<F: FnMut(i32)>(count: i32, visitor: &mut F) {
    for i in 0..count {
        visitor(i);
    }
}

mod elsewhere {
    pub use inner::halve as half;

    mod inner {
        #[isokern::device(inline = never)]
        pub fn halve(x: i32) -> i32 {
            x / 2
        }
    }
}

same_as_host! {
    fn traits_dispatch_and_yield_to_inherent_methods(x: i32) -> [f32; 3] {
        [diagonal(x) as f32, diagonal(0.75_f32), f32::sqrt((x * x) as f32) + 4.0_f32.sqrt()]
    }

    fn operators_are_overloaded(x: i32) -> [i32; 3] {
        let mut z = Complex::from(x) + Complex { re: 1, im: x } * 3;
        z += x;
        let w: Complex<i32> = 4.into();
        [z.re, z.im, -(z + w)]
    }

    fn comparisons_are_overloaded(x: i32) -> [bool; 4] {
        [Digit(x) == Digit(12), Digit(x) != Digit(1), Digit(x) > Digit(13), (1, Some(Digit(x))) == (1, Some(Digit(10)))]
    }

    fn indexing_is_overloaded(x: i32) -> [i32; 6] {
        let mut table = Table::<3, 6>([1; 6]);
        table[(1, x.rem_euclid(3) as usize)] = x;
        table[(0, 1)] += table[(1, 2)];
        table.0
    }

    fn types_and_constants_select_code(x: i32) -> i32 {
        repeat::<Triple, 3>(x) + elsewhere::half(x)
    }

    fn closures_capture(x: i32) -> [i32; 4] {
        let mut offset = x;
        let by_value = move |y| y + offset;
        offset += 10;
        let clipped = |y: i32| -> i32 { if y > 20 { return 20; } y + offset };
        let mut total = 0;
        visit(x.min(6), &mut |i| total += twice(|y| y * i, 1));
        [by_value(1), twice(clipped, 0), total, twice(|y| twice(|z| z + y, 1), x)]
    }
}

#[kernel]
fn doubled<T: DeviceType + Add<Output = T>>(values: &mut Global<T>) {
    let i = get_global_id(0);
    values[i] = values[i] + values[i];
}

/// The host code that launches a generic kernel needs no bounds but the kernel's own.
fn double<T: DeviceType + Add<Output = T>>(device: &Device, value: T) -> T {
    let mut values = device.upload(&[value]).unwrap();
    doubled::launch(device, Grid::new(1, 1), &mut values).unwrap();
    values.to_vec().unwrap()[0]
}

#[test]
fn a_generic_kernel_takes_any_type_with_the_operator() {
    for device in devices() {
        assert_eq!(double(&device, 21_u8), 42);
        assert_eq!(double(&device, f16::from_f32(1.5)), f16::from_f32(3.0));
        assert_eq!(double(&device, float3(1.0, 2.0, 3.0)), float3(2.0, 4.0, 6.0));
        assert_eq!(double(&device, Complex { re: 1_i16, im: -4 }), Complex { re: 2, im: -8 });
    }
}
