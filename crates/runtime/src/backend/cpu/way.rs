//! Chooses how a launch runs on `cpu`: as native code, a thread at a time, or from the IR, in vector lanes.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use isokern_compiler::front::Expansion;
use isokern_compiler::ir::{Access, Expr, Kernel, Shape, Space, Statement, eval, exact};

use super::Grid;
use super::forms::Forms;
use crate::base::environment::forces_lanes;
use crate::base::workers::cores;

/// A smaller launch is not worth a proof.
const FEWEST_PROVEN_THREADS: u64 = 2048;
/// With fewer, one late worker holds up the launch.
const BLOCKS_PER_CORE: u64 = 8;
/// A vector of the widest kind.
const NARROWEST_BLOCK: u32 = 16;

/// The lanes only vectorise then. Otherwise native code runs wherever it can, which also suits a debugger.
pub(super) const IS_OPTIMISED: bool = !cfg!(debug_assertions);

pub(super) static FORCES_LANES: LazyLock<bool> = LazyLock::new(forces_lanes);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    /// With the reason.
    Lanes(&'static str),
    /// Native code that checks every index, and allows for races.
    Careful,
    /// A native loop without either, which LLVM may vectorise.
    Proven {
        /// Whether the loop may run on from one block into the next.
        is_fused: bool,
        /// Into how many each block is divided.
        parts: u32,
    },
}

impl Way {
    /// For the log: its name, and why it was chosen.
    pub fn explain(self) -> (&'static str, &'static str) {
        match self {
            Self::Lanes(reason) => ("lanes", reason),
            Self::Careful => ("native", "its threads do not wait for each other"),
            Self::Proven { .. } => {
                ("native-unchecked", "its indices are proven to be in range, and its blocks to be disjoint")
            }
        }
    }
}

/// What the choice depends on, of the kernel alone.
pub(super) struct Character {
    synchronises: bool,
    /// Whether the native form could do otherwise than the IR says.
    needs_ir: bool,
    /// Whether its threads need nothing of their block but their position.
    is_self_contained: bool,
    sees_block_width: bool,
    /// Through them a block may wait for an earlier one.
    pub has_atomics: bool,
    /// Whether it has a loop as well, without which it cannot wait.
    pub may_wait: bool,
    /// Whether it rounds or fuses, and the host's C library gets that wrong.
    has_wrong_c_library: bool,
    borrowed_buffers: BTreeSet<u32>,
    /// If so, the two ways may differ in the last bits of a result.
    pub calls_math_library: bool,
}

/// The macro compiles them for these features, whose masked loads and stores let a loop vectorise in
/// spite of its guards. Rust never fuses floats unasked, so the results are the same.
fn has_proven_loops() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// The written buffers that hold enums with fields, by their number.
pub(super) fn overlaid_buffers(kernel: &Kernel) -> impl Iterator<Item = (u32, &Shape)> {
    let regions = kernel.regions.iter().filter(|region| region.shape.overlay_word().is_some());
    regions.filter_map(|region| match region.space {
        Space::Buffer(number) if !kernel.is_read_only(&region.space) => Some((number, &region.shape)),
        _ => None,
    })
}

impl Character {
    /// `as_run` is the kernel without the library's code for threads that cannot be absent.
    pub fn of(expansion: &Expansion, as_run: &Kernel) -> Self {
        let ir = &expansion.kernel;
        let synchronises =
            ir.any(|it| matches!(it, Statement::Barrier(..) | Statement::Let(_, Expr::Warp(..))));
        let needs_block = synchronises
            || expansion.operator_asks_position
            || ir.regions.iter().any(|region| region.space == Space::Shared)
            || ir.anywhere(|it| matches!(it, Statement::Print { .. }));
        let has_atomics = as_run.anywhere(|it| matches!(it, Statement::Let(_, Expr::Atomic(..))));
        Self {
            synchronises,
            needs_ir: expansion.needs_ir,
            is_self_contained: !needs_block,
            sees_block_width: expansion.sees_block_width,
            has_atomics,
            may_wait: has_atomics && as_run.anywhere(|it| matches!(it, Statement::Loop(..))),
            // A function that is not inlined into the proven loop leaves these operations to the C library.
            has_wrong_c_library: ir
                .anywhere(|it| matches!(it, Statement::Let(_, expr) if eval::is_left_to_std(expr)))
                && !exact::std_agrees(),
            calls_math_library: ir.anywhere(|it| matches!(it, Statement::Let(_, Expr::Math(..)))),
            // A race could pair one variant's tag with another's fields, so those buffers count as borrowed.
            borrowed_buffers: (expansion.borrowed_buffers.iter().copied())
                .chain(overlaid_buffers(ir).map(|(number, _)| number))
                .collect(),
        }
    }

    pub fn way(&self, forms: &Forms, grid: Grid, arguments: &[u8]) -> Way {
        // A race through a plain reference would be undefined behaviour, so it must not be able to happen.
        let may_race =
            || self.borrowed_buffers.iter().any(|&number| !forms.is_disjoint(number, grid, arguments));
        if self.synchronises && grid.threads_of_block() > 1 {
            Way::Lanes("it has a barrier or a warp operation")
        } else if self.needs_ir {
            Way::Lanes("native code could give another answer than the other devices")
        } else if *FORCES_LANES {
            Way::Lanes("ISOKERN_TEST_LANES is set")
        } else if IS_OPTIMISED && self.calls_math_library && !self.synchronises && !forms.has_uneven_loop() {
            Way::Lanes("they compute functions such as `exp` for many threads at once")
        } else if let Some(proven) = self.proven(forms, grid, arguments) {
            proven
        } else if grid.blocks() > 1 && cores() > 1 && may_race() {
            Way::Lanes("it takes a reference into a buffer that another block may use")
        } else {
            Way::Careful
        }
    }

    /// Whether a [trial](super::trial) may move a launch from this way to the lanes. Its result must not depend on a clock.
    pub fn may_choose(&self, way: Way, grid: Grid) -> bool {
        IS_OPTIMISED
            && !matches!(way, Way::Lanes(_))
            && !self.synchronises
            && !self.calls_math_library
            && grid.threads() >= FEWEST_PROVEN_THREADS
    }

    /// Blocks are divided where there are too few to keep all cores busy, and the kernel cannot tell.
    fn proven(&self, forms: &Forms, grid: Grid, arguments: &[u8]) -> Option<Way> {
        let is_row = grid.block[1..] == [1, 1];
        if !has_proven_loops()
            || self.has_wrong_c_library
            || !self.is_self_contained
            // It takes a row of several blocks at a time, so a block that waits for an earlier one would hang.
            || (self.has_atomics && !is_row)
            || grid.threads() < FEWEST_PROVEN_THREADS
        {
            return None;
        }
        let mut most_parts = 1;
        while is_row
            && !self.sees_block_width
            && grid.blocks() < cores() as u64 * BLOCKS_PER_CORE / u64::from(most_parts)
            && grid.block[0].is_multiple_of(2 * most_parts * NARROWEST_BLOCK)
        {
            most_parts *= 2;
        }
        let is_proven = |&parts: &u32| {
            let buffers = (0..).zip(forms.ir.signature.buffers());
            let mut written = buffers.filter(|(_, (_, buffer))| buffer.access == Access::Write);
            written.all(|(number, _)| forms.is_disjoint(number, grid.divided(parts), arguments))
                && forms.stays_in_bounds(grid.divided(parts), arguments)
        };
        let parts = (most_parts > 1).then_some(most_parts).into_iter().chain([1]).find(is_proven)?;
        Some(Way::Proven { is_fused: !self.sees_block_width, parts })
    }
}
