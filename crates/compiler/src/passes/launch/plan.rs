//! Picks the form of a kernel that suits a launch.

use std::mem;

use super::assumptions::{Assumptions, SMALL};
use super::inputs::{self, Launch, Smallness};
use super::selector::Selector;
use super::shape::{Recorder, Shapes};
use super::sizes::{self, Sizes};
use crate::ir::Kernel;
use crate::passes::cleanup::{compact, dead};
use crate::passes::ranges::analysis::{Analysis, analyse};
use crate::passes::ranges::{narrow, offsets, overshoot, prune};
use crate::passes::{Licence, converge, loops};

/// A set of assumptions about a launch. It only has a meaning for the [`Plan`] that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub(in crate::passes) assumptions: u64,
    pub(in crate::passes) sizes: sizes::Values,
}

impl Variant {
    /// Assumes nothing.
    pub const GENERAL: Self = Self::assuming(0);

    pub(super) const fn assuming(assumptions: u64) -> Self {
        Self { assumptions, sizes: sizes::NONE }
    }

    /// The same assumptions, for any sizes.
    pub fn without_sizes(self) -> Self {
        Self::assuming(self.assumptions)
    }
}

/// An optimised kernel, with the analyses that specialise it for a launch.
#[derive(Debug)]
pub struct Plan {
    kernel: Kernel,
    analysis: Analysis,
    selector: Selector,
    shapes: Shapes,
    /// One for each function. Its body stays in the kernel, whose selector tests its assumptions too.
    functions: Vec<Plan>,
}

impl Plan {
    pub(in crate::passes) fn new(kernel: Kernel) -> Self {
        let mut plan = Self::of_body(kernel, 0);
        plan.kernel.update_functions(|function| {
            let mut own = Self::of_body(mem::take(function), plan.selector.assumptions.count());
            *function = mem::take(&mut own.kernel);
            plan.selector.assumptions.include(&mut own.selector.assumptions);
            plan.functions.push(own);
        });
        plan
    }

    /// Other bodies have made `earlier` assumptions.
    fn of_body(mut kernel: Kernel, earlier: usize) -> Self {
        loops::counters::separate(&mut kernel);
        overshoot::run_on_constants(&mut kernel);
        let analysis = analyse(&kernel, &mut |_, _| {});
        let ranges = analysis.graph.evaluate(|input| inputs::general(input, None));
        if prune::run(&mut kernel, &analysis, &ranges) {
            converge(&mut kernel, Licence::Free);
        }
        compact::run(&mut kernel);

        let mut recorder = Recorder::new(&kernel);
        let analysis = analyse(&kernel, &mut |analyser, statement| recorder.observe(analyser, statement));
        let smallness = Smallness::of(&kernel.signature);
        let assumptions = Assumptions::choose(&kernel, &analysis, &smallness, earlier);
        let shapes = recorder.finish(&analysis.graph);
        let selector = Selector::new(smallness, assumptions, Sizes::choose(&kernel, &analysis));
        Self { kernel, analysis, selector, shapes, functions: Vec::new() }
    }

    /// The kernel before specialisation, which is valid for any launch.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// What picks its variants.
    pub fn selector(&self) -> &Selector {
        &self.selector
    }

    /// As [`Selector::variant`].
    pub fn variant(&self, groups: [u32; 3], block: [u32; 3], arguments: &[u8]) -> Variant {
        self.selector.variant(groups, block, arguments)
    }

    /// The variant in which every assumption holds.
    pub fn best_variant(&self) -> Variant {
        Variant::assuming(self.selector.assumptions.all() | SMALL)
    }

    /// The kernel for launches of this variant and block size: without the checks that cannot fail, and with
    /// 32-bit integers where they suffice. An index is only a `U32` in a region of less than 4 GiB.
    pub fn specialise(&self, variant: Variant, block: [u32; 3]) -> Kernel {
        let (mut kernel, mut plans) = (self.kernel.clone(), self.functions.iter());
        // Only the bits of the assumptions mean the same in a function's plan as in this one.
        let bits = variant.without_sizes();
        kernel.update_functions(|function| {
            let plan = plans.next().expect("each function has a plan");
            *function = plan.specialise_body(mem::take(function), bits, block);
        });
        self.specialise_body(kernel, variant, block)
    }

    fn specialise_body(&self, mut kernel: Kernel, variant: Variant, block: [u32; 3]) -> Kernel {
        let is_small = variant.assumptions & SMALL != 0;
        let input = |input| {
            if let Some(size) = self.selector.sizes.range(variant.sizes, input) {
                size
            } else if is_small {
                self.selector.smallness.range(input, block)
            } else {
                inputs::general(input, Some(block))
            }
        };
        let mut ranges = self.analysis.graph.evaluate(input);
        self.analysis.graph.confine(&mut ranges, self.selector.assumptions.granted(variant.assumptions));
        prune::run(&mut kernel, &self.analysis, &ranges);
        if is_small {
            offsets::run(&mut kernel, &self.analysis, &ranges);
        }
        narrow::run(&mut kernel, &self.analysis, &ranges, is_small);
        converge(&mut kernel, Licence::Free);
        loops::counters::separate(&mut kernel);
        if is_small && loops::versions::run(&mut kernel, input) {
            let analysis = analyse(&kernel, &mut |_, _| {});
            let ranges = analysis.graph.evaluate(input);
            prune::run(&mut kernel, &analysis, &ranges);
            narrow::run(&mut kernel, &analysis, &ranges, is_small);
            converge(&mut kernel, Licence::Free);
        }
        overshoot::run(&mut kernel, input);
        let trips = loops::whole::trips(&kernel, input);
        if variant.sizes != sizes::NONE && loops::pressure::is_high(&kernel, &trips) {
            return self.specialise(variant.without_sizes(), block);
        }
        // Each copy of a loop's body has ranges of its own, and often constants in its indices.
        let tighten = |kernel: &mut Kernel| {
            converge(kernel, Licence::Free);
            let analysis = analyse(kernel, &mut |_, _| {});
            let ranges = analysis.graph.evaluate(input);
            prune::run(kernel, &analysis, &ranges);
            if is_small {
                offsets::run(kernel, &analysis, &ranges);
            }
            converge(kernel, Licence::Free);
        };
        if loops::whole::run(&mut kernel, &trips) {
            tighten(&mut kernel);
        }
        if loops::run(&mut kernel) {
            tighten(&mut kernel);
        }
        dead::run(&mut kernel, Licence::Free);
        compact::run(&mut kernel);
        kernel
    }

    /// Whether it is certain that no element of the buffer that one block writes is touched by another.
    pub fn is_disjoint(&self, buffer: u32, groups: [u32; 3], block: [u32; 3], arguments: &[u8]) -> bool {
        super::disjoint::holds(&self.shapes, buffer, &Launch { groups, block, arguments })
    }
}
