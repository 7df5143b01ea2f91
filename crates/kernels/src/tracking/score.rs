//! Compares tracks with the truth. Nothing else reads the hits' labels.

use std::collections::HashMap;
use std::f64::consts::{PI, TAU};

use super::{Particle, Reconstruction, Track};

/// A particle counts towards the efficiency if it left this many hits.
const FINDABLE_HITS: usize = 6;

/// The mean and standard deviation of some numbers, with no cut on outliers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    count: u64,
    mean: f64,
    squares: f64,
}

impl Moments {
    /// Takes in a number, by Welford's method.
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let step = value - self.mean;
        self.mean += step / self.count as f64;
        self.squares += step * (value - self.mean);
    }

    /// How many numbers there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The mean, if there are any numbers.
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then_some(self.mean)
    }

    /// The standard deviation, if there are at least two.
    pub fn width(&self) -> Option<f64> {
        (self.count > 1).then(|| (self.squares / (self.count - 1) as f64).sqrt())
    }
}

/// What became of one particle.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The particle.
    pub particle: Particle,
    /// Whether it left at least six hits.
    pub is_findable: bool,
    /// If a track matches it: the fitted minus the true value, for each of
    /// [`Perigee::NAMES`](super::Perigee::NAMES).
    pub residuals: Option<[f64; 5]>,
    /// The residuals divided by the fit's standard deviations.
    pub pulls: Option<[f64; 5]>,
}

/// One event, compared with the truth. Many can be made at once, and then passed to [`Score::include`] in order.
#[derive(Clone, Debug, Default)]
pub struct Assessment {
    /// What became of each particle.
    pub outcomes: Vec<Outcome>,
    counts: Counts,
    vertex_pull: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    findable: u64,
    found: u64,
    labelled_tracks: u64,
    fakes: u64,
    clones: u64,
}

impl Assessment {
    /// The arguments are those of [`Score::add`].
    pub fn new(event: &Reconstruction, labels: &[Option<u64>], particles: &[Particle]) -> Self {
        let vertex_pull = event.vertex.zip(particles.first());
        let vertex_pull =
            vertex_pull.map(|(vertex, first)| f64::from((vertex.z - first.perigee.z0) / vertex.sigma_z));
        if labels.is_empty() {
            return Self { vertex_pull, ..Self::default() };
        }

        let mut hits_left = HashMap::<u64, usize>::new();
        labels.iter().flatten().for_each(|&id| *hits_left.entry(id).or_default() += 1);
        let is_findable = |id: &u64| hits_left.get(id).is_some_and(|&hits| hits >= FINDABLE_HITS);
        let (mut matches, mut counts) = (HashMap::new(), Counts::default());
        for track in &event.tracks {
            match matching_particle(track, labels) {
                Some(id) => counts.clones += u64::from(matches.insert(id, track).is_some()),
                None => counts.fakes += 1,
            }
        }
        counts.labelled_tracks = event.tracks.len() as u64;
        counts.findable = hits_left.keys().filter(|id| is_findable(id)).count() as u64;
        counts.found = matches.keys().filter(|id| is_findable(id)).count() as u64;

        let outcome = |particle: &Particle| {
            let (residuals, pulls) = matches.get(&particle.id).map(|track| compare(track, particle)).unzip();
            Outcome { particle: *particle, is_findable: is_findable(&particle.id), residuals, pulls }
        };
        Self { outcomes: particles.iter().map(outcome).collect(), counts, vertex_pull }
    }
}

/// The quality of the events so far. A track matches a particle that left at least 75% of its hits.
#[derive(Clone, Debug, Default)]
pub struct Score {
    counts: Counts,
    chi2: f64,
    ndf: u64,
    pulls: [Moments; 5],
    vertex_pull: Moments,
}

impl Score {
    /// Takes in an event, and says what became of each particle.
    ///
    /// `labels` has the particle of each hit. It or `particles` may be empty, where they are not known.
    pub fn add(
        &mut self,
        event: &Reconstruction,
        labels: &[Option<u64>],
        particles: &[Particle],
    ) -> Vec<Outcome> {
        let assessment = Assessment::new(event, labels, particles);
        self.include(event, &assessment);
        assessment.outcomes
    }

    /// The sequential part of [`add`](Self::add). It is cheap, and its rounding depends on the order of the
    /// events.
    #[doc(hidden)]
    pub fn include(&mut self, event: &Reconstruction, assessment: &Assessment) {
        for track in &event.tracks {
            self.chi2 += f64::from(track.chi2);
            self.ndf += u64::from(track.ndf);
        }
        if let Some(pull) = assessment.vertex_pull {
            self.vertex_pull.add(pull);
        }
        for pulls in assessment.outcomes.iter().filter_map(|outcome| outcome.pulls) {
            self.pulls.iter_mut().zip(pulls).for_each(|(moments, pull)| moments.add(pull));
        }
        let Counts { findable, found, labelled_tracks, fakes, clones } = assessment.counts;
        self.counts.findable += findable;
        self.counts.found += found;
        self.counts.labelled_tracks += labelled_tracks;
        self.counts.fakes += fakes;
        self.counts.clones += clones;
    }

    /// The share of the particles with at least six hits that a track matches.
    pub fn efficiency(&self) -> Option<f64> {
        ratio(self.counts.found as f64, self.counts.findable)
    }

    /// The share of the tracks that match no particle.
    pub fn fake_rate(&self) -> Option<f64> {
        ratio(self.counts.fakes as f64, self.counts.labelled_tracks)
    }

    /// The share of the tracks that match a particle which another track has already matched.
    pub fn clone_rate(&self) -> Option<f64> {
        ratio(self.counts.clones as f64, self.counts.labelled_tracks)
    }

    /// The χ² of all tracks, over all their degrees of freedom.
    pub fn chi2_per_ndf(&self) -> Option<f64> {
        ratio(self.chi2, self.ndf)
    }

    /// The pulls of the matching tracks, for each of [`Perigee::NAMES`](super::Perigee::NAMES).
    pub fn pulls(&self) -> [Moments; 5] {
        self.pulls
    }

    /// The pull of the vertex in z.
    pub fn vertex_pull(&self) -> Moments {
        self.vertex_pull
    }
}

fn ratio(part: f64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part / whole as f64)
}

fn matching_particle(track: &Track, labels: &[Option<u64>]) -> Option<u64> {
    let ids = || track.hits().filter_map(|hit| *labels.get(hit)?);
    ids().find(|&id| 4 * ids().filter(|&other| other == id).count() >= 3 * track.hits().count())
}

/// The residuals and the pulls.
fn compare(track: &Track, particle: &Particle) -> ([f64; 5], [f64; 5]) {
    let [fitted, sigma, truth] =
        [track.perigee, track.sigma, particle.perigee].map(|p| p.to_array().map(f64::from));
    let mut residuals: [f64; 5] = std::array::from_fn(|i| fitted[i] - truth[i]);
    residuals[1] = (residuals[1] + PI).rem_euclid(TAU) - PI;
    (residuals, std::array::from_fn(|i| residuals[i] / sigma[i]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tracking::event::NO_HIT;
    use crate::tracking::{MAX_LAYERS, Perigee};

    fn track(rows: &[u32]) -> Track {
        let mut hits = [NO_HIT; MAX_LAYERS];
        hits[..rows.len()].copy_from_slice(rows);
        let (perigee, sigma) =
            (Perigee::from_array([1.5, 3.1, 0.0, 0.0, 0.0]), Perigee::from_array([0.25; 5]));
        Track { charge: 1, perigee, sigma, chi2: 10.0, ndf: 5, hits }
    }

    #[test]
    fn fakes_clones_and_lost_particles_are_told_apart() {
        // Particle 0 left ten hits, particle 1 six, and particle 2 five.
        let labels = [vec![Some(0); 10], vec![Some(1); 6], vec![Some(2); 5], vec![None; 5]].concat();
        let tracks = [[0, 1, 2, 3, 21], [5, 6, 7, 8, 9], [10, 11, 12, 22, 23], [16, 17, 18, 19, 20]];
        let event = Reconstruction { tracks: tracks.map(|rows| track(&rows)).to_vec(), vertex: None };
        let particle = Particle::new(0, 1, Perigee::from_array([1.0, -3.1, 0.0, 0.0, 0.0]));

        let mut score = Score::default();
        let pulls = score.add(&event, &labels, &[particle])[0].pulls.unwrap();
        let rates = [score.efficiency(), score.fake_rate(), score.clone_rate(), score.chi2_per_ndf()];
        assert_eq!(rates, [0.5, 0.25, 0.25, 2.0].map(Some));
        assert_eq!(pulls[0], 2.0);
        assert!((pulls[1] - (6.2 - TAU) / 0.25).abs() < 1e-5);
    }
}
