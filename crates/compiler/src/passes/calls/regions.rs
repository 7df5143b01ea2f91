//! Tells each function which regions it is lent, and simplifies it.
//!
//! A GPU's languages have no pointer that may lead into any kind of memory. So a function is copied for each
//! combination of buffers, tables and shared arrays that its calls give it. Locals of one size share a copy.
//!
//! ```text
//! call 0(; @x)                  call 0(; @x)      function 0: @0 is Buffer(0)
//! call 0(; @y)             ─▶   call 1(; @y)      function 1: @0 is Buffer(1)
//! ```

use std::mem;

use rustc_hash::FxHashMap;

use crate::ir::{
    Address, Block, Call, Constant, Expr, FunctionId, Kernel, Operand, Region, RegionId, Space, Statement,
    walk,
};
use crate::passes::cleanup::compact;
use crate::passes::memory::resolve::admits;
use crate::passes::{Licence, converge};

/// What a copy of a function knows about a region that it is lent.
#[derive(PartialEq, Eq, Hash)]
struct Loan {
    space: Space,
    size: u64,
    align: u64,
    overlay_word: Option<u64>,
    /// For shared memory, its id in the kernel.
    origin: Option<RegionId>,
    /// For a local that the call lends more than once, the place of its first loan.
    same_as: Option<usize>,
}

struct Binder {
    originals: Vec<Kernel>,
    copies: Vec<Kernel>,
    ids: FxHashMap<(FunctionId, Vec<Loan>), FunctionId>,
}

/// Every call in the kernel's own body must have constant regions.
pub fn bind(kernel: &mut Kernel) {
    if kernel.functions.is_empty() {
        return;
    }
    let originals = mem::take(&mut kernel.functions);
    let mut binder = Binder { originals, copies: Vec::new(), ids: FxHashMap::default() };
    binder.calls_of(kernel, &Some);
    kernel.functions = binder.copies;
}

impl Binder {
    fn calls_of(&mut self, caller: &mut Kernel, origin: &dyn Fn(RegionId) -> Option<RegionId>) {
        let mut body = mem::take(&mut caller.body);
        self.block(caller, &mut body, origin);
        caller.body = body;
    }

    fn block(
        &mut self,
        caller: &mut Kernel,
        block: &mut Block,
        origin: &dyn Fn(RegionId) -> Option<RegionId>,
    ) {
        let mut latest = FunctionId(0);
        for statement in block {
            match statement {
                Statement::Call(call) => {
                    latest = self.copy_for(call, caller, origin);
                    call.function = latest;
                }
                Statement::Let(_, Expr::Returned(function, _)) => *function = latest,
                other => walk::inner_mut(other, |inner| self.block(caller, inner, origin)),
            }
        }
    }

    fn copy_for(
        &mut self,
        call: &Call,
        caller: &mut Kernel,
        origin: &dyn Fn(RegionId) -> Option<RegionId>,
    ) -> FunctionId {
        let regions = Vec::from_iter(call.known_regions().map(|id| match &caller[id] {
            local @ Region { space: Space::Local, .. } => Region { space: Space::Lent, ..local.clone() },
            other => other.clone(),
        }));
        let origins = call.known_regions().map(|id| origin(id).filter(|_| caller[id].space == Space::Shared));
        let origins = Vec::from_iter(origins);
        let repeats = Vec::from_iter(call.known_regions().enumerate().map(|(place, id)| {
            call.known_regions().take(place).position(|it| it == id && regions[place].space == Space::Lent)
        }));
        let loans = regions.iter().zip(&origins).zip(&repeats).map(|((region, &origin), &same_as)| Loan {
            space: region.space.clone(),
            size: region.size,
            align: region.align,
            overlay_word: region.shape.overlay_word(),
            origin,
            same_as,
        });
        let key = (call.function, loans.collect());
        if let Some(&known) = self.ids.get(&key) {
            return known;
        }

        let mut function = self.originals[call.function.0 as usize].clone();
        for (id, region) in function.lent().to_vec().into_iter().zip(regions) {
            function.regions[id.0 as usize] = region;
        }
        mem::swap(&mut function.sites, &mut caller.sites);
        let mut body = mem::take(&mut function.body);
        drop_impossible(&function, &mut body);
        function.body = body;
        converge(&mut function, Licence::Observed);
        compact::run(&mut function);
        use_first_loans(&mut function, &repeats);
        let origins: FxHashMap<_, _> = function.lent().iter().copied().zip(origins).collect();
        self.calls_of(&mut function, &|id| *origins.get(&id)?);
        mem::swap(&mut function.sites, &mut caller.sites);

        let id = FunctionId(self.copies.len() as u32);
        self.copies.push(function);
        self.ids.insert(key, id);
        id
    }
}

/// Reaches each local through one loan only, since WGSL forbids a function to use two pointers to one variable.
fn use_first_loans(function: &mut Kernel, repeats: &[Option<usize>]) {
    let lent = Vec::from_iter(function.lent().iter().map(|&id| Address::of(id).region));
    let redirect = |region: &mut Operand| {
        let first = lent.iter().position(|it| it == region).and_then(|place| repeats[place]);
        *region = first.map_or(*region, |first| lent[first]);
    };
    walk::each_mut(&mut function.body, &mut |statement| match statement {
        Statement::Call(call) => call.regions.iter_mut().for_each(redirect),
        other => walk::address_mut(other).into_iter().for_each(|address| redirect(&mut address.region)),
    });
}

/// A reference that is absent, or a false candidate of the points-to analysis, lends a region that the function
/// never reaches. Its accesses must still compile.
fn drop_impossible(function: &Kernel, block: &mut Block) {
    block.retain_mut(|statement| {
        walk::inner_mut(statement, |inner| drop_impossible(function, inner));
        let region = walk::address(statement).and_then(|address| address.known_region());
        if region
            .is_none_or(|region| !function.lent().contains(&region) || admits(function, region, statement))
        {
            return true;
        }
        let Statement::Let(value, expr) = statement else { return false };
        *expr = walk::copy_of(Constant::new(function[*value], 0).into());
        true
    });
}
