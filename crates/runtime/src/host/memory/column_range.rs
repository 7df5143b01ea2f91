//! Borrowed ranges of the rows of a [`ColumnBuffer`].

use std::marker::PhantomData;
use std::ops::{Deref, RangeBounds};

use super::columns::ViewOfColumns;
use crate::host::launch::argument::Arguments;
use crate::host::launch::parameter::{Argument, ReadOnly};
use crate::{BufferRangeMut, Column, ColumnBuffer, Columns, Queue, Result};

/// A borrowed range of rows, to read. It dereferences to a [`ColumnBuffer`], so a function that reads one takes both.
#[derive(Debug)]
pub struct ColumnRange<'a, R>(pub(super) ColumnBuffer<R>, pub(super) PhantomData<&'a [R]>);

/// A borrowed range of rows, to read and write. For reading, it dereferences to a [`ColumnBuffer`].
#[derive(Debug)]
pub struct ColumnRangeMut<'a, R>(pub(super) ColumnBuffer<R>, pub(super) PhantomData<&'a mut [R]>);

impl<R> Deref for ColumnRange<'_, R> {
    type Target = ColumnBuffer<R>;

    fn deref(&self) -> &ColumnBuffer<R> {
        &self.0
    }
}

// Not mutably, or the handle could be swapped out, and outlive the borrow.
impl<R> Deref for ColumnRangeMut<'_, R> {
    type Target = ColumnBuffer<R>;

    fn deref(&self) -> &ColumnBuffer<R> {
        &self.0
    }
}

impl<R: Columns> ColumnRangeMut<'_, R> {
    /// Overwrites it with as many `rows`.
    ///
    /// # Errors
    /// As for [`ColumnBuffer::write`].
    pub fn write(&mut self, queue: &impl Queue, rows: &[R]) -> Result<()> {
        self.0.write(queue, rows)
    }

    /// One column, which serves wherever a buffer is read or written.
    pub fn column_mut<T>(&mut self, column: Column<R, T>) -> BufferRangeMut<'_, T> {
        self.0.column_mut(column)
    }

    /// A range of its rows, to read and write.
    ///
    /// # Errors
    /// As for [`ColumnBuffer::slice_mut`].
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ColumnRangeMut<'_, R>> {
        self.0.slice_mut(range)
    }
}

// SAFETY: it lends the columns only to a kernel that reads them.
unsafe impl<P: ViewOfColumns + ReadOnly> Argument<P> for ColumnRange<'_, P::Row> {
    fn lend<'a>(&'a self, list: &mut Arguments<'a>) {
        Argument::<P>::lend(&self.0, list);
    }
}

// SAFETY: it borrows these rows mutably.
unsafe impl<P: ViewOfColumns> Argument<P> for ColumnRangeMut<'_, P::Row> {
    fn lend<'a>(&'a self, list: &mut Arguments<'a>) {
        Argument::<P>::lend(&self.0, list);
    }
}
