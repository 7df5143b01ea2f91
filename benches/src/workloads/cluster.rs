//! Clustering of points in a plane: the whole, each of its steps, and the whole for ten times the points.

use isokern::prelude::*;
use isokern_kernels::cluster::{DevicePoints, Label, Point, Step, Stepper, cluster, sample};

use super::harness::{Arguments, Contest, Result, Setup, Sizes, Workload, ensure, source};
use crate::rivals::cuda::{Argument, Source, Workspace};

const POINTS: Sizes<usize> = Sizes { gpu: 1_000_000, host: 100_000, check: 3000, quick: 400 };
const BYTES_PER_POINT: usize = 24;

/// A benchmark's name, its entry in the CUDA source, and its step unless it is the whole.
type Part = (&'static str, &'static str, Option<Step>);

const PARTS: &[Part] = &[
    ("cluster/whole", "whole", None),
    ("cluster/binning", "binning", Some(Step::Binning)),
    ("cluster/density", "density", Some(Step::Density)),
    ("cluster/following", "following", Some(Step::Following)),
    ("cluster/assignment", "assignment", Some(Step::Assignment)),
];
const TENFOLD: &[Part] = &[("cluster/tenfold", "whole", None)];

pub fn whole_and_steps() -> Workload {
    workload(PARTS, 1)
}

pub fn tenfold() -> Workload {
    workload(TENFOLD, 10)
}

fn workload(parts: &'static [Part], factor: usize) -> Workload {
    let source = Source { flags: &["--fmad=false"], ..source!(cluster) };
    Workload::new(parts.iter().map(|part| part.0), source, move |setup| {
        let count = factor * POINTS.choose(setup, |count| factor * count * BYTES_PER_POINT);
        measure(setup, parts, count)
    })
}

fn measure(setup: &mut Setup, parts: &[Part], count: usize) -> Result<()> {
    let (device, (points, parameters)) = (setup.device.clone(), sample(count));
    device.reset_peak();
    let uploaded = DevicePoints::upload(&device, &points)?;
    uploaded.cluster(&device, &parameters)?;
    let peak_bytes = device.memory().peak;

    let stepper = Stepper::new(&device, uploaded, parameters)?;
    let expected = cluster(&Device::open("cpu")?, &points, &parameters)?;
    check_corner(&points, &expected, stepper.rule())?;
    let mut clustering = Clustering { stepper, step: None, expected, workspace: Workspace::default() };

    for &(name, entry, step) in parts {
        if !setup.bench.selects(name) {
            continue;
        }
        clustering.step = step;
        // The whole leaves no steps behind, and a rival that failed may have left wrong ones.
        clustering.run_from(&device, Step::Binning)?;
        Contest::new(&mut clustering, |device, it| it.launch(device), |it| it.check(&device))
            .named(name)
            .cuda_rivals(entry, &["plain", "tuned"])
            .size(format!("{count} points"))
            .items(count, "points")
            .peak_bytes(step.is_none().then_some(peak_bytes))
            .measure(setup)?;
    }
    Ok(())
}

/// Applies the rule by brute force in one corner of the square, so that the labels of `cpu` are not taken on trust.
fn check_corner(points: &[Point], labels: &[Label], [dc, rhoc, dm]: [f32; 3]) -> Result<()> {
    const CORNER: f32 = 5.0;
    let offset = |a: usize, b: usize| [0, 1].map(|axis| points[a].position[axis] - points[b].position[axis]);
    let is_within = |a, b, radius: f32| offset(a, b).iter().all(|step| step.abs() <= radius);
    let is_inside = |row: usize, side: f32| points[row].position.iter().all(|&x| x <= side);
    let rows = Vec::from_iter((0..points.len()).filter(|&row| is_inside(row, CORNER + dm + dc)));

    let share = |a, b: usize| if a == b { 1.0 } else { 0.5 } * f64::from(points[b].weight);
    let density = |a| rows.iter().filter(|&&b| is_within(a, b, dc)).map(|&b| share(a, b)).sum::<f64>();
    let densities = Vec::from_iter(rows.iter().map(|&row| (density(row), row)));
    for &(density, row) in densities.iter().filter(|&&(_, row)| is_inside(row, CORNER)) {
        let distance = |other: usize| offset(row, other).iter().map(|step| step * step).sum::<f32>();
        let denser = densities.iter().filter(|&&other| other > (density, row) && is_within(row, other.1, dm));
        let leader = denser.map(|other| other.1).min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        let label = labels[row];
        let is_right = match leader {
            Some(leader) => !label.is_seed() && label.cluster() == labels[leader].cluster(),
            None if density >= rhoc.into() => label.is_seed(),
            None => label.cluster().is_none(),
        };
        ensure!(is_right, "the label that cpu gives point {row} breaks the rule");
    }
    Ok(())
}

struct Clustering {
    stepper: Stepper,
    step: Option<Step>,
    expected: Vec<Label>,
    workspace: Workspace,
}

impl Clustering {
    fn run_from(&mut self, device: &Device, first: Step) -> Result<()> {
        let mut steps = Step::ALL.into_iter().filter(|&step| step >= first);
        Ok(steps.try_for_each(|step| self.stepper.run(device, step))?)
    }

    fn launch(&mut self, device: &Device) -> isokern::Result<()> {
        match self.step {
            Some(step) => self.stepper.run(device, step),
            None => self.stepper.run_whole(device),
        }
    }

    /// A step is right if our later steps make the right labels of its result.
    fn check(&mut self, device: &Device) -> Result<()> {
        if let Some(next) = Step::ALL.into_iter().find(|&next| self.step.is_some_and(|step| next > step)) {
            self.run_from(device, next)?;
        }
        let (.., labels) = self.stepper.buffers();
        let wrong = std::iter::zip(labels.to_vec()?, &self.expected).filter(|(a, b)| a != *b).count();
        ensure!(wrong == 0, "{wrong} labels differ from those of cpu");
        Ok(())
    }
}

impl Arguments for Clustering {
    const MOVES_BUFFERS: bool = true;

    fn for_cuda(&mut self, device: &Device) -> Result<Vec<Argument>> {
        let Self { stepper, workspace, expected, .. } = self;
        let ([dc, rhoc, dm], count) = (stepper.rule().map(Argument::from), expected.len());
        let [scratch, bytes] = workspace.arguments(device, 5 * count)?;
        let (unsorted, sorted, starts, measured, leaders, labels) = stepper.buffers();
        Ok(vec![
            count.into(),
            dc,
            rhoc,
            dm,
            Argument::address(device, unsorted)?,
            Argument::address(device, sorted)?,
            Argument::address(device, starts)?,
            Argument::address(device, measured)?,
            Argument::address(device, leaders)?,
            Argument::address(device, labels)?,
            scratch,
            bytes,
        ])
    }

    fn spoil(&mut self, device: &Device) -> Result<()> {
        self.stepper.erase_from(device, self.step.unwrap_or(Step::Binning))?;
        // Our steps take new buffers, and the pool's spare ones hold right results.
        device.sync()?;
        device.trim();
        Ok(())
    }
}
