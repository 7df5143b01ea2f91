//! A list of items for each key, stored end to end, as the rows of a sparse matrix are.

use std::ops::Range;

use isokern::__private::{Argument, Arguments, Capture, discard, retire, set_ready};
use isokern::prelude::*;
use isokern::{BufferRange, Error, Kernel, Reason, Result};

use super::{Operator, exclusive_scan};

/// A one-to-many association in a device's memory: a list for each key, with a fixed capacity for all together.
///
/// One launch counts the items of each key through a [`ListsMut`], [`scan`](Self::scan) gives each list its
/// room, and another launch fills them in. After [`finish`](Self::finish), kernels read it as [`FilledLists`]. The host need not
/// wait for any of this, so it can be a graph. If the items do not fit, filling and reading fail, and say how much room was needed.
///
/// ```
/// use isokern::prelude::*;
/// use isokern_kernels::primitives::{ListBuffer, ListsMut};
///
/// #[kernel]
/// fn list_by_layer(layers: &[u8], mut hits: ListsMut<'_, u32>) {
///     let hit = get_global_id(0);
///     if hits.is_scanned() {
///         hits.fill(layers[hit] as usize, hit as u32);
///     } else {
///         hits.count(layers[hit] as usize);
///     }
/// }
///
/// let device = Device::from_env()?;
/// let (layers, mut hits) = (device.upload(&[2, 0])?, ListBuffer::new(&device, 3, 2)?);
/// list_by_layer::launch(&device, Grid::new(1, 2), &layers, &mut hits)?;
/// hits.scan(&device)?;
/// list_by_layer::launch(&device, Grid::new(1, 2), &layers, &mut hits)?;
/// hits.finish(&device)?;
/// assert_eq!(hits.to_vecs()?, [vec![1], vec![], vec![0]]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[doc(alias("OneToManyAssoc", "HistoContainer"))]
#[derive(Debug)]
pub struct ListBuffer<T> {
    /// For each key, the items that are counted and not yet filled in; then a zero, which the scan makes the total.
    counts: Buffer<u32>,
    starts: Buffer<u32>,
    /// Kernels that come too early get this, so that the bounds check of `starts` finds a missing step too.
    no_starts: Buffer<u32>,
    items: Buffer<T>,
    stage: Stage,
    /// Each launch of a graph repeats its steps, and `stage` does not follow. So a graph that holds one of these
    /// steps must hold all the later ones.
    cleared_in: Option<Capture>,
    scanned_in: Option<Capture>,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Stage {
    Counting,
    Filling,
    Finished,
}

const SPLIT: &str = "a graph that scans the lists must also finish them, and no other may";

impl<T: DeviceType> ListBuffer<T> {
    /// Makes one for the keys `0..keys`, in which nothing is counted yet.
    ///
    /// # Errors
    /// `BufferTooLarge` or `OutOfMemory` if there is no room for it, or the capacity is 2³¹ or more.
    pub fn new(queue: &impl Queue, keys: usize, capacity: usize) -> Result<Self> {
        let stream = queue.stream();
        let mut lists = Self {
            items: room(stream, capacity)?,
            counts: stream.zeros(keys.saturating_add(1))?,
            starts: stream.uninit(0)?,
            no_starts: stream.uninit(0)?,
            stage: Stage::Counting,
            cleared_in: Capture::of(stream),
            scanned_in: None,
        };
        lists.enter(Stage::Counting);
        Ok(lists)
    }

    /// The number of lists.
    pub fn keys(&self) -> usize {
        self.counts.len() - 1
    }

    /// How many items fit.
    pub fn capacity(&self) -> usize {
        self.items.len()
    }

    /// A thread for each item that fits. Those from the length of [`FilledLists::items`] on should return.
    pub fn grid(&self) -> Grid {
        // Even with no room, one thread must be there to report an overflow.
        Grid::covering(self.capacity().max(1))
    }

    /// Sets every count to zero, to build it anew. It does not wait.
    ///
    /// # Errors
    /// `WrongDevice` for a queue of another device.
    pub fn clear(&mut self, queue: &impl Queue) -> Result<()> {
        queue.stream().fill(&mut self.counts, 0)?;
        discard(queue.stream(), &mut self.starts)?;
        discard(queue.stream(), &mut self.items)?;
        self.cleared_in = Capture::of(queue.stream());
        self.enter(Stage::Counting);
        Ok(())
    }

    /// Ends the counting, and gives each list room for its count. It does not wait.
    ///
    /// # Errors
    /// `InvalidArgument` if it has been scanned since it was made or cleared, or if that was in a graph and this
    /// is not in the same.
    pub fn scan(&mut self, queue: &impl Queue) -> Result<()> {
        if self.stage != Stage::Counting {
            return refuse(
                Reason::InvalidArgument,
                "the lists have been scanned: `clear` them to count again",
            );
        }
        let capture = Capture::of(queue.stream());
        if self.cleared_in.is_some() && self.cleared_in != capture {
            return refuse(
                Reason::InvalidArgument,
                "a graph that makes or clears the lists must also scan them",
            );
        }
        // If this is a capture, they are zeros until its graph is launched.
        if self.starts.is_empty() {
            self.starts = queue.stream().uninit(self.counts.len())?;
        }
        exclusive_scan(queue, &self.counts, &mut self.starts, SaturatingSum)?;
        self.scanned_in = capture;
        self.enter(Stage::Filling);
        Ok(())
    }

    /// Ends the filling, so that the lists can be read. It does not wait. Its launch faults if a list has fewer items
    /// than were counted.
    ///
    /// # Errors
    /// `InvalidArgument` before the scan, or if either of the two is in a graph that lacks the other.
    pub fn finish(&mut self, queue: &impl Queue) -> Result<()> {
        self.require(Stage::Filling)?;
        if self.scanned_in != Capture::of(queue.stream()) {
            return refuse(Reason::InvalidArgument, SPLIT);
        }
        let grid = Grid::covering(self.keys());
        find_short_lists::launch(queue, grid, self.items.len(), &self.counts, &mut self.starts)?;
        self.enter(Stage::Finished);
        Ok(())
    }

    /// The same without the launch, for lists that were written through [`ListsMut::get_mut`]. The caller vouches for
    /// them, as for a buffer from [`uninit`](Stream::uninit).
    ///
    /// # Errors
    /// `InvalidArgument` before the scan, or if the scan is in a graph that lacks the clearing or this call.
    pub fn mark_finished(&mut self) -> Result<()> {
        self.require(Stage::Filling)?;
        if self.scanned_in.as_ref().is_some_and(Capture::has_ended) {
            return refuse(Reason::InvalidArgument, SPLIT);
        }
        // Only `fill` takes the counts back to zero, so each launch would add to those of the last.
        if self.scanned_in != self.cleared_in {
            return refuse(Reason::InvalidArgument, "a graph that scans the lists must also clear them");
        }
        self.enter(Stage::Finished);
        Ok(())
    }

    /// A graph was given the buffers of the stage at its capture, and may be launched in another.
    fn enter(&mut self, stage: Stage) {
        self.stage = stage;
        set_ready(&self.starts, stage >= Stage::Filling);
        set_ready(&self.items, stage == Stage::Finished);
    }

    fn require(&self, stage: Stage) -> Result<()> {
        match self.stage {
            reached if reached >= stage => Ok(()),
            Stage::Counting => refuse(Reason::InvalidArgument, "the lists have not been scanned"),
            _ => refuse(Reason::InvalidArgument, "the lists have not been finished"),
        }
    }

    /// Waits for the number of items that were counted, up to `u32::MAX`.
    ///
    /// # Errors
    /// `InvalidArgument` before the scan, and otherwise as for [`DeviceSlice::to_vec`].
    pub fn needed(&self) -> Result<usize> {
        self.require(Stage::Filling)?;
        Ok(self.starts.slice(self.keys()..)?.to_vec()?[0] as usize)
    }

    fn needed_within(&self, capacity: usize) -> Result<usize> {
        let needed = self.needed()?;
        if needed > capacity {
            let message = format!("the lists need room for {needed} items, and have room for {capacity}");
            return refuse(Reason::CapacityExceeded, &message);
        }
        Ok(needed)
    }

    /// Replaces the room for items, and keeps them. With [`needed`](Self::needed), it is just enough.
    /// A graph that uses the old room then refuses to launch.
    ///
    /// # Errors
    /// As for [`new`](Self::new). To shrink after the scan it waits, and gives `CapacityExceeded` if the items
    /// would not fit.
    pub fn resize(&mut self, queue: &impl Queue, capacity: usize) -> Result<()> {
        if capacity < self.capacity() && self.stage != Stage::Counting {
            self.needed_within(capacity)?;
        }
        let (mut items, kept) = (room(queue.stream(), capacity)?, capacity.min(self.capacity()));
        if kept > 0 {
            queue.stream().copy(&*self.items.slice(..kept)?, &mut *items.slice_mut(..kept)?)?;
        }
        retire(std::mem::replace(&mut self.items, items));
        self.enter(self.stage);
        Ok(())
    }

    /// The index of each list's first item, and then the number of items. It is empty until the lists reach `stage`.
    fn starts_from(&self, stage: Stage) -> &DeviceSlice<u32> {
        if self.stage >= stage { &self.starts } else { &self.no_starts }
    }

    pub(crate) fn starts(&self) -> &DeviceSlice<u32> {
        &self.starts
    }

    /// All the room for items, of which the lists take the first part.
    pub(crate) fn items(&self) -> &DeviceSlice<T> {
        &self.items
    }

    pub(crate) fn into_starts_and_items(self) -> (Buffer<u32>, Buffer<T>) {
        (self.starts, self.items)
    }

    /// Waits for the number of items, and gives the lists end to end as a range, which serves wherever a buffer is read.
    ///
    /// # Errors
    /// `CapacityExceeded` if more items were counted than fit, `InvalidArgument` until the lists are finished, and
    /// otherwise as for [`needed`](Self::needed).
    pub fn filled(&self) -> Result<BufferRange<'_, T>> {
        let needed = self.needed_within(self.capacity())?;
        self.require(Stage::Finished)?;
        self.items.slice(..needed)
    }

    /// Copies each list to the host.
    ///
    /// # Errors
    /// As for [`filled`](Self::filled).
    pub fn to_vecs(&self) -> Result<Vec<Vec<T>>> {
        let (items, starts) = (self.filled()?.to_vec()?, self.starts.to_vec()?);
        // After a fault the starts may be anything.
        let list = |ends: &[u32]| items.get(ends[0] as usize..ends[1] as usize).unwrap_or(&[]).to_vec();
        Ok(starts.windows(2).map(list).collect())
    }
}

/// It takes `starts` to write, so that its fault marks them for every reader.
#[kernel]
fn find_short_lists(capacity: usize, counts: &[u32], starts: &mut Global<u32>) {
    let key = get_global_id(0);
    if key + 1 < counts.len() && counts[key] != 0 {
        let needed = starts[starts.len() - 1] as usize;
        assert!(needed <= capacity, "the lists need room for {needed} items, and have room for {capacity}");
        panic!("key {key} is given fewer items than were counted");
    }
}

pub(super) fn kernels() -> Vec<Kernel> {
    vec![find_short_lists::kernel()]
}

fn room<T: DeviceType>(stream: &Stream, capacity: usize) -> Result<Buffer<T>> {
    if capacity > i32::MAX as usize {
        return refuse(
            Reason::BufferTooLarge,
            &format!("lists have room for fewer than 2^31 items, and not {capacity}"),
        );
    }
    stream.uninit(capacity)
}

fn refuse<T>(reason: Reason, message: &str) -> Result<T> {
    Err(Error::new(reason, message).logged())
}

/// A [`ListBuffer`], for a kernel to count or to fill. The launch takes the buffer by `&mut`.
#[device(__owner = ListBuffer<T>)]
#[derive(Debug)]
pub struct ListsMut<'a, T> {
    counts: &'a [Atomic<u32>],
    starts: &'a [u32],
    items: &'a mut Global<T>,
}

#[device(__builtin)]
impl<T: DeviceType> ListsMut<'_, T> {
    /// The number of lists.
    pub fn keys(&self) -> usize {
        self.counts.len() - 1
    }

    /// Whether the counting has ended, so that one kernel can serve for both steps.
    pub fn is_scanned(&self) -> bool {
        !self.starts.is_empty()
    }

    /// Counts one item for a key, and gives how many were counted for it before.
    pub fn count(&self, key: usize) -> usize {
        self.counter(key).fetch_add(1) as usize
    }

    /// The same for several items.
    pub fn count_many(&self, key: usize, items: u32) -> usize {
        let before = self.counter(key).fetch_add(items);
        assert!(before.checked_add(items).is_some(), "key {key} is counted 2^32 items or more");
        before as usize
    }

    fn counter(&self, key: usize) -> &Atomic<u32> {
        assert!(!self.is_scanned(), "the lists have been scanned: `clear` them to count again");
        assert!(key < self.keys(), "key {key} is out of bounds for {} lists", self.keys());
        &self.counts[key]
    }

    /// Adds an item to a key's list, at no particular place. It faults if the list has as many as were counted.
    pub fn fill(&mut self, key: usize, item: T) {
        let end = self.range(key).end;
        let left = self.counts[key].fetch_sub(1);
        assert!(left as i32 > 0, "key {key} is given more items than were counted");
        self.items[end - left as usize] = item;
    }

    /// A key's list, for a kernel that chooses each item's place itself, in place of [`fill`](Self::fill). End
    /// with [`ListBuffer::mark_finished`] then.
    pub fn get_mut(&mut self, key: usize) -> &mut View<T> {
        let range = self.range(key);
        &mut self.items[range]
    }

    /// The indices of a key's items among all items.
    pub fn range(&self, key: usize) -> Range<usize> {
        indices(self.starts, key..key + 1, self.items.len())
    }
}

/// A [`ListBuffer`], for a kernel to read.
#[device(__owner = ListBuffer<T>)]
#[derive(Clone, Copy, Debug)]
pub struct FilledLists<'a, T> {
    starts: &'a [u32],
    items: &'a [T],
}

#[device(__builtin)]
impl<'a, T: DeviceType> FilledLists<'a, T> {
    /// The number of lists.
    pub fn keys(&self) -> usize {
        assert!(!self.starts.is_empty(), "the lists have not been finished");
        self.starts.len() - 1
    }

    /// The list of a key.
    pub fn get(&self, key: usize) -> &'a [T] {
        self.span(key..key + 1)
    }

    /// The lists of several keys, end to end.
    pub fn span(&self, keys: Range<usize>) -> &'a [T] {
        &self.items[indices(self.starts, keys, self.items.len())]
    }

    /// The lists of all keys, end to end.
    pub fn items(&self) -> &'a [T] {
        self.span(0..self.keys())
    }

    /// The indices of a key's items among [all items](Self::items).
    pub fn range(&self, key: usize) -> Range<usize> {
        indices(self.starts, key..key + 1, self.items.len())
    }
}

#[device(__builtin)]
fn indices(starts: &[u32], keys: Range<usize>, capacity: usize) -> Range<usize> {
    // With nothing to compute in their messages, these checks merge with the caller's, and all loads start together.
    let (last, lists) = (keys.end.max(1) - 1, starts.len().max(1) - 1);
    assert!(
        keys.end < starts.len(),
        "key {last} is out of bounds for {lists} lists: there are none to fill before `scan`, or to read before `finish`"
    );
    let (start, end, needed) = (starts[keys.start] as usize, starts[keys.end] as usize, starts[lists]);
    assert!(end <= capacity, "the lists need room for {needed} items, and have room for {capacity}");
    start..end
}

// SAFETY: It owns the buffers, and they are the struct's fields.
#[doc(hidden)]
unsafe impl<T: DeviceType> Argument<ListsMut<'static, T>> for ListBuffer<T> {
    fn lend<'a>(&'a self, list: &mut Arguments<'a>) {
        Argument::<&[Atomic<u32>]>::lend(&self.counts, list);
        Argument::<&[u32]>::lend(self.starts_from(Stage::Filling), list);
        Argument::<&mut Global<T>>::lend(&self.items, list);
    }
}

// SAFETY: As above.
#[doc(hidden)]
unsafe impl<T: DeviceType> Argument<FilledLists<'static, T>> for ListBuffer<T> {
    fn lend<'a>(&'a self, list: &mut Arguments<'a>) {
        Argument::<&[u32]>::lend(self.starts_from(Stage::Finished), list);
        Argument::<&[T]>::lend(&self.items, list);
    }
}

/// Saturates, so that a total that overflows a `u32` is not mistaken for a small one.
#[derive(Clone, Copy, DeviceType)]
pub(crate) struct SaturatingSum;

#[device]
impl Operator<u32> for SaturatingSum {
    const PACKS: bool = true;
    const IS_EXACT: bool = true;
    const IS_COMMUTATIVE: bool = true;

    fn identity(&self) -> u32 {
        0
    }

    fn combine(&self, a: u32, b: u32) -> u32 {
        a.saturating_add(b)
    }

    fn pack(&self, value: u32) -> u64 {
        value as u64
    }

    fn unpack(&self, bits: u64) -> u32 {
        bits as u32
    }
}
