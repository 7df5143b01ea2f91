//! The files of `isokern cluster`: points in, labelled points out.

mod columns;
mod frame;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use isokern_kernels::cluster::{Label, MAX_POINTS, Parameters, Point};
use rayon::prelude::*;
use serde::Serialize;

use crate::paths;
use crate::table::{self, Precise, Row, Table};
use columns::{COORDINATES, Columns, WEIGHT};
use frame::Far;
pub use frame::Rule;

/// The rows that one core formats at a time.
const ROWS_PER_JOB: usize = 1 << 12;
/// The rows that are in memory as text at once.
const ROWS_PER_ROUND: usize = 1 << 19;

/// The points of a file.
pub struct Points {
    /// Rounded to `f32`.
    pub points: Vec<Point>,
    pub dimensions: usize,
    /// Says which columns were taken for what.
    pub columns: String,
    /// For each axis on which that rounding loses too much, the coordinates that are far from zero, by row.
    far: [Vec<Far>; 3],
    rule: Rule,
}

/// What one row holds.
struct Entry {
    point: Point,
    line: u64,
    /// Each coordinate that is far from zero, as it was written.
    far: [Option<Precise>; 3],
    needs_more_digits: [bool; 3],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Coordinate {
    Single(f32),
    Double(f64),
}

impl Points {
    /// Reads a file, or standard input for `-`, with as many digits as the radii of `rule` call for.
    pub fn read(path: &Path, decimal_comma: bool, rule: Rule) -> Result<Self> {
        let name = paths::input_name(path);
        let read = || match path == paths::standard() {
            true => Self::parse(io::stdin(), &name, decimal_comma, rule),
            false => Self::parse(open(path)?, &name, decimal_comma, rule),
        };
        read().with_context(|| name.clone())
    }

    fn parse(
        source: impl Read + Send + 'static,
        name: &str,
        decimal_comma: bool,
        rule: Rule,
    ) -> Result<Self> {
        let [x, y, z] = COORDINATES;
        let table = Table::open(source, name, &[x, y, z, WEIGHT], decimal_comma)?;
        let columns = Columns::of(&table)?;
        let (dimensions, described) = (columns.coordinates.len(), columns.describe(&table));

        let (mut points, mut far, mut needs_more_digits) =
            (Vec::new(), <[Vec<Far>; 3]>::default(), [false; 3]);
        let keep = |entries: &[Entry]| {
            ensure!(points.len() + entries.len() <= MAX_POINTS, too_many());
            for entry in entries {
                for (axis, coordinate) in entry.far.iter().enumerate() {
                    let Some(written) = *coordinate else { continue };
                    far[axis].push(Far { row: points.len(), line: entry.line, written });
                    needs_more_digits[axis] |= entry.needs_more_digits[axis];
                }
                points.push(entry.point);
            }
            Ok(())
        };
        table.rows(move |row| Entry::parse(row, &columns, rule))?.take_while(|_| true, keep)?;
        (0..3).filter(|&axis| !needs_more_digits[axis]).for_each(|axis| far[axis] = Vec::new());
        Ok(Self { points, dimensions, columns: described, far, rule })
    }

    /// The points and the parameters in a [`frame`] that suits `f32`. It fails if there is none.
    pub fn for_clustering(&self) -> Result<(Cow<'_, [Point]>, Parameters)> {
        frame::fit(&self.points, &self.far, self.rule)
    }

    /// Writes CSV in which each number has the fewest digits that read back as the same value.
    pub fn write(&self, labels: &[Label], out: &mut dyn Write) -> io::Result<()> {
        (0..self.dimensions).try_for_each(|axis| write!(out, "x{axis},"))?;
        writeln!(out, "weight,cluster_ids,is_seed")?;
        for round in (0..labels.len()).step_by(ROWS_PER_ROUND) {
            let end = labels.len().min(round + ROWS_PER_ROUND);
            let jobs = (round..end).into_par_iter().step_by(ROWS_PER_JOB);
            let texts: Vec<_> =
                jobs.map(|first| self.format(first..end.min(first + ROWS_PER_JOB), labels)).collect();
            texts.into_iter().try_for_each(|text| out.write_all(&text?))?;
        }
        Ok(())
    }

    fn format(&self, rows: Range<usize>, labels: &[Label]) -> io::Result<Vec<u8>> {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        for row in rows {
            let (point, label) = (self.points[row], labels[row]);
            let position =
                [0, 1, 2].map(|axis| match self.far[axis].binary_search_by_key(&row, |far| far.row) {
                    Ok(found) => Coordinate::Double(self.far[axis][found].written.value),
                    Err(_) => Coordinate::Single(point.position[axis]),
                });
            let cluster = label.cluster().map_or(-1, i64::from);
            writer.serialize((
                &position[..self.dimensions],
                point.weight,
                cluster,
                u8::from(label.is_seed()),
            ))?;
        }
        writer.into_inner().map_err(|error| error.into_error())
    }
}

impl Entry {
    fn parse(row: &mut Row<'_>, columns: &Columns, rule: Rule) -> Result<Self> {
        let (mut position, mut far, mut needs_more_digits) = ([0.0; 3], [None; 3], [false; 3]);
        for (axis, &column) in columns.coordinates.iter().enumerate() {
            let rounded = row.number(column)?;
            position[axis] = rounded;
            if rule.is_far(rounded) {
                far[axis] = row.precise_number(column);
                needs_more_digits[axis] = far[axis].is_some_and(|it| rule.needs_more_digits(rounded, it));
            }
        }
        let weight = columns.weight.map_or(Ok(1.0), |column| row.number(column))?;
        Ok(Self { point: Point::new(position, weight), line: row.line(), far, needs_more_digits })
    }
}

fn open(path: &Path) -> Result<File> {
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() > 2 * MAX_POINTS as u64 {
        ensure!(!table::has_more_rows_than(&file, MAX_POINTS)?, too_many());
        file.rewind()?;
    }
    Ok(file)
}

fn too_many() -> anyhow::Error {
    anyhow!("there are more points than the limit of {MAX_POINTS}; split the file")
}
