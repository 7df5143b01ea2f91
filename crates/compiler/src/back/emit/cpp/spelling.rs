//! CUDA and HIP source for the operations that cubecl lacks, or gives another meaning.

use std::collections::HashSet;

use super::angles::Angles;
use crate::back::emit::arrays::{Array, Arrays};
use crate::back::emit::translate::{Inputs, Place, Spelling};
use crate::back::legalise::Legal;
use crate::back::{Dialect, Quirks, Target};
use crate::ir::{
    AtomicOp, BinaryOp, Constant, Expr, FunctionId, Kernel, LabelId, MathFn, MathMode, Operand, Scalar,
    Scope, Statement, UnaryOp, Unrolling, VariableId, WarpOp, walk,
};

const GROUP: &str = "template <typename T, int N> struct alignas(N * sizeof(T)) Group { T at[N]; };\n";

/// HIP's `__fmul_rn` is a plain product, which clang would fuse.
const HIP_STRICT: &str = "#ifdef __clang__
#pragma clang fp contract(off)
#define __fadd_rn(a, b) ((a) + (b))
#define __fsub_rn(a, b) ((a) - (b))
#define __fmul_rn(a, b) ((a) * (b))
#define __dadd_rn(a, b) ((a) + (b))
#define __dsub_rn(a, b) ((a) - (b))
#define __dmul_rn(a, b) ((a) * (b))
#endif
";

/// The lanes of an AMD warp run in lockstep, so a warp barrier only has to stop the compiler and the memory
/// system from reordering accesses.
const HIP_WARP_BARRIER: &str = "#ifdef __AMDGCN__
#define __syncwarp() (__threadfence_block(), __builtin_amdgcn_wave_barrier(), __threadfence_block())
#endif
";

const CUDA_FAST_SQRT: &str = "static __device__ __forceinline__ float fast_sqrt(float x) {
asm(\"sqrt.approx.f32 %0, %0;\" : \"+f\"(x));
return x;
}
";

/// Keeps NVRTC from loading only a part of a parameter or a result. It costs no instruction.
const WHOLE: &str =
    "#define WHOLE(T, R) static __device__ __forceinline__ T whole(T x) { asm(\"\" : R(x)); return x; }
WHOLE(uint32, \"+r\") WHOLE(int32, \"+r\") WHOLE(float, \"+f\")
WHOLE(uint64, \"+l\") WHOLE(int64, \"+l\") WHOLE(double, \"+d\")
";

pub fn type_name(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Bool => "bool",
        Scalar::U8 => "uint8",
        Scalar::I8 => "int8",
        Scalar::U16 => "uint16",
        Scalar::I16 => "int16",
        Scalar::U32 => "uint32",
        Scalar::I32 => "int32",
        Scalar::U64 => "uint64",
        Scalar::I64 => "int64",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
    }
}

pub struct Cpp<'a> {
    legal: &'a Legal,
    arrays: &'a Arrays,
    /// The kernel, or one of its functions.
    kernel: &'a Kernel,
    is_cuda: bool,
    quirks: Quirks,
    receives_whole: bool,
    /// Whether a faulted thread goes on to barriers, so that its state is alive beside the others' work.
    pins_faults: bool,
    /// The labels that a `goto` leaves.
    left: HashSet<LabelId>,
    /// The loops that a `goto` continues.
    continued: HashSet<LabelId>,
    angles: Angles,
}

impl<'a> Cpp<'a> {
    pub fn new(legal: &'a Legal, arrays: &'a Arrays, kernel: &'a Kernel, target: &Target) -> Self {
        let is_cuda = target.dialect == Dialect::Cuda;
        let receives_whole = target.quirks.misextends_parameters && !legal.kernel.functions.is_empty();
        let mut cpp = Self {
            legal,
            arrays,
            kernel,
            is_cuda,
            quirks: target.quirks,
            receives_whole,
            pins_faults: is_cuda && kernel.body.iter().any(walk::has_meeting),
            left: HashSet::new(),
            continued: HashSet::new(),
            angles: Angles::of(kernel),
        };
        cpp.find_gotos(&kernel.body, None);
        cpp
    }

    fn find_gotos(&mut self, block: &[Statement], innermost: Option<LabelId>) {
        for statement in block {
            let mut inside = innermost;
            match *statement {
                Statement::Break(label) if innermost != Some(label) => _ = self.left.insert(label),
                Statement::Continue(label) if innermost != Some(label) => _ = self.continued.insert(label),
                Statement::Loop(label, ..) => inside = Some(label),
                _ => {}
            }
            statement.blocks().for_each(|inner| self.find_gotos(inner, inside));
        }
    }

    /// The definitions that the kernel's statements need.
    pub fn prelude(&self) -> String {
        let mode = self.kernel.math;
        let has_root =
            || self.kernel.anywhere(|s| matches!(s, Statement::Let(_, Expr::Unary(UnaryOp::Sqrt, _))));
        let has_warp_barrier = || self.kernel.any(|s| matches!(s, Statement::Barrier(Scope::Warp, _)));
        let parts = [
            (self.arrays.all.iter().any(|array| array.is_grouped), GROUP),
            (!self.is_cuda && mode == MathMode::Strict, HIP_STRICT),
            (!self.is_cuda && has_warp_barrier(), HIP_WARP_BARRIER),
            (self.is_cuda && mode == MathMode::Fast && has_root(), CUDA_FAST_SQRT),
            (self.receives_whole, WHOLE),
        ];
        parts.into_iter().filter_map(|(is_needed, part)| is_needed.then_some(part)).collect()
    }

    /// The name of the C++ function that computes an expression, if it is written as a call.
    fn function(&self, ty: Scalar, expr: &Expr) -> Option<String> {
        let is_fast = self.kernel.math == MathMode::Fast && ty == Scalar::F32;
        let library = |name: &str| format!("{name}{}", if ty == Scalar::F32 { "f" } else { "" });
        let rounded = |name: &str| format!("__{}{name}_rn", if ty == Scalar::F32 { "f" } else { "d" });
        let is_strict = self.kernel.math == MathMode::Strict && ty.is_float();
        Some(match *expr {
            Expr::Binary(BinaryOp::Add, ..) if is_strict => rounded("add"),
            Expr::Binary(BinaryOp::Sub, ..) if is_strict => rounded("sub"),
            Expr::Binary(BinaryOp::Mul, ..) if is_strict => rounded("mul"),
            Expr::Binary(BinaryOp::Div, ..) if is_fast => "__fdividef".into(),
            Expr::Unary(UnaryOp::Sqrt, _) if is_fast && self.is_cuda => "fast_sqrt".into(),
            Expr::Unary(UnaryOp::Abs, _) => library("fabs"),
            Expr::Binary(BinaryOp::Min, ..) => library("fmin"),
            Expr::Binary(BinaryOp::Max, ..) => library("fmax"),
            Expr::Math(function, _) => match math_name(function) {
                name @ ("sin" | "cos" | "tan" | "exp" | "log" | "log2" | "log10") if is_fast => {
                    format!("__{name}f")
                }
                name => library(name),
            },
            Expr::Cast(a) if self.is_cuda => match (self.kernel.type_of(a), ty) {
                (Scalar::F32, Scalar::I32) => "__float2int_rz".into(),
                (Scalar::F32, Scalar::U32) => "__float2uint_rz".into(),
                (Scalar::F32, Scalar::U64) => "__float2ull_rz".into(),
                (Scalar::F64, Scalar::U64) => "__double2ull_rz".into(),
                _ => return None,
            },
            // cubecl's bitcast casts a reference, which breaks strict aliasing.
            Expr::Bitcast(a) => match (self.kernel.type_of(a), ty) {
                (Scalar::F32, _) => "__float_as_uint".into(),
                (Scalar::F64, _) => "__double_as_longlong".into(),
                (_, Scalar::F32) => "__uint_as_float".into(),
                (_, Scalar::F64) => "__longlong_as_double".into(),
                _ => type_name(ty).into(),
            },
            _ => return None,
        })
    }
}

impl Spelling for Cpp<'_> {
    fn constant(&self, constant: Constant) -> String {
        let (ty, bits) = (type_name(constant.ty), constant.bits);
        match constant.ty {
            Scalar::F32 if !self.is_literal(constant) => format!("__uint_as_float({bits:#x}u)"),
            Scalar::F64 if !self.is_literal(constant) => format!("__longlong_as_double(int64({bits:#x}ull))"),
            Scalar::F32 | Scalar::F64 => format!("{ty}({:?})", constant.float()),
            _ if self.is_literal(constant) => format!("{ty}({})", constant.integer()),
            _ => format!("{ty}({bits:#x}ull)"),
        }
    }

    fn is_literal(&self, constant: Constant) -> bool {
        if constant.ty.is_float() { constant.float().is_finite() } else { constant.integer().abs() < 1 << 63 }
    }

    fn define(&self, name: &str, ty: Scalar, value: &str) -> String {
        format!("const {} {name} = {value};", type_name(ty))
    }

    fn declare(&self, name: &str, ty: Scalar, value: &str) -> String {
        format!("{} {name} = {value};", type_name(ty))
    }

    fn in_group(&self, array: &Array, size: u64, group: &str, member: u64) -> String {
        format!("((Group<{}, {size}>*){})[{group}].at[{member}]", type_name(array.ty), array.name)
    }

    fn expression(&self, name: &str, ty: Scalar, expr: &Expr, inputs: &Inputs<'_>) -> Option<String> {
        let (operands, element) = (inputs.operands.join(", "), inputs.element);
        let volatile = || format!("*(volatile {}*)&{element}", type_name(ty));
        if let Some((before, result)) = self.angles.spell(ty, expr, &operands) {
            return Some(before + &self.define(name, ty, &result));
        }
        // The full mask `~0u` is safe: CUDA does not wait for lanes that have exited or do not exist.
        let value = match expr {
            Expr::Atomic(AtomicOp::Store, ..) => return Some(format!("{} = {operands};", volatile())),
            Expr::Atomic(AtomicOp::Load, ..) => volatile(),
            Expr::Atomic(op, ..) => format!("atomic{}(&{element}, {operands})", atomic_name(*op)),
            Expr::Warp(WarpOp::Shuffle, ..) if self.is_cuda => format!("__shfl_sync(~0u, {operands})"),
            Expr::Warp(WarpOp::Ballot, ..) if self.is_cuda => format!("__ballot_sync(~0u, {operands})"),
            Expr::Warp(WarpOp::Shuffle, ..) => format!("__shfl({operands})"),
            Expr::Warp(WarpOp::Ballot, ..) => format!("__ballot({operands})"),
            _ => format!("{}({operands})", self.function(ty, expr)?),
        };
        Some(self.define(name, ty, &value))
    }

    fn statement(&self, statement: &Statement, place: &Place) -> String {
        match *statement {
            Statement::Break(label) if place.innermost == Some(label) => "break;".into(),
            Statement::Continue(label) if place.innermost == Some(label) => "continue;".into(),
            Statement::Break(label) => format!("goto after_{};", label.0),
            Statement::Continue(label) => format!("goto again_{};", label.0),
            Statement::Return if self.kernel.interface.is_some() => "goto end;".into(),
            Statement::Return => "return;".into(),
            Statement::Barrier(Scope::Block, _) => "__syncthreads();".into(),
            Statement::Barrier(Scope::Warp, _) => "__syncwarp();".into(),
            Statement::Fence(_) => "__threadfence();".into(),
            _ => unreachable!("an earlier pass removes {statement:?}"),
        }
    }

    /// NVRTC would hoist a failed check's assignments above its branch, into the path of every thread.
    fn before_assignment(&self, variable: VariableId, value: Operand) -> &'static str {
        if self.pins_faults && self.legal.notes_fault(variable, value) { "asm volatile(\"\");" } else { "" }
    }

    fn endless_loop(&self) -> &'static str {
        "while (true) {"
    }

    fn unrolling(&self, unrolling: Unrolling) -> String {
        match unrolling {
            Unrolling::Fully => "#pragma unroll".into(),
            Unrolling::Never => "#pragma unroll 1".into(),
            Unrolling::By(copies) if self.quirks.misunrolls_odd_counts => {
                format!("#pragma unroll {}", 1 << copies.ilog2())
            }
            Unrolling::By(copies) => format!("#pragma unroll {copies}"),
        }
    }

    fn received(&self, name: String, ty: Scalar) -> String {
        if self.receives_whole && ty != Scalar::Bool { format!("whole({name})") } else { name }
    }

    fn further_arguments(&self, function: FunctionId, lent: &[&Array]) -> Vec<String> {
        let passed = super::function::passed(self.legal, self.arrays, function);
        lent.iter().chain(&passed).map(|array| array.name.clone()).collect()
    }

    fn labels(&self, label: LabelId) -> [String; 2] {
        [(&self.continued, "again"), (&self.left, "after")].map(|(used, name)| {
            if used.contains(&label) { format!("{name}_{}:;", label.0) } else { String::new() }
        })
    }
}

fn atomic_name(op: AtomicOp) -> String {
    match op {
        AtomicOp::Swap => "Exch".into(),
        AtomicOp::CompareExchange => "CAS".into(),
        same => format!("{same:?}"),
    }
}

fn math_name(function: MathFn) -> &'static str {
    match function {
        MathFn::Sin => "sin",
        MathFn::Cos => "cos",
        MathFn::Tan => "tan",
        MathFn::Asin => "asin",
        MathFn::Acos => "acos",
        MathFn::Atan => "atan",
        MathFn::Sinh => "sinh",
        MathFn::Cosh => "cosh",
        MathFn::Tanh => "tanh",
        MathFn::Asinh => "asinh",
        MathFn::Acosh => "acosh",
        MathFn::Atanh => "atanh",
        MathFn::Exp => "exp",
        MathFn::Exp2 => "exp2",
        MathFn::ExpM1 => "expm1",
        MathFn::Ln => "log",
        MathFn::Log2 => "log2",
        MathFn::Log10 => "log10",
        MathFn::Ln1p => "log1p",
        MathFn::Cbrt => "cbrt",
        MathFn::InverseSqrt => "rsqrt",
        MathFn::Atan2 => "atan2",
        MathFn::Powf => "pow",
        MathFn::Hypot => "hypot",
        MathFn::Fmod => "fmod",
    }
}
