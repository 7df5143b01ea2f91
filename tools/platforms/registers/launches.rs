//! Finds the kernels of the benchmarks by running those on `check`, at their quick sizes.

use std::sync::Mutex;
use std::{fmt, mem};

use anyhow::{Result, ensure};
use isokern::__private::hooks::{Launched, watch_launches};
use isokern::{Device, DeviceOptions};
use isokern_bench::Options;

use super::rivals::Rival;

/// These are for one device, or launch no kernel of their own.
const LEFT_OUT: [&str; 6] =
    ["cpu/", "check/", "host/first-launch/", "host/log", "host/upload", "host/download"];

/// A kernel to compile.
pub struct Subject {
    pub launch: Launched,
    /// Tells the two instantiations of a stream kernel apart.
    is_f64: bool,
}

static BENCHMARK: Mutex<String> = Mutex::new(String::new());
static SUBJECTS: Mutex<Vec<Subject>> = Mutex::new(Vec::new());

/// With no filter, also the bundled kernels that only another device or a large input launches.
pub fn subjects(filter: Option<&str>) -> Result<Vec<Subject>> {
    watch_launches(|launch| {
        let mut subjects = SUBJECTS.lock().unwrap();
        if !subjects.iter().any(|known| known.launch.is_like(&launch)) {
            let is_f64 =
                launch.kernel.path().contains("::stream::") && BENCHMARK.lock().unwrap().contains("f64");
            subjects.push(Subject { launch, is_f64 });
        }
    });
    let suite = isokern_workloads::suite();
    let is_wanted =
        |name: &&str| name.contains(filter.unwrap_or("")) && !LEFT_OUT.iter().any(|it| name.starts_with(it));
    ensure!(suite.names().any(|name| is_wanted(&name)), "the filter matches no benchmark");
    let options = suite.names().filter(is_wanted).fold(Options::default().quick(true), Options::filter);
    let options = options.progress(|task| *BENCHMARK.lock().unwrap() = task.into());
    let device = Device::open_with("check", &DeviceOptions::default().warp_size(64))?;
    let failures = suite.run(&[device], &options)?.failures;
    ensure!(failures.is_empty(), "benchmarks failed: {failures:?}");

    let mut subjects = mem::take(&mut *SUBJECTS.lock().unwrap());
    for (_, kernel) in isokern_kernels::bundled().into_iter().filter(|_| filter.is_none()) {
        if !subjects.iter().any(|it| it.launch.kernel.path() == kernel.path()) {
            subjects.push(Subject { launch: Launched::typical(kernel), is_f64: false });
        }
    }
    subjects.sort_by_cached_key(Subject::to_string);
    Ok(subjects)
}

impl Subject {
    /// The file and the function that its rival would have.
    pub fn rival(&self) -> (&str, &str) {
        let (name, path) = (self.launch.kernel.name(), self.launch.kernel.path());
        let module = path.rsplit("::").nth(1).unwrap_or_default();
        match name {
            "nbody" | "stencil" | "transpose" => (name, name),
            "fit_tracks" => ("kalman", name),
            _ if module == "layout" => (module, "momenta"),
            _ if path.contains("::cluster::") => ("cluster", name),
            _ => (module, name),
        }
    }

    pub fn is_rivalled_by(&self, Rival { file, symbol, .. }: &Rival) -> bool {
        let (own_file, name) = self.rival();
        // A symbol has each name after its length, and `Id` after that of a template for `double`.
        let after_name = symbol.split_once(&format!("{}{name}", name.len())).filter(|_| file == own_file);
        after_name.is_some_and(|(_, rest)| rest.starts_with("Id") == self.is_f64)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.launch.kernel.path();
        let path = path.split_once("::").map_or(path, |(_, rest)| rest).trim_start_matches("workloads::");
        f.pad(&format!("{path}{} {:?}", if self.is_f64 { "<f64>" } else { "" }, self.launch.math))
    }
}
