//! Track reconstruction: its quality, its conventions, and its sameness on every device.

use std::f64::consts::PI;

use isokern::{Backend, Device, DeviceOptions, MathMode, Result};
use isokern_kernels::tracking::{
    Detector, Hit, Layer, Moments, Reconstructor, Score, SimulatedEvent, Simulation,
};

use crate::support;

/// The interpreter is too slow for thousands of tracks.
fn fast_devices() -> impl Iterator<Item = Device> {
    support::devices().into_iter().filter(|device| device.info().backend != Backend::Check)
}

fn simulate(detector: &Detector, events: usize, particles: usize) -> Result<Vec<SimulatedEvent>> {
    Ok(Simulation::new(detector, particles, 7)?.take(events).collect())
}

fn assert_standard_normal(pull: Moments, mean: f64, width: f64, what: &str) {
    let (found_mean, found_width) = (pull.mean().unwrap(), pull.width().unwrap());
    assert!(
        found_mean.abs() < mean && (found_width - 1.0).abs() < width,
        "{what}: {found_mean} ± {found_width}"
    );
}

fn assert_quality(device: &Device, detector: &Detector, events: &[SimulatedEvent]) -> Result<Score> {
    let mut score = Score::default();
    for (event, found) in events.iter().zip(Reconstructor::new(device, detector)?.reconstruct(events)?) {
        let mut hits: Vec<_> = found.tracks.iter().flat_map(|track| track.hits()).collect();
        hits.sort_unstable();
        assert!(hits.is_sorted_by(|a, b| a < b), "{device}: two tracks share a hit");
        score.add(&found, &event.labels, &event.particles);
    }
    assert!(score.efficiency().unwrap() > 0.98, "{device}: {score:?}");
    assert!(score.fake_rate().unwrap() < 0.01 && score.clone_rate().unwrap() < 0.01, "{device}: {score:?}");
    assert!((score.chi2_per_ndf().unwrap() - 1.0).abs() < 0.1, "{device}: {score:?}");
    for (which, pull) in score.pulls().into_iter().enumerate() {
        assert_standard_normal(pull, 0.05, 0.1, &format!("{device}, parameter {which}"));
    }
    Ok(score)
}

#[test]
fn the_quality_holds_on_a_thousand_particles_an_event() -> Result<()> {
    let detector = Detector::default();
    let events = simulate(&detector, 4, 1000)?;
    fast_devices().try_for_each(|device| assert_quality(&device, &detector, &events).map(drop))
}

#[test]
fn stiff_tracks_and_their_vertices_have_the_right_errors() -> Result<()> {
    let mut stiff = Detector::default();
    stiff.acceptance.min_pt = 4.0;
    let events = simulate(&stiff, 400, 12)?;
    for device in fast_devices() {
        let score = assert_quality(&device, &Detector::default(), &events)?;
        assert_eq!(score.vertex_pull().count(), 400);
        assert_standard_normal(score.vertex_pull(), 0.15, 0.15, &format!("{device}, vertex"));
    }
    Ok(())
}

#[test]
fn the_quality_holds_in_a_field_in_which_tracks_curl_up() -> Result<()> {
    let mut detector = Detector::default();
    detector.field = 2.0;
    detector.layers =
        [3.0, 6.0, 10.0, 16.0, 25.0, 38.0, 55.0, 80.0].map(|r| Layer::new(r, 0.015, 1e-3)).to_vec();
    detector.layers[4..].iter_mut().for_each(|layer| layer.resolution_z = 0.02);
    let events = simulate(&detector, 80, 50)?;
    fast_devices().try_for_each(|device| assert_quality(&device, &detector, &events).map(drop))
}

/// The exact hits of a particle, from small steps under the Lorentz force.
fn stepped_hits(detector: &Detector, charge: f64, [pt, mut phi, eta, d0, z0]: [f64; 5]) -> Vec<Hit> {
    const STEP: f64 = 1e-3;
    let (mut x, mut y, mut z) = (-d0 * phi.sin(), d0 * phi.cos(), z0);
    let turn = -charge * 0.002_997_924_58 * detector.field / pt;
    let hit = |(index, layer): (u32, &Layer)| {
        while layer.radius - x.hypot(y) > 1e-9 {
            let step = STEP.min(layer.radius - x.hypot(y));
            let heading = phi + 0.5 * turn * step;
            (x, y, z) = (x + step * heading.cos(), y + step * heading.sin(), z + step * eta.sinh());
            phi += turn * step;
        }
        Hit::new(index, [x as f32, y as f32, z as f32])
    };
    (0..).zip(&detector.layers).map(hit).collect()
}

#[test]
fn an_exact_helix_is_recovered_across_pi_and_with_any_one_layer_missing() -> Result<()> {
    let detector = Detector::default();
    for device in support::devices() {
        let reconstructor = Reconstructor::new(&device, &detector)?;
        for (charge, truth) in
            [(1, [0.25, 0.04 - PI, 0.9, 0.01, -9.5]), (-1, [3.0, PI - 0.004, -0.3, -0.002, 4.0])]
        {
            let hits = stepped_hits(&detector, charge.into(), truth);
            let without = |layer| hits.iter().copied().filter(|hit| hit.layer != layer).collect::<Vec<_>>();
            let events: Vec<_> = (0..=7).map(without).collect();
            for (hits, found) in events.iter().zip(reconstructor.reconstruct(&events)?) {
                let [track] = found.tracks[..] else { panic!("{device}: {found:?} from {hits:?}") };
                assert!(track.hits().eq(0..hits.len()) && track.charge == charge, "{device}: {track:?}");
                assert!(track.chi2 < 0.05 && track.ndf as usize == 2 * hits.len() - 5, "{device}: {track:?}");
                for ((fitted, sigma), truth) in
                    track.perigee.to_array().iter().zip(track.sigma.to_array()).zip(truth)
                {
                    assert!((fitted - truth as f32).abs() < 0.1 * sigma, "{device}: {track:?}");
                }
            }
        }
    }
    Ok(())
}

#[test]
fn strict_results_depend_on_neither_the_device_nor_the_batches() -> Result<()> {
    let detector = Detector::default();
    let mut events: Vec<_> = simulate(&detector, 3, 25)?.into_iter().map(|event| event.hits).collect();
    // Repeated hits make ties, and an empty event makes empty buffers.
    events[1].extend_from_within(..40);
    events.insert(2, Vec::new());

    let mut results = Vec::new();
    for device in support::devices_with(&DeviceOptions::default().math(MathMode::Strict)) {
        let reconstructor = Reconstructor::new(&device, &detector)?;
        results.push((device.to_string(), reconstructor.reconstruct(&events)?));
        results.push((
            format!("{device}, one by one"),
            reconstructor.batch_hits(1).streams(3).reconstruct(&events)?,
        ));
    }
    let first = &results[0].1;
    assert!(first[0].tracks.len() >= 24 && first[2].tracks.is_empty() && first[2].vertex.is_none());
    results.iter().for_each(|(name, found)| assert_eq!(found, first, "{name}"));
    Ok(())
}

#[test]
fn a_bad_or_crowded_event_fails_alone() -> Result<()> {
    let detector = Detector::default();
    let good = stepped_hits(&detector, 1.0, [1.0, 0.5, 0.2, 0.0, 1.0]);
    let events = [good.clone(), vec![good[0]; 9000], vec![], vec![Hit::new(7, good[6].position)], good];
    for device in fast_devices() {
        let mut outcomes = Vec::new();
        Reconstructor::new(&device, &detector)?.run(events.iter().map(Ok), |_, found| -> Result<()> {
            outcomes.push(
                found.map_or_else(|error| error.to_string(), |found| format!("{} found", found.tracks.len())),
            );
            Ok(())
        })?;
        let expected = ["1 found", "too many hits", "0 found", "hit 0 does not lie on a layer", "1 found"];
        assert_eq!(outcomes.len(), expected.len());
        assert!(
            outcomes.iter().zip(expected).all(|(text, part)| text.contains(part)),
            "{device}: {outcomes:?}"
        );
    }
    Ok(())
}

#[test]
fn combinations_that_explode_are_refused_before_they_are_tried() -> Result<()> {
    let detector = Detector::default();
    let good = stepped_hits(&detector, 1.0, [1.0, 0.5, 0.2, 0.0, 1.0]);
    // Hits that are all but equal explode as equal ones do.
    let smeared = |(i, hit): (usize, &Hit)| {
        let [x, y, z] = hit.position;
        Hit::new(hit.layer, [x, y, z + 1e-6 * i as f32])
    };
    let near: Vec<_> = good.repeat(20).iter().enumerate().map(smeared).collect();
    for device in fast_devices() {
        let copies = if device.info().is_hardware_gpu { 1000 } else { 300 };
        let events = [good.repeat(3), near.clone(), good.clone(), good.repeat(copies), good.clone()];
        let mut outcomes = Vec::new();
        Reconstructor::new(&device, &detector)?.run(events.iter().map(Ok), |_, found| -> Result<()> {
            outcomes.push(
                found.map_or_else(|error| error.to_string(), |found| format!("{} found", found.tracks.len())),
            );
            Ok(())
        })?;
        let expected = ["3 found", "chains of triplets", "1 found", "pairs of doublets", "1 found"];
        assert_eq!(outcomes.len(), expected.len());
        assert!(
            outcomes.iter().zip(expected).all(|(text, part)| text.contains(part)),
            "{device}: {outcomes:?}"
        );
    }
    Ok(())
}

#[test]
fn the_errors_hold_in_a_field_too_weak_to_measure_the_momentum_well() -> Result<()> {
    for field in [0.01, 0.03, 0.1] {
        let mut detector = Detector::default();
        detector.field = field;
        let (events, mut score) = (simulate(&detector, 500, 30)?, Score::default());
        let found = Reconstructor::new(&Device::open("cpu")?, &detector)?.reconstruct(&events)?;
        for (event, found) in events.iter().zip(found) {
            score.add(&found, &event.labels, &event.particles);
        }
        for (which, pull) in score.pulls().into_iter().chain([score.vertex_pull()]).enumerate() {
            assert!(pull.width().unwrap() < 1.1, "parameter {which} at {field} T: {pull:?}");
        }
    }
    Ok(())
}
