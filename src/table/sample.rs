//! The first lines of a file, as each separator splits them.

use anyhow::Result;

use super::cells::{BLANKS, Cells, Splitter};
use super::lines::{self, Block, Blocks};
use super::names::is_unit;
use super::number::is_number;

/// In order of preference.
const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', BLANKS];
/// How many lines are looked at, empty ones and comments aside.
const SAMPLE_LINES: usize = 200;

pub struct Sample {
    pub lines: Vec<(u64, String)>,
    pub declared_separator: Option<u8>,
}

/// The sample, as one separator splits it.
pub struct Reading<'a> {
    pub separator: u8,
    pub rows: Vec<Row<'a>>,
}

/// A line of a [`Reading`].
pub struct Row<'a> {
    pub line: u64,
    pub text: &'a str,
    pub is_comment: bool,
    pub cells: Vec<String>,
    pub numbers: usize,
}

impl Sample {
    /// Also returns all that it has read.
    pub fn take(blocks: &mut Blocks) -> Result<(Self, Block<String>)> {
        let (mut lines, mut counted) = (Vec::new(), 0);
        let mut read: Option<Block<String>> = None;
        loop {
            let block = blocks.cut()?.decode()?;
            for (line, text) in (block.first_line..).zip(block.content.lines()) {
                if counted < SAMPLE_LINES && !text.trim().is_empty() {
                    counted += usize::from(lines::comment(text).is_none());
                    lines.push((line, text.to_owned()));
                }
            }
            let all = match read {
                Some(earlier) => earlier.join(block),
                None => block,
            };
            if counted == SAMPLE_LINES || all.is_last {
                let declared_separator = take_declared_separator(&mut lines);
                return Ok((Self { lines, declared_separator }, all));
            }
            read = Some(all);
        }
    }

    pub fn readings(&self) -> Vec<Reading<'_>> {
        let separators = self.declared_separator.map_or(SEPARATORS.to_vec(), |one| vec![one]);
        separators.into_iter().map(|separator| Reading::new(separator, &self.lines)).collect()
    }
}

/// Removes a first line such as `sep=;`, which Excel understands.
fn take_declared_separator(lines: &mut Vec<(u64, String)>) -> Option<u8> {
    let first = lines.first()?.1.trim_matches('"').to_ascii_lowercase();
    let separator = first.strip_prefix("sep=")?.bytes().next().filter(u8::is_ascii)?;
    lines.remove(0);
    Some(separator)
}

impl<'a> Reading<'a> {
    fn new(separator: u8, lines: &'a [(u64, String)]) -> Self {
        let (mut splitter, mut split) = (Splitter::new(separator), Cells::default());
        let mut rows = Vec::new();
        for (line, text) in lines {
            let comment = lines::comment(text);
            splitter.split(comment.unwrap_or(text), &mut split);
            let cells: Vec<String> = split.iter().take(split.width()).map(str::to_owned).collect();
            if cells.iter().any(|cell| cell.bytes().any(|byte| !SEPARATORS.contains(&byte))) {
                let numbers = cells.iter().filter(|cell| is_number(cell)).count();
                rows.push(Row { line: *line, text, is_comment: comment.is_some(), cells, numbers });
            }
        }
        Self { separator, rows }
    }

    /// The rows below a line, without comments. Below line 0 are all of them.
    pub fn below(&self, line: u64) -> impl Iterator<Item = &Row<'a>> {
        self.rows[self.rows.partition_point(|row| row.line <= line)..].iter().filter(|row| !row.is_comment)
    }

    /// The rows above a line, without comments.
    pub fn above(&self, line: u64) -> impl Iterator<Item = &Row<'a>> {
        self.below(0).take_while(move |row| row.line < line)
    }
}

impl Row<'_> {
    pub fn is_all_numbers(&self) -> bool {
        self.numbers == self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub fn is_all_units(&self) -> bool {
        let could_be_unit = |cell: &String| {
            let is_bracketed = cell.starts_with(['[', '(']) && !cell.contains(|c: char| c.is_ascii_digit());
            cell.is_empty() || is_bracketed || cell == "-" || is_unit(&cell.to_lowercase())
        };
        self.cells.iter().all(could_be_unit)
    }
}
