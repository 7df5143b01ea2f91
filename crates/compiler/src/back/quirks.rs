//! The driver bugs that isokern works around.

/// The known bugs of one device's driver. A backend sets the flags where it identifies or probes the device,
/// and the default has none.
///
/// Behaviour that any conforming compiler is allowed, such as rewriting float arithmetic in WGSL, has no flag
/// and is guarded against everywhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Quirks {
    /// 64-bit integers go wrong, above all near a division. They are computed as pairs of words.
    pub miscompiles_int64: bool,
    /// The result of a 16-bit byte swap is lost across a call of one of the driver's subroutines for `f64`.
    pub loses_byte_swaps: bool,
    /// The absolute value of an integer is taken to be never negative, though it wraps for `MIN`. A difference from
    /// `i32::MAX` may be widened wrongly too.
    pub assumes_abs_never_wraps: bool,
    /// A branch on a signed comparison may decide a later unsigned one of the same operands, or the other way round.
    pub confuses_signed_tests: bool,
    /// Where a function uses only the low byte of a parameter, its sign may spill into later 16-bit arithmetic.
    pub misextends_parameters: bool,
    /// A function that returns at several places may lose a value that its threads share, if they part ways in it.
    pub clobbers_between_returns: bool,
    /// A short loop that is unrolled by other than a power of two may lose its exits.
    pub misunrolls_odd_counts: bool,
    /// `floor` and its kin of an `f64` lose the sign of a zero, and leave numbers above 2²⁴ as they are.
    pub misrounds_f64: bool,
    /// `fma` flushes subnormal `f32`s, though a product and a sum that the driver fuses keep them. So in `precise`, the
    /// backend lets it do that.
    pub flushes_in_fma: bool,
    /// A test of a float's bits may become a comparison of floats, which then flushes a subnormal.
    pub tests_bits_as_floats: bool,
    /// `u32 as f32` rounds twice from 2³¹ up.
    pub misrounds_u32: bool,
    /// A thread's loops silently end after a fixed number of iterations in all.
    pub caps_loops: bool,
    /// A thread that leaves a loop before its neighbours, and not at the top, has its values overwritten.
    pub loses_values_at_loop_exits: bool,
    /// Conditions that nest more than 80 deep are silently ignored.
    pub caps_nesting: bool,
    /// A shader whose local arrays take about 16 KiB fails to compile, with an error that costs wgpu its device.
    pub caps_local_arrays: bool,
    /// Its fast math changes results even where `floats` hides the operands. Only `fast` may compute with floats.
    pub forces_fast_math: bool,
    /// The driver's own graphs may give wrong results, so isokern replays the work.
    pub corrupts_graphs: bool,
}

impl Quirks {
    /// CUDA, with NVRTC.
    pub fn cuda() -> Self {
        Self {
            assumes_abs_never_wraps: true,
            confuses_signed_tests: true,
            misextends_parameters: true,
            clobbers_between_returns: true,
            misunrolls_odd_counts: true,
            ..Self::default()
        }
    }

    /// HIP. The bug has been reported for some releases of ROCm.
    pub fn hip() -> Self {
        Self { corrupts_graphs: true, ..Self::default() }
    }

    /// Adds the bugs of the shader compiler in NVIDIA's graphics drivers. It shares its optimiser with NVRTC.
    #[must_use]
    pub fn with_nvidia_shaders(self) -> Self {
        Self {
            miscompiles_int64: true,
            loses_byte_swaps: true,
            assumes_abs_never_wraps: true,
            confuses_signed_tests: true,
            caps_local_arrays: true,
            ..self
        }
    }
}
