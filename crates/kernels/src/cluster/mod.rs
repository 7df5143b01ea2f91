//! CLUE density clustering in one to three dimensions.
//!
//! 1. A point's density is its weight plus half the weight of every other point within `dc` on every
//!    axis. The window is a box and includes its edge.
//! 2. A point follows the nearest denser point, by Euclidean distance, among those within `dm` on every
//!    axis. At equal density the later row is denser; at equal distance the earlier row wins.
//! 3. A point that follows none is the seed of a cluster if its density is at least `rhoc`. Otherwise
//!    it and all its followers are outliers.
//!
//! The arithmetic is in `f32`, and the result is the same on every device and in every run.
//!
//! ```
//! use isokern::prelude::*;
//! use isokern_kernels::cluster::{Parameters, Point, cluster};
//!
//! let points = [0.0, 0.5, 1.0, 9.0].map(|x| Point::new([x, 0.0, 0.0], 1.0));
//! let labels = cluster(&Device::open("cpu")?, &points, &Parameters::new(0.6, 2.0, 0.6)?)?;
//! let clusters: Vec<_> = labels.iter().map(|label| label.cluster()).collect();
//! assert_eq!(clusters, [Some(0), Some(0), Some(0), None]);
//! # Ok::<(), isokern::Error>(())
//! ```

mod assignment;
mod binning;
mod density;
mod distant;
mod nearest;
mod sample;
mod stepper;
mod tiling;

use isokern::prelude::*;
use isokern::{Error, Kernel, Reason, Result};

pub use assignment::Label;
use binning::{Entry, TileBuffers};
pub use sample::sample;
#[doc(hidden)]
pub use stepper::{Step, Stepper};
use tiling::Axes;

/// The most points that are clustered at once.
pub const MAX_POINTS: usize = 1 << 25;

/// A point to cluster. Data of fewer dimensions leaves the other coordinates at zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Point {
    /// Where the point is.
    pub position: [f32; 3],
    /// What it adds to densities. It may be zero or negative.
    pub weight: f32,
}

impl Point {
    /// A point with this position and weight.
    pub fn new(position: [f32; 3], weight: f32) -> Self {
        Self { position, weight }
    }
}

/// The algorithm's parameters: `dc`, `rhoc` and `dm`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    dc: f32,
    rhoc: f32,
    dm: f32,
}

impl Parameters {
    /// `dc` is the radius for densities, `rhoc` the least density of a seed, and `dm` the radius within which
    /// a point follows a denser one.
    ///
    /// # Errors
    /// `InvalidArgument` unless all are finite and both radii are positive, normal numbers.
    pub fn new(dc: f32, rhoc: f32, dm: f32) -> Result<Self> {
        for (name, radius) in [("dc", dc), ("dm", dm)] {
            if !(radius.is_normal() && radius > 0.0) {
                return Err(invalid(format!(
                    "{name} is {radius:?}, but must be positive: 1.2e-38 to 3.4e38"
                )));
            }
        }
        if !rhoc.is_finite() {
            return Err(invalid(format!("rhoc is {rhoc}, but must be finite")));
        }
        Ok(Self { dc, rhoc, dm })
    }

    /// The radius of the first search for leaders. A wide window is costly, and hardly any point has its
    /// leader far away.
    fn near(&self) -> f32 {
        if self.dm <= 2.0 * self.dc { self.dm } else { self.dc }
    }
}

/// Clusters `points`, and returns their labels in the same order.
///
/// # Errors
/// As for [`DevicePoints::upload`].
pub fn cluster(queue: &impl Queue, points: &[Point], parameters: &Parameters) -> Result<Vec<Label>> {
    DevicePoints::upload(queue, points)?.cluster(queue, parameters)?.to_vec()
}

/// Points on a device, where they can be clustered any number of times.
#[derive(Debug)]
pub struct DevicePoints {
    entries: Buffer<Entry>,
    axes: Axes,
}

impl DevicePoints {
    /// Copies the points to the device.
    ///
    /// # Errors
    /// `InvalidArgument` if a number is not finite, or if there are more than [`MAX_POINTS`] points.
    pub fn upload(queue: &impl Queue, points: &[Point]) -> Result<Self> {
        if points.len() > MAX_POINTS {
            return Err(invalid(format!("{} points are more than the limit of {MAX_POINTS}", points.len())));
        }
        let is_finite =
            |point: &Point| point.weight.is_finite() && point.position.iter().all(|x| x.is_finite());
        if let Some(row) = points.iter().position(|point| !is_finite(point)) {
            return Err(invalid(format!("point {row} is not finite: {:?}", points[row])));
        }
        let entries: Vec<Entry> = (0..)
            .zip(points)
            .map(|(row, point)| Entry {
                position: point.position.into(),
                value: point.weight,
                row,
                tile_tag: 0,
            })
            .collect();
        Ok(Self { entries: queue.stream().upload(&entries)?, axes: Axes::spanned_by(points) })
    }

    /// Queues the kernels that label the points. It waits for the device only if `dm` exceeds `2 * dc`.
    ///
    /// # Errors
    /// `WrongDevice` if the points are on another device, and `NotCapturable` if it must wait during a capture.
    pub fn cluster(&self, queue: &impl Queue, parameters: &Parameters) -> Result<Buffer<Label>> {
        let (stream, &Parameters { dc, rhoc, dm }) = (queue.stream(), parameters);

        let mut tiles = TileBuffers::sort(stream, &self.entries, dc, self.axes)?;
        tiles.entries = density::measure(stream, &tiles)?;

        let near = parameters.near();
        let mut leaders = nearest::find_leaders(stream, &tiles, &tiles.entries, near)?;
        if near < dm {
            distant::find_leaders(stream, &tiles, near, dm, &mut leaders)?;
        }
        assignment::label(stream, &tiles.entries, &leaders, rhoc)
    }
}

fn invalid(message: String) -> Error {
    Error::new(Reason::InvalidArgument, message).logged()
}

pub(crate) fn kernels() -> Vec<Kernel> {
    [binning::kernels(), density::kernels(), nearest::kernels(), distant::kernels(), assignment::kernels()]
        .concat()
}
