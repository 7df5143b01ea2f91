//! The best global alignment of each pair of proteins. A block sweeps the anti-diagonals of their table.

use isokern::prelude::*;

use crate::workloads::harness::*;

/// Pairs, and the letters in a sequence.
const COUNTS: Sizes<(usize, usize)> =
    Sizes { gpu: (1 << 13, 255), host: (64, 255), check: (8, 100), quick: (5, 21) };
const MOST_ROWS: usize = 256;
const LETTERS: usize = 20;
const GAP: u32 = 4;

/// A block has a thread for each row of the table, which is one more than `len`.
#[kernel]
fn align(len: usize, gap: i32, similarity: &[i32], firsts: &[u8], seconds: &[u8], scores: &mut Global<i32>) {
    let mut diagonals = shared!([[i32; MOST_ROWS]; 3]);
    let (pair, row) = (get_group_id(0), get_local_id(0));
    for diagonal in 0..=2 * len {
        let (now, last, before) = (diagonal % 3, (diagonal + 2) % 3, (diagonal + 1) % 3);
        if row <= diagonal && diagonal - row <= len {
            let column = diagonal - row;
            diagonals[now][row] = if row == 0 || column == 0 {
                -gap * diagonal as i32
            } else {
                let (a, b) = (firsts[pair * len + row - 1], seconds[pair * len + column - 1]);
                let matched = diagonals[before][row - 1] + similarity[a as usize * LETTERS + b as usize];
                matched.max(diagonals[last][row - 1].max(diagonals[last][row]) - gap)
            };
        }
        barrier!();
    }
    if row == len {
        scores[pair] = diagonals[2 * len % 3][row];
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (pairs, len) = COUNTS.choose(setup, |(pairs, len)| pairs * len);
    let is_same = |i: usize| i / LETTERS == i % LETTERS;
    let similarity =
        random_at(LETTERS * LETTERS, 1, |i, rng| rng.i32(if is_same(i) { 4..12 } else { -4..3 }));
    let [firsts, seconds] = [2, 3].map(|seed| random(pairs * len, seed, |rng| rng.u8(..LETTERS as u8)));
    let is_right = |pair: usize, found| {
        found == best_score(&similarity, &firsts[pair * len..][..len], &seconds[pair * len..][..len])
    };
    let scores = setup.output(pairs, i32::MIN)?;
    Contest::new(
        (pairs, len, GAP, setup.input(&similarity)?, setup.input(&firsts)?, setup.input(&seconds)?, scores),
        |device, (.., similarity, firsts, seconds, scores)| {
            align::launch(
                device,
                Grid::new(pairs, len + 1),
                len,
                GAP as i32,
                similarity,
                firsts,
                seconds,
                scores,
            )
        },
        |(.., scores)| ensure_sample(&scores.written()?, 64, is_right),
    )
    .pocl(include_str!("needleman_wunsch.cl"), &[c"align"], [pairs, 1], [len + 1, 1])
    .size(format!("{pairs} pairs of {len} letters"))
    .items(pairs * len * len, "cells")
    .measure(setup)
}

/// Fills the table row by row.
fn best_score(similarity: &[i32], first: &[u8], second: &[u8]) -> i32 {
    let gap = GAP as i32;
    let mut above = Vec::from_iter((0..=second.len() as i32).map(|column| -gap * column));
    for &a in first {
        let mut row = vec![above[0] - gap];
        for (j, &b) in second.iter().enumerate() {
            let matched = above[j] + similarity[usize::from(a) * LETTERS + usize::from(b)];
            row.push(matched.max(above[j + 1] - gap).max(row[j] - gap));
        }
        above = row;
    }
    above[second.len()]
}
