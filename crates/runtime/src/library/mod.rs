//! What kernels call: the methods of std's types, written as device functions over a few
//! operations of the [`hardware`].

#![allow(missing_docs, reason = "std documents these methods")]

#[doc(hidden)]
pub mod address;
pub mod block;
mod common;
pub(crate) mod convert;
pub(crate) mod float;
#[doc(hidden)]
pub mod functions;
pub(crate) mod half_float;
pub(crate) mod hardware;
pub mod indexing;
mod integer;
mod iterator;
#[allow(dead_code, reason = "only siblings call the routines")]
mod math;
pub(crate) mod matrix;
mod option;
pub(crate) mod random;
pub(crate) mod real;
mod slice;
mod sorting;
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
    pub use super::convert::{
        ArrayFromSliceMethods as _, FromMethods as _, IntoMethods as _, SliceIntoArrayMethods as _,
        TryFromMethods as _, TryIntoMethods as _,
    };
    pub use super::float::{double::Methods as _, single::Methods as _};
    pub use super::half_float::{binary16::Methods as _, brain::Methods as _};
    pub use super::integer::{
        BitMethods as _, ByteMethods as _, IntegerMethods as _, OverflowMethods as _, SignedMethods as _,
        UnsignedMethods as _,
    };
    pub use super::iterator::{
        Adapters as _, Consumers as _, InclusiveRangeMethods as _, IntoIterMethods as _, RangeMethods as _,
    };
    pub use super::option::{
        BoolMethods as _, ErrorMethods as _, NestedOptionMethods as _, NoneMethods as _, OptionMethods as _,
        OptionOfReferenceMethods as _, ResultMethods as _,
    };
    pub use super::slice::{ArrayMethods as _, GlobalMethods as _, SliceMethods as _};
    pub use super::sorting::SortingMethods as _;
}
