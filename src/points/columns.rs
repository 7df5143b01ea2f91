//! Which columns of a table are a point's coordinates and its weight.

use anyhow::{Context, Result, bail, ensure};

use crate::table::{Aliases, Name, Table, is_unit};

pub const COORDINATES: [Aliases; 3] = [&["x", "x0"], &["y", "x1"], &["z", "x2"]];
pub const WEIGHT: Aliases = &["weight", "weights", "w"];
/// Words that make a name such as `z_score` something other than a position.
const OTHER_QUANTITIES: &[&str] = &[
    "err", "error", "sigma", "std", "sd", "var", "unc", "score", "stat", "min", "max", "size", "width", "id",
    "index", "label", "true", "pred", "v", "vel", "velocity", "p", "momentum",
];

/// Where a point's numbers are in a row.
pub struct Columns {
    pub coordinates: Vec<usize>,
    pub weight: Option<usize>,
}

impl Columns {
    pub fn of(table: &Table) -> Result<Self> {
        if table.header().is_some() { Self::by_name(table) } else { Self::by_place(table) }
    }

    fn by_name(table: &Table) -> Result<Self> {
        let (line, header) = (table.line(), table.header().unwrap_or_default());
        let axis_of = |name: &str| Name::of(name).stem.strip_prefix('x')?.parse::<u32>().ok();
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
        if let Some(&missing) = COORDINATES.get(dimensions)
            && let Some(name) = header.iter().find(|name| could_name(name, missing))
        {
            bail!(
                "line {line}: {name:?} could be a coordinate; if it is, name it {:?}, with any unit in brackets, \
                 and otherwise rename it",
                missing[0]
            );
        }
        columns.ensure_one_unit(header, line)?;
        Ok(columns)
    }

    /// The radii apply to every axis, so all coordinates must be in one unit.
    fn ensure_one_unit(&self, header: &[String], line: u64) -> Result<()> {
        let with_unit =
            |&column: &usize| Some((&header[column], Name::of(&header[column]).length_unit()?.to_owned()));
        let units: Vec<_> = self.coordinates.iter().filter_map(with_unit).collect();
        if let Some([(first, _), (second, _)]) = units.array_windows().find(|[(_, a), (_, b)]| a != b) {
            bail!(
                "line {line}: {first:?} and {second:?} are in different units; convert one, or leave the units out"
            );
        }
        Ok(())
    }

    fn by_place(table: &Table) -> Result<Self> {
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

    /// Says which columns are taken for what.
    pub fn describe(&self, table: &Table) -> String {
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

/// Whether a name such as `pos_z`, `z/furlong` or `zcm` may be meant as this coordinate. Ignoring such a
/// column would merge clusters that differ only on that axis.
fn could_name(name: &str, coordinate: Aliases) -> bool {
    let name = name.to_lowercase();
    let words = || name.split(|c: char| !c.is_alphanumeric());
    let is_coordinate = |word: &str| {
        let is_filler = |rest: &str| ["", "pos", "position", "coord", "coordinate"].contains(&rest);
        coordinate.iter().any(|alias| {
            word.strip_prefix(alias).is_some_and(|rest| is_filler(rest) || (rest.len() > 1 && is_unit(rest)))
                || word.strip_suffix(alias).is_some_and(is_filler)
        })
    };
    words().any(is_coordinate) && !words().any(|word| OTHER_QUANTITIES.contains(&word))
}
