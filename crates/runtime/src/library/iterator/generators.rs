//! The adapters that keep a state. Only twins call them.
//!
//! Each makes a closure that pushes items into its consumer's loop with [`emit`]. That loop may leave at any item, and
//! a later one runs the closure again, so the state is brought up to date before each `emit`. What they return is
//! the compiler's value for the iterator, which has no type in Rust.

#![allow(dead_code, reason = "only siblings are called")]
#![allow(clippy::never_loop, reason = "`next` is itself built on such a loop")]

use isokern_compiler::syntax::{Adapter, Intrinsic, Twin};

use super::__Item;
use crate::device;
use crate::reflect::Reflect;

const NO_REVERSAL: &str = "a kernel cannot reverse `enumerate`, `skip`, `step_by`, `take` or `zip` of an iterator \
    that has a state, as after `chain` or in a `mut` local: call `rev` first";

/// The closure is told whether the items are wanted from the back.
#[device(__builtin)]
#[twin(Intrinsic::Adapter(Adapter::Generate { is_resumable: true }))]
fn generate(_: impl FnMut(bool)) {}

#[device(__builtin)]
#[twin(Intrinsic::Adapter(Adapter::Generate { is_resumable: false }))]
fn generate_once(_: impl FnMut(bool)) {}

#[device(__builtin)]
#[twin(Intrinsic::Emit)]
fn emit<T: __Item>(_: T) {}

/// The same items, from the back if the flag is set.
#[device(__builtin)]
#[twin(Intrinsic::Adapter(Adapter::FromEnd))]
fn from_end<I: IntoIterator>(items: I, _is_back: bool) -> I {
    items
}

#[device(__builtin)]
#[twin(Twin::Refused(NO_REVERSAL.into()))]
fn refuse_reversal() {}

#[device(__builtin)]
fn forwards(is_back: bool) {
    if is_back {
        refuse_reversal();
    }
}

#[device(__builtin)]
pub fn enumerate<I: Iterator>(mut items: I) {
    let mut count = 0_usize;
    generate(move |is_back| {
        forwards(is_back);
        for item in &mut items {
            count += 1;
            emit((count - 1, item));
        }
    })
}

#[device(__builtin)]
pub fn skip<I: Iterator>(mut items: I, mut left: usize) {
    generate(move |is_back| {
        forwards(is_back);
        for item in &mut items {
            if left == 0 { emit(item) } else { left -= 1 }
        }
    })
}

#[device(__builtin)]
pub fn take<I: Iterator>(mut items: I, mut left: usize) {
    generate(move |is_back| {
        forwards(is_back);
        if left > 0 {
            for item in &mut items {
                left -= 1;
                emit(item);
                if left == 0 {
                    break;
                }
            }
        }
    })
}

#[device(__builtin)]
pub fn step_by<I: Iterator>(mut items: I, step: usize) {
    let mut gap = 0_usize;
    generate(move |is_back| {
        forwards(is_back);
        for item in &mut items {
            if gap == 0 {
                gap = step - 1;
                emit(item);
            } else {
                gap -= 1;
            }
        }
    })
}

#[device(__builtin)]
pub fn zip<I: Iterator, J: Iterator>(mut first: I, mut second: J) {
    generate(move |is_back| {
        forwards(is_back);
        'pairs: for a in &mut first {
            for b in &mut second {
                emit((a, b));
                continue 'pairs;
            }
            break;
        }
    })
}

#[device(__builtin)]
pub fn take_while<I: Iterator, F: FnMut(&I::Item) -> bool>(mut items: I, mut keeps: F) {
    let mut has_ended = false;
    generate(move |_| {
        if !has_ended {
            for item in &mut items {
                if !keeps(&item) {
                    has_ended = true;
                    break;
                }
                emit(item);
            }
        }
    })
}

#[device(__builtin)]
pub fn skip_while<I: Iterator, F: FnMut(&I::Item) -> bool>(mut items: I, mut skips: F) {
    let mut has_begun = false;
    generate(move |_| {
        for item in &mut items {
            if has_begun || !skips(&item) {
                has_begun = true;
                emit(item);
            }
        }
    })
}

#[device(__builtin)]
pub fn map_while<I: Iterator, U, F: FnMut(I::Item) -> Option<U>>(mut items: I, mut transform: F) {
    generate(move |_| {
        for item in &mut items {
            let Some(item) = transform(item) else { break };
            emit(item);
        }
    })
}

#[device(__builtin)]
pub fn scan<I: Iterator, S, U, F: FnMut(&mut S, I::Item) -> Option<U>>(items: I, mut state: S, mut step: F) {
    map_while(items, move |item| step(&mut state, item))
}

#[device(__builtin)]
pub fn flatten<I: Iterator<Item: IntoIterator>>(mut items: I) {
    generate_once(move |is_back| {
        for inner in from_end(&mut items, is_back) {
            for item in from_end(inner, is_back) {
                emit(item);
            }
        }
    })
}

#[device(__builtin)]
pub fn flat_map<I: Iterator, J: IntoIterator, F: FnMut(I::Item) -> J>(items: I, expand: F) {
    flatten(items.map(expand))
}

/// The next item of a side of `chain`, which is never asked again once it has ended.
#[device(__builtin)]
fn side<I: Iterator<Item: Reflect>>(items: &mut I, has_ended: &mut bool, is_back: bool) -> Option<I::Item> {
    if !*has_ended {
        for item in from_end(items, is_back) {
            return Some(item);
        }
        *has_ended = true;
    }
    None
}

/// It has one `emit`, so that the consumer's barriers are the same for the items of both sides.
#[device(__builtin)]
pub fn chain<I: Iterator<Item: Reflect>, J: IntoIterator<Item = I::Item>>(mut first: I, second: J) {
    let mut second = second.into_iter();
    let (mut first_has_ended, mut second_has_ended) = (false, false);
    generate(move |is_back| {
        loop {
            let next = if is_back {
                side(&mut second, &mut second_has_ended, true).or_else(|| side(&mut first, &mut false, true))
            } else {
                side(&mut first, &mut first_has_ended, false).or_else(|| side(&mut second, &mut false, false))
            };
            let Some(item) = next else { break };
            emit(item);
        }
    })
}
