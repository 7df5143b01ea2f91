//! Which threads are certain to be at a kernel's barriers and warp operations.

/// Who may be missing at a barrier or a warp operation, faulted threads aside. Each case includes
/// those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Missing {
    /// Everyone is there.
    Nobody,
    /// Threads that left at a bare `if … { return }`, outside any loop.
    Guarded,
    /// Threads that have work left, but no barrier or warp operation.
    Finishing,
    /// Threads on their way to another barrier or warp operation.
    Anybody,
}

/// The worst case over a kernel's collectives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attendance {
    /// Of a block.
    pub threads: Missing,
    /// Of a warp, in a block of any shape.
    pub lanes: Missing,
    /// Of a warp, where the block's width is a multiple of the warp's.
    pub lanes_in_whole_warps: Missing,
}

impl Attendance {
    /// Who may be missing from a warp in a block of this shape.
    pub fn of_warp(&self, block: [u32; 3], warp_size: u32) -> Missing {
        if block[0].is_multiple_of(warp_size) { self.lanes_in_whole_warps } else { self.lanes }
    }
}
