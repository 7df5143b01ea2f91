//! A user's impls of std's traits, operators by name, and functions as values.

use std::hash::Hasher;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Bound, Deref, DerefMut, Mul, Neg, RangeBounds};

use isokern::prelude::*;

#[device]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
struct Even(i32);

#[device]
impl TryFrom<i32> for Even {
    type Error = i32;

    fn try_from(value: i32) -> Result<Self, Self::Error> {
        if value % 2 == 0 { Ok(Self(value)) } else { Err(value - 1) }
    }
}

#[device]
impl Add for Even {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0 + 2)
    }
}

#[device]
impl AddAssign<i32> for Even {
    fn add_assign(&mut self, halves: i32) {
        self.0 += 2 * halves;
    }
}

#[device]
impl Sum for Even {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self(100), Add::add)
    }
}

#[device]
#[derive(Clone)]
struct Stack {
    items: [i32; 4],
    count: usize,
}

#[device]
impl Deref for Stack {
    type Target = [i32];

    fn deref(&self) -> &[i32] {
        &self.items[..self.count]
    }
}

#[device]
impl DerefMut for Stack {
    fn deref_mut(&mut self) -> &mut [i32] {
        &mut self.items[..self.count]
    }
}

#[device]
impl AsRef<[i32]> for Stack {
    fn as_ref(&self) -> &[i32] {
        &self.items[1..]
    }
}

/// Its own `len` is for the host, and hides the slice's.
#[device]
struct Padded([u32; 4]);

impl Padded {
    fn len(&self) -> usize {
        2
    }
}

#[device]
impl Deref for Padded {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.0
    }
}

#[device]
struct Second(Even, Even);

#[device]
impl Deref for Second {
    type Target = Even;

    fn deref(&self) -> &Even {
        &self.1
    }
}

#[device]
impl Even {
    fn half(&self) -> i32 {
        self.0 / 2
    }
}

#[device]
struct Mixer(u64);

#[device]
impl Hasher for Mixer {
    fn finish(&self) -> u64 {
        self.0 ^ self.0 >> 29
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |state, &byte| state.wrapping_mul(131).wrapping_add(byte.into()));
    }

    fn write_u16(&mut self, value: u16) {
        self.0 = self.0.rotate_left(5) ^ u64::from(value);
    }
}

#[device]
fn hashed<H: Hasher>(mut hasher: H, x: i32) -> u64 {
    hasher.write_i32(x);
    hasher.write_i16(x as i16);
    hasher.write(b"end");
    hasher.finish()
}

#[device]
fn total(values: &[i32]) -> i32 {
    values.iter().sum()
}

#[device]
fn last(values: impl AsRef<[i32]>) -> i32 {
    values.as_ref()[values.as_ref().len() - 1]
}

#[device]
fn both<T: Clone>(value: &T) -> (T, T) {
    (value.clone(), value.clone())
}

#[device]
fn summed<T: Sum<T> + Copy>(values: [T; 2]) -> T {
    values.into_iter().sum()
}

#[device]
fn called<T, U>(function: impl Fn(T) -> U, value: T) -> U {
    function(value)
}

#[device]
fn width(range: impl RangeBounds<i32>) -> i32 {
    let [start, end] = [range.start_bound(), range.end_bound()].map(|bound| match bound {
        Bound::Included(&end) => end * 2 + 1,
        Bound::Excluded(&end) => end * 2,
        Bound::Unbounded => 1000,
    });
    end - 3 * start
}

#[device]
fn tripled(x: i32) -> i32 {
    x * 3
}

#[allow(non_upper_case_globals)]
const lower_case: i32 = 12;

same_as_host! {
    fn conversions_may_fail(x: i32) -> [i32; 6] {
        let (halved, values) = (|even: Result<Even, i32>| even.map_or_else(|below| below * 1000, |even| even.0 / 2), [x, 2, 3]);
        let pair: Result<&[i32; 2], _> = values[..x.rem_euclid(3) as usize].try_into();
        let Ok(widened) = i64::try_from(x);
        [
            halved(Even::try_from(x)),
            halved((x + 1).try_into()),
            u8::try_from(x * 9).map_or(-1, i32::from),
            pair.map_or(-1, |pair| pair[0] + pair[1]),
            widened as i32,
            u64::try_from(i128::from(x) << 60).is_ok().into(),
        ]
    }

    fn operators_answer_to_their_names(x: i32) -> [i32; 6] {
        let mut even = Even(x).add(Even(4));
        even.add_assign(3);
        AddAssign::add_assign(&mut even, x);
        [even.0, Add::add(even, even).0, x.mul(3).neg(), <i32 as Mul<i32>>::mul(x, 5), even.lt(&Even(20)).into(), x.ne(&3).into()]
    }

    fn deref_leads_to_fields_methods_and_parameters(x: i32) -> [i32; 6] {
        let mut stack = Stack { items: [5, x, 7, 9], count: 3 };
        stack[0] += 1;
        stack.reverse();
        for item in stack.iter_mut() {
            *item *= 2;
        }
        let second = Second(Even(2), Even(x * 2));
        [stack.len() as i32, total(&stack), stack[2], second.half() + (*second).0 + second.0.0, last(stack.clone()), last([1, x])]
    }

    fn a_hasher_keeps_its_own_methods_and_gets_the_others(x: i32) -> u64 {
        hashed(Mixer(1), x)
    }

    fn anything_is_cloned_and_summed(x: i32) -> [i32; 4] {
        let (first, _) = both(&Some((Stack { items: [x; 4], count: 2 }, 1)));
        [first.map_or(0, |(stack, one)| stack[1] + one), summed([Even(x), Even(2)]).0, summed([x, 5]), digits(both(&(x..x + 3)).1)]
    }

    fn any_range_has_bounds(x: i32) -> [i32; 4] {
        [width(x..9), width(..=x), width(x..), width(..)]
    }

    fn functions_are_values(x: i32) -> [i32; 5] {
        let named = tripled;
        [called(tripled, x), called(Even::half, &Even(x)), named(lower_case), called(i32::abs, x), called(total, &[x, 4])]
    }
}

#[device]
fn digits(range: std::ops::Range<i32>) -> i32 {
    range.fold(0, |number, digit| number * 10 + digit)
}

/// Its own `half` is for the host, and hides that of `Even`.
#[device]
struct Doubled(Even);

#[device]
impl Deref for Doubled {
    type Target = Even;

    fn deref(&self) -> &Even {
        &self.0
    }
}

impl Doubled {
    fn half(&self) -> i32 {
        self.0.0
    }
}

#[device]
struct Boxed(Doubled);

#[device]
impl Deref for Boxed {
    type Target = Doubled;

    fn deref(&self) -> &Doubled {
        &self.0
    }
}

#[device]
#[derive(Clone, Copy)]
struct Angle(i32);

#[device]
impl Angle {
    fn add(&self, turn: i32) -> Self {
        Self((self.0 + turn) % 360)
    }

    fn neg(&self) -> Self {
        Self(360 - self.0)
    }

    fn mul(&self, factor: i32) -> Self {
        Self(self.0 * factor % 360)
    }
}

#[device]
impl Add<i32> for Angle {
    type Output = Self;

    fn add(self, turn: i32) -> Self {
        Self(self.0 + turn)
    }
}

#[device]
impl Neg for Angle {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

same_as_host! {
    fn a_method_named_like_an_operator_is_called_where_rust_picks_it(x: i32) -> [i32; 3] {
        let angle = &Angle(x.rem_euclid(360));
        [angle.add(350).0, angle.neg().0, (*angle).mul(7).0]
    }
}

mod without_the_trait_in_scope {
    use isokern::prelude::*;

    use super::Angle;

    same_as_host! {
        fn the_inherent_method_is_called(x: i32) -> [i32; 2] {
            let angle = Angle(x.rem_euclid(360));
            [angle.add(350).0, angle.neg().0]
        }
    }
}

refusals! {
    an_operator_that_hides_a_method_is_refused: "which `add`", |out| { out[0] = Angle(20).add(350).0 as u32; }
    the_same_through_a_reference_is_refused: "which `neg`", |out| { let angle = &mut Angle(20); out[0] = angle.neg().0 as u32; }
    a_wrapper_may_hide_any_name: "Doubled::half", |out| { out[0] = Doubled(Even(2)).half() as u32; }
    so_may_an_inner_wrapper: "Doubled::half", |out| { out[0] = Boxed(Doubled(Even(2))).half() as u32; }
    a_method_for_the_host_is_not_looked_past: "runs on the host only", |values| {
        values[0] = Padded([values[1]; 4]).len() as u32;
    }
}
