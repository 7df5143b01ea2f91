//! Rows that are stored as one array for each field.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::RangeBounds;

use isokern_compiler::syntax::Type;

use super::block::{Access, Extent};
use super::buffer::{BufferRange, BufferRangeMut};
use super::column_range::{ColumnRange, ColumnRangeMut};
use super::slice::within;
use super::transfer::check_lengths;
use crate::backend::ALIGNMENT;
use crate::base::{log, refuse};
use crate::host::launch::argument::{Arguments, Erased, Kind};
use crate::host::launch::parameter::{Argument, Mode, Parameter};
use crate::host::stream::command::Command;
use crate::{Buffer, DeviceType, Queue, Result, Stream};

/// A row of a [`ColumnBuffer`].
///
/// # Safety
/// Only [the derive](derive@crate::Columns) may implement it.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` has no columns",
    note = "put `#[derive(Columns)]` on it"
)]
pub unsafe trait Columns: Copy + 'static {
    /// Every field, in order. There is at least one.
    #[doc(hidden)]
    const __FIELDS: &'static [Field<Self>];
}

/// Names the column of the rows `R` that holds a field of type `T`. For a field `x` it is `R::X`.
#[derive(Clone, Copy, Debug)]
pub struct Column<R, T> {
    number: usize,
    types: PhantomData<fn(R) -> T>,
}

/// # Safety
/// That field of `R` is a `T`.
pub const unsafe fn column<R, T>(number: usize) -> Column<R, T> {
    Column { number, types: PhantomData }
}

/// One field of `R`, with its type erased.
pub struct Field<R> {
    offset: usize,
    size: u64,
    is_plain: bool,
    element: fn() -> Type,
    /// Each is given `offset`, and a column that is as long as the rows. `write` is told whether to bypass a capture.
    write: unsafe fn(usize, &Stream, &[R], &Extent, bool) -> Result<()>,
    read: unsafe fn(usize, &Extent, &mut [MaybeUninit<R>]) -> Result<()>,
}

impl<R> Field<R> {
    /// # Safety
    /// An `R` has a `T` at `offset`.
    pub const unsafe fn new<T: DeviceType>(offset: usize) -> Self {
        assert!(align_of::<T>() <= ALIGNMENT, "a column's elements can be aligned to at most 256 bytes");
        let (size, is_plain, element) = (size_of::<T>() as u64, T::IS_PLAIN, T::__ty);
        Self { offset, size, is_plain, element, write: Self::write::<T>, read: Self::read::<T> }
    }

    unsafe fn write<T: DeviceType>(
        offset: usize,
        stream: &Stream,
        rows: &[R],
        to: &Extent,
        is_now: bool,
    ) -> Result<()> {
        let mut values = stream.logged(|| with_room(rows.len()))?;
        // SAFETY: the promise that `new` was given.
        values.extend(
            rows.iter().map(|row| unsafe { (&raw const *row).byte_add(offset).cast::<T>().read_unaligned() }),
        );
        match is_now {
            true => stream.logged(|| stream.write_now(&values, to)),
            false => stream.write(&mut Buffer::new(to.clone(), rows.len()), &values),
        }
    }

    unsafe fn read<T: DeviceType>(offset: usize, from: &Extent, rows: &mut [MaybeUninit<R>]) -> Result<()> {
        let values = Buffer::<T>::new(from.clone(), rows.len()).to_vec()?;
        for (row, value) in rows.iter_mut().zip(values) {
            // SAFETY: the promise that `new` was given.
            unsafe { row.as_mut_ptr().byte_add(offset).cast::<T>().write_unaligned(value) };
        }
        Ok(())
    }
}

fn with_room<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    if values.try_reserve_exact(len).is_err() {
        refuse!(OutOfMemory, "the host has no room for {len} elements of `{}`", std::any::type_name::<T>());
    }
    Ok(values)
}

/// Rows in a device's memory, stored as one array for each field, in one allocation.
///
/// A field that is an array is one element of its column. Streams and faults treat the allocation as one
/// buffer. Any number of columns works on `wgpu`, where those of one type share a binding; a launch on `cuda`
/// or `hip` may use about 500.
///
/// ```
/// use isokern::prelude::*;
///
/// #[derive(Clone, Copy, Debug, PartialEq, DeviceType, Columns)]
/// #[repr(C)]
/// struct Hit {
///     x: f32,
///     layer: u8,
/// }
///
/// #[kernel]
/// fn shift(hits: HitColumnsMut<'_>) {
///     hits.x[get_global_id(0)] += 0.5;
/// }
///
/// let device = Device::from_env()?;
/// let mut hits = ColumnBuffer::upload(&device, &[Hit { x: 1.0, layer: 3 }, Hit { x: 2.0, layer: 4 }])?;
/// shift::launch(&device, Grid::new(1, 1), &mut hits.slice_mut(1..)?)?;
/// assert_eq!(hits.column(Hit::X).to_vec()?, [1.0, 2.5]);
/// assert_eq!(hits.to_vec()?[1], Hit { x: 2.5, layer: 4 });
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct ColumnBuffer<R> {
    columns: Box<[Extent]>,
    len: usize,
    /// Whether these are all the rows of the allocation.
    is_whole: bool,
    row: PhantomData<R>,
}

impl<R: Columns> ColumnBuffer<R> {
    /// Makes one that holds a copy of `rows`.
    ///
    /// # Errors
    /// `BufferTooLarge` or `OutOfMemory` if there is no room for it. The limit is that of one buffer.
    pub fn upload(queue: &impl Queue, rows: &[R]) -> Result<Self> {
        let (stream, new) = (queue.stream(), Self::uninit(queue, rows.len())?);
        // Even in a capture: it may be used before the graph is launched.
        new.write_columns(stream, rows, true)?;
        if stream.recorder.is_some() {
            new.write_columns(stream, rows, false)?;
        }
        Ok(new)
    }

    /// Makes one of `len` rows whose bytes are all zero.
    ///
    /// # Errors
    /// As for [`upload`](Self::upload).
    pub fn zeros(queue: &impl Queue, len: usize) -> Result<Self> {
        Self::allocate(queue.stream(), len, Stream::zeros, Stream::zeros)
    }

    /// Makes one of `len` valid but unspecified rows, as [`Stream::uninit`] does.
    ///
    /// # Errors
    /// As for [`upload`](Self::upload).
    pub fn uninit(queue: &impl Queue, len: usize) -> Result<Self> {
        Self::allocate(queue.stream(), len, Stream::uninit, Stream::uninit)
    }

    /// The memory is taken as `bool`s unless any bits are valid, so that the pool treats it with the same care.
    fn allocate(
        stream: &Stream,
        len: usize,
        plain: fn(&Stream, usize) -> Result<Buffer<u8>>,
        other: fn(&Stream, usize) -> Result<Buffer<bool>>,
    ) -> Result<Self> {
        let room =
            |field: &Field<R>| (len as u128 * u128::from(field.size)).next_multiple_of(ALIGNMENT as u128);
        let bytes = usize::try_from(R::__FIELDS.iter().map(room).sum::<u128>()).unwrap_or(usize::MAX);
        let whole = match R::__FIELDS.iter().all(|field| field.is_plain) {
            true => plain(stream, bytes)?.extent,
            false => other(stream, bytes)?.extent,
        };
        let mut end = 0;
        let columns = R::__FIELDS.iter().map(|field| {
            let column = whole.part(end, len as u64 * field.size);
            end += room(field) as u64;
            column
        });
        Ok(Self { columns: columns.collect(), len, is_whole: true, row: PhantomData })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Copies the rows to the host.
    ///
    /// # Errors
    /// As for [`DeviceSlice::to_vec`](crate::DeviceSlice::to_vec).
    pub fn to_vec(&self) -> Result<Vec<R>> {
        let mut rows = self.logged(|| with_room(self.len))?;
        for (field, column) in R::__FIELDS.iter().zip(&self.columns) {
            // SAFETY: it is this field's offset and column.
            unsafe { (field.read)(field.offset, column, &mut rows.spare_capacity_mut()[..self.len])? };
        }
        // SAFETY: every field of so many rows has been written.
        unsafe { rows.set_len(self.len) };
        Ok(rows)
    }

    /// Overwrites it with as many `rows`.
    ///
    /// # Errors
    /// As for [`Stream::write`].
    pub fn write(&mut self, queue: &impl Queue, rows: &[R]) -> Result<()> {
        let stream = queue.stream();
        stream.logged(|| {
            stream.forbid_bypass("a write")?;
            stream.check_owns(&self.columns[0], "the buffer")?;
            check_lengths(rows.len(), self.len)?;
            // No one column replaces the allocation, which is what clears its marks.
            if self.is_whole { stream.run(Command::Discard(self.columns[0].whole())) } else { Ok(()) }
        })?;
        self.write_columns(stream, rows, false)
    }

    /// One column, which serves wherever a buffer is read.
    pub fn column<T>(&self, column: Column<R, T>) -> BufferRange<'_, T> {
        BufferRange(Buffer::new(self.columns[column.number].clone(), self.len), PhantomData)
    }

    /// One column, which serves wherever a buffer is read or written.
    pub fn column_mut<T>(&mut self, column: Column<R, T>) -> BufferRangeMut<'_, T> {
        BufferRangeMut(self.column(column).0, PhantomData)
    }

    /// A range of the rows, to read.
    ///
    /// # Errors
    /// `OutOfRange` unless the range lies within the rows.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<ColumnRange<'_, R>> {
        Ok(ColumnRange(self.part(range)?, PhantomData))
    }

    /// A range of the rows, to read and write.
    ///
    /// # Errors
    /// `OutOfRange` unless the range lies within the rows.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ColumnRangeMut<'_, R>> {
        Ok(ColumnRangeMut(self.part(range)?, PhantomData))
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let (start, len) = self.logged(|| within(range, self.len))?;
        let columns = R::__FIELDS.iter().zip(&self.columns);
        let columns =
            columns.map(|(field, column)| column.part(start as u64 * field.size, len as u64 * field.size));
        let is_whole = self.is_whole && len == self.len;
        Ok(Self { columns: columns.collect(), len, is_whole, row: PhantomData })
    }

    /// There are as many `rows` as it has.
    fn write_columns(&self, stream: &Stream, rows: &[R], is_now: bool) -> Result<()> {
        let mut fields = R::__FIELDS.iter().zip(&self.columns);
        // SAFETY: it is this field's offset and column.
        fields.try_for_each(|(field, column)| unsafe {
            (field.write)(field.offset, stream, rows, column, is_now)
        })
    }

    fn logged<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        log::outcome(&self.columns[0].pool().device_id, None, body)
    }
}

impl<R> fmt::Debug for ColumnBuffer<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = &self.columns[0].pool().device_id;
        write!(f, "columns of [{}; {}] on {device}", std::any::type_name::<R>(), self.len)
    }
}

/// A kernel's view of some columns.
///
/// # Safety
/// Its fields are one buffer for each field of the row.
pub unsafe trait ViewOfColumns: Parameter {
    /// Whose columns they are.
    type Row: Columns;
}

// SAFETY: the columns do not overlap.
unsafe impl<P: ViewOfColumns> Argument<P> for ColumnBuffer<P::Row> {
    fn lend<'a>(&'a self, list: &mut Arguments<'a>) {
        let (len, access) = (self.len as u64, if P::Mode::WRITES { Access::Write } else { Access::Read });
        for (&Field { size, element, .. }, extent) in P::Row::__FIELDS.iter().zip(&self.columns) {
            list.push(Erased(Kind::Buffer { extent, len, element_size: size, element, access }));
        }
    }
}
