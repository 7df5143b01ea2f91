//! The optimiser: passes from IR to IR, and the plan that picks a form of a kernel for each launch.

mod calls;
#[cfg(any(feature = "cpp", feature = "wgsl", test))]
pub(crate) mod checks;
mod cleanup;
mod control;
mod divergence;
mod forward;
mod launch;
mod loops;
mod memory;
mod needs;
mod ranges;
#[cfg(test)]
mod tests;
mod warp_size;

pub use launch::{Plan, Selector, Variant};
pub(crate) use needs::needs;
pub use warp_size::with_warp_size;

use crate::ir::{Kernel, walk};
use cleanup::{compact, dead, overwritten};
use control::{nest, thread};
use memory::promote;
use memory::resolve::{self, Ambiguity};

/// Keeps every shared and global access, every check that can fail, and every site. Afterwards each
/// address has a constant region, and local memory that no run-time index reaches is gone.
pub fn simplify(mut kernel: Kernel) -> Kernel {
    divergence::settle(&mut kernel, None);
    converge(&mut kernel, Licence::Observed);
    compact::run(&mut kernel);
    calls::regions::bind(&mut kernel);
    kernel
}

/// Optimises a kernel, and works out which assumptions are worth testing at each launch.
pub fn optimise(kernel: Kernel) -> Plan {
    let mut kernel = simplify(kernel);
    converge(&mut kernel, Licence::Free);
    calls::arguments::propagate(&mut kernel);
    Plan::new(kernel)
}

/// How much a pass may change.
#[derive(Clone, Copy, PartialEq)]
enum Licence {
    /// For the interpreter, which checks each shared or global access and each float operation: those must
    /// stay as they are.
    Observed,
    /// Only the results matter.
    Free,
}

/// After this many rounds, only the work that [`simplify`] guarantees continues: resolving addresses and
/// promoting locals.
const MAX_ROUNDS: u32 = 12;

/// Repeats the passes that enable each other, until a round gains next to nothing.
fn converge(kernel: &mut Kernel, mut licence: Licence) {
    let (mut has_more, mut ambiguity) = (true, Ambiguity::Keep);
    for round in 0.. {
        if round == MAX_ROUNDS {
            (licence, ambiguity) = (Licence::Observed, Ambiguity::Branch);
        }
        let resolution = resolve::run(kernel, ambiguity);
        has_more &= round < MAX_ROUNDS;
        has_more |= promote::run(kernel, &resolution.reachable) | resolution.has_changed;
        if (1..MAX_ROUNDS).contains(&round) {
            has_more |= nest::run(kernel) | thread::run(kernel);
        }
        if has_more {
            let before = walk::size(&kernel.body);
            has_more = forward::run(kernel, licence);
            overwritten::run(kernel);
            dead::run(kernel, licence);
            has_more |= walk::size(&kernel.body) < before - before / 32;
        } else if resolution.reachable.is_empty() {
            return;
        } else {
            ambiguity = Ambiguity::Branch;
        }
    }
}
