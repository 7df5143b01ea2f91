//! The files and reports of `isokern simulate` and `isokern reco`.

pub mod detector;
pub mod hits;
pub mod pipeline;
pub mod report;
pub mod results;
mod runs;
pub mod share;
pub mod summary;
pub mod truth;

use anyhow::{Context, Result, bail};
use isokern_kernels::tracking::{Hit, Particle};

use crate::table::{Aliases, Name, Table, is_unit};

const EVENT: Aliases = &["event", "eventid"];
const PARTICLE: Aliases = &["particle", "particleid"];

/// An event on its way from the input to the output.
#[derive(Clone)]
pub struct Event {
    pub id: i64,
    /// The number of data rows before its own.
    pub first_row: u64,
    pub hits: Vec<Hit>,
    /// The particle of each hit; empty where that is not known.
    pub labels: Vec<Option<u64>>,
    pub particles: Vec<Particle>,
    /// How much of the input has been read, from 0 to 1, if its length is known.
    pub progress: Option<f64>,
}

impl AsRef<[Hit]> for Event {
    fn as_ref(&self) -> &[Hit] {
        &self.hits
    }
}

/// The column with one of these names or, in a table without a header, the one at `place`.
fn optional_column(table: &Table, aliases: Aliases, place: usize) -> Result<Option<usize>> {
    if table.header().is_some() {
        table.column(aliases)
    } else {
        Ok((place < table.width()).then_some(place))
    }
}

fn column(table: &Table, aliases: Aliases, place: usize) -> Result<usize> {
    optional_column(table, aliases, place)?
        .with_context(|| format!("line {}: there is no column {:?}", table.line(), aliases[0]))
}

/// Fails if a column's name states another unit than `unit`, in which its numbers are read.
fn ensure_unit(table: &Table, column: usize, unit: &str) -> Result<()> {
    let Some(name) = table.header().map(|names| &names[column]) else { return Ok(()) };
    match Name::of(name).unit {
        Some(stated) if is_unit(&stated) && stated.trim_end_matches("/c") != unit.to_lowercase() => {
            bail!("line {}: the column {name:?} must be in {unit}; convert it", table.line())
        }
        _ => Ok(()),
    }
}
