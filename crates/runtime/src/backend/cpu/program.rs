//! A kernel on the CPU, and how a launch spreads over the cores.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::Instant;

use isokern_compiler::front::{self, Fixed, Keeping, Options};
use isokern_compiler::ir::{
    Constant, Event, Expr, Location, MathMode, Scalar, Signature, Site, Space, Statement,
};
use isokern_compiler::lanes::{self, OutOfMemory};
use isokern_compiler::report::{Outcome, Record};

use super::Grid;
use super::forms::{self, Forms};
use super::schedule::Schedule;
use super::shares::Shares;
use super::trial::{Step, Trial};
use super::way::{Character, FORCES_LANES, IS_OPTIMISED, Way, overlaid_buffers};
use crate::base::log::{self, Topic};
use crate::base::workers::{self, cores};
use crate::base::{Lock, refuse};
use crate::native::arguments::Arguments;
use crate::native::entry::Threads;
use crate::thread::Launch;
use crate::{Kernel, Result};

/// In a debug build the optimiser takes longer than a smaller launch in lanes does without it.
const FEWEST_OPTIMISED_THREADS: u64 = 1 << 16;

pub(crate) struct Program {
    kernel: Kernel,
    /// The kernel's own line.
    origin: Location,
    character: Character,
    forms: Forms,
    /// For the lanes, the kernel with our own routines for `sin` and its kin, which unlike the host's vectorise.
    with_own_math: Option<Forms>,
    trial: Lock<Trial>,
    shared_bytes: u64,
    logged: Lock<&'static str>,
}

/// What a launch is given. A written buffer must be the launch's alone, and each must be aligned and hold as many valid
/// elements as `bytes` says.
#[derive(Clone, Copy)]
pub(super) struct Given<'a> {
    /// The argument block.
    pub bytes: &'a [u8],
    pub buffers: &'a [*mut u8],
}

impl Program {
    /// The CPU refuses the same kernels as every other device, so this expands the IR even if native code will run.
    pub fn new(kernel: Kernel, fixed: &[Fixed], math: MathMode) -> Result<Self, isokern_compiler::Error> {
        let options = Options {
            math,
            hardware: front::Hardware::HOST,
            keeping: Keeping::ForProofs,
            ..Options::default()
        };
        let expansion = kernel.expansion(fixed, &options)?;
        // The library's collectives shed their atomics and shared memory where nobody can be absent.
        let has_collective =
            expansion.kernel.any(|it| matches!(it, Statement::Let(_, Expr::Warp(..) | Expr::AllAttend(_))));
        let settled = has_collective.then(|| forms::simplify(&expansion.kernel));
        let as_run = settled.as_ref().unwrap_or(&expansion.kernel);
        let shared_bytes =
            as_run.regions.iter().filter(|it| it.space == Space::Shared).map(|it| it.size).sum();
        let (origin, character) = (expansion.location, Character::of(&expansion, as_run));
        let forms = Forms::new(expansion.kernel, settled);
        let own_math = || {
            let hardware = front::Hardware { has_math_library: false, ..options.hardware };
            let expansion =
                kernel.expansion(fixed, &Options { math: MathMode::Precise, hardware, ..options });
            expansion.ok().map(|it| Forms::new(it.kernel, None))
        };
        let with_own_math = (IS_OPTIMISED && character.calls_math_library).then(own_math).flatten();
        let (trial, logged) = Default::default();
        Ok(Self { kernel, origin, character, forms, with_own_math, trial, shared_bytes, logged })
    }

    pub fn signature(&self) -> &Signature {
        &self.forms.ir.signature
    }

    pub fn shared_bytes(&self) -> u64 {
        self.shared_bytes
    }

    fn site(&self, location: Option<Location>, event: Event) -> Site {
        let (location, ir) = (location.unwrap_or(self.origin), &self.forms.ir);
        let function =
            ir.sites.iter().find(|site| site.location == location).map_or(ir.name, |site| site.function);
        Site { location, function, event }
    }

    /// Says which way the kernel runs, whenever that is not the way that was logged last.
    fn log(&self, way: Way) {
        let (kernel, (name, reason)) = (Some(self.kernel.name()), way.explain());
        if log::is_on(Topic::COMPILE_DISPATCH, kernel)
            && std::mem::replace(&mut *self.logged.lock(), reason) != reason
        {
            log::event(Topic::COMPILE_DISPATCH, "cpu", kernel, |line| {
                _ = line.field("way", name).field("message", reason)
            });
        }
    }

    /// Runs a launch to its end.
    ///
    /// # Safety
    /// `given` follows the signature, and is as its type says.
    pub(super) unsafe fn run(&self, grid: Grid, given: Given<'_>) -> Result<Outcome> {
        if grid.threads() == 0 {
            return Ok(Outcome::default());
        }
        let (way, mut outcome, mut rest) =
            (self.character.way(&self.forms, grid, given.bytes), Outcome::default(), 0..grid.blocks());
        let may_choose = self.character.may_choose(way, grid);
        while !rest.is_empty() {
            let step =
                may_choose.then(|| self.trial.lock().next(grid.blocks(), grid.threads(), 2 * cores() as u64));
            let (in_lanes, blocks) = match step {
                Some(Step::Sample { in_lanes, blocks }) => (in_lanes, blocks),
                Some(Step::Decided { in_lanes }) => (in_lanes, u64::MAX),
                _ => (false, u64::MAX),
            };
            let ranks = rest.start..rest.end.min(rest.start.saturating_add(blocks));
            let way = if in_lanes { Way::Lanes("a trial shows them to be faster") } else { way };
            let program = matches!(way, Way::Lanes(_)).then(|| self.for_lanes(grid, given)).transpose()?;
            let (start, threads) =
                (Instant::now(), (ranks.end - ranks.start) * u64::from(grid.threads_of_block()));
            rest.start = ranks.end;
            // SAFETY: The caller's promise.
            outcome.include(unsafe {
                match program {
                    Some(program) => self.run_in_lanes(
                        program,
                        grid,
                        given,
                        Vec::new(),
                        &self.shares(ranks, program.blocks_at_once()),
                    )?,
                    None => self.run_blocks(way, grid, given, ranks)?,
                }
            });
            if let Some(step @ (Step::Wait | Step::Sample { .. })) = step {
                self.trial.lock().note(step, start.elapsed(), threads);
            }
            if !matches!(step, Some(Step::Sample { .. })) {
                self.log(way);
            }
        }
        outcome.lines.sort_by_key(|line| line.thread.rank());
        Ok(outcome)
    }

    fn shares(&self, ranks: Range<u64>, unit: u64) -> Shares {
        Shares::new(ranks, unit, cores(), self.character.has_atomics)
    }

    fn for_lanes(&self, grid: Grid, given: Given<'_>) -> Result<&lanes::Program> {
        let optimises = IS_OPTIMISED || grid.threads() >= FEWEST_OPTIMISED_THREADS || *FORCES_LANES;
        self.with_own_math.as_ref().unwrap_or(&self.forms).for_lanes(grid, given.bytes, optimises)
    }

    /// Runs some blocks in native code, and in lanes from when too many threads have faulted.
    unsafe fn run_blocks(
        &self,
        way: Way,
        grid: Grid,
        given: Given<'_>,
        ranks: Range<u64>,
    ) -> Result<Outcome> {
        let parts = if let Way::Proven { parts, .. } = way { parts } else { 1 };
        let (grid, shares) = (
            grid.divided(parts),
            &self.shares(ranks.start * u64::from(parts)..ranks.end * u64::from(parts), 1),
        );
        let (mut outcome, left_over) = self.run_natively(way, grid, given, shares)?;
        if let Some(left_over) = left_over {
            // SAFETY: The caller's promise.
            outcome.include(unsafe {
                self.run_in_lanes(self.for_lanes(grid, given)?, grid, given, left_over, shares)?
            });
        }
        if let Some(Record { thread: id, .. }) = &mut outcome.fault {
            id.thread[0] += id.block[0] % parts * grid.block[0];
            id.block[0] /= parts;
        }
        Ok(outcome)
    }

    /// If too many threads fault, it gives up, and also returns the blocks that workers have taken and not run.
    fn run_natively(
        &self,
        way: Way,
        grid: Grid,
        given: Given<'_>,
        shares: &Shares,
    ) -> Result<(Outcome, Option<Vec<Range<u64>>>)> {
        let width = u64::from(grid.groups[0]) * u64::from(grid.block[0]);
        let arguments = &Arguments::new(self.signature(), given.bytes, given.buffers, width)?;
        let (printed, faults, outcome, left_over) = Default::default();
        let (site, Grid { groups, block }) = (&|location, event| self.site(location, event), grid);
        let launch = Launch { site, math: self.forms.ir.math, groups, block, printed, faults, outcome };
        let schedule =
            Schedule { launch: &launch, way, shares, may_wait: self.character.may_wait, left_over };
        let work = || (self.kernel.native)(&Threads { arguments, run: &|bodies| schedule.run(bodies) });
        workers::run(grid.blocks().min(cores() as u64), &work);
        Ok((std::mem::take(&mut *launch.outcome.lock()), std::mem::take(&mut *schedule.left_over.lock())))
    }

    /// Runs the blocks in `first`, and then those of `shares`.
    unsafe fn run_in_lanes(
        &self,
        program: &lanes::Program,
        grid: Grid,
        given: Given<'_>,
        first: Vec<Range<u64>>,
        shares: &Shares,
    ) -> Result<Outcome> {
        // SAFETY: The program is for this launch, and the caller vouches for the rest.
        let launch = unsafe { lanes::Launch::new(program, grid.groups, given.bytes, given.buffers) };
        let (first, shortage, has_run) = (Lock::new(first), OnceLock::new(), OnceLock::new());
        workers::run(grid.blocks().min(cores() as u64), &|| match launch.worker() {
            Ok(mut worker) => {
                let taken = std::iter::from_fn(|| first.lock().pop());
                taken.chain(shares.batches(workers::index())).for_each(|ranks| worker.run(ranks));
                _ = has_run.set(());
            }
            Err(error) => _ = shortage.set(error),
        });
        // Any one worker takes the shares of all the others.
        if let (Some(OutOfMemory(bytes)), None) = (shortage.get(), has_run.get()) {
            refuse!(
                OutOfMemory,
                "the host has no room for the {bytes} bytes of a block of kernel `{}`",
                self.kernel.name()
            );
        }
        // SAFETY: The workers have ended, and the caller vouches for the rest.
        unsafe { self.repair_enums(given) };
        Ok(launch.finish())
    }

    /// A race between lanes may have mixed two variants. Native code must never see such a value.
    unsafe fn repair_enums(&self, given: Given<'_>) {
        for (number, shape) in overlaid_buffers(&self.forms.ir) {
            let Some((parameter, buffer)) = self.signature().buffers().nth(number as usize) else { continue };
            let length = Constant::read(Scalar::U64, &given.bytes[parameter.offset as usize..]).bits;
            let (start, size) = (given.buffers[number as usize], (length * buffer.element_size) as usize);
            if size > 0 {
                // SAFETY: The buffer has this size, and is the launch's alone.
                shape.repair(unsafe { std::slice::from_raw_parts_mut(start, size) });
            }
        }
    }
}
