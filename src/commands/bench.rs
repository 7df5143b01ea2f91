//! `isokern bench`

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use isokern::Device;
use isokern_bench::{Options, Report};
use isokern_workloads::Probe;

use crate::output::{self, Output};
use crate::progress::Progress;
use crate::{interrupt, paths};

/// Check and time the bundled benchmarks, beside their rivals
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  isokern bench --device cuda --device wgpu --filter stream/f32
  isokern bench --json > new.json && isokern bench compare old.json new.json

The rival cubecl is only in a command that was built with `--features cubecl`.")]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// A device to measure; give it again for more [default: ISOKERN_DEVICE, else the best GPU, else cpu]
    #[arg(long, value_name = "D")]
    device: Vec<String>,
    /// Use small sizes and few samples: a test rather than a measurement
    #[arg(long)]
    quick: bool,
    /// List the benchmarks, one name a line, and run none
    #[arg(long, conflicts_with_all = ["device", "quick", "json", "html", "svg"])]
    list: bool,
    #[command(flatten)]
    view: View,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Compare two files from --json, and fail if isokern has become slower beyond the noise
    Compare {
        /// The earlier results
        old: PathBuf,
        /// The later results
        new: PathBuf,
    },
    /// Show a file from --json again, whole or in part
    Show {
        /// The results; - for standard input
        file: PathBuf,
        #[command(flatten)]
        view: View,
    },
    /// The part of a benchmark that needs a process of its own
    #[command(hide = true)]
    Probe { probe: Probe, device: String, elements: usize },
}

#[derive(clap::Args)]
struct View {
    /// Only the benchmarks whose names contain this, such as stream/f32; give it again for more
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Print JSON in place of the tables
    #[arg(long)]
    json: bool,
    /// Write a page with the chart and the tables
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the chart alone
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    isokern_workloads::make_temporary_folders_with(|parent| {
        interrupt::removable(|| tempfile::tempdir_in(parent))
    });
    match &arguments.command {
        None if arguments.list => list(&arguments.view),
        None => measure(arguments),
        Some(Command::Compare { old, new }) => compare(old, new),
        Some(Command::Show { file, view }) => show(file, view),
        Some(Command::Probe { probe, device, elements }) => {
            output::print(&serde_json::to_string(&probe.run(&Device::open(device)?, *elements)?)?)
        }
    }
}

fn list(view: &View) -> Result<()> {
    let suite = isokern_workloads::suite();
    if let Some(text) = view.unmatched_filter(&Vec::from_iter(suite.names())) {
        bail!("no benchmark's name contains `{text}`");
    }
    let lines: String =
        suite.names().filter(|name| view.selects(name)).map(|name| format!("{name}\n")).collect();
    output::print(&lines)
}

fn measure(Arguments { device, quick, view, .. }: &Arguments) -> Result<()> {
    view.check_files(None)?;
    let devices = match &device[..] {
        [] => vec![Device::from_env()?],
        names => names.iter().map(|name| Device::open(name)).collect::<Result<_, _>>()?,
    };
    let (options, progress) =
        (view.filter.iter().fold(Options::default(), Options::filter), Progress::new(true));
    let options = options.quick(*quick).progress(move |task| progress.announce(task));
    let report = isokern_workloads::suite().run(&devices, &options)?;
    // Dropping the options clears the progress line from the terminal.
    drop(options);
    ensure!(
        !names(&report).is_empty(),
        "no benchmark that matches {} runs here: cpu/ needs --device cpu, check/ needs --device check, \
         and host/ needs any other than check",
        view.describe_filters()
    );
    let written = view.write(&report);
    let failed = Vec::from_iter(
        report
            .failures
            .iter()
            .map(|it| format!("{} by {} on {}", it.benchmark, it.implementation, it.device)),
    );
    ensure!(failed.is_empty(), "these failed, and have no time: {}", failed.join(", "));
    written
}

fn compare(old: &Path, new: &Path) -> Result<()> {
    let comparison = read(old)?.compare(&read(new)?)?;
    output::print(&comparison.to_string())?;
    ensure!(comparison.regressions() == 0, "{} of the benchmarks regressed", comparison.regressions());
    Ok(())
}

fn show(file: &Path, view: &View) -> Result<()> {
    view.check_files(Some(file))?;
    let mut report = read(file)?;
    if let Some(text) = view.unmatched_filter(&names(&report)) {
        bail!("no benchmark in {} has a name that contains `{text}`", paths::input_name(file));
    }
    report.results.retain(|it| view.selects(&it.benchmark));
    report.absent.retain(|it| view.selects(&it.benchmark));
    report.failures.retain(|it| view.selects(&it.benchmark));
    view.write(&report)
}

fn names(report: &Report) -> Vec<&str> {
    let untimed = report.absent.iter().chain(&report.failures).map(|it| it.benchmark.as_str());
    report.results.iter().map(|it| it.benchmark.as_str()).chain(untimed).collect()
}

/// A byte-order mark, as from a redirect on Windows, decides the encoding.
fn read(path: &Path) -> Result<Report> {
    let parse = || {
        let mut bytes = Vec::new();
        match path == paths::standard() {
            true => io::stdin().read_to_end(&mut bytes)?,
            false => File::open(path)?.read_to_end(&mut bytes)?,
        };
        Report::from_json(&encoding_rs::UTF_8.decode(&bytes).0)
    };
    parse().with_context(|| format!("cannot read {}", paths::input_name(path)))
}

impl View {
    fn selects(&self, name: &str) -> bool {
        self.filter.is_empty() || self.filter.iter().any(|text| name.contains(text))
    }

    fn unmatched_filter(&self, names: &[&str]) -> Option<&String> {
        self.filter.iter().find(|&text| !names.iter().any(|name| name.contains(text)))
    }

    fn describe_filters(&self) -> String {
        format!("`{}`", self.filter.join("` or `"))
    }

    /// Checks the output paths early, so that a mistake shows before the measuring.
    fn check_files(&self, input: Option<&Path>) -> Result<()> {
        let (html, svg) = (self.html.as_deref(), self.svg.as_deref());
        paths::ensure_distinct(&[input], &[Some(paths::standard()), html, svg])?;
        [html, svg].into_iter().try_for_each(|path| Output::new(path).map(drop))
    }

    /// Writes every output, even if one of them fails.
    fn write(&self, report: &Report) -> Result<()> {
        let write = |path: &Option<PathBuf>, render: fn(&Report) -> String| match path {
            Some(path) => Output::new(Some(path))?.write(|out| out.write_all(render(report).as_bytes())),
            None => Ok(()),
        };
        let printed = output::print(&if self.json { report.to_json() } else { report.to_string() });
        write(&self.html, Report::to_html).and(write(&self.svg, Report::to_svg)).and(printed)
    }
}
