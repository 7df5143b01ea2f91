//! Arguments that a kernel is compiled for: `#[specialize]` values and `#[shared]` lengths.

use isokern_compiler::front::Fixed;

use super::Kernel;
use crate::reflect::Reflect;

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

/// `kernel`, with the lengths that its `#[shared]` parameters have outside any launch.
#[doc(hidden)]
pub fn with_samples(kernel: Kernel, samples: &'static [Fixed]) -> Kernel {
    Kernel { samples, ..kernel }
}
