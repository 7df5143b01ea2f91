//! Legalisation: passes that rewrite a kernel into the subset of the IR that the target runs with the IR's
//! meaning.
//!
//! Each pass keeps the kernel's meaning, and may emit anything that a later pass lowers.

mod atomic_places;
mod atomics;
mod attendance;
mod bits;
mod builtins;
mod bytes;
mod calls;
mod coarsen;
mod conversions;
mod divisions;
mod endless;
mod exits;
mod features;
mod floats;
mod fuse;
mod integers;
mod jumps;
mod long_division;
mod loop_caps;
mod loop_exits;
mod memory;
mod narrow;
mod negations;
mod nesting;
mod overlays;
mod pairs;
mod repairs;
mod reports;
mod rewrite;
mod rounding;
mod signed_tests;
mod size;
mod tables;
#[cfg(test)]
mod tests;
mod uniformity;
mod unused;
mod wide_loads;
mod wide_stores;

use self::calls::each_body;
use super::{Binding, Dialect, Target, WIDEST_ACCESS};
use crate::Error;
use crate::ir::{
    Access, Address, Builder, Event, Kernel, Location, MathMode, Operand, Region, RegionId, Scalar, Site,
    SiteId, Space, VariableId,
};
use crate::passes::checks;

/// A kernel that can be written out as it stands.
pub struct Legal {
    /// Each access in it has at most one term. Its stride is the size of what is accessed or, in a
    /// buffer, that of an aligned group of them.
    pub kernel: Kernel,
    /// Whether blocks are dispatched as one row of threads.
    pub is_flat: bool,
    /// The region that holds the argument block.
    pub arguments: RegionId,
    /// How many of the user's blocks each launched block runs.
    pub coarsening: u32,
    /// The site of the barrier in a block's vote, and of the load after it, which all threads agree on.
    pub vote_site: SiteId,
    fault_code: Option<VariableId>,
    records: RegionId,
    alarm: RegionId,
    tables: RegionId,
}

impl Legal {
    /// Whether an assignment in the kernel's own body is that of a failed check.
    pub fn notes_fault(&self, variable: VariableId, value: Operand) -> bool {
        let is_fault = value.constant().is_some_and(|state| state.bits >= attendance::FAULTED.into());
        self.fault_code == Some(variable) && is_fault
    }

    /// Whether it deals with the lanes of a warp.
    pub fn uses_warps(&self) -> bool {
        self.kernel.anywhere(features::needs_warps)
    }

    /// How deep its branches and loops nest, in any one function.
    pub fn depth(&self) -> usize {
        self.kernel.bodies().map(|body| nesting::height(&body.body)).max().unwrap_or(0)
    }

    /// What the host binds for a region, if anything.
    pub fn binding(&self, region: RegionId) -> Option<Binding> {
        match self.kernel[region].space {
            _ if region == self.records => Some(Binding::Records),
            _ if region == self.alarm => Some(Binding::Alarm),
            _ if region == self.tables => Some(Binding::Tables),
            Space::Arguments => Some(Binding::Arguments),
            Space::Buffer(number) => {
                let (_, buffer) = self.kernel.signature.buffers().nth(number as usize)?;
                Some(Binding::Buffer { number, writable: buffer.access != Access::Read })
            }
            Space::Shared | Space::Local | Space::Lent | Space::Table(_) => None,
        }
    }
}

/// What all passes share.
struct Context {
    target: Target,
    is_flat: bool,
    has_functions: bool,
    arguments: RegionId,
    records: RegionId,
    alarm: RegionId,
    tables: RegionId,
    /// The site of statements that have none in the user's source.
    site: SiteId,
    /// The site of the canary loops in `loop_caps`. It marks them as uniform.
    canary_site: SiteId,
    vote_site: SiteId,
}

impl Context {
    fn new(kernel: &mut Kernel, target: &Target) -> Self {
        let buffers = kernel.signature.buffers().count() as u32;
        let size = kernel.signature.size();
        let unknown = Location { file: "", line: 0 };
        let location = kernel.sites.first().map_or(unknown, |site| site.location);
        let site = Site { location, function: kernel.name, event: Event::None };
        let mut add = |name, space, size, align| kernel.add_region(Region::new(name, space, size, align));
        Self {
            target: *target,
            arguments: add("arguments", Space::Arguments, size, 8),
            records: add("records", Space::Buffer(buffers), 4, 4),
            alarm: add("alarm", Space::Buffer(buffers + 1), 4, 4),
            tables: add("tables", Space::Table([].into()), 0, WIDEST_ACCESS),
            // Vulkan only assigns threads to lanes in order within one row of a block.
            is_flat: target.dialect == Dialect::Wgsl && kernel.anywhere(features::needs_warps),
            has_functions: !kernel.functions.is_empty(),
            site: kernel.add_site(site.clone()),
            canary_site: kernel.add_site(site.clone()),
            vote_site: kernel.add_site(site),
        }
    }

    fn is_wgsl(&self) -> bool {
        self.target.dialect == Dialect::Wgsl
    }

    /// Reads a word of the argument block.
    fn argument(&self, b: &mut Builder, offset: u64) -> Operand {
        b.load(Scalar::U32, Address::of(self.arguments).plus(offset), self.site)
    }
}

fn computes_in_words(target: &Target) -> bool {
    !target.features.int64 || target.quirks.miscompiles_int64
}

/// Runs every pass that the target needs.
pub fn run(mut kernel: Kernel, target: &Target) -> Result<Legal, Error> {
    size::check(&kernel)?;
    kernel = calls::run(kernel, computes_in_words(target))?;
    kernel = each_body(kernel, |mut body| {
        body = unused::run(exits::run(body));
        features::check(&body, target).map(|()| body)
    })?;
    if target.aligned {
        let buffers = kernel.regions.iter_mut().filter(|region| matches!(region.space, Space::Buffer(_)));
        buffers.for_each(|region| region.align = region.align.max(WIDEST_ACCESS));
    }
    let context = &Context::new(&mut kernel, target);

    kernel = atomic_places::run(kernel, context)?;
    let (mut coarsening, mut fault_code) = (1, None);
    kernel = each_body(kernel, |body| before_memory(body, context, &mut coarsening, &mut fault_code))?;
    if context.is_wgsl() {
        kernel = tables::run(kernel, context);
    }
    kernel = memory::run(kernel, context)?;
    kernel = repairs::run(kernel, context)?;
    let has_doubles = kernel.bodies().any(|body| body.values.contains(&Scalar::F64));
    kernel = each_body(kernel, |body| Ok(after_memory(body, context, has_doubles)))?;
    nesting::check(&kernel, context)?;

    let &Context { is_flat, arguments, vote_site, records, alarm, tables, .. } = context;
    Ok(Legal { kernel, is_flat, arguments, coarsening, vote_site, fault_code, records, alarm, tables })
}

/// The passes whose accesses `memory` must see, in all bodies, before it lays out a region.
fn before_memory(
    mut kernel: Kernel,
    context: &Context,
    coarsening: &mut u32,
    fault_code: &mut Option<VariableId>,
) -> Result<Kernel, Error> {
    kernel = nesting::run(kernel);
    kernel = endless::run(kernel, context);
    kernel = atomics::run(kernel, context);
    if computes_in_words(&context.target) {
        kernel = long_division::run(kernel, context);
    }
    let coarsened = coarsen::Coarsened::prepare(&mut kernel, context);
    *coarsening = coarsened.as_ref().map_or(1, coarsen::Coarsened::blocks);
    // A coarsened kernel has its loads together already.
    if coarsened.is_none() {
        kernel = checks::merge(kernel);
    }
    let (mut kernel, code) = reports::run(kernel, context)?;
    // Coarsening gives each block variables of its own.
    *fault_code = coarsened.is_none().then_some(code);
    if let Some(coarsened) = coarsened {
        kernel = coarsened.finish(kernel, context);
    }
    kernel = builtins::run(kernel, context);
    Ok(if context.is_wgsl() {
        wide_loads::run(kernel)
    } else {
        wide_stores::run(wide_loads::run(overlays::run(kernel)))
    })
}

fn after_memory(mut kernel: Kernel, context: &Context, has_doubles: bool) -> Kernel {
    let quirks = context.target.quirks;
    if context.is_wgsl() && kernel.math == MathMode::Precise && !quirks.flushes_in_fma {
        kernel = fuse::run(kernel);
    }
    kernel = conversions::run(kernel, context);
    kernel = bits::run(kernel, context);
    kernel = narrow::run(kernel);
    if context.target.dialect == Dialect::Cuda {
        kernel = divisions::run(kernel);
    }
    if quirks.misrounds_f64 {
        kernel = rounding::run(kernel);
    }
    if context.is_wgsl() {
        kernel = floats::hide_results(kernel, context);
    }
    if quirks.tests_bits_as_floats {
        kernel = floats::hide_bits(kernel, context);
    }
    if computes_in_words(&context.target) {
        kernel = pairs::run(kernel, context);
    }
    if quirks.loses_byte_swaps && has_doubles {
        kernel = bytes::run(kernel, context);
    }
    kernel = integers::run(kernel, context);
    if quirks.assumes_abs_never_wraps {
        kernel = negations::run(kernel, context);
    }
    if quirks.confuses_signed_tests {
        kernel = signed_tests::run(kernel, context);
    }
    if context.is_wgsl() {
        kernel = floats::hide_constants(kernel, context);
    }
    kernel = unused::run(kernel);
    if context.is_wgsl() {
        kernel = jumps::run(kernel, context);
    }
    kernel
}
