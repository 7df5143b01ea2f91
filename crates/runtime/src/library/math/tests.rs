//! What the self-test cannot arrange on a real device: poor hardware guesses, and flushed subnormals.

use std::hint::black_box;

use half::{bf16, f16};

use super::*;

const SAMPLES: usize = 50_000;

/// Random words, a part of them with long runs of equal bits, which make ties and carries likely.
fn words() -> impl FnMut() -> u64 {
    let mut state = 0x1234_5678_9abc_def1_u64;
    let mut next = move || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state
    };
    move || match next() % 4 {
        0 => next(),
        runs => (0..2 * runs).fold(0, |word, _| word ^ (u64::MAX >> (next() % 64))),
    }
}

/// Runs `work` as a driver that flushes would: subnormal operands and results are zero.
#[cfg(target_arch = "x86_64")]
#[allow(deprecated)]
fn flushing<T>(work: impl FnOnce() -> T) -> T {
    use std::arch::x86_64::{_mm_getcsr, _mm_setcsr};
    const FLUSH_TO_ZERO_AND_DENORMALS_ARE_ZERO: u32 = 0x8040;
    // SAFETY: the mode belongs to this thread and is restored. Only `work` computes meanwhile, and
    // `black_box` keeps the compiler from moving or folding it.
    unsafe {
        let saved = _mm_getcsr();
        _mm_setcsr(saved | FLUSH_TO_ZERO_AND_DENORMALS_ARE_ZERO);
        let result = black_box(black_box(work)());
        _mm_setcsr(saved);
        result
    }
}

macro_rules! tests_of {
    ($name:ident, $module:ident, $real:ident, $bits:ident) => {
        mod $name {
            use super::super::$module::*;
            use super::*;

            fn samples() -> impl Iterator<Item = [$real; 3]> {
                let mut word = words();
                let mut value = move || match word() % 3 {
                    0 => (word() as i64 as f64 / (1_u64 << (50 + word() % 14)) as f64) as $real,
                    _ => $real::from_bits(word() as $bits),
                };
                (0..SAMPLES).map(move |_| [value(), value(), value()])
            }

            #[track_caller]
            fn assert_same(result: $real, expected: $real, what: &str, arguments: [$real; 3]) {
                let is_same =
                    result.to_bits() == expected.to_bits() || (result.is_nan() && expected.is_nan());
                assert!(is_same, "{what} of {arguments:?} is {result:?}, not {expected:?}");
            }

            #[test]
            fn repairs_are_exact_from_poor_guesses() {
                let mut word = words();
                let mut spoil = |x: $real| x * (1.0 + ((word() % 33) as $real - 16.0) / 8_388_608.0);
                let mut usual = 0;
                for sample @ [a, b, _] in samples() {
                    let guess = spoil(1.0 / repairs::mantissa_of(b));
                    assert_same(repairs::divide_from_guess(a, b, guess), a / b, "/", sample);
                    for b in [b, a.next_up(), 3.0] {
                        let (quotient, is_right) =
                            repairs::usual_quotient(a, b, spoil((1.0 / b as f32) as $real));
                        assert_same(if is_right { quotient } else { a / b }, a / b, "usual /", [a, b, b]);
                        usual += usize::from(is_right);
                    }
                    let (root, is_right) = repairs::usual_root(a, spoil((a as f32).sqrt().recip() as $real));
                    assert_same(if is_right { root } else { a.sqrt() }, a.sqrt(), "usual sqrt", sample);
                    usual += usize::from(is_right);
                    assert_same(remainder::fmod_from_guess(a, b, guess), a % b, "%", sample);
                    let root = spoil(repairs::radicand(a).sqrt());
                    assert_same(
                        repairs::sqrt_from_guess(a, root, spoil(1.0 / root)),
                        a.sqrt(),
                        "sqrt",
                        sample,
                    );
                }
                assert!(usual > SAMPLES, "only {usual} results took the usual way");
            }

            #[test]
            fn soft_fma_rounds_once() {
                for [a, b, c] in samples() {
                    for c in [c, -a * b, a * b * $real::EPSILON, (-a * b).next_up()] {
                        assert_same(fused::soft_fma(a, b, c), a.mul_add(b, c), "mul_add", [a, b, c]);
                    }
                }
            }

            #[test]
            fn results_that_are_floats_are_exact() {
                for n in 1..=200_u64 {
                    let x = n as $real;
                    assert_eq!(cbrt(-x * x * x), -x);
                    assert_eq!(hypot(3.0 * x, 4.0 * x), 5.0 * x);
                    assert_eq!(powf(x * x, 0.5), x);
                    for power in (1..24).filter(|&power| n.saturating_pow(power) < 1 << 24) {
                        assert_eq!(powf(x, power as $real), n.pow(power) as $real, "{n}^{power}");
                    }
                }
                let mut power = $real::from_bits(1);
                for exponent in $real::MIN_EXP - $real::MANTISSA_DIGITS as i32..$real::MAX_EXP {
                    assert_eq!((exp2(exponent as $real), log2(power)), (power, exponent as $real));
                    power *= 2.0;
                }
                for exponent in 0..=10 {
                    assert_eq!(log10(10_u64.pow(exponent) as $real), exponent as $real);
                }
            }

            #[test]
            #[cfg_attr(not(target_arch = "x86_64"), ignore = "sets the x86 flush mode")]
            fn flushing_changes_no_result() {
                #[cfg(target_arch = "x86_64")]
                {
                    assert_eq!(flushing(|| black_box($real::MIN_POSITIVE) * 0.5).to_bits(), 0);
                    let unary: [fn($real) -> $real; 24] = [
                        sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh, exp, exp2,
                        exp_m1, ln, log2, log10, ln_1p, cbrt, sqrt, erf, erfc, ln_gamma,
                    ];
                    let binary: [fn($real, $real) -> $real; 5] = [atan2, powf, hypot, fmod, divide];
                    for sample @ [a, b, c] in samples().step_by(4) {
                        let flushed = flushing(|| black_box(a).mul_add(b, c));
                        assert_same(fused::unflushed(a, b, c, flushed), a.mul_add(b, c), "mul_add", sample);
                        // Most of these pairs have a sum or a product near the subnormals.
                        let tiny = $real::from_bits(c.to_bits() >> (b.to_bits() % 16 + 3));
                        for (x, y) in
                            [(a, b), (tiny, a), (a, tiny / a), (-tiny, tiny * 1.5), (tiny, $real::INFINITY)]
                        {
                            let found = flushing(|| {
                                [
                                    subnormals::add(x, y),
                                    subnormals::multiply(x, y),
                                    subnormals::floor(x),
                                    subnormals::ceil(x),
                                ]
                            });
                            for (found, expected) in
                                found.into_iter().zip([x + y, x * y, x.floor(), x.ceil()])
                            {
                                assert_same(found, expected, "an operation", [x, y, 0.0]);
                            }
                        }
                        let all = || (unary.map(|f| f(a)), binary.map(|f| f(a, b)), fused::soft_fma(a, b, c));
                        let list =
                            |(u, b, t): ([$real; 24], [$real; 5], $real)| u.into_iter().chain(b).chain([t]);
                        for (index, (flushed, plain)) in list(flushing(all)).zip(list(all())).enumerate() {
                            assert_same(flushed, plain, &format!("routine {index}"), sample);
                        }
                    }
                }
            }
        }
    };
}

tests_of!(in_f32, single, f32, u32);
tests_of!(in_f64, double, f64, u64);

#[test]
fn narrow_floats_convert_as_in_half() {
    let mut word = words();
    for bits in 0..=u16::MAX {
        let (half, brain) = (f16::from_bits(bits).to_f32(), bf16::from_bits(bits).to_f32());
        assert_eq!(half_to_f32(bits).to_bits(), half.to_bits());
        assert_eq!(bf16_to_f32(bits).to_bits(), brain.to_bits());
        for near in [half, brain, half / 2.0] {
            let x = f32::from_bits(near.to_bits() ^ (word() as u32 & 0xffff));
            assert_eq!(f32_to_half(x), f16::from_f32(x).to_bits(), "{x:e}");
            assert_eq!(f32_to_bf16(x), bf16::from_f32(x).to_bits(), "{x:e}");
            for x in [f64::from_bits(f64::from(x).to_bits() ^ (word() >> 30)), f64::from_bits(word())] {
                assert_eq!(f64_to_half(x), f16::from_f32(x as f32).to_bits(), "{x:e}");
                assert_eq!(f64_to_bf16(x), bf16::from_f64(x).to_bits(), "{x:e}");
            }
        }
    }
}
