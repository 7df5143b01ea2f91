//! Typed memory on a device, and ranges of it.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Deref, DerefMut, RangeBounds};

use super::log;
use super::memory::{Access, Extent};
use crate::error::refuse;
use crate::{DeviceType, Result};

/// An array in a device's memory.
///
/// It can be dropped while queued work still uses it: its memory is reused only after that work.
pub struct Buffer<T> {
    pub(super) extent: Extent,
    len: usize,
    /// Whether it is the range of a [`BufferSliceMut`], which alone may drop it.
    is_lent: bool,
    element: PhantomData<T>,
}

impl<T: DeviceType> Buffer<T> {
    /// The extent must be written before the buffer reaches the user.
    pub(super) fn new(extent: Extent, len: usize) -> Self {
        Self { extent, len, is_lent: false, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Copies the elements to the host.
    ///
    /// This [syncs](crate::Stream::sync) the stream that wrote the buffer last, so it prints that
    /// stream's lines and returns its fault.
    ///
    /// # Errors
    /// `KernelFault` for that fault, `InvalidValue` for a `bool` or an enum that has none of its values,
    /// and `OutOfMemory` if the host has no room.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        log::outcome(&self.extent.pool().device_id, None, || {
            let mut values = Vec::<T>::new();
            if values.try_reserve_exact(self.len).is_err() {
                refuse!(OutOfMemory, "the host has no room for {} bytes", self.extent.len);
            }
            let block = self.extent.block();
            let timeline = block.writer().expect("a buffer is written when it is made");
            if self.extent.len > 0 {
                // SAFETY: the vector has room for the span, and `submit` keeps writers away.
                timeline.submit(&[(block, Access::Read)], |raw| unsafe {
                    raw.read(self.extent.span(), values.as_mut_ptr().cast())
                })?;
            }
            timeline.synchronize()?;
            timeline.report()?;
            // SAFETY: the read has filled so many elements, and they are exposed only once they are valid.
            unsafe {
                validate(values.as_ptr(), self.len)?;
                values.set_len(self.len);
            }
            Ok(values)
        })
    }

    /// A range of the elements, which stands wherever a `&Buffer<T>` does: `&*buffer.slice(a..b)?`.
    ///
    /// # Errors
    /// `OutOfRange` unless the range lies within the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<BufferSlice<'_, T>> {
        Ok(BufferSlice { part: self.part(range)?, whole: PhantomData })
    }

    /// A range of the elements, which stands wherever a `&mut Buffer<T>` does.
    ///
    /// Rust does not dereference through a `?` by itself, so a range that is made in place needs a `*`:
    ///
    /// ```
    /// let device = isokern::Device::from_env()?;
    /// let (from, mut to) = (device.upload(&[1_u32, 2, 3])?, device.zeros(3)?);
    /// device.copy(&*from.slice(1..)?, &mut *to.slice_mut(..2)?)?;
    /// assert_eq!(to.to_vec()?, [2, 3, 0]);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    ///
    /// A `Buffer` is a handle, so assigning to the range or swapping it changes no element: use
    /// [`write`](crate::Stream::write) or [`copy`](crate::Stream::copy). Once a handle that was replaced
    /// in this way is dropped, the next call that uses the buffer fails with `InvalidArgument`. Until then
    /// it is a second handle to the same memory, and a call that writes one and uses the other fails with
    /// `BufferBusy`.
    ///
    /// # Errors
    /// `OutOfRange` unless the range lies within the buffer.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<BufferSliceMut<'_, T>> {
        let mut part = self.part(range)?;
        part.is_lent = true;
        Ok(BufferSliceMut { part: Loan(part), whole: PhantomData })
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        log::outcome(&self.extent.pool().device_id, None, || {
            let start = match range.start_bound() {
                Bound::Included(&start) => start as u128,
                Bound::Excluded(&start) => start as u128 + 1,
                Bound::Unbounded => 0,
            };
            let end = match range.end_bound() {
                Bound::Included(&end) => end as u128 + 1,
                Bound::Excluded(&end) => end as u128,
                Bound::Unbounded => self.len as u128,
            };
            if start > end || end > self.len as u128 {
                refuse!(OutOfRange, "the range {start}..{end} is not within a buffer of length {}", self.len);
            }
            let (size, len) = (size_of::<T>() as u64, (end - start) as usize);
            Ok(Self::new(self.extent.part(start as u64 * size, len as u64 * size), len))
        })
    }
}

/// Checks the `bool`s and enums among elements that came from a device.
///
/// # Safety
/// `start` points to the bytes of `len` elements, which nothing writes.
pub(super) unsafe fn validate<T: DeviceType>(start: *const T, len: usize) -> Result<()> {
    if T::IS_PLAIN || size_of::<T>() == 0 {
        return Ok(());
    }
    // SAFETY: the caller's promise.
    let bytes = unsafe { std::slice::from_raw_parts(start.cast::<u8>(), len * size_of::<T>()) };
    match bytes.chunks_exact(size_of::<T>()).position(|element| !T::is_valid(element)) {
        Some(index) => {
            refuse!(InvalidValue, "element {index} is not a valid `{}`", std::any::type_name::<T>())
        }
        None => Ok(()),
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.is_lent {
            self.extent.block().note_lost_range();
        }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = &self.extent.pool().device_id;
        write!(f, "Buffer<{}> of {} on {device}", std::any::type_name::<T>(), self.len)
    }
}

/// A range of a [`Buffer`], to read.
#[derive(Debug)]
pub struct BufferSlice<'a, T> {
    part: Buffer<T>,
    whole: PhantomData<&'a Buffer<T>>,
}

/// A range of a [`Buffer`], to read and write.
// `mem::swap` can free the part from its borrow. That is safe: it keeps the block alive, and a
// block refuses overlapping calls by itself.
#[derive(Debug)]
pub struct BufferSliceMut<'a, T> {
    part: Loan<T>,
    whole: PhantomData<&'a mut Buffer<T>>,
}

/// A type of its own, since a `Drop` on the slice would stretch the borrow to the end of its scope.
#[derive(Debug)]
struct Loan<T>(Buffer<T>);

impl<T> Drop for Loan<T> {
    fn drop(&mut self) {
        self.0.is_lent = false;
    }
}

impl<T> Deref for BufferSlice<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.part
    }
}

impl<T> Deref for BufferSliceMut<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.part.0
    }
}

impl<T> DerefMut for BufferSliceMut<'_, T> {
    fn deref_mut(&mut self) -> &mut Buffer<T> {
        &mut self.part.0
    }
}
