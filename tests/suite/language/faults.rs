//! What goes wrong in a kernel comes back with its line, in the same words from every backend.

use std::ops::Add;

use isokern::FaultKind;
use isokern::prelude::*;

use crate::support::devices;

/// Each kernel fails in thread 2 of block 1 first, on the line that holds its name.
macro_rules! faults {
    ($($test:ident: $line:expr, $kind:ident, $message:expr, |$i:ident, $values:ident| $body:expr;)*) => {$(
        #[test]
        fn $test() {
            #[kernel]
            fn faulty($values: &mut Global<i32>, survivors: &mut Global<u32>) {
                let $i = get_global_id(0);
                if $i >= 6 {
                    let _ = $body;
                }
                barrier!();
                survivors[$i] = 1;
            }

            for device in devices() {
                let (mut values, mut survivors) = (device.upload(&[0, 1, 2, 3, i32::MIN, -1]).unwrap(), device.zeros(12).unwrap());
                faulty::launch(&device, Grid::new(3, 4), &mut values, &mut survivors).unwrap();
                let error = device.sync().expect_err(&device.to_string());
                let fault = error.fault().unwrap();
                assert_eq!((fault.kind, fault.message.as_str()), (FaultKind::$kind, $message), "{device}");
                assert_eq!((fault.block, fault.thread, fault.file, fault.line), ([1, 0, 0], [2, 0, 0], file!(), $line), "{device}");
                assert_eq!(values.to_vec().unwrap(), [0, 1, 2, 3, i32::MIN, -1], "{device}");
                assert_eq!(survivors.to_vec().unwrap()[4..], [1, 1, 0, 0, 0, 0, 0, 0], "{device}");
            }
        }
    )*};
}

const FIRST: u32 = line!() + 3;
#[rustfmt::skip]
faults! {
    writing_past_a_buffer: FIRST, OutOfBounds, "index 6 is out of bounds for `values`, whose length is 6", |i, values| values[i] = 9;
    reading_past_an_array: FIRST + 1, OutOfBounds, "index 6 is out of bounds for `[1, 2]`, whose length is 2", |i, _values| [1, 2][i];
    an_index_that_wrapped: FIRST + 2, OutOfBounds, "index 18446744073709551610 is out of bounds for `values`, whose length is 6", |i, values| values[i.wrapping_neg()];
    a_range_past_the_end: FIRST + 3, OutOfBounds, "range 2..7 is out of bounds for `values`, whose length is 6", |i, values| values[2..=i].len();
    dividing_by_zero: FIRST + 4, DivisionByZero, "attempt to divide by zero", |_i, values| 7 / values[0];
    dividing_by_zero_in_a_method: FIRST + 5, DivisionByZero, "attempt to divide by zero", |_i, values| values[1].rem_euclid(values[0]);
    dividing_the_least_integer: FIRST + 6, Overflow, "attempt to divide with overflow", |_i, values| values[4] / values[5];
    unwrapping_none: FIRST + 7, Panic, "called `Option::unwrap()` on a `None` value", |i, values| *values.get(i).unwrap();
    asserting: FIRST + 8, Panic, "assertion failed: i < 3", |i, _values| assert!(i < 3);
    asserting_equality: FIRST + 9, Panic, "assertion `left == right` failed: at 6\n  left: [1, 2]\n right: [1, 3]", |i, values| assert_eq!([1, values[2]], [1, 3], "at {i}");
    panicking_with_a_format: FIRST + 10, Panic, "  0x6 Some(-0.25) true", |i, values| if i > 0 { panic!("{i:#5x} {:.2?} {}", Some(values[5] as f32 / 4.0), i > 1) };
    asserting_inequality: FIRST + 11, Panic, "assertion `left != right` failed\n  left: 2\n right: 2", |_i, values| assert_ne!(values[2], 2);
    reaching_the_unreachable: FIRST + 12, Panic, "internal error: entered unreachable code: at 6", |i, _values| if i > 0 { unreachable!("at {i}") };
}

#[isokern::test]
fn a_debug_assertion_follows_the_build(device: &Device) -> isokern::Result<()> {
    #[kernel]
    fn doubt(count: u32) {
        debug_assert!(count > 3, "only {count}");
    }

    doubt::launch(device, Grid::new(1, 1), 2)?;
    let message = device.sync().err().map(|error| error.fault().unwrap().message.clone());
    assert_eq!(message.as_deref(), cfg!(debug_assertions).then_some("only 2"));
    Ok(())
}

#[derive(Clone, Copy, Default, PartialEq, DeviceType)]
#[repr(C)]
struct OfTheHost(u32);

impl Add for OfTheHost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + 2 * other.0)
    }
}

#[device]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[device]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

fn min(a: u32, b: u32) -> u32 {
    a + b
}

#[device]
impl std::ops::Sub for &OfTheHost {
    type Output = OfTheHost;

    fn sub(self, other: Self) -> OfTheHost {
        OfTheHost(self.0 - other.0)
    }
}

impl std::ops::Sub for OfTheHost {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        std::ops::Sub::sub(&other, &self)
    }
}

#[device]
fn new_tile() -> Shared<[u32; 4]> {
    shared!([u32; 4])
}

#[device]
fn with_tile(mut work: impl FnMut(&mut Shared<[u32; 4]>)) {
    work(&mut new_tile());
}

mod cmp {
    pub fn min(a: u32, _: u32) -> u32 {
        a + 5
    }
}

impl OfTheHost {
    fn default() -> Self {
        Self(7)
    }
}

#[device]
struct Counted(u32);

impl Clone for Counted {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[device]
#[derive(Clone)]
struct Holder(Counted);

#[device]
trait Bits {
    fn count_ones(self) -> u32;
}

#[device]
impl Bits for u32 {
    fn count_ones(self) -> u32 {
        self
    }
}

#[device]
enum Side {
    Left(u32),
    Right(u32),
}

refusals! {
    of OfTheHost;
    mutual_recursion_is_refused: "recursive", |values| { values[0].0 = is_even(values[1].0) as u32; }
    a_host_function_with_a_name_of_std_is_refused: "#[device]", |values| { values[0].0 = min(values[1].0, 1); }
    a_host_operator_is_refused: "#[device]", |values| { values[0] = values[0] + values[1]; }
    a_host_operator_around_a_device_one_is_refused: "#[device]", |values| { values[0] = values[0] - values[1]; }
    an_unmarked_comparison_is_refused: "#[device]", |values| { values[0].0 = (values[0] == values[1]) as u32; }
    a_host_function_beside_that_of_a_trait_is_refused: "#[device]", |values| { values[0] = OfTheHost::default(); }
    a_host_function_named_like_that_of_std_is_refused: "#[device]", |values| { values[0].0 = cmp::min(1, 2); }
    a_derived_clone_around_a_host_one_is_refused: "impl Clone", |values| { values[0].0 = Holder(Counted(1)).clone().0.0; }
    a_contested_method_through_a_reference_is_refused: "(*x).count_ones", |values| {
        let number = &values[1].0;
        values[0].0 = number.count_ones() + Bits::count_ones(1);
    }
    a_renamed_constructor_is_refused: "its own name", |values| {
        use Side::Left as Right;
        values[0].0 = matches!(Right(1), Side::Right(_)) as u32;
    }
    a_renamed_pattern_is_refused: "its own name", |values| {
        use Side::{Left as Right, Right as Left};
        values[0].0 = match &Some(Side::Right(1)) {
            Some(Left(0) | Right(2)) => 1,
            _ => 0,
        };
    }
    a_change_beside_a_closure_is_refused: "each part a `let`", |values| {
        let mut pair = (|| 1, 2);
        pair.1 += pair.0();
        values[0].0 = pair.1;
    }
    two_results_of_one_shared_are_refused: "`shared!` for each", |values| {
        let (mut a, mut b) = (new_tile(), new_tile());
        (a[0], b[0]) = (1, 2);
        values[0].0 = a[0];
    }
    an_array_of_one_shared_is_refused: "`shared!` for each", |values| {
        let mut tiles: [_; 32] = std::array::from_fn(|_| shared!(u32));
        *tiles[0] = values[0].0;
    }
    a_shared_from_an_earlier_trip_is_refused: "`shared!` for each", |values| {
        let mut earlier = shared!([u32; 4]);
        for _ in 0..values[0].0 {
            let mut current = new_tile();
            current[0] = earlier[0];
            earlier = current;
        }
    }
    a_shared_within_its_own_callback_is_refused: "`shared!` for each", |values| {
        with_tile(|a| with_tile(|b| (a[0], b[0]) = (values[0].0, 2)));
    }
}
