//! Finding a vendor's shared libraries, and the functions in them.

use std::env;
use std::path::PathBuf;

use super::Vendor;
use crate::{Error, Reason, Result};

/// A library that is never unloaded.
#[derive(Clone, Copy)]
pub(super) struct Library {
    library: &'static libloading::Library,
    name: &'static str,
    when_missing: Reason,
}

impl Library {
    /// Opens the first of `names` that the loader finds, or that lies in one of the vendor's folders.
    pub fn open(vendor: Vendor, names: &[&'static str], when_missing: Reason) -> Result<Self> {
        let folders = folders(vendor);
        let mut failure = None;
        for &name in names {
            let in_folders = folders.iter().map(|folder| folder.join(name)).filter(|path| path.exists());
            for path in [PathBuf::from(name)].into_iter().chain(in_folders) {
                // SAFETY: a library of this name is the vendor's, whose initialisers are sound.
                match unsafe { libloading::Library::new(&path) } {
                    Ok(library) => {
                        return Ok(Self { library: Box::leak(Box::new(library)), name, when_missing });
                    }
                    // A file that exists and does not load tells more than one that is absent.
                    Err(error) if failure.is_none() || path.is_absolute() => failure = Some(error),
                    Err(_) => {}
                }
            }
        }
        let failure = failure.map(|error| format!(" ({error})")).unwrap_or_default();
        Err(Error::new(when_missing, format!("cannot load {}{failure}", names.join(" or "))))
    }

    /// # Safety
    /// `F` is the type of a pointer to the function.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise; the pointer stays valid, since the library stays loaded.
        let function = unsafe { self.library.get::<F>(name.as_bytes()) };
        let too_old =
            |_| Error::new(self.when_missing, format!("{} is too old: it lacks `{name}`", self.name));
        function.map(|function| *function).map_err(too_old)
    }
}

fn folders(vendor: Vendor) -> Vec<PathBuf> {
    let (variables, usual) = vendor
        .pick((["CUDA_PATH", "CUDA_HOME"], "/usr/local/cuda"), (["ROCM_PATH", "HIP_PATH"], "/opt/rocm"));
    let roots = variables.into_iter().filter_map(env::var_os).filter(|root| !root.is_empty());
    let roots = roots.map(PathBuf::from).chain([usual.into()]);
    roots.flat_map(|root| ["lib64", "lib", "bin", "bin/x64"].map(|folder| root.join(folder))).collect()
}

/// Declares a table of functions that both vendors have with one signature: `field = "cuda" | "hip" (arguments);`.
macro_rules! functions {
    ($table:ident { $($field:ident = $cuda:literal | $hip:literal ($($argument:ty),*);)* }) => {
        pub(super) struct $table {
            $(pub $field: unsafe extern "C" fn($($argument),*) -> std::ffi::c_int,)*
        }

        impl $table {
            fn load(library: Library, vendor: Vendor) -> Result<Self> {
                // SAFETY: each signature is that of the vendors' headers.
                unsafe { Ok(Self { $($field: library.function(vendor.pick($cuda, $hip))?,)* }) }
            }
        }
    };
}
pub(super) use functions;
