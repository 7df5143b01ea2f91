//! The hits file, one event at a time.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use isokern_kernels::tracking::{Detector, Hit, MAX_HITS, SimulatedEvent};

use super::runs::Runs;
use super::{EVENT, Event, PARTICLE, column, ensure_unit, optional_column};
use crate::paths;
use crate::table::{Aliases, Row, Rows, Table};

pub const HEADER: &str = "event,layer,x,y,z,particle";
const LAYER: Aliases = &["layer", "layerid"];
const COORDINATES: [Aliases; 3] = [&["x", "x0"], &["y", "x1"], &["z", "x2"]];

pub fn write(id: u64, event: &SimulatedEvent, out: &mut dyn Write) -> io::Result<()> {
    event.hits.iter().zip(&event.labels).try_for_each(|(hit, label)| {
        let ([x, y, z], particle) = (hit.position, label.map_or(-1, i128::from));
        writeln!(out, "{id},{},{x:?},{y:?},{z:?},{particle}", hit.layer)
    })
}

pub struct Reader {
    name: String,
    rows: Rows<Entry>,
    has_labels: bool,
    rows_taken: u64,
    seen: Runs,
    /// Of the file, unless it is a pipe.
    length: Option<u64>,
}

struct Columns {
    event: usize,
    layer: usize,
    coordinates: [usize; 3],
    particle: Option<usize>,
}

/// What one row holds.
struct Entry {
    event: i64,
    line: u64,
    hit: Hit,
    label: Option<u64>,
}

impl Reader {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path, detector: &Detector, decimal_comma: bool) -> Result<Self> {
        let (is_standard, name) = (path == paths::standard(), paths::input_name(path));
        let open = || -> Result<Self> {
            let source: Box<dyn Read + Send> =
                if is_standard { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            let [x, y, z] = COORDINATES;
            let table = Table::open(source, &name, &[EVENT, LAYER, x, y, z, PARTICLE], decimal_comma)?;
            let columns = Columns {
                event: column(&table, EVENT, 0)?,
                layer: column(&table, LAYER, 1)?,
                coordinates: [column(&table, x, 2)?, column(&table, y, 3)?, column(&table, z, 4)?],
                particle: optional_column(&table, PARTICLE, 5)?,
            };
            columns.coordinates.iter().try_for_each(|&column| ensure_unit(&table, column, "cm"))?;
            let (detector, has_labels) = (detector.clone(), columns.particle.is_some());
            let mut rows = table.rows(move |row| Entry::parse(row, &columns, &detector))?;
            // Report an error in the first row now, before a device is opened.
            rows.ready()?;
            let length = path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
            Ok(Self { name: name.clone(), rows, has_labels, rows_taken: 0, seen: Runs::default(), length })
        };
        open().with_context(|| name.clone())
    }

    pub fn has_labels(&self) -> bool {
        self.has_labels
    }

    fn event(&mut self) -> Result<Option<Event>> {
        let Some(&Entry { event: id, line, .. }) = self.rows.ready()?.first() else { return Ok(None) };
        self.seen.start(id, line)?;
        let (mut hits, mut labels) = (Vec::new(), Vec::new());
        let take = |entries: &[Entry]| {
            ensure!(
                hits.len() + entries.len() <= MAX_HITS,
                "event {id} has more hits than the limit of {MAX_HITS}"
            );
            hits.extend(entries.iter().map(|entry| entry.hit));
            if self.has_labels {
                labels.extend(entries.iter().map(|entry| entry.label));
            }
            Ok(())
        };
        self.rows.take_while(|entry| entry.event == id, take)?;
        let first_row = self.rows_taken;
        self.rows_taken += hits.len() as u64;
        let progress = self.length.map(|length| self.rows.bytes_read() as f64 / length as f64);
        Ok(Some(Event { id, first_row, hits, labels, particles: Vec::new(), progress }))
    }
}

impl Iterator for Reader {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Result<Event>> {
        self.event().with_context(|| self.name.clone()).transpose()
    }
}

impl Entry {
    fn parse(row: &mut Row<'_>, columns: &Columns, detector: &Detector) -> Result<Self> {
        let (line, event, layer) = (row.line(), row.integer(columns.event)?, row.integer(columns.layer)?);
        let layers = &detector.layers;
        let Some(cylinder) = usize::try_from(layer).ok().and_then(|layer| layers.get(layer)) else {
            bail!("line {line}: there is no layer {layer}; the detector's are 0 to {}", layers.len() - 1);
        };
        let [x, y, z] = columns.coordinates;
        let (x, y, z) = (row.number(x)?, row.number(y)?, row.number(z)?);
        let hit = Hit::new(layer as u32, [x, y, z]);
        ensure!(
            detector.holds(&hit),
            "line {line}: a hit at r = {:?}, z = {z:?} is not on layer {layer}, whose radius is {} cm; \
             check the units, and --detector",
            x.hypot(y),
            cylinder.radius
        );
        let particle = columns.particle.map(|column| row.integer(column)).transpose()?;
        Ok(Self { event, line, hit, label: particle.and_then(|number| number.try_into().ok()) })
    }
}
