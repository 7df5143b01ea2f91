//! Memory that knows which of its bytes were written.

use std::ops::Range;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::backend::host_memory::Reservation;
use crate::backend::{Memory, Span, own};
use crate::{Error, Result};

pub(super) struct WatchedMemory {
    bytes: Box<dyn Memory>,
    len: u64,
    flags: RwLock<Flags>,
}

#[derive(Default)]
struct Flags {
    /// One for each byte. Those past its end count as written, so most buffers need none.
    written: Vec<bool>,
    /// With it, `written` has room for the whole allocation.
    reservation: Option<Reservation>,
}

impl WatchedMemory {
    pub fn new(bytes: impl Memory, len: u64) -> Self {
        Self { bytes: Box::new(bytes), len, flags: RwLock::default() }
    }
}

impl Memory for WatchedMemory {
    fn address(&self) -> Option<u64> {
        self.bytes.address()
    }
}

/// Room for what `check` itself needs. `purpose` completes "to …".
pub(super) fn reserve(bytes: u64, purpose: impl std::fmt::Display) -> Result<Reservation> {
    Reservation::with_trial(bytes).map_err(|error| {
        Error::new(error.reason(), format!("`check` needs shadow memory to {purpose}: {}", error.message()))
    })
}

fn flags(span: Span<'_>) -> RwLockReadGuard<'_, Flags> {
    own::<WatchedMemory>(span.memory).flags.read().unwrap_or_else(PoisonError::into_inner)
}

fn flags_mut(span: Span<'_>) -> RwLockWriteGuard<'_, Flags> {
    own::<WatchedMemory>(span.memory).flags.write().unwrap_or_else(PoisonError::into_inner)
}

fn range(span: Span<'_>) -> Range<usize> {
    span.offset as usize..(span.offset + span.len) as usize
}

/// A copy of a span's flags.
pub(super) struct WrittenMap {
    pub flags: Vec<bool>,
    _reservation: Reservation,
}

/// `None` if the span is all written.
pub(super) fn written_map(span: Span<'_>) -> Result<Option<WrittenMap>> {
    let (written, Range { start, end }) = (&flags(span).written, range(span));
    let Some(known) = written.get(start..end.min(written.len())).filter(|it| it.contains(&false)) else {
        return Ok(None);
    };
    let reservation = reserve(span.len, "know which bytes are written")?;
    let mut flags = vec![true; end - start];
    flags[..known.len()].copy_from_slice(known);
    Ok(Some(WrittenMap { flags, _reservation: reservation }))
}

pub(super) fn set_written(span: Span<'_>) {
    let (written, Range { start, end }) = (&mut flags_mut(span).written, range(span));
    if end >= written.len() { written.truncate(start) } else { written[start..end].fill(true) }
}

/// Has `change` set the span's flags.
pub(super) fn change_flags(span: Span<'_>, change: impl FnOnce(&mut [bool])) -> Result<()> {
    let (Flags { written, reservation }, len) =
        (&mut *flags_mut(span), own::<WatchedMemory>(span.memory).len);
    if reservation.is_none() {
        *reservation = Some(reserve(len, "know which bytes are written")?);
        written.reserve_exact(len as usize);
    }
    written.resize(range(span).end.max(written.len()), true);
    change(&mut written[range(span)]);
    Ok(())
}
