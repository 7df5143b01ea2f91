//! The methods of iterators and ranges.

use std::cmp::Ordering;
use std::iter::{Copied, Enumerate, Filter, Map, Product, Rev, Skip, StepBy, Sum, Take, Zip};
use std::ops::{Add, Mul, Range, RangeInclusive};

use isokern_compiler::syntax::{Adapter, Consumer, Intrinsic, Twin};

use super::functions::clone_of_copy;
use super::hardware::{cast, inherit_overflow_checks};
use super::integer::Integer;
use crate::device;
use crate::reflect::Reflect;
use crate::reflect::slot::{data, never, twin_of_call};
use crate::thread::context::Outside;

#[device(__extends = IntoIterMethods)]
impl<I: IntoIterator> I {
    #[twin(Intrinsic::Adapter(Adapter::IntoIter))]
    fn into_iter(self) -> I::IntoIter {
        I::into_iter(self)
    }
}

#[device(__builtin)]
#[twin(Intrinsic::Adapter(Adapter::StepBy))]
fn stepping<I: Iterator>(items: I, step: usize) -> StepBy<I> {
    items.step_by(step)
}

#[device(__extends = Adapters)]
impl<I: Iterator> I {
    #[twin(Intrinsic::Adapter(Adapter::Rev))]
    fn rev(self) -> Rev<I>
    where
        I: DoubleEndedIterator,
    {
        self.rev()
    }

    fn step_by(self, step: usize) -> StepBy<I> {
        assert!(step != 0);
        stepping(self, step)
    }

    #[twin(Intrinsic::Adapter(Adapter::Enumerate))]
    fn enumerate(self) -> Enumerate<I> {
        self.enumerate()
    }

    #[twin(Intrinsic::Adapter(Adapter::Zip))]
    fn zip<J: IntoIterator>(self, other: J) -> Zip<I, J::IntoIter> {
        self.zip(other)
    }

    #[twin(Intrinsic::Adapter(Adapter::Skip))]
    fn skip(self, count: usize) -> Skip<I> {
        self.skip(count)
    }

    #[twin(Intrinsic::Adapter(Adapter::Take))]
    fn take(self, count: usize) -> Take<I> {
        self.take(count)
    }

    #[twin(Intrinsic::Adapter(Adapter::Copied))]
    fn copied<'a, T: 'a + Copy>(self) -> Copied<I>
    where
        I: Iterator<Item = &'a T>,
    {
        self.copied()
    }

    fn cloned<'a, T: 'a + Copy>(self) -> Map<I, impl FnMut(&'a T) -> T>
    where
        I: Iterator<Item = &'a T>,
    {
        self.map(|item| clone_of_copy(item))
    }

    #[twin(Intrinsic::Adapter(Adapter::Map))]
    fn map<U, F: FnMut(I::Item) -> U>(self, transform: F) -> Map<I, F> {
        self.map(transform)
    }

    #[twin(Intrinsic::Adapter(Adapter::Filter))]
    fn filter<F: FnMut(&I::Item) -> bool>(self, keeps: F) -> Filter<I, F> {
        self.filter(keeps)
    }
}

/// What std's `Sum` and `Product` start from. A user's own impls of them may do anything.
pub trait Number: Reflect + Sum + Product {}

impl<T: Integer + Sum + Product> Number for T {}
impl Number for f32 {}
impl Number for f64 {}

#[device(__builtin)]
#[twin(Twin::Constant(data(&empty_sum::<T>())))]
fn empty_sum<T: Number>() -> T {
    std::iter::empty::<T>().sum()
}

#[device(__builtin)]
#[twin(Twin::Constant(data(&empty_product::<T>())))]
fn empty_product<T: Number>() -> T {
    std::iter::empty::<T>().product()
}

/// `min` and `max` go by `cmp`. Only for numbers is the cheaper `<` sure to agree with it.
#[device(__builtin)]
fn is_number<T: Reflect>() -> bool {
    const { T::__NUMBER.is_some() }
}

// Once its items are used up, an iterator may still call closures, and which depends on the method that drives it.
// So a consumer's native form goes through the same method as std's does, and its twin names that.

/// Only a twin calls it.
#[device(__builtin)]
#[twin(Intrinsic::Adapter(Adapter::Consume(Consumer::Fold)))]
fn folded<I: Iterator>(items: I) -> I {
    items
}

/// Only a twin calls it.
#[device(__builtin)]
#[twin(Intrinsic::Adapter(Adapter::Consume(Consumer::Reduce)))]
fn reduced<I: Iterator>(items: I) -> I {
    items
}

/// The same items, through `try_fold`.
#[device(__builtin)]
#[twin(Intrinsic::Adapter(Adapter::Consume(Consumer::TryFold)))]
fn searched<I: Iterator>(mut items: I) -> impl Iterator<Item = I::Item> {
    std::iter::from_fn(move || items.find(|_| true))
}

#[device(__builtin)]
fn fold<I: Iterator<Item: Reflect>, A, F: FnMut(A, I::Item) -> A>(items: I, mut total: A, mut add: F) -> A {
    for item in folded(items) {
        total = add(total, item);
    }
    total
}

#[device(__builtin)]
fn reduce<I: Iterator<Item: Reflect>, F: FnMut(I::Item, I::Item) -> I::Item>(
    items: I,
    mut combine: F,
) -> Option<I::Item> {
    let mut total = None;
    for item in reduced(items) {
        total = Some(if let Some(total) = total { combine(total, item) } else { item });
    }
    total
}

/// Those that std lets an iterator survive take it by value here, since it has no state to keep.
#[device(__extends = Consumers)]
impl<I: Iterator<Item: Reflect>> I {
    #[twin(twin_of_call(|| fold::__call::<I, A, F>(never(), never(), never(), Outside)))]
    fn fold<A, F: FnMut(A, I::Item) -> A>(self, total: A, add: F) -> A {
        self.fold(total, add)
    }

    #[twin(twin_of_call(|| reduce::__call::<I, F>(never(), never(), Outside)))]
    fn reduce<F: FnMut(I::Item, I::Item) -> I::Item>(self, combine: F) -> Option<I::Item> {
        self.reduce(combine)
    }

    fn for_each(self, mut visit: impl FnMut(I::Item)) {
        self.fold((), |(), item| visit(item));
    }

    fn sum<T: Number + Sum<I::Item> + Add<I::Item, Output = T>>(self) -> T {
        inherit_overflow_checks();
        self.fold(empty_sum::<T>(), |total, item| total + item)
    }

    fn product<T: Number + Product<I::Item> + Mul<I::Item, Output = T>>(self) -> T {
        inherit_overflow_checks();
        self.fold(empty_product::<T>(), |total, item| total * item)
    }

    fn count(self) -> usize {
        self.fold(0, |count, _| count + 1)
    }

    fn last(self) -> Option<I::Item> {
        self.fold(None, |_, item| Some(item))
    }

    fn min(self) -> Option<I::Item>
    where
        I::Item: Ord,
    {
        if is_number::<I::Item>() { self.reduce(|a, b| a.min(b)) } else { self.min_by(|a, b| a.cmp(b)) }
    }

    fn max(self) -> Option<I::Item>
    where
        I::Item: Ord,
    {
        if is_number::<I::Item>() { self.reduce(|a, b| a.max(b)) } else { self.max_by(|a, b| a.cmp(b)) }
    }

    fn min_by(self, mut compare: impl FnMut(&I::Item, &I::Item) -> Ordering) -> Option<I::Item> {
        self.reduce(|a, b| if compare(&a, &b).is_gt() { b } else { a })
    }

    fn max_by(self, mut compare: impl FnMut(&I::Item, &I::Item) -> Ordering) -> Option<I::Item> {
        self.reduce(|a, b| if compare(&a, &b).is_gt() { a } else { b })
    }

    fn min_by_key<K: Ord>(self, mut key: impl FnMut(&I::Item) -> K) -> Option<I::Item> {
        Some(self.map(|item| (key(&item), item)).min_by(|a, b| a.0.cmp(&b.0))?.1)
    }

    fn max_by_key<K: Ord>(self, mut key: impl FnMut(&I::Item) -> K) -> Option<I::Item> {
        Some(self.map(|item| (key(&item), item)).max_by(|a, b| a.0.cmp(&b.0))?.1)
    }

    fn position(self, mut test: impl FnMut(I::Item) -> bool) -> Option<usize> {
        for (position, item) in searched(self.enumerate()) {
            if test(item) {
                return Some(position);
            }
        }
        None
    }

    fn find(self, mut test: impl FnMut(&I::Item) -> bool) -> Option<I::Item> {
        for item in searched(self) {
            if test(&item) {
                return Some(item);
            }
        }
        None
    }

    fn find_map<U>(self, mut transform: impl FnMut(I::Item) -> Option<U>) -> Option<U> {
        for item in searched(self) {
            if let Some(found) = transform(item) {
                return Some(found);
            }
        }
        None
    }

    fn filter_map<U>(self, transform: impl FnMut(I::Item) -> Option<U>) -> impl Iterator<Item = U> {
        self.map(transform).filter(|item| item.is_some()).map(|item| item.unwrap())
    }

    fn any(self, mut test: impl FnMut(I::Item) -> bool) -> bool {
        for item in searched(self) {
            if test(item) {
                return true;
            }
        }
        false
    }

    fn all(self, mut test: impl FnMut(I::Item) -> bool) -> bool {
        !self.any(|item| !test(item))
    }
}

#[device(__extends = RangeMethods)]
impl<T: PartialOrd + Copy> Range<T> {
    fn contains(&self, value: &T) -> bool {
        self.start <= *value && *value < self.end
    }

    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }

    fn len(&self) -> usize
    where
        T: Integer,
    {
        if self.is_empty() { 0 } else { cast(self.end.abs_diff(self.start)) }
    }

    fn clone(&self) -> Range<T> {
        clone_of_copy(&self.start)..clone_of_copy(&self.end)
    }
}

#[device(__extends = InclusiveRangeMethods)]
impl<T: PartialOrd + Copy> RangeInclusive<T> {
    #[twin(Intrinsic::Contains)]
    fn contains(&self, value: &T) -> bool {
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

    fn is_empty(&self) -> bool {
        !(self.start() <= self.end())
    }

    fn clone(&self) -> RangeInclusive<T> {
        clone_of_copy(self.start())..=clone_of_copy(self.end())
    }
}
