//! A kernel as a value.

pub(crate) mod fixed;

use std::fmt;

use isokern_compiler::front::{self, Fixed, Keeping, Options};
use isokern_compiler::ir;
use isokern_compiler::syntax::Describe;

use crate::MathMode;
use crate::native::entry::Threads;

/// What `#[kernel(…)]` says.
#[derive(Debug)]
#[doc(hidden)]
pub struct Declaration {
    pub name: &'static str,
    pub path: &'static str,
    pub block: Option<u32>,
    pub min_blocks: Option<u32>,
    pub math: Option<MathMode>,
}

/// One instantiation of a `#[kernel]` function, as `name::kernel()` gives it.
///
/// ```
/// use isokern::prelude::*;
/// use isokern::Target;
///
/// #[kernel]
/// fn clear<T: DeviceType + Default>(x: &mut Global<T>) {
///     x[get_global_id(0)] = T::default();
/// }
///
/// let kernel = clear::kernel::<f32>();
/// assert_eq!(kernel.name(), "clear");
/// # #[cfg(feature = "cuda")]
/// assert!(kernel.emit(Target::Cuda)?.contains("__global__"));
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Kernel {
    declaration: &'static Declaration,
    pub(crate) describe: Describe,
    pub(crate) native: fn(&Threads<'_>),
    /// What stands in for its `#[shared]` lengths where there is no launch.
    pub(crate) samples: &'static [Fixed],
}

#[doc(hidden)]
pub fn kernel(declaration: &'static Declaration, describe: Describe, native: fn(&Threads<'_>)) -> Kernel {
    Kernel { declaration, describe, native, samples: &[] }
}

/// Checks a `block` or a `min_blocks` at compile time.
pub const fn count(count: u64) -> u32 {
    assert!(count >= 1 && count <= u32::MAX as u64, "`block` and `min_blocks` must be positive");
    count as u32
}

impl Kernel {
    /// The name of its function.
    pub fn name(&self) -> &'static str {
        self.declaration.name
    }

    /// Its name after that of its module, as in `my_crate::fit::gather`. A tuning table knows it by this.
    pub fn path(&self) -> &'static str {
        self.declaration.path
    }

    /// Instantiations that share a key and their fixed arguments have the same code.
    pub(crate) fn key(&self) -> usize {
        self.describe as usize
    }

    pub(crate) fn block(&self) -> Option<u32> {
        self.declaration.block
    }

    pub(crate) fn min_blocks(&self) -> Option<u32> {
        self.declaration.min_blocks
    }

    pub(crate) fn math(&self) -> Option<ir::MathMode> {
        self.declaration.math.map(MathMode::in_ir)
    }

    #[cfg(any(feature = "cuda", feature = "hip", feature = "wgpu"))]
    pub(crate) fn outline(
        &self,
        fixed: &[Fixed],
        options: Options,
    ) -> Result<front::Outline, isokern_compiler::Error> {
        front::Outline::of(self.describe, fixed, as_tested(options))
    }

    pub(crate) fn expand(
        &self,
        fixed: &[Fixed],
        options: &Options,
    ) -> Result<ir::Kernel, isokern_compiler::Error> {
        self.expansion(fixed, options).map(|expansion| expansion.kernel)
    }

    pub(crate) fn expansion(
        &self,
        fixed: &[Fixed],
        options: &Options,
    ) -> Result<front::Expansion, isokern_compiler::Error> {
        front::expand(self.describe, fixed, &as_tested(*options))
    }
}

fn as_tested(options: Options) -> Options {
    let keeps_all = crate::base::environment::keeps_all_functions();
    if keeps_all { Options { keeping: Keeping::Everything, ..options } } else { options }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}
