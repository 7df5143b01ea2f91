//! Host memory that a device can copy while the host does something else.

use std::fmt;
use std::marker::PhantomData;

use super::block::{Access, Extent};
use super::slice::validate;
use super::transfer::check_lengths;
use crate::base::{Lock, log};
use crate::host::stream::timeline::Work;
use crate::{Device, DeviceSlice, DeviceType, Result, Stream};

/// An array in page-locked host memory, for [`Stream::upload_async`] and [`Stream::download_async`].
///
/// Its elements are reached through methods that first wait for the copies in flight.
///
/// ```
/// use isokern::Queue;
///
/// let device = isokern::Device::from_env()?;
/// let (buffer, mut pinned) = (device.upload(&[1_u32, 2])?, device.pinned(2)?);
/// device.stream().download_async(&buffer, &mut pinned)?;
/// assert_eq!(pinned.as_slice()?, [1, 2]); // waits for the copy
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct PinnedBuffer<T> {
    extent: Extent,
    len: usize,
    /// Whether a download has been queued, and its elements have not been validated.
    is_unchecked: Lock<bool>,
    element: PhantomData<T>,
}

impl Device {
    /// Makes a pinned buffer of `len` elements whose bytes are all zero.
    ///
    /// # Errors
    /// `BufferTooLarge` or `OutOfMemory` if there is no room for it.
    pub fn pinned<T: DeviceType>(&self, len: usize) -> Result<PinnedBuffer<T>> {
        self.stream.logged(|| {
            let (extent, _) = self.state().pinned_pool.take::<T>(len, self.stream.timeline.id)?;
            extent.block().take_over()?;
            let pinned = PinnedBuffer { extent, len, is_unchecked: Lock::new(false), element: PhantomData };
            // SAFETY: the block has room for the elements, and no work uses it.
            unsafe { std::ptr::write_bytes::<T>(pinned.start(), 0, len) };
            Ok(pinned)
        })
    }
}

impl<T: DeviceType> PinnedBuffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Waits for a download in flight, and gives the elements. Like any read, it returns the faults
    /// that came with the data.
    ///
    /// # Errors
    /// As for [`DeviceSlice::to_vec`].
    pub fn as_slice(&self) -> Result<&[T]> {
        self.wait_and_check(Access::Read)?;
        // SAFETY: the elements are valid, and queueing a download needs `&mut self`.
        Ok(unsafe { std::slice::from_raw_parts(self.start(), self.len) })
    }

    /// Like [`PinnedBuffer::as_slice`], but it also waits for uploads in flight.
    ///
    /// # Errors
    /// As for [`DeviceSlice::to_vec`].
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.wait_and_check(Access::Write)?;
        // SAFETY: the elements are valid, and queueing any copy needs a borrow of `self`.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.start(), self.len) })
    }

    fn start(&self) -> *mut T {
        let address = self.extent.span().address().expect("pinned memory has an address");
        std::ptr::with_exposed_provenance_mut(address as usize)
    }

    fn wait_and_check(&self, access: Access) -> Result<()> {
        log::outcome(&self.extent.pool().device_id, None, || {
            let block = self.extent.block();
            block.finish(access)?;
            let mut is_unchecked = self.is_unchecked.lock();
            if let Some(Work { timeline, number }) = block.writer() {
                if *is_unchecked {
                    timeline.print_lines();
                }
                timeline.ledger.lock().read(block.id, is_unchecked.then(|| timeline.point(number)))?;
            }
            if *is_unchecked {
                // SAFETY: the download has finished.
                unsafe { validate(self.start(), self.len)? };
                *is_unchecked = false;
            }
            // What the host may have changed is its own data, as if it had come from `to_vec`.
            if access == Access::Read { Ok(()) } else { block.take_over() }
        })
    }
}

impl Stream {
    /// Queues a copy of the first `to.len()` elements of a pinned buffer.
    ///
    /// # Errors
    /// `LengthMismatch` if the pinned buffer is the shorter, `WrongDevice`, and `NotCapturable` during a
    /// capture.
    pub fn upload_async<T: DeviceType>(&self, from: &PinnedBuffer<T>, to: &mut DeviceSlice<T>) -> Result<()> {
        self.logged(|| {
            self.check_pinned_copy(from, to)?;
            check_lengths(from.len.min(to.len()), to.len())?;
            if to.extent.len == 0 {
                return Ok(());
            }
            let uses =
                [(from.extent.block(), Access::Read), (to.extent.block(), to.extent.replacing_access())];
            self.timeline.submit_copy(to.extent.len, &uses, |raw| {
                // SAFETY: the pinned block is long enough, and both blocks remember this work.
                unsafe { raw.write_pinned(from.start().cast(), to.extent.span()) }
            })
        })
    }

    /// Queues a copy into the first `from.len()` elements of a pinned buffer.
    ///
    /// # Errors
    /// `LengthMismatch` if the pinned buffer is the shorter, `WrongDevice`, and `NotCapturable` during a
    /// capture.
    pub fn download_async<T: DeviceType>(
        &self,
        from: &DeviceSlice<T>,
        to: &mut PinnedBuffer<T>,
    ) -> Result<()> {
        self.logged(|| {
            self.check_pinned_copy(to, from)?;
            check_lengths(from.len(), to.len.min(from.len()))?;
            if from.extent.len == 0 {
                return Ok(());
            }
            *to.is_unchecked.lock() = true;
            let access = if from.len() == to.len { Access::Overwrite } else { Access::Write };
            let uses = [(from.extent.block(), Access::Read), (to.extent.block(), access)];
            self.timeline.submit_copy(from.extent.len, &uses, |raw| {
                // SAFETY: the pinned block is long enough, and both blocks remember this work.
                unsafe { raw.read_pinned(from.extent.span(), to.start().cast()) }
            })
        })
    }

    fn check_pinned_copy<T>(&self, pinned: &PinnedBuffer<T>, buffer: &DeviceSlice<T>) -> Result<()> {
        // A launch of the graph could change elements that the host has borrowed.
        self.forbid_capture("a copy of pinned memory")?;
        self.forbid_bypass("a copy of pinned memory")?;
        self.check_owns(&pinned.extent, "the pinned buffer")?;
        self.check_owns(&buffer.extent, "the buffer")
    }
}

impl<T> fmt::Debug for PinnedBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PinnedBuffer<{}> of {}", std::any::type_name::<T>(), self.len)
    }
}
