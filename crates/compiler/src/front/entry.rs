//! Expands the body of a kernel.

use std::mem;

use super::state::{Expander, Stop};
use super::{Expansion, Fixed};
use crate::ir::{Kernel, Location, Need, Space};
use crate::syntax::{Describe, Twin};
use crate::{Error, passes};

/// As on CUDA, for any one local.
const MAX_LOCAL_BYTES: u64 = 512 << 10;

impl Expander {
    /// A kernel that needs only part of a struct of buffers is expanded again, as if it took no more than that.
    pub fn kernel(mut self, describe: Describe, fixed: &[Fixed]) -> Result<Expansion, Error> {
        let whole = self.with_functions(describe, fixed, &[])?;
        passes::needs(&whole.kernel).map_or(Ok(whole), |needs| self.with_functions(describe, fixed, &needs))
    }

    pub fn entry(&mut self, describe: Describe, fixed: &[Fixed], needs: &[Need]) -> Result<Expansion, Error> {
        let twin = self.twin(describe);
        let Twin::Function(function, ..) = &*twin else { unreachable!("a kernel is a function") };
        self.ir.kernel.name = function.name;
        self.ir.kernel.math = self.options.math;
        let location = Location { file: function.file, line: function.line };
        self.origin = (location, function.name);
        let ended = self.parameters(&twin, fixed, needs).and_then(|arguments| self.call(describe, arguments));
        // A value is made in a temporary before it has a name.
        let functions = self.take_functions();
        let kernel = Kernel { functions, ..mem::take(&mut self.ir).finish() };
        let locals = kernel.bodies().flat_map(|body| &body.regions).filter(|it| it.space == Space::Local);
        let too_large = locals.filter(|it| it.size > MAX_LOCAL_BYTES).map(|it| (it.name, it.size)).last();
        match (ended, too_large) {
            (Err(Stop::Failed(error)), _) => Err(error),
            (_, Some((name, size))) => Err(Error::Unsupported {
                location,
                reason: format!(
                    "`{name}` has {size} bytes, and a local may have {MAX_LOCAL_BYTES}: use a buffer"
                ),
            }),
            _ => Ok(Expansion {
                kernel,
                location,
                needs_ir: self.needs_ir,
                sees_block_width: self.sees_block_width,
                operator_asks_position: self.operators.1,
                borrowed_buffers: mem::take(&mut self.borrowed_buffers),
            }),
        }
    }
}
