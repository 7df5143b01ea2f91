//! The truth file: the particles of each event, in the order of the hits file's events.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::iter;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use isokern_kernels::tracking::{MAX_HITS, Particle, Perigee};

use super::runs::Runs;
use super::{EVENT, Event, PARTICLE, column, optional_column};
use crate::output;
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
    table: Table<File>,
    event: usize,
    particle: usize,
    charge: usize,
    /// Only d0 may be missing, and is then 0.
    parameters: [Option<usize>; 5],
    has_row: bool,
    seen: Runs,
    /// How many particles the hits name and this file lacks, and the event and number of the first.
    lacking: usize,
    first_lacking: Option<(i64, u64)>,
}

impl Reader {
    pub fn open(path: &Path, decimal_comma: bool) -> Result<Self> {
        let name = path.display().to_string();
        let open = || -> Result<Self> {
            let [pt, phi, eta, d0, z0] = PARAMETERS;
            let columns = [EVENT, PARTICLE, CHARGE, pt, phi, eta, d0, z0];
            let mut table = Table::open(File::open(path)?, &name, &columns, decimal_comma)?;
            let needed = |aliases, place| column(&table, aliases, place).map(Some);
            let d0 = optional_column(&table, d0, 6)?;
            Ok(Self {
                event: column(&table, EVENT, 0)?,
                particle: column(&table, PARTICLE, 1)?,
                charge: column(&table, CHARGE, 2)?,
                parameters: [needed(pt, 3)?, needed(phi, 4)?, needed(eta, 5)?, d0, needed(z0, 7)?],
                has_row: table.advance()?,
                table,
                seen: Runs::default(),
                lacking: 0,
                first_lacking: None,
            })
        };
        open().with_context(|| name.clone())
    }

    /// Gives each event its particles. The last item is an error if the rest of the file shows that they had more.
    pub fn complete(
        mut self,
        events: impl Iterator<Item = Result<Event>>,
    ) -> impl Iterator<Item = Result<Event>> {
        let name = self.table.name().to_owned();
        events.map(Some).chain(iter::once(None)).filter_map(move |event| {
            let completed = match event {
                Some(Ok(event)) => self.add_particles(event).map(Some),
                Some(Err(error)) => return Some(Err(error)),
                None => self.finish().map(|()| None),
            };
            completed.with_context(|| name.clone()).transpose()
        })
    }

    fn add_particles(&mut self, mut event: Event) -> Result<Event> {
        let mut named: HashSet<u64> = event.labels.iter().flatten().copied().collect();
        if named.is_empty() {
            return Ok(event);
        }
        self.skip_to(Some(event.id))?;
        ensure!(
            self.has_row,
            "event {} is missing; the events must be in the same order as in the hits file",
            event.id
        );
        event.particles = self.particles_of(event.id)?;
        for particle in &event.particles {
            named.remove(&particle.id);
        }
        self.lacking += named.len();
        self.first_lacking =
            self.first_lacking.or(named.into_iter().min().map(|particle| (event.id, particle)));
        Ok(event)
    }

    fn finish(&mut self) -> Result<()> {
        self.skip_to(None)?;
        if let Some((event, particle)) = self.first_lacking {
            let text = format!(
                "it lacks {} of the particles that the hits name, such as particle {particle} of event {event}; \
                 the pulls leave those out",
                self.lacking
            );
            output::warn(self.table.name(), &text);
        }
        Ok(())
    }

    /// Passes over events that left no hits, up to the first row of `wanted` or else to the end.
    fn skip_to(&mut self, wanted: Option<i64>) -> Result<()> {
        while self.has_row {
            let id = self.table.integer(self.event)?;
            self.seen.start(id, self.table.line())?;
            if Some(id) == wanted {
                break;
            }
            while self.has_row && self.table.integer(self.event)? == id {
                self.has_row = self.table.advance()?;
            }
        }
        Ok(())
    }

    fn particles_of(&mut self, id: i64) -> Result<Vec<Particle>> {
        let (mut particles, mut numbers) = (Vec::new(), HashSet::new());
        while self.has_row && self.table.integer(self.event)? == id {
            ensure!(particles.len() < MAX_HITS, "event {id} has more particles than the limit of {MAX_HITS}");
            let (particle, line) = (self.particle()?, self.table.line());
            ensure!(
                numbers.insert(particle.id),
                "line {line}: event {id} already has a particle {}",
                particle.id
            );
            particles.push(particle);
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
