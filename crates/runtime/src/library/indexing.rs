//! Where a thread is in its launch. `dim` is 0, 1 or 2.
//!
//! Outside a launch, and along any further axis, there is one thread in one block.

use isokern_compiler::syntax::{Index, Intrinsic};

use crate::device;
use crate::thread::context::{Context, Position};

macro_rules! helpers {
    ($($(#[$doc:meta])* $name:ident: $index:ident, |$at:ident, $dim:ident| $value:expr, else $beyond:literal;)*) => {$(
        $(#[$doc])*
        #[device(__builtin, inline = always)]
        #[twin(Intrinsic::Index(Index::$index), context)]
        pub fn $name($dim: usize) -> usize {
            let $at: Position = context.position();
            if $dim < 3 { $value } else { $beyond }
        }
    )*};
}

helpers! {
    /// The thread's index in the grid: `blockIdx * blockDim + threadIdx`.
    get_global_id: GlobalId, |at, dim| at.group_id[dim] * at.local_size[dim] + at.local_id[dim], else 0;
    /// The number of threads in the grid: `gridDim * blockDim`.
    get_global_size: GlobalSize, |at, dim| at.num_groups[dim] * at.local_size[dim], else 1;
    /// The number of blocks in the grid: `gridDim`.
    get_num_groups: NumGroups, |at, dim| at.num_groups[dim], else 1;
    /// The thread's index in its block: `threadIdx`.
    get_local_id: LocalId, |at, dim| at.local_id[dim], else 0;
    /// The number of threads in a block: `blockDim`.
    get_local_size: LocalSize, |at, dim| at.local_size[dim], else 1;
    /// The block's index in the grid: `blockIdx`.
    get_group_id: GroupId, |at, dim| at.group_id[dim], else 0;
}
