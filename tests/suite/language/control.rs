//! Branches, loops, patterns and the ways out of them.

use isokern::prelude::*;

const LIMIT: i32 = 12;

#[device]
#[allow(clippy::manual_find, reason = "the early return is what is tested")]
fn first_divisor(n: i32) -> Option<i32> {
    for candidate in 2..n {
        if n % candidate == 0 {
            return Some(candidate);
        }
    }
    None
}

#[device]
fn second_divisor(n: i32) -> Option<i32> {
    first_divisor(n / first_divisor(n)?)
}

#[device]
fn bump(counter: &mut i32) -> bool {
    *counter += 1;
    *counter % 2 == 0
}

same_as_host! {
    fn branches_give_values(x: i32) -> i32 {
        let sign = if x < 0 { -1 } else if x == 0 { 0 } else { 1 };
        let late;
        if x > 3 { late = 10 } else { late = 20 }
        sign * 100 + late
    }

    fn exits_work_at_any_depth(x: i32) -> i32 {
        let mut total = 0;
        'rows: for row in 0..6 {
            let mut column = 0;
            while column < 6 {
                column += 1;
                if column == 2 { continue; }
                if row + column == x { continue 'rows; }
                loop {
                    if row * column == x { break 'rows; }
                    if row - column == x { return -total; }
                    break;
                }
                total += row * column;
            }
        }
        total
    }

    fn breaks_carry_values(x: i32) -> [i32; 2] {
        let mut n = x.abs();
        let steps = { let mut steps = 0; loop { if n <= 1 { break steps; } n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 }; steps += 1; } };
        let kind = 'kind: { if x < 0 { break 'kind 1; } if x > 9 { break 'kind 2; } 3 };
        [steps, kind]
    }

    fn logic_short_circuits(x: i32) -> [i32; 2] {
        let mut counter = 0;
        let result = (x > 2 && bump(&mut counter)) || (x < 5 || bump(&mut counter)) && !bump(&mut counter);
        [counter, result as i32]
    }

    fn operands_are_evaluated_in_order(x: i32) -> [i32; 3] {
        let mut a = x;
        let sum = a + { a *= 2; a } + a;
        let is_less = a < { a += 1; a };
        a += { a += 100; 1 };
        [sum, is_less as i32, a]
    }

    fn matches_take_ranges_alternatives_and_guards(x: i32) -> i32 {
        match x {
            i32::MIN..-7 => 0,
            -7 | -2 => 1,
            LIMIT => 2,
            small @ 0..=3 if small % 2 == 1 => 10 + small,
            0..=3 => 3,
            big @ 31.. => big,
            other => -other,
        }
    }

    fn a_guard_tries_each_alternative(x: i32) -> [i32; 2] {
        let first = match (x, 3 - x) { (a, _) | (_, a) if a > 2 => a, _ => -1 };
        let second = match (x % 2 == 0, x, -x) { (true, a, _) | (false, _, a) => a };
        [first, second]
    }

    fn options_unwrap_in_every_way(x: i32) -> [i32; 6] {
        let a = if let Some(divisor) = first_divisor(x) { divisor } else { -1 };
        let b = second_divisor(x).unwrap_or(-2);
        let c = if let Some(d) = first_divisor(x) && d == 2 && let Some(e) = second_divisor(x) { d + e } else { 0 };
        let (mut rest, mut factors) = (x, 0);
        while let Some(divisor) = first_divisor(rest) {
            (rest, factors) = (rest / divisor, factors + 1);
        }
        let Some(f) = first_divisor(x).map(|d| d * 3).filter(|d| *d > 5).or(x.checked_sub(1).filter(|_| x > 4)) else { return [a, b, c, factors, 0, 0] };
        [a, b, c, factors, f, matches!(Some(f), Some(1..=6 | 30)) as i32]
    }

    fn the_best_so_far_starts_as_none(x: i32) -> i32 {
        let mut best = None;
        for candidate in [4, -3, 9, 1] {
            let distance = (candidate - x).abs();
            match best {
                Some((least, _)) if least <= distance => {}
                _ => best = Some((distance, candidate)),
            }
        }
        best.expect("there are candidates").1
    }

    fn names_shadow(x: i32) -> i32 {
        let y = x + 1;
        let y = { let x = y * 2; x + y };
        let x = x - y;
        x * 3 + y
    }
}

macro_rules! adds_its_own_x {
    ($name:ident, $parameter:ident, $body:expr) => {
        #[device]
        fn $name($parameter: i32) -> i32 {
            let x = 1000;
            $body + x
        }
    };
}

adds_its_own_x!(hygienic, x, x * 2 - 1);

same_as_host! {
    fn macros_keep_their_names_apart(x: i32) -> i32 {
        hygienic(x)
    }
}

const WEIGHTS: [i32; 8] = [9, 8, 1, 7, 6, 5, 2, 0];

same_as_host! {
    fn a_thread_that_leaves_a_loop_early_keeps_what_it_computed(x: i32) -> [i32; 4] {
        let (mut rest, mut digit) = (x.abs() * 37 + 5, 0);
        let leading = loop {
            let before = digit;
            digit = rest % 10;
            rest /= 10;
            if rest == 0 {
                break digit * 10 + before;
            }
        };
        let mut i = x as usize % 8;
        let light = loop {
            let weight = WEIGHTS[i % 8] * 3;
            i += 1;
            if weight < 7 {
                break weight + 1;
            }
        };
        let mut power = x.abs() + 1;
        for _ in 0..x.abs() % 6 {
            let next = power * 3;
            if next > 100 {
                break;
            }
            power = next;
        }
        [leading, digit, light, power]
    }
}
