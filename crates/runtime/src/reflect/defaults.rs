//! What `T::default()` is in a kernel.
//!
//! A `#[device]` impl runs in each thread, also as a part of a derived one. Any other impl is out of the compiler's
//! sight: it runs on the host, and is refused unless it gives a constant. The native form then copies that very
//! constant, since `cpu`'s proofs would not hold for another.

use std::any::{TypeId, type_name};
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::panic;
use std::sync::{Mutex, PoisonError};

use isokern_compiler::syntax::{Overload, PointerKind, Twin, Type};

use super::Reflect;
use super::bits::read;
use super::overload::{Sought, calls_in};
use super::slot::data;
use crate::thread::context;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Default,
    /// The start of a sum, for which a `dim3` is zeros and not ones.
    Zero,
}

type Key = (TypeId, Purpose);

/// A leaked value of the type in its [`Key`].
#[derive(Clone, Copy)]
struct Constant(*const ());

// SAFETY: It is only ever read, and a `Reflect` type may be copied bit by bit on any thread of a launch.
unsafe impl Send for Constant {}

static CONSTANTS: Mutex<Vec<(Key, Constant)>> = Mutex::new(Vec::new());

thread_local! {
    /// What this thread has looked up in [`CONSTANTS`].
    static LOOKED_UP: RefCell<Vec<(Key, Option<Constant>)>> = const { RefCell::new(Vec::new()) };
    static PURPOSE: Cell<Purpose> = const { Cell::new(Purpose::Default) };
}

pub(crate) fn is_making_zero() -> bool {
    PURPOSE.get() == Purpose::Zero
}

/// Runs `make` so that `dim3::default()` serves this purpose.
pub(crate) fn for_purpose<R>(purpose: Purpose, make: impl FnOnce() -> R) -> R {
    struct Restore(Purpose);

    impl Drop for Restore {
        fn drop(&mut self) {
            PURPOSE.set(self.0);
        }
    }

    let _restore = Restore(PURPOSE.replace(purpose));
    make()
}

/// The `TypeId` that `T` has if its lifetimes are `'static`.
#[inline(always)]
fn type_id<T>() -> TypeId {
    trait Identified {
        fn id(&self) -> TypeId
        where
            Self: 'static;
    }

    impl<T> Identified for PhantomData<T> {
        fn id(&self) -> TypeId
        where
            Self: 'static,
        {
            TypeId::of::<T>()
        }
    }

    // SAFETY: Only a lifetime changes, and `id` touches no value.
    unsafe { std::mem::transmute::<&dyn Identified, &(dyn Identified + 'static)>(&PhantomData::<T>) }.id()
}

fn stored(key: Key) -> Option<Constant> {
    let constants = CONSTANTS.lock().unwrap_or_else(PoisonError::into_inner);
    constants.iter().find(|(it, _)| *it == key).map(|(_, constant)| *constant)
}

/// The native form. The compiler has been through [`twin`] by the time that it runs.
#[inline(always)]
pub(crate) fn value<T: Default + Reflect>(purpose: Purpose) -> T {
    if T::__HAS_PLAIN_DEFAULT {
        return T::default();
    }
    // SAFETY: The key has this type.
    look_up((type_id::<T>(), purpose))
        .map_or_else(T::default, |it| read(unsafe { &*it.0.cast::<T>() }, false))
}

#[inline]
fn look_up(key: Key) -> Option<Constant> {
    LOOKED_UP.with_borrow_mut(|known| match known.iter().find(|(it, _)| *it == key) {
        Some((_, constant)) => *constant,
        None => {
            let constant = stored(key);
            known.push((key, constant));
            constant
        }
    })
}

/// The types that get their default from a `#[device]` impl, in order, if all the others are as they seem.
fn expected_calls(ty: &Type, impls: &[Overload], calls: &mut Vec<&'static str>) {
    match ty {
        Type::Compound(it) if impls.iter().any(|own| own.owner == it.name) => calls.push(it.name),
        Type::Compound(it) if it.has_fieldwise_default() => {
            it.fields.iter().for_each(|field| expected_calls(&field.ty, impls, calls));
        }
        Type::Array(element, length) => (0..*length).for_each(|_| expected_calls(element, impls, calls)),
        _ => {}
    }
}

/// Whether some of the value comes from an impl that is neither derived nor among `impls`.
fn has_unseen_part(ty: &Type, impls: &[Overload]) -> bool {
    match ty {
        Type::Compound(it) if impls.iter().any(|own| own.owner == it.name) => false,
        Type::Compound(it) if it.has_fieldwise_default() => {
            it.fields.iter().any(|it| has_unseen_part(&it.ty, impls))
        }
        Type::Compound(it) => !it.derives.default,
        Type::Array(element, _) => has_unseen_part(element, impls),
        other => matches!(other, Type::Pointer(..)),
    }
}

pub(crate) fn twin<T: Default + Reflect>(purpose: Purpose) -> Twin {
    if T::__HAS_PLAIN_DEFAULT {
        return Twin::Constant(data(&T::default()));
    }
    for_purpose(purpose, || examine::<T>(purpose)).unwrap_or_else(|problem| {
        Twin::Refused(format!(
            "the `Default` of `{}` {problem}, and a kernel cannot see all of it: put `#[device]` on each impl of \
             `Default` that it calls, or above the derive that makes one",
            type_name::<T>()
        ))
    })
}

const PANICS: &str = "panics on the host";
const VARIES: &str = "differs from one call to the next";

/// Runs host code that must not depend on a thread.
fn for_any_thread<R>(run: impl FnOnce() -> R) -> Result<R, &'static str> {
    context::for_any_thread(run).ok_or("depends on the thread")
}

fn examine<T: Default + Reflect>(purpose: Purpose) -> Result<Twin, &'static str> {
    let search = || for_any_thread(|| calls_in(Sought::Default, || data(&T::default())));
    let (ty, (first, overloads), mut expected) = (T::__ty(), search()?, Vec::new());
    expected_calls(&ty, &overloads, &mut expected);
    if !overloads.is_empty() && overloads.iter().map(|it| it.owner).eq(expected) {
        let (data, second) = (first.ok_or(PANICS)?, search()?.0.ok_or(PANICS)?);
        let needs_ir = purpose == Purpose::Zero || has_unseen_part(&ty, &overloads);
        let is_steady = data.scalars == second.scalars;
        return is_steady.then_some(Twin::Default { data, overloads, needs_ir }).ok_or(VARIES);
    }

    let run = || for_any_thread(|| panic::catch_unwind(T::default))?.map_err(|_| PANICS);
    let (value, key) = (run()?, (type_id::<T>(), purpose));
    let constant = data(&value);
    if data(&run()?).scalars != constant.scalars {
        return Err(VARIES);
    }
    // Copies of a `&mut` would alias.
    if ty.holds(&|ty| matches!(ty, Type::Pointer(PointerKind::MutableReference | PointerKind::Shared, _))) {
        return Ok(Twin::Default { data: constant, overloads: Vec::new(), needs_ir: true });
    }
    let mut constants = CONSTANTS.lock().unwrap_or_else(PoisonError::into_inner);
    match constants.iter().find(|(it, _)| *it == key) {
        // SAFETY: The key has this type.
        Some((_, earlier)) if data(unsafe { &*earlier.0.cast::<T>() }).scalars != constant.scalars => {
            return Err(VARIES);
        }
        Some(_) => {}
        None => constants.push((key, Constant(Box::into_raw(Box::new(value)).cast()))),
    }
    Ok(Twin::Constant(constant))
}
