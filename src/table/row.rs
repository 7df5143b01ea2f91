//! Finds the rows of data in a block, and reads their cells as numbers.

use anyhow::{Error, Result, bail, ensure};

use super::cells::{Cells, Splitter};
use super::layout::Layout;
use super::lines::{self, Block};
use super::names::is_summary;
use super::number::{Notation, Precise};

/// A row of data.
pub struct Row<'a> {
    layout: &'a Layout,
    notation: &'a mut Notation,
    cells: Cells,
    line: u64,
}

/// Calls `visit` with each row of data. If a quoted cell continues past the end of the block, returns the
/// line at which its row starts.
pub fn for_each(
    block: &Block<String>,
    layout: &Layout,
    notation: &mut Notation,
    mut visit: impl FnMut(&mut Row<'_>) -> Result<()>,
) -> Result<Option<u64>> {
    let mut splitter = Splitter::new(layout.separator);
    let mut header_splitter = layout.comment_header_separator.map(Splitter::new);
    let mut row = Row { layout, notation, cells: Cells::default(), line: 0 };
    let (mut rest, mut next_line) = (block.content.as_str(), block.first_line);
    while !rest.is_empty() {
        let mut text = &rest[..line_end(rest, 0)];
        (row.line, next_line) = (next_line, next_line + 1);
        if let Some(comment) = lines::comment(text) {
            row.check_comment(comment, &mut splitter, header_splitter.as_mut())?;
        } else {
            if splitter.split(text, &mut row.cells).is_none() {
                let Some(length) = row.split_several_lines(rest, &mut splitter, block.is_last)? else {
                    return Ok(Some(row.line));
                };
                text = &rest[..length];
                next_line += lines::count_line_ends(text.as_bytes());
                layout.ensure_one_row(row.line, text, &mut splitter)?;
            }
            if row.is_data()? {
                visit(&mut row)?;
            }
        }
        rest = rest.get(text.len() + 1..).unwrap_or_default();
    }
    Ok(None)
}

/// Where the line that holds the byte `at` ends.
fn line_end(text: &str, at: usize) -> usize {
    let end = text.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\n', rest));
    end.map_or(text.len(), |end| at + end)
}

impl Row<'_> {
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The finite number in a column.
    pub fn number(&mut self, column: usize) -> Result<f32> {
        self.notation.parse(self.cells.get(column), self.line).map_err(|error| self.in_cell(column, error))
    }

    /// A [`number`](Self::number) again, with more of its digits.
    pub fn precise_number(&self, column: usize) -> Option<Precise> {
        Precise::of(self.cells.get(column))
    }

    /// The whole number in a column. It may be written as `7.0` or `7e0`.
    pub fn integer(&self, column: usize) -> Result<i64> {
        self.notation.integer(self.cells.get(column)).map_err(|error| self.in_cell(column, error))
    }

    fn check_comment(
        &mut self,
        comment: &str,
        splitter: &mut Splitter,
        header_splitter: Option<&mut Splitter>,
    ) -> Result<()> {
        splitter.split(comment, &mut self.cells);
        ensure!(
            !self.layout.could_be_labelled_row(comment, &self.cells),
            "line {}: this could be a comment or a row; put a space after the # to skip it, \
             or quote its first cell to keep it",
            self.line
        );
        let Some(splitter) = header_splitter else { return Ok(()) };
        splitter.split(comment, &mut self.cells);
        self.layout.ensure_no_other_header(self.line, &self.cells, splitter.separator())
    }

    /// Splits the row at the start of `text`, and returns its length, unless it goes on in the next block.
    fn split_several_lines(
        &mut self,
        text: &str,
        splitter: &mut Splitter,
        is_last: bool,
    ) -> Result<Option<usize>> {
        // Double the length at each attempt, so that the total work is linear in the row's length.
        let mut tried = line_end(text, 0);
        while tried < text.len().min(lines::MAX_BYTES) {
            tried = line_end(text, 2 * tried);
            if let Some(length) = splitter.split(&text[..tried], &mut self.cells) {
                return Ok(Some(length));
            }
        }
        ensure!(!is_last && tried < lines::MAX_BYTES, "line {}: a quotation mark is never closed", self.line);
        Ok(None)
    }

    fn is_data(&self) -> Result<bool> {
        let width = self.cells.width();
        if width == 0 || self.layout.repeats_header(&self.cells) {
            return Ok(false);
        }
        self.layout.ensure_fits(self.line, width).map_err(|error| self.or_true_cause(error))?;
        // Skip the numeric columns: a label in one of those is reported when it is parsed.
        self.ensure_no_summary((0..width).filter(|column| !self.layout.known_columns.contains(column)))?;
        Ok(true)
    }

    /// Refuses a row such as a total. Skipping it instead could silently lose a point that happens to have
    /// that name.
    fn ensure_no_summary(&self, mut columns: impl Iterator<Item = usize>) -> Result<()> {
        if let Some(column) = columns.find(|&column| is_summary(self.cells.get(column), column)) {
            bail!(
                "line {}: {:?} marks this row as a summary of the others; remove it, or start it with \"# \", \
                 or if it is data, give it another label",
                self.line,
                self.cells.get(column)
            );
        }
        Ok(())
    }

    fn in_cell(&self, column: usize, error: Error) -> Error {
        let place = match &self.layout.header {
            Some(names) => format!("line {}, column {:?}", self.line, names[column]),
            None => format!("line {}, column {}", self.line, column + 1),
        };
        self.or_true_cause(error.context(place))
    }

    /// Replaces `error` with a more specific one if the row is really the header of another table, or a
    /// total.
    fn or_true_cause(&self, error: Error) -> Error {
        let header = self.layout.ensure_no_other_header(self.line, &self.cells, self.layout.separator);
        header.and_then(|()| self.ensure_no_summary(0..self.cells.width())).err().unwrap_or(error)
    }
}
