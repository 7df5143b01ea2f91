//! Clustering, against the rule applied to every pair of points.

use fastrand::Rng;
use isokern::{Backend, Reason};
use isokern_kernels::cluster::{MAX_POINTS, Parameters, Point, cluster, sample};

use crate::support;

/// A point's cluster, and whether it is the seed.
type Assignment = (Option<u32>, bool);

/// `dc`, `rhoc` and `dm`.
type Rule = (f32, f32, f32);

/// More than this takes `check` too long.
const CHECK_POINTS: usize = 200;

fn brute_force(points: &[Point], (dc, rhoc, dm): Rule) -> Vec<Assignment> {
    let rows = || 0..points.len();
    let offset = |i: usize, j: usize| {
        let (a, b) = (points[i].position, points[j].position);
        [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
    };
    let within =
        |i, radius: f32| rows().filter(move |&j| j != i && offset(i, j).iter().all(|d| d.abs() <= radius));
    let density: Vec<f32> =
        rows().map(|i| within(i, dc).fold(points[i].weight, |sum, j| sum + 0.5 * points[j].weight)).collect();

    let leader_of = |i: usize| {
        let distance = |&j: &usize| offset(i, j).iter().map(|d| d * d).sum::<f32>();
        let denser = within(i, dm).filter(|&j| (density[j], j) > (density[i], i));
        denser.min_by(|a, b| distance(a).total_cmp(&distance(b)))
    };
    let leaders: Vec<_> = rows().map(leader_of).collect();
    let seeds: Vec<_> = rows().filter(|&i| leaders[i].is_none() && density[i] >= rhoc).collect();

    let assign = |i: usize| {
        let head = std::iter::successors(Some(i), |&j| leaders[j]).last().unwrap();
        let number = seeds.binary_search(&head).ok().map(|number| number as u32);
        (number, number.is_some() && head == i)
    };
    rows().map(assign).collect()
}

fn assert_labels(device: &isokern::Device, points: &[Point], rule: Rule, expected: &[Assignment]) {
    let id = &device.info().id;
    let parameters = Parameters::new(rule.0, rule.1, rule.2).unwrap();
    let labels =
        cluster(device, points, &parameters).unwrap_or_else(|error| panic!("{id}, {rule:?}: {error}"));
    assert_eq!(labels.len(), points.len());
    for (row, (label, expected)) in labels.iter().zip(expected).enumerate() {
        assert_eq!(
            (label.cluster(), label.is_seed()),
            *expected,
            "{id}, {rule:?}, row {row}: {:?}",
            points[row]
        );
    }
}

fn assert_follows_the_rule(points: &[Point], rules: &[Rule]) {
    let devices = support::devices();
    for &rule in rules {
        let expected = brute_force(points, rule);
        for device in &devices {
            if device.info().backend == Backend::Check && points.len() > CHECK_POINTS {
                let few = &points[..CHECK_POINTS];
                assert_labels(device, few, rule, &brute_force(few, rule));
            } else {
                assert_labels(device, points, rule, &expected);
            }
        }
    }
}

/// The weights are quarters, whose sums are exact in any order.
fn generate(count: usize, dimensions: usize, mut coordinate: impl FnMut(&mut Rng) -> f32) -> Vec<Point> {
    let mut random = Rng::with_seed((count + dimensions) as u64);
    let point = |_| {
        let position = [0, 1, 2].map(|axis| if axis < dimensions { coordinate(&mut random) } else { 0.0 });
        Point::new(position, f32::from(random.u8(1..=8)) / 4.0)
    };
    (0..count).map(point).collect()
}

#[test]
fn scattered_points_in_each_dimension() {
    for (dimensions, side) in [(1, 200.0), (2, 18.0), (3, 8.0)] {
        let points = generate(700, dimensions, |random| side * (random.f32() - 0.5));
        assert_follows_the_rule(&points, &[(1.0, 7.0, 1.0), (0.7, 4.0, 1.3), (1.1, 5.0, 0.6)]);
    }
}

#[test]
fn no_points_and_very_few() {
    for count in [0, 1, 2, 17] {
        assert_follows_the_rule(&generate(count, 2, Rng::f32), &[(0.3, 1.0, 0.3), (0.01, 0.0, 5.0)]);
    }
}

#[test]
fn ties_and_edges_on_a_lattice() {
    // Multiples of 0.1 are rounded, so a neighbour may lie just inside or just outside the edge.
    for (dimensions, steps) in [(1, 200), (2, 14), (3, 5)] {
        for spacing in [1.0, 0.1] {
            let mut points = generate(500, dimensions, |random| random.i32(-steps..steps) as f32 * spacing);
            points.iter_mut().for_each(|point| point.weight = 1.0);
            assert_follows_the_rule(&points, &[(spacing, 2.5, spacing), (spacing, 2.5, 3.0 * spacing)]);
        }
    }
}

#[test]
fn a_difference_that_rounds_to_the_radius_is_within_it() {
    // The two are more than 1 apart, and have a whole tile between them.
    let points = [1.0_f32.next_down(), 2.0].map(|x| Point::new([x, 0.0, 0.0], 1.0));
    assert_on_fast_devices(&points, (1.0, 1.5, 1.0), &[(Some(0), false), (Some(0), true)]);
}

#[test]
fn outliers_at_the_ends_of_the_range() {
    let points = generate(600, 2, |random| match random.u8(0..12) {
        0 => 1e30,
        1 => -1e30 * random.f32(),
        2 => f32::MAX.copysign(random.f32() - 0.5),
        _ => 12.0 * random.f32(),
    });
    assert_follows_the_rule(
        &points,
        &[(1.0, 3.0, 1.0), (1e-30, 1.0, 2e-30), (1.0, 1.0, 1e18), (1e29, 2.0, 1e29)],
    );
    assert_follows_the_rule(&points[..150], &[(f32::MAX, 1.0, f32::MAX), (f32::MIN_POSITIVE, 1.0, f32::MAX)]);
}

#[test]
fn clumps_far_apart_and_far_from_the_origin() {
    // At 2^23 radii from the origin, tiles give way to single floats.
    for centre in [1e4, 8_388_608.0, 3e7] {
        let points =
            generate(500, 2, |random| centre * f32::from(random.i8(-1..=1)) + 16.0 * (random.f32() - 0.5));
        assert_follows_the_rule(&points, &[(1.0, 2.0, 2.0), (2.0, 3.0, 2.0), (1.0, 2.0, 1.5 * centre)]);
    }
}

#[test]
fn one_radius_far_larger_than_the_other() {
    for (dimensions, side) in [(1, 3000.0), (2, 100.0), (3, 30.0)] {
        let points = generate(900, dimensions, |random| side * random.f32());
        assert_follows_the_rule(
            &points,
            &[(0.001, 1.5, 4.0), (1.0, 2.0, 11.0), (1.0, 0.0, 1e9), (500.0, 1.0, 2.0)],
        );
    }
}

#[test]
fn weights_that_are_zero_or_negative() {
    let mut points = generate(600, 2, |random| 20.0 * random.f32());
    points.iter_mut().for_each(|point| point.weight -= 1.25);
    assert_follows_the_rule(&points, &[(1.0, 0.0, 1.0), (1.0, -1.0, 0.5), (0.5, 0.5, 3.0)]);
    points.iter_mut().for_each(|point| point.weight = 0.0_f32.copysign(point.weight));
    assert_follows_the_rule(&points, &[(1.0, 0.0, 1.0)]);
}

#[test]
fn thousands_of_duplicates() {
    let points = generate(2500, 1, |random| if random.u8(0..10) == 0 { 40.0 * random.f32() } else { 7.0 });
    assert_follows_the_rule(&points, &[(1.0, 8.0, 1.0)]);
}

fn assert_on_fast_devices(points: &[Point], rule: Rule, expected: &[Assignment]) {
    for device in support::devices().iter().filter(|device| device.info().backend != Backend::Check) {
        assert_labels(device, points, rule, expected);
    }
}

#[test]
fn one_long_chain_of_followers() {
    // A thread that walked the chain, or looked at every point, would pass lavapipe's limit on loops.
    let points: Vec<_> = (0..70_000).map(|i| Point::new([i as f32, 0.0, 0.0], 1.0)).collect();
    let expected: Vec<_> = (1..=points.len()).map(|place| (Some(0), place == points.len())).collect();
    assert_on_fast_devices(&points, (0.6, 1.0, 1.0), &expected);
    assert_on_fast_devices(&points, (0.6, 1.0, 1e9), &expected);
}

#[test]
fn many_distant_points_do_not_share_a_tile() {
    let far = |i: u32| f32::from_bits(1e30_f32.to_bits() + i).copysign((i % 2) as f32 - 0.5);
    let points: Vec<_> = (0..140_000).map(|i| Point::new([far(i), 0.0, 0.0], 1.0)).collect();
    let expected: Vec<_> = (0..140_000).map(|i| (Some(i), true)).collect();
    assert_on_fast_devices(&points, (1e-12, 1.0, 1e-12), &expected);
}

#[test]
fn rounded_densities_give_the_same_labels_everywhere() {
    // Tenths do not add up exactly, so the order of a sum decides between points that nearly tie.
    let (mut points, _) = sample(1500);
    points.iter_mut().for_each(|point| point.weight = (point.weight * 2.0).ceil() / 10.0);
    let parameters = Parameters::new(0.6, 1.0, 0.3).unwrap();
    let expected = cluster(&isokern::Device::open("cpu").unwrap(), &points, &parameters).unwrap();
    assert!(expected.iter().filter(|label| label.is_seed()).count() > 50);
    for device in support::devices() {
        for _ in 0..2 {
            assert!(cluster(&device, &points, &parameters).unwrap() == expected, "{}", device.info().id);
        }
    }
}

#[test]
fn bad_input_is_refused() {
    for (dc, rhoc, dm) in [(0.0, 1.0, 1.0), (1.0, 1.0, -1.0), (f32::NAN, 1.0, 1.0), (1.0, f32::NAN, 1.0)] {
        assert_eq!(Parameters::new(dc, rhoc, dm).unwrap_err().reason(), Reason::InvalidArgument);
    }
    let (device, parameters) =
        (isokern::Device::open("cpu").unwrap(), Parameters::new(1.0, 1.0, 1.0).unwrap());
    let message = |points: &[Point]| cluster(&device, points, &parameters).unwrap_err().to_string();
    let origin = Point::new([0.0; 3], 1.0);
    assert!(message(&[origin, Point::new([0.0, f32::NAN, 0.0], 1.0)]).contains("point 1 is not finite"));
    assert!(message(&vec![origin; MAX_POINTS + 1]).contains("limit of 33554432"));
}
