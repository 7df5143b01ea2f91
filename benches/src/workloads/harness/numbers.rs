//! Random inputs, and the comparison of outputs. Both use every core, since the arrays are large.

use std::fmt::Debug;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use rayon::prelude::*;

/// The same `seed` always gives the same values.
pub fn random<T: Send>(len: usize, seed: u32, draw: impl Fn(&mut Rng) -> T + Sync) -> Vec<T> {
    random_at(len, seed, |_, rng| draw(rng))
}

/// The same, for values that also depend on their index.
pub fn random_at<T: Send>(len: usize, seed: u32, draw: impl Fn(usize, &mut Rng) -> T + Sync) -> Vec<T> {
    const CHUNK: usize = 1 << 16;
    // Filling it beforehand, on one core, would take longer than the draws.
    let mut values = Vec::with_capacity(len);
    values.spare_capacity_mut()[..len].par_chunks_mut(CHUNK).enumerate().for_each(|(index, chunk)| {
        let mut rng = Rng::with_seed(u64::from(seed) << 32 | index as u64).fork();
        for (offset, value) in chunk.iter_mut().enumerate() {
            value.write(draw(index * CHUNK + offset, &mut rng));
        }
    });
    // SAFETY: the first `len` elements have just been written.
    unsafe { values.set_len(len) };
    values
}

/// From −1 to 1.
pub fn signed(rng: &mut Rng) -> f32 {
    2.0 * rng.f32() - 1.0
}

/// A multiple of 1/512 below 1. Squared distances between such points are exact, so all devices rank them alike.
pub fn coarse(rng: &mut Rng) -> f32 {
    (rng.f32() * 512.0).floor() / 512.0
}

/// `count` of the indices below `len`, with the first and the last; or all of them, if there are no more.
pub fn sample(len: usize, count: usize) -> Vec<usize> {
    if len <= count {
        return (0..len).collect();
    }
    [vec![0, len - 1], random(count - 2, 0, |rng| rng.usize(..len))].concat()
}

/// Fails unless `is_right` holds for each index and its element.
pub fn ensure_all<T: Copy + Debug + Sync>(
    found: &[T],
    is_right: impl Fn(usize, T) -> bool + Sync,
) -> Result<()> {
    const CHUNK: usize = 1 << 14;
    let wrong = found.par_chunks(CHUNK).enumerate().find_map_first(|(index, chunk)| {
        (index * CHUNK..index * CHUNK + chunk.len()).find(|&i| !is_right(i, found[i]))
    });
    if let Some(i) = wrong {
        bail!("element {i} is wrong: {:?}", found[i]);
    }
    Ok(())
}

/// The same for a [`sample`] of `count` elements, where the host is too slow to compute them all.
pub fn ensure_sample<T: Copy + Debug + Sync>(
    found: &[T],
    count: usize,
    is_right: impl Fn(usize, T) -> bool + Sync,
) -> Result<()> {
    if let Some(i) = sample(found.len(), count).into_par_iter().find_first(|&i| !is_right(i, found[i])) {
        bail!("element {i} is wrong: {:?}", found[i]);
    }
    Ok(())
}

/// The same, but one in 100 may be wrong, for work in which rounding can change a thread's path.
pub fn ensure_most<T: Copy + Sync>(
    found: &[T],
    count: usize,
    is_right: impl Fn(usize, T) -> bool + Sync,
) -> Result<()> {
    let indices = sample(found.len(), count);
    let wrong = indices.par_iter().filter(|&&i| !is_right(i, found[i])).count();
    ensure!(wrong <= indices.len() / 100, "{wrong} of {} elements are wrong", indices.len());
    Ok(())
}

pub fn is_near(found: impl Into<f64>, expected: impl Into<f64>, tolerance: f64) -> bool {
    (found.into() - expected.into()).abs() <= tolerance
}

/// Fails unless there are `len` elements, and each is within `tolerance` of what its index should have.
pub fn ensure_near<T: Copy + Debug + Into<f64> + Sync>(
    found: &[T],
    len: usize,
    tolerance: f64,
    expected: impl Fn(usize) -> f64 + Sync,
) -> Result<()> {
    ensure!(found.len() == len, "there are {} elements, and not {len}", found.len());
    if let Some(i) = (0..len).into_par_iter().find_first(|&i| !is_near(found[i], expected(i), tolerance)) {
        bail!("element {i} is {:?}, and should be {}", found[i], expected(i));
    }
    Ok(())
}

pub fn ensure_equal(found: &[u32], expected: &[u32]) -> Result<()> {
    ensure_near(found, expected.len(), 0.0, |i| expected[i].into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_a_missing_and_an_unwritten_element_all_fail() {
        let check = |found: &[f32]| ensure_near(found, 3, 0.1, |i| i as f64).is_ok();
        assert!(check(&[0.0, 1.05, 2.0]));
        assert!(!check(&[0.0, 1.2, 2.0]) && !check(&[0.0, 1.0]) && !check(&[0.0, 1.0, f32::NAN]));
    }

    #[test]
    fn a_sample_sees_both_ends_and_a_common_error() {
        let found = random_at(100_000, 1, |i, _| i);
        assert!(ensure_all(&found, |i, value| i == value).is_ok());
        assert!(ensure_all(&found, |i, _| i != 77_777).is_err());
        assert!([0, 99_999].iter().all(|&end| ensure_sample(&found, 10, |i, _| i != end).is_err()));
        assert!(ensure_sample(&found, 1000, |i, _| i % 32 != 7).is_err());
        assert!(ensure_most(&found, 1000, |i, _| i != 0).is_ok());
        assert!(ensure_most(&found, 1000, |i, _| i % 32 != 7).is_err());
    }
}
