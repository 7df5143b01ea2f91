//! The corners of std's traits, enums and ranges.

use std::cmp::Ordering;

use isokern::prelude::*;

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[allow(clippy::enum_clike_unportable_variant, reason = "isokern needs a 64-bit host")]
enum Wide {
    Low = -3,
    High = 1 << 40,
}

#[device]
#[derive(PartialEq, PartialOrd)]
#[repr(u8)]
enum Ranked {
    Last(i32) = 5,
    First = 1,
    Second,
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
struct Backwards(i32);

#[device]
#[allow(clippy::derive_ord_xor_partial_ord, reason = "it shows which of them is used")]
impl Ord for Backwards {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

#[device]
fn positive(x: i32) -> Result<i32, u8> {
    if x > 0 { Ok(x) } else { Err(x as u8) }
}

#[device]
fn both(x: i32) -> Result<i32, u32> {
    Ok(positive(x)? + positive(x - 3)?)
}

same_as_host! {
    fn discriminants_keep_their_values(x: i32) -> [i64; 3] {
        let wide = if x > 2 { Wide::High } else { Wide::Low };
        let ranked = if x > 2 { Ranked::Last(x) } else { Ranked::First };
        [wide as i64, (wide > Wide::Low) as i64, (ranked < Ranked::Second) as i64]
    }

    fn a_range_of_every_number_has_its_last(x: i32) -> [u64; 3] {
        let start = (x & 1) as u64;
        [
            (start..=u64::MAX).step_by(usize::MAX).count(),
            (start..=u64::MAX).skip(usize::MAX - 2).count(),
            (i64::MIN..=i64::MAX).step_by(usize::MAX / 3).count(),
        ]
        .map(|count| count as u64)
    }

    fn the_extremes_of_an_iterator_go_by_cmp(x: i32) -> [i32; 2] {
        let items = [Backwards(x), Backwards(2)];
        [items.iter().max().unwrap().0, items.into_iter().min().unwrap().0]
    }

    fn a_question_mark_converts_an_error(x: i32) -> i32 {
        both(x).unwrap_or_else(|error| -(error as i32))
    }

    fn std_converts_to_options_and_tuples(x: i32) -> [i32; 3] {
        let (some, pair): (Option<i32>, (i32, i32)) = (x.into(), [1, x].into());
        let array: [i32; 2] = pair.into();
        [some.unwrap(), pair.1, array[0]]
    }

    fn slices_sort_stably_and_are_searched(x: i32) -> [i32; 8] {
        let mut values = [3, x, -2, 3, x % 4, 7];
        let mut by_parity = values;
        by_parity.sort_by_key(|value| value & 1);
        values.sort();
        let place = |wanted| values.binary_search(&wanted).map_or(-1, |place| values[place]);
        let gap = values.binary_search(&6).unwrap_or_else(|place| place) as i32;
        let (found, lost) = (place(x), place(1000));
        values.sort_unstable_by(|a, b| b.abs().cmp(&a.abs()).then_with(|| a.cmp(b)));
        [by_parity[0], by_parity[2], by_parity[5], values[0], values[4], found, lost, gap]
    }

    fn slices_split_and_rotate(x: i32) -> [i32; 7] {
        let mut values = [x, 1, 2, 3, 4, 5, 6];
        values.rotate_left(x.rem_euclid(8) as usize);
        values[1..].rotate_right(2);
        values.chunks_mut(3).for_each(|chunk| chunk[0] += 10 * chunk.len() as i32);
        for pair in values.chunks_exact_mut(2).rev() {
            pair.swap(0, 1);
        }
        if let Some((&first, rest)) = values.split_first()
            && let Some((&last, middle)) = rest.split_last()
        {
            values[3] += first - last + middle.len() as i32;
        }
        values
    }

    fn slices_fill_and_iterators_end(x: i32) -> [i32; 5] {
        let mut values = [x, 1, 2, 3, 4, 5];
        values[4..].fill(x / 2);
        let old = std::mem::replace(&mut values[1], x % 7);
        let (front, back) = values.split_at(x.rem_euclid(7) as usize);
        let folded = front.iter().copied().reduce(|a, b| a.wrapping_mul(3) ^ b);
        let last_odd = back.iter().copied().filter(|value| value & 1 == 1).last();
        [old, values[5], back.len() as i32, folded.unwrap_or(-1), last_odd.unwrap_or(-1)]
    }

    fn options_and_results_chain(x: i32) -> [i32; 4] {
        let mut kept = positive(x).ok();
        *kept.get_or_insert(9) += 1;
        let chained = positive(x).and_then(|x| positive(x - 3)).map_err(i32::from);
        let nested = (x > 3).then_some(positive(x - 5).ok()).flatten().ok_or_else(|| x as u8);
        let is_odd = chained.is_ok_and(|x| x % 2 == 1);
        [kept.unwrap(), chained.unwrap_or_else(|code| code), nested.unwrap_or_default(), is_odd as i32]
    }

    fn numbers_and_strings_have_bytes(x: i32) -> [u32; 3] {
        let float = f32::from_be_bytes((x as f32).to_le_bytes());
        [float.to_bits(), u32::from_be(x as u32), b"ACGT"[x as usize & 3].into()]
    }
}

same_as_host! {
    fn get_takes_every_kind_of_range(x: i32) -> [i32; 5] {
        let (values, i) = ([3, 1, 4, 1, 5], x as usize);
        let parts = [values.get(2..=i), values.get(i..=3), values.get(..=i), values.get(i..=i), values.get(..)];
        parts.map(|part| part.map_or(-1, |part| part.iter().sum()))
    }

    fn an_inclusive_range_gives_its_ends(x: i32) -> [i32; 3] {
        let range = 3..=x;
        [*range.start(), *range.end(), range.is_empty() as i32]
    }

    fn keys_and_fallbacks_may_be_named_functions(x: i32) -> [i32; 4] {
        let mut values = [x, -6, 9];
        values.sort_unstable_by_key(|value| value.abs());
        [values[0], values[1], values[2], (x < 0).then_some(x).map_or_else(i32::default, i32::abs)]
    }
}

same_as_host! {
    fn signed_and_unsigned_numbers_meet(x: i32) -> [[i32; 11]; 3] {
        [0, 100, 200].map(|shift| {
            let (signed, unsigned) = (x as i8, (x + shift) as u8);
            [
                signed.checked_add_unsigned(unsigned).map_or(-999, i32::from),
                signed.checked_sub_unsigned(unsigned).map_or(-999, i32::from),
                signed.saturating_add_unsigned(unsigned) as i32,
                signed.saturating_sub_unsigned(unsigned) as i32,
                signed.wrapping_sub_unsigned(unsigned) as i32,
                unsigned.checked_sub_signed(signed / 2 - 60).map_or(-999, i32::from),
                unsigned.saturating_sub_signed(signed / 2 - 60) as i32,
                (unsigned / 3).saturating_sub_signed(signed) as i32,
                unsigned.wrapping_sub_signed(signed) as i32,
                unsigned.checked_next_multiple_of(x as u8).map_or(-999, i32::from),
                signed.checked_isqrt().map_or(-999, i32::from),
            ]
        })
    }

    fn logarithms_may_be_checked(x: i32) -> [u32; 2] {
        [x.checked_ilog10().unwrap_or(99), 100_i32.checked_ilog(x).unwrap_or(99)]
    }

    fn a_slice_of_bytes_becomes_a_number(x: i32) -> [u32; 4] {
        let bytes = (x as i64 * 0x0102_0304_0506).to_ne_bytes();
        let word = u32::from_le_bytes(bytes[x as usize % 4..][..4].try_into().unwrap());
        let pair = <[u8; 2]>::try_from(&bytes[..x as usize % 4]).map_or(0, u16::from_ne_bytes);
        let rest: &[u8] = &bytes[5..];
        let last: [u8; 3] = rest.try_into().expect("three are left");
        [word, pair as u32, last[0] as u32, f32::from_ne_bytes((x as f32).to_ne_bytes()).to_bits()]
    }

    fn slices_are_compared_and_searched(x: i32) -> [i32; 5] {
        let (mut values, mut next) = ([0; 4], x);
        values.fill_with(|| {
            next = next * 2 - 3;
            next
        });
        let found = [(1, 9), (3, 5), (7, 6)].binary_search_by_key(&x, |pair| pair.0);
        let [starts, ends] = [values.starts_with(&[3, 3]), values[..x as usize % 5].ends_with(&[3, 3])];
        [values[3], values.is_sorted() as i32, starts as i32, ends as i32, found.map_or(-1, |at| at as i32)]
    }

    fn options_are_filled_and_filtered(x: i32) -> [i32; 4] {
        let mut kept = (x > 2).then_some(x);
        let first = *kept.get_or_insert_with(|| -x);
        *kept.insert(4) += x;
        let quotients = (-2..3).filter_map(|divisor| x.checked_div(divisor)).map(i32::abs).sum();
        let factor = [2, 3, 5].iter().find_map(|&prime| (x % prime == 0).then_some(x / prime));
        [first, kept.unwrap(), quotients, factor.unwrap_or(-1)]
    }
}
