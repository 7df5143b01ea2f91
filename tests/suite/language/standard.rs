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
}
