//! Finds the `#[device]` impls behind an operator.
//!
//! From `T: Add` nothing can be reached but `Add::add`. So the compiler calls that with stand-ins,
//! and each `#[device]` impl on the way announces its twin instead of running.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};

use isokern_compiler::syntax::{Describe, Operator, Overload, Twin};

use super::slot::{Describes, describe};
use super::{Reflect, Source};

/// The kind of impl that a search is for. Others run as they do on the host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sought {
    Operator,
    Default,
    Clone,
}

/// What the compiler calls `num_complex::Complex`, whose sums and conversions the library has.
pub(crate) const COMPLEX: &str = "Complex";

struct Announcement {
    /// The method that was asked for. The library offers its `div` for `div_assign` too.
    wanted: &'static str,
    /// The owner and the operand of a `#[device]` impl, references included. An impl without the attribute
    /// that forwards to it is another function, which the compiler has not seen.
    only_for: Option<[&'static str; 2]>,
    overload: Overload,
}

thread_local! {
    static SOUGHT: Cell<Option<Sought>> = const { Cell::new(None) };
    static ANNOUNCED: RefCell<Vec<Announcement>> = const { RefCell::new(Vec::new()) };
    /// Owns what announced results point to, until the search ends.
    static RESULTS: RefCell<Source<'static>> = RefCell::default();
}

#[inline]
pub(crate) fn is_sought(kind: Sought) -> bool {
    SOUGHT.get() == Some(kind)
}

#[inline(always)]
pub fn apply<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// An operand's type, whether it is passed by value or by reference.
fn name_of<T: ?Sized>() -> &'static str {
    type_name::<T>().trim_start_matches('&').trim_start_matches("mut ")
}

/// Offers a function of the library as an operator of a type that is not ours.
pub(crate) fn offer<Owner, Operand>(methods: &[&'static str], describe: Describe) {
    if SOUGHT.get() == Some(Sought::Operator) {
        note::<Owner, Operand>(methods, describe, None);
    }
}

fn note<Owner: ?Sized, Operand: ?Sized>(
    methods: &[&'static str],
    describe: Describe,
    only_for: Option<[&'static str; 2]>,
) {
    let overload =
        Overload { method: methods[0], owner: name_of::<Owner>(), operand: name_of::<Operand>(), describe };
    let offers = methods.iter().map(|wanted| Announcement { wanted, only_for, overload: overload.clone() });
    ANNOUNCED.with_borrow_mut(|announced| announced.extend(offers));
}

#[cold]
pub fn announce<Owner: ?Sized, Operand: ?Sized, D: Describes, R: Reflect>(
    method: &'static str,
    twin: D,
) -> R {
    note::<Owner, Operand>(&[method], describe(twin), Some([type_name::<Owner>(), type_name::<Operand>()]));
    RESULTS.with_borrow_mut(R::__rebuild)
}

/// Returns whether a search for impls of `Clone` is on, and has been told of this one.
#[inline]
pub fn announce_clone<Owner>(method: &'static str, describe: Describe) -> bool {
    let is_sought = SOUGHT.get() == Some(Sought::Clone);
    if is_sought {
        note::<Owner, Owner>(&[method], describe, None);
    }
    is_sought
}

/// The result is `None` if `run` panics.
fn listen<R>(sought: Sought, run: impl FnOnce() -> R) -> (Option<R>, Vec<Announcement>) {
    SOUGHT.set(Some(sought));
    let result = panic::catch_unwind(AssertUnwindSafe(run)).ok();
    SOUGHT.set(None);
    RESULTS.take();
    (result, ANNOUNCED.take())
}

/// The result of `run` unless it panics, and the `#[device]` impls that it calls, in order. The result must not
/// refer to what those return.
pub(super) fn calls_in<R>(sought: Sought, run: impl FnOnce() -> R) -> (Option<R>, Vec<Overload>) {
    let (result, announced) = listen(sought, run);
    (result, announced.into_iter().map(|it| it.overload).collect())
}

fn search<Operands: Reflect>(run: impl FnOnce(Operands)) -> Vec<Announcement> {
    let mut source = Source::default();
    // An impl without `#[device]` really runs, and may not like zeros. The compiler reports it.
    listen(Sought::Operator, || run(Operands::__rebuild(&mut source))).1
}

/// The impl of `method` for exactly these types, if it is one for kernels.
pub(crate) fn find<Owner, Operand, Operands: Reflect>(
    method: &str,
    run: impl FnOnce(Operands),
) -> Vec<Overload> {
    let is_wanted = |it: &Announcement| {
        it.wanted == method
            && it.overload.owner == name_of::<Owner>()
            && it.overload.operand == name_of::<Operand>()
            && it.only_for.is_none_or(|names| names == [type_name::<Owner>(), type_name::<Operand>()])
    };
    search(run).into_iter().filter(is_wanted).map(|it| it.overload).take(1).collect()
}

/// The first impl that `run` reaches, if that is of one of these methods. std may forward to it, as from `&T` to `T`.
pub(crate) fn find_first<Operands: Reflect>(methods: &[&str], run: impl FnOnce(Operands)) -> Vec<Overload> {
    let first = search(run).into_iter().find(|it| it.only_for.is_some());
    Vec::from_iter(first.filter(|it| methods.contains(&it.wanted)).map(|it| it.overload))
}

/// The twin of `Trait::method` for the receiver `T`, which `run` calls.
pub(crate) fn method<T: Reflect>(path: &'static str, run: impl FnOnce(T)) -> Twin {
    let mut found = find_first(&[path.rsplit(':').next().unwrap_or(path)], run);
    found.retain(|it| it.owner == name_of::<T>());
    Twin::Operator(Operator::Method(path), found)
}

pub(crate) fn find_unary<Owner, A: Reflect, R>(method: &str, operator: impl Fn(A) -> R) -> Vec<Overload> {
    find::<Owner, A, A>(method, |a| drop(operator(a)))
}

/// A division that std has is not run, since it would not like zeros.
pub(crate) fn find_binary<A: Reflect, B: Reflect, R>(
    method: &str,
    operator: impl Fn(A, B) -> R,
) -> Vec<Overload> {
    let is_of_std =
        [name_of::<A>(), name_of::<B>()].iter().all(|it| !it.contains("::") || it.starts_with("core::num::"));
    find::<A, B, (A, B)>(method, |(a, b)| drop((!is_of_std).then(|| operator(a, b))))
}

pub(crate) fn find_update<A: Reflect, B: Reflect>(
    method: &str,
    operator: impl Fn(&mut A, B),
) -> Vec<Overload> {
    find_binary::<A, B, ()>(method, |mut a, b| operator(&mut a, b))
}

/// Every impl that a comparison reaches, in its operands or in their fields.
pub(crate) fn find_comparisons<A: Reflect, B: Reflect, R>(operator: impl Fn(&A, &B) -> R) -> Vec<Overload> {
    search(|(a, b): (A, B)| drop(operator(&a, &b))).into_iter().map(|it| it.overload).collect()
}
