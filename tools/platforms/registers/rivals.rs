//! The plain CUDA rivals of the benchmarks, compiled as HIP.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use isokern::__private::hooks::compile_hip;
use isokern_compiler::ir::MathMode;

use super::usage::{self, Usage};

/// A kernel of a rival, for one architecture.
pub struct Rival {
    /// Without its folder and its extension.
    pub file: String,
    /// Mangled.
    pub symbol: String,
    pub usage: Usage,
}

fn benches() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/src")
}

/// Those that have kernels of their own. The others only call CUB.
pub fn files() -> Result<Vec<PathBuf>> {
    let (mut folders, mut files) = (vec![benches().join("workloads")], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|it| it == "cu")
                && fs::read_to_string(&path)?.contains("__global__")
            {
                files.push(path);
            }
        }
    }
    Ok(files)
}

/// With its own headers in place, and without those of C++ and CUDA.
fn source(path: &Path) -> Result<String> {
    let mut text = String::new();
    for line in fs::read_to_string(path)?.lines().filter(|&line| line != "#pragma once") {
        match line.strip_prefix("#include ").map(|name| name.trim_matches('"')) {
            None => text += line,
            Some("entry.cuh") => text += include_str!("entry.cuh"),
            Some(name) if name.starts_with('<') => {}
            Some(name) => {
                let places = [path.with_file_name(name), benches().join("rivals/cuda").join(name)];
                text += &source(places.iter().find(|it| it.exists()).with_context(|| format!("no {name}"))?)?;
            }
        }
        text.push('\n');
    }
    Ok(text)
}

pub fn compile(path: &Path, architecture: &str) -> Result<Vec<Rival>> {
    let (file, source) = (path.file_stem().unwrap_or_default().to_string_lossy(), source(path)?);
    // A rival that nvcc builds so says it in its first lines.
    let math = if source.contains("--fmad=false") { MathMode::Strict } else { MathMode::Precise };
    let mut kernels = usage::read(&compile_hip(&file, &source, architecture, math)?)?;
    kernels.retain(|(symbol, _)| !symbol.contains("tuned"));
    ensure!(!kernels.is_empty(), "{file}.cu gives no kernel for {architecture}");
    Ok(kernels.into_iter().map(|(symbol, usage)| Rival { file: file.to_string(), symbol, usage }).collect())
}
