//! Distinct keys and their rows fill half of a hash table with linear probing.

use std::sync::atomic::Ordering::Relaxed;

use isokern::prelude::*;
use rayon::prelude::*;

use crate::workloads::harness::*;

const KEYS: Sizes<usize> = Sizes { gpu: 1 << 23, host: 1 << 20, check: 1 << 14, quick: 1000 };
const EMPTY: u32 = 0;

#[device]
#[inline]
fn scrambled(key: u32) -> u32 {
    let once = (key ^ (key >> 16)).wrapping_mul(0x85EB_CA6B);
    let twice = (once ^ (once >> 13)).wrapping_mul(0xC2B2_AE35);
    twice ^ (twice >> 16)
}

/// The number of slots is a power of two.
#[kernel]
fn insert(keys: &[u32], slots: &[Atomic<u32>], rows: &mut Global<u32>) {
    let row = get_global_id(0);
    if row >= keys.len() {
        return;
    }
    let (key, mask) = (keys[row], slots.len() - 1);
    let mut slot = scrambled(key) as usize & mask;
    while slots[slot].compare_exchange(EMPTY, key).is_err() {
        slot = (slot + 1) & mask;
    }
    rows[slot] = row as u32;
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let capacity_for = |count: usize| (2 * count).next_power_of_two();
    let count = KEYS.choose(setup, |count| capacity_for(count) * size_of::<u32>());
    let capacity = capacity_for(count);
    // An odd factor keeps them distinct, and none is `EMPTY`.
    let keys = random_at(count, 0, |row, _| (row as u32 + 1).wrapping_mul(0x9E37_79B9));
    let (slots, rows) = (setup.output(capacity, u32::MAX)?, setup.output(capacity, u32::MAX)?);
    Contest::new(
        (count, capacity, setup.input(&keys)?, slots, rows),
        |device, (.., keys, slots, rows)| {
            device.fill(slots, EMPTY)?;
            insert::launch(device, Grid::covering(count), keys, slots, rows)
        },
        |(.., slots, rows)| check(&keys, &slots.to_vec()?, &rows.to_vec()?),
    )
    .rayon(|(.., keys, slots, rows)| with_rayon(keys, slots, rows))
    .size(format!("{count} keys"))
    .items(count, "keys")
    .measure(setup)
}

fn with_rayon(keys: &[u32], slots: &mut [u32], rows: &mut [u32]) {
    par_fill!(slots, |_| EMPTY);
    let (mask, slots, rows) = (slots.len() - 1, atomics(slots), atomics(rows));
    keys.par_iter().enumerate().for_each(|(row, &key)| {
        let mut slot = scrambled(key) as usize & mask;
        while slots[slot].compare_exchange(EMPTY, key, Relaxed, Relaxed).is_err() {
            slot = (slot + 1) & mask;
        }
        rows[slot].store(row as u32, Relaxed);
    });
}

fn check(keys: &[u32], slots: &[u32], rows: &[u32]) -> Result<()> {
    let taken = slots.par_iter().filter(|&&key| key != EMPTY).count();
    ensure!(taken == keys.len(), "{taken} slots are taken by {} keys", keys.len());
    ensure_sample(keys, 1 << 18, |row, key| {
        let probes = (0..slots.len()).map(|step| (scrambled(key) as usize + step) % slots.len());
        probes
            .take_while(|&slot| slots[slot] != EMPTY)
            .any(|slot| (slots[slot], rows[slot]) == (key, row as u32))
    })
}
