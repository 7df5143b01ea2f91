//! Works out the separator, the header and where the data starts, from the first lines of a file.

use std::cmp::Reverse;

use anyhow::{Context, Result, bail, ensure};

use super::Aliases;
use super::cells::{BLANKS, Cells, Splitter};
use super::header::{self, Header};
use super::names::is_known;
use super::number::is_number;
use super::sample::{Reading, Row, Sample};

/// A title may have so many lines of nothing but numbers, such as a year and a count.
const MAX_NUMERIC_TITLE_LINES: usize = 2;

pub struct Layout {
    pub separator: u8,
    pub header: Option<Vec<String>>,
    pub width: usize,
    /// The line of the header, or else of the first row.
    pub line: u64,
    /// The first and last line of what is skipped above the table, comments aside.
    pub title: Option<(u64, u64)>,
    /// The first line that can hold data.
    pub data_line: u64,
    /// The columns whose names are known, and so hold numbers. Without a header, that is all of them.
    pub known_columns: Vec<usize>,
    columns: Vec<Aliases>,
    /// The header as the data's separator splits it, to recognise a repeat of it further down.
    written_header: Vec<String>,
    /// How the header is split, if it is a comment.
    pub comment_header_separator: Option<u8>,
}

impl Layout {
    pub fn detect(sample: &Sample, columns: &[Aliases], decimal_comma: bool) -> Result<Self> {
        let readings = sample.readings();
        match &Header::candidates(&readings, columns)[..] {
            [best, others @ ..] => Self::with_header(best, others, &readings, columns),
            [] => {
                // With decimal commas, only quotation marks or `sep=,` could show that some commas separate
                // cells.
                let commas_only_mark_decimals = decimal_comma
                    && sample.declared_separator.is_none()
                    && !sample.lines.iter().any(|(_, text)| text.contains('"'));
                Self::without_header(&readings, columns, commas_only_mark_decimals)
            }
        }
    }

    fn with_header(
        header: &Header<'_>,
        others: &[Header<'_>],
        readings: &[Reading<'_>],
        columns: &[Aliases],
    ) -> Result<Self> {
        let (reading, line, width) = (header.data, header.row.line, header.names.len());
        if let Some(earlier) = others.iter().find(|other| other.has_data_above(header)) {
            bail!(another_header(line, earlier.row.line));
        }
        let is_row = |row: &&Row<'_>| row.cells.len() == width && header.has_numbers_in(row);
        let labelled_row = || reading.above(line).find(is_row).map(|row| row.line);
        if let Some(row) = data_above(line, width, reading, readings).or_else(labelled_row) {
            bail!("line {row}: there is data above the header in line {line}; remove it, or move the header");
        }
        let written = reading.rows.iter().find(|row| row.line == line).unwrap_or(header.row);
        let units = reading.below(line).next().filter(|row| row.is_all_units());
        Ok(Self {
            separator: reading.separator,
            header: Some(header.names.clone()),
            width,
            line,
            title: title(reading, line),
            data_line: units.map_or(line, |row| row.line) + 1,
            known_columns: header.known.clone(),
            columns: columns.to_vec(),
            written_header: written.cells.clone(),
            comment_header_separator: header.row.is_comment.then_some(header.separator),
        })
    }

    fn without_header(
        readings: &[Reading<'_>],
        columns: &[Aliases],
        commas_only_mark_decimals: bool,
    ) -> Result<Self> {
        let possible = readings.iter().filter(|it| !(commas_only_mark_decimals && it.separator == b','));
        let reading = possible.min_by_key(|it| Reverse(fit(it))).context("there is no separator to try")?;
        let top = reading.below(0).next().context("the file is empty")?;
        let Some(clean) = reading.below(0).find(|row| row.is_all_numbers()) else {
            bail!(
                "line {}: found neither a header with {} nor a row of numbers{}",
                top.line,
                describe(columns),
                if commas_only_mark_decimals { " in which commas mark decimals" } else { "" }
            );
        };
        // A row with a bad cell is data to be reported, not a title to be skipped.
        let width = clean.cells.len();
        let is_data =
            |row: &&Row<'_>| row.numbers > 0 && (row.cells.len() == width || 2 * row.numbers > width);
        let first = reading.below(0).find(is_data).unwrap_or(clean).line;

        if let Some(row) = data_above(first, width, reading, readings) {
            bail!("line {row}: these numbers are not separated like those in line {first}");
        }
        if let Some(above) = reading.above(first).last() {
            let cells = above.cells.len();
            ensure!(
                width == 1 || (cells != width && !header::has_row_names(above, cells, reading)),
                "line {}: this looks like a header, but names none of {}; rename the columns, or remove the line",
                above.line,
                describe(columns)
            );
        }
        Ok(Self {
            separator: reading.separator,
            header: None,
            width,
            line: clean.line,
            title: title(reading, first),
            data_line: first,
            known_columns: (0..width).collect(),
            columns: columns.to_vec(),
            written_header: Vec::new(),
            comment_header_separator: None,
        })
    }

    /// Whether a comment could as well be a row with a label such as `#12`.
    pub fn could_be_labelled_row(&self, comment: &str, cells: &Cells) -> bool {
        self.header.as_ref().is_some_and(|names| !is_known(&names[0], &self.columns))
            && !comment.starts_with(' ')
            && cells.width() == self.width
            && cells.iter().skip(1).any(is_number)
    }

    pub fn repeats_header(&self, cells: &Cells) -> bool {
        self.written_header.first().is_some_and(|first| first == cells.get(0))
            && cells.iter().take(cells.width()).eq(&self.written_header)
    }

    /// Fails if a line names the columns otherwise than the header does, as in files that were joined.
    pub fn ensure_no_other_header(&self, line: u64, cells: &Cells, separator: u8) -> Result<()> {
        let Some(header) = &self.header else { return Ok(()) };
        let names = header::names(cells.iter().take(cells.width()), separator);
        let is_name = |name: &String| is_known(name, &self.columns) || header.contains(name);
        let is_header = names.len() > 1 && names.iter().all(is_name);
        ensure!(!is_header || names == *header, another_header(line, self.line));
        Ok(())
    }

    /// Fails if the lines inside a quoted cell look like rows themselves. Two ditto marks, or a stray
    /// quotation mark and a later one, would otherwise swallow the rows between them.
    pub fn ensure_one_row(&self, first: u64, lines: &str, splitter: &mut Splitter) -> Result<()> {
        let mut cells = Cells::default();
        let mut is_row = |line: &str| {
            splitter.split(&line.replace('"', ""), &mut cells);
            self.known_columns.iter().all(|&column| is_number(cells.get(column)))
        };
        if let Some((line, _)) = (first..).zip(lines.lines()).filter(|(_, text)| is_row(text)).nth(1) {
            bail!(
                "line {first}: a quotation mark opens a cell that takes in line {line}, which looks like a row; \
                 remove the mark, or the cell's line breaks"
            );
        }
        Ok(())
    }

    /// Fails unless it is certain which column each of a row's cells belongs to.
    pub fn ensure_fits(&self, line: u64, cells: usize) -> Result<()> {
        let advice = match self.separator {
            _ if cells == self.width + 1 && self.header.is_some() => {
                "; if each row starts with its name or number, give that column a name"
            }
            _ if cells > self.width => "",
            BLANKS if cells < self.width => "; spaces do not show which is missing, so fill it in",
            _ => return Ok(()),
        };
        bail!("line {line}: this row has {cells} cells, but line {} has {}{advice}", self.line, self.width)
    }
}

/// How well a separator explains a table without a header.
fn fit(reading: &Reading<'_>) -> (usize, usize) {
    let whole_rows = reading.below(0).filter(|row| row.is_all_numbers()).count();
    (whole_rows, reading.below(0).map(|row| row.numbers).sum())
}

/// The first line above a table that looks too much like data to be skipped as its title.
fn data_above(line: u64, width: usize, own: &Reading<'_>, readings: &[Reading<'_>]) -> Option<u64> {
    let first_in = |reading: &Reading<'_>| {
        let numeric: Vec<_> = reading.above(line).filter(|row| row.is_all_numbers()).collect();
        let is_data = |cells: usize| match reading.separator == own.separator {
            true => cells > 1 || cells == width,
            false => cells > 1 && cells == width,
        };
        let are_many = numeric.len() > MAX_NUMERIC_TITLE_LINES;
        numeric.into_iter().find(|row| are_many || is_data(row.cells.len())).map(|row| row.line)
    };
    readings.iter().filter_map(first_in).min()
}

fn title(reading: &Reading<'_>, line: u64) -> Option<(u64, u64)> {
    Some((reading.above(line).next()?.line, reading.above(line).last()?.line))
}

fn another_header(line: u64, earlier: u64) -> String {
    format!(
        "line {line}: this header differs from the one in line {earlier}; give each table a file of its own"
    )
}

fn describe(columns: &[Aliases]) -> String {
    columns.iter().map(|aliases| aliases.join("/")).collect::<Vec<_>>().join(", ")
}
