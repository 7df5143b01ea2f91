//! What the names of columns, and the labels of rows, mean.

use super::Aliases;

const LENGTHS: &[&str] = &[
    "km", "m", "dm", "cm", "mm", "um", "µm", "μm", "nm", "pm", "fm", "å", "angstrom", "micron", "microns",
    "meter", "meters", "metre", "metres", "in", "inch", "inches", "ft", "feet", "yd", "mi", "miles", "ly",
    "pc", "kpc", "mpc",
];
const OTHER_UNITS: &[&str] = &[
    "px", "pixel", "pixels", "rad", "mrad", "deg", "degrees", "arcsec", "s", "sec", "ms", "us", "µs", "μs",
    "ns", "ps", "kg", "g", "mg", "ev", "kev", "mev", "gev", "tev", "kev/c", "mev/c", "gev/c", "adc", "au",
    "a.u",
];
/// What may stand between a name and its unit. R replaces the other marks with `.`.
const JOINERS: [char; 6] = ['_', '/', ' ', '.', '-', ','];

/// Labels that mark a row as a summary of the others, in whichever column they are.
const SUMMARIES: &[&str] = &[
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sub-total",
    "sub total",
    "sum",
    "mean",
    "average",
    "avg",
    "totale",
    "totaal",
    "gesamt",
    "summe",
    "somme",
    "suma",
    "somma",
    "mittelwert",
    "moyenne",
    "promedio",
    "σ",
];
/// Labels that mark a summary only in the first column. Elsewhere they are likelier to be a category.
const STATISTICS: &[&str] = &[
    "median",
    "min",
    "max",
    "minimum",
    "maximum",
    "count",
    "std",
    "stdev",
    "stddev",
    "std dev",
    "sd",
    "standard deviation",
    "variance",
    "overall",
];

/// A column's name, in lower case.
pub struct Name {
    /// Without its unit and underscores: `X_0 [cm]`, `x0_cm` and `x0/cm` all give `x0`.
    pub stem: String,
    pub unit: Option<String>,
    /// Whether the unit is joined on, as in `z_cm`, and not in brackets.
    pub is_joined: bool,
}

impl Name {
    pub fn of(written: &str) -> Self {
        let written = written.trim().to_lowercase();
        let bracketed =
            written.split_once(['[', '(']).map(|(stem, rest)| (stem, rest.trim_matches([']', ')', ' '])));
        let joined = || {
            written.match_indices(JOINERS).find_map(|(at, _)| {
                let rest = written[at..].trim_matches(JOINERS);
                let unit = rest.strip_prefix("in").filter(|it| it.starts_with(JOINERS)).unwrap_or(rest);
                Some((&written[..at], unit.trim_matches(JOINERS))).filter(|(_, unit)| is_unit(unit))
            })
        };
        let (stem, unit) = bracketed.or_else(joined).unzip();
        Self {
            stem: stem.unwrap_or(&written).trim().replace('_', ""),
            unit: unit.map(str::to_owned),
            is_joined: bracketed.is_none() && unit.is_some(),
        }
    }

    pub fn is_among(&self, aliases: Aliases) -> bool {
        aliases.contains(&self.stem.as_str())
    }

    /// The unit, if it is a length, in one spelling for each.
    pub fn length_unit(&self) -> Option<&str> {
        Some(match self.unit.as_deref().filter(|unit| LENGTHS.contains(unit))? {
            "µm" | "μm" | "micron" | "microns" => "um",
            "meter" | "meters" | "metre" | "metres" => "m",
            "inch" | "inches" => "in",
            "feet" => "ft",
            "miles" => "mi",
            "å" => "angstrom",
            other => other,
        })
    }
}

pub fn is_known(name: &str, columns: &[Aliases]) -> bool {
    let name = Name::of(name);
    columns.iter().any(|aliases| name.is_among(aliases))
}

/// `text` is in lower case.
pub fn is_unit(text: &str) -> bool {
    let text = text.trim_end_matches('.');
    LENGTHS.contains(&text) || OTHER_UNITS.contains(&text)
}

/// Whether a cell in this column labels its row as a total, a mean or the like.
pub fn is_summary(cell: &str, column: usize) -> bool {
    if !cell.contains(char::is_alphabetic) {
        return false;
    }
    let label = cell.split(['[', '(']).next().unwrap_or(cell).to_lowercase();
    let label = label.trim_matches(|c: char| !c.is_alphanumeric());
    // A spreadsheet's subtotals are "East Total" or "East Average".
    let mut words = label.split([' ', '_']);
    let is_at_an_end =
        [words.next(), words.next_back()].into_iter().flatten().any(|it| SUMMARIES.contains(&it));
    SUMMARIES.contains(&label) || (column == 0 && (is_at_an_end || STATISTICS.contains(&label)))
}
