//! Sorts one tile by one digit in shared memory, and writes each digit's keys out side by side.

use isokern::prelude::*;

use super::Key;
use super::key::{DIGIT_BITS, DIGITS};
use crate::primitives::tile::load;

/// Each team needs a counter for each digit, so a block of narrow teams has fewer threads.
pub const MOST_TEAMS: usize = 8;
/// The threads of a team that is no warp. A bit for each fits in the upper half of a counter.
const WITHOUT_WARPS: usize = 16;

/// How many threads rank a row of keys together: a warp, if it has more than one lane.
#[device]
pub fn team_size(warp_size: usize) -> usize {
    if warp_size == 1 { WITHOUT_WARPS } else { warp_size }
}

/// Moves the keys of tile `number`, and their values, to their places by the digit at `shift`.
///
/// `announce(digit, count)` is told how many keys of each digit the tile has. Later, `locate(digit, count)`
/// gives the place of the first of them in the output.
///
/// # Safety
/// `locate` must be based on counts of the same `keys`, and the outputs must be as long as the inputs.
#[device]
pub unsafe fn scatter_tile<K: Key, V: DeviceType, const ITEMS: usize, const TILE: usize>(
    (keys, values): (&[K], &[V]),
    number: usize,
    shift: u32,
    (sorted_keys, sorted_values): (&mut Global<K>, &mut Global<V>),
    announce: impl Fn(usize, u32),
    locate: impl Fn(usize, u32) -> u32,
) {
    let counters = shared!([Atomic<u32>; MOST_TEAMS * DIGITS]);
    let (mut starts, mut tile_keys, mut tile_values) =
        (shared!([u32; DIGITS]), shared!([K; TILE]), shared!([V; TILE]));
    let (rank, threads) = (get_local_id(0), get_local_size(0));
    let (size, has_warps) = (team_size(warp::size()), warp::size() > 1);
    let (team, member) = if has_warps { (warp::index(), warp::lane()) } else { (rank / size, rank % size) };
    let (teams, own_counters) = (threads / size, team * DIGITS);

    // Each team takes `ITEMS` consecutive rows of keys, with one key for each member in a row. Padding sorts to
    // the very end.
    let start = number * threads * ITEMS;
    let first = start + team * size * ITEMS + member;
    let own_keys = load::<K, ITEMS>(keys, first, size, K::LAST);
    let Some(&padding) = values.first() else { return };
    let own_values = load::<V, ITEMS>(values, first, size, padding);
    for row in 0..teams * DIGITS / threads {
        counters[row * threads + rank].store(0);
    }
    barrier!();
    for key in own_keys {
        counters[own_counters + key.digit(shift) as usize].fetch_add(1);
    }
    barrier!();

    // Scan the counts. The counter for a team and a digit becomes the tile index of that team's first such
    // key.
    let mut earlier_rows = 0;
    for row in 0..DIGITS / threads {
        let digit = row * threads + rank;
        let counts: [u32; MOST_TEAMS] =
            std::array::from_fn(|team| if team < teams { counters[team * DIGITS + digit].load() } else { 0 });
        let count = counts.into_iter().sum();
        announce(digit, count);
        let (before, total) = block::exclusive_scan_and_total(count, 0, |a, b| a + b);
        let mut place = earlier_rows + before;
        starts[digit] = place;
        for (team, count) in counts.into_iter().enumerate() {
            if team < teams {
                counters[team * DIGITS + digit].store(place);
            }
            place += count;
        }
        earlier_rows += total;
    }
    barrier!();

    for j in 0..ITEMS {
        let digit = own_keys[j].digit(shift);
        let next = &counters[own_counters + digit as usize];
        let place =
            if has_warps { take_in_warp(next, digit, shift) } else { take_in_team(next, member) } as usize;
        // SAFETY: The places are a permutation of `0..threads * ITEMS`, which is at most `TILE`.
        unsafe {
            *tile_keys[..].get_unchecked_mut(place) = own_keys[j];
            *tile_values[..].get_unchecked_mut(place) = own_values[j];
        }
    }
    barrier!();

    // From here on, `starts[digit]` is the offset from a key's index in the tile to its index in the output.
    for row in 0..DIGITS / threads {
        let digit = row * threads + rank;
        let count = counters[(teams - 1) * DIGITS + digit].load() - starts[digit];
        starts[digit] = locate(digit, count).wrapping_sub(starts[digit]);
    }
    barrier!();
    let mut write_out = |i: usize| {
        let key = tile_keys[i];
        let place = starts[key.digit(shift) as usize].wrapping_add(i as u32) as usize;
        // SAFETY: The caller vouches for `locate`.
        unsafe {
            *sorted_keys.get_unchecked_mut(place) = key;
            *sorted_values.get_unchecked_mut(place) = tile_values[i];
        }
    };
    if start + threads * ITEMS <= keys.len() {
        for j in 0..ITEMS {
            write_out(j * threads + rank);
        }
    } else {
        for i in (rank..(keys.len() - start).min(TILE)).step_by(threads) {
            write_out(i);
        }
    }
}

/// Advances the counter `next` once for each lane that has its digit, and gives this lane's turn.
#[device(inline = always)]
fn take_in_warp(next: &Atomic<u32>, digit: u32, shift: u32) -> u32 {
    let (leader, peers_before) = match_digit(digit, shift);
    // The last lane with a digit reserves places for all the lanes that have it.
    let mut taken = 0;
    if warp::lane() == leader as usize {
        taken = next.fetch_add(peers_before + 1);
    }
    warp::shuffle(taken, leader as usize) + peers_before
}

/// The same without warps. The members find each other by the bits that they set in their counter's upper half.
#[device(inline = always)]
fn take_in_team(next: &Atomic<u32>, member: usize) -> u32 {
    let own_bit = 1_u32 << (WITHOUT_WARPS + member);
    next.fetch_add(own_bit);
    barrier!();
    let word = next.load();
    barrier!();
    // Additions commute, so the next row need not wait for this one.
    next.fetch_add(1_u32.wrapping_sub(own_bit));
    word % (1 << WITHOUT_WARPS) + ((word & (own_bit - 1)) >> WITHOUT_WARPS).count_ones()
}

/// The last lane that has this lane's digit, and how many lanes before this one have it.
#[device]
fn match_digit(digit: u32, shift: u32) -> (u32, u32) {
    // This is always 1, but hidden from NVRTC. Given a constant, it spends seven instructions on each bit
    // instead of four.
    let lowest_bit = shift % DIGIT_BITS + 1;
    // Two 32-bit masks, so that the upper one is dead code for warps of up to 32 lanes.
    let (mut low, mut high) = (u32::MAX, u32::MAX);
    for bit in 0..DIGIT_BITS {
        let is_clear = digit & lowest_bit << bit == 0;
        let votes = warp::ballot(is_clear);
        low &= if is_clear { votes as u32 } else { !(votes as u32) };
        high &= if is_clear { (votes >> 32) as u32 } else { !((votes >> 32) as u32) };
    }
    let lane = warp::lane() as u32;
    if warp::size() <= 32 {
        let peers = low & u32::MAX >> (32 - warp::size());
        (31 - peers.leading_zeros(), (peers & ((1 << lane) - 1)).count_ones())
    } else {
        let peers = (high as u64) << 32 | low as u64;
        (63 - peers.leading_zeros(), (peers & ((1 << lane) - 1)).count_ones())
    }
}
