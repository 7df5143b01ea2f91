#!/usr/bin/env python3
"""Derives the constants and polynomials of isokern's math routines, and writes them as Rust.

Each polynomial is a minimax fit, found by Lawson's reweighted least squares, of the least degree
that meets its tolerance. Its coefficients are rounded one at a time, and the rest are fitted again
after each, so that later ones make up for the rounding of earlier ones.

Needs mpmath. With --check it writes nothing, and fails if a committed file differs.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from mpmath import mp  # type: ignore[import-untyped]

Number: TypeAlias = Any  # mpmath has no type annotations.

MATH = Path(__file__).resolve().parent.parent / "crates/runtime/src/library/math"
NODES = 200
LAWSON_ROUNDS = 12
MOST_TERMS = 32
ERFC_PIVOT = 3


@dataclass(frozen=True)
class Format:
    """A binary float format, and the module that holds its routines."""

    module: str
    name: str
    width: int
    precision: int

    @property
    def bias(self) -> int:
        return (1 << (self.width - self.precision - 1)) - 1

    @property
    def erfc_limit(self) -> Number:
        """From here on, `erfc` rounds to zero."""
        return mp.ceil(mp.sqrt((self.bias + self.precision) * mp.ln2))

    def round(self, value: Number, bits: int | None = None) -> Number:
        with mp.workprec(bits or self.precision):
            return +value

    def literal(self, value: Number) -> str:
        """The shortest decimal that reads back as the rounded value."""
        rounded = self.round(value)
        decimals = (mp.nstr(rounded, digits, min_fixed=-3, max_fixed=5) for digits in range(1, 18))
        return str(next(text for text in decimals if self.round(mp.mpf(text)) == rounded))


@dataclass(frozen=True)
class Fit:
    """A polynomial to find. `weight` turns its error into the relative error of the routine."""

    name: str
    meaning: str
    interval: tuple[Number, Number]
    target: Callable[[Number], Number]
    weight: Callable[[Number], Number]
    tolerance: Number


def series_tail(function: Callable[[Number], Number]) -> Callable[[Number], Number]:
    """For an odd f(x) = x + x^3 p(x^2), the function p."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def fits(form: Format) -> Iterator[Fit]:
    ulp = mp.ldexp(1, -form.precision)
    # A rounded quotient can leave the reduced argument slightly outside the ideal interval.
    half_ln_2 = mp.ln2 / 2 * mp.mpf("1.001")
    octant = mp.pi / 4 * mp.mpf("1.02")
    root_2 = mp.sqrt(2)

    def odd(name: str, function: Callable[[Number], Number], limit: Number, tolerance: Number) -> Fit:
        tail = series_tail(function)
        meaning = f"`({name}(x) - x) / x³`, of `x²`"
        return Fit(f"{name}_tail", meaning, (0, limit**2), tail, lambda z: z / (1 + z * tail(z)), tolerance)

    yield odd("sin", mp.sin, octant, ulp / 4)
    yield Fit(
        "cos_tail",
        "`(cos(x) - 1) / x²`, of `x²`",
        (0, octant**2),
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.cos(mp.sqrt(z)),
        ulp / 4,
    )
    yield odd("asin", mp.asin, mp.mpf("0.5"), ulp / 4)
    yield odd("atan", mp.atan, mp.mpf(1), ulp / 2)
    yield odd("sinh", mp.sinh, half_ln_2, ulp / 4)
    yield Fit(
        "cosh_tail",
        "`(cosh(x) - 1) / x²`, of `x²`",
        (0, half_ln_2**2),
        lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z,
        lambda z: z,
        ulp / 4,
    )
    yield Fit(
        "exp_tail",
        "`(exp(x) - 1 - x) / x²`",
        (-half_ln_2, half_ln_2),
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / abs(mp.expm1(x)),
        ulp / 3,
    )
    yield Fit(
        "exp2_tail",
        "`(exp2(x) - 1) / x`",
        (mp.mpf("-0.5"), mp.mpf("0.5")),
        lambda x: mp.expm1(x * mp.ln2) / x,
        lambda x: abs(x) / 2**x,
        ulp / 3,
    )
    yield Fit(
        "ln_tail",
        "`(ln(1 + x) - x) / x²`",
        (root_2 / 2 - 1, root_2 - 1),
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / abs(mp.log1p(x)),
        ulp / 3,
    )
    # `powf` multiplies this error by as much as the logarithm of the largest float.
    yield Fit(
        "atanh_tail",
        "`(2 atanh(x) - 2x - 2x³ / 3) / x⁵`, of `x²`",
        (0, ((root_2 - 1) / (root_2 + 1)) ** 2),
        lambda z: 2 * (series_tail(mp.atanh)(z) - mp.mpf(1) / 3) / z,
        lambda z: z**2 / 2,
        ulp / form.bias / 2,
    )
    yield Fit("inverse_cbrt", "`1 / cbrt(x)`", (1, 2), lambda x: 1 / mp.cbrt(x), mp.cbrt, mp.ldexp(1, -17))
    yield from special_fits(form, ulp)


def special_fits(form: Format, ulp: Number) -> Iterator[Fit]:
    half = mp.mpf("0.5")

    def relative(name: str, meaning: str, ends: tuple[Number, Number], f: Callable[[Number], Number]) -> Fit:
        return Fit(name, meaning, ends, f, lambda x: 1 / abs(f(x)), ulp)

    def erfc_factor(q: Number) -> Number:
        a = ERFC_PIVOT * (1 + q) / (1 - q)
        return (1 + 2 * a) * mp.exp(a**2) * mp.erfc(a)

    def stirling_tail(w: Number) -> Number:
        x = 1 / mp.sqrt(w)
        return x * (mp.loggamma(x) - (x - half) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    yield Fit(
        "erf_tail",
        "`erf(x) / x - 1`, of `x²`",
        (0, half**2),
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda _: 1,
        ulp / 4,
    )
    low, high = ((a - ERFC_PIVOT) / (a + ERFC_PIVOT) for a in (half, form.erfc_limit))
    meaning = "`(1 + 2x) exp(x²) erfc(x)`, of `(x - ERFC_PIVOT) / (x + ERFC_PIVOT)`"
    yield relative("erfc_factor", meaning, (low, high), erfc_factor)
    yield relative("ln_gamma_near_1", "`ln Γ(1 + x) / x`", (-half, half), lambda x: mp.loggamma(1 + x) / x)
    yield relative("ln_gamma_near_2", "`ln Γ(2 + x) / x`", (-half, half), lambda x: mp.loggamma(2 + x) / x)
    yield Fit(
        "stirling_tail",
        "`x (ln Γ(x) - (x - 1/2) ln x + x - ln √(2π))`, of `1 / x²`",
        (0, mp.mpf(1) / 64),
        stirling_tail,
        lambda w: mp.sqrt(w) / mp.loggamma(1 / mp.sqrt(w)),
        ulp / 8,
    )


def solve(fit: Fit, terms: int, form: Format) -> tuple[list[Number], Number]:
    """The rounded coefficients, lowest first, and their worst weighted error."""
    low, high = fit.interval
    nodes = [
        (low + high + (high - low) * mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES))) / 2 for i in range(NODES)
    ]
    targets = [fit.target(x) for x in nodes]
    weights = [fit.weight(x) for x in nodes]
    powers = [[x**k for x in nodes] for k in range(2 * terms)]

    def errors(coefficients: list[Number]) -> list[Number]:
        values = (mp.fdot(coefficients, column) for column in zip(*powers[:terms], strict=True))
        return [w * abs(value - y) for w, value, y in zip(weights, values, targets, strict=True)]

    def least_squares(emphasis: list[Number], fixed: list[Number]) -> list[Number]:
        moments = [mp.fdot(emphasis, row) for row in powers]
        weighted = [e * y for e, y in zip(emphasis, targets, strict=True)]
        free = range(len(fixed), terms)
        gram = mp.matrix([[moments[i + j] for j in free] for i in free])
        right = [mp.fdot(weighted, powers[i]) - mp.fdot(fixed, moments[i : i + len(fixed)]) for i in free]
        return list(mp.lu_solve(gram, right))

    emphasis = [w**2 for w in weights]
    for _ in range(LAWSON_ROUNDS):
        deviations = errors(least_squares(emphasis, []))
        worst = max(deviations)
        if worst > 8 * fit.tolerance:
            return [], worst
        emphasis = [e * d / worst for e, d in zip(emphasis, deviations, strict=True)]

    rounded: list[Number] = []
    while len(rounded) < terms:
        rounded.append(form.round(least_squares(emphasis, rounded)[0]))
    return rounded, max(errors(rounded))


def polynomial(fit: Fit, form: Format) -> str:
    """A function that evaluates the fit by Horner's rule, in straight-line code."""
    for terms in range(2, MOST_TERMS):
        coefficients, error = solve(fit, terms, form)
        if error <= fit.tolerance:
            break
    else:
        raise ArithmeticError(f"{fit.name} misses its tolerance in {form.name} with {MOST_TERMS} terms")
    first, *middle, last = (form.literal(c) for c in reversed(coefficients))
    log_error = float(mp.log(error, 2))
    low, high = (mp.nstr(mp.mpf(end), 4) for end in fit.interval)
    return "\n".join(
        [
            f"/// {fit.meaning}, on [{low}, {high}]. Adds a relative error of 2^{log_error:.1f}.",
            "#[device(inline)]",
            f"pub fn {fit.name}(x: {form.name}) -> {form.name} {{",
            f"    let p = {first};",
            *(f"    let p = horner(p, x, {c});" for c in middle),
            f"    horner(p, x, {last})",
            "}",
        ]
    )


def constants(form: Format) -> Iterator[str]:
    def parts(name: str, meaning: str, value: Number, count: int = 1, first_bits: int | None = None) -> str:
        lines = [f"/// {meaning}"]
        for index, suffix in enumerate(["", "_LOW", "_LOWEST"][:count]):
            part = form.round(value, first_bits if index == 0 else None)
            lines.append(f"pub const {name}{suffix}: {form.name} = {form.literal(part)};")
            value -= part
        return "\n".join(lines)

    short = 2 * form.precision - form.width
    yield parts("HALF_PI", "π / 2, as a sum.", mp.pi / 2, 3)
    yield parts("TWO_OVER_PI", "2 / π.", 2 / mp.pi)
    yield parts("LN_2", "ln 2.", +mp.ln2)
    yield parts(
        "SHORT_LN_2", "ln 2, as a sum. The first part times any exponent is exact.", +mp.ln2, 2, short
    )
    yield parts("LOG2_E", "1 / ln 2.", 1 / mp.ln2)
    yield parts("LOG10_E", "1 / ln 10.", 1 / mp.ln10)
    yield parts("LOG10_2", "log₁₀ 2, as a sum.", mp.log10(2), 2)
    yield parts("TWO_THIRDS", "2 / 3, as a sum.", mp.mpf(2) / 3, 2)
    yield parts("SQRT_HALF", "1 / √2.", 1 / mp.sqrt(2))
    yield parts("CBRT_HALF", "1 / ∛2.", 1 / mp.cbrt(2))
    yield parts("CBRT_QUARTER", "1 / ∛4.", 1 / mp.cbrt(4))
    yield parts("TWO_OVER_SQRT_PI", "2 / √π.", 2 / mp.sqrt(mp.pi))
    yield parts("ERFC_PIVOT", "The argument that `erfc_factor` is centred on.", mp.mpf(ERFC_PIVOT))
    yield parts("ERFC_LIMIT", "From here on, `erfc` rounds to zero.", form.erfc_limit)
    yield parts("STIRLING_CONSTANT", "ln √(2π) - 1 / 2.", (mp.log(2 * mp.pi) - 1) / 2)

    def word(value: int) -> str:
        return f"0x{value % (1 << form.width):0{form.width // 4 + form.width // 16 - 1}_x}"

    # The largest angle reads four words, from this bit on.
    last_start = form.width - 2 + (form.bias + 1) - (form.precision - 1)
    count = last_start // form.width + 4
    with mp.workprec(form.width * (count + 2)):
        quarter_pi = int(mp.nint(mp.ldexp(mp.pi / 4, form.width)))
        words = [int(mp.floor(mp.ldexp(2 / mp.pi, form.width * i))) for i in range(count)]
    yield f"/// π / 4, in fixed point.\npub const QUARTER_PI_FIXED: u{form.width} = {word(quarter_pi)};"
    yield "\n".join(
        [
            "/// 2 / π, in fixed point. The first word is its integer part.",
            "#[rustfmt::skip]",
            f"pub const TWO_OVER_PI_FIXED: [u{form.width}; {count}] = [",
            *("    " + " ".join(f"{word(w)}," for w in words[i : i + 4]) for i in range(0, count, 4)),
            "];",
        ]
    )


def source(form: Format) -> str:
    header = (
        f"//! Constants and polynomials for `{form.name}`.\n//!\n"
        "//! Written by `scripts/derive_coefficients.py`. Do not edit.\n\n"
        "#![allow(clippy::approx_constant)]\n\n"
        "use super::routines::polynomial::horner;\n"
        "use crate::device;"
    )
    return "\n\n".join([header, *constants(form), *(polynomial(fit, form) for fit in fits(form))]) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a committed file differs")
    check = parser.parse_args().check
    mp.prec = 400
    status = 0
    for form in (Format("single", "f32", 32, 24), Format("double", "f64", 64, 53)):
        path = MATH / form.module / "coefficients.rs"
        text = source(form).encode()
        if not check:
            path.write_bytes(text)
        elif not path.exists() or path.read_bytes() != text:
            print(f"{path} is out of date: run {sys.argv[0]}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
