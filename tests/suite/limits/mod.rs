//! What is too large, too deep or too many gives a result or an error, and never ends the process.

mod memory;
mod programs;
mod size;
