//! `Clone`, `Default`, `PartialOrd` and `Ord`.

use std::cmp::Ordering;

use isokern_compiler::syntax::{Operator, Twin};

use crate::device;
use crate::reflect::overload::find_comparisons;
use crate::reflect::slot::data;

#[device(__extends = CloneMethods)]
impl<T: Copy> T {
    fn clone(&self) -> T {
        *self
    }
}

#[device(__extends = DefaultMethods)]
impl<T: Default> T {
    #[twin(Twin::Constant(data(&T::default())))]
    fn default() -> T {
        T::default()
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

    fn min(self, other: T) -> T {
        if other < self { other } else { self }
    }

    fn max(self, other: T) -> T {
        if other < self { self } else { other }
    }

    fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max);
        if self < min {
            min
        } else if self > max {
            max
        } else {
            self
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
