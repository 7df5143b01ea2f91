//! The methods of ranges.

use std::ops::{Bound, Range, RangeBounds, RangeInclusive};

use isokern_compiler::syntax::{Intrinsic, Twin};

use crate::device;
use crate::reflect::Reflect;

#[device(__extends = RangeMethods)]
impl<T: PartialOrd + Copy> Range<T> {
    fn contains(&self, value: &T) -> bool {
        self.start <= *value && *value < self.end
    }

    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }
}

#[device(__extends = InclusiveRangeMethods)]
impl<T> RangeInclusive<T> {
    #[twin(Intrinsic::Contains)]
    fn contains(&self, value: &T) -> bool
    where
        T: PartialOrd,
    {
        self.contains(value)
    }

    #[twin(Intrinsic::Bound { is_end: false })]
    fn start(&self) -> &T {
        self.start()
    }

    #[twin(Intrinsic::Bound { is_end: true })]
    fn end(&self) -> &T {
        self.end()
    }

    fn is_empty(&self) -> bool
    where
        T: PartialOrd,
    {
        !(self.start() <= self.end())
    }
}

#[device(__extends = BoundMethods)]
impl<T, R: RangeBounds<T>> R {
    #[twin(Twin::Bound { ty: Bound::<&T>::__ty(), is_end: false })]
    fn start_bound(&self) -> Bound<&T> {
        self.start_bound()
    }

    #[twin(Twin::Bound { ty: Bound::<&T>::__ty(), is_end: true })]
    fn end_bound(&self) -> Bound<&T> {
        self.end_bound()
    }
}
