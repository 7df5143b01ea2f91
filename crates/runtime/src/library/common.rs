//! `Clone`, `Default`, `PartialOrd` and `Ord`.

use std::cmp::Ordering;

use isokern_compiler::syntax::{Operator, Twin, Type};

use super::functions::{clone, clone_onto};
use crate::device;
use crate::reflect::overload::{find, find_comparisons};
use crate::reflect::slot::{never, twin_of_call};
use crate::reflect::{Reflect, cloning, defaults};
use crate::thread::context::Outside;

#[device(__extends = CloneMethods)]
impl<T: Clone> T {
    #[twin(cloning::twin::<T>(cloning::Call::Clone))]
    fn clone(&self) -> T {
        clone(self)
    }

    fn clone_from(&mut self, source: &T) {
        *self = clone_onto(source);
    }
}

#[device(__extends = DefaultMethods)]
impl<T: Default> T {
    #[twin(defaults::twin::<T>(defaults::Purpose::Default))]
    fn default() -> T {
        defaults::value(defaults::Purpose::Default)
    }
}

#[device(__extends = PartialOrdMethods)]
impl<T: PartialOrd> T {
    #[twin(Twin::Operator(Operator::Compare("partial_cmp"), find_comparisons::<T, T, _>(T::partial_cmp)))]
    fn partial_cmp(&self, other: &T) -> Option<Ordering> {
        T::partial_cmp(self, other)
    }
}

#[device(__extends = OrdMethods)]
impl<T: Ord> T {
    #[twin(Twin::Operator(Operator::Compare("cmp"), find_comparisons::<T, T, _>(T::cmp)))]
    fn cmp(&self, other: &T) -> Ordering {
        T::cmp(self, other)
    }

    #[twin(overridden::<T>("min", |(a, b, _)| a.min(b))
        .unwrap_or_else(|| twin_of_call(|| T::lesser__needs_the_device_attribute(never(), never(), Outside))), context)]
    fn min(self, other: T) -> T {
        T::lesser__needs_the_device_attribute(self, other, context).value
    }

    #[twin(overridden::<T>("max", |(a, b, _)| a.max(b))
        .unwrap_or_else(|| twin_of_call(|| T::greater__needs_the_device_attribute(never(), never(), Outside))), context)]
    fn max(self, other: T) -> T {
        T::greater__needs_the_device_attribute(self, other, context).value
    }

    #[twin(overridden::<T>("clamp", |(a, b, c)| a.clamp(b, c))
        .unwrap_or_else(|| twin_of_call(|| T::clamped__needs_the_device_attribute(never(), never(), never(), Outside))), context)]
    fn clamp(self, low: T, high: T) -> T {
        T::clamped__needs_the_device_attribute(self, low, high, context).value
    }
}

/// The twin of a provided method of `Ord`, unless `T` is known to have std's.
fn overridden<T: Ord + Reflect>(method: &str, call: fn((T, T, T)) -> T) -> Option<Twin> {
    let Type::Compound(compound) = T::__ty() else { return None };
    if compound.derives.total_order {
        return None;
    }
    if let Some(own) = find::<T, T, _>(method, |operands| drop(call(operands))).pop() {
        return Some(Twin::Override(own.describe));
    }
    let is_for_kernels = !find::<T, T, (T, T)>("cmp", |(a, b)| _ = a.cmp(&b)).is_empty();
    (!is_for_kernels).then(|| {
        Twin::Refused(format!(
            "`Ord` on `{}` runs on the host only: put `#[device]` on its impl, or above the derive that makes it",
            compound.name
        ))
    })
}

/// What std's provided methods do.
#[device(__extends = Provided)]
impl<T: Ord> T {
    fn lesser(a: T, b: T) -> T {
        if b < a { b } else { a }
    }

    fn greater(a: T, b: T) -> T {
        if b < a { a } else { b }
    }

    fn clamped(value: T, min: T, max: T) -> T {
        assert!(min <= max);
        if value < min {
            min
        } else if value > max {
            max
        } else {
            value
        }
    }
}

#[device(__extends = OrderingMethods)]
impl Ordering {
    fn is_eq(self) -> bool {
        self == Ordering::Equal
    }

    fn is_ne(self) -> bool {
        self != Ordering::Equal
    }

    fn is_lt(self) -> bool {
        self == Ordering::Less
    }

    fn is_le(self) -> bool {
        self != Ordering::Greater
    }

    fn is_gt(self) -> bool {
        self == Ordering::Greater
    }

    fn is_ge(self) -> bool {
        self != Ordering::Less
    }

    fn reverse(self) -> Ordering {
        0.cmp(&(self as i32))
    }

    fn then(self, other: Ordering) -> Ordering {
        if self.is_eq() { other } else { self }
    }

    fn then_with(self, other: impl FnOnce() -> Ordering) -> Ordering {
        if self.is_eq() { other() } else { self }
    }
}
