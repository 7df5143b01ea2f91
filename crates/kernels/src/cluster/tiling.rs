//! Divides all of space into tiles, and hashes the tiles into buckets.
//!
//! Nothing depends on the extent of the data, so a point at 1e30 costs no more than any other.

use isokern::prelude::*;

use super::Point;

/// How many tiles of equal width lie on each side of the origin. Beyond them, consecutive floats are a tile
/// or more apart.
const EVEN_TILES: u32 = 1 << 23;
/// Each run of this many tiles along x gets consecutive buckets, for locality.
const RUN: u32 = 16;

/// The axes along which the points differ. A search need not look along the others.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axes([bool; 3]);

impl Axes {
    pub(super) fn spanned_by(points: &[Point]) -> Self {
        Self(
            [0, 1, 2].map(|axis| points.iter().any(|point| point.position[axis] != points[0].position[axis])),
        )
    }
}

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub(super) struct Tiling {
    tiles_per_unit: f32,
    /// From this magnitude on, each float has a tile to itself.
    far: f32,
    hashes: u32,
}

impl Tiling {
    pub(super) fn new(width: f32, points: usize) -> Self {
        Self {
            tiles_per_unit: width.recip().max(f32::MIN_POSITIVE),
            far: width * EVEN_TILES as f32,
            hashes: points.max(1) as u32,
        }
    }

    pub(super) fn buckets(&self) -> usize {
        (self.hashes + RUN) as usize
    }
}

#[device]
impl Tiling {
    /// The tile's index on one axis. It is monotonic in `x` despite rounding, which is all that is needed for
    /// the tiles between a window's corners to cover it.
    fn index(&self, x: f32) -> i32 {
        let distance = x.abs().min(f32::MAX);
        let index = if distance < self.far {
            (distance * self.tiles_per_unit) as u32
        } else {
            EVEN_TILES + 1 + (distance.to_bits() - self.far.to_bits())
        };
        if x < 0.0 { -(index as i32) } else { index as i32 }
    }

    pub(super) fn tile(&self, position: float3) -> int3 {
        int3(self.index(position.x), self.index(position.y), self.index(position.z))
    }

    pub(super) fn bucket(&self, tile: int3) -> usize {
        let x = tile.x as u32;
        let hash = scramble(scramble(scramble(x / RUN) ^ tile.y as u32) ^ tile.z as u32);
        (hash % self.hashes + x % RUN) as usize
    }
}

#[device]
fn scramble(bits: u32) -> u32 {
    const GOLDEN_RATIO: u32 = 0x9E37_79B9;
    let mixed = (bits ^ (bits >> 16)).wrapping_mul(GOLDEN_RATIO);
    (mixed ^ (mixed >> 15)).wrapping_mul(GOLDEN_RATIO)
}

/// Tells apart the tiles that hash to one bucket. It differs between any two tiles of one window.
#[device]
pub(super) fn tag(tile: int3) -> u32 {
    ((tile.x & 1023) | ((tile.y & 1023) << 10) | ((tile.z & 1023) << 20)) as u32
}

/// A box round a point, and the tiling in which to look for what it holds.
#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub(super) struct Window {
    pub(super) tiling: Tiling,
    /// How far to search on each axis: just over `radius`, since a larger difference may round down to it.
    pub(super) reach: float3,
    radius: f32,
}

impl Window {
    pub(super) fn new(tiling: Tiling, radius: f32, axes: Axes) -> Self {
        let reach = axes.0.map(|is_spanned| if is_spanned { radius.next_up() } else { 0.0 });
        Self { tiling, reach: reach.into(), radius }
    }

    pub(super) fn resized(&self, radius: f32) -> Self {
        Self::new(self.tiling, radius, self.axes())
    }

    pub(super) fn axes(&self) -> Axes {
        Axes(<[f32; 3]>::from(self.reach).map(|reach| reach > 0.0))
    }
}

#[device]
impl Window {
    pub(super) fn holds(&self, offset: float3) -> bool {
        offset.x.abs().max(offset.y.abs()).max(offset.z.abs()) <= self.radius
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_are_ordered_and_a_window_spans_few() {
        for width in [f32::MIN_POSITIVE, 1e-20, 0.1, 1.0, 1.3, 1.999_999_9, 7e10, 5e31, f32::MAX] {
            let tiling = Tiling::new(width, 1);
            let everywhere = (0..f32::MAX.to_bits()).step_by(300_007).chain([f32::MAX.to_bits()]);
            let seam = tiling.far.min(1e38).to_bits();
            for magnitude in everywhere.chain(seam - 50..seam + 50).map(f32::from_bits) {
                for x in [magnitude, -magnitude] {
                    assert!(tiling.index(x) <= tiling.index(x.next_up()), "{x:e} in tiles of {width:e}");
                    let span = tiling.index(x + width.next_up()) - tiling.index(x - width.next_up());
                    assert!((0..=8).contains(&span), "{span} tiles of {width:e} round {x:e}");
                }
            }
        }
    }
}
