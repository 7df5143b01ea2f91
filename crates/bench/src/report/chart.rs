//! Draws a report as SVG: for each device, a row for each benchmark and a panel for each rival.

use std::fmt::{self, Write};

use super::figures::{Contest, distinct, ratio};
use super::page::Escaped;
use super::{DeviceRecord, Report};
use crate::OURS;

const ROW: f64 = 18.0;
const PANEL: f64 = 150.0;
const GAP: f64 = 16.0;
const HEADER: f64 = 64.0;
const FOOTER: f64 = 40.0;
/// More than the mean width of a character.
const CHARACTER: f64 = 6.8;
/// A ratio's bar is logarithmic, and reaches its panel's edge at this or its inverse.
const WIDEST_RATIO: f64 = 2.0;
const FASTER: &str = "#2a6fb0";
const SLOWER: &str = "#d9730d";
const SHARE: &str = "#a9cdb8";
const LEGEND: &str = "isokern's speed as a multiple of the other's. Bars are logarithmic, and pointed where they pass 0.5 or 2.";

struct Chart<'a> {
    title: String,
    benchmarks: Vec<&'a str>,
    contests: Vec<Contest<'a>>,
    shares: Vec<(&'a str, f64)>,
}

impl Report {
    /// An SVG image of the ratio to each rival and of the share of peak bandwidth, for every device.
    pub fn to_svg(&self) -> String {
        let charts = self.devices.iter().map(|device| Chart::new(self, device));
        let charts = Vec::from_iter(charts.filter(|chart| !chart.benchmarks.is_empty()));
        let width = charts.iter().map(Chart::width).fold(text_width(LEGEND) + GAP, f64::max).ceil();
        let (mut body, mut top) = (String::new(), 0.0);
        for chart in &charts {
            let _ = writeln!(body, "<g transform=\"translate(0 {top})\">\n{chart}</g>");
            top += HEADER + chart.benchmarks.len() as f64 * ROW + FOOTER;
        }
        let legend = if charts.is_empty() { "No benchmark has a rival or a bandwidth." } else { LEGEND };
        for line in [legend].into_iter().chain(self.caveats()) {
            top += ROW;
            let _ = writeln!(body, r##"<text x="8" y="{}" fill="#555">{}</text>"##, top - 5.0, Escaped(line));
        }
        let height = top + 6.0;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\" role=\"img\">\n\
             <title>isokern beside its rivals</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{body}</svg>\n"
        )
    }
}

fn text_width(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER
}

impl<'a> Chart<'a> {
    fn new(report: &'a Report, device: &'a DeviceRecord) -> Self {
        let contests = Vec::from_iter(report.contests().into_iter().filter(|it| it.device == device.id));
        let ours = || report.on(&device.id).filter(|result| result.implementation == OURS);
        let shares = Vec::from_iter(ours().filter_map(|it| Some((it.benchmark.as_str(), it.share_of_peak?))));
        let has_a_bar = |name: &&str| {
            contests.iter().any(|it| it.ratio(name).is_some()) || shares.iter().any(|(it, _)| it == name)
        };
        let benchmarks = distinct(ours().map(|result| result.benchmark.as_str()).filter(has_a_bar));
        Self {
            title: format!("{}: {}{}", device.id, device.name, device.peak_note()),
            benchmarks,
            contests,
            shares,
        }
    }

    fn panel_left(&self, index: usize) -> f64 {
        let labels = self.benchmarks.iter().map(|name| text_width(name)).fold(100.0, f64::max);
        (labels + GAP).ceil() + index as f64 * (PANEL + GAP)
    }

    fn width(&self) -> f64 {
        let panels = self.contests.len() + usize::from(!self.shares.is_empty());
        self.panel_left(panels).max(1.25 * text_width(&self.title) + GAP)
    }

    fn row_top(&self, benchmark: &str) -> f64 {
        HEADER + self.benchmarks.iter().position(|name| *name == benchmark).unwrap_or(0) as f64 * ROW
    }

    fn bottom(&self) -> f64 {
        HEADER + self.benchmarks.len() as f64 * ROW
    }

    fn heading_and_axis(
        &self,
        f: &mut fmt::Formatter<'_>,
        heading: &str,
        left: f64,
        axis: f64,
    ) -> fmt::Result {
        label(
            f,
            left + PANEL / 2.0,
            HEADER - ROW - 4.0,
            r#"text-anchor="middle" font-weight="bold""#,
            heading,
        )?;
        writeln!(f, r##"<path d="M{axis} {HEADER}V{}" stroke="#777"/>"##, self.bottom())
    }
}

impl fmt::Display for Chart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        label(f, 8.0, 10.0, r#"font-size="14" font-weight="bold""#, &self.title)?;
        for (index, name) in self.benchmarks.iter().enumerate() {
            let top = self.row_top(name);
            if index % 2 == 0 {
                writeln!(f, r##"<rect y="{top}" width="100%" height="{ROW}" fill="#f3f4f6"/>"##)?;
            }
            label(f, 8.0, top, "", name)?;
        }
        let mean_top = self.bottom() + 6.0;
        if !self.contests.is_empty() {
            label(f, 8.0, mean_top, r#"font-weight="bold""#, "geometric mean")?;
        }
        for (index, contest) in self.contests.iter().enumerate() {
            let (left, middle) = (self.panel_left(index), self.panel_left(index) + PANEL / 2.0);
            for &(name, value) in &contest.ratios {
                ratio_bar(f, middle, self.row_top(name), value)?;
            }
            ratio_bar(f, middle, mean_top, contest.geometric_mean())?;
            self.heading_and_axis(f, &format!("against {}", contest.other), left, middle)?;
        }
        if !self.shares.is_empty() {
            let left = self.panel_left(self.contests.len());
            for &(name, share) in &self.shares {
                let (top, length) = (self.row_top(name), share.clamp(0.0, 1.0) * PANEL);
                writeln!(f, r#"<path d="M{left} {}h{length:.1}v12H{left}z" fill="{SHARE}"/>"#, top + 3.0)?;
                label(f, left + 4.0, top, "", &format!("{:.0}%", share * 100.0))?;
            }
            self.heading_and_axis(f, "share of peak", left, left + PANEL)?;
        }
        Ok(())
    }
}

/// The bar goes one way from the axis, and its number stands on the other side.
fn ratio_bar(f: &mut fmt::Formatter<'_>, axis: f64, top: f64, value: f64) -> fmt::Result {
    let (colour, side, anchor) = if value >= 1.0 { (FASTER, 1.0, "end") } else { (SLOWER, -1.0, "start") };
    let reach = value.log(WIDEST_RATIO).abs();
    let (length, tip) =
        (side * reach.min(1.0) * (PANEL / 2.0 - 6.0), if reach > 1.0 { side * 6.0 } else { 0.0 });
    writeln!(
        f,
        r#"<path d="M{axis} {}h{length:.1}l{tip} 6 {} 6H{axis}z" fill="{colour}"/>"#,
        top + 3.0,
        0.0 - tip
    )?;
    label(f, axis - side * 4.0, top, &format!(r#"text-anchor="{anchor}""#), &ratio(value))
}

fn label(f: &mut fmt::Formatter<'_>, x: f64, row_top: f64, attributes: &str, text: &str) -> fmt::Result {
    writeln!(f, r#"<text x="{x}" y="{}" {attributes}>{}</text>"#, row_top + 13.0, Escaped(text))
}
