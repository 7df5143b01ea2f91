//! Track reconstruction: events a second, from hits in host memory to tracks and vertices there.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use isokern::Device;
use isokern_kernels::tracking::{Detector, Reconstructor, Score, Simulation, StepTimes};

use crate::{Options, columns, timing};

const ROUNDS: usize = 5;
/// The particles that are simulated for each size. Their events repeat for as long as a round takes.
const SAMPLE_PARTICLES: usize = 200_000;

pub fn run(device: &Device, options: &Options) -> Result<()> {
    let sizes = if options.quick { [10, 100] } else { [1000, 10_000] };
    let selected = sizes.into_iter().filter(|particles| options.selects(&format!("reco/{particles:e}")));
    let rows =
        selected.map(|particles| measure(device, particles, options.quick)).collect::<Result<Vec<_>>>()?;
    if !rows.is_empty() {
        let header = ["particles", "events/s", "an event", "efficiency", "fakes", "share of each step"];
        println!("{}", columns::align(header, &rows));
    }
    Ok(())
}

fn measure(device: &Device, particles: usize, is_quick: bool) -> Result<[String; 6]> {
    let detector = Detector::default();
    let count = if is_quick { 2 } else { SAMPLE_PARTICLES / particles };
    let events: Vec<_> = Simulation::new(&detector, particles, 1)?.take(count).collect();
    let reconstructor = Reconstructor::new(device, &detector)?;

    let mut score = Score::default();
    for (event, found) in events.iter().zip(reconstructor.reconstruct(&events)?) {
        score.add(&found, &event.labels, &event.particles);
    }
    let (efficiency, fakes) = (score.efficiency().unwrap_or(0.0), score.fake_rate().unwrap_or(1.0));
    ensure!(efficiency >= 0.95 && fakes <= 0.02, "the efficiency is {efficiency}, and the fake rate {fakes}");

    // A round is long beside the time in which the streams fill and drain.
    let (round_seconds, mut steps) = (if is_quick { 0.01 } else { 0.6 }, StepTimes::default());
    let sampler = || {
        let (start, mut done) = (Instant::now(), 0);
        let source = events.iter().cycle().take_while(|_| start.elapsed().as_secs_f64() < round_seconds);
        steps = reconstructor.run(source.map(Ok), |_, found| black_box(found).map(|_| done += 1))?;
        Ok(start.elapsed().as_secs_f64() / f64::from(done))
    };
    let timing = timing::interleave(ROUNDS, &mut [Box::new(sampler)])?[0];

    let total: f64 = steps.iter().map(|(_, time)| time.as_secs_f64()).sum();
    let shares =
        steps.iter().map(|(name, time)| format!("{name} {:.0}%", 100.0 * time.as_secs_f64() / total));
    Ok([
        format!("reco/{particles:e}"),
        format!("{:.1}", timing.median_seconds.recip()),
        timing.to_string(),
        format!("{:.2}%", 100.0 * efficiency),
        format!("{:.2}%", 100.0 * fakes),
        shares.collect::<Vec<_>>().join(", "),
    ])
}
