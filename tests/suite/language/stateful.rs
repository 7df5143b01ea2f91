//! Iterators that keep a state: `next`, the adapters that need one, and a user's own.

#![allow(clippy::suspicious_map, clippy::while_let_on_iterator, reason = "these forms are under test")]

use isokern::prelude::*;

#[device]
struct Digits(u32);

#[device]
impl Iterator for Digits {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        let digit = self.0 % 10;
        (self.0 > 0).then(|| {
            self.0 /= 10;
            digit
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(10))
    }
}

#[device]
struct Ends<'a, T>(&'a [T]);

#[device]
impl<'a, T> Iterator for Ends<'a, T> {
    type Item = &'a T;

    fn next(&mut self) -> Option<&'a T> {
        let (first, rest) = self.0.split_first()?;
        self.0 = rest;
        Some(first)
    }
}

#[device]
impl<'a, T> DoubleEndedIterator for Ends<'a, T> {
    fn next_back(&mut self) -> Option<&'a T> {
        let (last, rest) = self.0.split_last()?;
        self.0 = rest;
        Some(last)
    }
}

#[device]
struct Row([i32; 3]);

#[device]
impl<'a> IntoIterator for &'a Row {
    type Item = &'a i32;
    type IntoIter = std::slice::Iter<'a, i32>;

    fn into_iter(self) -> Self::IntoIter {
        self.0[1..].iter()
    }
}

#[device]
struct Counted(u32);

#[device]
impl Iterator for Counted {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0 = self.0.checked_sub(1)?;
        Some(self.0)
    }

    fn count(self) -> usize {
        77
    }
}

#[device]
fn digest(items: impl IntoIterator<Item = i32>) -> i32 {
    items.into_iter().fold(7, |digest: i32, item| digest.wrapping_mul(31).wrapping_add(item))
}

#[device]
fn pair<I: Iterator<Item = i32>>(items: &mut I) -> i32 {
    items.next().unwrap_or(-1) * 100 + items.next().unwrap_or(-2)
}

same_as_host! {
    fn next_goes_on_where_it_stopped(x: i32) -> [i32; 9] {
        let values = [x, 3, -x, 8, 5, x * 2];
        let mut items = values.iter().map(|value| value + 1);
        let (first, last, left) = (items.next(), items.next_back(), items.len());
        let found = items.find(|&item| item > 3);
        let mut range = 0..x;
        let (third, two) = (range.nth(2), pair(&mut range));
        let mut evens = (0..=x).filter(|i| i % 2 == 0);
        let mut total = 0;
        while let Some(even) = evens.next() {
            total += even * evens.next().unwrap_or(5);
        }
        [first.unwrap(), last.unwrap(), left as i32, found.unwrap_or(0), digest(items), third.unwrap_or(9), two, digest(range), total]
    }

    fn a_borrowed_iterator_keeps_what_a_loop_leaves(x: i32) -> [i32; 4] {
        let mut items = (1..20).step_by(2);
        let head = digest(items.by_ref().take(x as usize % 4));
        let small = digest(items.by_ref().take_while(|&item| item < x));
        let mut skipped = 0;
        for item in &mut items {
            skipped += item;
            if item % 3 == 0 {
                break;
            }
        }
        [head, small, skipped, digest(items)]
    }

    fn chains_and_flattenings_compose(x: i32) -> [i32; 8] {
        let (n, rows) = (x.rem_euclid(5), [[1, x], [2, 3], [-x, 4]]);
        [
            digest((0..n).chain([x, 9]).chain(std::iter::once(-1))),
            digest((0..n).chain(7..9).rev()),
            digest(rows.iter().flatten().copied().skip(1).step_by(2)),
            digest(rows.into_iter().flatten().rev().take(n as usize)),
            digest((0..n).flat_map(|i| (0..i).map(move |j| i * 10 + j)).enumerate().map(|(k, item)| item * k as i32)),
            digest([Some(x), None, (x > 3).then_some(4)].into_iter().flatten()),
            digest((0..n).flat_map(|i| [i, x]).zip(std::iter::repeat(3)).map(|(a, b)| a * b)),
            digest(rows.as_flattened().iter().copied()),
        ]
    }

    fn jumps_leave_a_flattened_loop_whole(x: i32) -> i32 {
        let mut total = 0;
        'outer: for round in 0..3 {
            for item in (0..4).flat_map(|i| i..i + 3).skip_while(|&item| item < round) {
                match (item + x).rem_euclid(11) {
                    0 => continue,
                    5 => break,
                    7 => continue 'outer,
                    9 if round == 2 => return -total,
                    _ => total = total * 3 % 1009 + item,
                }
            }
            total += 1000;
        }
        total
    }

    fn adapters_with_a_state_agree(x: i32) -> [i32; 7] {
        let values = [3, x, 1, -x, 8, 2, x];
        let chunks = values.chunks_exact(3);
        let mut moved = values;
        moved.copy_within(1..5, x.rem_euclid(4) as usize);
        [
            digest(values.into_iter().skip_while(|&value| value > 1)),
            digest(values.into_iter().map_while(|value| (value != 8).then_some(value * 2))),
            digest(values.into_iter().scan(0, |total, value| { *total += value; Some(*total) })),
            values.iter().rfind(|&&value| value < 2).copied().unwrap_or(0) + values.iter().rposition(|&value| value == 3).unwrap() as i32,
            chunks.remainder()[0] + chunks.map(|chunk| chunk[1]).sum::<i32>(),
            digest(values.into_iter().filter(|value| value % 2 == 1).rev().zip(1..).map(|(a, b)| a * b)),
            digest(moved),
        ]
    }

    fn a_users_iterator_goes_through_every_kind_of_method(x: i32) -> [i32; 8] {
        let (number, values) = (x.unsigned_abs() * 1237, [x, 2, 3, 4]);
        let mut digits = Digits(number);
        let mut ends = Ends(&values);
        let mut total = 0;
        for (place, digit) in Digits(number).enumerate() {
            total += digit as i32 * place as i32;
        }
        for left in Counted(3) {
            total += left as i32;
        }
        [
            total,
            digits.next().map_or(-1, |digit| digit as i32),
            digits.by_ref().take(2).sum::<u32>() as i32,
            digits.0 as i32,
            Digits(number).zip(Digits(987)).filter(|(a, b)| a != b).count() as i32,
            *ends.next_back().unwrap(),
            digest(ends.rev().copied()),
            digest((&Row([1, x, 3])).into_iter().chain(&Row([4, 5, x])).copied()),
        ]
    }
}

refusals! {
    an_overridden_method_is_not_replaced: "has a `count` of its own", |values| {
        values[0] = Counted(values[1]).map(|left| left + 1).count() as u32;
    }
    a_flattening_cannot_be_resumed: "write nested loops", |values| {
        let mut items = (0..values[1]).flat_map(|i| 0..i);
        while let Some(item) = items.next() {
            values[0] += item;
        }
    }
    a_counter_with_a_state_cannot_be_reversed: "call `rev` first", |values| {
        let mut items = 0..values[1];
        items.next();
        for (i, item) in items.by_ref().enumerate().rev() {
            values[i] = item;
        }
    }
}
