//! Moves and scales the points to where `f32`, in which they are clustered, can tell them apart.
//!
//! Neither changes which cluster a point belongs to. Most files need neither, and are clustered as they are.

use std::borrow::Cow;

use anyhow::{Result, bail};
use isokern_kernels::cluster::{Parameters, Point};
use rayon::prelude::*;

use crate::table::Precise;

/// The share of the smaller radius by which rounding may move a coordinate.
const TOLERATED_ROUNDING: f64 = 0.01;

/// The three numbers of the clustering rule.
#[derive(Clone, Copy)]
pub struct Rule {
    pub dc: f32,
    pub rhoc: f32,
    pub dm: f32,
}

impl Rule {
    fn tolerance(self) -> f64 {
        TOLERATED_ROUNDING * f64::from(self.dc.min(self.dm))
    }

    /// Whether neighbouring `f32`s of this size may be further apart than is tolerated.
    pub fn is_far(self, coordinate: f32) -> bool {
        f64::from(coordinate.abs() * f32::EPSILON) > self.tolerance()
    }

    /// Whether rounding a coordinate to `f32`, or printing that `f32` in its shortest form, moves it by more
    /// than is tolerated.
    pub fn needs_more_digits(self, rounded: f32, Precise { value, has_lost_digits }: Precise) -> bool {
        let is_off = |other: f64| (other - value).abs() > self.tolerance();
        (has_lost_digits && value.abs() * f64::EPSILON > self.tolerance())
            || is_off(rounded.into())
            || rounded.to_string().parse().is_ok_and(is_off)
    }
}

/// A coordinate for which [`Rule::is_far`] holds, with the precision that it had in the file.
#[derive(Clone, Copy)]
pub struct Far {
    pub row: usize,
    pub line: u64,
    pub written: Precise,
}

/// The points and the parameters to cluster with. `far` has the precise coordinates of each axis that needs
/// more digits than an `f32` keeps.
pub fn fit<'a>(
    points: &'a [Point],
    far: &[Vec<Far>; 3],
    rule: Rule,
) -> Result<(Cow<'a, [Point]>, Parameters)> {
    let mut points = Cow::from(points);
    for (axis, far) in far.iter().enumerate().filter(|(_, far)| !far.is_empty()) {
        centre(&mut points, axis, far, rule)?;
    }
    let (length, weight) = (length_scale(&points, rule), weight_scale(&points));
    let scaled = |value: f32, scale: f64| narrow(f64::from(value) * scale);
    if (length, weight) != (1.0, 1.0) {
        for point in points.to_mut() {
            *point = Point::new(point.position.map(|x| scaled(x, length)), scaled(point.weight, weight));
        }
    }
    let parameters =
        Parameters::new(scaled(rule.dc, length), scaled(rule.rhoc, weight), scaled(rule.dm, length))?;
    Ok((points, parameters))
}

fn narrow(value: f64) -> f32 {
    (value as f32).clamp(f32::MIN, f32::MAX)
}

#[derive(Clone, Copy)]
struct Coordinate {
    row: usize,
    written: Precise,
}

/// Subtracts the median of an axis, if rounding would otherwise merge or separate its points.
fn centre(points: &mut Cow<'_, [Point]>, axis: usize, far: &[Far], rule: Rule) -> Result<()> {
    let coordinate = |(row, point): (usize, &Point)| Coordinate {
        row,
        written: Precise { value: point.position[axis].into(), has_lost_digits: false },
    };
    let mut sorted: Vec<_> = points.iter().enumerate().map(coordinate).collect();
    far.iter().for_each(|far| sorted[far.row].written = far.written);
    sorted.par_sort_by(|a, b| a.written.value.total_cmp(&b.written.value));
    if unresolved(&sorted, 0.0, rule).is_none() {
        return Ok(());
    }
    let median = sorted[sorted.len() / 2].written.value;
    if let Some(Coordinate { row, written }) = unresolved(&sorted, median, rule) {
        let place = far.iter().find(|far| far.row == row).map(|far| format!("line {}", far.line));
        let cause = match written.has_lost_digits && written.value.abs() * f64::EPSILON > rule.tolerance() {
            true => {
                "it has more digits than an f64 keeps; subtract an offset from the coordinates".to_owned()
            }
            false => format!("others lie round {median:?}; split the file, or use a larger radius"),
        };
        bail!(
            "{}: f32 cannot resolve a radius of {:?} at {:?}, since {cause}",
            place.unwrap_or_else(|| format!("point {}", row + 1)),
            rule.dc.min(rule.dm),
            written.value
        );
    }
    let points = points.to_mut();
    sorted.iter().for_each(|it| points[it.row].position[axis] = narrow(it.written.value - median));
    Ok(())
}

/// Finds a coordinate that rounding moves too far even after `offset` is subtracted, and that has a neighbour
/// close enough for that to matter.
fn unresolved(sorted: &[Coordinate], offset: f64, rule: Rule) -> Option<Coordinate> {
    let rounded = |it: &Coordinate| f64::from(narrow(it.written.value - offset));
    let doubt = |it: &Coordinate| {
        if it.written.has_lost_digits { it.written.value.abs() * f64::EPSILON } else { 0.0 }
    };
    let is_moved =
        |it: &&Coordinate| (it.written.value - offset - rounded(it)).abs() + doubt(it) > rule.tolerance();
    sorted.array_windows().find_map(|pair @ [a, b]| {
        let (gap, doubt) = (b.written.value - a.written.value, doubt(a) + doubt(b));
        let may_differ = gap > 0.0 || doubt > rule.tolerance();
        let may_meet = (gap - doubt).min(rounded(b) - rounded(a)) <= rule.dc.max(rule.dm).into();
        pair.iter().find(is_moved).filter(|_| may_differ && may_meet).copied()
    })
}

/// A power of two that keeps the squares of distances, by which the nearest point is found, within `f32`.
fn length_scale(points: &[Point], rule: Rule) -> f64 {
    let furthest = largest(points, |point| point.position.iter().fold(0.0, |most, x| x.abs().max(most)));
    let longest = f64::from(rule.dm).min(2.0 * furthest);
    if longest == 0.0 || (1e-9..1e18).contains(&longest) {
        return 1.0;
    }
    // The longest distance goes near the top of the range, which leaves the most room for shorter ones.
    power_of_two_below((1e18 / longest).min(1e38 / furthest))
}

/// A power of two that keeps densities from overflowing, and from becoming subnormal, where they would lose digits.
fn weight_scale(points: &[Point]) -> f64 {
    let heaviest = largest(points, |point| point.weight.abs());
    if heaviest == 0.0 || (1e-20..1e30).contains(&heaviest) {
        1.0
    } else {
        power_of_two_below(1e30 / heaviest)
    }
}

fn largest(points: &[Point], magnitude: fn(&Point) -> f32) -> f64 {
    points.par_iter().map(magnitude).reduce(|| 0.0, f32::max).into()
}

fn power_of_two_below(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & f64::INFINITY.to_bits())
}
