//! The arguments of a launch, with their types erased.

use std::marker::PhantomData;

use isokern_compiler::syntax::Type;

use crate::host::memory::block::{Access, Extent};
use crate::{DeviceSlice, DeviceType, Element, Value};

/// One argument, as the code that `#[kernel]` generates passes it.
#[derive(Clone, Copy)]
pub struct Argument<'a>(pub(in crate::host) Kind<'a>);

#[derive(Clone, Copy)]
pub(in crate::host) enum Kind<'a> {
    Value(ErasedValue<'a>),
    Buffer { extent: &'a Extent, len: u64, element_size: u64, element: fn() -> Type, access: Access },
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
        // SAFETY: `Argument::value` paired the pointer with the function for its type, and it is still borrowed.
        unsafe { (self.write)(self.value, out) }
    }
}

impl<'a> Argument<'a> {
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

    fn buffer<T: Element>(buffer: &'a DeviceSlice<T>, access: Access) -> Self {
        let (len, element_size) = (buffer.len() as u64, size_of::<T>() as u64);
        Self(Kind::Buffer { extent: &buffer.extent, len, element_size, element: T::__ty, access })
    }

    pub(in crate::host) fn to_owned_buffer(self) -> Option<OwnedBuffer> {
        match self.0 {
            Kind::Buffer { extent, element, access, .. } => {
                Some(OwnedBuffer { extent: extent.clone(), access, element })
            }
            Kind::Value(_) => None,
        }
    }
}
