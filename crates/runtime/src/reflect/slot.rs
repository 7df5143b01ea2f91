//! Carries what rustc infers in a function's shadow out to its twin.
//!
//! The shadow never runs, so only types get out. Where a value is needed, the type is that of a
//! closure without captures, which can be called without having been created.

use std::marker::PhantomData;
use std::sync::Arc;

use isokern_compiler::ir::Message;
use isokern_compiler::syntax::{Data, Describe, Fact, Twin, Type};

use super::{Reflect, Source};
use crate::base::line;

/// A closure that gives the twin of a function.
pub trait Describes: Fn() -> Twin + Copy {}

impl<F: Fn() -> Twin + Copy> Describes for F {}

/// What a sibling returns: its native result, and the description of its function.
pub struct Call<D, R>(R, PhantomData<fn() -> D>);

impl<D: Fn() -> Twin + Copy, R> Call<D, R> {
    #[inline(always)]
    pub fn new(_: D, value: R) -> Self {
        Self(value, PhantomData)
    }
}

impl<D, R> Call<D, R> {
    #[inline(always)]
    pub fn value(self) -> R {
        self.0
    }
}

pub trait Returns {
    type Output;
}

impl<R> Returns for fn() -> R {
    type Output = R;
}

/// `!`, which stable Rust only lets one write as a return type.
pub type Never = <fn() -> ! as Returns>::Output;

/// Marks code that is there to be type-checked only.
pub fn diverge() -> ! {
    unreachable!("the shadow of a device function never runs")
}

/// A value for code that never runs.
pub fn never<T>() -> T {
    diverge()
}

/// `[value; N]` for code that never runs.
pub fn repeat<T, const N: usize>(_value: T, _length: [(); N]) -> [T; N] {
    diverge()
}

/// Only called with the types of closures that the macros wrote, which capture nothing but slots.
fn closure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a kernel mentions a local that the macro did not see declared") };
    // SAFETY: A closure of no size has exactly one value.
    unsafe { std::mem::zeroed() }
}

pub(super) fn pointer<D: Describes>() -> Describe {
    || closure::<D>()()
}

pub fn describe<D: Describes>(_: D) -> Describe {
    pointer::<D>()
}

/// The description of the function that `call` would call.
pub fn describe_call<D: Describes, R>(_call: impl FnOnce() -> Call<D, R>) -> Describe {
    pointer::<D>()
}

/// The twin of the function that `call` would call.
pub(crate) fn twin_of_call<D: Describes, R>(call: impl FnOnce() -> Call<D, R>) -> Twin {
    describe_call(call)()
}

pub(crate) fn data<T: Reflect>(value: &T) -> Data {
    let mut scalars = Vec::new();
    T::__flatten(value, &mut scalars);
    Data { ty: T::__ty(), scalars }
}

/// Holds an inferred type.
pub struct Slot<T>(PhantomData<fn() -> T>);

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<T> {}

/// The methods that a shadow calls.
impl<T> Slot<T> {
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self::new()
    }

    pub fn value(self) -> T {
        never()
    }

    pub fn note(self, value: T) -> T {
        value
    }

    pub fn call<R>(self, call: Call<T, R>) -> R {
        call.value()
    }

    pub fn constant<R>(self, constant: T) -> R
    where
        T: Fn() -> R,
    {
        constant()
    }
}

/// The methods that turn a slot into a fact.
impl<T> Slot<T> {
    pub fn ty(&self) -> Fact
    where
        T: Reflect,
    {
        Fact::Type(T::__ty(), std::any::type_name::<T>())
    }

    pub fn callee(&self) -> Fact
    where
        T: Describes,
    {
        Fact::Callee(pointer::<T>())
    }

    pub fn data<R: Reflect>(&self) -> Fact
    where
        T: Fn() -> R + Copy,
    {
        Fact::Constant(data(&closure::<T>()()))
    }
}

/// For a call of a method.
impl<D, Receiver: ?Sized> Slot<(D, *const Receiver)> {
    pub fn receiver(self, receiver: &Receiver) -> &Receiver {
        receiver
    }

    pub fn call_method<R>(self, call: Call<D, R>) -> R {
        call.value()
    }
}

/// For the two sides of `a += b`.
impl<A, B> Slot<(A, B)> {
    pub fn operands(self, _: &A, _: &B) {}
}

/// For a call whose sibling may be that of another function of the same name.
impl<D: Describes, Function> Slot<(D, Function)> {
    pub fn call_beside<R>(self, call: Call<D, R>, _: (Function, R)) -> R {
        call.value()
    }

    /// The name of a trait's function starts with `<Type as Trait>`.
    pub fn associated_callee(&self) -> Fact {
        Fact::Callee(|| {
            let (twin, name) = (closure::<D>()(), std::any::type_name::<Function>());
            let is_inherent = matches!(twin, Twin::Function(function, _) if !function.is_of_trait);
            let is_elsewhere = ["<", "core::", "half::", "isokern::"].iter().any(|it| name.starts_with(it));
            if is_inherent || is_elsewhere { twin } else { Twin::OfTheHost(name) }
        })
    }

    /// The name is that of a device function, or else was imported from std.
    pub fn imported_callee(&self) -> Fact {
        Fact::Callee(|| match (closure::<D>()(), std::any::type_name::<Function>()) {
            (Twin::Function(function, _), name)
                if function.is_builtin && !name.starts_with("core::") && !name.starts_with("isokern::") =>
            {
                Twin::OfTheHost(name)
            }
            (twin, _) => twin,
        })
    }
}

/// `Test` tells whether a value matches a path, and gives the path's name and line.
impl<T, Test: Fn(&T) -> (bool, &'static str, u32) + Copy> Slot<(T, Test)> {
    pub fn test_variant(self, value: T, _: Test) -> T {
        value
    }

    pub fn variant(&self) -> Fact
    where
        T: Reflect,
    {
        let mut ty = T::__ty();
        while let Type::Pointer(_, target) = ty {
            ty = Arc::unwrap_or_clone(target);
        }
        let Type::Compound(compound) = ty else { return Fact::Renamed(None) };
        Fact::Renamed(compound.variants.iter().find_map(|variant| {
            let tag = [variant.tag.bits];
            let mut source = Source::record(&tag);
            let (matches, name, line) = closure::<Test>()(&T::__rebuild(&mut source));
            (matches && name != variant.name).then_some((name, line))
        }))
    }
}

impl<Values, Render: Fn(&Values) -> String + Copy> Slot<(Values, Render)> {
    pub fn format(self, _: Values, _: Render) {}

    pub fn message(&self) -> Fact
    where
        Values: Reflect,
    {
        let render: fn(&[u64]) -> String = |scalars| {
            let mut source = Source::record(scalars);
            let text = closure::<Render>()(&Values::__rebuild(&mut source));
            if source.is_cut { text + line::CUT_MARK } else { text }
        };
        Fact::Message(Message(Arc::new(render)), Values::__ty())
    }
}
