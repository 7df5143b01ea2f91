//! Track reconstruction, from the hits in cylindrical layers to tracks and a vertex.
//!
//! ```
//! use isokern_kernels::tracking::{Detector, Reconstructor, Score, Simulation};
//!
//! let (device, detector) = (isokern::Device::open("cpu")?, Detector::default());
//! let events: Vec<_> = Simulation::new(&detector, 50, 1)?.take(2).collect();
//! let found = Reconstructor::new(&device, &detector)?.reconstruct(&events)?;
//!
//! let mut score = Score::default();
//! for (event, found) in events.iter().zip(&found) {
//!     score.add(found, &event.labels, &event.particles);
//! }
//! assert!(score.efficiency() > Some(0.95));
//! # Ok::<(), isokern::Error>(())
//! ```

mod chain;
mod detector;
mod event;
mod pipeline;
mod score;
mod simulation;
mod timing;

#[doc(hidden)]
pub use chain::FitSample;
pub(crate) use chain::kernels;
pub use detector::{Acceptance, Detector, Layer};
pub use event::{Hit, Perigee, Reconstruction, Track, Vertex};
pub use pipeline::Reconstructor;
#[doc(hidden)]
pub use score::Assessment;
pub use score::{Moments, Outcome, Score};
pub use simulation::{Particle, SimulatedEvent, Simulation};
pub use timing::StepTimes;

/// The most hits that an event may have.
pub const MAX_HITS: usize = 1 << 21;

const MAX_LAYERS: usize = 16;
/// The fewest hits of a track.
const MIN_HITS: usize = 5;
