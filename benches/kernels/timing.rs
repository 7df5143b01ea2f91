//! Takes samples, and sums them up.

use std::fmt;
use std::time::Instant;

use anyhow::Result;
use isokern::Device;

const WARM_UP_ROUNDS: usize = 3;

/// Runs one implementation, and returns the seconds that it took.
pub type Sampler<'a> = Box<dyn FnMut() -> Result<f64> + 'a>;

#[derive(Clone, Copy)]
pub struct Timing {
    pub median_seconds: f64,
    /// Half the distance between the quartiles, as a share of the median.
    pub spread: f64,
}

/// Lets the rivals take turns, so that a drift in clock speed or temperature hits them alike.
pub fn interleave(rounds: usize, rivals: &mut [Sampler<'_>]) -> Result<Vec<Timing>> {
    let mut samples = vec![Vec::new(); rivals.len()];
    for round in 0..WARM_UP_ROUNDS + rounds {
        for turn in 0..rivals.len() {
            let rival = (round + turn) % rivals.len();
            samples[rival].push(rivals[rival]()?);
        }
    }
    Ok(samples.iter_mut().map(|samples| Timing::of(&mut samples[WARM_UP_ROUNDS..])).collect())
}

/// The seconds that the device takes for `work`, as the mean of some repeats.
pub fn on_device(
    device: &Device,
    repeats: u32,
    mut work: impl FnMut() -> isokern::Result<()>,
) -> Result<f64> {
    // An untimed repeat keeps the device busy while the timed ones are queued.
    work()?;
    let start = device.record()?;
    (0..repeats).try_for_each(|_| work())?;
    let elapsed = device.record()?.elapsed_since(&start)?;
    device.sync()?;
    Ok(elapsed.as_secs_f64() / f64::from(repeats))
}

impl Timing {
    pub fn of(samples: &mut [f64]) -> Self {
        samples.sort_by(f64::total_cmp);
        let quartile = |which: usize| samples[(samples.len() - 1) * which / 4];
        Self { median_seconds: quartile(2), spread: (quartile(3) - quartile(1)) / 2.0 / quartile(2) }
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.4} ms ± {:.1}%", self.median_seconds * 1e3, self.spread * 100.0)
    }
}

/// The mean seconds of some repeats of `work` by the host's clock, the `wait` after them included.
pub fn on_host<T>(
    state: &mut T,
    repeats: u32,
    work: impl Fn(&mut T) -> Result<()>,
    wait: impl Fn(&mut T) -> Result<()>,
) -> Result<f64> {
    // An untimed repeat takes the device over from the rival, and wakes the workers.
    work(state)?;
    wait(state)?;
    let start = Instant::now();
    (0..repeats).try_for_each(|_| work(state))?;
    wait(state)?;
    Ok(start.elapsed().as_secs_f64() / f64::from(repeats))
}
