//! A fault follows the data.
//!
//! A launch that faults marks each block that it may write, and work that reads a marked block marks what it
//! writes. But when work is queued, nobody knows yet whether the launches before it will fault. So marks
//! are worked out afterwards:
//!
//! 1. Each stream notes in its [`journal`] which blocks its work reads and writes.
//! 2. When the host has waited for some work, it *settles* the stream: it fetches the faults from the device,
//!    and replays that much of the journal against the device's [`ledger`].
//! 3. A read or a sync then asks the ledger which faults it must return to the calling [`thread`].
//!
//! A stream that nobody waits for settles its older work now and then, which keeps its journal short.

pub(super) mod journal;
pub(super) mod ledger;
pub(super) mod thread;
