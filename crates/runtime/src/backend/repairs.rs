//! The library's correctly rounded `/` and `sqrt`, as functions of the IR for the lowering to call.

use std::sync::LazyLock;

use isokern_compiler::front::{self, Hardware, Options};
use isokern_compiler::passes::{self, Variant};
use isokern_compiler::{Error, ir, on_deep_stack};

use crate::library::math::{double, single};
use crate::{Global, kernel};

#[kernel]
fn call_each(x: &mut Global<f32>, y: &mut Global<f64>) {
    x[0] = single::sqrt(single::divide(x[0], x[1]));
    y[0] = double::sqrt(double::divide(y[0], y[1]));
}

/// Those for hardware whose `fma` rounds once, or twice.
///
/// # Errors
/// Only for a bug in the compiler.
pub fn repairs(fuses: bool) -> Result<&'static [ir::Kernel], Error> {
    type Routines = LazyLock<Result<Vec<ir::Kernel>, Error>>;
    static ROUTINES: [Routines; 2] = [LazyLock::new(|| expand(false)), LazyLock::new(|| expand(true))];
    ROUTINES[usize::from(fuses)].as_deref().map_err(Clone::clone)
}

fn expand(fuses: bool) -> Result<Vec<ir::Kernel>, Error> {
    let options = Options { hardware: Hardware { fuses, ..Hardware::default() }, ..Options::default() };
    on_deep_stack(|| {
        let plan = passes::optimise(front::expand(call_each::kernel().describe, &[], &options)?.kernel);
        Ok(plan.specialise(Variant::GENERAL, [1; 3]).functions)
    })
}
