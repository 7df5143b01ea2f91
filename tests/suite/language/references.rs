//! The references that Rust removes unasked, and how long it keeps what they point to.

use isokern::prelude::*;

const FOUR: i32 = 4;

type Number<'a> = &'a i32;

#[device]
fn through<'a>(peel: impl Fn(&'a &'a i32) -> &'a i32, value: &'a &'a i32) -> i32 {
    *peel(value)
}

#[device]
fn peeled<'a>(value: &'a &'a i32) -> Number<'a> {
    value
}

#[device]
fn three(x: i32) -> [i32; 3] {
    [x, 2, 3]
}

#[device]
fn promoted() -> &'static i32 {
    &(FOUR * 2)
}

// `i64::from` and `mut` tell a number from a reference to it.
same_as_host! {
    fn a_closure_coerces_its_arguments(x: i32) -> [i64; 2] {
        let is_large = |value: &i32| i64::from(*value) > 3;
        let bump = |place: &mut i32| {
            let earlier = *place;
            *place += 1;
            earlier
        };
        let mut counter = x;
        let earlier = bump(&mut &mut counter);
        [[x, 2, 9].iter().filter(|value| is_large(value)).count() as i64, i64::from(earlier * 100 + counter)]
    }

    fn results_are_coerced(x: i32) -> [i64; 3] {
        let returned = through(|value| return value, &&x);
        [i64::from(through(|value| value, &&x)), i64::from(returned), i64::from(*peeled(&&x))]
    }

    fn a_let_coerces_its_value(x: i32) -> [i64; 4] {
        let (one, two) = (&x, &&x);
        let deferred: &i32;
        deferred = two;
        let aliased: Number<'_> = two;
        let pair: &(&i32, &i32) = &(two, one);
        let repeated: [&i32; 2] = [two; 2];
        [i64::from(*deferred), i64::from(*aliased), i64::from(*pair.0), i64::from(*repeated[1])]
    }

    fn branches_and_elements_meet_in_one_type(x: i32) -> [i64; 4] {
        let (one, two) = (&7, &&x);
        let chosen = if FOUR < 0 { one } else { two };
        let matched = match FOUR {
            0 => one,
            _ => two,
        };
        let left = 'block: {
            if FOUR < 0 {
                break 'block one;
            }
            two
        };
        [i64::from(*chosen), i64::from(*matched), i64::from(*left), i64::from(*[one, two][1])]
    }

    fn an_indexed_temporary_lives_as_long_as_in_rust(x: i32) -> [i32; 4] {
        let (element, part) = (&[x, 2][(x & 1) as usize], &[x, 5, 6][1..]);
        let mut values = three(x);
        let tail = values.as_mut_slice()[1..].iter_mut();
        for value in tail {
            *value += x;
        }
        [three(x)[..2].iter().sum(), *element, part[0], values[2]]
    }

    fn a_borrowed_constant_expression_is_static(x: i32) -> [i32; 2] {
        let values = three(x);
        let found = values.get(x as usize).unwrap_or(&(FOUR - 1));
        [*found, *promoted()]
    }
}
