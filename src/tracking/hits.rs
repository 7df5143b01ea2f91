//! The hits file, one event at a time.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use isokern_kernels::tracking::{Detector, Hit, MAX_HITS, SimulatedEvent};

use super::runs::Runs;
use super::{EVENT, Event, PARTICLE, column, optional_column};
use crate::paths;
use crate::table::{Aliases, Table};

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
    table: Table<Counted>,
    detector: Detector,
    event: usize,
    layer: usize,
    coordinates: [usize; 3],
    particle: Option<usize>,
    /// Whether the table is at a row that no event has taken yet.
    has_row: bool,
    rows: u64,
    seen: Runs,
    bytes_read: Rc<Cell<u64>>,
    length: Option<u64>,
}

impl Reader {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path, detector: &Detector, decimal_comma: bool) -> Result<Self> {
        let (is_standard, name) = (path == paths::standard(), paths::input_name(path));
        let open = || -> Result<Self> {
            let source: Box<dyn Read> =
                if is_standard { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            let (bytes_read, [x, y, z]) = (Rc::new(Cell::new(0)), COORDINATES);
            let counted = Counted { source, bytes: bytes_read.clone() };
            let mut table = Table::open(counted, &name, &[EVENT, LAYER, x, y, z, PARTICLE], decimal_comma)?;
            Ok(Self {
                detector: detector.clone(),
                event: column(&table, EVENT, 0)?,
                layer: column(&table, LAYER, 1)?,
                coordinates: [column(&table, x, 2)?, column(&table, y, 3)?, column(&table, z, 4)?],
                particle: optional_column(&table, PARTICLE, 5)?,
                has_row: table.advance()?,
                table,
                rows: 0,
                seen: Runs::default(),
                bytes_read,
                length: path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len()),
            })
        };
        open().with_context(|| name.clone())
    }

    pub fn has_labels(&self) -> bool {
        self.particle.is_some()
    }

    fn event(&mut self) -> Result<Event> {
        let id = self.table.integer(self.event)?;
        self.seen.start(id, self.table.line())?;
        let (mut hits, mut labels) = (Vec::new(), Vec::new());
        while self.has_row && self.table.integer(self.event)? == id {
            ensure!(hits.len() < MAX_HITS, "event {id} has more hits than the limit of {MAX_HITS}");
            hits.push(self.hit()?);
            if let Some(column) = self.particle {
                labels.push(u64::try_from(self.table.integer(column)?).ok());
            }
            self.has_row = self.table.advance()?;
        }
        let first_row = self.rows;
        self.rows += hits.len() as u64;
        let progress = self.length.map(|length| self.bytes_read.get() as f64 / length as f64);
        Ok(Event { id, first_row, hits, labels, particles: Vec::new(), progress })
    }

    fn hit(&mut self) -> Result<Hit> {
        let (line, layer, layers) =
            (self.table.line(), self.table.integer(self.layer)?, &self.detector.layers);
        let Some(cylinder) = usize::try_from(layer).ok().and_then(|layer| layers.get(layer)) else {
            bail!("line {line}: there is no layer {layer}; the detector's are 0 to {}", layers.len() - 1);
        };
        let [x, y, z] = self.coordinates.map(|column| self.table.number(column));
        let (x, y, z) = (x?, y?, z?);
        let hit = Hit::new(layer as u32, [x, y, z]);
        ensure!(
            self.detector.holds(&hit),
            "line {line}: a hit at r = {:?}, z = {z:?} is not on layer {layer}, whose radius is {} cm; \
             check the units, and --detector",
            x.hypot(y),
            cylinder.radius
        );
        Ok(hit)
    }
}

impl Iterator for Reader {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Result<Event>> {
        self.has_row.then(|| self.event().with_context(|| self.table.name().to_owned()))
    }
}

struct Counted {
    source: Box<dyn Read>,
    bytes: Rc<Cell<u64>>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer).inspect(|&length| self.bytes.update(|bytes| bytes + length as u64))
    }
}
