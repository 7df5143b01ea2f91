//! Works out the separator, the header and where the data starts, from the first lines of a file.

use std::cmp::Reverse;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};

use super::cells::{BLANKS, Cells, Splitter};
use super::lines::{self, Lines};
use super::number::is_number;
use super::{Aliases, plain_name};

/// In order of preference.
const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', BLANKS];
/// How many lines are looked at, empty ones and comments aside.
const SAMPLE_LINES: usize = 200;
const UNITS: [&str; 20] = [
    "-", "km", "m", "cm", "mm", "um", "µm", "μm", "nm", "px", "rad", "deg", "s", "ns", "kg", "g", "kev",
    "mev", "gev", "a.u.",
];

pub struct Layout {
    pub separator: u8,
    pub header: Option<Vec<String>>,
    pub width: usize,
    /// The line of the header, or else of the first row.
    pub line: u64,
    /// The first column is not one that is read, so it may hold any text.
    starts_with_label: bool,
}

/// A line of the sample, as one separator splits it.
struct Row {
    line: u64,
    is_comment: bool,
    cells: Vec<String>,
    numbers: usize,
}

/// The sample, as one separator splits it.
struct Reading {
    separator: u8,
    rows: Vec<Row>,
}

impl Layout {
    /// Leaves `lines` at the first row of data.
    pub fn detect(lines: &mut Lines<impl Read>, columns: &[Aliases]) -> Result<Self> {
        let mut sample = take_sample(lines)?;
        let separators = take_declared_separator(&mut sample).map_or(SEPARATORS.to_vec(), |one| vec![one]);
        let readings: Vec<_> = separators.iter().map(|&separator| Reading::new(separator, &sample)).collect();

        let best_header = readings
            .iter()
            .flat_map(|reading| (0..reading.rows.len()).map(move |index| (reading, index)))
            .filter(|(reading, index)| reading.could_be_header(*index, columns))
            .min_by_key(|(reading, index)| {
                let row = &reading.rows[*index];
                (row.is_comment, row.numbers > 0, Reverse(row.known_names(columns)), Reverse(row.cells.len()))
            });
        let (layout, first_data_line) = match best_header {
            Some((reading, index)) => reading.layout_with_header(index, columns)?,
            None => {
                let best = readings.iter().min_by_key(|reading| Reverse(reading.fit()));
                best.context("there is no separator to try")?.layout_without_header(columns)?
            }
        };
        sample.retain(|(line, _)| *line >= first_data_line);
        lines.put_back(sample);
        Ok(layout)
    }

    /// Whether a comment could as well be a row with a label such as `#12`.
    pub fn could_be_labelled_row(&self, comment: &str, cells: &Cells) -> bool {
        self.starts_with_label
            && !comment.starts_with(' ')
            && cells.width() == self.width
            && cells.iter().skip(1).any(is_number)
    }
}

fn take_sample(lines: &mut Lines<impl Read>) -> Result<Vec<(u64, String)>> {
    let mut sample = Vec::new();
    let mut counted = 0;
    while counted < SAMPLE_LINES
        && let Some((line, text)) = lines.next()?
    {
        if !text.trim().is_empty() {
            counted += usize::from(lines::comment(text).is_none());
            sample.push((line, text.to_owned()));
        }
    }
    Ok(sample)
}

/// Removes a first line such as `sep=;`, which Excel understands.
fn take_declared_separator(sample: &mut Vec<(u64, String)>) -> Option<u8> {
    let first = sample.first()?.1.trim_matches('"').to_ascii_lowercase();
    let separator = first.strip_prefix("sep=")?.bytes().next().filter(u8::is_ascii)?;
    sample.remove(0);
    Some(separator)
}

fn is_known(name: &str, columns: &[Aliases]) -> bool {
    let name = plain_name(name);
    columns.iter().any(|aliases| aliases.contains(&name.as_str()))
}

impl Row {
    fn known_names(&self, columns: &[Aliases]) -> usize {
        self.cells.iter().filter(|name| is_known(name, columns)).count()
    }

    fn is_all_numbers(&self) -> bool {
        self.numbers == self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn is_all_units(&self) -> bool {
        let is_unit = |cell: &String| {
            let is_bracketed = cell.starts_with(['[', '(']) && !cell.contains(|c: char| c.is_ascii_digit());
            cell.is_empty() || is_bracketed || UNITS.contains(&cell.to_lowercase().as_str())
        };
        self.cells.iter().all(is_unit)
    }
}

impl Reading {
    fn new(separator: u8, sample: &[(u64, String)]) -> Self {
        let (mut splitter, mut split) = (Splitter::new(separator), Cells::default());
        let mut rows = Vec::new();
        for (line, text) in sample {
            let comment = lines::comment(text);
            splitter.split(comment.unwrap_or(text), &mut split);
            let cells: Vec<String> = split.iter().take(split.width()).map(str::to_owned).collect();
            if cells.iter().any(|cell| cell.bytes().any(|byte| !SEPARATORS.contains(&byte))) {
                let numbers = cells.iter().filter(|cell| is_number(cell)).count();
                rows.push(Row { line: *line, is_comment: comment.is_some(), cells, numbers });
            }
        }
        Self { separator, rows }
    }

    fn rows_from(&self, index: usize) -> impl DoubleEndedIterator<Item = &Row> {
        self.rows[index..].iter().filter(|row| !row.is_comment)
    }

    /// How well the separator explains a table without a header.
    fn fit(&self) -> (usize, usize) {
        let whole_rows = self.rows_from(0).filter(|row| row.is_all_numbers()).count();
        (whole_rows, self.rows_from(0).map(|row| row.numbers).sum())
    }

    fn could_be_header(&self, index: usize, columns: &[Aliases]) -> bool {
        let row = &self.rows[index];
        let known = row.known_names(columns);
        if known == 0 || (known == 1 && row.numbers > 0) {
            return false;
        }
        // Prose can mention x and y too, so words only count as names if the data lines up with them.
        let could_be_prose = row.is_comment || self.separator == BLANKS || row.cells.len() == 1;
        let first_data = self.rows_from(index + 1).find(|row| row.numbers > 0);
        match first_data {
            Some(data) if could_be_prose => data.cells.len() == row.cells.len(),
            None if could_be_prose => known == row.cells.len(),
            _ => true,
        }
    }

    fn layout_with_header(&self, index: usize, columns: &[Aliases]) -> Result<(Layout, u64)> {
        let header = &self.rows[index];
        let width = header.cells.len();
        let mut above = self.rows_from(0).take_while(|row| row.line < header.line);
        if let Some(row) = above.find(|row| row.is_all_numbers() && row.cells.len() == width) {
            bail!("line {}: there is data above the header in line {}", row.line, header.line);
        }
        let units = self.rows_from(index + 1).next().filter(|row| row.is_all_units());
        let layout = Layout {
            separator: self.separator,
            header: Some(header.cells.clone()),
            width,
            line: header.line,
            starts_with_label: !is_known(&header.cells[0], columns),
        };
        Ok((layout, units.unwrap_or(header).line + 1))
    }

    fn layout_without_header(&self, columns: &[Aliases]) -> Result<(Layout, u64)> {
        let top = self.rows_from(0).next().context("the file is empty")?;
        let Some(clean) = self.rows_from(0).find(|row| row.is_all_numbers()) else {
            bail!(
                "line {}: found neither a header with {} nor a row of numbers",
                top.line,
                describe(columns)
            );
        };
        // A row with a bad cell is data to be reported, not a title to be skipped.
        let width = clean.cells.len();
        let is_data = |row: &&Row| row.numbers > 0 && (row.cells.len() == width || 2 * row.numbers > width);
        let first = self.rows_from(0).find(is_data).unwrap_or(clean);

        if let Some(above) = self.rows_from(0).rfind(|row| row.line < first.line) {
            ensure!(
                width == 1 || above.cells.len() != width,
                "line {}: this looks like a header, but names none of {}; rename the columns, or remove the line",
                above.line,
                describe(columns)
            );
        }
        let layout = Layout {
            separator: self.separator,
            header: None,
            width,
            line: clean.line,
            starts_with_label: false,
        };
        Ok((layout, first.line))
    }
}

fn describe(columns: &[Aliases]) -> String {
    columns.iter().map(|aliases| aliases.join("/")).collect::<Vec<_>>().join(", ")
}
