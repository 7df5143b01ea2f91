//! The methods that run an iterator.

use std::cmp::Ordering;
use std::iter::{self, Product, Sum};

use isokern_compiler::ir::BinaryOp;
use isokern_compiler::syntax::{Adapter, Consumer, Intrinsic, Operator, Twin};

use super::twin_of;
use crate::device;
use crate::library::hardware::inherit_overflow_checks;
use crate::native::operators;
use crate::reflect::Reflect;
use crate::reflect::overload::{COMPLEX, find, find_first};
use crate::reflect::slot::data;

/// Declares `sum` or `product`. Numbers are folded with wrapping arithmetic, and anything else needs a `#[device]` impl.
macro_rules! totals {
    ($($name:ident, $of_numbers:ident, $empty:ident, $step:ident, $method:literal: $trait:ident by $op:ident;)*) => {$(
        #[device(__builtin)]
        #[twin(Twin::Constant(data(&$empty::<T, Item>())))]
        fn $empty<T: $trait<Item> + Reflect, Item: Reflect>() -> T {
            iter::empty().$name()
        }

        #[device(__builtin)]
        #[twin(Twin::Operator(Operator::Binary(BinaryOp::$op), find::<T, Item, T>($method, drop)))]
        fn $step<T: Reflect, Item: Reflect>(total: T, item: Item) -> T {
            operators::of_numbers(BinaryOp::$op, total, item)
        }

        #[device(__builtin)]
        fn $of_numbers<T: $trait<I::Item> + Reflect, I: Iterator<Item: Reflect>>(items: I) -> T {
            inherit_overflow_checks();
            items.fold($empty::<T, I::Item>(), |total, item| $step(total, item))
        }

        #[device(__builtin)]
        #[twin(match is_arithmetic::<T>() && is_arithmetic::<I::Item>() {
            true => twin_of!($of_numbers::<T, I>(items)),
            false => Twin::Operator(
                Operator::Method(stringify!($trait)),
                find_first(&[stringify!($name)], |()| drop(iter::empty::<I::Item>().$name::<T>())),
            ),
        }, context)]
        fn $name<T: $trait<I::Item> + Reflect, I: Iterator<Item: Reflect>>(items: I) -> T {
            if const { T::__NUMBER.is_some() && <I::Item>::__NUMBER.is_some() || T::__WIDE.is_some() && <I::Item>::__WIDE.is_some() } {
                $of_numbers::__call(items, context).value
            } else {
                items.$name()
            }
        }
    )*};
}

totals! {
    sum, sum_of_numbers, empty_sum, add, "add": Sum by Add;
    product, product_of_numbers, empty_product, multiply, "mul": Product by Mul;
}

/// Whether it is a number, a `Wrapping` or a `Complex` of one, or a reference to such a thing.
fn is_arithmetic<T: Reflect>() -> bool {
    T::__NUMBER.is_some() || T::__WIDE.is_some() || matches!(T::__ty().target().name(), "Wrapping" | COMPLEX)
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

#[device(__extends = Consumers)]
impl<I: Iterator<Item: Reflect>> I {
    #[twin(twin_of!(fold::<I, A, F>(items, total, add)))]
    fn fold<A, F: FnMut(A, I::Item) -> A>(self, total: A, add: F) -> A {
        self.fold(total, add)
    }

    #[twin(twin_of!(reduce::<I, F>(items, combine)))]
    fn reduce<F: FnMut(I::Item, I::Item) -> I::Item>(self, combine: F) -> Option<I::Item> {
        self.reduce(combine)
    }

    fn for_each(self, mut visit: impl FnMut(I::Item)) {
        self.fold((), |(), item| visit(item));
    }

    fn sum<T: Sum<I::Item>>(self) -> T {
        inherit_overflow_checks();
        sum(self)
    }

    fn product<T: Product<I::Item>>(self) -> T {
        inherit_overflow_checks();
        product(self)
    }

    fn next(&mut self) -> Option<I::Item> {
        for item in self {
            return Some(item);
        }
        None
    }

    fn next_back(&mut self) -> Option<I::Item>
    where
        I: DoubleEndedIterator,
    {
        self.rev().next()
    }

    fn nth(&mut self, mut skipped: usize) -> Option<I::Item> {
        for item in self {
            if skipped == 0 {
                return Some(item);
            }
            skipped -= 1;
        }
        None
    }

    fn nth_back(&mut self, skipped: usize) -> Option<I::Item>
    where
        I: DoubleEndedIterator,
    {
        self.rev().nth(skipped)
    }

    fn rfind(&mut self, test: impl FnMut(&I::Item) -> bool) -> Option<I::Item>
    where
        I: DoubleEndedIterator,
    {
        self.rev().find(test)
    }

    fn rposition(&mut self, test: impl FnMut(I::Item) -> bool) -> Option<usize>
    where
        I: DoubleEndedIterator + ExactSizeIterator,
    {
        let length = length(&*self);
        self.rev().position(test).map(|from_back| length - 1 - from_back)
    }

    fn rfold<A>(self, total: A, add: impl FnMut(A, I::Item) -> A) -> A
    where
        I: DoubleEndedIterator,
    {
        self.rev().fold(total, add)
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

    fn position(&mut self, mut test: impl FnMut(I::Item) -> bool) -> Option<usize> {
        let mut position = 0;
        for item in searched(self) {
            if test(item) {
                return Some(position);
            }
            position += 1;
        }
        None
    }

    fn find(&mut self, mut test: impl FnMut(&I::Item) -> bool) -> Option<I::Item> {
        for item in searched(self) {
            if test(&item) {
                return Some(item);
            }
        }
        None
    }

    fn find_map<U>(&mut self, mut transform: impl FnMut(I::Item) -> Option<U>) -> Option<U> {
        for item in searched(self) {
            if let Some(found) = transform(item) {
                return Some(found);
            }
        }
        None
    }

    fn any(&mut self, mut test: impl FnMut(I::Item) -> bool) -> bool {
        for item in searched(self) {
            if test(item) {
                return true;
            }
        }
        false
    }

    fn all(&mut self, mut test: impl FnMut(I::Item) -> bool) -> bool {
        !self.any(|item| !test(item))
    }
}

#[device(__builtin)]
#[twin(Intrinsic::Count)]
fn length<I: ExactSizeIterator>(items: &I) -> usize {
    items.len()
}

#[device(__extends = ExactSizeMethods)]
impl<I: ExactSizeIterator> I {
    fn len(&self) -> usize {
        length(self)
    }
}
