//! Owners of typed memory on a device.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr;

use super::block::Extent;
use crate::DeviceSlice;

/// An array in a device's memory. It dereferences to a [`DeviceSlice`], as a `Vec` does to a slice.
///
/// It can be dropped while queued work still uses it: its memory is reused only after that work.
///
/// ```
/// let device = isokern::Device::from_env()?;
/// let mut buffer = device.upload(&[1_u32, 2, 3])?;
/// device.fill(&mut buffer.slice_mut(1..)?, 9)?;
/// assert_eq!(buffer.to_vec()?, [1, 9, 9]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[repr(C)]
pub struct Buffer<T> {
    pub(in crate::host) extent: Extent,
    len: usize,
    element: PhantomData<T>,
}

impl<T> Buffer<T> {
    /// The extent must be written before the buffer reaches the user.
    pub(in crate::host) fn new(extent: Extent, len: usize) -> Self {
        Self { extent, len, element: PhantomData }
    }
}

impl<T> Deref for Buffer<T> {
    type Target = DeviceSlice<T>;

    fn deref(&self) -> &DeviceSlice<T> {
        let start = ptr::from_ref(self).cast::<()>();
        // SAFETY: both types are `repr(C)` with the same fields, and the slice's tail takes no room.
        unsafe { &*(ptr::slice_from_raw_parts(start, 0) as *const DeviceSlice<T>) }
    }
}

impl<T> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut DeviceSlice<T> {
        let start = ptr::from_mut(self).cast::<()>();
        // SAFETY: as in `deref`.
        unsafe { &mut *(ptr::slice_from_raw_parts_mut(start, 0) as *mut DeviceSlice<T>) }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        DeviceSlice::fmt(self, f)
    }
}

/// A borrowed range of a [`Buffer`], to read. It dereferences to a [`DeviceSlice`].
#[derive(Debug)]
pub struct BufferRange<'a, T>(pub(in crate::host) Buffer<T>, pub(in crate::host) PhantomData<&'a [T]>);

/// A borrowed range of a [`Buffer`], to read and write. It dereferences to a [`DeviceSlice`].
#[derive(Debug)]
pub struct BufferRangeMut<'a, T>(pub(in crate::host) Buffer<T>, pub(in crate::host) PhantomData<&'a mut [T]>);

impl<T> Deref for BufferRange<'_, T> {
    type Target = DeviceSlice<T>;

    fn deref(&self) -> &DeviceSlice<T> {
        &self.0
    }
}

impl<T> Deref for BufferRangeMut<'_, T> {
    type Target = DeviceSlice<T>;

    fn deref(&self) -> &DeviceSlice<T> {
        &self.0
    }
}

impl<T> DerefMut for BufferRangeMut<'_, T> {
    fn deref_mut(&mut self) -> &mut DeviceSlice<T> {
        &mut self.0
    }
}
