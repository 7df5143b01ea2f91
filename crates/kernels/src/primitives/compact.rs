//! Keeps the elements that pass a test.

use isokern::Value;
use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::arguments::{check_countable, check_length};
use super::chain::{self, Carry};
use super::runs::Runs;
use super::tile::{THREADS, load, stage, unstage, with_tile};
use super::{Sum, exclusive_scan};

/// The test of [`compact`]. Its fields travel to the device with it.
///
/// ```
/// use isokern::prelude::*;
/// use isokern_kernels::primitives::Predicate;
///
/// #[derive(Clone, Copy, DeviceType)]
/// #[repr(C)]
/// struct Above(f32);
///
/// #[device]
/// impl Predicate<f32> for Above {
///     fn keeps(&self, energy: f32) -> bool {
///         energy > self.0
///     }
/// }
/// ```
#[device]
pub trait Predicate<T: DeviceType>: Value {
    /// Whether `item` belongs in the output.
    fn keeps(&self, item: T) -> bool;
}

/// Copies the elements that `predicate` keeps to the start of `output`, in their order, and puts
/// their number in the one element of `count`.
///
/// The rest of `output` stays as it is. It is a fault if more are kept than it has room for.
///
/// # Errors
/// `InvalidArgument` unless `count` has one element, and for 2³² elements or more.
pub fn compact<T: DeviceType, P: Predicate<T>>(
    queue: &impl Queue,
    input: &DeviceSlice<T>,
    output: &mut DeviceSlice<T>,
    count: &mut DeviceSlice<u32>,
    predicate: P,
) -> Result<()> {
    check_length("compact", "count", count.len(), 1)?;
    check_countable("compact", input.len())?;
    let stream = queue.stream();
    if input.is_empty() {
        stream.fill(count, 0)
    } else if let Some(runs) = Runs::on_cpu(stream, input.len()).or(Runs::of_large::<T>(input.len())) {
        runs.compact(stream, input, output, count, predicate)
    } else {
        compact_by(Carry::best_for(stream.device().info()), stream, input, output, count, predicate)
    }
}

fn compact_by<T: DeviceType, P: Predicate<T>>(
    carry: Carry,
    stream: &Stream,
    input: &DeviceSlice<T>,
    output: &mut DeviceSlice<T>,
    count: &mut DeviceSlice<u32>,
    predicate: P,
) -> Result<()> {
    match carry {
        Carry::Chained => with_tile!(chained, T, {
            let tiles = input.len().div_ceil(TILE);
            let (grid, mut links) = (Grid::new(tiles, THREADS), chain::links::<u32>(stream, tiles)?);
            compact_chained::launch::<T, P, ITEMS, TILE>(
                stream, grid, input, &mut links, output, count, predicate,
            )
        }),
        Carry::Precomputed => with_tile!(portable, T, {
            let tiles = input.len().div_ceil(TILE);
            let (grid, mut counts, mut starts) =
                (Grid::new(tiles, THREADS), stream.uninit(tiles)?, stream.uninit(tiles)?);
            count_tiles::launch::<T, P, ITEMS>(stream, grid, input, &mut counts, predicate)?;
            exclusive_scan(stream, &counts, &mut starts, Sum)?;
            compact_tiles::launch::<T, P, ITEMS, TILE>(stream, grid, input, &starts, output, count, predicate)
        }),
    }
}

#[kernel(block = THREADS)]
fn count_tiles<T: DeviceType, P: Predicate<T>, const ITEMS: usize>(
    input: &[T],
    counts: &mut Global<u32>,
    predicate: P,
) {
    let first = get_group_id(0) * ITEMS * THREADS + get_local_id(0);
    let mut own = 0;
    for (j, item) in load::<T, ITEMS>(input, first, THREADS, input[0]).into_iter().enumerate() {
        own += (first + j * THREADS < input.len() && predicate.keeps(item)) as u32;
    }
    let total = block::sum(own);
    if get_local_id(0) == 0 {
        counts[get_group_id(0)] = total;
    }
}

#[kernel(block = THREADS)]
fn compact_tiles<T: DeviceType, P: Predicate<T>, const ITEMS: usize, const TILE: usize>(
    input: &[T],
    starts: &[u32],
    output: &mut Global<T>,
    count: &mut Global<u32>,
    predicate: P,
) {
    let number = get_group_id(0);
    let start = starts[number];
    compact_tile::<T, P, ITEMS, TILE>(input, number, output, count, predicate, |_| start);
}

/// Without `min_blocks`, NVRTC uses so many registers that only four blocks fit on a multiprocessor.
#[kernel(block = THREADS, min_blocks = 5)]
fn compact_chained<T: DeviceType, P: Predicate<T>, const ITEMS: usize, const TILE: usize>(
    input: &[T],
    links: &[Atomic<u64>],
    output: &mut Global<T>,
    count: &mut Global<u32>,
    predicate: P,
) {
    let number = chain::claim_tile(links);
    let kept_in = |earlier: usize| {
        chain::fold_alone(input, earlier * TILE..(earlier + 1) * TILE, 0, |kept, item| {
            kept + predicate.keeps(item) as u32
        })
    };
    let start = |kept| chain::carry_into(links, number, kept, Sum, kept_in);
    compact_tile::<T, P, ITEMS, TILE>(input, number, output, count, predicate, start);
}

/// `start` takes the number of items that this tile keeps, and returns the number that the earlier tiles
/// keep.
#[device]
fn compact_tile<T: DeviceType, P: Predicate<T>, const ITEMS: usize, const TILE: usize>(
    input: &[T],
    number: usize,
    output: &mut Global<T>,
    count: &mut Global<u32>,
    predicate: P,
    start: impl Fn(u32) -> u32,
) {
    let mut tile = shared!([T; TILE]);
    // The padding is a real element, so that the predicate sees nothing that the user did not give.
    let padding = if input.is_empty() { tile[0] } else { input[0] };
    stage::<T, ITEMS, TILE>(input, number, padding, &mut tile);
    let first = get_local_id(0) * ITEMS;
    let items: [T; ITEMS] = std::array::from_fn(|j| tile[first + j]);
    let present = input.len().saturating_sub(number * TILE + first).min(ITEMS);
    let votes = (0..ITEMS).fold(0_u32, |votes, j| votes | (predicate.keeps(items[j]) as u32) << j);
    let votes = votes & ((1 << present) - 1);

    let (before, kept) = block::exclusive_scan_and_total(votes.count_ones(), 0, |a, b| a + b);
    // If the predicate has faulted in another thread, the scan's result cannot be trusted. The `min` keeps
    // the unchecked stores below in bounds even then.
    let mut place = before.min(TILE as u32 - votes.count_ones());
    barrier!();
    for (j, item) in items.into_iter().enumerate() {
        if votes & 1 << j != 0 {
            // SAFETY: `place` began with room for each of these votes.
            unsafe { *tile[..].get_unchecked_mut(place as usize) = item };
            place += 1;
        }
    }
    let start = start(kept);
    barrier!();
    if get_local_id(0) == 0 && number + 1 == get_num_groups(0) {
        count[0] = start + kept;
    }
    unstage::<T, ITEMS, TILE>(&mut tile, kept as usize, output, start as usize);
}

/// A predicate with which to show and test the kernels.
#[derive(Clone, Copy, DeviceType)]
pub struct Odd;

#[device]
impl Predicate<u32> for Odd {
    fn keeps(&self, item: u32) -> bool {
        item % 2 == 1
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![
        with_tile!(portable, u32, count_tiles::kernel::<u32, Odd, ITEMS>()),
        with_tile!(portable, u32, compact_tiles::kernel::<u32, Odd, ITEMS, TILE>()),
        with_tile!(chained, u32, compact_chained::kernel::<u32, Odd, ITEMS, TILE>()),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Copy, DeviceType)]
    struct Divides;

    #[device]
    impl Predicate<u32> for Divides {
        fn keeps(&self, item: u32) -> bool {
            12 / item > 3
        }
    }

    #[test]
    fn a_fault_in_the_predicate_leaves_no_block_waiting() -> Result<()> {
        // All of the first tile faults, and none of the second.
        let input = with_tile!(chained, u32, [[0; TILE], [1; TILE]].concat());
        for device in chain::test_devices() {
            let (input, mut output, mut count) =
                (device.upload(&input)?, device.zeros(input.len())?, device.zeros(1)?);
            let queued =
                compact_by(Carry::Chained, device.stream(), &input, &mut output, &mut count, Divides);
            let error = queued.and_then(|()| device.sync()).unwrap_err();
            assert_eq!(
                error.fault().map(|fault| fault.kind),
                Some(isokern::FaultKind::DivisionByZero),
                "{error}"
            );
        }
        Ok(())
    }

    #[test]
    fn a_chain_compacts() -> Result<()> {
        let input: Vec<u32> = (1..20_000).map(|i| i * i % 1001).collect();
        let expected: Vec<u32> = input.iter().copied().filter(|&item| Odd.keeps(item)).collect();
        for device in chain::test_devices() {
            let (mut output, mut count) = (device.uninit(expected.len())?, device.uninit(1)?);
            compact_by(
                Carry::Chained,
                device.stream(),
                &device.upload(&input)?,
                &mut output,
                &mut count,
                Odd,
            )?;
            assert!(count.to_vec()? == [expected.len() as u32] && output.to_vec()? == expected, "{device}");
        }
        Ok(())
    }
}
