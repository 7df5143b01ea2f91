//! Moves hits to the device and tracks back, through pinned memory that is kept between batches.

use isokern::prelude::*;
use isokern::{PinnedBuffer, Result};

use super::vertex::Summary;
use crate::tracking::event::NO_HIT;
use crate::tracking::{Hit, Reconstruction, Track};

/// The hits of some events.
#[device(host = BatchBuffers)]
pub struct Batch<'a> {
    pub hits: &'a [Hit],
    pub event_starts: &'a [u32],
}

pub struct Transfer {
    hits: PinnedBuffer<Hit>,
    tracks: PinnedBuffer<Track>,
    /// Those of the last batch that was uploaded.
    event_starts: Vec<u32>,
}

impl Transfer {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self { hits: device.pinned(0)?, tracks: device.pinned(0)?, event_starts: Vec::new() })
    }

    pub fn upload(&mut self, stream: &Stream, events: &[&[Hit]]) -> Result<BatchBuffers> {
        let count = events.iter().map(|event| event.len()).sum();
        make_room(stream, &mut self.hits, count)?;
        let (staged, mut end) = (self.hits.as_mut_slice()?, 0);
        self.event_starts = vec![0];
        for event in events {
            staged[end..][..event.len()].copy_from_slice(event);
            end += event.len();
            self.event_starts.push(end as u32);
        }
        let mut hits = stream.uninit(count)?;
        stream.upload_async(&self.hits, &mut hits)?;
        Ok(BatchBuffers { hits, event_starts: stream.upload(&self.event_starts)? })
    }

    pub fn download(&mut self, stream: &Stream, tracks: &DeviceSlice<Track>) -> Result<()> {
        make_room(stream, &mut self.tracks, tracks.len())?;
        stream.download_async(tracks, &mut self.tracks)
    }

    /// Each event's share of the downloaded tracks, with their hits counted from the event's first.
    pub fn unpack(&self, summaries: &[Summary]) -> Result<Vec<Reconstruction>> {
        let mut tracks = self.tracks.as_slice()?.iter();
        let event = |(summary, &first_hit): (&Summary, &u32)| {
            let renumber = |hit| if hit == NO_HIT { NO_HIT } else { hit - first_hit };
            let own = tracks.by_ref().take(summary.tracks as usize);
            Reconstruction {
                tracks: own.map(|track| Track { hits: track.hits.map(renumber), ..*track }).collect(),
                vertex: Some(summary.vertex).filter(|vertex| vertex.tracks > 0),
            }
        };
        Ok(summaries.iter().zip(&self.event_starts).map(event).collect())
    }
}

/// Grows the buffer with a margin, since batches differ a little in size.
fn make_room<T: DeviceType>(stream: &Stream, buffer: &mut PinnedBuffer<T>, count: usize) -> Result<()> {
    if buffer.len() < count {
        *buffer = stream.device().pinned(count + count / 8)?;
    }
    Ok(())
}
