//! `fast` has no bound, but on ordinary numbers it is close, and it does not reorder sums.

use isokern::prelude::*;

use super::compiles;
use crate::support;

macro_rules! cases {
    ($($module:ident: $real:ident),*) => {$(
        mod $module {
            use super::*;

            const RESULTS: usize = 29;

            #[device]
            fn results(x: $real) -> [$real; RESULTS] {
                const ROUNDER: $real = 1.5 / $real::EPSILON;
                let (unit, large) = (x / 8.0, x + 1.5);
                [
                    large / x, x.sqrt(), large % 0.37, x.mul_add(x, 1.0), x.cbrt(), x.hypot(large),
                    x.sin(), x.cos(), x.tan(), unit.asin(), unit.acos(), x.atan(), x.atan2(-large),
                    x.sinh(), x.cosh(), x.tanh(), x.asinh(), large.acosh(), unit.atanh(),
                    x.exp(), x.exp2(), x.exp_m1(), large.ln(), large.log2(), large.log10(), x.ln_1p(), large.powf(x),
                    (large + ROUNDER) - ROUNDER, (large + ROUNDER) + -ROUNDER,
                ]
            }

            #[kernel(math = fast)]
            fn each(inputs: &[$real], outputs: &mut Global<[$real; RESULTS]>) {
                outputs[get_global_id(0)] = results(inputs[get_global_id(0)]);
            }

            #[test]
            fn every_device_is_close_to_the_host() -> isokern::Result<()> {
                let inputs = [0.7, 0.9, 1.0, 2.25, 3.0, 4.1, 5.5, 7.0];
                for device in support::devices() {
                    if stringify!($real) == "f64" && !support::has_f64(&device) {
                        continue;
                    }
                    let mut outputs = device.zeros(inputs.len())?;
                    each::launch(&device, Grid::new(1, inputs.len()), &device.upload(&inputs)?, &mut outputs)?;
                    for (found, x) in outputs.to_vec()?.into_iter().zip(inputs) {
                        for (i, (found, wanted)) in found.into_iter().zip(results(x)).enumerate() {
                            let is_close = (found / wanted - 1.0).abs() < 1e-3;
                            assert!(is_close, "{device}: result {i} of {x} is {found}, not {wanted}");
                        }
                    }
                }
                compiles(each::kernel());
                Ok(())
            }
        }
    )*};
}

cases!(of_f32: f32, of_f64: f64);
