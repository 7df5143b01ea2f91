//! Ratios and means, and how numbers are written. The table, the page and the chart all come from these.

use super::{DeviceRecord, Host, Measurement, Omission, Report};
use crate::OURS;

/// Our speed on some benchmarks, as a multiple of another's.
pub(super) struct Contest<'a> {
    pub device: &'a str,
    /// A rival on that device, or the id of the first device if isokern is compared with itself there.
    pub other: &'a str,
    pub ratios: Vec<(&'a str, f64)>,
}

impl Contest<'_> {
    pub fn title(&self) -> String {
        format!("{} against {}", self.device, self.other)
    }

    pub fn geometric_mean(&self) -> f64 {
        geometric_mean(&self.ratios)
    }

    pub fn ratio(&self, benchmark: &str) -> Option<f64> {
        self.ratios.iter().find(|(name, _)| *name == benchmark).map(|(_, ratio)| *ratio)
    }
}

impl Report {
    pub(super) fn device(&self, id: &str) -> Option<&DeviceRecord> {
        self.devices.iter().find(|device| device.id == id)
    }

    pub(super) fn find(&self, benchmark: &str, device: &str, implementation: &str) -> Option<&Measurement> {
        self.results.iter().find(|result| result.key() == (benchmark, device, implementation))
    }

    pub(super) fn on<'a>(&'a self, device: &'a str) -> impl Iterator<Item = &'a Measurement> {
        self.results.iter().filter(move |result| result.device == device)
    }

    /// Our speed as a multiple of this rival's.
    pub(super) fn ratio_to(&self, rival: &Measurement) -> Option<f64> {
        let ours =
            self.find(&rival.benchmark, &rival.device, OURS).filter(|_| rival.implementation != OURS)?;
        Some(rival.median_seconds / ours.median_seconds)
    }

    /// Ourselves against each rival on each device, and then each device against the first.
    pub(super) fn contests(&self) -> Vec<Contest<'_>> {
        let mut contests = Vec::new();
        for DeviceRecord { id, .. } in &self.devices {
            for other in distinct(self.on(id).map(|result| result.implementation.as_str())) {
                let theirs = self.on(id).filter(|result| result.implementation == other);
                let ratios =
                    theirs.filter_map(|rival| Some((rival.benchmark.as_str(), self.ratio_to(rival)?)));
                contests.push(Contest { device: id, other, ratios: ratios.collect() });
            }
        }
        contests.retain(|contest| !contest.ratios.is_empty());
        contests.extend(self.against_first_device());
        contests
    }

    /// Only runs of the same size are compared.
    pub(super) fn against_first_device(&self) -> Vec<Contest<'_>> {
        let Some((first, others)) = self.devices.split_first() else { return Vec::new() };
        let contests = others.iter().map(|device| {
            let ratios = self.on(&device.id).filter(|it| it.implementation == OURS).filter_map(|ours| {
                let base = self.find(&ours.benchmark, &first.id, OURS).filter(|it| it.has_size_of(ours))?;
                Some((ours.benchmark.as_str(), base.median_seconds / ours.median_seconds))
            });
            Contest { device: &device.id, other: &first.id, ratios: ratios.collect() }
        });
        contests.filter(|contest| !contest.ratios.is_empty()).collect()
    }

    /// One line for each implementation and reason, however many benchmarks it holds for.
    pub(super) fn absences(&self) -> Vec<String> {
        let cause = |it: &'_ Omission| [it.implementation.clone(), it.device.clone(), it.reason.clone()];
        let lines = distinct(self.absent.iter().map(cause)).into_iter().map(|shared| {
            let names = self.absent.iter().filter(|it| cause(it) == shared).map(|it| it.benchmark.as_str());
            let names = Vec::from_iter(names);
            let scope =
                if names.len() > 3 { format!("{} benchmarks", names.len()) } else { names.join(", ") };
            let [implementation, device, reason] = shared;
            format!("{implementation} on {device} ({scope}): {reason}")
        });
        lines.collect()
    }

    /// What a reader must know before trusting the figures.
    pub(super) fn caveats(&self) -> impl Iterator<Item = &'static str> {
        let quick = self
            .quick
            .then_some("This is a quick run: its sizes fit in caches, and its samples are few and short.");
        let debug = self.host.debug_build.then_some("This is a debug build, whose host code is slow.");
        quick.into_iter().chain(debug)
    }
}

impl Measurement {
    pub(super) fn key(&self) -> (&str, &str, &str) {
        (&self.benchmark, &self.device, &self.implementation)
    }

    pub(super) fn place(&self) -> String {
        place(self.key())
    }

    pub(super) fn has_size_of(&self, other: &Self) -> bool {
        self.size == other.size && self.bytes == other.bytes
    }
}

impl Omission {
    pub(super) fn key(&self) -> (&str, &str, &str) {
        (&self.benchmark, &self.device, &self.implementation)
    }

    pub(super) fn describe(&self) -> String {
        format!("{}: {}", place(self.key()), self.reason)
    }
}

impl Host {
    pub(super) fn machine(&self) -> String {
        let build = if self.debug_build { "debug" } else { "optimised" };
        format!("{}, {} threads, {}, {build} build", self.processor, self.threads, self.system)
    }

    pub(super) fn describe(&self) -> String {
        format!("isokern {} on {}", self.isokern, self.machine())
    }
}

impl DeviceRecord {
    pub(super) fn identity(&self) -> String {
        format!("{}: {} ({}), {} math", self.id, self.name, self.driver, self.math)
    }

    pub(super) fn peak_note(&self) -> String {
        self.peak
            .as_ref()
            .map(|peak| format!(", peak {}", scaled(peak.bytes_per_second, "B/s")))
            .unwrap_or_default()
    }
}

pub(super) fn geometric_mean(ratios: &[(&str, f64)]) -> f64 {
    (ratios.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn place((benchmark, device, implementation): (&str, &str, &str)) -> String {
    format!("{benchmark} by {implementation} on {device}")
}

/// In the order of their first appearance.
pub(super) fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut seen, item| {
        if !seen.contains(&item) {
            seen.push(item);
        }
        seen
    })
}

/// Four digits, with the SI prefix that suits them.
pub(super) fn scaled(value: f64, unit: &str) -> String {
    const PREFIXES: [&str; 9] = ["p", "n", "µ", "m", "", "k", "M", "G", "T"];
    let power = if value == 0.0 { 0.0 } else { (value.abs().log10() / 3.0).floor().clamp(-4.0, 4.0) };
    let value = value / 1000_f64.powf(power);
    let decimals = 3 - value.abs().log10().clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$} {}{unit}", PREFIXES[(power + 4.0) as usize]).trim_end().to_owned()
}

/// Two decimals, or more where a small ratio needs them for two significant digits.
pub(super) fn ratio(value: f64) -> String {
    let decimals = (1.0 - value.log10().floor()).clamp(2.0, 6.0) as usize;
    format!("{value:.decimals$}")
}
