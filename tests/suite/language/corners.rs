//! Forms that are valid Rust, and rare.

use isokern::prelude::*;

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd, Default)]
struct Pair {
    left: i32,
    right: u8,
}

#[device]
#[derive(Clone, Copy)]
struct Wrapped(i32, bool);

#[device]
trait Weigh {
    fn weigh<const N: usize, T: Into<i64> + Copy>(&self, by: [T; N]) -> i64;

    fn clamp<const LIMIT: i32>(self) -> i32;
}

#[device]
impl Weigh for Pair {
    fn weigh<const N: usize, T: Into<i64> + Copy>(&self, by: [T; N]) -> i64 {
        by.iter().map(|&factor| factor.into() * self.left as i64).sum()
    }

    fn clamp<const LIMIT: i32>(self) -> i32 {
        self.left.min(LIMIT)
    }
}

#[device]
fn weigh_both(first: impl Weigh, second: &impl Weigh) -> i64 {
    first.weigh([1_u8, 2]) + second.weigh([-3_i32])
}

#[device]
fn doubled<T>(value: T) -> T
where
    T: Copy + std::ops::Add<Output = T>,
{
    value + value
}

const ROWS: [(u8, [i32; 3]); 2] = [(1, [2, 3, 4]), (5, [6, 7, 8])];
const FIRST_ROW: (u8, [i32; 3]) = ROWS[0];

same_as_host! {
    fn assignments_take_values_apart(x: i32) -> [i32; 6] {
        let (a, b, c, d, e, flag);
        [a, _, b] = [x, 1, x + 2];
        Wrapped(c, flag) = Wrapped(x * 3, x > 2);
        Pair { left: d, .. } = Pair { left: x - 1, right: 2 };
        ([e, ..], _) = ([x ^ 5, 2, 3], 0);
        [a, b, c, d, e, flag as i32]
    }

    fn rarer_assigning_operators(x: i32) -> [i32; 2] {
        let (mut a, mut b) = (x, x);
        a %= 7;
        b <<= b'\x02';
        [a, b]
    }

    fn filtered_items_are_counted(x: i32) -> i32 {
        let mut total = 0;
        for (i, value) in (0..9).filter(|value| (value + x) % 3 != 0).enumerate() {
            if i == 1 {
                continue;
            }
            total += i as i32 * value;
        }
        total
    }

    fn whole_ranges_zip_and_skip(x: i32) -> [u64; 3] {
        let skipped = x.rem_euclid(3) as usize;
        let zipped = (0..=u64::MAX).zip(5..=u64::MAX).take(4).map(|(a, b)| a * b).sum();
        let later = (0..=u64::MAX).skip(skipped).take(3).sum();
        let last = (0..=u64::MAX).skip(skipped).zip(0..2_u64).map(|(a, b)| a + b).sum();
        [zipped, later, last]
    }

    fn booleans_are_ordered(x: i32) -> [bool; 4] {
        let (a, b) = (x > 2, x % 2 == 0);
        [a.min(b), a.max(b), a < b, a.cmp(&b).is_ge()]
    }

    #[allow(unused_parens)]
    fn patterns_nest_references_and_parentheses(x: i32) -> i32 {
        let (inner, pair) = (&x, (x, Some(&x)));
        let outer = [&inner, &&3];
        match (outer, &pair) {
            ([&&(1 | 2), _], _) => 1,
            ([_, &&three], &(_, Some(&(4..=7)))) => three,
            (_, (_, <Option<&i32>>::None)) => 0,
            ([&first, _], _) => *first,
        }
    }

    fn constants_hold_arrays_in_tuples(x: i32) -> [i32; 3] {
        static OFFSETS: [i32; 2] = [10, 20];
        let (row, first) = (ROWS[x as usize & 1], FIRST_ROW);
        let promoted: &'static [[i32; 2]] = &[[1, 2], [3, 4]];
        [row.1[2] + row.0 as i32, first.1[x.rem_euclid(3) as usize], promoted[x as usize & 1][1] + OFFSETS[x as usize & 1]]
    }

    fn traits_take_generic_methods_and_impl_arguments(x: i32) -> [i64; 3] {
        let pair = Pair { left: x, right: 1 };
        [weigh_both(pair, &pair), pair.clamp::<4>() as i64, doubled(x) as i64]
    }

    fn conversions_go_by_their_traits(x: i32) -> [i32; 2] {
        let narrow: Result<u8, _> = TryFrom::try_from(x);
        [narrow.map_or(-1, i32::from), <i32 as From<bool>>::from(x > 1)]
    }
}
