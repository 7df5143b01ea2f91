//! Making buffers, and moving data into and between them.

use super::block::Extent;
use crate::backend::Pattern;
use crate::base::refuse;
use crate::host::stream::command::Command;
use crate::{Buffer, DeviceSlice, DeviceType, Element, Result, Stream};

/// Elements with padding are staged in pieces of about this size, and so is the pattern of a fill.
const STAGING_BYTES: usize = 4 << 20;

/// Makes a buffer as if it had come from `uninit`. What a fault has marked in it goes too.
///
/// # Errors
/// `WrongDevice` for a buffer of another device.
pub fn discard<T: Element>(stream: &Stream, buffer: &mut DeviceSlice<T>) -> Result<()> {
    stream.logged(|| {
        stream.check_owns(&buffer.extent, "the buffer")?;
        stream.run(Command::Discard(buffer.extent.clone()))
    })
}

/// Drops a buffer that a container has replaced, and makes each graph that uses it refuse to launch.
pub fn retire<T>(buffer: Buffer<T>) {
    buffer.extent.retire();
}

/// While a container's buffer is not ready, each graph that only reads it refuses to launch.
pub fn set_ready<T>(buffer: &DeviceSlice<T>, is_ready: bool) {
    buffer.extent.set_ready(is_ready);
}

impl Stream {
    /// Makes a buffer that holds a copy of `values`.
    ///
    /// # Errors
    /// `BufferTooLarge` or `OutOfMemory` if there is no room for it.
    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Buffer<T>> {
        self.logged(|| {
            let extent = self.stage(values)?;
            if self.recorder.is_some() {
                self.run(Command::Copy { from: self.stage(values)?, to: extent.clone() })?;
            }
            Ok(Buffer::new(extent, values.len()))
        })
    }

    /// Makes a buffer of `len` elements whose bytes are all zero.
    ///
    /// # Errors
    /// `BufferTooLarge` or `OutOfMemory` if there is no room for it.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.logged(|| {
            let (extent, _) = self.device.pool.take::<T>(len, self.timeline.id)?;
            let clear = || Command::Fill { to: extent.clone(), pattern: Pattern::Byte(0) };
            // Even in a capture: the buffer may be used before the graph is launched.
            clear().submit(self)?;
            if self.recorder.is_some() {
                self.run(clear())?;
            }
            Ok(Buffer::new(extent, len))
        })
    }

    /// Makes a buffer of `len` valid but unspecified elements, which saves clearing it.
    ///
    /// On `check`, a kernel that reads an element before anything has written it faults. A buffer that is
    /// made in a capture holds zeros at first, and is unwritten again at each launch of the graph.
    ///
    /// # Errors
    /// `BufferTooLarge` or `OutOfMemory` if there is no room for it.
    pub fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.logged(|| {
            let (extent, is_valid) = self.device.pool.take::<T>(len, self.timeline.id)?;
            if !is_valid || self.recorder.is_some() {
                Command::Fill { to: extent.clone(), pattern: Pattern::Byte(0) }.submit(self)?;
            }
            Command::Discard(extent.clone()).submit(self)?;
            if self.recorder.is_some() {
                self.run(Command::Discard(extent.clone()))?;
            }
            Ok(Buffer::new(extent, len))
        })
    }

    /// Overwrites a buffer with as many `values`.
    ///
    /// # Errors
    /// `LengthMismatch` unless the lengths are equal, and `WrongDevice` for a buffer of another device.
    pub fn write<T: Element>(&self, buffer: &mut DeviceSlice<T>, values: &[T]) -> Result<()> {
        self.logged(|| {
            self.forbid_bypass("a write")?;
            self.check_owns(&buffer.extent, "the buffer")?;
            check_lengths(values.len(), buffer.len())?;
            match self.recorder {
                Some(_) => self.run(Command::Copy { from: self.stage(values)?, to: buffer.extent.clone() }),
                None => self.write_now(values, &buffer.extent),
            }
        })
    }

    /// Sets every element of a buffer to `value`.
    ///
    /// # Errors
    /// `WrongDevice` for a buffer of another device.
    pub fn fill<T: DeviceType>(&self, buffer: &mut DeviceSlice<T>, value: T) -> Result<()> {
        self.logged(|| {
            self.forbid_bypass("a fill")?;
            let to = &buffer.extent;
            self.check_owns(to, "the buffer")?;
            if to.len == 0 {
                return Ok(());
            }
            let mut bytes = vec![0; size_of::<T>()];
            value.write_bytes(&mut bytes);
            if let Some(pattern) = pattern_of(&bytes) {
                return self.run(Command::Fill { to: to.clone(), pattern });
            }
            let tile = self.stage(&vec![value; buffer.len().min(per_piece::<T>())])?;
            self.run(Command::Copy { from: tile, to: to.clone() })
        })
    }

    /// Copies a buffer into another of the same length on the same device.
    ///
    /// # Errors
    /// `LengthMismatch` unless the lengths are equal, and `WrongDevice` for a buffer of another device.
    pub fn copy<T: Element>(&self, from: &DeviceSlice<T>, to: &mut DeviceSlice<T>) -> Result<()> {
        self.logged(|| {
            self.forbid_bypass("a copy")?;
            self.check_owns(&from.extent, "the source")?;
            self.check_owns(&to.extent, "the destination")?;
            check_lengths(from.len(), to.len())?;
            self.run(Command::Copy { from: from.extent.clone(), to: to.extent.clone() })
        })
    }

    /// New memory that holds `values`, even during a capture.
    fn stage<T: Element>(&self, values: &[T]) -> Result<Extent> {
        let (extent, _) = self.device.pool.take::<T>(values.len(), self.timeline.id)?;
        self.write_now(values, &extent)?;
        Ok(extent)
    }

    pub(super) fn write_now<T: Element>(&self, values: &[T], to: &Extent) -> Result<()> {
        self.timeline.submit(&[(to.block(), to.replacing_access())], |raw| {
            if to.len == 0 {
                return Ok(());
            }
            if T::IS_PLAIN {
                // SAFETY: the values are as long as the span, and `submit` keeps others away from it.
                return unsafe { raw.write(values.as_ptr().cast(), to.span()) };
            }
            // Padding must not be read, so each field is copied into bytes that are zero around it.
            let mut bytes = vec![0; values.len().min(per_piece::<T>()) * size_of::<T>()];
            let mut span = to.span();
            for piece in values.chunks(per_piece::<T>()) {
                for (value, slot) in piece.iter().zip(bytes.chunks_exact_mut(size_of::<T>())) {
                    value.write_bytes(slot);
                }
                span.len = size_of_val(piece) as u64;
                // SAFETY: as above, for this piece.
                unsafe { raw.write(bytes.as_ptr(), span)? };
                span.offset += span.len;
            }
            Ok(())
        })
    }
}

/// A multiple of four elements, so that pieces stay aligned to words.
fn per_piece<T>() -> usize {
    (STAGING_BYTES / size_of::<T>()).max(1).next_multiple_of(4)
}

/// The pattern that repeats to give these bytes, if a driver's own fill can write it.
fn pattern_of(bytes: &[u8]) -> Option<Pattern> {
    if bytes.iter().all(|&byte| byte == bytes[0]) {
        return Some(Pattern::Byte(bytes[0]));
    }
    let (words, rest) = bytes.as_chunks::<4>();
    let repeats = rest.is_empty() && words.iter().all(|word| *word == words[0]);
    repeats.then(|| Pattern::Word(u32::from_ne_bytes(words[0])))
}

pub(in crate::host) fn check_lengths(from: usize, to: usize) -> Result<()> {
    if from != to {
        refuse!(LengthMismatch, "the source has {from} elements, and the destination has {to}");
    }
    Ok(())
}
