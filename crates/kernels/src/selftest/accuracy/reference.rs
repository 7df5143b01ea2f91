//! The true value of each function, and the error of a result against it.
//!
//! This shares no code with the routines that it tests. Nor does it call the host's C library, which `cpu`
//! may use.

use super::extended::Extended;
use super::function::{Function, Precision};
use super::series::{LN_2, atan2, exp, exp_m1, ln, ln_1p, sin_cos};
use super::special::{error_functions, ln_gamma};
use crate::selftest::exact;

/// What a function should give.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    /// These bits, or any NaN for a NaN.
    Exactly(f64),
    Near(Extended),
    /// To within the last places of 1, though it is smaller.
    Roughly(Extended),
}

impl Expected {
    pub fn of(function: Function, precision: Precision, arguments: [f64; 3]) -> Self {
        let host = on_host(function, precision, arguments);
        let [x, y, _] = arguments;
        let is_special = |argument: &f64| *argument == 0.0 || !argument.is_finite();
        let is_pole = host.is_infinite() && x.abs() == 1.0;
        if function.bound() == 0.0 || host.is_nan() || is_pole {
            Self::Exactly(host)
        } else if arguments[..function.arity()].iter().any(is_special) {
            if is_special(&host) || host.abs() == 1.0 { Self::Exactly(host) } else { Self::Near(host.into()) }
        } else {
            let truth = (precision == Precision::Double).then(|| extended(function, x, y)).flatten();
            let truth = truth.unwrap_or(host.into());
            // Between its poles, `ln_gamma` has zeros that no polynomial is centred on.
            let is_rough = function == Function::LnGamma && x < 0.0 && truth.exponent() < 0;
            if is_rough { Self::Roughly(truth) } else { Self::Near(truth) }
        }
    }

    /// In units of the last place of the true value. Infinite for a wrong sign or a wrong special value.
    pub fn error(self, result: f64, precision: Precision) -> f64 {
        let truth = match self {
            Self::Exactly(value) if value.to_bits() == result.to_bits() => return 0.0,
            Self::Exactly(value) if value.is_nan() && result.is_nan() => return 0.0,
            Self::Exactly(value) if value == 0.0 || !value.is_finite() => return f64::INFINITY,
            Self::Exactly(value) => value.into(),
            Self::Near(truth) => truth,
            Self::Roughly(truth) => {
                return (truth - result.into()).abs().times_power_of_two(precision.fraction_bits()).to_f64();
            }
        };
        if result.is_nan() || result.is_sign_negative() != truth.is_negative {
            return f64::INFINITY;
        }
        // Infinity counts as the power of two that follows the largest float.
        let top = precision.bias() + 1;
        let limited = |x: Extended| if x.exponent() >= top { Extended::new(false, 1, top) } else { x.abs() };
        let last_place = truth.exponent().clamp(2 - top, top - 1) - precision.fraction_bits();
        (limited(result.into()) - limited(truth)).abs().times_power_of_two(-last_place).to_f64()
    }
}

/// The result in `f64`. It defines the special values, and is precise enough as the reference for an `f32`.
fn on_host(function: Function, precision: Precision, [x, y, z]: [f64; 3]) -> f64 {
    match function {
        // For these two, an `f64` has enough bits that double rounding to `f32` is harmless.
        Function::Divide => precision.round(x / y),
        Function::Sqrt => precision.round(x.sqrt()),
        Function::MulAdd => exact::mul_add(x, y, z, precision),
        Function::Remainder => exact::remainder(x, y),
        Function::Sin => libm::sin(x),
        Function::Cos => libm::cos(x),
        Function::Tan => libm::tan(x),
        Function::Asin => libm::asin(x),
        Function::Acos => libm::acos(x),
        Function::Atan => libm::atan(x),
        Function::Atan2 => libm::atan2(x, y),
        Function::Sinh => libm::sinh(x),
        Function::Cosh => libm::cosh(x),
        Function::Tanh => libm::tanh(x),
        Function::Asinh => libm::asinh(x),
        // libm gives a number for some large negative arguments.
        Function::Acosh if x < 1.0 => f64::NAN,
        Function::Acosh => libm::acosh(x),
        Function::Atanh => libm::atanh(x),
        Function::Exp => libm::exp(x),
        Function::Exp2 => libm::exp2(x),
        Function::ExpM1 => libm::expm1(x),
        Function::Ln => libm::log(x),
        Function::Log2 => libm::log2(x),
        Function::Log10 => libm::log10(x),
        Function::Ln1p => libm::log1p(x),
        Function::Powf => libm::pow(x, y),
        Function::Cbrt => libm::cbrt(x),
        Function::Hypot => libm::hypot(x, y),
        Function::Erf => libm::erf(x),
        Function::Erfc => libm::erfc(x),
        Function::LnGamma => libm::lgamma(x),
    }
}

/// For finite arguments in the domain that are not zero. `None` where [`on_host`] is exact.
fn extended(function: Function, first: f64, second: f64) -> Option<Extended> {
    let (x, y, one) = (Extended::from(first), Extended::from(second), Extended::ONE);
    let (a, is_negative) = (x.abs(), x.is_negative);
    let half = |value: Extended| value.times_power_of_two(-1);
    Some(match function {
        Function::Divide | Function::Sqrt | Function::MulAdd | Function::Remainder => return None,
        Function::Sin => sin_cos(first).0,
        Function::Cos => sin_cos(first).1,
        Function::Tan => {
            let (sine, cosine) = sin_cos(first);
            sine / cosine
        }
        Function::Asin => atan2(x, ((one - x) * (one + x)).sqrt()),
        Function::Acos => atan2(((one - x) * (one + x)).sqrt(), x),
        Function::Atan => atan2(x, one),
        Function::Atan2 => atan2(x, y),
        Function::Sinh => half(exp_m1(x) - exp_m1(-x)),
        Function::Cosh => half(exp(x) + exp(-x)),
        Function::Tanh => {
            let growth = exp_m1(x + x);
            growth / (growth + one + one)
        }
        Function::Asinh => ln_1p(a + a * a / (one + (one + a * a).sqrt())).negated_if(is_negative),
        Function::Acosh => ln(x + ((x - one) * (x + one)).sqrt()),
        Function::Atanh => half(ln_1p(x) - ln_1p(-x)),
        Function::Exp => exp(x),
        Function::Exp2 => exp(x * *LN_2),
        Function::ExpM1 => exp_m1(x),
        Function::Ln => ln(x),
        Function::Log2 => ln(x) / *LN_2,
        Function::Log10 => ln(x) / ln(10.0.into()),
        Function::Ln1p => ln_1p(x),
        Function::Powf => exp(y * ln(a)).negated_if(is_negative && exact::remainder(second, 2.0) != 0.0),
        Function::Cbrt => exp(ln(a) / 3.0.into()).negated_if(is_negative),
        Function::Hypot => (x * x + y * y).sqrt(),
        Function::Erf => error_functions(first).0,
        Function::Erfc => error_functions(first).1,
        Function::LnGamma => ln_gamma(first)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_mpmath() {
        // The arguments, and the true value as a sum.
        let known = [
            (Function::Sin, 1e22, 0.0, -0.8522008497671888, -6.7806825896773284e-18),
            (Function::Cos, 5.319372648326541e255, 0.0, -4.687165924254628e-19, 4.3720557429382733e-36),
            (Function::Tan, -11.0, 0.0, 225.95084645419513, 1.2217000310482306e-14),
            (Function::Acos, -0.9, 0.0, 2.6905658417935308, 1.0215876553849407e-16),
            (Function::Atan2, 3.0, -7.0, 2.7367008673047097, 7.624751359499846e-17),
            (Function::Tanh, 0.001, 0.0, 0.0009999996666668, 1.7800613799166557e-20),
            (Function::Asinh, -1e308, 0.0, -709.889355822726, -4.1421622752547385e-14),
            (Function::Exp, 700.5, 0.0, 1.6721859620674984e304, 1.0957735777569338e288),
            (Function::Log10, 5e-324, 0.0, -323.3062153431158, 5.786761570804164e-15),
            (Function::Ln1p, -1e-09, 0.0, -1.0000000005000001e-09, 7.427230737157087e-26),
            (Function::Powf, 1.0001, 5000000.0, 1.3689396838354624e217, -1.0820211003326938e201),
            (Function::Cbrt, 10.0, 0.0, 2.154434690031884, -9.273902111110189e-17),
        ];
        let special = [
            (Function::Erf, -0.3, 0.0, -0.3286267594591274, -2.2908254446982777e-17),
            (Function::Erfc, 2.9, 0.0, 4.109787809945886e-05, 4.912754141041331e-22),
            (Function::Erfc, 3.0, 0.0, 2.209049699858544e-05, 1.5563377960343457e-22),
            (Function::Erfc, 20.0, 0.0, 5.395865611607901e-176, -2.4980975484348278e-192),
            (Function::LnGamma, 1.5, 0.0, -0.12078223763524522, -4.1797047492946264e-18),
            (Function::LnGamma, 2.0000000000000284, 0.0, 1.2016253523895452e-14, 3.0318252752743157e-31),
            (Function::LnGamma, 0.9999999990686774, 0.0, 5.375739798578573e-10, 5.117418190064823e-26),
            (Function::LnGamma, -30.25, 0.0, -74.02239745035548, 6.774528369563258e-15),
        ];
        for (function, x, y, high, low) in known.into_iter().chain(special) {
            let value = extended(function, x, y).unwrap();
            let error = (value - high.into() - low.into()) / value;
            let bits =
                if matches!(function, Function::Erf | Function::Erfc | Function::LnGamma) { 60 } else { 75 };
            assert!(error.exponent() < -bits, "{function:?} is off by 2^{}", error.exponent());
        }
    }

    #[test]
    fn wrong_results_have_their_error() {
        let error = |function, x, result| {
            Expected::of(function, Precision::Double, [x, 0.0, 0.0]).error(result, Precision::Double)
        };
        assert_eq!(error(Function::Cbrt, 27.0, 3.0 + 10.0 * f64::EPSILON).round(), 5.0);
        assert_eq!(error(Function::Sqrt, 9.0, 3_f64.next_up()), 1.0);
        assert_eq!(error(Function::Sin, f64::from_bits(100), 0.0).round(), 100.0);
        assert_eq!(error(Function::Exp, 1000.0, f64::INFINITY), 0.0);
        assert!(error(Function::Exp, 709.0, f64::INFINITY) > 1e15);
        assert_eq!(error(Function::Sin, -0.0, 0.0), f64::INFINITY);
        assert_eq!(error(Function::Ln, -1.0, 0.0), f64::INFINITY);
        assert_eq!(error(Function::Ln, 2.0, f64::NAN), f64::INFINITY);
    }
}
