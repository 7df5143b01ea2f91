//! Passes that take references and local memory apart.

mod footprint;
mod points_to;
pub mod promote;
pub mod resolve;
