//! Draws small charts as SVG.

use std::fmt::Write;

const SIZE: (f64, f64) = (360.0, 240.0);
const LEFT: f64 = 48.0;
const RIGHT: f64 = 348.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 200.0;

#[derive(Clone, Copy)]
pub enum Axis {
    Linear(f64, f64),
    Logarithmic(f64, f64),
}

impl Axis {
    /// From zero to a little above the greatest value.
    pub fn up_to(values: impl Iterator<Item = f64>) -> Self {
        Self::Linear(0.0, 1.1 * values.filter(|value| value.is_finite()).fold(1e-9, f64::max))
    }

    /// Where a value lies, from 0 to 1.
    fn place(self, value: f64) -> f64 {
        let place = match self {
            Self::Linear(from, to) => (value - from) / (to - from),
            Self::Logarithmic(from, to) => (value / from).ln() / (to / from).ln(),
        };
        place.clamp(0.0, 1.0)
    }

    /// Round values, and their labels.
    fn ticks(self) -> Vec<(f64, String)> {
        let round_values =
            (-12..12).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
        let label = |value: f64, step: f64| {
            (value, format!("{value:.decimals$}", decimals = (-step.log10() - 1e-9).ceil().max(0.0) as usize))
        };
        match self {
            Self::Linear(from, to) => {
                let step =
                    round_values.into_iter().find(|step| (to - from) / step <= 6.0).unwrap_or(to - from);
                let multiples = (from / step - 1e-9).ceil() as i64..=(to / step + 1e-9).floor() as i64;
                multiples.map(|multiple| label(multiple as f64 * step, step)).collect()
            }
            Self::Logarithmic(from, to) => round_values
                .filter(|value| (0.999 * from..=1.001 * to).contains(value))
                .map(|value| label(value, value))
                .collect(),
        }
    }
}

pub struct Plot {
    x: Axis,
    y: Axis,
    svg: String,
}

impl Plot {
    pub fn new(x: Axis, y: Axis, x_label: &str) -> Self {
        let mut plot = Self { x, y, svg: String::new() };
        for (value, label) in y.ticks() {
            let y = plot.pixel((1.0, value)).1;
            plot.add(format_args!(r#"<path class="grid" d="M{LEFT} {y:.1}H{RIGHT}"/>"#));
            plot.add(format_args!(r#"<text x="42" y="{:.1}" text-anchor="end">{label}</text>"#, y + 4.0));
        }
        for (value, label) in x.ticks() {
            let x = plot.pixel((value, 1.0)).0;
            plot.add(format_args!(r#"<path class="grid" d="M{x:.1} {TOP}V{BOTTOM}"/>"#));
            plot.add(format_args!(r#"<text x="{x:.1}" y="216" text-anchor="middle">{label}</text>"#));
        }
        plot.add(format_args!(r#"<text x="198" y="235" text-anchor="middle">{x_label}</text>"#));
        plot
    }

    fn add(&mut self, element: std::fmt::Arguments<'_>) {
        let _ = self.svg.write_fmt(element);
    }

    fn pixel(&self, (x, y): (f64, f64)) -> (f64, f64) {
        (LEFT + (RIGHT - LEFT) * self.x.place(x), BOTTOM + (TOP - BOTTOM) * self.y.place(y))
    }

    /// A dot with an error bar.
    pub fn point(&mut self, x: f64, y: f64, error: f64) {
        let [(x, low), (_, y), (_, high)] = [y - error, y, y + error].map(|y| self.pixel((x, y)));
        self.add(format_args!(r#"<path class="error" d="M{x:.1} {low:.1}V{high:.1}"/>"#));
        self.add(format_args!(r#"<circle class="data" cx="{x:.1}" cy="{y:.1}" r="3"/>"#));
    }

    pub fn bar(&mut self, from: f64, to: f64, height: f64) {
        let ((left, top), (right, _)) = (self.pixel((from, height)), self.pixel((to, 0.0)));
        self.add(format_args!(r#"<path class="bar" d="M{left:.1} {BOTTOM}V{top:.1}H{right:.1}V{BOTTOM}"/>"#));
    }

    pub fn curve(&mut self, points: impl Iterator<Item = (f64, f64)>) {
        let points: String =
            points.map(|point| self.pixel(point)).map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        self.add(format_args!(r#"<polyline class="curve" points="{points}"/>"#));
    }

    pub fn figure(self, title: &str, note: &str) -> String {
        format!(
            r#"<figure><figcaption>{title} <span>{note}</span></figcaption><svg role="img" aria-label="{title}" viewBox="0 0 {} {}">{}</svg></figure>"#,
            SIZE.0, SIZE.1, self.svg
        )
    }
}
