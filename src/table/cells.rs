//! Splits a line into cells.

use std::io::{Cursor, SeekFrom};

use csv::{Position, Reader, ReaderBuilder, StringRecord};

/// The separator that stands for any run of spaces and tabs.
pub const BLANKS: u8 = b' ';

/// One row. Its storage is used again for the next.
#[derive(Default)]
pub struct Cells(StringRecord);

impl Cells {
    /// A cell without the spaces and quotation marks round it; empty past the end of the row.
    pub fn get(&self, column: usize) -> &str {
        let text = self.0.get(column).unwrap_or_default().trim();
        text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(text, str::trim)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.0.len()).map(|column| self.get(column))
    }

    /// The number of cells, not counting empty ones at the end.
    pub fn width(&self) -> usize {
        (0..self.0.len()).rfind(|&column| !self.get(column).is_empty()).map_or(0, |last| last + 1)
    }
}

/// The words of a line. Quotation marks hold together one with spaces in it.
fn words(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let ends_word = |end: &usize| rest[*end..].chars().next().is_none_or(char::is_whitespace);
        let quoted =
            rest.strip_prefix('"').and_then(|it| it.match_indices('"').map(|(at, _)| at + 2).find(ends_word));
        let word;
        (word, rest) = rest.split_at(quoted.or_else(|| rest.find(char::is_whitespace)).unwrap_or(rest.len()));
        (!word.is_empty()).then_some(word)
    })
}

pub struct Splitter {
    separator: u8,
    /// It is given one row at a time, since a lone quotation mark in a comment between rows would open a
    /// cell.
    reader: Reader<Cursor<Vec<u8>>>,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        Self { separator, reader: builder.from_reader(Cursor::default()) }
    }

    pub fn separator(&self) -> u8 {
        self.separator
    }

    /// Splits the first row of `text`, and returns its length without the line end. If a quoted cell is still open
    /// at the end of `text`, it returns `None`, and leaves that cell out.
    pub fn split(&mut self, text: &str, Cells(cells): &mut Cells) -> Option<usize> {
        if self.separator == BLANKS {
            cells.clear();
            cells.extend(words(text));
            return Some(text.len());
        }
        let input = self.reader.get_mut().get_mut();
        input.clear();
        input.extend_from_slice(text.as_bytes());
        // The first newline ends a complete row, so the reader consumes the second only if a quoted cell is
        // still open.
        input.extend_from_slice(b"\n\n");
        let has_row = self
            .reader
            .seek_raw(SeekFrom::Start(0), Position::new())
            .and_then(|()| self.reader.read_record(cells))
            .expect("text in memory can be read, and is UTF-8");
        let length = if has_row { self.reader.position().byte() as usize - 1 } else { text.len() };
        if length > text.len() {
            cells.truncate(cells.len() - 1);
            return None;
        }
        Some(length)
    }
}
