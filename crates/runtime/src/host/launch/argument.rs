//! The arguments of a launch, with their types erased.

use std::marker::PhantomData;

use isokern_compiler::syntax::Type;
use smallvec::SmallVec;

use crate::host::memory::block::{Access, Extent};
use crate::{DeviceSlice, DeviceType, Element, Value};

/// One argument, as the code that `#[kernel]` generates passes it.
#[derive(Clone, Copy)]
pub struct Erased<'a>(pub(in crate::host) Kind<'a>);

#[derive(Clone, Copy)]
pub(in crate::host) enum Kind<'a> {
    Value(ErasedValue<'a>),
    Buffer { extent: &'a Extent, len: u64, element_size: u64, element: fn() -> Type, access: Access },
}

/// The arguments of a kernel that takes a struct of buffers, which gives one for each field.
#[derive(Default)]
pub struct Arguments<'a>(SmallVec<[Erased<'a>; 32]>);

impl<'a> Arguments<'a> {
    /// Adds any argument.
    #[inline]
    pub fn push(&mut self, argument: Erased<'a>) {
        self.0.push(argument);
    }

    /// Adds a plain value.
    pub fn value<T: Value>(&mut self, value: &'a T) {
        self.push(Erased::value(value));
    }

    /// Those added so far.
    pub fn as_slice(&self) -> &[Erased<'a>] {
        &self.0
    }
}

/// A buffer that a launch binds, with what its kernel does to it.
#[derive(Clone, Copy)]
pub(in crate::host) struct Bound<'a> {
    pub extent: &'a Extent,
    pub access: Access,
    pub element: fn() -> Type,
}

impl Bound<'_> {
    pub fn to_owned(self) -> OwnedBuffer {
        OwnedBuffer { extent: self.extent.clone(), access: self.access, element: self.element }
    }
}

/// A buffer argument that a recorded launch keeps.
#[derive(Clone)]
pub(in crate::host) struct OwnedBuffer {
    pub extent: Extent,
    pub access: Access,
    pub element: fn() -> Type,
}

#[derive(Clone, Copy)]
pub(in crate::host) struct ErasedValue<'a> {
    value: *const (),
    write: unsafe fn(*const (), &mut [u8]),
    borrow: PhantomData<&'a ()>,
}

impl ErasedValue<'_> {
    pub fn write_bytes(self, out: &mut [u8]) {
        // SAFETY: `Erased::value` paired the pointer with the function for its type, and it is still borrowed.
        unsafe { (self.write)(self.value, out) }
    }
}

impl<'a> Erased<'a> {
    /// For a `T` or `&T` parameter.
    pub fn value<T: Value>(value: &'a T) -> Self {
        unsafe fn write<T: Value>(value: *const (), out: &mut [u8]) {
            // SAFETY: the caller passes the pointer that came with this function.
            unsafe { &*value.cast::<T>() }.write_bytes(out);
        }
        let value = std::ptr::from_ref(value).cast();
        Self(Kind::Value(ErasedValue { value, write: write::<T>, borrow: PhantomData }))
    }

    /// For a `&[T]` parameter.
    pub fn read<T: DeviceType>(buffer: &'a DeviceSlice<T>) -> Self {
        Self::buffer(buffer, Access::Read)
    }

    /// For a `&mut Global<T>` or `&[Atomic<T>]` parameter.
    pub fn write<T: Element>(buffer: &'a mut DeviceSlice<T>) -> Self {
        Self::buffer(buffer, Access::Write)
    }

    pub(super) fn buffer<T: Element>(buffer: &'a DeviceSlice<T>, access: Access) -> Self {
        let (len, element_size) = (buffer.len() as u64, size_of::<T>() as u64);
        Self(Kind::Buffer { extent: &buffer.extent, len, element_size, element: T::__ty, access })
    }
}
