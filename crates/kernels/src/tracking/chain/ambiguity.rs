//! Step 6: gives each shared hit to the best track that wants it.
//!
//! In each round of an auction, the tracks bid for their hits, and those that win them all are accepted. The
//! result is the same as that of a greedy pass over the tracks in order of rank.

use isokern::prelude::*;
use isokern::{Kernel, Result};

use super::fit::{Fitted, FittedColumns, FittedColumnsMut, REJECTED};
use super::lists::make_room;
use crate::primitives::{ListBuffer, ListsMut};
use crate::tracking::Track;
use crate::tracking::event::NO_HIT;

/// Replaces the rank of a track that has won its hits.
const ACCEPTED: u32 = REJECTED - 1;

/// All but `is_open` have an element for each hit of the batch.
#[device(host = AuctionBuffers)]
pub struct Auction<'a> {
    /// 1 or 0.
    pub is_taken: &'a mut Global<u32>,
    best_ranks: &'a [Atomic<u32>],
    winners: &'a [Atomic<u32>],
    /// The accepted tracks, by their innermost hit.
    accepted: ListsMut<'a, Track>,
    /// Whether any track has bid in this round.
    is_open: &'a [Atomic<u32>],
}

impl AuctionBuffers {
    pub fn new(stream: &Stream, hits: usize) -> Result<Self> {
        let (best_ranks, winners, is_open) = (stream.uninit(hits)?, stream.uninit(hits)?, stream.uninit(1)?);
        Ok(Self {
            is_taken: stream.zeros(hits)?,
            best_ranks,
            winners,
            accepted: ListBuffer::new(stream, hits, 0)?,
            is_open,
        })
    }

    pub fn run(&mut self, stream: &Stream, fitted: &mut ColumnBuffer<Fitted>) -> Result<()> {
        let grid = Grid::covering(fitted.len());
        for round in 0.. {
            stream.fill(&mut self.is_open, 0)?;
            stream.fill(&mut self.best_ranks, u32::MAX)?;
            bid::launch(stream, grid, fitted, self)?;
            // The first round nearly always has bids, so it is not worth a wait.
            if round > 0 && self.is_open.to_vec()? == [0] {
                break;
            }
            stream.fill(&mut self.winners, u32::MAX)?;
            break_ties::launch(stream, grid, fitted, self)?;
            award::launch(stream, grid, fitted, self)?;
        }
        Ok(())
    }

    /// Gathers the accepted tracks of all passes.
    pub fn collect(mut self, stream: &Stream, passes: &[ColumnBuffer<Fitted>]) -> Result<ListBuffer<Track>> {
        make_room(stream, &mut self.accepted, "tracks")?;
        for fitted in passes {
            gather::launch(stream, Grid::covering(fitted.len()), fitted, &mut self.accepted)?;
        }
        self.accepted.mark_finished()?;
        Ok(self.accepted)
    }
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
fn bid(fitted: FittedColumnsMut<'_>, auction: Auction<'_>) {
    let i = get_global_id(0);
    if i >= fitted.len() || fitted.rank[i] >= ACCEPTED {
        return;
    }
    let (track, rank, mut has_lost) = (&fitted.track[i], fitted.rank[i], false);
    hits_of(track, |hit| has_lost |= auction.is_taken[hit] != 0);
    if has_lost {
        fitted.rank[i] = REJECTED;
        return;
    }
    hits_of(track, |hit| _ = auction.best_ranks[hit].fetch_min(rank));
    if auction.is_open[0].load() == 0 {
        auction.is_open[0].store(1);
    }
}

/// Between equal ranks, the earlier track wins.
#[kernel]
fn break_ties(fitted: FittedColumns<'_>, auction: Auction<'_>) {
    let i = get_global_id(0);
    if i < fitted.len() && fitted.rank[i] < ACCEPTED {
        hits_of(&fitted.track[i], |hit| {
            if auction.best_ranks[hit].load() == fitted.rank[i] {
                auction.winners[hit].fetch_min(i as u32);
            }
        });
    }
}

#[kernel]
fn award(fitted: FittedColumnsMut<'_>, auction: Auction<'_>) {
    let i = get_global_id(0);
    if i >= fitted.len() || fitted.rank[i] >= ACCEPTED {
        return;
    }
    let (track, mut has_won) = (&fitted.track[i], true);
    hits_of(track, |hit| has_won &= auction.winners[hit].load() == i as u32);
    if has_won {
        fitted.rank[i] = ACCEPTED;
        hits_of(track, |hit| auction.is_taken[hit] = 1);
        auction.accepted.count(first_hit(track));
    }
}

#[kernel]
fn gather(fitted: FittedColumns<'_>, mut accepted: ListsMut<'_, Track>) {
    let i = get_global_id(0);
    if i < fitted.len() && fitted.rank[i] == ACCEPTED {
        accepted.get_mut(first_hit(&fitted.track[i]))[0] = fitted.track[i];
    }
}

pub fn kernels() -> Vec<Kernel> {
    vec![bid::kernel(), break_ties::kernel(), award::kernel(), gather::kernel()]
}
