//! The detector, and the particles that it is built to see.

use isokern::{Error, Reason, Result};
use serde::{Deserialize, Serialize};

use super::{Hit, MAX_LAYERS, MIN_HITS};

/// Coaxial cylinders in a uniform field along +z. Lengths are in cm, and momenta in GeV.
///
/// Its serde form, in TOML, is the command's detector file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Detector {
    version: Version,
    /// The field, in tesla.
    pub field: f64,
    /// The layers, from the inside out.
    pub layers: Vec<Layer>,
    /// What the simulation makes, and the reconstruction looks for.
    #[serde(default)]
    pub acceptance: Acceptance,
}

/// The version of the stored form, which is 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "i64", into = "i64")]
struct Version;

impl From<Version> for i64 {
    fn from(_: Version) -> Self {
        1
    }
}

impl TryFrom<i64> for Version {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        match i64::from(Self) {
            known if known == number => Ok(Self),
            known => Err(format!("the format's version is {number}, and this isokern reads version {known}")),
        }
    }
}

/// A cylinder that measures and scatters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Layer {
    /// The distance from the beam line.
    pub radius: f64,
    /// The material at normal incidence, in radiation lengths.
    pub thickness: f64,
    /// The standard deviation of a hit round the cylinder.
    pub resolution_rphi: f64,
    /// The standard deviation of a hit along the cylinder.
    pub resolution_z: f64,
}

/// The range of the particles' parameters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Acceptance {
    /// The least transverse momentum.
    pub min_pt: f64,
    /// The greatest transverse momentum that is simulated. The reconstruction has no such limit.
    pub max_pt: f64,
    /// The greatest |η|.
    pub max_eta: f64,
    /// The greatest |z| of a vertex.
    pub max_vertex_z: f64,
}

impl Layer {
    /// A layer with the same resolution in both directions.
    pub fn new(radius: f64, thickness: f64, resolution: f64) -> Self {
        Self { radius, thickness, resolution_rphi: resolution, resolution_z: resolution }
    }
}

impl Default for Acceptance {
    fn default() -> Self {
        Self { min_pt: 0.2, max_pt: 10.0, max_eta: 1.0, max_vertex_z: 10.0 }
    }
}

impl Default for Detector {
    /// Seven layers of pixels in 0.5 T.
    fn default() -> Self {
        #[expect(clippy::approx_constant, reason = "3.14 cm is a radius")]
        let inner = [2.34, 3.14, 3.92].map(|radius| Layer::new(radius, 0.005, 5e-4));
        let outer = [19.6, 24.6, 34.4, 39.3].map(|radius| Layer::new(radius, 0.01, 5e-4));
        let layers = [&inner[..], &outer].concat();
        Self { version: Version, field: 0.5, layers, acceptance: Acceptance::default() }
    }
}

impl Detector {
    /// Whether the hit's layer exists, and the hit is within 2% of its radius and 1 km of the centre.
    pub fn holds(&self, hit: &Hit) -> bool {
        let [x, y, z] = hit.position;
        self.layers.get(hit.layer as usize).is_some_and(|layer| {
            let square = (layer.radius * layer.radius) as f32;
            (x * x + y * y - square).abs() <= 0.04 * square && z.abs() <= 1e5
        })
    }

    /// Says what is wrong, if anything is. The limits keep the arithmetic within what `f32` resolves.
    ///
    /// # Errors
    /// `InvalidArgument`, which names the number and its limits.
    pub fn validate(&self) -> Result<()> {
        let (count, acceptance) = (self.layers.len(), &self.acceptance);
        if !(MIN_HITS..=MAX_LAYERS).contains(&count) {
            return refuse(format!("there are {count} layers; there must be {MIN_HITS} to {MAX_LAYERS}"));
        }
        within("field", self.field, 0.01, 100.0, "T")?;
        within("min_pt", acceptance.min_pt, 0.01, 1e4, "GeV")?;
        within("max_pt", acceptance.max_pt, acceptance.min_pt, 1e4, "GeV")?;
        within("max_eta", acceptance.max_eta, 0.0, 4.0, "units of η")?;
        within("max_vertex_z", acceptance.max_vertex_z, 0.0, 1000.0, "cm")?;
        for (i, layer) in self.layers.iter().enumerate() {
            let of = |what| format!("the {what} of layer {i}");
            within(&of("radius"), layer.radius, 0.1, 1000.0, "cm")?;
            within(&of("thickness"), layer.thickness, 0.0, 0.25, "radiation lengths")?;
            within(&of("resolution_rphi"), layer.resolution_rphi, 1e-5, 1.0, "cm")?;
            within(&of("resolution_z"), layer.resolution_z, 1e-5, 10.0, "cm")?;
            if i > 0 && layer.radius < self.layers[i - 1].radius + 0.01 {
                return refuse(format!(
                    "layer {i} must lie at least 0.01 cm outside layer {}; list the layers from the inside out",
                    i - 1
                ));
            }
        }
        Ok(())
    }
}

fn within(name: &str, value: f64, least: f64, most: f64, unit: &str) -> Result<()> {
    if (least..=most).contains(&value) {
        return Ok(());
    }
    refuse(format!("{name} is {value}; it must be from {least} to {most} {unit}"))
}

pub(super) fn refuse(message: String) -> Result<()> {
    Err(Error::new(Reason::InvalidArgument, message).logged())
}
