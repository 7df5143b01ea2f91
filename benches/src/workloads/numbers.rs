//! Random inputs, and the comparison of outputs. Both use every core, since the arrays are large.

use std::fmt::Debug;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use rayon::prelude::*;

/// The same `seed` always gives the same values.
pub fn random<T: Default + Clone + Send>(
    len: usize,
    seed: u32,
    draw: impl Fn(&mut Rng) -> T + Sync,
) -> Vec<T> {
    let mut values = vec![T::default(); len];
    values.par_chunks_mut(1 << 16).enumerate().for_each(|(index, chunk)| {
        let mut rng = Rng::with_seed(u64::from(seed) << 32 | index as u64).fork();
        chunk.fill_with(|| draw(&mut rng));
    });
    values
}

/// From −1 to 1.
pub fn signed(rng: &mut Rng) -> f32 {
    2.0 * rng.f32() - 1.0
}

/// Fails unless there are `len` elements, and each is within `tolerance` of what its index should have.
pub fn ensure_near<T: Copy + Debug + Into<f64> + Sync>(
    found: &[T],
    len: usize,
    tolerance: f64,
    expected: impl Fn(usize) -> f64 + Sync,
) -> Result<()> {
    ensure!(found.len() == len, "there are {} elements, and not {len}", found.len());
    let is_near = |i: usize| (found[i].into() - expected(i)).abs() <= tolerance;
    if let Some(i) = (0..len).into_par_iter().find_first(|&i| !is_near(i)) {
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
}
