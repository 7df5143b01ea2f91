//! What the optimiser makes of a kernel for `cpu`: proofs about its native form, and programs for the lanes.
//! Each is made when a launch first needs it.

use std::sync::OnceLock;

use isokern_compiler::ir::{Event, Kernel, Statement};
use isokern_compiler::lanes::{self, WARP_SIZE};
use isokern_compiler::on_deep_stack;
use isokern_compiler::passes::{self, Plan, Variant};

use super::Grid;
use crate::Result;
use crate::backend::compile_stage;
use crate::base::OnceMap;

pub(super) struct Forms {
    pub ir: Kernel,
    simplified: OnceLock<Kernel>,
    /// `None` if the optimiser has failed, which leaves every launch unproven.
    plan: OnceLock<Option<Plan>>,
    has_uneven_loop: OnceLock<bool>,
    has_bounds_check: OnceMap<(Variant, [u32; 3]), bool>,
    /// Without a variant, the kernel is only simplified.
    programs: OnceMap<(Option<Variant>, [u32; 3]), lanes::Program>,
}

pub(super) fn simplify(ir: &Kernel) -> Kernel {
    passes::simplify(passes::with_warp_size(ir.clone(), WARP_SIZE))
}

impl Forms {
    pub fn new(ir: Kernel, simplified: Option<Kernel>) -> Self {
        let simplified = simplified.map_or_else(OnceLock::new, OnceLock::from);
        Self {
            ir,
            simplified,
            plan: OnceLock::new(),
            has_uneven_loop: OnceLock::new(),
            has_bounds_check: OnceMap::new(),
            programs: OnceMap::new(),
        }
    }

    fn simplified(&self) -> Kernel {
        self.simplified.get_or_init(|| simplify(&self.ir)).clone()
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.plan.get_or_init(|| on_deep_stack(|| Ok(passes::optimise(self.simplified()))).ok()).as_ref()
    }

    /// Whether threads may make different numbers of trips of a loop, so that many lanes would idle.
    pub fn has_uneven_loop(&self) -> bool {
        let is_uneven = |plan: &Plan| on_deep_stack(|| Ok(lanes::has_uneven_loop(plan.kernel()))).ok();
        *self.has_uneven_loop.get_or_init(|| self.plan().and_then(is_uneven).unwrap_or(true))
    }

    /// Whether it is certain that no element of the buffer that one block writes is touched by another.
    pub fn is_disjoint(&self, buffer: u32, grid: Grid, arguments: &[u8]) -> bool {
        self.plan().is_some_and(|plan| plan.is_disjoint(buffer, grid.groups, grid.block, arguments))
    }

    /// Whether it is certain that every index is in range.
    pub fn stays_in_bounds(&self, Grid { groups, block }: Grid, arguments: &[u8]) -> bool {
        let Some(plan) = self.plan() else { return false };
        let variant = plan.variant(groups, block, arguments);
        let has_check = || {
            let kernel = plan.specialise(variant, block);
            Ok(kernel.anywhere(|statement| {
                matches!(statement, Statement::Check { site, .. }
                    if matches!(kernel[*site].event, Event::IndexOutOfBounds { .. } | Event::RangeOutOfBounds { .. }))
            }))
        };
        matches!(
            self.has_bounds_check.get_or_make((variant, block), || compile_stage(self.ir.name, has_check)),
            Ok(false)
        )
    }

    /// The program for a launch in lanes.
    pub fn for_lanes(
        &self,
        Grid { groups, block }: Grid,
        arguments: &[u8],
        optimises: bool,
    ) -> Result<&lanes::Program> {
        let plan = if optimises { self.plan() } else { None };
        let variant = plan.map(|plan| plan.variant(groups, block, arguments));
        let compile = || {
            let kernel =
                plan.zip(variant).map_or_else(|| self.simplified(), |(plan, it)| plan.specialise(it, block));
            Ok(lanes::Program::new(kernel, block))
        };
        self.programs.get_or_make((variant, block), || compile_stage(self.ir.name, compile))
    }
}
