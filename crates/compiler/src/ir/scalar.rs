//! Scalar types and their constants.

/// The type of every value in the IR. `usize` is `U64`; `f16` and `bf16` are their `U16` bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub enum Scalar {
    /// One byte in memory. Any byte but 0 loads as `true`.
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
}

impl Scalar {
    /// Size and alignment in bytes.
    #[inline]
    pub const fn size(self) -> u64 {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Size in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    /// The bits that a value of this type can have set.
    #[inline]
    pub const fn mask(self) -> u64 {
        if matches!(self, Self::Bool) { 1 } else { u64::MAX >> (64 - self.bits()) }
    }

    /// Whether this is `F32` or `F64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is an integer of either signedness.
    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// Whether this is a 64-bit integer.
    #[inline]
    pub const fn is_wide(self) -> bool {
        matches!(self, Self::U64 | Self::I64)
    }

    /// Whether this is a signed integer.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The unsigned integer of the same size.
    #[inline]
    pub const fn unsigned(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The least and the greatest value of an integer type or of `Bool`.
    #[inline]
    pub const fn range(self) -> (i128, i128) {
        let mask = self.mask() as i128;
        if self.is_signed() { (-(mask >> 1) - 1, mask >> 1) } else { (0, mask) }
    }

    /// The type's name in Rust.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::U8 => "u8",
            Self::I8 => "i8",
            Self::U16 => "u16",
            Self::I16 => "i16",
            Self::U32 => "u32",
            Self::I32 => "i32",
            Self::U64 => "u64",
            Self::I64 => "i64",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }
}

/// A scalar value, as its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Constant {
    /// Its type.
    pub ty: Scalar,
    /// Its bits, zero-extended.
    pub bits: u64,
}

impl Constant {
    /// Keeps the bits that fit the type.
    #[inline]
    pub const fn new(ty: Scalar, bits: u64) -> Self {
        Self { ty, bits: bits & ty.mask() }
    }

    /// An integer's value, by its own signedness.
    #[inline]
    pub const fn integer(self) -> i128 {
        let spare = 64 - self.ty.bits();
        if self.ty.is_signed() { ((self.bits << spare) as i64 >> spare) as i128 } else { self.bits as i128 }
    }

    /// A float's value, exactly.
    #[inline]
    pub fn float(self) -> f64 {
        if self.ty == Scalar::F32 {
            f32::from_bits(self.bits as u32).into()
        } else {
            f64::from_bits(self.bits)
        }
    }

    /// Reads a value from the start of little-endian memory.
    pub fn read(ty: Scalar, memory: &[u8]) -> Self {
        let mut bytes = [0; 8];
        let size = ty.size() as usize;
        bytes[..size].copy_from_slice(&memory[..size]);
        let bits = u64::from_le_bytes(bytes);
        Self::new(ty, if ty == Scalar::Bool { u64::from(bits != 0) } else { bits })
    }
}

macro_rules! constant_from {
    ($($rust:ty => $ty:ident, $bits:expr;)*) => {$(
        impl From<$rust> for Constant {
            #[inline]
            fn from(value: $rust) -> Self {
                Self::new(Scalar::$ty, $bits(value) as u64)
            }
        }
    )*};
}

constant_from! {
    bool => Bool, u8::from;
    u32 => U32, std::convert::identity;
    i32 => I32, std::convert::identity;
    u64 => U64, std::convert::identity;
    i64 => I64, std::convert::identity;
    f32 => F32, f32::to_bits;
    f64 => F64, f64::to_bits;
}
