//! Carries what rustc infers in a function's shadow out to its twin.
//!
//! The shadow never runs, so only types get out. Where a value is needed, the type is that of a
//! closure without captures, which can be called without having been created.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::sync::Arc;

use isokern_compiler::ir::Message;
use isokern_compiler::syntax::{self, Data, Describe, Fact, Instance, Receiver, Twin, Type};

use super::{Reflect, Source};
use crate::base::line;

/// A closure that gives the twin of a function.
pub trait Describes: Fn() -> Twin + Copy {}

impl<F: Fn() -> Twin + Copy> Describes for F {}

/// What a sibling returns: its native result, and the type of the closure that describes its function.
pub struct Call<D, R> {
    pub value: R,
    pub twin: PhantomData<fn() -> D>,
}

impl<D: Fn() -> Twin + Copy, R> Call<D, R> {
    #[inline(always)]
    pub fn new(_: D, value: R) -> Self {
        Self { value, twin: PhantomData }
    }
}

pub fn type_of<D: Fn() -> Twin + Copy>(_: D) -> PhantomData<fn() -> D> {
    PhantomData
}

/// The twin of `D`, whose type lets rustc infer the `D` of a function that returns this.
#[repr(transparent)]
pub struct Described<D>(pub Twin, pub PhantomData<D>);

pub(super) fn erased<D>(describe: fn() -> Described<D>) -> Describe {
    // SAFETY: A transparent struct is returned as its one field is.
    unsafe { std::mem::transmute(describe) }
}

/// What a slot turns into. A function has hundreds, and listing plain pointers is quick to compile.
#[derive(Clone, Copy)]
pub enum Lazy {
    Fact(fn() -> Fact),
    Callee(Describe),
    Method(Describe, fn() -> Option<Receiver>),
}

impl Lazy {
    /// The twin of a callee.
    pub(crate) fn twin(self) -> Twin {
        let Self::Callee(describe) = self else { unreachable!("it is an operator's") };
        describe()
    }
}

pub fn function(source: &'static syntax::Source, facts: &[Lazy]) -> Twin {
    let mut addresses = vec![std::ptr::from_ref(source).addr()];
    let facts = facts.iter().map(|lazy| match *lazy {
        Lazy::Fact(fact) => {
            addresses.push(fact as usize);
            fact()
        }
        Lazy::Callee(callee) => {
            addresses.push(callee as usize);
            Fact::Callee(callee)
        }
        Lazy::Method(callee, receiver) => {
            addresses.extend([callee as usize, receiver as usize]);
            Fact::Method(callee, receiver())
        }
    });
    let facts = facts.collect();
    Twin::Function(source.function(), facts, Instance(addresses))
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
pub fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a kernel mentions a local that the macro did not see declared") };
    // SAFETY: A closure of no size has exactly one value.
    unsafe { std::mem::zeroed() }
}

pub(super) fn pointer<D: Describes>() -> Describe {
    || conjure::<D>()()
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

/// Holds an inferred type. It is an enum so that its one value has a name, and making it is no call.
pub enum Slot<T> {
    Empty,
    Unused(PhantomData<fn() -> T>, Infallible),
}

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
        Self::Empty
    }

    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self::new()
    }

    pub fn value(self) -> T {
        never()
    }

    /// The slots whose types it has carried.
    pub fn slots(self) -> T
    where
        T: Copy,
    {
        conjure()
    }

    pub fn note(self, value: T) -> T {
        value
    }

    pub fn call<R>(self, call: Call<T, R>) -> R {
        call.value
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
    pub fn ty(self) -> Lazy
    where
        T: Reflect,
    {
        Lazy::Fact(|| Fact::Type(T::__ty(), std::any::type_name::<T>()))
    }

    pub fn callee(self) -> Lazy
    where
        T: Describes,
    {
        Lazy::Callee(pointer::<T>())
    }

    pub fn callee_through(self, describe: fn() -> Described<T>) -> Lazy {
        Lazy::Callee(erased(describe))
    }

    pub fn data<R: Reflect>(self) -> Lazy
    where
        T: Fn() -> R + Copy,
    {
        Lazy::Fact(|| Fact::Constant(data(&conjure::<T>()())))
    }
}

/// For a call of a method.
impl<D, Receiver: ?Sized> Slot<(D, *const Receiver)> {
    pub fn receiver(self, receiver: &Receiver) -> &Receiver {
        receiver
    }

    pub fn call_method<R>(self, call: Call<D, R>) -> R {
        call.value
    }
}

/// For the two sides of an operator.
impl<A, B> Slot<(A, B)> {
    pub fn left(self, value: A) -> A {
        value
    }

    pub fn right(self, value: B) -> B {
        value
    }

    pub fn operands(self, _: &A, _: &B) {}
}

/// For a call whose sibling may be that of another function of the same name.
impl<D: Describes, Function> Slot<(D, Function)> {
    pub fn call_beside<R>(self, call: Call<D, R>, _: (Function, R)) -> R {
        call.value
    }

    /// The name of a trait's function starts with `<Type as Trait>`.
    pub fn associated_callee(self) -> Lazy {
        Lazy::Callee(|| {
            let (twin, name) = (conjure::<D>()(), std::any::type_name::<Function>());
            let is_inherent = matches!(twin, Twin::Function(function, ..) if !function.is_of_trait);
            let is_elsewhere = ["<", "core::", "half::", "isokern::"].iter().any(|it| name.starts_with(it));
            if is_inherent || is_elsewhere { twin } else { Twin::OfTheHost(name) }
        })
    }

    /// The name is that of a device function, or else was imported from std.
    pub fn imported_callee(self) -> Lazy {
        Lazy::Callee(|| match (conjure::<D>()(), std::any::type_name::<Function>()) {
            (Twin::Function(function, ..), name)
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

    pub fn variant(self) -> Lazy
    where
        T: Reflect,
    {
        Lazy::Fact(Self::renamed)
    }

    fn renamed() -> Fact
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
            let (matches, name, line) = conjure::<Test>()(&T::__rebuild(&mut source));
            (matches && name != variant.name).then_some((name, line))
        }))
    }
}

impl<Values, Render: Fn(&Values) -> String + Copy> Slot<(Values, Render)> {
    pub fn format(self, _: Values, _: Render) {}

    pub fn message(self) -> Lazy
    where
        Values: Reflect,
    {
        Lazy::Fact(|| {
            let render: fn(&[u64]) -> String = |scalars| {
                let mut source = Source::record(scalars);
                let text = conjure::<Render>()(&Values::__rebuild(&mut source));
                if source.is_cut { text + line::CUT_MARK } else { text }
            };
            Fact::Message(Message(Arc::new(render)), Values::__ty())
        })
    }
}
