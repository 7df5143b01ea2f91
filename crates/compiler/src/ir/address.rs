//! Addresses, kept as sums so that a backend can turn them back into element indices.

use super::{Constant, Operand, RegionId, Scalar};

/// `index * stride` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// A `U64`, or a `U32` after narrowing.
    pub index: Operand,
    /// A multiple of the size of the scalar that is accessed.
    pub stride: u64,
}

/// A byte in a region. It is aligned for the scalar that is accessed there, and checks that ran
/// before the access have shown it to lie inside the region.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// A `U32` that holds a [`RegionId`]. A reference that the program stores or chooses at run
    /// time makes it a value, which only ever flows through local memory, variables and `Select`.
    pub region: Operand,
    /// The part of the offset that is only known at run time.
    pub terms: Vec<Term>,
    /// The rest of the offset, in bytes.
    pub offset: u64,
}

impl Address {
    /// The first byte of a region.
    pub fn of(region: RegionId) -> Self {
        Self { region: Constant::new(Scalar::U32, region.0.into()).into(), terms: Vec::new(), offset: 0 }
    }

    /// The region, if it is known at compile time.
    pub fn known_region(&self) -> Option<RegionId> {
        self.region.constant().map(|region| RegionId(region.bits as u32))
    }

    /// The address `bytes` further on.
    pub fn plus(&self, bytes: u64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self.clone() }
    }

    /// The address `index * stride` bytes further on.
    pub fn indexed(&self, index: Operand, stride: u64) -> Self {
        match index {
            Operand::Constant(index) => self.plus(index.bits.wrapping_mul(stride)),
            Operand::Value(_) if stride == 0 => self.clone(),
            Operand::Value(_) => {
                let mut address = self.clone();
                address.terms.push(Term { index, stride });
                address
            }
        }
    }
}

/// The greatest step that two strides are multiples of.
pub(crate) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
