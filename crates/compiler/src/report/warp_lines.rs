//! Joins what the lanes of a warp sent for one `warp_println!` into one line.
//!
//! Lanes send their records separately, so that none waits for another. Records belong together if they have
//! the same warp and the same *moment*: the statement, and the iteration of each loop around it.

use std::collections::BTreeMap;

use super::{Record, catch};
use crate::ir::Event;

/// The macro puts this before and after each argument in a lane's text.
const ARGUMENT_MARK: char = '\u{1}';

/// How many arguments precede the moment: the rank of the warp's first thread, the lane and the warp size.
const LANE_WORDS: usize = 3;

/// A line to show.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Line {
    pub text: String,
    pub is_error: bool,
}

/// The text of each lane, if it sent any.
type Lanes = Vec<Option<String>>;

/// The indices in the output that a warp's lines will fill, and those lines, sorted by moment.
type Warp<'a> = (Vec<usize>, BTreeMap<&'a [u64], Lanes>);

fn join(lanes: &Lanes) -> String {
    let pieces: Vec<Option<Vec<&str>>> =
        lanes.iter().map(|text| Some(text.as_ref()?.split(ARGUMENT_MARK).collect())).collect();
    let around = pieces.iter().flatten().next().into_iter().flatten().enumerate();
    let joined = around.map(|(i, text)| {
        let values =
            pieces.iter().map(|lane| lane.as_ref().and_then(|pieces| pieces.get(i).copied()).unwrap_or("_"));
        if i % 2 == 0 { text.to_string() } else { format!("[{}]", values.collect::<Vec<_>>().join(",")) }
    });
    joined.collect()
}

/// The lines of one launch. A warp's line is placed among those of the first lane that executed it.
///
/// A line whose formatting panics is left out, and the first such panic is returned as a fault, as on `cpu`.
pub fn lines(records: &[Record]) -> (Vec<Line>, Option<Record>) {
    let (mut lines, mut fault) = (Vec::new(), None);
    let mut format = |record: &Record, text: &dyn Fn() -> String| {
        catch(text).map_err(|panic| _ = fault.get_or_insert_with(|| record.panic(panic))).ok()
    };
    let mut warps: BTreeMap<([u32; 3], u64), Warp<'_>> = BTreeMap::new();
    for record in records {
        let Event::WarpLine { message, moment_words } = &record.site.event else {
            let is_error = matches!(record.site.event, Event::Line { is_error: true, .. });
            let text = format(record, &|| record.site.event.describe(&record.arguments));
            lines.extend(text.map(|text| Line { text, is_error }));
            continue;
        };
        let Some((&[warp, lane, width], rest)) = record.arguments.split_first_chunk::<LANE_WORDS>() else {
            continue;
        };
        let Some((moment, values)) = rest.split_at_checked(*moment_words) else { continue };
        let (places, moments) = warps.entry((record.thread.block, warp)).or_default();
        let lanes = moments.entry(moment).or_insert_with(|| {
            places.push(lines.len());
            lines.push(Line { text: String::new(), is_error: false });
            vec![None; width.min(128) as usize]
        });
        if let Some(text) = lanes.get_mut(lane as usize) {
            *text = format(record, &|| message.0(values));
        }
    }
    for (places, moments) in warps.into_values() {
        places.into_iter().zip(moments.values()).for_each(|(place, lanes)| lines[place].text = join(lanes));
    }
    (lines, fault)
}
