//! NVRTC and hipRTC, which need no GPU.

use std::ffi::{CString, c_char, c_int};
use std::ptr;
use std::sync::LazyLock;
use std::time::Instant;

use isokern_compiler::ir::MathMode;

use super::api::{Driver, Handle, c_text, driver};
use super::library::{Library, functions};
use super::{Vendor, usage};
use crate::backend::compile_stage;
use crate::backend::generated::disk_cache::{self, Key};
use crate::base::OnceMap;
use crate::base::log::{self, Topic};
use crate::base::refuse;
use crate::{Inspection, Reason, Result};

/// An error quotes so many lines of the compiler's log.
const LOG_LINES: usize = 30;

functions!(Api {
    version = "nvrtcVersion" | "hiprtcVersion" (*mut c_int, *mut c_int);
    create = "nvrtcCreateProgram" | "hiprtcCreateProgram"
        (*mut Handle, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char);
    compile = "nvrtcCompileProgram" | "hiprtcCompileProgram" (Handle, c_int, *const *const c_char);
    log_size = "nvrtcGetProgramLogSize" | "hiprtcGetProgramLogSize" (Handle, *mut usize);
    log = "nvrtcGetProgramLog" | "hiprtcGetProgramLog" (Handle, *mut u8);
    code_size = "nvrtcGetCUBINSize" | "hiprtcGetCodeSize" (Handle, *mut usize);
    code = "nvrtcGetCUBIN" | "hiprtcGetCode" (Handle, *mut u8);
    destroy = "nvrtcDestroyProgram" | "hiprtcDestroyProgram" (*mut Handle);
});

pub(in crate::backend) struct Compiler {
    vendor: Vendor,
    api: Api,
    /// With its version.
    pub name: String,
}

pub(in crate::backend) fn compiler(vendor: Vendor) -> Result<&'static Compiler> {
    static COMPILERS: OnceMap<Vendor, Compiler> = OnceMap::new();
    COMPILERS.get_or_make(vendor, || Compiler::load(vendor))
}

impl Compiler {
    fn load(vendor: Vendor) -> Result<Self> {
        let names: &[_] = match (vendor, cfg!(windows)) {
            (Vendor::Cuda, false) => &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"],
            (Vendor::Cuda, true) => &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"],
            (Vendor::Hip, false) => &["libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so"],
            (Vendor::Hip, true) => &["hiprtc07??.dll", "hiprtc06??.dll"],
        };
        let find = |driver: Option<&Driver>| {
            Library::find(vendor, names, Reason::CompilerMissing, |library| {
                let (api, mut major, mut minor) = (Api::load(library, vendor)?, 0, 0);
                // SAFETY: the pointers are to locals.
                unsafe { (api.version)(&mut major, &mut minor) };
                driver.map_or(Ok(()), |driver| check_nvrtc_suits(library, major, driver))?;
                Ok(Self { vendor, api, name: format!("{} {major}.{minor}", vendor.pick("NVRTC", "hipRTC")) })
            })
        };
        // One that does not suit every card here may still serve some of them, or `compile_for`.
        let driver = (vendor == Vendor::Cuda).then(|| driver(vendor).ok()).flatten();
        driver.and_then(|driver| find(Some(driver)).ok()).map_or_else(|| find(None), Ok)
    }

    fn options(&self, architecture: &str, math: MathMode) -> Vec<String> {
        let target = format!("{}={architecture}", self.vendor.pick("--gpu-architecture", "--offload-arch"));
        // Where AMD's instruction for a float's atomic addition would be wrong, the source has a loop in its place.
        // C++ may assume that a loop ends, and Rust may not.
        let for_hip = &["-std=c++17", "-O3", "-munsafe-fp-atomics", "-fno-finite-loops"];
        let always: &[_] = self.vendor.pick(&["--std=c++17"], for_hip);
        let floats: &[_] = match (self.vendor, math) {
            (Vendor::Cuda, MathMode::Strict) => &["--fmad=false"],
            (Vendor::Cuda, MathMode::Fast) => &["--use_fast_math"],
            (Vendor::Hip, MathMode::Strict) => &["-ffp-contract=off"],
            (Vendor::Hip, MathMode::Fast) => {
                &["-fapprox-func", "-fno-hip-fp32-correctly-rounded-divide-sqrt"]
            }
            _ => &[],
        };
        always.iter().chain(floats).map(|&option| option.into()).chain([target]).collect()
    }

    /// Like [`Compiler::compile`], through the disk cache. hipRTC's own version hardly ever changes,
    /// so the key also has the driver's, which comes with it.
    pub(super) fn compile_cached(
        &self,
        device: &crate::DeviceInfo,
        kernel: &str,
        source: &str,
        architecture: &str,
        math: MathMode,
    ) -> Result<Vec<u8>> {
        let start = Instant::now();
        let key = Key::of(&(&device.driver, self.options(architecture, math), source));
        let cached = disk_cache::load(key);
        let verdict = if cached.is_some() { "hit" } else { "miss" };
        let code = cached.map(Ok).unwrap_or_else(|| {
            let code = self.compile(kernel, source, architecture, math);
            code.inspect(|code| disk_cache::store(key, code))
        })?;
        log::event(Topic::COMPILE_PROFILE, &device.id, Some(kernel), |line| {
            line.field("stage", "binary")
                .field("cache", verdict)
                .field("bytes", code.len())
                .time(start.elapsed());
        });
        Ok(code)
    }

    /// A cubin, or an AMD code object.
    pub fn compile(&self, kernel: &str, source: &str, architecture: &str, math: MathMode) -> Result<Vec<u8>> {
        let options = self.options(architecture, math);
        compile_stage(kernel, || Ok(self.run(kernel, source, architecture, options)))?.map(|(code, _)| code)
    }

    /// Compiles the source of an inspection, and fills in what it takes of the GPU.
    pub fn measure(&self, inspection: &mut Inspection, architecture: &str, math: MathMode) -> Result<()> {
        let Inspection { kernel, ref source, .. } = *inspection;
        let run = |more: &[&str]| {
            let options = self
                .options(architecture, math)
                .into_iter()
                .chain(more.iter().map(|&it| it.into()))
                .collect();
            compile_stage(kernel, || Ok(self.run(kernel, source, architecture, options)))?
        };
        match self.vendor {
            Vendor::Cuda => {
                // From 12.9 on NVRTC has a cache, and logs nothing on a hit. An older one refuses the option.
                let (_, log) =
                    run(&["--ptxas-options=-v", "--no-cache"]).or_else(|_| run(&["--ptxas-options=-v"]))?;
                usage::read_ptxas_log(&log, inspection);
            }
            Vendor::Hip => usage::read_code_object(&run(&[])?.0, inspection),
        }
        Ok(())
    }

    /// Gives the code and the log.
    fn run(
        &self,
        kernel: &str,
        source: &str,
        architecture: &str,
        options: Vec<String>,
    ) -> Result<(Vec<u8>, String)> {
        if self.vendor == Vendor::Hip && is_known_to_amd(architecture) == Some(false) {
            refuse!(CompileFailed, "{} does not know the architecture `{architecture}`", self.name);
        }
        let options: Result<Vec<_>, _> = options.into_iter().map(CString::new).collect();
        let (Ok(source), Ok(options)) = (CString::new(source), options) else {
            refuse!(CompileFailed, "the source of kernel `{kernel}` holds a NUL");
        };
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (api, mut program, file) = (&self.api, 0, self.vendor.pick(c"kernel.cu", c"kernel.hip"));

        // SAFETY: the strings outlive the program, which is used only between its creation and its
        // destruction, and each output has the size that the compiler asked for.
        let (status, code, log) = unsafe {
            let status =
                (api.create)(&mut program, source.as_ptr(), file.as_ptr(), 0, ptr::null(), ptr::null());
            if status != 0 {
                refuse!(CompileFailed, "{} could not start on kernel `{kernel}`: error {status}", self.name);
            }
            let fetch = |size_of: unsafe extern "C" fn(_, _) -> _, get: unsafe extern "C" fn(_, _) -> _| {
                let mut size = 0;
                let mut bytes = vec![0; if size_of(program, &raw mut size) == 0 { size } else { 0 }];
                if bytes.is_empty() || get(program, bytes.as_mut_ptr()) != 0 { Vec::new() } else { bytes }
            };
            let status = (api.compile)(program, options.len() as c_int, options.as_ptr());
            let code = if status == 0 { fetch(api.code_size, api.code) } else { Vec::new() };
            let outputs = (status, code, c_text(&fetch(api.log_size, api.log)));
            (api.destroy)(&mut program);
            outputs
        };
        if code.is_empty() {
            let log = log.lines().take(LOG_LINES).collect::<Vec<_>>().join("\n");
            refuse!(
                CompileFailed,
                "{} rejects kernel `{kernel}` for {architecture} (error {status}):\n{log}",
                self.name
            );
        }
        Ok((code, log))
    }
}

/// A driver loads no code from a later major version, and each NVRTC knows only some cards.
fn check_nvrtc_suits(library: &Library, major: c_int, driver: &Driver) -> Result<()> {
    type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
    // SAFETY: the signatures are those of nvrtc.h, and the list has the length that it asks for.
    let known = unsafe {
        let mut count = 0;
        library.function::<Query>("nvrtcGetNumSupportedArchs")?(&mut count);
        let mut known = vec![0; count as usize];
        library.function::<Query>("nvrtcGetSupportedArchs")?(known.as_mut_ptr());
        known
    };
    let knows = |device| {
        driver
            .architecture(device)
            .is_ok_and(|card| known.iter().any(|number| card == format!("sm_{number}")))
    };
    if !(12..=driver.version.0).contains(&major) || !(0..driver.device_count as c_int).all(knows) {
        refuse!(CompilerMissing, "it does not suit the driver or its cards");
    }
    Ok(())
}

/// hipRTC crashes on an AMD architecture that it does not know, so we first ask the library beneath
/// it. `None` if that cannot tell.
fn is_known_to_amd(architecture: &str) -> Option<bool> {
    // The signatures of amd_comgr.h, where a metadata node is a struct of one `u64`.
    type Describe = unsafe extern "C" fn(*const c_char, *mut u64) -> c_int;
    type Destroy = unsafe extern "C" fn(u64) -> c_int;
    static MANAGER: LazyLock<Result<(Describe, Destroy)>> = LazyLock::new(|| {
        let names: &[_] = if cfg!(windows) {
            &["amd_comgr_3.dll", "amd_comgr07??.dll", "amd_comgr_2.dll", "amd_comgr06??.dll"]
        } else {
            &["libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so"]
        };
        // SAFETY: those are their types.
        Library::find(Vendor::Hip, names, Reason::CompilerMissing, |library| unsafe {
            Ok((
                library.function("amd_comgr_get_isa_metadata")?,
                library.function("amd_comgr_destroy_metadata")?,
            ))
        })
    });
    let name = CString::new(format!("amdgcn-amd-amdhsa--gfx{}", architecture.strip_prefix("gfx")?)).ok()?;
    let (&(describe, destroy), mut metadata) = (MANAGER.as_ref().ok()?, 0);
    // SAFETY: the pointers are to locals, and the node is destroyed only if it was made.
    unsafe {
        let is_known = describe(name.as_ptr(), &mut metadata) == 0;
        if is_known {
            destroy(metadata);
        }
        Some(is_known)
    }
}
