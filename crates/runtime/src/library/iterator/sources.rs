//! Iterators over the parts of a slice, and over a value.

#![allow(dead_code, reason = "only siblings are called")]

use std::iter::{Once, Repeat};
use std::slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Windows};

use isokern_compiler::syntax::{Adapter, Intrinsic};

use super::twin_of;
use crate::device;
use crate::library::functions::{clone, duplicate};
use crate::reflect::Reflect;

#[device(__builtin)]
fn one<T>(value: T) -> impl Iterator<Item = T> {
    [value].into_iter()
}

#[device(__builtin)]
#[twin(twin_of!(one::<T>(value)))]
pub fn once<T: Reflect>(value: T) -> Once<T> {
    std::iter::once(value)
}

#[device(__builtin)]
fn clones<T: Clone + Reflect>(value: T) -> impl Iterator<Item = T> {
    (0_u64..).map(move |_| clone::<T>(&value))
}

#[device(__builtin)]
#[twin(twin_of!(clones::<T>(value)))]
pub fn repeat<T: Reflect + Clone>(value: T) -> Repeat<T> {
    std::iter::repeat(value)
}

#[device(__builtin)]
#[twin(Intrinsic::Adapter(Adapter::WithRemainder))]
fn with_remainder<I: Iterator, R>(chunks: I, _remainder: R) -> I {
    chunks
}

/// Declares methods of slices that give one of std's iterators, each with its twin. A size of 0 is a fault at the
/// user's line, where std's own panic would not be.
macro_rules! parts {
    ($($name:ident($($mutability:ident)?) -> $ty:ident, $twin:ident, $what:literal: |$slice:ident, $size:ident| $parts:block)*) => {
        $(
            #[device(__builtin)]
            fn $twin<T: Reflect>($slice: &$($mutability)? [T], $size: usize) -> impl Iterator<Item = &$($mutability)? [T]> $parts

            #[device(__builtin)]
            #[twin(twin_of!($twin::<T>(slice, size)))]
            fn $name<T: Reflect>(slice: &$($mutability)? [T], size: usize) -> $ty<'_, T> {
                slice.$name(size)
            }
        )*

        #[device(__extends = PartMethods)]
        impl<T> [T] {$(
            fn $name(&$($mutability)? self, size: usize) -> $ty<'_, T> {
                assert!(size != 0, $what);
                $name(self, size)
            }
        )*}
    };
}

parts! {
    windows() -> Windows, each_window, "window size must be non-zero": |slice, size| {
        (0..slice.len().saturating_sub(size - 1)).map(move |start| &slice[start..start + size])
    }
    chunks() -> Chunks, each_chunk, "chunk size must be non-zero": |slice, size| {
        (0..slice.len().div_ceil(size)).map(move |i| &slice[i * size..][..size.min(slice.len() - i * size)])
    }
    chunks_exact() -> ChunksExact, each_whole_chunk, "chunk size must be non-zero": |slice, size| {
        let chunks = (0..slice.len() / size).map(move |i| &slice[i * size..][..size]);
        with_remainder(chunks, &slice[slice.len() - slice.len() % size..])
    }
    // The chunks do not overlap, and an iterator gives each once.
    chunks_mut(mut) -> ChunksMut, each_chunk_mut, "chunk size must be non-zero": |slice, size| {
        let length = slice.len();
        (0..length.div_ceil(size)).map(move |i| &mut duplicate(&slice)[i * size..][..size.min(length - i * size)])
    }
    chunks_exact_mut(mut) -> ChunksExactMut, each_whole_chunk_mut, "chunk size must be non-zero": |slice, size| {
        let (whole, remainder) = slice.split_at_mut(slice.len() - slice.len() % size);
        with_remainder(each_chunk_mut(whole, size), remainder)
    }
}

#[device(__extends = RemainderMethods)]
impl<'a, T> ChunksExact<'a, T> {
    #[twin(Intrinsic::Remainder)]
    fn remainder(&self) -> &'a [T] {
        self.remainder()
    }
}

#[device(__extends = MutableRemainderMethods)]
impl<'a, T> ChunksExactMut<'a, T> {
    #[twin(Intrinsic::Remainder)]
    fn into_remainder(self) -> &'a mut [T] {
        self.into_remainder()
    }
}
