//! A vector that the threads of a whole launch push to, and whose length stays on the device.

use std::any::type_name;
use std::ops::Deref;

use super::transfer::discard;
use crate::base::{log, refuse};
use crate::host::{Argument, Arguments};
use crate::library::containers::{MOST_COUNTED, claim, length};
use crate::{Atomic, Buffer, BufferRange, BufferRangeMut, DeviceType, Global, Grid, Queue, Result, device};

/// A vector of a fixed capacity in a device's memory.
///
/// One kernel pushes to it through an [`Appender`], and the next reads it as [`Appended`], in a launch over its
/// [`grid`](Self::grid). The host need not wait for the length in between, so both can be in a graph. If more
/// items were pushed than fit, reading fails, and says how much room was needed.
///
/// ```
/// use isokern::prelude::*;
///
/// #[kernel]
/// fn keep_even(numbers: &[u32], mut even: Appender<'_, u32>) {
///     let number = numbers[get_global_id(0)];
///     if number % 2 == 0 {
///         even.push(number);
///     }
/// }
///
/// let device = Device::from_env()?;
/// let mut even = AppendBuffer::new(&device, 100)?;
/// keep_even::launch(&device, Grid::new(1, 3), &device.upload(&[3, 8, 5])?, &mut even)?;
/// assert_eq!(even.to_vec()?, [8]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[doc(alias = "SimpleVector")]
#[derive(Debug)]
pub struct AppendBuffer<T> {
    pushes: Buffer<u32>,
    items: Buffer<T>,
}

impl<T: DeviceType> AppendBuffer<T> {
    /// Makes an empty one.
    ///
    /// # Errors
    /// `BufferTooLarge` or `OutOfMemory` if there is no room for it, or the capacity is 2³¹ or more.
    pub fn new(queue: &impl Queue, capacity: usize) -> Result<Self> {
        let stream = queue.stream();
        stream.logged(|| {
            if capacity >= MOST_COUNTED as usize {
                refuse!(BufferTooLarge, "a vector has room for fewer than 2^31 items, and not {capacity}");
            }
            Ok(())
        })?;
        Ok(Self { pushes: stream.zeros(1)?, items: stream.uninit(capacity)? })
    }

    /// How many items fit.
    pub fn capacity(&self) -> usize {
        self.items.len()
    }

    /// A thread for each item that fits. Those from [`Appended`]'s length on should return.
    pub fn grid(&self) -> Grid {
        // Even with no room, one thread must be there to report an overflow.
        Grid::covering(self.capacity().max(1))
    }

    /// Empties it, without waiting.
    ///
    /// # Errors
    /// `WrongDevice` for a queue of another device.
    pub fn clear(&mut self, queue: &impl Queue) -> Result<()> {
        let stream = queue.stream();
        stream.fill(&mut self.pushes, 0)?;
        discard(stream, &mut self.items)
    }

    /// Waits for the number of items that were pushed, those that did not fit included.
    ///
    /// # Errors
    /// As for [`DeviceSlice::to_vec`](crate::DeviceSlice::to_vec).
    pub fn needed(&self) -> Result<usize> {
        Ok(self.pushes.to_vec()?[0] as usize)
    }

    /// Waits for the length, and gives the items as a range, which serves wherever a buffer is read.
    ///
    /// # Errors
    /// `CapacityExceeded` if more were pushed than fit, and otherwise as for [`needed`](Self::needed).
    pub fn pushed(&self) -> Result<BufferRange<'_, T>> {
        self.items.slice(..self.len()?)
    }

    /// The same, to read and write: for a sort, say.
    ///
    /// # Errors
    /// As for [`pushed`](Self::pushed).
    pub fn pushed_mut(&mut self) -> Result<BufferRangeMut<'_, T>> {
        let len = self.len()?;
        self.items.slice_mut(..len)
    }

    /// Copies the items to the host. They are in no particular order.
    ///
    /// # Errors
    /// As for [`pushed`](Self::pushed).
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.pushed()?.to_vec()
    }

    fn len(&self) -> Result<usize> {
        let (needed, capacity) = (self.needed()?, self.capacity());
        log::outcome(&self.items.extent.pool().device_id, None, || {
            if needed > capacity {
                refuse!(
                    CapacityExceeded,
                    "an `AppendBuffer<{}>` needs room for {needed} items, and has room for {capacity}",
                    type_name::<T>()
                );
            }
            Ok(needed)
        })
    }
}

/// An [`AppendBuffer`], for a kernel to push to. The launch takes the buffer by `&mut`.
#[device(__owner = AppendBuffer<T>)]
#[derive(Debug)]
pub struct Appender<'a, T> {
    pushes: &'a [Atomic<u32>],
    items: &'a mut Global<T>,
}

#[device(__builtin)]
impl<T: DeviceType> Appender<'_, T> {
    /// Adds an item, and gives its index. If the vector is full, it only counts the item.
    pub fn push(&mut self, item: T) -> Option<usize> {
        let slot = claim(&self.pushes[0], self.items.len())?;
        self.items[slot] = item;
        Some(slot)
    }
}

/// An [`AppendBuffer`], for a kernel to read. It dereferences to a slice of the items, and faults if some did not fit.
#[device(__owner = AppendBuffer<T>)]
#[derive(Clone, Copy, Debug)]
pub struct Appended<'a, T> {
    pushes: &'a [u32],
    items: &'a [T],
}

#[device(__builtin)]
impl<T> Deref for Appended<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[..length(self.pushes[0], self.items.len())]
    }
}

// SAFETY: It owns both buffers, and they are the struct's fields.
unsafe impl<T: DeviceType> Argument<Appender<'static, T>> for AppendBuffer<T> {
    fn lend<'a>(&'a self, list: &mut Arguments<'a>) {
        Argument::<&[Atomic<u32>]>::lend(&self.pushes, list);
        Argument::<&mut Global<T>>::lend(&self.items, list);
    }
}

// SAFETY: As above.
unsafe impl<T: DeviceType> Argument<Appended<'static, T>> for AppendBuffer<T> {
    fn lend<'a>(&'a self, list: &mut Arguments<'a>) {
        Argument::<&[u32]>::lend(&self.pushes, list);
        Argument::<&[T]>::lend(&self.items, list);
    }
}
