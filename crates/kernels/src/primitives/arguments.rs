//! Refuses buffers of the wrong length.

use isokern::{Error, Reason, Result};

pub fn check_length(function: &str, buffer: &str, found: usize, wanted: usize) -> Result<()> {
    if found == wanted {
        return Ok(());
    }
    let message = format!("`{function}` needs `{buffer}` to have length {wanted}, not {found}");
    Err(Error::new(Reason::InvalidArgument, message).logged())
}

/// For an algorithm that counts elements in a `u32`.
pub fn check_countable(function: &str, len: usize) -> Result<()> {
    if u32::try_from(len).is_ok() {
        return Ok(());
    }
    let message = format!("`{function}` takes at most {} elements, not {len}: split the buffer", u32::MAX);
    Err(Error::new(Reason::InvalidArgument, message).logged())
}
