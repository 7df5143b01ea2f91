//! The truth file: the particles of each event, in the order of the hits file's events.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use isokern_kernels::tracking::{MAX_HITS, Particle, Perigee};

use super::{EVENT, Event, PARTICLE, column, optional_column};
use crate::table::{Aliases, Table};

pub const HEADER: &str = "event,particle,charge,pt,phi,eta,d0,z0";
const CHARGE: Aliases = &["charge", "q"];
const PARAMETERS: [Aliases; 5] = [&["pt"], &["phi", "phi0"], &["eta"], &["d0"], &["z0", "vz", "vertexz"]];

pub fn write(id: u64, particles: &[Particle], out: &mut dyn Write) -> io::Result<()> {
    particles.iter().try_for_each(|particle| {
        let [pt, phi, eta, d0, z0] = particle.perigee.to_array();
        writeln!(out, "{id},{},{},{pt:?},{phi:?},{eta:?},{d0:?},{z0:?}", particle.id, particle.charge)
    })
}

pub struct Reader {
    name: String,
    table: Table<File>,
    event: usize,
    particle: usize,
    charge: usize,
    /// Only d0 may be missing, and is then 0.
    parameters: [Option<usize>; 5],
    has_row: bool,
}

impl Reader {
    pub fn open(path: &Path, decimal_comma: bool) -> Result<Self> {
        let open = || -> Result<Self> {
            let [pt, phi, eta, d0, z0] = PARAMETERS;
            let columns = [EVENT, PARTICLE, CHARGE, pt, phi, eta, d0, z0];
            let mut table = Table::open(File::open(path)?, &columns, decimal_comma)?;
            let needed = |aliases, place| column(&table, aliases, place).map(Some);
            let d0 = optional_column(&table, d0, 6)?;
            Ok(Self {
                name: path.display().to_string(),
                event: column(&table, EVENT, 0)?,
                particle: column(&table, PARTICLE, 1)?,
                charge: column(&table, CHARGE, 2)?,
                parameters: [needed(pt, 3)?, needed(phi, 4)?, needed(eta, 5)?, d0, needed(z0, 7)?],
                has_row: table.advance()?,
                table,
            })
        };
        open().with_context(|| path.display().to_string())
    }

    /// Gives an event its particles. It passes over the events before, which left no hits.
    pub fn complete(&mut self, mut event: Event) -> Result<Event> {
        if event.labels.iter().any(Option::is_some) {
            event.particles = self.particles_of(event.id).with_context(|| self.name.clone())?;
        }
        Ok(event)
    }

    fn particles_of(&mut self, id: i64) -> Result<Vec<Particle>> {
        while self.has_row && self.table.integer(self.event)? != id {
            self.has_row = self.table.advance()?;
        }
        ensure!(
            self.has_row,
            "event {id} is missing; the events must be in the same order as in the hits file"
        );
        let mut particles = Vec::new();
        while self.has_row && self.table.integer(self.event)? == id {
            ensure!(particles.len() < MAX_HITS, "event {id} has more particles than the limit of {MAX_HITS}");
            particles.push(self.particle()?);
            self.has_row = self.table.advance()?;
        }
        Ok(particles)
    }

    fn particle(&mut self) -> Result<Particle> {
        let id = u64::try_from(self.table.integer(self.particle)?)
            .with_context(|| format!("line {}: a particle's number cannot be negative", self.table.line()))?;
        let mut parameters = [0.0; 5];
        for (parameter, column) in parameters.iter_mut().zip(self.parameters) {
            *parameter = column.map_or(Ok(0.0), |column| self.table.number(column))?;
        }
        let charge = self.table.integer(self.charge)?.signum() as i32;
        Ok(Particle::new(id, charge, Perigee::from_array(parameters)))
    }
}
