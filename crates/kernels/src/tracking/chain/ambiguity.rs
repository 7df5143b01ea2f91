//! Step 6: gives each shared hit to the best track that wants it.
//!
//! In each round of an auction, the tracks bid for their hits, and those that win them all are accepted. The
//! result is the same as that of a greedy pass over the tracks in order of rank.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::fit::{Fitted, REJECTED};
use super::lists::{Lists, counters};
use crate::tracking::Track;
use crate::tracking::event::NO_HIT;

/// Replaces the rank of a track that has won its hits.
const ACCEPTED: u32 = REJECTED - 1;

/// Two flags for each hit of the batch, as 1 or 0.
pub struct Claims {
    pub is_taken: Buffer<u32>,
    /// Whether it is an accepted track's innermost hit. These serve as the [`counters`] of the list of
    /// tracks.
    pub is_first: Buffer<u32>,
}

impl Claims {
    pub fn new(stream: &Stream, hits: usize) -> Result<Self> {
        Ok(Self { is_taken: stream.zeros(hits)?, is_first: counters(stream, hits)? })
    }
}

pub fn run(stream: &Stream, fitted: &mut Fitted, claims: &mut Claims) -> Result<()> {
    let Fitted { tracks, ranks } = fitted;
    let (grid, hits) = (Grid::covering(tracks.len()), claims.is_taken.len());
    let (mut best_ranks, mut winners) = (stream.uninit(hits)?, stream.uninit(hits)?);
    loop {
        let mut is_open = stream.zeros(1)?;
        stream.fill(&mut best_ranks, u32::MAX)?;
        bid::launch(stream, grid, tracks, &claims.is_taken, ranks, &mut best_ranks, &mut is_open)?;
        if is_open.to_vec()? == [0] {
            return Ok(());
        }
        stream.fill(&mut winners, u32::MAX)?;
        break_ties::launch(stream, grid, tracks, ranks, &best_ranks, &mut winners)?;
        award::launch(stream, grid, tracks, &winners, ranks, &mut claims.is_taken, &mut claims.is_first)?;
    }
}

/// Gathers the accepted tracks of all passes, in the order of their innermost hits.
pub fn collect(stream: &Stream, passes: &[Fitted], claims: &Claims) -> Result<Lists<Track>> {
    let mut accepted = Lists::with_lengths(stream, &claims.is_first, "tracks")?;
    for Fitted { tracks, ranks } in passes {
        gather::launch(
            stream,
            Grid::covering(tracks.len()),
            tracks,
            ranks,
            &accepted.starts,
            &mut accepted.items,
        )?;
    }
    Ok(accepted)
}

#[device]
fn hits_of(track: &Track, mut visit: impl FnMut(usize)) {
    for hit in track.hits {
        if hit != NO_HIT {
            visit(hit as usize);
        }
    }
}

#[device]
fn first_hit(track: &Track) -> usize {
    track.hits.into_iter().find(|&hit| hit != NO_HIT).unwrap_or(NO_HIT) as usize
}

#[kernel]
fn bid(
    tracks: &[Track],
    is_taken: &[u32],
    ranks: &mut Global<u32>,
    best_ranks: &[Atomic<u32>],
    is_open: &[Atomic<u32>],
) {
    let i = get_global_id(0);
    if i >= tracks.len() || ranks[i] >= ACCEPTED {
        return;
    }
    let mut has_lost = false;
    hits_of(&tracks[i], |hit| has_lost |= is_taken[hit] != 0);
    if has_lost {
        ranks[i] = REJECTED;
        return;
    }
    hits_of(&tracks[i], |hit| {
        best_ranks[hit].fetch_min(ranks[i]);
    });
    if is_open[0].load() == 0 {
        is_open[0].store(1);
    }
}

/// Between equal ranks, the earlier track wins.
#[kernel]
fn break_ties(tracks: &[Track], ranks: &[u32], best_ranks: &[u32], winners: &[Atomic<u32>]) {
    let i = get_global_id(0);
    if i < tracks.len() && ranks[i] < ACCEPTED {
        hits_of(&tracks[i], |hit| {
            if best_ranks[hit] == ranks[i] {
                winners[hit].fetch_min(i as u32);
            }
        });
    }
}

#[kernel]
fn award(
    tracks: &[Track],
    winners: &[u32],
    ranks: &mut Global<u32>,
    is_taken: &mut Global<u32>,
    is_first: &mut Global<u32>,
) {
    let i = get_global_id(0);
    if i >= tracks.len() || ranks[i] >= ACCEPTED {
        return;
    }
    let mut has_won = true;
    hits_of(&tracks[i], |hit| has_won &= winners[hit] == i as u32);
    if has_won {
        ranks[i] = ACCEPTED;
        hits_of(&tracks[i], |hit| is_taken[hit] = 1);
        is_first[first_hit(&tracks[i])] = 1;
    }
}

#[kernel]
fn gather(tracks: &[Track], ranks: &[u32], places: &[u32], accepted: &mut Global<Track>) {
    let i = get_global_id(0);
    if i < tracks.len() && ranks[i] == ACCEPTED {
        accepted[places[first_hit(&tracks[i])] as usize] = tracks[i];
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![bid::kernel(), break_ties::kernel(), award::kernel(), gather::kernel()]
}
