//! What kernels call: the methods of std's types, written as device functions over a few
//! operations of the [`hardware`].

#![allow(missing_docs, reason = "std documents these methods")]

#[doc(hidden)]
pub mod address;
pub mod block;
mod common;
#[cfg(feature = "num-complex")]
mod complex;
pub(crate) mod containers;
mod convert;
mod float;
#[doc(hidden)]
pub mod functions;
mod half_float;
mod hardware;
mod hasher;
pub mod indexing;
mod integer;
mod iterator;
mod lacking;
#[allow(dead_code, reason = "only siblings call the routines")]
pub(crate) mod math;
pub(crate) mod matrix;
pub mod operators;
mod option;
pub(crate) mod random;
pub(crate) mod real;
mod slice;
mod sorting;
pub(crate) mod special;
#[doc(hidden)]
pub mod trace;
#[warn(missing_docs)]
pub mod vector;
pub mod warp;

/// The traits that carry the siblings of those methods.
pub mod methods {
    pub use super::common::{
        CloneMethods as _, DefaultMethods as _, OrdMethods as _, OrderingMethods as _, PartialOrdMethods as _,
    };
    #[cfg(feature = "num-complex")]
    pub use super::complex::{ComplexConstructor as _, ComplexMethods as _};
    pub use super::convert::{
        AsMutMethods as _, AsRefMethods as _, DerefMethods as _, DerefMutMethods as _, FromMethods as _,
        IntoMethods as _, TryFromMethods as _, TryIntoMethods as _,
    };
    pub use super::float::{double::Methods as _, single::Methods as _};
    pub use super::half_float::{binary16::Methods as _, brain::Methods as _};
    pub use super::hasher::HasherMethods as _;
    pub use super::integer::{
        AsciiMethods as _, BitMethods as _, ByteMethods as _, IntegerMethods as _, NonZeroMethods as _,
        OverflowMethods as _, SignedMethods as _, UnsignedMethods as _, WideSignedMethods as _,
        WideUnsignedMethods as _,
    };
    pub use super::iterator::adapters::{Adapters as _, IntoIterMethods as _};
    pub use super::iterator::consumers::{Consumers as _, ExactSizeMethods as _};
    pub use super::iterator::ranges::{BoundMethods as _, InclusiveRangeMethods as _, RangeMethods as _};
    pub use super::iterator::sources::{
        MutableRemainderMethods as _, PartMethods as _, RemainderMethods as _,
    };
    pub use super::lacking::{
        Allocating as _, OfIterators as _, OfOptions as _, OfResults as _, OfSlices as _,
    };
    pub use super::operators::{
        Add as _, AddAssign as _, BitAnd as _, BitAndAssign as _, BitOr as _, BitOrAssign as _, BitXor as _,
        BitXorAssign as _, Div as _, DivAssign as _, Equality as _, Mul as _, MulAssign as _, Neg as _,
        Not as _, Order as _, Rem as _, RemAssign as _, Shl as _, ShlAssign as _, Shr as _, ShrAssign as _,
        Sub as _, SubAssign as _,
    };
    pub use super::option::{
        BoolMethods as _, ErrorMethods as _, NestedOptionMethods as _, NoneMethods as _, OptionMethods as _,
        OptionOfReferenceMethods as _, ResultMethods as _,
    };
    pub use super::slice::{
        ArrayMethods as _, GlobalMethods as _, NestedSliceMethods as _, SliceMethods as _,
    };
    pub use super::sorting::SortingMethods as _;
}
