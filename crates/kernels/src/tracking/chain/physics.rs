//! How a pion moves through the field and the layers.
//!
//! A *curvature* is in 1/cm, and positive for a track that turns anticlockwise seen from +z. A *slope* is
//! dz/ds, where s is the path length in the transverse plane. It equals sinh η.

use std::f32::consts::{PI, TAU};

use isokern::prelude::*;

/// The momentum in GeV that 1 T bends to a radius of 1 cm.
pub const GEV_PER_TESLA_CM: f64 = 0.002_997_924_58;
const PION_MASS: f32 = 0.139_570_4;

/// The same angle from −π to π, for one within a turn of that range.
#[device]
pub fn wrap(angle: f32) -> f32 {
    if angle > PI {
        angle - TAU
    } else if angle < -PI {
        angle + TAU
    } else {
        angle
    }
}

#[device]
pub fn square(x: f32) -> f32 {
    x * x
}

/// The scattering's variance is taken from the measured momentum. As an estimate, it has the inverse of this as its degrees
/// of freedom.
#[device]
pub fn scattering_uncertainty(pt_resolution: f32) -> f32 {
    2.0 * square(pt_resolution)
}

/// The signed curvature of the circle through three points.
#[device]
pub fn curvature_through(a: float2, b: float2, c: float2) -> f32 {
    let (first, second) = (b - a, c - b);
    let length_squared = |v: float2| v.x * v.x + v.y * v.y;
    let lengths = (length_squared(first) * length_squared(second) * length_squared(c - a)).sqrt();
    2.0 * (first.x * second.y - first.y * second.x) / lengths
}

/// The length of the arc over a chord, by Cusa's formula: within 0.05% up to a sixth of a turn.
#[device]
pub fn arc_over(chord: f32, curvature: f32) -> f32 {
    3.0 * chord / (2.0 + (1.0 - square(0.5 * chord * curvature)).max(0.0).sqrt())
}

/// What multiple scattering depends on.
#[device]
#[derive(Clone, Copy)]
pub struct Pion {
    inverse_beta_squared: f32,
    /// Highland's (13.6 MeV / βp)².
    strength: f32,
    /// (p / pT)²
    pub steepness: f32,
}

#[device]
impl Pion {
    pub fn new(inverse_pt: f32, slope: f32) -> Self {
        let steepness = 1.0 + square(slope);
        let inverse_p_squared = square(inverse_pt) / steepness;
        let inverse_beta_squared = 1.0 + square(PION_MASS) * inverse_p_squared;
        let strength = square(0.0136) * inverse_p_squared * inverse_beta_squared;
        Self { inverse_beta_squared, strength, steepness }
    }

    /// The variance of its deflection in one plane by a layer that, seen from +z, it crosses at an
    /// angle with this cosine.
    pub fn deflection(&self, thickness: f32, cosine: f32) -> f32 {
        let path = thickness * self.steepness.sqrt() / cosine;
        self.strength * path * square(1.0 + 0.038 * (path * self.inverse_beta_squared).max(1e-9).ln())
    }

    /// The variances of its azimuth and slope per radiation length at normal incidence. They leave out
    /// Highland's logarithmic term, which would make them smaller.
    pub fn diffusion(&self) -> (f32, f32) {
        let azimuth = self.strength * self.steepness.sqrt() * self.steepness;
        (azimuth, azimuth * self.steepness)
    }
}

/// A quantity, and its derivatives by a helix's moment and curvature.
#[device]
#[derive(Clone, Copy, Default)]
pub struct Varying {
    pub value: f32,
    pub by_moment: f32,
    pub by_curvature: f32,
}

#[device]
impl Varying {
    pub fn since(self, earlier: Self) -> Self {
        Self {
            value: self.value - earlier.value,
            by_moment: self.by_moment - earlier.by_moment,
            by_curvature: self.by_curvature - earlier.by_curvature,
        }
    }
}

/// Where a helix leaves a cylinder, measured from its perigee. The default is the perigee itself.
#[device]
#[derive(Clone, Copy, Default)]
pub struct Crossing {
    /// The azimuth of the point, less that of the direction at the perigee.
    pub azimuth: Varying,
    /// The path length in the transverse plane.
    pub path: Varying,
    /// The cosine of the angle α between the direction and the radius, seen from +z.
    pub cosine: f32,
}

#[device]
impl Crossing {
    /// `moment` is r sin α − curvature r² / 2, which is constant along a helix. It is 0 for one that meets
    /// the beam line.
    pub fn at(radius: f32, moment: f32, curvature: f32) -> Option<Self> {
        let half_square = 0.5 * square(radius);
        let across = moment + curvature * half_square;
        let along_squared = (radius - across) * (radius + across);
        let stretch = 1.0 - 2.0 * curvature * moment;
        if along_squared < 1e-3 * half_square || stretch < 0.1 {
            return None;
        }
        let along = along_squared.sqrt();
        let (per_along, per_stretch) = (1.0 / along, 1.0 / stretch);

        let turn = (curvature * along).atan2(1.0 - curvature * across);
        let path = if turn.abs() > 1e-9 { turn / curvature } else { along };
        let path_by_moment = (2.0 * curvature * half_square - across) * per_along * per_stretch;
        // For a nearly straight track the difference cancels, so use its Taylor series.
        let lag = if turn.abs() > 0.1 {
            (along * per_stretch - path) / curvature
        } else {
            along * (moment - curvature * along_squared * (1.0 / 6.0))
        };
        let azimuth_by_moment = curvature * path_by_moment - per_along;
        Some(Self {
            azimuth: Varying {
                value: turn - across.atan2(along),
                by_moment: azimuth_by_moment,
                by_curvature: along * per_stretch + half_square * azimuth_by_moment,
            },
            path: Varying {
                value: path,
                by_moment: path_by_moment,
                by_curvature: lag + half_square * path_by_moment,
            },
            cosine: along / radius,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_derivatives_of_a_crossing_match_its_differences() {
        for (moment, curvature) in [(0.0, 0.0), (0.3, 1e-3), (-0.5, -7e-3), (0.2, 0.04)] {
            let at = |dm: f32, dc: f32| Crossing::at(39.0, moment + dm, curvature + dc).unwrap();
            for part in [|c: Crossing| c.azimuth, |c: Crossing| c.path] {
                let by_moment = part(at(0.1, 0.0)).since(part(at(-0.1, 0.0))).value / 0.2;
                let by_curvature = part(at(0.0, 2e-4)).since(part(at(0.0, -2e-4))).value / 4e-4;
                let exact = part(at(0.0, 0.0));
                assert!((by_moment - exact.by_moment).abs() < 0.01 * by_moment.abs() + 1e-4);
                assert!((by_curvature - exact.by_curvature).abs() < 0.01 * by_curvature.abs() + 0.05);
            }
        }
        assert!(Crossing::at(39.0, 0.0, 0.06).is_none());
    }
}
