//! Buffers, and the allocations behind them.

pub(super) mod append;
pub(super) mod block;
pub(super) mod buffer;
pub(super) mod column_range;
pub(super) mod columns;
pub(super) mod pinned;
pub(super) mod pool;
pub(super) mod slice;
pub(super) mod transfer;
