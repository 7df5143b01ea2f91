//! The arguments that each function is tried on. They come from exact operations alone, so they are
//! the same on every host.

use std::f64::consts::{FRAC_PI_2, LN_2};

use super::extended::power_of_two;
use super::function::{Function, Precision};
use crate::selftest::exact;

/// Every combination of special values, then `count` seeded samples. Unused arguments are zero.
pub fn arguments(function: Function, precision: Precision, count: usize) -> Vec<[f64; 3]> {
    let specials = special_values(precision, function.arity());
    let mut all = vec![[0.0; 3]];
    for position in 0..function.arity() {
        let with = |mut sample: [f64; 3], value| {
            sample[position] = value;
            sample
        };
        all = all.iter().flat_map(|&sample| specials.iter().map(move |&value| with(sample, value))).collect();
    }
    let mut random = Random { state: function as u64, precision };
    all.extend((0..count).map(|_| random.sample(function)));
    all.into_iter().map(|sample| sample.map(|value| precision.round(value))).collect()
}

/// Fewer for more arguments, since they are combined.
fn special_values(precision: Precision, arity: usize) -> Vec<f64> {
    let epsilon = power_of_two(-precision.fraction_bits());
    let least_normal = power_of_two(1 - precision.bias());
    let largest = power_of_two(precision.bias()) * (2.0 - epsilon);
    let mut values = vec![0.0, f64::INFINITY, 1.0, largest, least_normal * epsilon];
    if arity < 3 {
        values.extend([
            0.5,
            2.0,
            3.0,
            1.0 + epsilon,
            1.0 - epsilon / 2.0,
            1.0 / epsilon + 1.0,
            2.0 / epsilon,
        ]);
        values.extend([least_normal, least_normal * (1.0 - epsilon)]);
    }
    if arity < 2 {
        // The float that lies nearest to a multiple of π / 2.
        let hardest_angle =
            precision.choose(16_367_173.0 * power_of_two(72), 6_381_956_970_095_103.0 * power_of_two(797));
        values.extend([hardest_angle, FRAC_PI_2, 2.0 * FRAC_PI_2, 10.0, 1e22]);
    }
    values.into_iter().flat_map(|value| [value, -value]).chain([f64::NAN]).collect()
}

/// SplitMix64's output function.
pub fn scramble(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

struct Random {
    state: u64,
    precision: Precision,
}

impl Random {
    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        scramble(self.state)
    }

    fn below(&mut self, limit: i32) -> i32 {
        (self.next() % limit as u64) as i32
    }

    /// Uniform between `-limit` and `limit`.
    fn within(&mut self, limit: f64) -> f64 {
        self.next() as i64 as f64 * power_of_two(-63) * limit
    }

    /// Between -1 and 1, with an exponent that is spread over about as many values as the significand has
    /// bits.
    fn small(&mut self) -> f64 {
        let exponent = self.below(self.precision.fraction_bits() + 4);
        self.within(power_of_two(-exponent))
    }

    fn value(&mut self) -> f64 {
        let (bias, fraction_bits) = (self.precision.bias(), self.precision.fraction_bits());
        let value = match self.below(12) {
            0 | 1 => {
                let bits = self.next();
                self.precision.choose(f32::from_bits(bits as u32).into(), f64::from_bits(bits))
            }
            2 | 3 => self.within(1.0),
            4 => self.within(4.0),
            5 => self.within(f64::from(bias + fraction_bits + 4)),
            6 => self.small(),
            7 => 1.0 / self.small(),
            8 => self.within(1.0).signum() + self.small(),
            9 => exact::round(1.0 / self.small()) * FRAC_PI_2,
            10 => self.small() * power_of_two(4 - bias),
            // Where the exponentials overflow, and where they become subnormal.
            _ => self.within(1.0).signum() * f64::from(bias) * LN_2 + self.within(2.0),
        };
        self.precision.round(value)
    }

    fn sample(&mut self, function: Function) -> [f64; 3] {
        let (x, y, z) = (self.value(), self.value(), self.value());
        match (function, self.below(4)) {
            (Function::Sqrt | Function::Ln | Function::Log2 | Function::Log10, 1..) => [x.abs(), 0.0, 0.0],
            (Function::Acosh, 1..) => [1.0 + x.abs(), 0.0, 0.0],
            (Function::Erfc | Function::LnGamma, 1) => [self.within(30.0), 0.0, 0.0],
            // Beside the zeros and the poles.
            (Function::LnGamma, 2) => [exact::round(self.within(6.0)) + self.small(), 0.0, 0.0],
            (Function::Powf, 1) => [x, exact::round(self.within(40.0)), 0.0],
            (Function::Powf, 2..) => {
                // Spreads the results over the whole range, where the logarithm's error counts most.
                let rough_log2 = (x.abs().to_bits() as i64 - 1_f64.to_bits() as i64) as f64 * f64::EPSILON;
                [x.abs(), self.within(1.1 * f64::from(self.precision.bias())) / rough_log2, 0.0]
            }
            (Function::MulAdd, 1) => [x, y, -x * y],
            (Function::MulAdd, 2) => [x, y, x * y * self.small()],
            (Function::MulAdd, _) => [x, y, z],
            (_, 1) if function.arity() == 2 => [x, x * self.within(2.0), 0.0],
            _ if function.arity() == 2 => [x, y, 0.0],
            _ => [x, 0.0, 0.0],
        }
    }
}
