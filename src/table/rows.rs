//! Parses blocks on every core, and gives their rows in order.
//!
//! A block depends on those before it in two ways: a quoted cell may continue into it, and they may have
//! revealed the file's decimal mark. Its worker speculates that no cell is open, and uses the mark that is
//! known so far. In the rare case that this is wrong, the block is parsed again. So the rows and the first
//! error are the same as in a sequential parse.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};

use super::layout::Layout;
use super::lines::{Block, Blocks};
use super::number::Notation;
use super::row::{self, Row};
use crate::parallel::{self, Results};

type ParseRow<T> = Box<dyn Fn(&mut Row<'_>) -> Result<T> + Send + Sync>;

/// The rows of a table, each parsed to a `T`.
pub struct Rows<T> {
    parser: Arc<Parser<T>>,
    coming: Results<Result<Parsed<T>>>,
    rows: Vec<T>,
    consumed: usize,
    /// Set once no block follows `rows`: `Ok` at the end of the file, or the error that stopped the parsing.
    end: Option<Result<()>>,
    /// The lines of a row whose quoted cell goes on in the next block.
    unfinished: Option<Block<String>>,
    bytes_read: u64,
}

struct Parser<T> {
    layout: Layout,
    parse_row: ParseRow<T>,
    /// As of the last block that [`Rows`] has accepted.
    notation: Mutex<Notation>,
}

struct Parsed<T> {
    block: Block<String>,
    assumed: Notation,
    notation: Notation,
    rows: Vec<T>,
    /// The line at which an unfinished row starts, or the error that ended the rows.
    outcome: Result<Option<u64>>,
}

impl<T> Parser<T> {
    fn notation(&self) -> MutexGuard<'_, Notation> {
        self.notation.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn parse(&self, block: Block<String>) -> Parsed<T> {
        let assumed = self.notation().clone();
        let (mut notation, mut rows) = (assumed.clone(), Vec::new());
        let outcome = row::for_each(&block, &self.layout, &mut notation, |row| {
            (self.parse_row)(row).map(|it| rows.push(it))
        });
        Parsed { block, assumed, notation, rows, outcome }
    }
}

impl<T: Send + 'static> Rows<T> {
    pub(super) fn new(
        first: Block<String>,
        others: Blocks,
        layout: Layout,
        notation: Notation,
        parse_row: ParseRow<T>,
    ) -> Result<Self> {
        let parser = Arc::new(Parser { layout, parse_row, notation: Mutex::new(notation) });
        // The first block nearly always shows the decimal mark, so the others wait for it.
        let first = parser.parse(first);
        *parser.notation() = first.notation.clone();
        let shared = parser.clone();
        let coming = parallel::map(others, move |block| Ok(shared.parse(block?.decode()?)))?;
        let mut rows = Self {
            parser,
            coming,
            rows: Vec::new(),
            consumed: 0,
            end: None,
            unfinished: None,
            bytes_read: 0,
        };
        rows.accept(first);
        Ok(rows)
    }

    /// The next rows that have not been consumed. The slice is empty only at the end, and after an error.
    pub fn ready(&mut self) -> Result<&[T]> {
        while self.consumed == self.rows.len() {
            if let Some(end) = &mut self.end {
                return std::mem::replace(end, Ok(())).map(|()| &[][..]);
            }
            match self.coming.next().context("the reading has stopped").flatten() {
                Ok(parsed) => {
                    let parsed = self.corrected(parsed);
                    self.accept(parsed);
                }
                Err(error) => self.end = Some(Err(error)),
            }
        }
        Ok(&self.rows[self.consumed..])
    }

    /// Passes the next rows to `take`, some at a time, for as long as they are `wanted`.
    pub fn take_while(
        &mut self,
        wanted: impl Fn(&T) -> bool,
        mut take: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<()> {
        loop {
            let ready = self.ready()?;
            let count = ready.iter().take_while(|row| wanted(row)).count();
            if count == 0 {
                return Ok(());
            }
            take(&ready[..count])?;
            self.consumed += count;
        }
    }

    /// How much of the file the rows so far come from.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    fn corrected(&mut self, parsed: Parsed<T>) -> Parsed<T> {
        let knew_the_mark = parsed.assumed == *self.parser.notation();
        match self.unfinished.take() {
            Some(start) => self.parser.parse(start.join(parsed.block)),
            None if knew_the_mark => parsed,
            None => self.parser.parse(parsed.block),
        }
    }

    fn accept(&mut self, Parsed { block, notation, rows, outcome, .. }: Parsed<T>) {
        (self.rows, self.consumed, self.bytes_read) = (rows, 0, block.bytes_read);
        match outcome {
            Err(error) => self.end = Some(Err(error)),
            Ok(Some(line)) => self.unfinished = Some(block.starting_at(line)),
            Ok(None) => self.end = block.is_last.then(|| notation.ensure_unambiguous()),
        }
        *self.parser.notation() = notation;
    }
}
