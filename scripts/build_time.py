#!/usr/bin/env python3
"""Measures what device code costs to build, beside the same text without attributes.

It writes large programs into a crate under `target/`, and builds each with Cargo's default profile.
"""

import argparse
import os
import resource
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CRATE = ROOT / "target" / "build-time"

MANIFEST = f"""\
[package]
name = "large"
edition = "2024"

[workspace]

[dependencies]
isokern = {{ path = "{ROOT / "crates" / "runtime"}", default-features = false }}
"""

DEVICE_MAIN = """
use isokern::prelude::*;

#[kernel]
fn apply(p: &[f32], y: &mut Global<f32>) {
    let i = get_global_id(0);
    if i < y.len() {
        y[i] = top(y[i], p);
    }
}

fn main() -> isokern::Result<()> {
    let device = Device::open("cpu")?;
    let (p, mut y) = (device.upload(&[0.5; 8])?, device.upload(&[0.5])?);
    apply::launch(&device, Grid::covering(1), &p, &mut y)?;
    assert_eq!(y.to_vec()?[0].to_bits(), top(0.5, &[0.5; 8]).to_bits());
    Ok(())
}
"""

PLAIN_MAIN = 'fn main() { println!("{}", top(0.5, &std::hint::black_box([0.5; 8]))); }\n'


def function(name: str, body: str, real: str = "f32") -> str:
    return f"#[device]\nfn {name}(mut x: {real}, p: &[{real}]) -> {real} {{\n{body}\n}}\n"


def calls(names: list[str]) -> str:
    return "".join(f"    x = {name}(x, p);\n" for name in names) + "    x"


def functions(count: int, real: str = "f32") -> str:
    """Small functions, called in groups of ten."""
    text = ""
    for i in range(count):
        body = f"""\
    let a = x * 1.0{i % 7} + p[{i % 8}];
    let b = a * a + {i % 13 + 1}.0;
    let c = if a > {i % 5}.5 {{ a / b }} else {{ b.sqrt() - a }};
    let d = c.min(3.0).max(-3.0);
    d * 0.5 + x * 0.25"""
        text += function(f"leaf{i}", body, real)
    starts = range(0, count, 10)
    for start in starts:
        text += function(f"group{start}", calls([f"leaf{i}" for i in range(start, min(start + 10, count))]))
    return text + function("top", calls([f"group{start}" for start in starts]))


def statements(count: int, real: str = "f32") -> str:
    """One long function."""
    lines = [
        f"    let v{i} = v{i - 1} * 0.{i % 5 + 1}1 + v{i - 2} * 0.25 + p[{i % 8}];" for i in range(2, count)
    ]
    return function(
        "top", "\n".join(["    let v0 = x; let v1 = x * 0.5;", *lines, f"    v{count - 1}"]), real
    )


def aliased(shape: Callable[[int, str], str]) -> Callable[[int], str]:
    """An alias hides from the macro that a type is a number, as fields and type parameters do."""
    return lambda count: "type Real = f32;\n" + shape(count, "Real")


def literals(count: int) -> str:
    table = ", ".join(f"{i * 0.37 % 11:.3f}" for i in range(count))
    return function(
        "top", f"    let table: [f32; {count}] = [{table}];\n    table[x as usize % {count}] + p[0]"
    )


def chain(depth: int) -> str:
    links = (function(f"link{i}", f"    link{i + 1}(x + 0.5, p)") for i in range(depth))
    return "".join(links) + function(f"link{depth}", "    x + p[1]") + function("top", "    link0(x, p)")


SHAPES: dict[str, Callable[[int], str]] = {
    "functions": functions,
    "aliased-functions": aliased(functions),
    "statements": statements,
    "aliased-statements": aliased(statements),
    "literals": literals,
    "chain": chain,
}

CASES = ["functions:1000", "aliased-functions:1000", "statements:200", "statements:1000", "statements:2000"]
CASES += ["aliased-statements:200", "aliased-statements:1000", "literals:4000", "chain:500"]


def build(source: str, flags: list[str]) -> float:
    """The CPU seconds of one build."""
    (CRATE / "src" / "main.rs").write_text("#![allow(unused)]\n" + source)
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("CARGO_INCREMENTAL")
    }
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        ["cargo", "build", "--quiet", "--target-dir", "target", *flags],
        cwd=CRATE,
        env=environment,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def build_afresh(source: str, flags: list[str]) -> float:
    for cache in CRATE.glob("target/*/incremental/large-*"):
        shutil.rmtree(cache)
    return build(source, flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", default=CASES, help=f"SHAPE:SIZE, of the shapes {', '.join(SHAPES)}"
    )
    parser.add_argument("--release", action="store_true")
    arguments = parser.parse_args()
    flags = ["--release"] * arguments.release

    (CRATE / "src").mkdir(parents=True, exist_ok=True)
    (CRATE / "Cargo.toml").write_text(MANIFEST)
    if not (CRATE / "Cargo.lock").exists():
        shutil.copy(ROOT / "Cargo.lock", CRATE)
    build("fn main() {}", flags)

    print(f"{'CPU seconds':<26}{'plain':>8}{'device':>8}{'ratio':>8}{'after an edit':>15}")
    for case in arguments.cases:
        shape, size = case.split(":")
        text = SHAPES[shape](int(size))
        plain = build_afresh(text.replace("#[device]\n", "") + PLAIN_MAIN, flags)
        device = build_afresh(text + DEVICE_MAIN, flags)
        subprocess.run([CRATE / "target" / ("release" if flags else "debug") / "large"], check=True)
        edited = build(text.replace("p[0]", "p[7]", 1).replace("+ 0.5", "+ 1.5", 1) + DEVICE_MAIN, flags)
        print(f"{case:<26}{plain:>8.2f}{device:>8.2f}{device / plain:>8.1f}{edited:>15.2f}", flush=True)


if __name__ == "__main__":
    main()
