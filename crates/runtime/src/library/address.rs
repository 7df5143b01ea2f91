//! What `{:p}` shows in a kernel.

use std::fmt;

use isokern_compiler::syntax::{ADDRESS_SPACES, Intrinsic};

use crate::device;

#[device]
#[derive(Clone, Copy)]
pub struct Address((u32, u64));

impl fmt::Pointer for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (space, offset) = self.0;
        f.pad(&format!("{}+{offset:#x}", ADDRESS_SPACES.get(space as usize).unwrap_or(&"?")))
    }
}

/// `cpu` interprets a kernel that asks, since a native pointer knows nothing of its space.
#[device(__builtin)]
#[twin(Intrinsic::Address)]
fn locate<T: ?Sized>(_reference: &T) -> (u32, u64) {
    (u32::MAX, 0)
}

#[device(__builtin)]
pub fn address_of<T: ?Sized>(reference: &T) -> Address {
    Address(locate(reference))
}
