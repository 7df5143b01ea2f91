//! The truth file: the particles of each event, in the order of the hits file's events.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::iter;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use isokern_kernels::tracking::{MAX_HITS, Particle, Perigee};

use super::runs::Runs;
use super::{EVENT, Event, PARTICLE, column, ensure_unit, optional_column};
use crate::output;
use crate::table::{Aliases, Row, Rows, Table};

pub const HEADER: &str = "event,particle,charge,pt,phi,eta,d0,z0";
const CHARGE: Aliases = &["charge", "q"];
const PARAMETERS: [Aliases; 5] = [&["pt"], &["phi", "phi0"], &["eta"], &["d0"], &["z0", "vz", "vertexz"]];
/// Of each parameter but η.
const UNITS: [Option<&str>; 5] = [Some("GeV"), Some("rad"), None, Some("cm"), Some("cm")];

pub fn write(id: u64, particles: &[Particle], out: &mut dyn Write) -> io::Result<()> {
    particles.iter().try_for_each(|particle| {
        let [pt, phi, eta, d0, z0] = particle.perigee.to_array();
        writeln!(out, "{id},{},{},{pt:?},{phi:?},{eta:?},{d0:?},{z0:?}", particle.id, particle.charge)
    })
}

pub struct Reader {
    name: String,
    rows: Rows<Entry>,
    seen: Runs,
}

struct Columns {
    event: usize,
    particle: usize,
    charge: usize,
    /// Only d0 may be missing, and is then 0.
    parameters: [Option<usize>; 5],
}

/// What one row holds.
struct Entry {
    event: i64,
    line: u64,
    /// An error is only reported if the hits file has this event too.
    particle: Result<Particle>,
}

impl Reader {
    pub fn open(path: &Path, decimal_comma: bool) -> Result<Self> {
        let name = path.display().to_string();
        let open = || -> Result<Self> {
            let [pt, phi, eta, d0, z0] = PARAMETERS;
            let names = [EVENT, PARTICLE, CHARGE, pt, phi, eta, d0, z0];
            let table = Table::open(File::open(path)?, &name, &names, decimal_comma)?;
            let needed = |aliases, place| column(&table, aliases, place).map(Some);
            let d0 = optional_column(&table, d0, 6)?;
            let columns = Columns {
                event: column(&table, EVENT, 0)?,
                particle: column(&table, PARTICLE, 1)?,
                charge: column(&table, CHARGE, 2)?,
                parameters: [needed(pt, 3)?, needed(phi, 4)?, needed(eta, 5)?, d0, needed(z0, 7)?],
            };
            for (column, unit) in
                columns.parameters.into_iter().zip(UNITS).filter_map(|(it, unit)| it.zip(unit))
            {
                ensure_unit(&table, column, unit)?;
            }
            let rows = table.rows(move |row| {
                Ok(Entry {
                    event: row.integer(columns.event)?,
                    line: row.line(),
                    particle: particle(row, &columns),
                })
            })?;
            Ok(Self { name: name.clone(), rows, seen: Runs::default() })
        };
        open().with_context(|| name.clone())
    }

    /// Adds its particles to each event. At the end it reads the rest of the file, and yields an error if an
    /// earlier event has more rows there.
    pub fn complete(
        mut self,
        events: impl Iterator<Item = Result<Event>>,
    ) -> impl Iterator<Item = Result<Event>> {
        let name = self.name.clone();
        events.map(Some).chain(iter::once(None)).filter_map(move |event| {
            let completed = match event {
                Some(Ok(event)) => self.add_particles(event).map(Some),
                Some(Err(error)) => return Some(Err(error)),
                None => self.skip_to(None).map(|_| None),
            };
            completed.with_context(|| name.clone()).transpose()
        })
    }

    fn add_particles(&mut self, mut event: Event) -> Result<Event> {
        if event.labels.iter().any(Option::is_some) {
            ensure!(
                self.skip_to(Some(event.id))?,
                "event {} is missing; the events must be in the same order as in the hits file",
                event.id
            );
            event.particles = self.particles_of(event.id)?;
        }
        Ok(event)
    }

    /// Passes over events that left no hits, up to the first row of `wanted`. Returns whether there is one.
    fn skip_to(&mut self, wanted: Option<i64>) -> Result<bool> {
        while let Some(&Entry { event: id, line, .. }) = self.rows.ready()?.first() {
            self.seen.start(id, line)?;
            if Some(id) == wanted {
                return Ok(true);
            }
            self.rows.take_while(|entry| entry.event == id, |_| Ok(()))?;
        }
        Ok(false)
    }

    fn particles_of(&mut self, id: i64) -> Result<Vec<Particle>> {
        let (mut particles, mut numbers) = (Vec::new(), HashSet::new());
        let take = |entries: &[Entry]| {
            numbers.reserve(entries.len());
            for Entry { line, particle, .. } in entries {
                ensure!(
                    particles.len() < MAX_HITS,
                    "event {id} has more particles than the limit of {MAX_HITS}"
                );
                let particle = *particle.as_ref().map_err(|error| anyhow!("{error:#}"))?;
                ensure!(
                    numbers.insert(particle.id),
                    "line {line}: event {id} already has a particle {}",
                    particle.id
                );
                particles.push(particle);
            }
            Ok(())
        };
        self.rows.take_while(|entry| entry.event == id, take)?;
        Ok(particles)
    }
}

fn particle(row: &mut Row<'_>, columns: &Columns) -> Result<Particle> {
    let id = u64::try_from(row.integer(columns.particle)?)
        .with_context(|| format!("line {}: a particle's number cannot be negative", row.line()))?;
    let mut parameters = [0.0; 5];
    for (parameter, column) in parameters.iter_mut().zip(columns.parameters) {
        *parameter = column.map_or(Ok(0.0), |column| row.number(column))?;
    }
    let charge = row.integer(columns.charge)?.signum() as i32;
    Ok(Particle::new(id, charge, Perigee::from_array(parameters)))
}

/// The particles that the hits name and the truth file lacks.
#[derive(Default)]
pub struct Lacking {
    count: usize,
    /// Its event and its number.
    first: Option<(i64, u64)>,
}

impl Lacking {
    pub fn in_event(event: &Event) -> Self {
        let mut named: HashSet<u64> = event.labels.iter().flatten().copied().collect();
        for particle in &event.particles {
            named.remove(&particle.id);
        }
        Self { count: named.len(), first: named.into_iter().min().map(|particle| (event.id, particle)) }
    }

    pub fn add(&mut self, later: &Self) {
        self.count += later.count;
        self.first = self.first.or(later.first);
    }

    pub fn warn(&self, path: &Path) {
        let Self { count, first: Some((event, particle)) } = self else { return };
        let text = format!(
            "it lacks {count} of the particles that the hits name, such as particle {particle} of event {event}; \
             the pulls leave those out"
        );
        output::warn(&path.display().to_string(), &text);
    }
}
