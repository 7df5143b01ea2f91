//! A name leads where it does in Rust, and `#[cfg]` takes away what it does in Rust.

use isokern::prelude::*;

#[device]
fn scale(x: i32) -> i32 {
    x * 100
}

macro_rules! with_own_scale {
    ($name:ident, |$x:ident| $value:expr) => {
        #[device]
        fn $name($x: i32) -> i32 {
            let scale = |value: i32| value + 1;
            scale($value)
        }
    };
}

with_own_scale!(scaled_twice, |x| scale(x));

macro_rules! with_own_label {
    ($outer:tt) => {
        #[device]
        fn trips(x: i32) -> i32 {
            let mut count = 0;
            $outer: for _ in 0..3 {
                'trip: for j in 0..3 {
                    if j == x {
                        break $outer;
                    } else if j == -x {
                        break 'trip;
                    }
                    count += 1;
                }
            }
            count
        }
    };
}

with_own_label!('trip);

#[device]
trait Digits {
    fn ilog10(self) -> u32;
    fn abs(self) -> u32;
}

#[device]
impl Digits for u32 {
    fn ilog10(self) -> u32 {
        77
    }

    fn abs(self) -> u32 {
        self + 1
    }
}

#[device]
struct Tally {
    sum: i32,
    #[cfg(not(test))]
    absent: Vec<i32>,
    #[cfg(test)]
    step: i32,
}

#[device]
impl Tally {
    fn collect(&mut self, value: i32, #[cfg(not(test))] absent: String) {
        self.sum += value * self.step;
    }
}

#[device]
enum Maybe<T> {
    Just(T),
    Pair { first: T, second: T },
    Nothing,
}

#[device]
impl Tally {
    fn to_vec(&self) -> [i32; 2] {
        [self.sum, self.step]
    }

    fn expect(&self, steps: i32) -> i32 {
        self.sum + steps * self.step
    }
}

/// Named as std's modules and functions are.
mod own {
    pub mod cmp {
        #[isokern::device]
        pub fn max(a: i32, b: i32) -> i32 {
            if a.abs() > b.abs() { a } else { b }
        }
    }

    pub mod mem {
        #[isokern::device]
        pub fn take(place: &mut i32) -> i32 {
            *place -= 1;
            *place
        }
    }

    pub mod array {
        #[isokern::device]
        pub fn from_fn(element: impl Fn(usize) -> i32) -> [i32; 2] {
            [element(1), element(0)]
        }
    }
}

same_as_host! {
    fn a_module_of_the_user_is_not_taken_for_that_of_std(x: i32) -> [i32; 5] {
        use own::{array, cmp};
        let ([first, second], mut left) = (array::from_fn(|i| x + i as i32), x);
        [cmp::max(x, 3), own::mem::take(&mut left), left, first, second]
    }

    fn the_functions_of_std_may_be_imported(x: i32) -> [i32; 6] {
        use std::array::{self, from_fn};
        use std::{cmp, mem};
        let [mut a, mut b] = from_fn(|i| x + i as i32);
        let [c, d] = array::from_fn(|i| i.pow(2) as i32 - x);
        mem::swap(&mut a, &mut b);
        [mem::take(&mut a), a, mem::replace(&mut b, 9), cmp::max(b, c), cmp::min(c, d), core::cmp::min(x, 2)]
    }

    fn names_of_std_may_mean_other_things(x: i32) -> [i32; 2] {
        #[device]
        fn from_fn(element: impl Fn(i32) -> i32) -> i32 {
            element(1) + element(2)
        }

        #[device]
        fn is_small(matches: i32, panic: bool) -> bool {
            if panic {
                panic!("it was told to");
            }
            matches!(matches, 0..4)
        }
        [from_fn(|k| k * x), is_small(x, false) as i32]
    }

    fn a_method_of_the_user_may_have_the_name_of_one_that_is_refused(x: i32) -> [i32; 2] {
        let tally = Tally { sum: x, step: 3 };
        [tally.to_vec()[0], tally.expect(2)]
    }

    fn variants_may_be_generic_and_imported(x: i32) -> i32 {
        use Maybe::{Just, Pair};
        let mut maybe = if x > 2 { Just(x) } else if x > 0 { Pair { first: x, second: 5 } } else { Maybe::Nothing };
        if let Just(value) | Pair { first: value, .. } = &mut maybe {
            *value += 1;
        }
        match maybe {
            Maybe::Nothing => -1,
            Just(value) => value,
            Pair { first, second } => first * second,
        }
    }

    fn a_local_of_a_macro_hides_no_function(x: i32) -> i32 {
        scaled_twice(x)
    }

    fn a_label_of_a_macro_hides_no_other(x: i32) -> i32 {
        trips(x)
    }

    fn an_item_hides_the_locals_around_its_block(x: i32) -> [i32; 2] {
        let change = |value: i32| value + 1;
        let inner = {
            #[device]
            fn change(value: i32) -> i32 {
                value + 100
            }
            change(x)
        };
        [inner, change(x)]
    }

    fn a_method_of_a_number_wins_over_a_trait(x: i32) -> [u32; 4] {
        let n = x.unsigned_abs() + 1;
        [n.ilog10(), Digits::ilog10(n), (&n).abs(), u32::abs(n)]
    }

    fn the_methods_of_ord_have_paths(x: i32) -> [i32; 3] {
        [Ord::max(x, 2), <i32 as Ord>::min(x, 2), Ord::clamp(x, -1, 3)]
    }

    fn conditions_hold_inside_a_body(x: i32) -> [i32; 2] {
        let base = Tally { sum: 1, #[cfg(not(test))] absent: Vec::new(), #[cfg(test)] step: 2 };
        let mut tally = Tally { #[cfg(any())] sum: 300, ..base };
        #[cfg_attr(test, cfg(not(test)))]
        tally.collect(1000);
        #[cfg_attr(not(test), cfg(not(test)))]
        tally.collect(x);
        let arm = match x {
            #[cfg(not(test))]
            0 => 5,
            _ => 6,
        };
        [tally.sum, arm]
    }
}

#[test]
#[forbid(missing_docs, unsafe_op_in_unsafe_fn, unused_must_use)]
fn a_kernel_compiles_where_lints_are_forbidden() {
    #[kernel]
    fn strict(values: &mut Global<i32>) {
        values[0] = scale(2);
    }

    let device = Device::open("cpu").unwrap();
    let mut values = device.zeros(1).unwrap();
    strict::launch(&device, Grid::new(1, 1), &mut values).unwrap();
    assert_eq!(values.to_vec().unwrap(), [200]);
}
