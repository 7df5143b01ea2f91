//! Calls of the functions that are not inlined.
//!
//! A function is a [`Kernel`] with an [`Interface`]. It has values, variables, labels and regions of its own, so
//! each pass can treat it as it treats a kernel. It has no barrier, warp operation or shared memory of its own,
//! and does not recur.

use std::{iter, mem};

use super::{Expr, FunctionId, Kernel, Operand, RegionId, Scalar, SiteId, Space, Statement, walk};

/// What a function takes and gives.
#[derive(Clone, Debug, Default, Hash)]
pub struct Interface {
    /// The type of each [`Expr::Parameter`].
    pub parameters: Vec<Scalar>,
    /// The type of each [`Statement::SetResult`].
    pub results: Vec<Scalar>,
    /// Those of its regions that stand for a call's [`Call::regions`]. Two may stand for the same memory.
    pub lent: Vec<RegionId>,
}

/// Runs a function. A fault in it ends the thread. It cannot reach the caller's variables, nor any memory
/// but `regions`.
#[derive(Clone, Debug, PartialEq, Hash)]
#[allow(missing_docs)]
pub struct Call {
    pub function: FunctionId,
    pub arguments: Vec<Operand>,
    /// Each is like an [`Address::region`](super::Address::region). The function may access any part of them,
    /// but reads and writes no reference there.
    pub regions: Vec<Operand>,
    pub effects: Effects,
    pub site: SiteId,
}

/// What a function may do besides computing its results, itself or through those that it calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Effects {
    pub faults: bool,
    /// It changes memory that it is lent.
    pub writes: bool,
    pub has_atomics: bool,
    pub prints: bool,
    pub fences: bool,
}

impl Effects {
    /// Those of a function.
    pub fn of(function: &Kernel) -> Self {
        let mut all = Self::default();
        walk::each(&function.body, &mut |statement| match statement {
            Statement::Check { .. } => all.faults = true,
            Statement::Store(address, ..) => {
                all.writes |= address.known_region().is_none_or(|it| function[it].space != Space::Local);
            }
            Statement::Let(_, Expr::Atomic(..)) => (all.writes, all.has_atomics) = (true, true),
            Statement::Print { .. } => all.prints = true,
            Statement::Fence(_) => all.fences = true,
            Statement::Call(Call { effects, .. }) => {
                all.faults |= effects.faults;
                all.writes |= effects.writes;
                all.has_atomics |= effects.has_atomics;
                all.prints |= effects.prints;
                all.fences |= effects.fences;
            }
            _ => {}
        });
        all
    }
}

impl Call {
    /// Those of its regions that are known at compile time. After `simplify`, that is all.
    pub fn known_regions(&self) -> impl Iterator<Item = RegionId> {
        self.regions.iter().filter_map(|region| Some(RegionId(region.constant()?.bits as u32)))
    }
}

impl Kernel {
    /// The regions that a function is lent. A kernel has none.
    pub fn lent(&self) -> &[RegionId] {
        self.interface.as_ref().map_or(&[], |interface| &interface.lent)
    }

    /// Its functions, each before its callers, and then itself.
    pub fn bodies(&self) -> impl Iterator<Item = &Self> {
        self.functions.iter().chain(iter::once(self))
    }

    /// Whether `test` holds for any statement, here or in a function.
    pub fn anywhere(&self, mut test: impl FnMut(&Statement) -> bool) -> bool {
        self.bodies().any(|body| body.any(&mut test))
    }

    /// Runs a pass on each function, which has the kernel's sites meanwhile.
    pub fn update_functions(&mut self, mut pass: impl FnMut(&mut Self)) {
        for function in &mut self.functions {
            mem::swap(&mut function.sites, &mut self.sites);
            pass(function);
            mem::swap(&mut function.sites, &mut self.sites);
        }
    }
}
