//! One kernel for each function and precision, written as a user would call it.

use isokern::prelude::*;

use super::function::{Function, Precision};

macro_rules! evaluate_in {
    ($module:ident, $real:ident, $($variant:ident => $name:ident(|$x:ident, $y:ident, $z:ident| $body:expr);)*) => {
        mod $module {
            use super::*;

            $(
                #[kernel]
                fn $name(arguments: &[[$real; 3]], results: &mut Global<$real>) {
                    let i = get_global_id(0);
                    if i < results.len() {
                        let ($x, $y, $z) = (arguments[i][0], arguments[i][1], arguments[i][2]);
                        results[i] = $body;
                    }
                }
            )*

            pub fn evaluate(
                device: &Device,
                function: Function,
                arguments: &[[f64; 3]],
            ) -> isokern::Result<Vec<f64>> {
                let narrowed: Vec<_> = arguments.iter().map(|sample| sample.map(|x| x as $real)).collect();
                let arguments = device.upload(&narrowed)?;
                let mut results = device.zeros::<$real>(arguments.len())?;
                let grid = Grid::covering(arguments.len());
                match function {
                    $(Function::$variant => $name::launch(device, grid, &arguments, &mut results)?,)*
                }
                Ok(results.to_vec()?.into_iter().map(f64::from).collect())
            }
        }
    };
}

macro_rules! kernels {
    ($($table:tt)*) => {
        evaluate_in!(single, f32, $($table)*);
        evaluate_in!(double, f64, $($table)*);
    };
}

kernels! {
    Divide => divide(|x, y, _z| x / y);
    Remainder => remainder(|x, y, _z| x % y);
    Sqrt => sqrt(|x, _y, _z| x.sqrt());
    MulAdd => mul_add(|x, y, z| x.mul_add(y, z));
    Sin => sin(|x, _y, _z| x.sin());
    Cos => cos(|x, _y, _z| x.cos());
    Tan => tan(|x, _y, _z| x.tan());
    Asin => asin(|x, _y, _z| x.asin());
    Acos => acos(|x, _y, _z| x.acos());
    Atan => atan(|x, _y, _z| x.atan());
    Atan2 => atan2(|x, y, _z| x.atan2(y));
    Sinh => sinh(|x, _y, _z| x.sinh());
    Cosh => cosh(|x, _y, _z| x.cosh());
    Tanh => tanh(|x, _y, _z| x.tanh());
    Asinh => asinh(|x, _y, _z| x.asinh());
    Acosh => acosh(|x, _y, _z| x.acosh());
    Atanh => atanh(|x, _y, _z| x.atanh());
    Exp => exp(|x, _y, _z| x.exp());
    Exp2 => exp2(|x, _y, _z| x.exp2());
    ExpM1 => exp_m1(|x, _y, _z| x.exp_m1());
    Ln => ln(|x, _y, _z| x.ln());
    Log2 => log2(|x, _y, _z| x.log2());
    Log10 => log10(|x, _y, _z| x.log10());
    Ln1p => ln_1p(|x, _y, _z| x.ln_1p());
    Powf => powf(|x, y, _z| x.powf(y));
    Cbrt => cbrt(|x, _y, _z| x.cbrt());
    Hypot => hypot(|x, y, _z| x.hypot(y));
    Erf => erf(|x, _y, _z| isokern::erf(x));
    Erfc => erfc(|x, _y, _z| isokern::erfc(x));
    LnGamma => ln_gamma(|x, _y, _z| isokern::ln_gamma(x));
}

/// What `device` gives for each of `arguments`.
pub fn evaluate(
    device: &Device,
    function: Function,
    precision: Precision,
    arguments: &[[f64; 3]],
) -> isokern::Result<Vec<f64>> {
    match precision {
        Precision::Single => single::evaluate(device, function, arguments),
        Precision::Double => double::evaluate(device, function, arguments),
    }
}
