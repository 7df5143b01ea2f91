//! Raw pointers, and raw CUDA and HIP streams, for sharing memory with other code.
//!
//! Handles belong to the device's primary context, which is the one that the vendors' runtimes use.

use std::cell::RefCell;

use super::faults::journal::Touch;
use super::memory::block::{Access, Block, Extent};
use crate::base::refuse;
use crate::{Buffer, Device, DeviceSlice, Element, Result, Stream};

thread_local! {
    /// The buffers whose addresses this thread has on loan, outermost first, with the ids of their timelines.
    static LOANS: RefCell<Vec<(u64, Touch)>> = const { RefCell::new(Vec::new()) };
}

/// A call of [`Stream::with_raw_pointer`] in progress.
struct Loan<'a>(&'a Stream);

impl<'a> Loan<'a> {
    fn new(stream: &'a Stream, touch: Touch) -> Self {
        let _ = LOANS.try_with(|loans| loans.borrow_mut().push((stream.timeline.id, touch)));
        Self(stream)
    }
}

impl Drop for Loan<'_> {
    /// Foreign work may read and write all the buffers that it has on loan, so their marks mix.
    fn drop(&mut self) {
        let timeline = &self.0.timeline;
        let _ = LOANS.try_with(|loans| {
            let mut loans = loans.borrow_mut();
            let here = loans.iter().filter(|(id, _)| *id == timeline.id).map(|(_, touch)| *touch);
            timeline.enter(Vec::from_iter(here).into_iter(), None);
            loans.pop();
        });
    }
}

impl<T: Element> DeviceSlice<T> {
    /// The address of the first element, with which the benchmarks' rivals share the buffers of `cpu`.
    #[doc(hidden)]
    pub fn __address(&self) -> Option<u64> {
        self.extent.span().address()
    }
}

impl Device {
    /// Queues work on a `CUstream` or `hipStream_t` that other code owns. Zero is the default stream.
    ///
    /// # Errors
    /// `MissingFeature` except on `cuda` and `hip`.
    ///
    /// # Safety
    /// `handle` is a stream of this device, and is not destroyed while the `Device` or any of its
    /// buffers lives.
    pub unsafe fn wrap_stream(&self, handle: u64) -> Result<Stream> {
        let handle = handle as usize;
        // SAFETY: the caller's promise.
        self.stream.logged(|| Ok(self.adopt(unsafe { self.state().context.wrap_stream(handle)? })))
    }
}

impl Stream {
    /// The `CUstream` or `hipStream_t`, which stays valid as long as `self` lives.
    ///
    /// # Errors
    /// `MissingFeature` except on `cuda` and `hip`, and `NotCapturable` during a capture.
    pub fn raw_handle(&self) -> Result<u64> {
        self.logged(|| {
            self.forbid_capture("a raw stream")?;
            let Some(handle) = self.timeline.raw.handle() else {
                refuse!(MissingFeature, "only `cuda` and `hip` have raw streams");
            };
            Ok(handle as u64)
        })
    }

    /// Calls `queue` with the device address of a buffer's first element, so that other code can
    /// queue work on it. That work is then ordered and waited for like a launch that writes the buffer.
    /// Nest the calls for work on several buffers, and a fault in the data of one passes to them all.
    ///
    /// # Errors
    /// As for [`Stream::raw_handle`]; also `WrongDevice`.
    ///
    /// # Safety
    /// Work that uses the address is queued on [this stream](Stream::raw_handle) during the call, or
    /// else the caller orders it and keeps the buffer alive. It stays within the buffer, and leaves
    /// valid elements.
    pub unsafe fn with_raw_pointer<T: Element, R>(
        &self,
        buffer: &mut DeviceSlice<T>,
        queue: impl FnOnce(u64) -> R,
    ) -> Result<R> {
        self.raw_handle()?;
        self.logged(|| {
            self.forbid_bypass("work on a raw pointer")?;
            self.check_owns(&buffer.extent, "the buffer")?;
            let address = buffer.extent.span().address().expect("a backend with raw streams has addresses");
            let used = (buffer.extent.block(), Access::Write);
            self.timeline.hold(&[used], |_| {
                let _loan = Loan::new(self, Touch::new(&used));
                Ok(queue(address))
            })
        })
    }

    /// Makes a buffer of memory that other code owns. Dropping it waits for the work that uses it,
    /// and does not free the memory. On `cpu` and `check`, that is host memory: pass `pointer as u64`.
    ///
    /// # Errors
    /// `MissingFeature` on `wgpu`, `InvalidArgument` for a null or unaligned address, and
    /// `BufferTooLarge`.
    ///
    /// # Safety
    /// `address` points to `len` valid elements on this device, which live as long as the buffer and
    /// any graph that uses it. Other code accesses them only in order with this stream, and leaves them
    /// valid. No launch or copy that writes them is also given another buffer that overlaps them.
    pub unsafe fn wrap_buffer<T: Element>(&self, address: u64, len: usize) -> Result<Buffer<T>> {
        self.logged(|| {
            let pool = &self.device.pool;
            let bytes = pool.size_of::<T>(len)?;
            // SAFETY: the caller's promise.
            let memory = unsafe { self.device.context.wrap_memory(address, bytes)? };
            if (address == 0 && bytes > 0) || !address.is_multiple_of(align_of::<T>() as u64) {
                refuse!(InvalidArgument, "the address {address:#x} is null, or not aligned for its elements");
            }
            let extent = Extent::new(Block::new(memory, 0, self.timeline.id), pool.clone(), bytes);
            self.timeline.submit(&[(extent.block(), Access::Write)], |_| Ok(()))?;
            Ok(Buffer::new(extent, len))
        })
    }
}
