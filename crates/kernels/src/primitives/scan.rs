//! Running totals.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::arguments::check_length;
use super::chain::{self, Carry};
use super::runs::{Runs, may_regroup};
use super::tile::{THREADS, load, stage, unstage, with_tile};
use super::{Operator, Sum};

/// Sets `output[i]` to `input[..=i]` combined in order. The buffers have one length.
///
/// In `strict` mode, floats get the same bits on every device. In the other modes their last bits
/// may differ from run to run.
///
/// # Errors
/// `InvalidArgument` unless the lengths are equal.
pub fn inclusive_scan<T: DeviceType, O: Operator<T>>(
    queue: &impl Queue,
    input: &DeviceSlice<T>,
    output: &mut DeviceSlice<T>,
    operator: O,
) -> Result<()> {
    check_length("inclusive_scan", "output", output.len(), input.len())?;
    scan(queue.stream(), input, output, operator, true)
}

/// Sets `output[i]` to `input[..i]` combined in order, and so `output[0]` to the identity.
/// Otherwise it is like [`inclusive_scan`].
///
/// # Errors
/// `InvalidArgument` unless the lengths are equal.
pub fn exclusive_scan<T: DeviceType, O: Operator<T>>(
    queue: &impl Queue,
    input: &DeviceSlice<T>,
    output: &mut DeviceSlice<T>,
    operator: O,
) -> Result<()> {
    check_length("exclusive_scan", "output", output.len(), input.len())?;
    scan(queue.stream(), input, output, operator, false)
}

fn scan<T: DeviceType, O: Operator<T>>(
    stream: &Stream,
    input: &DeviceSlice<T>,
    output: &mut DeviceSlice<T>,
    operator: O,
    is_inclusive: bool,
) -> Result<()> {
    let may_regroup = may_regroup::<T, O>(stream);
    let runs = Runs::on_cpu(stream, input.len()).filter(|_| may_regroup).or(Runs::of_large::<T>(input.len()));
    if let Some(runs) = runs {
        return runs.scan(stream, input, output, operator, is_inclusive);
    }
    let is_one_tile = with_tile!(portable, T, input.len() <= TILE);
    let can_chain = Carry::best_for(stream.device().info()) == Carry::Chained;
    // In a look-back, the grouping of the operations depends on which blocks happen to have finished.
    if const { O::PACKS } && can_chain && may_regroup && !is_one_tile {
        return scan_in_a_chain(stream, input, output, operator, is_inclusive);
    }
    with_tile!(portable, T, {
        let tiles = input.len().div_ceil(TILE);
        let (grid, mut carries) =
            (Grid::new(tiles, THREADS), stream.uninit(if is_one_tile { 0 } else { tiles })?);
        if !is_one_tile {
            let mut totals = stream.uninit(tiles)?;
            total_tiles::launch::<T, O, ITEMS, TILE>(stream, grid, input, &mut totals, operator)?;
            scan(stream, &totals, &mut carries, operator, false)?;
        }
        scan_tiles::launch::<T, O, ITEMS, TILE>(stream, grid, input, &carries, output, operator, is_inclusive)
    })
}

fn scan_in_a_chain<T: DeviceType, O: Operator<T>>(
    stream: &Stream,
    input: &DeviceSlice<T>,
    output: &mut DeviceSlice<T>,
    operator: O,
    is_inclusive: bool,
) -> Result<()> {
    with_tile!(chained, T, {
        let tiles = input.len().div_ceil(TILE);
        let (grid, mut links) = (Grid::new(tiles, THREADS), chain::links::<T>(stream, tiles)?);
        scan_chained::launch::<T, O, ITEMS, TILE>(
            stream,
            grid,
            input,
            &mut links,
            output,
            operator,
            is_inclusive,
        )
    })
}

#[kernel(block = THREADS)]
fn total_tiles<T: DeviceType, O: Operator<T>, const ITEMS: usize, const TILE: usize>(
    input: &[T],
    totals: &mut Global<T>,
    operator: O,
) {
    let own = if O::IS_COMMUTATIVE {
        let items =
            load::<T, ITEMS>(input, get_group_id(0) * TILE + get_local_id(0), THREADS, operator.identity());
        (1..ITEMS).fold(items[0], |total, j| operator.combine(total, items[j]))
    } else {
        let mut tile = shared!([T; TILE]);
        stage::<T, ITEMS, TILE>(input, get_group_id(0), operator.identity(), &mut tile);
        total_of_run::<T, O, ITEMS, TILE>(&mut tile, operator)
    };
    let total = block::reduce(own, |a, b| operator.combine(a, b));
    if get_local_id(0) == 0 {
        totals[get_group_id(0)] = total;
    }
}

/// `carries` is empty if there is only one tile.
#[kernel(block = THREADS)]
fn scan_tiles<T: DeviceType, O: Operator<T>, const ITEMS: usize, const TILE: usize>(
    input: &[T],
    carries: &[T],
    output: &mut Global<T>,
    operator: O,
    is_inclusive: bool,
) {
    let number = get_group_id(0);
    let carry = if number < carries.len() { carries[number] } else { operator.identity() };
    scan_tile::<T, O, ITEMS, TILE>(input, number, output, operator, is_inclusive, |_| carry);
}

#[kernel(block = THREADS)]
fn scan_chained<T: DeviceType, O: Operator<T>, const ITEMS: usize, const TILE: usize>(
    input: &[T],
    links: &[Atomic<u64>],
    output: &mut Global<T>,
    operator: O,
    is_inclusive: bool,
) {
    let number = chain::claim_tile(links);
    let total_of = |earlier: usize| {
        let tile = earlier * TILE..(earlier + 1) * TILE;
        chain::fold_alone(input, tile, operator.identity(), |total, item| operator.combine(total, item))
    };
    let carry = |total| chain::carry_into(links, number, total, operator, total_of);
    scan_tile::<T, O, ITEMS, TILE>(input, number, output, operator, is_inclusive, carry);
}

/// `carry` takes this tile's total, and returns that of the earlier tiles.
#[device]
fn scan_tile<T: DeviceType, O: Operator<T>, const ITEMS: usize, const TILE: usize>(
    input: &[T],
    number: usize,
    output: &mut Global<T>,
    operator: O,
    is_inclusive: bool,
    carry: impl Fn(T) -> T,
) {
    let mut tile = shared!([T; TILE]);
    stage::<T, ITEMS, TILE>(input, number, operator.identity(), &mut tile);
    let own = total_of_run::<T, O, ITEMS, TILE>(&mut tile, operator);
    let (before, total) =
        block::exclusive_scan_and_total(own, operator.identity(), |a, b| operator.combine(a, b));
    let mut running = operator.combine(carry(total), before);
    for j in 0..ITEMS {
        let i = get_local_id(0) * ITEMS + j;
        let next = operator.combine(running, tile[i]);
        tile[i] = if is_inclusive { next } else { running };
        running = next;
    }
    barrier!();
    unstage::<T, ITEMS, TILE>(&mut tile, TILE.min(input.len() - number * TILE), output, number * TILE);
}

/// Combines the thread's own consecutive items.
#[device]
fn total_of_run<T: DeviceType, O: Operator<T>, const ITEMS: usize, const TILE: usize>(
    tile: &mut Shared<[T; TILE]>,
    operator: O,
) -> T {
    let first = get_local_id(0) * ITEMS;
    (1..ITEMS).fold(tile[first], |total, j| operator.combine(total, tile[first + j]))
}

pub fn kernels() -> Vec<Kernel> {
    vec![
        with_tile!(portable, u32, total_tiles::kernel::<u32, Sum, ITEMS, TILE>()),
        with_tile!(portable, u32, scan_tiles::kernel::<u32, Sum, ITEMS, TILE>()),
        with_tile!(chained, u32, scan_chained::kernel::<u32, Sum, ITEMS, TILE>()),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_scans() -> Result<()> {
        let input: Vec<i32> = (0..20_000).map(|i| i % 7 - 4).collect();
        let expected = input.iter().scan(0, |sum, item| Some(std::mem::replace(sum, *sum + item)));
        for device in chain::test_devices() {
            let mut output = device.uninit(input.len())?;
            scan_in_a_chain(device.stream(), &device.upload(&input)?, &mut output, Sum, false)?;
            assert!(output.to_vec()?.into_iter().eq(expected.clone()), "{device}");
        }
        Ok(())
    }
}
