//! Runs a kernel on the host with all the threads of a block in lockstep, one to each lane of the vector units.
//!
//! An operation runs for every active lane before the next begins, so a barrier has nothing to wait for. Lanes that
//! take different branches run one after the other, and join again as they would on a GPU.
//!
//! | Part | Job |
//! | --- | --- |
//! | `analysis` | Finds what all lanes agree on, and the loops in which a lane may wait for another |
//! | `compile` | Turns the statements into `code`: jumps, and runs of operations on registers |
//! | `routines` | The loop over the lanes for each operation, compiled for each kind of vector unit |
//! | `machine` | Runs the code for one block after another |

mod analysis;
mod code;
mod compile;
mod frame;
mod machine;
mod routines;

pub use machine::{Launch, OutOfMemory, Worker};

use crate::ir::{Kernel, Space, walk};

/// The lanes of a warp.
pub const WARP_SIZE: u32 = code::CHUNK as u32;
/// The threads of a block.
pub const MAX_THREADS: u32 = (code::CHUNK * code::MAX_CHUNKS) as u32;
/// Smaller blocks run side by side where they can, until they have about this many lanes.
const ENOUGH_LANES: u32 = 256;

/// Whether the threads of a simplified kernel may make different numbers of trips of some loop.
pub fn has_uneven_loop(kernel: &Kernel) -> bool {
    let team = code::Team { block: [2; 3], blocks: 1 };
    kernel
        .bodies()
        .any(|body| analysis::analyse(body, std::slice::from_ref(body), team).0[0].has_uneven_loop())
}

/// A kernel that is ready to run in blocks of one shape.
pub struct Program {
    code: code::Code,
}

impl Program {
    /// The kernel must be simplified, and `block` must have from 1 to [`MAX_THREADS`] threads.
    pub fn new(kernel: Kernel, block: [u32; 3]) -> Self {
        let threads: u32 = block.iter().product();
        assert!((1..=MAX_THREADS).contains(&threads), "a block of {threads} threads");
        let needs_own_block = kernel.body.iter().any(walk::has_meeting)
            || kernel.regions.iter().any(|region| region.space == Space::Shared);
        let blocks = if needs_own_block || threads >= ENOUGH_LANES / 2 { 1 } else { ENOUGH_LANES / threads };
        Self { code: compile::compile(kernel, code::Team { block, blocks }) }
    }

    /// How many blocks a worker runs side by side, if it is given so many.
    pub fn blocks_at_once(&self) -> u64 {
        self.code.team.blocks.into()
    }
}
