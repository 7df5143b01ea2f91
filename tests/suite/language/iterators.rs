//! Ranges, slices and the adapters over them.

use isokern::prelude::*;

const VALUES: [i32; 7] = [3, 1, 4, 1, 5, 9, 2];

/// Depends on the items and on their order.
#[device]
fn digest(items: impl Iterator<Item = i32>) -> i32 {
    items.fold(1, |digest: i32, item| digest.wrapping_mul(31).wrapping_add(item))
}

#[device]
fn evens_below(end: i32) -> impl Iterator<Item = i32> {
    (0..end).step_by(2)
}

same_as_host! {
    fn ranges_count_both_ways(x: i32) -> [i32; 8] {
        [
            digest(x..5), digest(-3..=x), digest((x..9).rev()), digest((x..=9).rev().step_by(4)),
            digest((x..20).step_by(3).rev()), digest(evens_below(x)), digest((x..).take(3)), digest((0..=x).step_by(5).skip(1)),
        ]
    }

    fn ranges_end_at_the_ends_of_their_types(x: i32) -> [i32; 5] {
        let step = x.unsigned_abs() as usize * 3 + 1;
        [
            digest((250..=u8::MAX).map(i32::from)), digest((0..u8::MAX).step_by(step).map(|i| i as i32)),
            digest((i8::MIN..i8::MAX).step_by(step).map(|i| i as i32)), digest((0..=u64::MAX).rev().take(2).map(|i| i as i32)),
            (usize::MAX - 5..usize::MAX).step_by(step).count() as i32,
        ]
    }

    fn slices_iterate(x: i32) -> [i32; 5] {
        let part = &VALUES[x.rem_euclid(4) as usize..];
        let mut weighted = 0;
        for (i, (&a, b)) in part.iter().zip(VALUES).enumerate().rev() {
            weighted = weighted * 2 + i as i32 * (a - b);
        }
        [weighted, digest(part.iter().copied().step_by(2)), part.iter().sum(), digest(part[1..=2].iter().map(|v| v * x)), digest(VALUES.into_iter().filter(|v| *v > x))]
    }

    fn slices_are_written_through(x: i32) -> [i32; 7] {
        let mut values = VALUES;
        for (i, value) in values[2..].iter_mut().enumerate() {
            *value += x * i as i32;
        }
        let (front, back) = values.split_at_mut(3);
        front.swap(0, 2);
        back[..2].copy_from_slice(&front[1..]);
        if let Some(value) = values.get_mut(x as usize) {
            *value = -1;
        }
        values[..4].reverse();
        values
    }

    fn searches_stop_early(x: i32) -> [i32; 8] {
        [
            VALUES.iter().position(|v| *v == x).map_or(-1, |i| i as i32), *VALUES.iter().find(|v| **v > x).unwrap_or(&-1),
            VALUES.iter().any(|v| *v < x) as i32, VALUES.contains(&x) as i32, VALUES.iter().map(|v| (v - x).abs()).min().unwrap(),
            VALUES.get(2..x as usize).map_or(-1, |part| part.len() as i32), [1, 3, 5, 40].partition_point(|v| *v < x) as i32, (1..=4).contains(&x) as i32,
        ]
    }

    fn slices_come_in_windows_and_chunks(x: i32) -> [i32; 5] {
        let size = x.unsigned_abs() as usize + 1;
        let nearest = VALUES.iter().enumerate().min_by_key(|(_, v)| (*v - x).abs());
        [
            digest(VALUES.windows(size).map(|window| window[0] * window[size - 1])), digest(VALUES.chunks(size).rev().map(|chunk| chunk.iter().sum())),
            VALUES.chunks_exact(size).count() as i32, nearest.map_or(-1, |(i, _)| i as i32), (0..7).max_by(|a, b| (a % 3).cmp(&(b % 3)).reverse()).unwrap(),
        ]
    }

    fn functions_of_std_may_be_imported(x: i32) -> [i32; 2] {
        use std::cmp::{max, min};
        use std::mem::swap;
        let (mut a, mut b) = (x, 2);
        swap(&mut a, &mut b);
        [min(a, b) - a, max(a * 2, b)]
    }

    fn arrays_are_built_from_closures(x: i32) -> [f32; 3] {
        std::array::from_fn(|i| i as i32 - x).map(|v: i32| v as f32).map(f32::abs)
    }
}

#[isokern::test]
fn the_library_takes_a_function_by_name(device: &Device) -> isokern::Result<()> {
    #[device]
    fn add(a: u32, b: u32) -> u32 {
        a + b
    }

    #[device]
    fn square(i: usize) -> u32 {
        (i * i) as u32
    }

    #[device]
    fn is_large(x: &u32) -> bool {
        *x > 3
    }

    #[device]
    fn seven() -> u32 {
        7
    }

    #[kernel(block = 4)]
    fn by_name(out: &mut Global<[u32; 4]>) {
        let (thread, squares): (usize, [u32; 4]) = (get_local_id(0), std::array::from_fn(square));
        out[thread] = [
            block::inclusive_scan(squares[thread], add),
            (0..=thread).map(square).fold(1, add),
            squares.iter().position(is_large).unwrap_or(0) as u32,
            (thread % 2 == 0).then(seven).unwrap_or_else(u32::default),
        ];
    }

    let mut out = device.zeros(4)?;
    by_name::launch(device, Grid::new(1, 4), &mut out)?;
    assert_eq!(out.to_vec()?, [[0, 1, 2, 7], [1, 2, 2, 0], [5, 6, 2, 7], [14, 15, 2, 0]]);
    Ok(())
}

#[device]
fn magnitudes(values: &[i32]) -> impl Iterator<Item = i32> {
    values.iter().map(|value| value.abs())
}

same_as_host! {
    fn a_function_may_return_an_iterator(x: i32) -> i32 {
        magnitudes(&[x, -3, 2 - x]).sum()
    }
}

same_as_host! {
    fn an_iterator_may_outlive_the_range_of_a_literal_array(x: i32) -> i32 {
        let mut items = [3, 1, 4, 1, 5][..x.rem_euclid(6) as usize].iter().chain([9, 2, 6][1..].iter());
        let first = items.next().copied().unwrap_or(-1);
        let last = [2, 7, 1][1..].iter().next_back().expect("it has two") + 1;
        first * 100 + items.sum::<i32>() * last
    }
}
