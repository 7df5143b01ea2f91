//! Finding a vendor's shared libraries, and the functions in them.

use std::path::{Path, PathBuf};
use std::{env, fs, mem};

use super::Vendor;
use crate::{Error, Reason, Result};

/// Where a toolkit keeps its libraries.
const FOLDERS: [&[&str]; 4] = [&["lib64"], &["lib"], &["bin"], &["bin", "x64"]];

pub(super) struct Library {
    library: libloading::Library,
    when_missing: Reason,
}

impl Library {
    /// What `take` makes of the first library that it accepts, which is then never unloaded. A `?` in a name stands
    /// for a digit.
    ///
    /// Those under the vendor's variables come first. Then each name is tried on the loader's path, and under the
    /// vendor's usual folder.
    pub fn find<T>(
        vendor: Vendor,
        names: &[&str],
        when_missing: Reason,
        mut take: impl FnMut(&Self) -> Result<T>,
    ) -> Result<T> {
        let (variables, usual) = vendor
            .pick((["CUDA_PATH", "CUDA_HOME"], "/usr/local/cuda"), (["ROCM_PATH", "HIP_PATH"], "/opt/rocm"));
        let roots = variables.into_iter().filter_map(env::var_os).filter(|root| !root.is_empty());
        let (mut roots, usual) = (Vec::from_iter(roots.map(PathBuf::from)), PathBuf::from(usual));

        let (mut reason, mut failures) = (when_missing, Vec::<(String, String)>::new());
        for path in candidates(names, &roots, &usual) {
            let loaded = load(&path).map(|library| Self { library, when_missing });
            let failure = match loaded.map(|library| (take(&library), library)) {
                Ok((Ok(taken), library)) => {
                    mem::forget(library);
                    return Ok(taken);
                }
                Ok((Err(error), library)) => {
                    // A driver that has started may have threads. Any other must go, or the next would link to
                    // the libraries that it has brought.
                    if error.reason() != when_missing {
                        reason = error.reason();
                        mem::forget(library);
                    }
                    error.message().to_owned()
                }
                Err(error) => error.to_string(),
            };
            let name = path.display().to_string();
            let why = failure.strip_prefix(&format!("{name}: ")).unwrap_or(&failure).to_owned();
            match failures.last_mut() {
                Some((names, same)) if *same == why => *names += &format!(", {name}"),
                _ => failures.push((name, why)),
            }
        }
        let failures: String =
            failures.iter().map(|(names, why)| format!("cannot use {names}: {why}; ")).collect();
        roots.push(usual);
        let roots = Vec::from_iter(roots.iter().map(|root| root.display().to_string())).join(", ");
        Err(Error::new(reason, format!("{failures}found no usable {} under {roots}", names.join(" or "))))
    }

    /// # Safety
    /// `F` is the type of a pointer to the function, which is called only while the library is loaded.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise.
        let function = unsafe { self.library.get::<F>(name.as_bytes()) };
        let too_old = |_| Error::new(self.when_missing, format!("it is too old, and lacks `{name}`"));
        function.map(|function| *function).map_err(too_old)
    }
}

fn load(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // Windows looks for a library's own dependencies beside it only on request.
    #[cfg(windows)]
    if path.is_absolute() {
        use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
        // SAFETY: as below.
        return unsafe { Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH) }.map(Into::into);
    }
    // SAFETY: a library of this name is the vendor's, whose initialisers are sound.
    unsafe { libloading::Library::new(path) }
}

/// Files that exist, each once, and bare names for the loader.
fn candidates(names: &[&str], roots: &[PathBuf], usual: &Path) -> Vec<PathBuf> {
    let under = |root: &Path, name: &str| {
        FOLDERS.map(|folder| matches_in(&root.join(PathBuf::from_iter(folder)), name)).concat()
    };
    let mut found = Vec::new();
    for root in roots {
        found.extend(names.iter().flat_map(|name| under(root, name)));
    }
    for name in names {
        if name.contains('?') {
            // Only Windows has such names, and its loader takes no pattern.
            let program = env::current_exe().ok().and_then(|it| Some(it.parent()?.to_owned()));
            let path = env::var_os("PATH").unwrap_or_default();
            found.extend(
                program.into_iter().chain(env::split_paths(&path)).flat_map(|it| matches_in(&it, name)),
            );
        } else {
            found.push(name.into());
        }
        found.extend(under(usual, name));
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|path| !path.is_absolute() || seen.insert(fs::canonicalize(path).unwrap_or(path.clone())));
    found
}

/// The files in a folder that have this name, highest version first.
fn matches_in(folder: &Path, name: &str) -> Vec<PathBuf> {
    let Ok(folder) = std::path::absolute(folder) else { return Vec::new() };
    if !name.contains('?') {
        return Vec::from_iter(Some(folder.join(name)).filter(|path| path.exists()));
    }
    let agrees = |(found, wanted): (&u8, u8)| {
        if wanted == b'?' { found.is_ascii_digit() } else { found.eq_ignore_ascii_case(&wanted) }
    };
    let fits = |found: &[u8]| found.len() == name.len() && found.iter().zip(name.bytes()).all(agrees);
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths =
        Vec::from_iter(entries.filter(|it| fits(it.file_name().as_encoded_bytes())).map(|it| it.path()));
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

/// Declares a table of functions that both vendors have with one signature: `field = "cuda" | "hip" (arguments);`.
macro_rules! functions {
    ($table:ident { $($field:ident = $cuda:literal | $hip:literal ($($argument:ty),*);)* }) => {
        pub(super) struct $table {
            $(pub $field: unsafe extern "C" fn($($argument),*) -> std::ffi::c_int,)*
        }

        impl $table {
            fn load(library: &Library, vendor: Vendor) -> Result<Self> {
                // SAFETY: each signature is that of the vendors' headers.
                unsafe { Ok(Self { $($field: library.function(vendor.pick($cuda, $hip))?,)* }) }
            }
        }
    };
}
pub(super) use functions;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_toolkit_comes_first_and_any_minor_version_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let files = [
            "named/bin/rtc0604.dll",
            "usual/bin/rtc0702.dll",
            "usual/bin/rtc0701.dll",
            "usual/lib/plain.dll",
            "usual/bin/rtc0507.dll",
            "usual/bin/rtc07xx.dll",
        ];
        let files = files.map(|file| folder.path().join(file));
        for file in &files {
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "")).unwrap();
        }
        let [named, usual] = ["named", "usual"].map(|root| folder.path().join(root));
        let found = candidates(&["rtc07??.dll", "rtc06??.dll", "plain.dll"], &[named.clone(), named], &usual);
        assert_eq!(found, [&files[..3], &["plain.dll".into()], &files[3..4]].concat());
    }
}
