#!/usr/bin/env python3
"""Compares the public surface with its listing in api/, or with --update rewrites the listing.

The libraries' items are read from the pages of `cargo doc`, which show just what a user may rely on.
"""

import argparse
import difflib
import html
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIBRARIES = ["isokern", "isokern-bench", "isokern-kernels"]
IMPL_SECTIONS = [
    "implementations",
    "trait-implementations",
    "synthetic-implementations",
    "foreign-impls",
    "implementors",
]
NOT_PROMISED = re.compile(
    r"\b(Concrete|Drop|Freeze|StructuralPartialEq|\w*Unpin|\w*UnwindSafe) for |Native<|InRange"
)


def run(*command: str | Path, **variables: str) -> str:
    done = subprocess.run(command, cwd=ROOT, env=os.environ | variables, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"`{' '.join(map(str, command))}` failed")
    return done.stdout


def plain(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>|<a [^>]*class=\"tooltip\".*?</a>", "", markup)
    return html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</?div[^>]*>", " ", markup)))


def one_line(markup: str) -> str:
    text = " ".join(plain(markup).split())
    return text.replace("( ", "(").replace(", )", ")").removesuffix(",")


def members(page: str) -> list[str]:
    """The impls of a type or a trait, with their own methods, in an order that no refactoring changes."""
    impls: dict[str, set[str]] = {}
    for section in re.split(r'<h2 id="', page)[1:]:
        kind = section.partition('"')[0]
        if kind not in IMPL_SECTIONS:
            continue
        for level, markup in re.findall(r'<h([34]) class="code-header">(.*?)</h\1>', section, re.DOTALL):
            line = one_line(markup)
            if level == "3":
                items = set() if NOT_PROMISED.search(line) else impls.setdefault(line, set())
            elif kind == "implementations" or line.startswith("type "):
                items.add(f"    {line}")
    return [line for header in sorted(impls) for line in [header, *sorted(impls[header])]]


def library(package: str, pages: Path, features: list[str]) -> Iterator[str]:
    yield f"features: {', '.join(features) or 'none'}"
    index = (pages / "all.html").read_text().partition('id="main-content"')[2]
    for link, name in sorted(re.findall(r'<li><a href="([^"]+)">([^<]+)</a>', index), key=lambda it: it[1]):
        page = (pages / link).read_text()
        if "top-doc" not in page:
            sys.exit(f"{package}: {name} has no documentation")
        if name.startswith("prelude::"):
            continue
        yield f"\n# {name}"
        for declaration in re.findall(r'<pre class="rust item-decl">(.*?)</pre>', page, re.DOTALL)[:1]:
            yield from (line.rstrip() for line in plain(declaration).strip().splitlines() if line.strip())
        if not Path(link).name.startswith("type."):
            yield from members(page)
    if reexports := re.findall(r'id="reexport\.[^>]*>(.*?)</code>', (pages / "index.html").read_text()):
        yield "\n# re-exports"
        yield from sorted(map(one_line, reexports))
    if (prelude := pages / "prelude/index.html").exists():
        names = re.findall(r'id="reexport\.(\w+)|title="\w+ \w+::prelude::(\w+)"', prelude.read_text())
        yield "\n# prelude"
        yield from sorted({reexported or inlined for reexported, inlined in names})


def command(program: Path, *words: str) -> Iterator[str]:
    """Each flag and argument as the help shows it, with its default and without its description."""
    text = run(program, *words, "-h")
    yield f"\n# {' '.join(['isokern', *words])}"
    subcommands = []
    for heading, body in re.findall(r"^(\w[^\n]*):\n((?: .*\n)+)", text, re.MULTILINE):
        for entry in re.split(r"\n(?= {2,6}\S)", body.strip("\n")):
            name = re.split(r"\s{2,}", entry.strip())[0]
            if heading == "Commands" and name != "help":
                subcommands.append(name)
            elif name[0] in "-<[":
                yield " ".join([name, *re.findall(r"\[(?:default: [\d.]+|possible values: [^]]*)\]", entry)])
    for name in subcommands:
        yield from command(program, *words, name)


def keys(value: object, path: str = "") -> set[str]:
    """The path of each key in some JSON, as jq writes it."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, f"{path}[]")} or {f"{path}[]"}
    if isinstance(value, dict) and not path.endswith((".measures", ".step_seconds")):
        return {key for name, item in value.items() for key in keys(item, f"{path}.{name}")}
    return {path}


def outputs(program: Path) -> Iterator[str]:
    """The header of each CSV file and the keys of each JSON report, from small runs."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [folder / it for it in ["hits", "particles", "tracks", "vertices", "clusters"]]
        hits, particles, tracks, vertices, clusters = files
        run(program, "simulate", "--events=1", "--particles=5", "-o", hits, "--truth", particles)
        run(program, "reco", hits, "--device=cpu", "-o", tracks, "--vertices", vertices)
        run(program, "cluster", hits, "--device=cpu", "--dc=1", "--rhoc=1", "--dm=1", "-o", clusters)
        yield "\n# CSV headers"
        yield from (f"{file.name}: {file.read_text().splitlines()[0]}" for file in files)
    for words in [
        ["devices"],
        ["selftest", "--device=cpu"],
        ["reco", "--device=cpu", "--events=1", "--particles=5"],
        ["bench", "show", "tests/formats/bench-v1.json"],
    ]:
        yield f"\n# isokern {words[0]} --json"
        yield from sorted(keys(json.loads(run(program, *words, "--json"))))


def found_in_source(pattern: str) -> list[str]:
    sources = run("git", "ls-files", "src/*.rs", "benches/*.rs", "crates/*/src/*.rs").splitlines()
    texts = ((ROOT / name).read_text() for name in sources if not re.search(r"\btests\b", name))
    return sorted({name for text in texts for name in re.findall(pattern, text.split("\nmod tests {")[0])})


def surface() -> Iterator[tuple[str, list[str]]]:
    metadata = json.loads(run("cargo", "metadata", "--no-deps", "--format-version=1"))
    target = Path(metadata["target_directory"])
    # With the features that the tests give them, the dependencies are built already.
    as_tested = "--features=isokern/mint,naga/msl-out"
    run("cargo", "build", "--workspace", "--bins", as_tested)
    program = target / "debug/isokern"
    yield "command", [*command(program), *outputs(program)]
    features = {package["name"]: sorted(package["features"]) for package in metadata["packages"]}
    run("cargo", "doc", "--workspace", "--no-deps", as_tested, RUSTDOCFLAGS="-D warnings")
    for package in LIBRARIES:
        yield package, list(library(package, target / "doc" / package.replace("-", "_"), features[package]))
    yield "variables", found_in_source(r'"(ISOKERN_(?!TEST_)[A-Z_]+)"')
    yield (
        "error-codes",
        re.findall(r"^\| `([a-z-]+)` \|", (ROOT / "docs/errors.md").read_text(), re.MULTILINE),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="rewrite the listing")
    update = parser.parse_args().update
    changes: list[str] = []
    for name, lines in surface():
        path, text = ROOT / "api" / f"{name}.txt", "\n".join(lines).strip() + "\n"
        listed = path.read_text() if path.exists() else ""
        changes += difflib.unified_diff(listed.splitlines(True), text.splitlines(True), path.name, "the code")
        if update:
            path.write_text(text)
    if changes and not update:
        print("".join(changes))
        sys.exit("The public surface has changed. If that is meant, run scripts/public_api.py --update.")


if __name__ == "__main__":
    main()
