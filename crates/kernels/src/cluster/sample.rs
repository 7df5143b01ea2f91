//! Generated points for demonstrations and benchmarks.

use super::{Parameters, Point};

/// With `dc` = 1 a window has an area of 4, so this gives each point about 50 neighbours.
const POINTS_PER_AREA: f32 = 12.5;

/// Points strewn over a square in random order, and parameters that give each about 50 neighbours.
///
/// The same `count` always gives the same points.
#[doc(hidden)]
pub fn sample(count: usize) -> (Vec<Point>, Parameters) {
    let side = (count as f32 / POINTS_PER_AREA).sqrt();
    let mut random = fastrand::Rng::with_seed(1);
    let point = |_| Point::new([side * random.f32(), side * random.f32(), 0.0], 0.5 + random.f32());
    ((0..count).map(point).collect(), Parameters { dc: 1.0, rhoc: 29.0, dm: 1.0 })
}
