//! The names that mean something to the macros. Each is parsed once, into one of these enums.

/// Declares an enum with `of`, which parses a name.
macro_rules! known {
    ($($(#[$doc:meta])* pub enum $name:ident { $($(#[$own_doc:meta])* $variant:ident = $text:pat,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum $name { $($(#[$own_doc])* $variant,)* }

        impl $name {
            pub fn of(name: &str) -> Option<Self> {
                match name {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

known! {
    /// A type of std or `half` that holds a number or a `bool`.
    pub enum Primitive {
        Bool = "bool",
        Float = "f32" | "f64",
        Half = "f16" | "bf16",
        Byte = "u8",
        Unsigned = "u16" | "u32" | "u64" | "usize",
        Signed = "i8" | "i16" | "i32" | "i64" | "isize",
        WideUnsigned = "u128",
        WideSigned = "i128",
    }

    /// A trait of std, by what `#[device]` does with an impl of it.
    pub enum StdTrait {
        /// Its method has an operator's name, and can be called by it.
        Operator = "Add" | "Sub" | "Mul" | "Div" | "Rem" | "BitAnd" | "BitOr" | "BitXor" | "Shl" | "Shr" | "Neg" | "Not"
            | "AddAssign" | "SubAssign" | "MulAssign" | "DivAssign" | "RemAssign" | "BitAndAssign" | "BitOrAssign"
            | "BitXorAssign" | "ShlAssign" | "ShrAssign",
        PartialEq = "PartialEq",
        PartialOrd = "PartialOrd",
        Ord = "Ord",
        Default = "Default",
        Clone = "Clone",
        From = "From",
        Into = "Into",
        TryFrom = "TryFrom",
        TryInto = "TryInto",
        Index = "Index" | "IndexMut",
        Deref = "Deref",
        Iterator = "Iterator" | "DoubleEndedIterator",
        IntoIterator = "IntoIterator",
        Hasher = "Hasher",
        Other = "DerefMut" | "AsRef" | "AsMut" | "Sum" | "Product",
        /// It has no code that a kernel runs. The host runs `fmt` on a kernel's behalf.
        Passive = "Debug" | "Display" | "Copy" | "Eq" | "Hash",
        /// The same, but a user's trait may well have the name, unless the path or a module shows otherwise.
        OfTheHost = "Error" | "FromStr" | "LowerHex" | "UpperHex" | "Binary" | "Octal" | "LowerExp" | "UpperExp" | "Pointer"
            | "Send" | "Sync" | "Unpin" | "FusedIterator" | "ExactSizeIterator" | "FromIterator" | "Extend" | "Borrow"
            | "BorrowMut" | "BuildHasher" | "Write",
        Drop = "Drop",
    }

    /// A macro that a kernel may call, or that has an error of its own.
    pub enum Macro {
        Shared = "shared",
        Barrier = "barrier" | "warp_barrier",
        Fence = "fence",
        /// rustc expands it to a constant.
        Constant = "cfg" | "line" | "column",
        /// rustc expands it to text.
        Text = "stringify" | "concat" | "file" | "module_path" | "env",
        Println = "println",
        Eprintln = "eprintln",
        WarpPrintln = "warp_println",
        Trace = "device_trace",
        Panic = "panic",
        Unreachable = "unreachable",
        Todo = "todo",
        Unimplemented = "unimplemented",
        DebugAssert = "debug_assert" | "debug_assert_eq" | "debug_assert_ne",
        Assert = "assert",
        AssertEq = "assert_eq",
        AssertNe = "assert_ne",
        Dbg = "dbg",
        Matches = "matches",
        Allocating = "vec" | "format",
        PartOfLine = "print" | "eprint",
        /// For expansions: the host evaluates its argument.
        OnHost = "__on_host",
        /// For expansions: its argument stays in place, even if it is not `Copy`.
        Copy = "__copy",
        /// For expansions: rustc infers types from its argument, which never runs.
        Typed = "__typed",
    }

    /// The method of an operator's trait.
    pub enum OperatorMethod {
        Unary = "neg" | "not",
        Binary = "add" | "sub" | "mul" | "div" | "rem" | "bitand" | "bitor" | "bitxor" | "shl" | "shr",
        Assign = "add_assign" | "sub_assign" | "mul_assign" | "div_assign" | "rem_assign" | "bitand_assign"
            | "bitor_assign" | "bitxor_assign" | "shl_assign" | "shr_assign",
        Comparison = "eq" | "ne" | "lt" | "le" | "gt" | "ge",
    }
}

impl Primitive {
    pub fn is_integer(self) -> bool {
        !matches!(self, Self::Bool | Self::Float | Self::Half)
    }
}

impl Macro {
    /// Whether it is among `__private::std_macros`.
    pub fn is_of_std(self) -> bool {
        use Macro::*;
        matches!(self, Println | Eprintln | Panic | Unreachable | Todo | Unimplemented | Dbg | Matches)
            || matches!(self, DebugAssert | Assert | AssertEq | AssertNe)
    }
}

/// Whether it is `Some`, `Ok` or `Err`.
pub fn is_constructor_of_prelude(name: &str) -> bool {
    matches!(name, "Some" | "Ok" | "Err")
}
