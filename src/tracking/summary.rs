//! What a run found, how well and how fast: as JSON, and as rows for the terminal and the report.

use std::time::Duration;

use isokern::DeviceInfo;
use isokern_kernels::tracking::{Moments, Perigee, Reconstruction, Score, StepTimes};
use serde_json::{Map, Value, json};

use super::Event;
use super::share::Share;
use crate::columns;

pub struct Summary {
    pub device: DeviceInfo,
    pub share: Share,
    pub counts: Counts,
    pub score: Score,
    /// The time of a first, tiny event, in which the kernels are compiled or come from the cache.
    pub start_up: Duration,
    /// The time after that, with reading and writing.
    pub elapsed: Duration,
    pub steps: StepTimes,
}

#[derive(Default)]
pub struct Counts {
    pub events: u64,
    pub hits: u64,
    pub tracks: u64,
    pub vertices: u64,
}

impl Counts {
    pub fn add(&mut self, event: &Event, found: &Reconstruction) {
        self.events += 1;
        self.hits += event.hits.len() as u64;
        self.tracks += found.tracks.len() as u64;
        self.vertices += u64::from(found.vertex.is_some());
    }
}

impl Summary {
    pub fn json(&self) -> Value {
        let Self { counts, score, .. } = self;
        let moments = |moments: Moments| json!({ "mean": moments.mean(), "width": moments.width() });
        let pulls: Map<_, _> =
            Perigee::NAMES.map(String::from).into_iter().zip(score.pulls().map(moments)).collect();
        let steps: Map<_, _> =
            self.steps.iter().map(|(name, time)| (name.into(), time.as_secs_f64().into())).collect();
        json!({
            "version": 1,
            "device": self.device.id,
            "rank": self.share.rank,
            "ranks": self.share.ranks,
            "events": counts.events,
            "hits": counts.hits,
            "tracks": counts.tracks,
            "vertices": counts.vertices,
            "efficiency": score.efficiency(),
            "fake_rate": score.fake_rate(),
            "clone_rate": score.clone_rate(),
            "chi2_per_ndf": score.chi2_per_ndf(),
            "pulls": pulls,
            "vertex_pull": moments(score.vertex_pull()),
            "start_up_seconds": self.start_up.as_secs_f64(),
            "seconds": self.elapsed.as_secs_f64(),
            "events_per_second": counts.events as f64 / self.elapsed.as_secs_f64(),
            "step_seconds": steps,
        })
    }

    pub fn headline(&self) -> String {
        let Self { counts: Counts { events, hits, tracks, vertices }, device, share, .. } = self;
        let rank =
            if share.ranks > 1 { format!("rank {} of {}: ", share.rank, share.ranks) } else { String::new() };
        format!(
            "{rank}{events} events, {hits} hits, {tracks} tracks and {vertices} vertices in {:.2} s on {} ({})",
            self.elapsed.as_secs_f64(),
            device.id,
            device.name
        )
    }

    /// The name and value of each rate that is known.
    pub fn rates(&self) -> Vec<[String; 2]> {
        let (score, percent) = (&self.score, |rate: f64| format!("{:.2}%", 100.0 * rate));
        let rates = [
            ("efficiency", score.efficiency().map(percent)),
            ("fake rate", score.fake_rate().map(percent)),
            ("clone rate", score.clone_rate().map(percent)),
            ("χ² / ndf", score.chi2_per_ndf().map(|ratio| format!("{ratio:.3}"))),
        ];
        rates.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])).collect()
    }

    pub fn text(&self) -> String {
        let mut rows = self.rates();
        let pulls = Perigee::NAMES
            .into_iter()
            .zip(self.score.pulls())
            .chain([("vertex z", self.score.vertex_pull())]);
        rows.extend(pulls.filter_map(|(name, pull)| Some([format!("pull of {name}"), describe(pull)?])));
        let table = if rows.is_empty() {
            String::new()
        } else {
            format!("\n{}", columns::align(["quality", ""], &rows))
        };
        format!("{}\n{table}", self.headline())
    }
}

pub fn describe(pull: Moments) -> Option<String> {
    Some(format!("mean {:+.3}, width {:.3}", pull.mean()?, pull.width()?))
}
