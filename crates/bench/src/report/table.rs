//! A report's tables, and their layout for a terminal.

use std::fmt;

use super::figures::{Contest, distinct, geometric_mean, ratio, scaled};
use super::{Measurement, Report};

pub(super) const LEGEND: &str = "Each time is a median, ± half the distance between the quartiles. \
    A ratio is isokern's speed as a multiple of the other's: above 1, isokern is faster.";

/// Cells of plain text. Columns of numbers are right-aligned.
pub(super) struct Table {
    pub title: String,
    pub columns: Vec<(String, Align)>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Align {
    Left,
    Right,
}

impl Table {
    /// A `>` before a column's name makes it right-aligned.
    pub fn new(title: impl Into<String>, columns: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Self {
        let columns = columns.iter().map(|name| match name.strip_prefix('>') {
            Some(name) => (name.to_owned(), Align::Right),
            None => ((*name).to_owned(), Align::Left),
        });
        Self { title: title.into(), columns: columns.collect(), rows: rows.collect() }
    }

    pub fn header(&self) -> Vec<String> {
        self.columns.iter().map(|(name, _)| name.clone()).collect()
    }
}

impl Report {
    /// One table for each device, one that compares the devices, and one of the means. Empty ones are left
    /// out.
    pub(super) fn tables(&self) -> Vec<Table> {
        let columns = [
            "benchmark",
            "implementation",
            ">time",
            ">spread",
            ">ratio",
            ">bandwidth",
            ">of peak",
            "size and more",
        ];
        let mut tables = Vec::new();
        for device in &self.devices {
            let results = Vec::from_iter(self.on(&device.id));
            let rows = results.chunk_by(|a, b| a.benchmark == b.benchmark).flat_map(|rivals| {
                rivals.iter().enumerate().map(|(index, result)| self.row(result, index == 0))
            });
            tables.push(Table::new(device.identity() + &device.peak_note(), &columns, rows));
        }
        tables.extend([devices_table(&self.against_first_device()), means_table(self)]);
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    fn row(&self, result: &Measurement, is_first: bool) -> Vec<String> {
        let measures = result.measures.iter().map(|(name, &value)| describe_measure(name, value));
        let notes = Vec::from_iter(result.size.clone().filter(|_| is_first).into_iter().chain(measures));
        vec![
            if is_first { result.benchmark.clone() } else { String::new() },
            result.implementation.clone(),
            scaled(result.median_seconds, "s"),
            format!("± {:.1}%", result.spread * 100.0),
            self.ratio_to(result).map(ratio).unwrap_or_default(),
            result.bytes_per_second().map(|rate| scaled(rate, "B/s")).unwrap_or_default(),
            result.share_of_peak.map(|share| format!("{:.0}%", share * 100.0)).unwrap_or_default(),
            notes.join(", "),
        ]
    }
}

/// The end of a measure's name gives its unit.
fn describe_measure(name: &str, value: f64) -> String {
    let name = name.replace('_', " ");
    match (name.strip_suffix(" per second"), name.rsplit_once(' ')) {
        (Some("bytes"), _) => scaled(value, "B/s"),
        (Some(plural), _) => format!("{} {plural}/s", scaled(value, "")),
        (_, Some((what, "bytes"))) => format!("{what} {}", scaled(value, "B")),
        (_, Some((what, "percent"))) => format!("{what} {value:.2}%"),
        _ => format!("{name} {}", if value > 0.0 { ratio(value) } else { value.to_string() }),
    }
}

fn devices_table(contests: &[Contest<'_>]) -> Table {
    let names = distinct(contests.iter().flat_map(|contest| &contest.ratios).map(|(name, _)| *name));
    let rows = names.into_iter().map(|name| {
        let ratios = contests.iter().map(|contest| contest.ratio(name).map(ratio).unwrap_or_default());
        [name.to_owned()].into_iter().chain(ratios).collect()
    });
    let first = contests.first().map_or("", |contest| contest.other);
    let mut table =
        Table::new(format!("isokern's speed as a multiple of that on {first}"), &["benchmark"], rows);
    table.columns.extend(contests.iter().map(|contest| (contest.device.to_owned(), Align::Right)));
    table
}

fn means_table(report: &Report) -> Table {
    let rows = report.contests().into_iter().map(|contest| {
        let mut sorted = contest.ratios.clone();
        sorted.sort_by(|a, b| a.1.total_cmp(&b.1));
        let [lowest, highest] =
            [sorted[0], sorted[sorted.len() - 1]].map(|(name, value)| format!("{} {name}", ratio(value)));
        // Nothing can be much faster than a rival that is near the peak, so also give the mean without those.
        let share = |name| report.find(name, contest.device, contest.other).and_then(|it| it.share_of_peak);
        let open = Vec::from_iter(sorted.iter().copied().filter(|(name, _)| share(name) < Some(0.9)));
        let is_telling = !open.is_empty() && open.len() < sorted.len();
        let below_peak = if is_telling { ratio(geometric_mean(&open)) } else { String::new() };
        let (count, mean) = (sorted.len().to_string(), ratio(contest.geometric_mean()));
        vec![contest.title(), count, mean, below_peak, lowest, highest]
    });
    let columns =
        ["isokern on", ">benchmarks", ">geometric mean", ">where rival < 90% of peak", "lowest", "highest"];
    Table::new("Ratios in all", &columns, rows)
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = self.header();
        let lines = Vec::from_iter([&header].into_iter().chain(&self.rows));
        let width = |column: usize| lines.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths = Vec::from_iter((0..header.len()).map(width));
        writeln!(f, "{}", printable(&self.title))?;
        for row in lines {
            let mut line = String::new();
            for ((cell, &width), (_, align)) in row.iter().zip(&widths).zip(&self.columns) {
                let (cell, gap) = (printable(cell), " ".repeat(width - cell.chars().count()));
                line +=
                    &if *align == Align::Right { format!("  {gap}{cell}") } else { format!("  {cell}{gap}") };
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", printable(&self.host.describe()))?;
        for table in self.tables() {
            writeln!(f, "{table}")?;
        }
        write_list(f, "Absent", self.absences())?;
        write_list(f, "FAILED", self.failures.iter().map(|failure| failure.describe()).collect())?;
        [LEGEND].into_iter().chain(self.caveats()).try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// Writes nothing if there are no items.
pub(super) fn write_list(f: &mut fmt::Formatter<'_>, title: &str, items: Vec<String>) -> fmt::Result {
    if items.is_empty() {
        return Ok(());
    }
    writeln!(f, "{title}")?;
    for item in items {
        writeln!(f, "  {}", Vec::from_iter(item.lines().map(printable)).join("\n    "))?;
    }
    writeln!(f)
}

/// Names may come from a file, and must not send control sequences to the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
