//! Splits a line into cells.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

/// The separator that stands for any run of spaces and tabs.
pub const BLANKS: u8 = b' ';

/// One row. Its storage is used again for the next.
#[derive(Default)]
pub struct Cells {
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Cells {
    /// A cell without the spaces and quotation marks round it; empty past the end of the row.
    pub fn get(&self, column: usize) -> &str {
        let Some(&end) = self.ends.get(column) else { return "" };
        let start = column.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        // Text that is cut at ASCII separators stays valid.
        let text = str::from_utf8(&self.text[start..end]).unwrap_or_default().trim();
        text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(text, str::trim)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|column| self.get(column))
    }

    /// The number of cells, not counting empty ones at the end.
    pub fn width(&self) -> usize {
        (0..self.ends.len()).rfind(|&column| !self.get(column).is_empty()).map_or(0, |last| last + 1)
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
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
    reader: Reader,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        Self { separator, reader: ReaderBuilder::new().delimiter(separator).build() }
    }

    /// Starts a row. Returns `false` if a quoted cell goes on in the next line.
    pub fn split(&mut self, line: &str, cells: &mut Cells) -> bool {
        cells.text.clear();
        cells.ends.clear();
        if self.separator == BLANKS {
            for word in words(line) {
                cells.text.extend_from_slice(word.as_bytes());
                cells.ends.push(cells.text.len());
            }
            return true;
        }
        self.reader.reset();
        line.is_empty() || self.resume(line, cells)
    }

    /// Adds a line to an incomplete row. Returns `false` if it is still incomplete.
    pub fn resume(&mut self, line: &str, cells: &mut Cells) -> bool {
        let mut used = cells.text.len();
        cells.text.resize(used + line.len() + 2, 0);
        let mut is_complete = false;
        for mut input in [line.as_bytes(), b"\n"] {
            while !input.is_empty() {
                let (result, read, written) = self.reader.read_field(input, &mut cells.text[used..]);
                input = &input[read..];
                used += written;
                if let ReadFieldResult::Field { record_end } = result {
                    cells.ends.push(used);
                    is_complete = record_end;
                }
            }
        }
        cells.text.truncate(used);
        is_complete
    }
}
