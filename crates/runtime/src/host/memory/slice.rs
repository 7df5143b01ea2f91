//! The elements of a buffer, or of a range of one.

use std::cmp::Reverse;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use super::block::{Access, Extent};
use super::buffer::{BufferRange, BufferRangeMut};
use crate::base::log;
use crate::base::refuse;
use crate::types::Flaw;
use crate::{Buffer, Element, Result};

/// Elements in a device's memory: all of a [`Buffer`], or a range of one.
///
/// Launches and copies take a reference to it, and a reference to a `Buffer` or to a range coerces to that.
/// Let your own functions take it too, so that they accept both.
///
/// ```
/// let device = isokern::Device::from_env()?;
/// let (from, mut to) = (device.upload(&[1_u32, 2, 3])?, device.zeros(3)?);
/// device.copy(&from.slice(1..)?, &mut to.slice_mut(..2)?)?;
/// assert_eq!(to.to_vec()?, [2, 3, 0]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[repr(C)]
pub struct DeviceSlice<T> {
    pub(in crate::host) extent: Extent,
    len: usize,
    element: PhantomData<T>,
    /// Makes the type unsized. Assigning or swapping it would move a handle, and write no element.
    tail: [()],
}

impl<T: Element> DeviceSlice<T> {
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
    /// This waits for the stream that wrote the buffer last, and prints that stream's lines.
    ///
    /// It fails if a launch that faulted may have written the buffer, or any data that the buffer was made from,
    /// until this thread has been given that fault. After that it gives the partial results. A fault of this
    /// thread's own launches on that stream also fails its next read, whatever the buffer.
    ///
    /// # Errors
    /// `KernelFault` for those faults, `InvalidValue` for a `bool` or an enum that has none of its values,
    /// `CapacityExceeded` for an [`AtomicVec`](crate::AtomicVec) that has lost items,
    /// `OutOfMemory` if the host has no room, and `NotCapturable` while a [capture](crate::Stream::capture)
    /// that writes them is in progress.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        log::outcome(&self.extent.pool().device_id, None, || {
            let mut values = Vec::<T>::new();
            if values.try_reserve_exact(self.len).is_err() {
                refuse!(OutOfMemory, "the host has no room for {} bytes", self.extent.len);
            }
            let block = self.extent.block();
            let timeline = block.writer().expect("a buffer is written when it is made").timeline;
            // The hold lasts until the marks are known, since a graph could otherwise overwrite them.
            let uses = (self.extent.len > 0).then_some((block, Access::Read));
            timeline.hold(uses.as_slice(), |raw| {
                if self.extent.len > 0 {
                    // SAFETY: the vector has room for the span, and `hold` keeps writers away.
                    unsafe { raw.read(self.extent.span(), values.as_mut_ptr().cast())? };
                }
                let end = timeline.finish()?;
                timeline.print_lines();
                timeline.ledger.lock().read(block.id, Some(end))
            })?;
            // SAFETY: the read has filled so many elements, and they are exposed only once they are valid.
            unsafe {
                validate(values.as_ptr(), self.len)?;
                values.set_len(self.len);
            }
            Ok(values)
        })
    }

    /// A range of the elements, to read.
    ///
    /// # Errors
    /// `OutOfRange` unless the range lies within the elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<BufferRange<'_, T>> {
        Ok(BufferRange(self.part(range)?, PhantomData))
    }

    /// A range of the elements, to read and write.
    ///
    /// # Errors
    /// `OutOfRange` unless the range lies within the elements.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<BufferRangeMut<'_, T>> {
        Ok(BufferRangeMut(self.part(range)?, PhantomData))
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Result<Buffer<T>> {
        log::outcome(&self.extent.pool().device_id, None, || {
            let (start, len) = within(range, self.len)?;
            let size = size_of::<T>() as u64;
            Ok(Buffer::new(self.extent.part(start as u64 * size, len as u64 * size), len))
        })
    }
}

/// The start and the length of a range of `len` elements.
pub(super) fn within(range: impl RangeBounds<usize>, len: usize) -> Result<(usize, usize)> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        refuse!(OutOfRange, "the range {start}..{end} is not within a buffer of length {len}");
    }
    Ok((start as usize, (end - start) as usize))
}

/// Checks the `bool`s, enums and vectors among elements that came from a device.
///
/// # Safety
/// `start` points to the bytes of `len` elements, which nothing writes.
pub(in crate::host) unsafe fn validate<T: Element>(start: *const T, len: usize) -> Result<()> {
    if T::IS_PLAIN || size_of::<T>() == 0 {
        return Ok(());
    }
    // SAFETY: the caller's promise.
    let bytes = unsafe { std::slice::from_raw_parts(start.cast::<u8>(), len * size_of::<T>()) };
    let elements = bytes.chunks_exact(size_of::<T>()).enumerate();
    let flaws = elements.filter_map(|(index, element)| Some((T::validate(element).err()?, index)));
    match flaws.min_by_key(|&(flaw, _)| Reverse(flaw)) {
        Some((Flaw::NoValue, index)) => {
            refuse!(InvalidValue, "element {index} is not a valid `{}`", std::any::type_name::<T>())
        }
        Some((Flaw::Overflow { needed, capacity }, index)) => refuse!(
            CapacityExceeded,
            "a vector in element {index} needs room for {needed} items, and has room for {capacity}"
        ),
        None => Ok(()),
    }
}

impl<T> fmt::Debug for DeviceSlice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = &self.extent.pool().device_id;
        write!(f, "[{}; {}] on {device}", std::any::type_name::<T>(), self.len)
    }
}

#[cfg(test)]
mod tests {
    use super::validate;
    use crate::DeviceType;

    #[derive(Clone, Copy, DeviceType)]
    #[repr(u8)]
    enum Kind {
        Noise = 0,
        Signal = 7,
    }

    #[derive(Clone, Copy, DeviceType)]
    #[repr(C)]
    struct Sample {
        charge: u8,
        kind: Kind,
        flags: [bool; 2],
    }

    #[test]
    fn the_first_element_with_a_bad_bool_or_enum_is_named() {
        let refusal = |second: [u8; 4]| {
            let bytes = [[255, Kind::Noise as u8, 0, 1], second];
            // SAFETY: those are the bytes of two elements.
            unsafe { validate(bytes.as_ptr().cast::<Sample>(), 2) }.err().map(|error| error.to_string())
        };
        assert_eq!(refusal([9, Kind::Signal as u8, 1, 0]), None);
        for bytes in [[0, 1, 0, 0], [0, 0, 2, 0], [0, 7, 0, 255]] {
            assert!(
                refusal(bytes).is_some_and(|text| text.starts_with("[invalid-value] element 1 ")),
                "{bytes:?}"
            );
        }
    }
}
