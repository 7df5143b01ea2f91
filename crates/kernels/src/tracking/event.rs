//! What goes into the chain, and what comes out.

use isokern::prelude::*;

use super::MAX_LAYERS;

/// Stands for the hit of a layer that has none.
pub(super) const NO_HIT: u32 = u32::MAX;

/// A point that a layer measured.
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
#[non_exhaustive]
pub struct Hit {
    /// x, y and z, in cm.
    pub position: [f32; 3],
    /// The layer, counted from 0.
    pub layer: u32,
}

impl Hit {
    /// A hit at x, y and z.
    pub fn new(layer: u32, position: [f32; 3]) -> Self {
        Self { position, layer }
    }
}

/// A helix at its closest approach to the beam line, which is the point (−d0 sin φ, d0 cos φ, z0).
#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceType)]
#[repr(C)]
#[non_exhaustive]
pub struct Perigee {
    /// The transverse momentum, in GeV.
    pub pt: f32,
    /// The azimuth of the momentum, from −π to π.
    pub phi: f32,
    /// The pseudorapidity.
    pub eta: f32,
    /// The distance from the beam line in cm: positive if, seen from +z, the track has the beam on its right.
    pub d0: f32,
    /// The position along the beam line, in cm.
    pub z0: f32,
}

impl Perigee {
    /// The names of the parameters, in the order of [`to_array`](Self::to_array).
    pub const NAMES: [&str; 5] = ["pt", "phi", "eta", "d0", "z0"];

    /// From pT, φ, η, d0 and z0.
    pub fn from_array([pt, phi, eta, d0, z0]: [f32; 5]) -> Self {
        Self { pt, phi, eta, d0, z0 }
    }

    /// pT, φ, η, d0 and z0.
    pub fn to_array(self) -> [f32; 5] {
        [self.pt, self.phi, self.eta, self.d0, self.z0]
    }
}

/// A fitted track.
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
pub struct Track {
    /// +1 if it turns clockwise seen from +z, and otherwise −1.
    pub charge: i32,
    /// The parameters, fitted without the vertex.
    pub perigee: Perigee,
    /// The standard deviation of each parameter.
    pub sigma: Perigee,
    /// The χ² of the fit.
    pub chi2: f32,
    /// Its degrees of freedom: two for each hit, less five.
    pub ndf: u32,
    /// For each layer, a hit or `NO_HIT`.
    pub(super) hits: [u32; MAX_LAYERS],
}

impl Track {
    /// The positions of its hits among those of the event, from the inside out.
    pub fn hits(&self) -> impl Iterator<Item = usize> {
        self.hits.iter().filter(|&&hit| hit != NO_HIT).map(|&hit| hit as usize)
    }
}

/// The point on the beam line from which an event's tracks come.
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
#[non_exhaustive]
pub struct Vertex {
    /// The position, in cm.
    pub z: f32,
    /// Its standard deviation.
    pub sigma_z: f32,
    /// The χ² of the fit, which has one degree of freedom fewer than it has tracks.
    pub chi2: f32,
    /// The number of tracks that agree with it.
    pub tracks: u32,
}

/// What was found in one event.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reconstruction {
    /// The tracks, in the order of their innermost hits in the input. No two share a hit.
    pub tracks: Vec<Track>,
    /// The vertex, if any tracks agree on one.
    pub vertex: Option<Vertex>,
}
