//! The Kalman fit of the reconstruction, on the candidates that its earlier steps find in simulated events.

use std::iter::zip;

use anyhow::{Result, ensure};
use isokern::prelude::*;
use isokern_bench::{Bench, Suite};
use isokern_kernels::tracking::{Detector, FitSample, Simulation, Track};
use rayon::prelude::*;

use super::Workload;
use super::sizes::Sizes;
use crate::rivals::cuda::{self, Argument, Source};

const NAME: &str = "kalman-fit";
const EVENTS: Sizes<usize> = Sizes { gpu: 2048, host: 128, check: 4, quick: 1 };
const PARTICLES_PER_EVENT: usize = 256;
/// The largest buffer is that of the points.
const BYTES_PER_PARTICLE: usize = 256;

pub(super) fn register(suite: &mut Suite) {
    suite.group([NAME], measure);
}

fn measure(bench: &mut Bench) -> Result<()> {
    let (device, detector) = (bench.device(), Detector::default());
    let events = EVENTS.choose(bench, |events| events * PARTICLES_PER_EVENT * BYTES_PER_PARTICLE);
    let simulate =
        |seed| Ok(Simulation::new(&detector, PARTICLES_PER_EVENT, seed)?.next().unwrap_or_default());
    let events = (0..events as u64).into_par_iter().map(simulate).collect::<Result<Vec<_>>>()?;
    let sample =
        FitSample::new(&device, &detector, &Vec::from_iter(events.iter().map(|event| &event.hits[..])))?;

    let count = sample.candidates.len();
    let expected: Vec<_> = (0..count).into_par_iter().map(sample.fit_on_host()?).collect();
    let (tracks, particles) = (expected.iter().flatten().count(), events.len() * PARTICLES_PER_EVENT);
    ensure!(2 * tracks > particles, "only {tracks} candidates of {particles} particles are tracks");
    let mut fits = Fits { device, sample, expected };

    let benchmark = fits
        .contest(NAME, "fit", fits.ours())
        .size(format!("{particles} particles"))
        .items(count as u64, "candidates");
    bench.measure(&mut fits, benchmark);
    Ok(())
}

struct Fits {
    device: Device,
    sample: FitSample,
    /// For each candidate that is a track, that and its rank.
    expected: Vec<Option<(Track, u32)>>,
}

impl Workload for Fits {
    const SOURCE: &'static Source = cuda::KALMAN;

    fn device(&self) -> &Device {
        &self.device
    }

    fn spoil(&mut self) -> Result<()> {
        // No track has a rank of zero, or no charge.
        self.device.fill(&mut self.sample.ranks, 0)?;
        Ok(self.device.copy(&self.device.zeros(self.expected.len())?, &mut self.sample.tracks)?)
    }

    fn launch(&mut self) -> Result<()> {
        Ok(self.sample.fit(&self.device)?)
    }

    fn cuda_arguments(&mut self) -> Result<Vec<Argument>> {
        let Self { device, sample, .. } = self;
        Ok(vec![
            sample.candidates.len().into(),
            sample.search.inverse_pt_per_curvature.into(),
            sample.surfaces.len().into(),
            Argument::address(device, &mut sample.surfaces)?,
            Argument::address(device, &mut sample.points)?,
            Argument::address(device, &mut sample.candidates)?,
            Argument::address(device, &mut sample.tracks)?,
            Argument::address(device, &mut sample.ranks)?,
        ])
    }

    fn check(&mut self) -> Result<()> {
        let found = zip(self.sample.tracks.to_vec()?, self.sample.ranks.to_vec()?);
        let mut disputed = 0;
        for (i, (found, expected)) in zip(found, &self.expected).enumerate() {
            match (found.1 != FitSample::REJECTED, expected) {
                (true, Some(expected)) => {
                    ensure!(
                        is_same_fit(&found, expected),
                        "candidate {i} gives {found:?}, and not {expected:?}"
                    );
                }
                (false, None) => {}
                _ => disputed += 1,
            }
        }
        // Rounding moves the odd candidate across a cut.
        ensure!(
            disputed <= 1 + self.expected.len() / 2000,
            "{disputed} candidates are wrongly kept or rejected"
        );
        Ok(())
    }
}

/// Rounding an azimuth to `f32` moves a hit by some hundredths of its resolution, and the fit with it.
fn is_same_fit((found, found_rank): &(Track, u32), (expected, rank): &(Track, u32)) -> bool {
    const MOST_PULL: f32 = 0.2;
    const MOST_CHI2: f32 = 1.0;
    const RANKS_PER_CHI2: f32 = 16384.0;
    let sigmas = expected.sigma.to_array();
    let mut shifts = zip(found.perigee.to_array(), expected.perigee.to_array()).map(|(a, b)| (a - b).abs());
    // Angles just either side of π are the same.
    let is_small =
        |shift: f32, sigma: f32| shift.min((std::f32::consts::TAU - shift).abs()) <= MOST_PULL * sigma;
    sigmas.iter().all(|&sigma| shifts.next().is_some_and(|shift| is_small(shift, sigma)))
        && zip(found.sigma.to_array(), sigmas).all(|(a, b)| (a / b - 1.0).abs() <= 0.02)
        && (found.chi2 - expected.chi2).abs() <= MOST_CHI2
        && found_rank.abs_diff(*rank) as f32 <= 2.0 * MOST_CHI2 * RANKS_PER_CHI2
        && (found.charge, found.ndf) == (expected.charge, expected.ndf)
        && found.hits().eq(expected.hits())
}
