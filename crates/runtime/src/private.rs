//! What the macros' output and isokern's own tools need. None of it is a public API.

pub use std::convert::identity;

pub use isokern_compiler::front::Fixed;
pub use isokern_compiler::syntax;
pub use isokern_macros::namesakes;

pub use crate::backend::repairs::repairs;
pub use crate::base::line::render;
pub use crate::base::log::launch_would_log;
pub use crate::debug::testing::on_backend;
pub use crate::host::{
    Argument, Arguments, Capture, Erased, Field, Mentioning, Mode, Parameter, REVIEWER, Reads, ViewOfColumns,
    Writes, column, discard, has_mode, hooks, launch, retire, review, set_ready,
};
pub use crate::kernel::fixed::{fixed, with_samples};
pub use crate::kernel::{Declaration, count, kernel};
pub use crate::library::functions;
pub use crate::library::operators::ByName;
pub use crate::library::{address, trace};
pub use crate::native::access::{Native, Subscript, Temporary, again, is_racy};
pub use crate::native::fields::{Fields, Unpack};
pub use crate::native::operators::{self, Caller, caller};
pub use crate::native::rows::ProvenRow;
pub use crate::native::wrapping::Wraps;
pub use crate::reflect::bits::{read, write};
pub use crate::reflect::compound::{
    HasTag, TagWidth, Variants, copy_enum, described, enumeration, flattened, local_struct, offset_in,
    stored_struct,
};
pub use crate::reflect::host_function;
pub use crate::reflect::namesake::{Absent, Concrete, Names, Namesakes, Unless};
pub use crate::reflect::overload::{Sought, announce, announce_clone, apply};
pub use crate::reflect::question::MutableSubscript;
pub use crate::reflect::slot::{
    Call, Described, Describes, Lazy, Never, Slot, conjure, describe, describe_call, diverge, function,
    never, repeat, type_of,
};
pub use crate::reflect::{Reflect, Scalars, Source};
pub use crate::thread::context::{Careful, Context, Outside, Proven};
pub use crate::thread::report::{panic, print};
pub use crate::types::{Flaw, NoOwnFlaw, Storable, Value, is_valid_in_variant, shared};

/// The macros of std that an expansion replaces with code of its own.
pub mod std_macros {
    pub use std::{
        assert, assert_eq, assert_ne, dbg, debug_assert, debug_assert_eq, debug_assert_ne, eprintln, matches,
        panic, println, todo, unimplemented, unreachable,
    };
}

/// The traits that `namesakes!` asks a function through.
pub mod probes {
    pub use crate::reflect::namesake::{IsAbsent as _, TakesArguments as _, TakesNothing as _};
}

/// The traits whose methods every expansion may call.
pub mod methods {
    pub use crate::library::methods::*;
    pub use crate::native::access::{BorrowsTemporary as _, Elements as _, Subscript as _};
    pub use crate::reflect::compound::{
        EqualAsTags as _, NeverCompared as _, OrderedAsTags as _, TotallyOrderedAsTags as _,
    };
    pub use crate::reflect::implicit::{
        HasDeref as _, HasDerefMut as _, HasIntoIter as _, HasNext as _, HasNextBack as _, HasNone as _,
    };
    pub use crate::reflect::question::{
        AnyMethod as _, ArePrimitive as _, ConcreteMethod as _, Fallback as _, HasMutableSubscript as _,
        HasType as _, IsCopy as _,
    };
    pub use crate::reflect::slot::Slot::Empty as __Slot;
}
