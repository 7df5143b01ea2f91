//! Sorts elements by a key that the user computes, once for each.

use isokern::prelude::*;
use isokern::{Result, Value};

use super::{Key, sort_pairs};
use crate::primitives::arguments::check_countable;

/// What [`sort_by_key`] orders by. Its fields travel to the device with it.
///
/// ```
/// use isokern::prelude::*;
/// use isokern_kernels::primitives::SortKey;
///
/// #[derive(Clone, Copy, DeviceType)]
/// struct ByRowThenColumn;
///
/// #[device]
/// impl SortKey<int2> for ByRowThenColumn {
///     type Key = [i32; 2];
///
///     fn key(&self, pixel: int2) -> [i32; 2] {
///         [pixel.y, pixel.x]
///     }
/// }
/// ```
#[device]
pub trait SortKey<T: DeviceType>: Value {
    /// A number, or an array of them.
    type Key: Key;

    /// The key of `item`.
    fn key(&self, item: T) -> Self::Key;
}

/// Sorts `items` by ascending key. Those with equal keys keep their order.
///
/// # Errors
/// `InvalidArgument` for 2³² elements or more.
pub fn sort_by_key<T: DeviceType, S: SortKey<T>>(
    queue: &impl Queue,
    items: &mut DeviceSlice<T>,
    by: S,
) -> Result<()> {
    check_countable("sort_by_key", items.len())?;
    let stream = queue.stream();
    let mut keys = stream.uninit(items.len())?;
    compute_keys::launch(stream, Grid::covering(items.len()), items, by, &mut keys)?;
    sort_pairs(stream, &mut keys, items)
}

#[kernel]
fn compute_keys<T: DeviceType, S: SortKey<T>>(items: &[T], by: S, keys: &mut Global<S::Key>) {
    let i = get_global_id(0);
    if i < keys.len() {
        keys[i] = by.key(items[i]);
    }
}
