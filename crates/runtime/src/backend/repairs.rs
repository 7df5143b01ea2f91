//! The library's routines for float operations that a driver gets wrong, as functions of the IR for the lowering to call.

use std::sync::OnceLock;

use isokern_compiler::front::{self, Hardware, Options};
use isokern_compiler::passes::{self, Variant};
use isokern_compiler::{Error, ir, on_deep_stack};

use crate::library::math::{double, f32_to_f64, f64_to_f32, single};
use crate::{Global, Kernel, kernel};

#[kernel]
fn for_inexact_rounding(x: &mut Global<f32>, y: &mut Global<f64>) {
    x[0] = single::sqrt(single::divide(x[0], x[1]));
    y[0] = double::sqrt(double::divide(y[0], y[1]));
}

/// A kernel in `strict` calls these too, and needs as much care against the driver's folding in them as in itself.
#[kernel(math = strict)]
fn for_flushed_subnormals(x: &mut Global<f32>, y: &mut Global<f64>) {
    use double::subnormals as wide;
    use single::subnormals as narrow;
    x[0] = narrow::floor(narrow::ceil(narrow::multiply(narrow::add(x[0], x[1]), f64_to_f32(y[2]))));
    y[0] = wide::floor(wide::ceil(wide::multiply(wide::add(y[0], y[1]), f32_to_f64(x[2]))));
}

/// Those for hardware whose `fma` rounds once, or twice, and that keeps subnormals, or does not.
///
/// # Errors
/// Only for a bug in the compiler.
pub fn repairs(fuses: bool, keeps_subnormals: bool) -> Result<&'static [ir::Kernel], Error> {
    type Routines = OnceLock<Result<Vec<ir::Kernel>, Error>>;
    static ROUTINES: [[Routines; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
    let routines = &ROUTINES[usize::from(fuses)][usize::from(keeps_subnormals)];
    routines.get_or_init(|| expand(fuses, keeps_subnormals)).as_deref().map_err(Clone::clone)
}

fn expand(fuses: bool, keeps_subnormals: bool) -> Result<Vec<ir::Kernel>, Error> {
    let hardware = Hardware { fuses, ..Hardware::default() };
    let functions = |caller: Kernel| {
        let options = Options { hardware, math: caller.math().unwrap_or_default(), ..Options::default() };
        let plan = passes::optimise(front::expand(caller.describe, &[], &options)?.kernel);
        Ok(plan.specialise(Variant::GENERAL, [1; 3]).functions)
    };
    on_deep_stack(|| {
        let mut routines = functions(for_inexact_rounding::kernel())?;
        if !keeps_subnormals {
            routines.extend(functions(for_flushed_subnormals::kernel())?);
        }
        Ok(routines)
    })
}
