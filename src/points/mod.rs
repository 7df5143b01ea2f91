//! The files of `isokern cluster`: points in, labelled points out.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use isokern_kernels::cluster::{Label, MAX_POINTS, Point};

use crate::table::{self, Aliases, Table, plain_name};
use crate::{output, paths};

const COORDINATES: [Aliases; 3] = [&["x", "x0"], &["y", "x1"], &["z", "x2"]];
const WEIGHT: Aliases = &["weight", "weights", "w"];
/// The share of a radius by which `f32` may move a coordinate without a warning.
const TOLERATED_ROUNDING: f64 = 0.01;

/// The points of a file.
pub struct Points {
    pub points: Vec<Point>,
    pub dimensions: usize,
    /// Says which columns were taken for what.
    pub columns: String,
}

/// Where a point's numbers are in a row.
struct Columns {
    coordinates: Vec<usize>,
    weight: Option<usize>,
}

impl Points {
    /// Reads a file, or standard input for `-`. It warns if `f32` is too coarse for distances of `radius`.
    pub fn read(path: &Path, decimal_comma: bool, radius: f32) -> Result<Self> {
        let name = paths::input_name(path);
        let read = || match path == paths::standard() {
            true => Self::parse(io::stdin().lock(), &name, decimal_comma, radius),
            false => Self::parse(open(path)?, &name, decimal_comma, radius),
        };
        read().with_context(|| name.clone())
    }

    fn parse(source: impl Read, name: &str, decimal_comma: bool, radius: f32) -> Result<Self> {
        let [x, y, z] = COORDINATES;
        let mut table = Table::open(source, name, &[x, y, z, WEIGHT], decimal_comma)?;
        let columns =
            if table.header().is_some() { Columns::by_name(&table) } else { Columns::by_place(&table) }?;

        let tolerance = TOLERATED_ROUNDING * f64::from(radius);
        let is_coarse = |value: f32| f64::from(value.abs() * f32::EPSILON) > tolerance;
        let (mut points, mut coarse_points, mut worst_rounding) = (Vec::new(), 0, (0.0, 0));
        while table.advance()? {
            ensure!(points.len() < MAX_POINTS, too_many());
            let mut position = [0.0; 3];
            for (coordinate, &column) in position.iter_mut().zip(&columns.coordinates) {
                *coordinate = table.number(column)?;
                let rounding = if is_coarse(*coordinate) { table.rounding(column, *coordinate) } else { 0.0 };
                if rounding > worst_rounding.0 {
                    worst_rounding = (rounding, table.line());
                }
            }
            coarse_points += usize::from(position.into_iter().any(is_coarse));
            let weight = columns.weight.map_or(Ok(1.0), |column| table.number(column))?;
            points.push(Point::new(position, weight));
        }
        // A lone point far out has no neighbour to be confused with.
        if let (rounding, line) = worst_rounding
            && rounding > tolerance
            && coarse_points > 1
        {
            let text = format!(
                "line {line}: f32 moves a coordinate by {:?}, beside a radius of {radius:?}, so points may merge or \
                 part; subtract an offset from the coordinates",
                rounding as f32
            );
            output::warn(name, &text);
        }
        Ok(Self { points, dimensions: columns.coordinates.len(), columns: columns.describe(&table) })
    }

    /// Writes CSV in which each number has the fewest digits that read back as the same `f32`.
    pub fn write(&self, labels: &[Label], out: &mut dyn Write) -> io::Result<()> {
        (0..self.dimensions).try_for_each(|axis| write!(out, "x{axis},"))?;
        writeln!(out, "weight,cluster_ids,is_seed")?;
        let mut rows = csv::WriterBuilder::new().has_headers(false).from_writer(out);
        for (point, label) in self.points.iter().zip(labels) {
            let cluster = label.cluster().map_or(-1, i64::from);
            let row = (&point.position[..self.dimensions], point.weight, cluster, u8::from(label.is_seed()));
            // The kind of error tells a closed pipe from a failure.
            rows.serialize(row).map_err(|error| match error.kind() {
                csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
                _ => error.into(),
            })?;
        }
        rows.flush()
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

impl Columns {
    fn by_name(table: &Table<impl Read>) -> Result<Self> {
        let (line, header) = (table.line(), table.header().unwrap_or_default());
        let axis_of = |name: &str| plain_name(name).strip_prefix('x')?.parse::<u32>().ok();
        if let Some(name) = header.iter().find(|name| axis_of(name) >= Some(3)) {
            bail!("line {line}: {name:?} is a fourth coordinate; there can be x0, x1 and x2, or x, y and z");
        }

        let found = COORDINATES.iter().map(|aliases| table.column(aliases)).collect::<Result<Vec<_>>>()?;
        let dimensions = found.iter().rposition(Option::is_some).map_or(1, |last| last + 1);
        let required = found.iter().zip(COORDINATES).take(dimensions).map(|(column, aliases)| {
            column.with_context(|| format!("line {line}: no column is named {}", aliases.join(" or ")))
        });
        let columns = Self { coordinates: required.collect::<Result<_>>()?, weight: table.column(WEIGHT)? };
        ensure!(
            dimensions < 3 || table.column(&["w"])?.is_none(),
            "line {line}: after z, \"w\" could be a fourth coordinate; if it is the weight, name it \"weight\""
        );
        Ok(columns)
    }

    fn by_place(table: &Table<impl Read>) -> Result<Self> {
        let width = table.width();
        ensure!(
            width <= 4,
            "line {}: {width} columns without a header would need a fourth coordinate; \
             add a header that names x, y, z and weight",
            table.line()
        );
        let weight = (width >= 3).then(|| width - 1);
        Ok(Self { coordinates: (0..weight.unwrap_or(width)).collect(), weight })
    }

    fn describe(&self, table: &Table<impl Read>) -> String {
        let name = |column: usize| match table.header() {
            Some(names) => format!("{:?}", names[column]),
            None => format!("column {}", column + 1),
        };
        let coordinates: Vec<_> = self.coordinates.iter().copied().map(name).collect();
        let weight = self.weight.map_or("1".to_owned(), name);
        let is_used = |column: &usize| self.coordinates.contains(column) || self.weight == Some(*column);
        let ignored: Vec<_> = (0..table.width()).filter(|column| !is_used(column)).map(name).collect();
        let ignored =
            if ignored.is_empty() { String::new() } else { format!("; ignored: {}", ignored.join(", ")) };
        format!("coordinates: {}; weight: {weight}{ignored}", coordinates.join(", "))
    }
}

#[cfg(test)]
mod tests;
