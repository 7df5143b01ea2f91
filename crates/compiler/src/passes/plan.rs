//! Picks the form of a kernel that suits a launch.

use super::walk;
use crate::ir::{Builtin, Event, Expr, Kernel, Statement};

/// A set of assumptions about a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant(u64);

impl Variant {
    /// Assumes nothing.
    pub const GENERAL: Self = Self(0);
}

/// A kernel, and what a launch may promise about it.
#[derive(Debug)]
pub struct Plan {
    kernel: Kernel,
}

impl Plan {
    pub(super) fn new(kernel: Kernel) -> Self {
        Self { kernel }
    }

    /// The general form.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Assumptions that hold for this launch.
    pub fn variant(&self, _groups: [u32; 3], _block: [u32; 3], _arguments: &[u8]) -> Variant {
        Variant::GENERAL
    }

    /// Every assumption.
    pub fn best_variant(&self) -> Variant {
        Variant::GENERAL
    }

    /// The kernel for launches of this variant and block size.
    pub fn specialise(&self, _variant: Variant, block: [u32; 3]) -> Kernel {
        let mut kernel = self.kernel.clone();
        walk::each_mut(&mut kernel.body, &mut |statement| {
            if let Statement::Let(_, expr) = statement
                && let Expr::Builtin(Builtin::LocalSize(axis)) = *expr
            {
                let size = block[usize::from(axis)].into();
                *expr = Expr::Select(true.into(), size, size);
            }
        });
        kernel
    }

    /// Whether the variant leaves no index check on a buffer.
    pub fn is_in_range(&self, _variant: Variant) -> bool {
        !self.kernel.any(|statement| {
            matches!(statement, Statement::Check { site, .. } if matches!(
                self.kernel[*site].event,
                Event::IndexOutOfBounds { .. } | Event::RangeOutOfBounds { .. }
            ))
        })
    }

    /// Whether it is certain that no element of the buffer that one block writes is touched by another.
    pub fn is_disjoint(&self, _buffer: u32, groups: [u32; 3], _block: [u32; 3], _arguments: &[u8]) -> bool {
        groups == [1; 3]
    }
}
