//! What every step of a pass looks at.

use isokern::prelude::*;

use super::binning::Point;
use super::doublets::Doublet;
use super::geometry::{Search, Surface};

#[device(host = SceneBuffers)]
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub search: &'a Search,
    pub surfaces: &'a [Surface],
    /// In the order of event, layer and azimuth. Only the device knows how many are written.
    pub points: &'a [Point],
}

pub type HostScene<'a> = SceneBuffers<&'a Buffer<Surface>, &'a Buffer<Point>>;

#[device]
impl Scene<'_> {
    pub fn layer_of(&self, point: u32) -> usize {
        self.points[point as usize].layer as usize
    }

    /// The greatest curvature that a doublet's track can have.
    pub fn curvature_bound(&self, doublet: Doublet) -> f32 {
        let (inner, outer) = (self.layer_of(doublet.inner), self.layer_of(doublet.outer));
        let error = self.surfaces[inner].windows[outer - inner - 1].curvature_error;
        (doublet.curvature.abs() + error).min(self.search.max_curvature)
    }
}
