//! Track reconstruction: the time for each event, from hits in host memory to tracks and vertices there.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use isokern::Backend;
use isokern_bench::{Bench, Benchmark, Implementation, OURS, Suite};
use isokern_kernels::tracking::{Detector, Reconstructor, Score, Simulation, StepTimes};

/// The particles of an event.
const SIZES: [(&str, usize); 2] = [("reco/1e3", 1000), ("reco/1e4", 10_000)];
/// The particles that are simulated for each size. Their events repeat for as long as a sample takes.
const SAMPLE_PARTICLES: usize = 200_000;

#[derive(Default)]
struct Findings {
    score: Score,
    steps: StepTimes,
}

pub fn register(suite: &mut Suite<'_>) {
    for (name, particles) in SIZES {
        suite.group([name], move |bench| measure(bench, name, particles));
    }
}

fn measure(bench: &mut Bench<'_>, name: &str, particles: usize) -> Result<()> {
    let (device, detector) = (bench.device(), Detector::default());
    let is_small = bench.is_quick() || device.info().backend == Backend::Check;
    let (particles, count) =
        if is_small { (particles / 100, 2) } else { (particles, SAMPLE_PARTICLES / particles) };
    let events: Vec<_> = Simulation::new(&detector, particles, 1)?.take(count).collect();
    let reconstructor = Reconstructor::new(&device, &detector)?;

    // A sample is long beside the time in which the streams fill and drain.
    let sample_time = Duration::from_millis(if is_small { 0 } else { 600 });
    let time = |findings: &mut Findings, _| {
        let (start, mut done) = (Instant::now(), 0);
        let source =
            events.iter().cycle().enumerate().take_while(|&(i, _)| i < 2 || start.elapsed() < sample_time);
        findings.steps = reconstructor
            .run(source.map(|(_, event)| Ok(event)), |_, found| black_box(found).map(|_| done += 1))?;
        Ok(start.elapsed() / done)
    };
    let check = |Findings { score, .. }: &mut Findings| {
        for (event, found) in events.iter().zip(reconstructor.reconstruct(&events)?) {
            score.add(&found, &event.labels, &event.particles);
        }
        let (efficiency, fakes) = (score.efficiency().unwrap_or(0.0), score.fake_rate().unwrap_or(1.0));
        ensure!(
            efficiency >= 0.95 && fakes <= 0.02,
            "the efficiency is {efficiency}, and the fake rate {fakes}"
        );
        Ok(())
    };
    let mut ours = Implementation::self_timed(OURS, time, check)
        .measure("efficiency_percent", |it| Ok(100.0 * it.score.efficiency().unwrap_or(0.0)))
        .measure("fake_percent", |it| Ok(100.0 * it.score.fake_rate().unwrap_or(1.0)));
    for (index, (step, _)) in StepTimes::default().iter().enumerate() {
        ours = ours.measure(format!("{}_percent", step.replace(' ', "_")), move |it| {
            let seconds = Vec::from_iter(it.steps.iter().map(|(_, time)| time.as_secs_f64()));
            Ok(100.0 * seconds[index] / seconds.iter().sum::<f64>())
        });
    }
    let benchmark = Benchmark::new(name).size(format!("{particles} particles")).items(1, "events").repeats(1);
    bench.measure(&mut Findings::default(), benchmark.with(ours));
    Ok(())
}
