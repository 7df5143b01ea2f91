//! Makes events to reconstruct. It follows each particle in Cartesian coordinates and `f64`, and
//! shares no formula with the fit, so that a mistake in either shows in the pulls.

use std::f64::consts::{PI, TAU};

use fastrand::Rng;
use isokern::Result;

use super::detector::refuse;
use super::{Detector, Hit, Layer, Perigee};

const PION_MASS: f64 = 0.139_570_39;
/// The momentum in GeV that 1 T bends to a radius of 1 cm.
const GEV_PER_TESLA_CM: f64 = 0.002_997_924_58;
const MAX_PARTICLES: usize = 10_000_000;
const LOST_SHARE: f64 = 0.01;
const NOISE_SHARE: f64 = 0.05;

/// A particle as it leaves the vertex.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Particle {
    /// What its hits are labelled with.
    pub id: u64,
    /// +1 or −1.
    pub charge: i32,
    /// Its parameters. `z0` is the vertex.
    pub perigee: Perigee,
}

impl Particle {
    /// A particle whose hits are labelled with `id`.
    pub fn new(id: u64, charge: i32, perigee: Perigee) -> Self {
        Self { id, charge, perigee }
    }
}

/// An event, and the truth about it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SimulatedEvent {
    /// The hits, in shuffled order.
    pub hits: Vec<Hit>,
    /// For each hit, the `id` of the particle that left it, or `None` for noise.
    pub labels: Vec<Option<u64>>,
    /// The particles.
    pub particles: Vec<Particle>,
}

impl AsRef<[Hit]> for SimulatedEvent {
    fn as_ref(&self) -> &[Hit] {
        &self.hits
    }
}

/// An endless sequence of events of pions, uniform in φ, η and 1/pT. It loses 1% of their hits, and
/// adds 5% of noise.
#[derive(Clone, Debug)]
pub struct Simulation {
    detector: Detector,
    particles: usize,
    random: Rng,
}

impl Simulation {
    /// Events of this many particles each. In one build of a program, the same seed gives the same events.
    ///
    /// # Errors
    /// `InvalidArgument` for more than ten million particles, and as for [`Detector::validate`].
    pub fn new(detector: &Detector, particles: usize, seed: u64) -> Result<Self> {
        detector.validate()?;
        if particles > MAX_PARTICLES {
            refuse(format!("an event has at most {MAX_PARTICLES} particles, not {particles}"))?;
        }
        Ok(Self { detector: detector.clone(), particles, random: Rng::with_seed(seed).fork() })
    }

    fn uniform(&mut self, from: f64, to: f64) -> f64 {
        from + (to - from) * self.random.f64()
    }

    /// Two independent standard normal draws, by Box and Muller's method.
    fn normal_pair(&mut self) -> [f64; 2] {
        let length = (-2.0 * (1.0 - self.random.f64()).ln()).sqrt();
        let (sin, cos) = self.uniform(0.0, TAU).sin_cos();
        [length * cos, length * sin]
    }

    fn particle(&mut self, id: u64, vertex: f64) -> Particle {
        let range = self.detector.acceptance;
        let pt = 1.0 / self.uniform(1.0 / range.max_pt, 1.0 / range.min_pt);
        let parameters =
            [pt, self.uniform(-PI, PI), self.uniform(-range.max_eta, range.max_eta), 0.0, vertex];
        let charge = if self.random.bool() { 1 } else { -1 };
        Particle { id, charge, perigee: Perigee::from_array(parameters.map(|x| x as f32)) }
    }

    fn follow(&mut self, particle: &Particle, hits: &mut Vec<(Hit, Option<u64>)>) {
        let mut flight = Flight::of(particle);
        for index in 0..self.detector.layers.len() {
            let layer = self.detector.layers[index];
            if flight.advance_to(layer.radius, self.detector.field).is_none() {
                return;
            }
            let ([x, y, z], [round, along]) = (flight.position, self.normal_pair());
            if self.random.f64() >= LOST_SHARE {
                let azimuth = y.atan2(x) + round * layer.resolution_rphi / layer.radius;
                hits.push((self.hit(index, azimuth, z + along * layer.resolution_z), Some(particle.id)));
            }
            flight.scatter(&layer, self.normal_pair());
        }
    }

    /// A hit anywhere on the part of a layer that straight tracks can reach.
    fn noise(&mut self) -> Hit {
        let (layer, range) =
            (self.random.u32(..self.detector.layers.len() as u32) as usize, self.detector.acceptance);
        let half_length = range.max_vertex_z + self.detector.layers[layer].radius * range.max_eta.sinh();
        let (azimuth, z) = (self.uniform(-PI, PI), self.uniform(-half_length, half_length));
        self.hit(layer, azimuth, z)
    }

    fn hit(&self, layer: usize, azimuth: f64, z: f64) -> Hit {
        let radius = self.detector.layers[layer].radius;
        Hit::new(layer as u32, [radius * azimuth.cos(), radius * azimuth.sin(), z].map(|x| x as f32))
    }
}

impl Iterator for Simulation {
    type Item = SimulatedEvent;

    fn next(&mut self) -> Option<SimulatedEvent> {
        let reach = self.detector.acceptance.max_vertex_z;
        let vertex = self.uniform(-reach, reach);
        let particles: Vec<_> = (0..self.particles as u64).map(|id| self.particle(id, vertex)).collect();
        let mut hits = Vec::new();
        particles.iter().for_each(|particle| self.follow(particle, &mut hits));
        // Round at random, so that small events get the right share of noise on average.
        let noise = (NOISE_SHARE * hits.len() as f64 + self.random.f64()) as usize;
        hits.extend((0..noise).map(|_| (self.noise(), None)));
        self.random.shuffle(&mut hits);
        let (hits, labels) = hits.into_iter().unzip();
        Some(SimulatedEvent { hits, labels, particles })
    }
}

/// A particle on its way.
struct Flight {
    position: [f64; 3],
    momentum: [f64; 3],
    charge: f64,
}

impl Flight {
    fn of(particle: &Particle) -> Self {
        let [pt, phi, eta, _, z] = particle.perigee.to_array().map(f64::from);
        let momentum = [pt * phi.cos(), pt * phi.sin(), pt * eta.sinh()];
        Self { position: [0.0, 0.0, z], momentum, charge: particle.charge.into() }
    }

    /// Moves to where its circle leaves a cylinder, unless it curls up before that.
    fn advance_to(&mut self, radius: f64, field: f64) -> Option<()> {
        let ([x, y, z], [px, py, pz]) = (self.position, self.momentum);
        // The force is q v × B, so the centre lies to the right of a positive particle.
        let scale = self.charge / (GEV_PER_TESLA_CM * field);
        let (cx, cy) = (x + scale * py, y - scale * px);
        let (distance, bend_radius) = (cx.hypot(cy), scale.abs() * px.hypot(py));
        let cosine = (radius.powi(2) + distance.powi(2) - bend_radius.powi(2)) / (2.0 * radius * distance);
        if cosine.abs() >= 1.0 {
            return None;
        }
        let azimuth = cy.atan2(cx) + self.charge * cosine.acos();
        let (x, y) = (radius * azimuth.cos(), radius * azimuth.sin());
        let (qx, qy) = ((y - cy) / scale, (cx - x) / scale);
        let turned = (px * qy - py * qx).atan2(px * qx + py * qy).abs();
        self.position = [x, y, z + turned * scale.abs() * pz];
        self.momentum = [qx, qy, pz];
        Some(())
    }

    /// Deflects it in two planes, by Highland's angle times a normal draw in each.
    fn scatter(&mut self, layer: &Layer, draws: [f64; 2]) {
        if layer.thickness == 0.0 {
            return;
        }
        let ([x, y, _], [px, py, pz]) = (self.position, self.momentum);
        let (pt, p) = (px.hypot(py), px.hypot(py).hypot(pz));
        let beta = p / p.hypot(PION_MASS);
        let path = layer.thickness * p * layer.radius / (x * px + y * py).abs();
        let angle = 0.0136 / (beta * p) * path.sqrt() * (1.0 + 0.038 * (path / (beta * beta)).ln());

        let [left, up] = draws.map(|draw| draw * angle);
        let leftward = [-py / pt, px / pt, 0.0];
        let upward = [-px * pz / (pt * p), -py * pz / (pt * p), pt / p];
        let length = (1.0 + left * left + up * up).sqrt();
        for axis in 0..3 {
            self.momentum[axis] =
                (self.momentum[axis] + p * (left * leftward[axis] + up * upward[axis])) / length;
        }
    }
}
