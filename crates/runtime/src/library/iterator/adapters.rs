//! The methods that make an iterator of another.

use std::iter::{
    Chain, Copied, Enumerate, Filter, FilterMap, FlatMap, Flatten, Map, MapWhile, Rev, Scan, Skip, SkipWhile,
    StepBy, Take, TakeWhile, Zip,
};
use std::ops::Range;

use isokern_compiler::syntax::{Adapter, Intrinsic, Twin};

use super::generators::{
    chain, enumerate, flat_map, flatten, map_while, scan, skip, skip_while, step_by, take, take_while, zip,
};
use super::{__Item, twin_of};
use crate::device;
use crate::library::functions::clone;
use crate::reflect::Reflect;

/// The generators that stand in for the compiler's adapters do not depend on the type of their input. So they are
/// instantiated once, here, and not for each chain in a user's crate.
type Any = Range<usize>;

fn either_way(adapter: Adapter) -> Twin {
    Twin::Adapter(
        adapter,
        match adapter {
            Adapter::Enumerate => || twin_of!(enumerate::<Any>(items)),
            Adapter::Skip => || twin_of!(skip::<Any>(items, count)),
            Adapter::StepBy => || twin_of!(step_by::<Any>(items, step)),
            Adapter::Take => || twin_of!(take::<Any>(items, count)),
            _ => || twin_of!(zip::<Any, Any>(first, second)),
        },
    )
}

#[device(__extends = IntoIterMethods)]
impl<I: IntoIterator> I {
    #[twin(Intrinsic::Adapter(Adapter::IntoIter))]
    fn into_iter(self) -> I::IntoIter {
        I::into_iter(self)
    }
}

#[device(__builtin)]
#[twin(either_way(Adapter::StepBy))]
fn stepping<I: Iterator>(items: I, step: usize) -> StepBy<I> {
    items.step_by(step)
}

#[device(__builtin)]
#[allow(clippy::option_filter_map, reason = "a `flatten` cannot be resumed")]
fn filter_map<I: Iterator, U, F: FnMut(I::Item) -> Option<U>>(
    items: I,
    transform: F,
) -> impl Iterator<Item = U> {
    items.map(transform).filter(|item| item.is_some()).map(|item| item.unwrap())
}

#[device(__extends = Adapters)]
impl<I: Iterator> I {
    fn by_ref(&mut self) -> &mut I {
        self
    }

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

    #[twin(either_way(Adapter::Enumerate))]
    fn enumerate(self) -> Enumerate<I> {
        self.enumerate()
    }

    #[twin(either_way(Adapter::Zip))]
    fn zip<J: IntoIterator>(self, other: J) -> Zip<I, J::IntoIter> {
        self.zip(other)
    }

    #[twin(either_way(Adapter::Skip))]
    fn skip(self, count: usize) -> Skip<I> {
        self.skip(count)
    }

    #[twin(either_way(Adapter::Take))]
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

    fn cloned<'a, T: 'a + Clone>(self) -> Map<I, impl FnMut(&'a T) -> T>
    where
        I: Iterator<Item = &'a T>,
    {
        self.map(|item| clone(item))
    }

    #[twin(Intrinsic::Adapter(Adapter::Map))]
    fn map<U: __Item, F: FnMut(I::Item) -> U>(self, transform: F) -> Map<I, F> {
        self.map(transform)
    }

    #[twin(Intrinsic::Adapter(Adapter::Filter))]
    fn filter<F: FnMut(&I::Item) -> bool>(self, keeps: F) -> Filter<I, F> {
        self.filter(keeps)
    }

    #[twin(twin_of!(filter_map::<I, U, F>(items, transform)))]
    fn filter_map<U, F: FnMut(I::Item) -> Option<U>>(self, transform: F) -> FilterMap<I, F> {
        self.filter_map(transform)
    }

    #[twin(twin_of!(chain::<I, J>(first, second)))]
    fn chain<J: IntoIterator<Item = I::Item>>(self, other: J) -> Chain<I, J::IntoIter>
    where
        I::Item: Reflect,
    {
        self.chain(other)
    }

    #[twin(twin_of!(flatten::<I>(items)))]
    fn flatten(self) -> Flatten<I>
    where
        I::Item: IntoIterator,
    {
        self.flatten()
    }

    #[twin(twin_of!(flat_map::<I, J, F>(items, expand)))]
    fn flat_map<J: IntoIterator, F: FnMut(I::Item) -> J>(self, expand: F) -> FlatMap<I, J, F> {
        self.flat_map(expand)
    }

    #[twin(twin_of!(take_while::<I, F>(items, keeps)))]
    fn take_while<F: FnMut(&I::Item) -> bool>(self, keeps: F) -> TakeWhile<I, F> {
        self.take_while(keeps)
    }

    #[twin(twin_of!(skip_while::<I, F>(items, skips)))]
    fn skip_while<F: FnMut(&I::Item) -> bool>(self, skips: F) -> SkipWhile<I, F> {
        self.skip_while(skips)
    }

    #[twin(twin_of!(map_while::<I, U, F>(items, transform)))]
    fn map_while<U, F: FnMut(I::Item) -> Option<U>>(self, transform: F) -> MapWhile<I, F> {
        self.map_while(transform)
    }

    #[twin(twin_of!(scan::<I, S, U, F>(items, state, step)))]
    fn scan<S, U, F: FnMut(&mut S, I::Item) -> Option<U>>(self, state: S, step: F) -> Scan<I, S, F> {
        self.scan(state, step)
    }
}
