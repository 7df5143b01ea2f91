//! Reads tables of numbers as people save them, one row at a time.
//!
//! Bytes become [`lines`], a [`sample`] of which gives away the [`header`] and the [`layout`]. Each
//! later line is split into [`cells`], and a cell is read as a [`number`] when it is asked for.

mod cells;
mod header;
mod layout;
mod lines;
mod number;
mod sample;

use std::io::Read;

use anyhow::{Error, Result, anyhow, bail, ensure};

use cells::{Cells, Splitter};
use layout::Layout;
use lines::Lines;
use number::Notation;

use crate::output;

/// How a spreadsheet labels a row of sums.
const TOTALS: [&str; 3] = ["total", "grand total", "sum"];

/// The names that one column may have, in lower case.
pub type Aliases = &'static [&'static str];

/// A table whose layout is known, and the row that was read last.
pub struct Table<R> {
    name: String,
    lines: Lines<R>,
    splitter: Splitter,
    layout: Layout,
    notation: Notation,
    row: Cells,
    line: u64,
    /// How many rows have had a cell of several lines.
    long_rows: u64,
}

impl<R: Read> Table<R> {
    /// Finds the separator and the header, which is known by the names in `columns`.
    ///
    /// With `decimal_comma`, the decimal mark is a comma whatever the file suggests. Lines that may have been
    /// meant as rows, and are not read as such, are noted on standard error under `name`.
    pub fn open(source: R, name: &str, columns: &[Aliases], decimal_comma: bool) -> Result<Self> {
        let mut lines = Lines::new(source)?;
        let layout = Layout::detect(&mut lines, columns, decimal_comma)?;
        match layout.title {
            Some((first, last)) if first == last => {
                output::warn(name, &format!("line {first} is skipped as a title"))
            }
            Some((first, last)) => {
                output::warn(name, &format!("lines {first} to {last} are skipped as a title"))
            }
            None => {}
        }
        Ok(Self {
            name: name.to_owned(),
            lines,
            splitter: Splitter::new(layout.separator),
            notation: Notation::new(decimal_comma, layout.separator),
            layout,
            row: Cells::default(),
            line: 0,
            long_rows: 0,
        })
    }

    /// The file's name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The column names as they are written, unless the table has no header.
    pub fn header(&self) -> Option<&[String]> {
        self.layout.header.as_deref()
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.layout.width
    }

    /// The line of the current row. Before the first row, the line at which the table starts.
    pub fn line(&self) -> u64 {
        self.line.max(self.layout.line)
    }

    /// The column that has one of these names. Two such columns are an error.
    pub fn column(&self, aliases: Aliases) -> Result<Option<usize>> {
        let header = self.header().unwrap_or_default();
        let mut matches = (0..header.len()).filter(|&i| aliases.contains(&plain_name(&header[i]).as_str()));
        match (matches.next(), matches.next()) {
            (Some(first), Some(second)) => bail!(
                "line {}: the columns {:?} and {:?} mean the same; rename or remove one",
                self.layout.line,
                header[first],
                header[second]
            ),
            (found, _) => Ok(found),
        }
    }

    /// Moves to the next row of data. Returns `false` at the end.
    pub fn advance(&mut self) -> Result<bool> {
        while let Some((line, text)) = self.lines.next()? {
            self.line = line;
            if let Some(comment) = lines::comment(text) {
                self.splitter.split(comment, &mut self.row);
                ensure!(
                    !self.layout.could_be_labelled_row(comment, &self.row),
                    "line {line}: this could be a comment or a row; put a space after the # to skip it, \
                     or quote its first cell to keep it"
                );
                if let Some(separator) = self.layout.comment_header_separator {
                    Splitter::new(separator).split(comment, &mut self.row);
                    self.layout.ensure_no_other_header(line, &self.row, separator)?;
                }
                continue;
            }
            if !self.splitter.split(text, &mut self.row) {
                self.finish_long_row()?;
            }
            let width = self.row.width();
            if width == 0 || self.layout.repeats_header(&self.row) {
                continue;
            }
            self.layout.ensure_fits(line, width).map_err(|error| self.or_other_header(error))?;
            if TOTALS.iter().any(|word| self.row.get(0).eq_ignore_ascii_case(word)) {
                output::warn(&self.name, &format!("line {line} looks like a total, and is taken as a row"));
            }
            return Ok(true);
        }
        if self.long_rows > 1 {
            output::warn(&self.name, &format!("{} rows in all span several lines", self.long_rows));
        }
        self.notation.ensure_unambiguous()?;
        Ok(false)
    }

    /// Reads to the end of a quoted cell. Two ditto marks make one too, and swallow the rows between them.
    fn finish_long_row(&mut self) -> Result<()> {
        let first = self.line;
        let unclosed = || anyhow!("line {first}: a quotation mark is never closed");
        let last = loop {
            let (line, text) = self.lines.next()?.ok_or_else(unclosed)?;
            ensure!(self.row.bytes() < lines::MAX_BYTES, unclosed());
            if self.splitter.resume(text, &mut self.row) {
                break line;
            }
        };
        self.long_rows += 1;
        if self.long_rows == 1 {
            let text = format!("lines {first} to {last} are read as one row, since a quoted cell spans them");
            output::warn(&self.name, &text);
        }
        Ok(())
    }

    /// The finite number in a column of the current row.
    pub fn number(&mut self, column: usize) -> Result<f32> {
        self.notation.parse(self.row.get(column), self.line).map_err(|error| self.in_cell(column, error))
    }

    /// How far the number in a column of the current row is from `value`, which it was read as.
    pub fn rounding(&self, column: usize, value: f32) -> f64 {
        number::precisely(self.row.get(column)).map_or(0.0, |written| (written - f64::from(value)).abs())
    }

    /// The whole number in a column of the current row. It may be written as `7.0` or `7e0`.
    pub fn integer(&self, column: usize) -> Result<i64> {
        self.notation.integer(self.row.get(column)).map_err(|error| self.in_cell(column, error))
    }

    fn in_cell(&self, column: usize, error: Error) -> Error {
        self.or_other_header(error.context(self.place_of(column)))
    }

    /// Gives the true cause where the row at fault is the header of another table.
    fn or_other_header(&self, error: Error) -> Error {
        self.layout.ensure_no_other_header(self.line, &self.row, self.layout.separator).err().unwrap_or(error)
    }

    fn place_of(&self, column: usize) -> String {
        match self.header() {
            Some(names) => format!("line {}, column {:?}", self.line, names[column]),
            None => format!("line {}, column {}", self.line, column + 1),
        }
    }
}

/// A column's name without its letter case, underscores and unit: `X_0 [cm]` gives `x0`.
pub fn plain_name(name: &str) -> String {
    let without_unit = name.split(['[', '(']).next().unwrap_or(name);
    without_unit.trim().to_lowercase().replace('_', "")
}

/// Whether more than `limit` lines start like a number, which is far quicker to learn than their values.
pub fn has_more_rows_than(mut source: impl Read, limit: usize) -> Result<bool> {
    let mut chunk = vec![0; 1 << 16];
    let (mut rows, mut previous) = (0, b'\n');
    while rows <= limit {
        let length = source.read(&mut chunk)?;
        if length == 0 {
            return Ok(false);
        }
        for &byte in &chunk[..length] {
            rows += usize::from(previous == b'\n' && matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.'));
            previous = byte;
        }
    }
    Ok(true)
}
