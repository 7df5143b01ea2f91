//! What the macros' `Reflect` impls for structs and enums call.

use std::any::type_name;
use std::cmp::Ordering;

use isokern_compiler::syntax::{
    Compound, Derives, Describe, Field, Flattening, Implicit, Impls, PointerKind, Type,
};

use super::Reflect;
use super::bits::read;

type Fields = Vec<(&'static str, Type)>;

pub fn local_struct<T: ?Sized>(derives: Derives, fields: Fields) -> Compound {
    Compound::new(type_name::<T>(), derives, fields)
}

pub fn flattened(compound: Compound, type_names: &[&'static str], is_one_allocation: bool) -> Compound {
    Compound { flattening: Some(Flattening { type_names: type_names.into(), is_one_allocation }), ..compound }
}

pub fn stored_struct<T>(derives: Derives, fields: Fields, offsets: &[usize]) -> Compound {
    let mut compound = Compound::new(type_name::<T>(), derives, fields);
    compound.derives.copy &= !compound.fields.iter().any(|field| field.ty.holds_atomic());
    let (size, align) = (size_of::<T>() as u64, align_of::<T>() as u64);
    // A generic one may hold what is never stored, such as a reference, and is larger in a kernel than on the host.
    let starts = offsets.iter().map(|&offset| offset as u64);
    let mut places = compound.fields.iter().zip(starts.clone().zip(starts.clone().skip(1).chain([size])));
    let fits = |(field, (start, end)): (&Field, (u64, u64))| {
        start + field.ty.size() <= end && start.is_multiple_of(field.ty.align())
    };
    if compound.align <= align && places.all(fits) {
        (compound.size, compound.align) = (size, align);
        compound.fields.iter_mut().zip(starts).for_each(|(field, start)| field.offset = start);
    }
    compound
}

pub fn enumeration<T, Tag: Reflect>(
    derives: Derives,
    variants: Vec<(&'static str, u64, Fields)>,
) -> Compound {
    Compound::enumeration(type_name::<T>(), derives, Tag::__NUMBER.expect("a tag is an integer"), variants)
}

/// How many bytes into `whole` its `field` lies.
#[inline(always)]
pub fn offset_in<T, F>(whole: &T, field: &F) -> usize {
    std::ptr::from_ref(field).addr() - std::ptr::from_ref(whole).addr()
}

/// `impls` is what the questions of `implicit` have found.
pub fn described(compound: Compound, has_host_layout: bool, impls: [Option<Describe>; 7]) -> Type {
    use Implicit::{Deref, DerefMut, IntoIter, Next, NextBack};
    let [own, shared, mutable] =
        [None, Some(PointerKind::Reference), Some(PointerKind::MutableReference)].map(IntoIter);
    let is_iterator = impls[2].is_some();
    let found = [Deref, DerefMut, Next, NextBack, own, shared, mutable].into_iter().zip(impls);
    // An iterator's `into_iter` is std's.
    let found = found.filter_map(|(method, it)| {
        Some((method, it.filter(|_| !(is_iterator && matches!(method, IntoIter(_))))?))
    });
    Compound { has_host_layout, impls: Impls(found.collect()), ..compound }.into()
}

/// Chooses the tag of an enum, by whether its discriminants fit 32 bits.
pub struct TagWidth<const FITS: bool>;

pub trait HasTag {
    type Tag;
}

impl HasTag for TagWidth<true> {
    type Tag = i32;
}

impl HasTag for TagWidth<false> {
    type Tag = i64;
}

/// # Safety
/// As for [`Reflect::__copy_relaxed`].
#[inline(always)]
pub unsafe fn copy_enum<T, Tag: Reflect>(from: *const T, to: *mut T, is_fieldless: bool) {
    // SAFETY: A stored enum without fields is exactly its tag. `cpu` lets no two cores race for one with fields.
    unsafe {
        if is_fieldless && size_of::<T>() == size_of::<Tag>() {
            Tag::__copy_relaxed(from.cast(), to.cast());
        } else {
            std::ptr::copy_nonoverlapping(from, to, 1);
        }
    }
}

/// Every variant of a fieldless enum, with its discriminant.
///
/// Method lookup finds the impls for `Variants` before those for `&Variants`, so the answer is
/// `false` only for an enum that lacks the trait or has an unusual impl of it.
pub struct Variants<T, const N: usize>(pub [(T, i128); N]);

impl<T, const N: usize> Variants<T, N> {
    fn all_pairs(&self, agree: impl Fn(&(T, i128), &(T, i128)) -> bool) -> bool {
        self.0.iter().all(|a| self.0.iter().all(|b| agree(a, b)))
    }
}

pub trait EqualAsTags {
    fn equal_as_tags(&self) -> bool;
}

impl<T: PartialEq, const N: usize> EqualAsTags for Variants<T, N> {
    fn equal_as_tags(&self) -> bool {
        self.all_pairs(|a, b| [a.0 == b.0, a.0 != b.0] == [a.1 == b.1, a.1 != b.1])
    }
}

pub trait OrderedAsTags {
    fn ordered_as_tags(&self) -> bool;
}

impl<T: PartialOrd, const N: usize> OrderedAsTags for Variants<T, N> {
    fn ordered_as_tags(&self) -> bool {
        fn answers<T: PartialOrd>(a: &T, b: &T) -> (Option<Ordering>, [bool; 4]) {
            (a.partial_cmp(b), [a < b, a <= b, a > b, a >= b])
        }
        self.all_pairs(|a, b| answers(&a.0, &b.0) == answers(&a.1, &b.1))
    }
}

pub trait TotallyOrderedAsTags {
    fn totally_ordered_as_tags(&self) -> bool;
}

impl<T: Ord + Reflect, const N: usize> TotallyOrderedAsTags for Variants<T, N> {
    fn totally_ordered_as_tags(&self) -> bool {
        let copy = |variant: &(T, i128)| read(&variant.0, false);
        let is = |value: T, expected: &(T, i128)| value.cmp(&expected.0).is_eq();
        self.all_pairs(|a, b| a.0.cmp(&b.0) == a.1.cmp(&b.1))
            && self.all_pairs(|a, b| {
                let (low, high) = if a.1 < b.1 { (a, b) } else { (b, a) };
                let clamps = |it: &(T, i128)| {
                    let expected = if it.1 < low.1 {
                        low
                    } else if it.1 > high.1 {
                        high
                    } else {
                        it
                    };
                    is(copy(it).clamp(copy(low), copy(high)), expected)
                };
                is(copy(a).min(copy(b)), low)
                    && is(copy(a).max(copy(b)), high)
                    && [&self.0[0], &self.0[N / 2], &self.0[N - 1]].into_iter().all(clamps)
            })
    }
}

pub trait NeverCompared {
    fn equal_as_tags(&self) -> bool {
        false
    }

    fn ordered_as_tags(&self) -> bool {
        false
    }

    fn totally_ordered_as_tags(&self) -> bool {
        false
    }
}

impl<T, const N: usize> NeverCompared for &Variants<T, N> {}
