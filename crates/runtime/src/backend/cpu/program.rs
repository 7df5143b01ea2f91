//! A kernel on the CPU: what its IR allows, and how a launch spreads over the cores.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use isokern_compiler::front::{self, Fixed, Keeping, Options};
use isokern_compiler::interpreter;
use isokern_compiler::ir::{
    self, Access, Attendance, Event, Expr, Location, MathMode, Missing, Signature, Site, Space, Statement,
    eval, exact,
};
use isokern_compiler::passes::{self, Plan, Variant};
use isokern_compiler::report::{Outcome, Record};
use isokern_compiler::{Error, on_deep_stack};

use super::schedule::{Schedule, Style};
use super::shares::Shares;
use super::stack_store::MAX_STACKS;
use crate::Kernel;
use crate::base::Lock;
use crate::base::workers::{self, cores};
use crate::native::arguments::Arguments;
use crate::native::entry::Threads;
use crate::thread::{Launch, WARP_SIZE};

/// A smaller launch is not worth a proof.
const FEWEST_PROVEN_THREADS: u64 = 2048;
/// With fewer, one late worker holds up the launch.
const BLOCKS_PER_CORE: u64 = 8;
/// A vector of the widest kind.
const NARROWEST_BLOCK: u32 = 16;

pub(crate) struct Program {
    kernel: Kernel,
    ir: ir::Kernel,
    /// The kernel's own line.
    origin: Location,
    synchronises: bool,
    /// Whether its threads need nothing of their block but their position.
    is_self_contained: bool,
    sees_block_width: bool,
    /// Through them a block may wait for an earlier one.
    has_atomics: bool,
    /// Whether it rounds or fuses, and the host's C library gets that wrong.
    has_wrong_c_library: bool,
    borrowed_buffers: BTreeSet<u32>,
    shared_bytes: u64,
    /// `None` for a kernel without collectives.
    attendance: Option<Attendance>,
    /// Whether the native form could do otherwise than the IR says.
    needs_interpreter: bool,
    interpreter: OnceLock<Result<interpreter::Program, Error>>,
    /// `None` if the optimiser has failed, which leaves every launch unproven.
    plan: OnceLock<Option<Plan>>,
    is_checked: Lock<HashMap<(Variant, [u32; 3]), bool>>,
}

fn volume(extent: [u32; 3]) -> u64 {
    extent.into_iter().fold(1, |volume, side| volume.saturating_mul(side.into()))
}

fn bytes_in(kernel: &ir::Kernel, space: &Space) -> u64 {
    // A function's shared regions are the kernel's.
    let bodies = kernel.bodies().filter(|body| body.interface.is_none() || *space == Space::Local);
    bodies
        .flat_map(|body| &body.regions)
        .filter(|region| region.space == *space)
        .map(|region| region.size)
        .sum()
}

fn divided([x, y, z]: [u32; 3], [width, height, depth]: [u32; 3], parts: u32) -> ([u32; 3], [u32; 3]) {
    ([x * parts, y, z], [width / parts, height, depth])
}

/// The macro compiles them for these features, whose masked loads and stores let a loop vectorise in
/// spite of its guards. Rust never fuses floats unasked, so the results are the same.
fn has_proven_loops() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

impl Program {
    /// The CPU refuses the same kernels as every other device, so this expands the IR too.
    pub fn new(kernel: Kernel, fixed: &[Fixed], math: MathMode) -> Result<Self, Error> {
        let options = Options {
            math,
            hardware: front::Hardware::HOST,
            keeping: Keeping::ForProofs,
            ..Options::default()
        };
        let expansion = kernel.expansion(fixed, &options)?;
        let (ir, origin) = (expansion.kernel, expansion.location);
        let synchronises =
            ir.any(|it| matches!(it, Statement::Barrier(..) | Statement::Let(_, Expr::Warp(..))));
        let needs_block = synchronises
            || expansion.operator_asks_position
            || ir.regions.iter().any(|region| region.space == Space::Shared)
            || ir.anywhere(|it| matches!(it, Statement::Print { .. }));
        // The library's collectives shed their atomics and shared memory where nobody can be absent.
        let has_collective =
            ir.any(|it| matches!(it, Statement::Let(_, Expr::Warp(..) | Expr::AllAttend(_))));
        let settled = has_collective.then(|| passes::simplify(passes::with_warp_size(ir.clone(), WARP_SIZE)));
        let as_run = settled.as_ref().unwrap_or(&ir);
        let has_atomics = as_run.anywhere(|it| matches!(it, Statement::Let(_, Expr::Atomic(..))));
        let (shared_bytes, attendance) = (bytes_in(as_run, &Space::Shared), as_run.attendance);
        // A function that is not inlined into the proven loop leaves these operations to the C library.
        let has_wrong_c_library = ir
            .anywhere(|it| matches!(it, Statement::Let(_, expr) if eval::is_left_to_std(expr)))
            && !exact::std_agrees();
        // A race could pair one variant's tag with another's fields, so these count as borrowed.
        let mut borrowed_buffers = expansion.borrowed_buffers;
        borrowed_buffers.extend(super::interpreted::overlaid_buffers(&ir).map(|(number, _)| number));
        let (plan, is_checked, interpreter) = Default::default();
        Ok(Self {
            kernel,
            ir,
            origin,
            synchronises,
            is_self_contained: !needs_block,
            sees_block_width: expansion.sees_block_width,
            has_atomics,
            has_wrong_c_library,
            borrowed_buffers,
            shared_bytes,
            attendance,
            needs_interpreter: expansion.needs_interpreter,
            interpreter,
            plan,
            is_checked,
        })
    }

    pub fn signature(&self) -> &Signature {
        &self.ir.signature
    }

    pub fn shared_bytes(&self) -> u64 {
        self.shared_bytes
    }

    fn site(&self, location: Option<Location>, event: Event) -> Site {
        let location = location.unwrap_or(self.origin);
        let function = self
            .ir
            .sites
            .iter()
            .find(|site| site.location == location)
            .map_or(self.ir.name, |site| site.function);
        Site { location, function, event }
    }

    fn plan(&self) -> Option<&Plan> {
        self.plan.get_or_init(|| on_deep_stack(|| Ok(passes::optimise(self.ir.clone()))).ok()).as_ref()
    }

    fn is_disjoint(&self, buffer: u32, groups: [u32; 3], block: [u32; 3], arguments: &[u8]) -> bool {
        self.plan().is_some_and(|plan| plan.is_disjoint(buffer, groups, block, arguments))
    }

    fn is_proven(&self, groups: [u32; 3], block: [u32; 3], arguments: &[u8]) -> bool {
        if !has_proven_loops()
            || self.has_wrong_c_library
            || !self.is_self_contained
            // It takes a row of several blocks at a time, so a block that waits for an earlier one would hang.
            || (self.has_atomics && block[1..] != [1, 1])
            || volume(groups).saturating_mul(volume(block)) < FEWEST_PROVEN_THREADS
        {
            return false;
        }
        let mut written =
            (0..).zip(self.signature().buffers()).filter(|(_, (_, buffer))| buffer.access == Access::Write);
        if !written.all(|(number, _)| self.is_disjoint(number, groups, block, arguments)) {
            return false;
        }
        let Some(plan) = self.plan() else { return false };
        let variant = plan.variant(groups, block, arguments);
        let has_check = || {
            let kernel = plan.specialise(variant, block);
            Ok(kernel.anywhere(|statement| match statement {
                Statement::Check { site, .. } => matches!(
                    kernel[*site].event,
                    Event::IndexOutOfBounds { .. } | Event::RangeOutOfBounds { .. }
                ),
                _ => false,
            }))
        };
        !*self
            .is_checked
            .lock()
            .entry((variant, block))
            .or_insert_with(|| on_deep_stack(has_check).unwrap_or(true))
    }

    /// Into how many blocks each is divided, where there are too few to keep all cores busy and the
    /// kernel cannot tell. A divided launch is proven.
    fn parts(&self, groups: [u32; 3], block: [u32; 3], arguments: &[u8]) -> u32 {
        if self.sees_block_width || block[1..] != [1, 1] {
            return 1;
        }
        let mut parts = 1;
        while volume(groups) < cores() as u64 * BLOCKS_PER_CORE / u64::from(parts)
            && block[0].is_multiple_of(2 * parts * NARROWEST_BLOCK)
        {
            parts *= 2;
        }
        let (groups, block) = divided(groups, block, parts);
        if parts > 1 && self.is_proven(groups, block, arguments) { parts } else { 1 }
    }

    /// Runs a launch to its end.
    ///
    /// # Safety
    /// `arguments` follows the signature. Each buffer is aligned, holds as many valid elements as
    /// the arguments say, and is not accessed elsewhere if the kernel writes it. `places` is made from them.
    pub unsafe fn run(
        &self,
        groups: [u32; 3],
        block: [u32; 3],
        arguments: &[u8],
        buffers: &[*mut u8],
        places: &Arguments,
    ) -> Result<Outcome, Error> {
        if volume(groups) == 0 || volume(block) == 0 {
            return Ok(Outcome::default());
        }
        let missing_lanes = self.attendance.map_or(Missing::Nobody, |it| it.of_warp(block, WARP_SIZE));
        // Coroutines cannot tell which of two warp operations that their lanes wait at comes first.
        if self.needs_interpreter || missing_lanes == Missing::Anybody {
            let prepare = || {
                let kernel = passes::with_warp_size(self.ir.clone(), WARP_SIZE);
                Ok(interpreter::Program::new(passes::simplify(kernel)))
            };
            let interpreter =
                self.interpreter.get_or_init(|| on_deep_stack(prepare)).as_ref().map_err(Clone::clone)?;
            // SAFETY: The caller vouches for the buffers.
            return Ok(unsafe {
                super::interpreted::run(&self.ir, interpreter, groups, block, arguments, buffers)
            });
        }
        let parts = self.parts(groups, block, arguments);
        let (groups, block) = divided(groups, block, parts);
        let blocks = volume(groups);
        let style = match self.synchronises {
            true => Style::Coroutines {
                stack_bytes: super::coroutines::stack_bytes(bytes_in(&self.ir, &Space::Local)),
            },
            false if parts > 1 || self.is_proven(groups, block, arguments) => {
                Style::Proven { is_fused: !self.sees_block_width }
            }
            false => Style::Careful,
        };
        // A race through a plain reference would be undefined behaviour, so it must not be able to happen.
        let may_race = blocks > 1
            && self
                .borrowed_buffers
                .iter()
                .any(|&number| !self.is_disjoint(number, groups, block, arguments));
        let workers = match style {
            _ if may_race => 1,
            Style::Coroutines { .. } => cores().min(MAX_STACKS / volume(block) as usize).max(1),
            _ => cores(),
        };

        let (printed, outcome) = Default::default();
        let launch = Launch {
            site: &|location, event| self.site(location, event),
            math: self.ir.math,
            groups,
            block,
            has_whole_blocks: self.attendance.is_none_or(|it| it.threads == Missing::Nobody),
            has_whole_warps: missing_lanes == Missing::Nobody,
            printed,
            outcome,
        };
        let schedule =
            Schedule { launch: &launch, style, shares: Shares::new(blocks, workers, self.has_atomics) };
        let work =
            || (self.kernel.native)(&Threads { arguments: places, run: &|bodies| schedule.run(bodies) });
        workers::run(blocks.min(workers as u64), &work);
        let mut outcome = std::mem::take(&mut *launch.outcome.lock());
        outcome.lines.sort_by_key(|line| line.thread.rank());
        if let Some(Record { thread: id, .. }) = &mut outcome.fault {
            id.thread[0] += id.block[0] % parts * block[0];
            id.block[0] /= parts;
        }
        Ok(outcome)
    }
}
