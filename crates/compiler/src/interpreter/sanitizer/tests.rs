//! The shadow keeps few accesses and few clocks. On random histories it must still find a race
//! exactly when a judge that keeps everything does.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Order, Shadow, Touch};
use crate::interpreter::code::Uses;
use crate::ir::Scope;

const WARP: usize = 2;
const BLOCK: usize = 4;
const THREADS: usize = 2 * BLOCK;

/// For one thread, sets of accesses by their place in the history: those that it follows, those
/// that its next fence acquires, and those that its last fence released.
type Sets = [BTreeSet<usize>; 3];

fn pool(sets: &mut [Sets], threads: Range<usize>) {
    let pooled = [0, 1, 2].map(|i| sets[threads.clone()].iter().flat_map(|own| own[i].clone()).collect());
    sets[threads].fill(pooled);
}

fn conflict(a: Touch, b: Touch) -> bool {
    let writes = |touch| matches!(touch, Touch::Write | Touch::AtomicWrite);
    let is_plain = |touch| matches!(touch, Touch::Write | Touch::Read);
    (writes(a) || writes(b)) && (is_plain(a) || is_plain(b))
}

/// Plays a history on one location up to its first race, and returns how many accesses came before.
fn play(mut state: u64, has_fence: bool) -> usize {
    let mut random = |count: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % count
    };
    let mut shadow = Shadow::new(2, Uses::EVERY_KIND, false);
    let mut orders = [0, 1].map(|rank| {
        let mut order = Order::new(BLOCK, WARP, has_fence);
        order.start(rank);
        order
    });
    let (mut sets, mut flag, mut history) = (vec![Sets::default(); THREADS], BTreeSet::new(), Vec::new());
    let active = [WARP, BLOCK, THREADS][random(3)];
    for _ in 0..100 {
        let global = random(active);
        let (order, thread) = (&mut orders[global / BLOCK], (global % BLOCK) as u16);
        match random(16) {
            choice @ 0..=2 => {
                let (scope, size) = if choice == 0 { (Scope::Block, BLOCK) } else { (Scope::Warp, WARP) };
                let first = global / size * size;
                order.barrier(scope, first % BLOCK..first % BLOCK + size);
                pool(&mut sets, first..first + size);
            }
            3..=7 if has_fence => {
                order.fence(thread);
                let [follows, pending, released] = &mut sets[global];
                follows.append(pending);
                released.extend(&*follows);
            }
            8..=12 if has_fence => {
                shadow.link(1, true, true, thread, order);
                sets[global][1].extend(&flag);
                flag.extend(&sets[global][2]);
            }
            13.. => {
                let touches = [Touch::Write, Touch::AtomicWrite, Touch::AtomicRead, Touch::Read];
                let touch = touches[random(7).min(3)];
                let races = |(i, &earlier)| conflict(earlier, touch) && !sets[global][0].contains(&i);
                let is_race = history.iter().enumerate().any(races);
                assert_eq!(shadow.touch(touch, 0, order.stamp(thread, 0), order).is_some(), is_race);
                if is_race {
                    break;
                }
                sets[global][0].insert(history.len());
                history.push(touch);
            }
            _ => {}
        }
    }
    history.len()
}

#[test]
fn the_shadow_agrees_with_a_full_history() {
    let lengths: Vec<_> = (0..6000).map(|seed| play(seed, seed % 2 == 0)).collect();
    assert!(lengths.iter().filter(|&&length| length >= 8).count() > 100, "too few long histories");
}
