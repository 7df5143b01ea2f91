//! Builds a batch of programs into one binary, which runs them and compares the results.
//!
//! The batch is two crates: the kernels, with overflow checks as in a user's debug build, and the
//! same text without attributes or overflow checks. `rustc` compiles them against the library that
//! Cargo has already built, so a batch needs no target folder of its own.

#[allow(dead_code, reason = "it runs in a batch's binary, and is only type-checked here")]
mod compare;
#[allow(dead_code, reason = "likewise")]
mod supervise;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use self::compare::ALL_THREADS;
pub use self::compare::{INPUTS, OUTPUTS};
use crate::cooperative;
use crate::generator::{HELPERS, Program, without_attributes};

/// With an odd seed, the number of a thread's inputs is only known at the launch.
fn kernel_of(seed: u64) -> String {
    let inputs = if seed.is_multiple_of(2) { "INPUTS".into() } else { format!("ints.len() / {ALL_THREADS}") };
    format!(
        "
#[kernel]
pub fn entry(ints: &[u64], singles: &[f32], doubles: &[f64], out: &mut Global<u64>) {{
    let (thread, inputs) = (get_global_id(0), {inputs});
    let (first, end) = (thread * inputs, (thread + 1) * inputs);
    let results = run(&ints[first..end], &singles[first..end], &doubles[first..end]);
    for i in 0..OUTPUTS {{
        out[thread * OUTPUTS + i] = results[i];
    }}
}}
"
    )
}

const LINTS: &str = "#![allow(warnings, arithmetic_overflow, unconditional_panic)]\n";

/// Builds the `isokern` library, and returns its path.
pub fn build_library(cargo_flags: &[&str]) -> Result<PathBuf> {
    let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--workspace", "--example", "fuzz", "--message-format=json-render-diagnostics"])
        .args(cargo_flags)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo could not build the library");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<serde_json::Value>()
        .flatten()
        .filter(|message| message["target"]["name"] == "isokern")
        .filter_map(|message| message["filenames"][0].as_str().map(PathBuf::from))
        .find(|file| file.extension().is_some_and(|extension| extension == "rlib"))
        .context("cargo did not say where the library is")
}

pub struct Batch<'a> {
    pub folder: PathBuf,
    pub library: &'a Path,
    pub programs: Vec<Program>,
    /// How many programs did not compile.
    pub rejected: usize,
}

impl Batch<'_> {
    /// Returns the binary. Programs that do not compile are reported and left out.
    pub fn build(&mut self) -> Result<PathBuf> {
        for side in ["kernels/cooperative", "plain"] {
            fs::create_dir_all(self.folder.join(side))?;
        }
        for Program { seed, text, .. } in &self.programs {
            let text = format!("use super::*;\n\n{text}");
            let (plain, kernel) = match cooperative::is_drawn(*seed) {
                true => (String::new(), text),
                false => (without_attributes(&text), text + &kernel_of(*seed)),
            };
            fs::write(self.folder.join(format!("plain/p{seed}.rs")), plain)?;
            fs::write(self.folder.join(format!("kernels/p{seed}.rs")), kernel)?;
        }
        let mut modules = String::new();
        for (name, text) in cooperative::SOURCES {
            fs::write(self.folder.join(format!("kernels/cooperative/{name}.rs")), text)?;
            _ = writeln!(modules, "mod {name};\npub use {name}::*;");
        }
        fs::write(self.folder.join("kernels/cooperative/mod.rs"), modules)?;
        fs::write(self.folder.join("kernels/compare.rs"), include_str!("compare.rs"))?;
        fs::write(self.folder.join("kernels/supervise.rs"), include_str!("supervise.rs"))?;
        fs::write(self.folder.join("kernels/random.rs"), include_str!("../random.rs"))?;

        let library = std::path::absolute(self.library)?;
        let parent = library.parent().context("the library has no folder")?;
        let search = if parent.join("deps").is_dir() { parent.join("deps") } else { parent.into() };
        let (search, library) =
            (format!("-Ldependency={}", search.display()), format!("isokern={}", library.display()));
        let plain_flags = ["--crate-name=plain", "--crate-type=rlib", "-Coverflow-checks=off"];
        self.compile("plain/lib.rs", Self::plain_root, &plain_flags)?;
        let links = [&search, "--extern", &library, "--extern", "plain=libplain.rlib"];
        self.compile(
            "kernels/main.rs",
            Self::kernels_root,
            &[&links[..], &["-Cstrip=symbols", "-o", "batch"]].concat(),
        )?;
        Ok(self.folder.join("batch"))
    }

    fn modules(&self) -> String {
        self.programs
            .iter()
            .fold(String::new(), |text, program| text + &format!("pub mod p{};\n", program.seed))
    }

    fn plain_root(&self) -> String {
        format!("{LINTS}{}{}", without_attributes(HELPERS), self.modules())
    }

    fn kernels_root(&self) -> String {
        let mut text = format!("{LINTS}mod compare;\nmod cooperative;\nmod random;\nmod supervise;\n");
        text += "use compare::{Case, INPUTS, Kind, OUTPUTS};\n";
        text += &format!("use isokern::prelude::*;\n{HELPERS}{}", self.modules());
        text += "fn main() -> std::process::ExitCode {\n    supervise::main(&[\n";
        for Program { seed, is_transcendental, .. } in &self.programs {
            let launch = |buffers| {
                format!("|device, grid, {buffers}| p{seed}::entry::launch(device, grid, {buffers})")
            };
            let kind = if cooperative::is_drawn(*seed) {
                format!("Cooperative({})", launch("input, records, counters"))
            } else {
                let (plain, launch) = (format!("plain::p{seed}::run"), launch("a, b, c, out"));
                format!(
                    "Independent(compare::Independent {{ is_transcendental: {is_transcendental}, plain: {plain}, launch: {launch} }})"
                )
            };
            _ = writeln!(text, "        Case {{ seed: {seed}, kind: Kind::{kind} }},");
        }
        text + "    ])\n}\n"
    }

    fn compile(&mut self, root: &str, text: fn(&Self) -> String, flags: &[&str]) -> Result<()> {
        loop {
            fs::write(self.folder.join(root), text(self))?;
            let output = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
                .current_dir(&self.folder)
                .args([root, "--edition=2024", "--error-format=short"])
                .args(flags)
                .output()
                .context("cannot run rustc")?;
            if output.status.success() {
                return Ok(());
            }
            let errors = String::from_utf8_lossy(&output.stderr);
            let mut seeds = BTreeSet::new();
            for line in errors.lines() {
                let seed = line
                    .split_once("/p")
                    .and_then(|(_, rest)| rest.split_once(".rs:")?.0.parse::<u64>().ok());
                if seed.is_some_and(|seed| seeds.insert(seed)) {
                    println!("rejected: {}/{line}", self.folder.display());
                }
            }
            if seeds.is_empty() {
                bail!("{} does not compile:\n{errors}", self.folder.join(root).display());
            }
            self.rejected += seeds.len();
            self.programs.retain(|program| !seeds.contains(&program.seed));
        }
    }
}
