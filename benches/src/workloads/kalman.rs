//! The Kalman fit of the reconstruction, on the candidates that its earlier steps find in simulated events.

use std::iter::zip;

use isokern::prelude::*;
use isokern_kernels::tracking::{Detector, FitSample, Simulation, Track};
use rayon::prelude::*;

use super::harness::*;
use crate::rivals::cuda::{Argument, Source};

const EVENTS: Sizes<usize> = Sizes { gpu: 2048, host: 128, check: 4, quick: 1 };
const PARTICLES_PER_EVENT: usize = 256;
/// The largest buffer is that of the points.
const BYTES_PER_PARTICLE: usize = 256;

pub fn workload() -> Workload {
    let headers = &[("kalman_filter.cuh", include_str!("kalman_filter.cuh"))];
    Workload::new(["kalman-fit"], Source { headers, ..source!(kalman) }, measure)
}

fn measure(setup: &mut Setup) -> Result<()> {
    let (device, detector) = (&setup.device, Detector::default());
    let events = EVENTS.choose(setup, |events| events * PARTICLES_PER_EVENT * BYTES_PER_PARTICLE);
    let simulate =
        |seed| Ok(Simulation::new(&detector, PARTICLES_PER_EVENT, seed)?.next().unwrap_or_default());
    let events = (0..events as u64).into_par_iter().map(simulate).collect::<Result<Vec<_>>>()?;
    let sample =
        FitSample::new(device, &detector, &Vec::from_iter(events.iter().map(|event| &event.hits[..])))?;

    let count = sample.fitted.len();
    let fit = &sample.fit_on_host()?;
    let expected: Vec<_> = (0..count).into_par_iter().map(fit).collect();
    let (tracks, particles) = (expected.iter().flatten().count(), events.len() * PARTICLES_PER_EVENT);
    ensure!(2 * tracks > particles, "only {tracks} candidates of {particles} particles are tracks");

    Contest::new(sample, |device, sample| sample.fit(device), |sample| check(sample, &expected))
        .cuda_rivals("fit", &["plain", "tuned"])
        .rayon(|(tracks, ranks)| {
            par_for_each!(tracks.par_iter_mut().zip(ranks).enumerate(), |(i, (track, rank))| match fit(i) {
                Some(fitted) => (*track, *rank) = fitted,
                None => *rank = FitSample::REJECTED,
            })
        })
        .size(format!("{particles} particles"))
        .items(count, "candidates")
        .measure(setup)
}

impl Arguments for FitSample {
    fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>> {
        Ok(vec![
            self.fitted.len().into(),
            self.scene.search.inverse_pt_per_curvature.into(),
            self.scene.search.least_curvature.into(),
            self.scene.surfaces.len().into(),
            Argument::address(device, &mut self.scene.surfaces)?,
            Argument::address(device, &mut self.scene.points)?,
            Argument::address(device, &mut self.candidates)?,
            Argument::address(device, &mut self.fitted.column_mut(Self::TRACK))?,
            Argument::address(device, &mut self.fitted.column_mut(Self::RANK))?,
        ])
    }

    fn spoil(&mut self, device: &Device) -> Result<()> {
        // No track has a rank of zero, or no charge.
        device.fill(&mut self.fitted.column_mut(Self::RANK), 0)?;
        Ok(device.copy(&device.zeros(self.fitted.len())?, &mut self.fitted.column_mut(Self::TRACK))?)
    }
}

impl ForRust for FitSample {
    /// The tracks and their ranks. `fit_on_host` has the inputs.
    type View<'a> = (&'a mut [Track], &'a mut [u32]);

    unsafe fn view(&mut self) -> Self::View<'_> {
        let tracks = memory(&self.fitted.column_mut(Self::TRACK));
        let ranks = memory(&self.fitted.column_mut(Self::RANK));
        // SAFETY: the caller's promise. The columns lie apart, and their buffer stays borrowed.
        unsafe { (&mut *tracks, &mut *ranks) }
    }
}

/// `expected` has, for each candidate that is a track, that and its rank.
fn check(sample: &FitSample, expected: &[Option<(Track, u32)>]) -> Result<()> {
    let found = zip(
        sample.fitted.column(FitSample::TRACK).to_vec()?,
        sample.fitted.column(FitSample::RANK).to_vec()?,
    );
    let mut disputed = 0;
    for (i, (found, expected)) in zip(found, expected).enumerate() {
        match (found.1 != FitSample::REJECTED, expected) {
            (true, Some(expected)) => {
                ensure!(is_same_fit(&found, expected), "candidate {i} gives {found:?}, and not {expected:?}");
            }
            (false, None) => {}
            _ => disputed += 1,
        }
    }
    // Rounding moves the odd candidate across a cut.
    ensure!(disputed <= 1 + expected.len() / 2000, "{disputed} candidates are wrongly kept or rejected");
    Ok(())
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
