//! Builds a source into a shared library, and keeps that for later runs.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use libloading::Library;

use super::{HEADERS, Source};
use crate::temporary;

const FLAGS: [&str; 5] = ["-O3", "-std=c++17", "-shared", "-Xcompiler", "-fPIC"];

pub struct Nvcc {
    program: PathBuf,
    version: Vec<u8>,
}

impl Nvcc {
    pub fn find() -> Result<Self> {
        let toolkit = env::var_os("CUDA_PATH").map_or_else(|| "/usr/local/cuda".into(), PathBuf::from);
        let try_one = |program: PathBuf| {
            let output = Command::new(&program).arg("--version").output().ok()?;
            output.status.success().then_some(Self { program, version: output.stdout })
        };
        let found = ["nvcc".into(), toolkit.join("bin/nvcc")].into_iter().find_map(try_one);
        found.with_context(|| format!("nvcc is neither on the PATH nor in {}/bin", toolkit.display()))
    }

    pub fn build(&self, source: &Source, architecture: &str) -> Result<Library> {
        let inputs = (&self.version, FLAGS, source.flags, architecture, HEADERS, source.headers, source.text);
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(inputs);
        let name = format!("{}-{key:016x}.so", source.name);
        let cache = cache_folder();
        if let Some(library) = cache.as_ref().and_then(|cache| open(&cache.join(&name)).ok()) {
            return Ok(library);
        }

        // Building inside the cache lets the library move into place at once, whole.
        let inside = |cache| fs::create_dir_all(cache).and_then(|()| temporary::folder_in(cache)).ok();
        let folder =
            cache.as_deref().and_then(inside).map_or_else(|| temporary::folder_in(&env::temp_dir()), Ok)?;
        let file = format!("{}.cu", source.name);
        for (file, text) in [&HEADERS, source.headers, &[(file.as_str(), source.text)]].concat() {
            fs::write(folder.path().join(file), text)?;
        }
        let output = Command::new(&self.program)
            .args(FLAGS)
            .args(source.flags)
            .args([&format!("-arch={architecture}"), "-o", &name, &file])
            .current_dir(&folder)
            .output()
            .context("cannot run nvcc")?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            let cause = log.lines().find(|line| line.contains("error")).or(log.lines().next());
            bail!("nvcc cannot build {file}: {}", cause.unwrap_or("it gave no reason"));
        }

        let built = folder.path().join(&name);
        let kept = cache.map(|cache| cache.join(&name)).filter(|kept| fs::rename(&built, kept).is_ok());
        open(&kept.unwrap_or(built))
    }
}

fn open(path: &Path) -> Result<Library> {
    // SAFETY: it was built from our source, whose initialisers only register its kernels.
    Ok(unsafe { Library::new(path) }?)
}

/// Beside the runtime's kernels, unless their cache is turned off.
fn cache_folder() -> Option<PathBuf> {
    if env::var("ISOKERN_CACHE_MIB").is_ok_and(|limit| limit.trim().parse() == Ok(0_u64)) {
        return None;
    }
    let chosen = env::var_os("ISOKERN_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("isokern")))?;
    std::path::absolute(folder.join("rivals")).ok()
}
