//! Reads tables of numbers in the many forms that people save them in.
//!
//! The input is cut into blocks of [`lines`]. The [`header`] and the [`layout`] are detected from a
//! [`sample`] of the first ones. Then [`rows`] parses the blocks on every core: each [`row`] is split into
//! [`cells`], and a cell is read as a [`number`] when it is asked for.

mod cells;
mod header;
mod layout;
mod lines;
mod names;
mod number;
mod row;
mod rows;
mod sample;
#[cfg(test)]
mod tests;

use std::io::Read;

use anyhow::{Result, bail};

use layout::Layout;
use lines::{Block, Blocks};
pub use names::{Name, is_unit};
use number::Notation;
pub use number::Precise;
pub use row::Row;
pub use rows::Rows;
use sample::Sample;

use crate::output;

/// The names that one column may have, in lower case.
pub type Aliases = &'static [&'static str];

/// A table whose layout is known.
pub struct Table {
    layout: Layout,
    notation: Notation,
    /// What was read to learn the layout.
    start: Block<String>,
    rest: Blocks,
}

impl Table {
    /// Finds the separator and the header, which is known by the names in `columns`.
    ///
    /// With `decimal_comma`, the decimal mark is a comma whatever the file suggests. Lines that are skipped as a
    /// title are noted on standard error under `name`.
    pub fn open(
        source: impl Read + Send + 'static,
        name: &str,
        columns: &[Aliases],
        decimal_comma: bool,
    ) -> Result<Self> {
        let mut rest = Blocks::new(source)?;
        let (sample, start) = Sample::take(&mut rest)?;
        let layout = Layout::detect(&sample, columns, decimal_comma)?;
        match layout.title {
            Some((first, last)) if first == last => {
                output::warn(name, &format!("line {first} is skipped as a title"))
            }
            Some((first, last)) => {
                output::warn(name, &format!("lines {first} to {last} are skipped as a title"))
            }
            None => {}
        }
        Ok(Self { notation: Notation::new(decimal_comma, layout.separator), layout, start, rest })
    }

    /// The column names as they are written, unless the table has no header.
    pub fn header(&self) -> Option<&[String]> {
        self.layout.header.as_deref()
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.layout.width
    }

    /// The line at which the table starts.
    pub fn line(&self) -> u64 {
        self.layout.line
    }

    /// The column that has one of these names. Two such columns are an error, except that `x` wins over
    /// `x_cm`: beside an `x`, that may well mean a centre of mass, not centimetres.
    pub fn column(&self, aliases: Aliases) -> Result<Option<usize>> {
        let header = self.header().unwrap_or_default();
        let names = header.iter().map(|name| Name::of(name)).enumerate();
        let (joined, plain): (Vec<_>, Vec<_>) =
            names.filter(|(_, name)| name.is_among(aliases)).partition(|(_, name)| name.is_joined);
        let matches = if plain.is_empty() { joined } else { plain };
        match matches[..] {
            [] => Ok(None),
            [(column, _)] => Ok(Some(column)),
            [(first, _), (second, _), ..] => bail!(
                "line {}: the columns {:?} and {:?} mean the same; rename or remove one",
                self.line(),
                header[first],
                header[second]
            ),
        }
    }

    /// Starts to parse the rows of data, on every core and a little ahead of their use.
    pub fn rows<T: Send + 'static>(
        self,
        parse: impl Fn(&mut Row<'_>) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Rows<T>> {
        let first = self.start.starting_at(self.layout.data_line);
        Rows::new(first, self.rest, self.layout, self.notation, Box::new(parse))
    }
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
