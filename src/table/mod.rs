//! Reads tables of numbers as people save them, one row at a time.
//!
//! Bytes become [`lines`], the first of which give away the [`layout`]. Each later line is split into
//! [`cells`], and a cell is read as a [`number`] when it is asked for.

mod cells;
mod layout;
mod lines;
mod number;

use std::io::Read;

use anyhow::{Context, Result, anyhow, bail, ensure};

use cells::{Cells, Splitter};
use layout::Layout;
use lines::Lines;
use number::Notation;

/// The names that one column may have, in lower case.
pub type Aliases = &'static [&'static str];

/// A table whose layout is known, and the row that was read last.
pub struct Table<R> {
    lines: Lines<R>,
    splitter: Splitter,
    layout: Layout,
    notation: Notation,
    row: Cells,
    line: u64,
}

impl<R: Read> Table<R> {
    /// Finds the separator and the header, which is known by the names in `columns`.
    ///
    /// With `decimal_comma`, `1,234` is a fraction even where nothing else in the file says so.
    pub fn open(source: R, columns: &[Aliases], decimal_comma: bool) -> Result<Self> {
        let mut lines = Lines::new(source)?;
        let layout = Layout::detect(&mut lines, columns)?;
        Ok(Self {
            lines,
            splitter: Splitter::new(layout.separator),
            notation: Notation::new(decimal_comma || layout.separator == b';'),
            layout,
            row: Cells::default(),
            line: 0,
        })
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
                continue;
            }
            let mut is_complete = self.splitter.split(text, &mut self.row);
            while !is_complete {
                let unclosed = || anyhow!("line {line}: a quotation mark is never closed");
                let (_, text) = self.lines.next()?.ok_or_else(unclosed)?;
                ensure!(self.row.bytes() < lines::MAX_BYTES, unclosed());
                is_complete = self.splitter.resume(text, &mut self.row);
            }
            let width = self.row.width();
            if width == 0 || self.header().is_some_and(|names| self.row.iter().take(width).eq(names)) {
                continue;
            }
            ensure!(
                width <= self.width(),
                "line {line}: this row has {width} cells, but line {} has {}",
                self.layout.line,
                self.width()
            );
            return Ok(true);
        }
        self.notation.ensure_unambiguous()?;
        Ok(false)
    }

    /// The finite number in a column of the current row.
    pub fn number(&mut self, column: usize) -> Result<f32> {
        self.notation.parse(self.row.get(column), self.line).with_context(|| self.place_of(column))
    }

    /// The whole number in a column of the current row. It may be written as `7.0` or `7e0`.
    pub fn integer(&self, column: usize) -> Result<i64> {
        number::integer(self.row.get(column)).with_context(|| self.place_of(column))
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
