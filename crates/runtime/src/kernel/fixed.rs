//! Arguments that a kernel is compiled for: `#[specialize]` values and `#[shared]` lengths.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{PoisonError, RwLock};

use isokern_compiler::front::Fixed;

use super::Kernel;
use crate::reflect::Reflect;

/// One allocation for each kernel and set of values, whose address is the key of its programs.
static SEEN: RwLock<BTreeMap<usize, BTreeSet<&'static [Fixed]>>> = RwLock::new(BTreeMap::new());

/// What `#[specialize]` takes.
#[diagnostic::on_unimplemented(message = "`#[specialize]` takes a number or a `bool`, not a `{Self}`")]
pub trait Specializable: Reflect {}

macro_rules! specializable {
    ($($ty:ty)*) => { $(impl Specializable for $ty {})* };
}

specializable!(bool u8 i8 u16 i16 u32 i32 u64 i64 usize isize f32 f64);

#[doc(hidden)]
pub fn fixed<T: Specializable>(parameter: usize, value: &T) -> Fixed {
    Fixed { parameter, bits: T::__bits(value) }
}

/// `kernel`, for these values, of which there is at least one.
#[doc(hidden)]
pub fn specialize(kernel: Kernel, values: &[Fixed]) -> Kernel {
    let find = |seen: &BTreeMap<_, BTreeSet<&'static [Fixed]>>| {
        Some(*seen.get(&(kernel.describe as usize))?.get(values)?)
    };
    let known = find(&SEEN.read().unwrap_or_else(PoisonError::into_inner));
    let fixed = known.unwrap_or_else(|| {
        let mut seen = SEEN.write().unwrap_or_else(PoisonError::into_inner);
        let fixed = find(&seen).unwrap_or_else(|| Vec::leak(values.to_vec()));
        seen.entry(kernel.describe as usize).or_default().insert(fixed);
        fixed
    });
    Kernel { fixed, ..kernel }
}
