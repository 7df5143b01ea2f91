//! Finds the lines of the sample that could name the columns.

use std::cmp::Reverse;

use super::Aliases;
use super::cells::BLANKS;
use super::names::is_known;
use super::number::is_number;
use super::sample::{Reading, Row};

pub struct Header<'a> {
    pub row: &'a Row<'a>,
    /// The separator of the header's own line, which may differ from the data's.
    pub separator: u8,
    /// One for each column of the data.
    pub names: Vec<String>,
    /// How the rows below it are split.
    pub data: &'a Reading<'a>,
    /// The columns whose names are known.
    pub known: Vec<usize>,
    fit: Fit,
}

/// How well the data matches a header, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Lined,
    /// The data has another separator, as when NumPy's `savetxt` is given a header as free text.
    SplitOtherwise,
    /// There is no data, or data that is to be refused.
    Unproven,
}

/// The cells of a line as names. Where spaces separate, a unit belongs to the name before it.
pub fn names<'a>(cells: impl Iterator<Item = &'a str>, separator: u8) -> Vec<String> {
    let is_open = |name: &str| name.rfind(['[', '(']) > name.rfind([']', ')']);
    let mut names: Vec<String> = Vec::new();
    for cell in cells {
        match names.last_mut() {
            Some(name) if separator == BLANKS && (cell.starts_with(['[', '(']) || is_open(name)) => {
                name.extend([" ", cell]);
            }
            _ => names.push(cell.to_owned()),
        }
    }
    names
}

impl<'a> Header<'a> {
    /// Every line that could be the header, the likeliest first.
    pub fn candidates(readings: &'a [Reading<'a>], columns: &[Aliases]) -> Vec<Self> {
        let rows = readings.iter().flat_map(|own| own.rows.iter().map(move |row| (own, row)));
        let mut all: Vec<_> = rows.filter_map(|(own, row)| Self::of(row, own, readings, columns)).collect();
        all.sort_by_key(|it| {
            let (known, width) = (Reverse(it.known.len()), Reverse(it.names.len()));
            (it.row.is_comment, it.row.numbers > 0, known, it.fit, width)
        });
        all
    }

    fn of(
        row: &'a Row<'a>,
        own: &'a Reading<'a>,
        readings: &'a [Reading<'a>],
        columns: &[Aliases],
    ) -> Option<Self> {
        let mut names = names(row.cells.iter().map(String::as_str), own.separator);
        let (known, width) = (names.iter().filter(|name| is_known(name, columns)).count(), names.len());
        if known == 0 || (known == 1 && row.numbers > 0) {
            return None;
        }
        let data = || own.below(row.line).filter(|row| row.numbers > 0);
        let next_width = |reading: &Reading<'_>| {
            reading.below(row.line).next().filter(|next| next.numbers >= known).map(|next| next.cells.len())
        };
        // Prose can mention x and y too, so words only count as names if the data lines up with them.
        let could_be_prose = row.is_comment || own.separator == BLANKS || width == 1;
        let is_lined = data()
            .enumerate()
            .any(|(place, row)| row.cells.len() == width && (place == 0 || row.is_all_numbers()));
        let other = readings.iter().find(|other| next_width(other) == Some(width));

        let (data, fit) = if has_row_names(row, width, own) {
            names.insert(0, String::new());
            (own, Fit::Lined)
        } else if is_lined || !could_be_prose {
            (own, Fit::Lined)
        } else if let Some(other) = other.filter(|_| known > 1 && (row.is_comment || known == width)) {
            (other, Fit::SplitOtherwise)
        } else if data().next().is_none() && known == width {
            (own, Fit::Unproven)
        } else {
            // The data does not line up, but the line may still be meant as a header. Skipping it as a title
            // would silently assign the columns by position, so keep it, and let the mismatch be reported.
            let is_short = next_width(own) == Some(width + 1);
            let is_too_like_names = match known {
                1 => is_short && are_numbered(data()),
                _ => is_short || (known == width && next_width(own).is_some()),
            };
            (!row.is_comment && is_too_like_names).then_some((own, Fit::Unproven))?
        };
        let known = (0..names.len()).filter(|&column| is_known(&names[column], columns)).collect();
        Some(Self { row, separator: own.separator, names, data, known, fit })
    }

    /// Whether this is the header of a separate table above `later`, and not just part of its title.
    pub fn has_data_above(&self, later: &Self) -> bool {
        let is_too_like_names = self.known.len() > 1 || self.names.iter().all(|it| later.names.contains(it));
        let mut between = self.data.below(self.row.line).take_while(|row| row.line < later.row.line);
        self.row.numbers == 0 && is_too_like_names && between.any(|row| self.has_numbers_in(row))
    }

    /// Whether a row has a number below each known name.
    pub fn has_numbers_in(&self, row: &Row<'_>) -> bool {
        self.known.iter().all(|&column| row.cells.get(column).is_some_and(|cell| is_number(cell)))
    }
}

/// Whether the first column counts the rows, from 0 or from 1.
fn are_numbered<'a>(rows: impl Iterator<Item = &'a Row<'a>>) -> bool {
    let firsts: Vec<_> = rows.map(|row| row.cells[0].parse::<usize>().ok()).collect();
    [0, 1].into_iter().any(|start| (start..).zip(&firsts).all(|(number, first)| *first == Some(number)))
}

/// Whether each row starts with a label that the header has no name for. R quotes such labels but not
/// numbers, and pandas indents the header past them.
pub fn has_row_names(header: &Row<'_>, width: usize, reading: &Reading<'_>) -> bool {
    let indent = header.text.len() - header.text.trim_start_matches(' ').len();
    let is_labelled = |row: &Row<'_>| {
        let is_quoted = header.text.starts_with('"')
            && row.text.starts_with('"')
            && row.text.matches('"').count() < 2 * row.cells.len();
        let is_outdented =
            reading.separator == BLANKS && row.text.find(' ').is_some_and(|end| (1..indent).contains(&end));
        is_quoted || is_outdented
    };
    let mut rows = reading.below(header.line).filter(|row| row.numbers > 0).peekable();
    rows.peek().is_some_and(|first| first.cells.len() == width + 1) && rows.all(is_labelled)
}
