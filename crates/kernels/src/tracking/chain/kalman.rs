//! A Kalman filter for a helix that scatters in cylinders.
//!
//! Of its five parameters, only the azimuth and z change between layers. Each parameter is small, or is
//! measured relative to a hit, which lets `f32` resolve 5 µm at 40 cm.

use isokern::prelude::*;

use super::physics::{Crossing, square};
use crate::tracking::Perigee;

/// The azimuth of the position, or at the perigee that of the direction.
pub const AZIMUTH: usize = 0;
pub const Z: usize = 1;
/// See [`Crossing::at`].
pub const MOMENT: usize = 2;
pub const SLOPE: usize = 3;
pub const CURVATURE: usize = 4;

#[device]
#[derive(Clone, Copy)]
pub struct Filter {
    pub state: [f32; 5],
    pub covariance: SymmetricMatrix<f32, 5>,
    pub chi2: f32,
}

#[device]
impl Filter {
    pub fn crossing(&self, radius: f32) -> Option<Crossing> {
        Crossing::at(radius, self.state[MOMENT], self.state[CURVATURE])
    }

    /// Moves along the helix.
    pub fn transport(&mut self, from: &Crossing, to: &Crossing) {
        let (azimuth, path, slope) =
            (to.azimuth.since(from.azimuth), to.path.since(from.path), self.state[SLOPE]);
        self.state[AZIMUTH] += azimuth.value;
        self.state[Z] += slope * path.value;
        self.covariance = self.covariance.similarity(Matrix::new([
            [1.0, 0.0, azimuth.by_moment, 0.0, azimuth.by_curvature],
            [0.0, 1.0, slope * path.by_moment, path.value, slope * path.by_curvature],
            [0.0, 0.0, 1.0, 0.0, 0.0],
            [0.0, 0.0, 0.0, 1.0, 0.0],
            [0.0, 0.0, 0.0, 0.0, 1.0],
        ]));
    }

    /// Adds the process noise of a deflection with this variance, in azimuth and in dip. The latter trades pT
    /// for pz, and so changes the curvature.
    pub fn scatter(&mut self, radius: f32, cosine: f32, variance: f32) {
        let steepness = 1.0 + square(self.state[SLOPE]);
        let bend = self.state[CURVATURE] * self.state[SLOPE];
        let upwards = [0.0, 0.0, -0.5 * square(radius) * bend, steepness, bend];
        self.covariance += SymmetricMatrix::from_fn(|i, j| variance * upwards[i] * upwards[j]);
        self.covariance[(MOMENT, MOMENT)] += variance * steepness * square(radius * cosine);
    }

    /// Updates the state with a measurement of one parameter. Returns the residual's variance divided by the
    /// measurement's.
    pub fn measure(&mut self, which: usize, value: f32, variance: f32) -> f32 {
        let (before, residual) = (self.covariance, value - self.state[which]);
        let total = before[(which, which)] + variance;
        let weight = 1.0 / total;
        self.chi2 += square(residual) * weight;
        self.state = std::array::from_fn(|i| self.state[i] + before[(i, which)] * weight * residual);
        // The measured parameter's row can shrink a millionfold. Computing it as a product avoids the
        // cancellation of a difference.
        self.covariance = SymmetricMatrix::from_fn(|i, j| {
            if i == which || j == which {
                before[(i, j)] * (variance * weight)
            } else {
                before[(i, j)] - before[(i, which)] * weight * before[(j, which)]
            }
        });
        total / variance
    }

    /// The parameters and their standard deviations, once it has been transported to the perigee.
    pub fn perigee(&self, inverse_pt_per_curvature: f32) -> (Perigee, Perigee) {
        let [phi, z0, moment, slope, curvature] = self.state;
        let sigma: [f32; 5] = std::array::from_fn(|i| self.covariance[(i, i)].max(0.0).sqrt());
        let pt = 1.0 / (curvature.abs() * inverse_pt_per_curvature).max(1e-9);
        let root = (1.0 - 2.0 * curvature * moment).max(0.1).sqrt();
        let values = Perigee { pt, phi, eta: slope.asinh(), d0: -2.0 * moment / (1.0 + root), z0 };
        let sigmas = Perigee {
            pt: square(pt) * inverse_pt_per_curvature * sigma[CURVATURE],
            phi: sigma[AZIMUTH],
            eta: sigma[SLOPE] / (1.0 + square(slope)).sqrt(),
            d0: sigma[MOMENT] / root,
            z0: sigma[Z],
        };
        (values, sigmas)
    }
}
