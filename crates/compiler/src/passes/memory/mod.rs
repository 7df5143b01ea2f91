//! Passes that resolve references and promote local memory to variables.

mod footprint;
mod points_to;
pub mod promote;
pub mod resolve;
