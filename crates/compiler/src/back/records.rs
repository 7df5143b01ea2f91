//! The buffer, one for each stream, through which faults and printed lines come back.
//!
//! It is an array of `u32`: a header, a ring of faults, then lines. All zeros is empty, and zeroing
//! the header empties it. Faults and lines have one form:
//!
//! ```text
//! length, launch serial, program id, site, block x y z, thread x y z, (low, high) of each argument
//! ```

use crate::ir::Site;
use crate::report::{Outcome, Record, ThreadId};

/// The size of the buffer.
pub const BYTES: u64 = 4 * (LINES + LINE_WORDS) as u64;
/// The size of its header.
pub const HEADER_BYTES: u64 = 4 * FAULTS as u64;

/// The header's words.
pub(super) mod header {
    /// The words that lines have claimed, which may be more than there are.
    pub const LINE_END: u32 = 0;
    /// Two words: the lines that found no room.
    pub const DROPPED: u32 = 1;
    /// Two words: the serial and the program of the last launch that dropped a line.
    pub const DROPPED_BY: u32 = 3;
    /// The serial of the first launch that faulted.
    pub const FAULT_SERIAL: u32 = 5;
    /// The complement of the lowest rank that has faulted in it.
    pub const FAULT_RANK: u32 = 6;
    /// How many faults were written to the ring.
    pub const FAULT_COUNT: u32 = 7;
}

/// The first word of the ring of faults. All of its records have one length.
pub(super) const FAULTS: u32 = header::FAULT_COUNT + 1;
pub(super) const FAULT_WORDS: u32 = 1 << 15;
/// The first word of the lines. A length of 0 ends them early.
pub(super) const LINES: u32 = FAULTS + FAULT_WORDS;
pub(super) const LINE_WORDS: u32 = 1 << 20;
/// The words of a record before its arguments.
pub(super) const PREFIX_WORDS: u32 = 10;

fn word(bytes: &[u8], index: u32) -> u32 {
    let rest = bytes.get(4 * index as usize..).unwrap_or_default();
    rest.first_chunk().map_or(0, |word| u32::from_le_bytes(*word))
}

fn double_word(bytes: &[u8], index: u32) -> u64 {
    u64::from(word(bytes, index)) | u64::from(word(bytes, index + 1)) << 32
}

/// The length of the prefix that holds anything, or 0 if the buffer is empty.
pub fn used_bytes(header: &[u8]) -> u64 {
    match word(header, header::LINE_END) {
        0 if word(header, header::FAULT_SERIAL) == 0 => 0,
        end => 4 * u64::from(LINES + end.min(LINE_WORDS)),
    }
}

/// A launch's serial and its program's id.
type Launch = (u32, u32);

/// What each launch reported, with its program's id, in launch order. Only the first launch that
/// faulted has a fault. Records of a program that `sites_of` does not know are left out.
pub fn decode<'a>(bytes: &[u8], sites_of: impl Fn(u32) -> Option<&'a [Site]>) -> Vec<(u32, Outcome)> {
    let read = |start: u32| {
        let field = |i| word(bytes, start + i);
        let record = Record {
            site: sites_of(field(2))?.get(field(3) as usize)?.clone(),
            thread: ThreadId { block: [4, 5, 6].map(field), thread: [7, 8, 9].map(field) },
            arguments: (PREFIX_WORDS..field(0)).step_by(2).map(|i| double_word(bytes, start + i)).collect(),
        };
        Some(((field(1), field(2)), record))
    };

    let mut launches: Vec<(Launch, Outcome)> = Vec::new();
    let line_end = LINES + word(bytes, header::LINE_END).min(LINE_WORDS);
    for (launch, line) in starts(bytes, LINES, line_end).filter_map(read) {
        match launches.last_mut() {
            Some((last, outcome)) if *last == launch => outcome.lines.push(line),
            _ => launches.push((launch, Outcome { lines: vec![line], ..Outcome::default() })),
        }
    }
    for (_, outcome) in &mut launches {
        outcome.lines.sort_by_key(|line| line.thread.rank());
    }

    let faults = starts(bytes, FAULTS, LINES).take(word(bytes, header::FAULT_COUNT) as usize);
    let faults = faults.filter_map(read).filter(|(launch, _)| launch.0 == word(bytes, header::FAULT_SERIAL));
    if let Some((launch, fault)) = faults.min_by_key(|(_, fault)| fault.thread.rank()) {
        outcome_of(&mut launches, launch).fault = Some(fault);
    }
    let dropped = double_word(bytes, header::DROPPED);
    if dropped != 0 {
        let launch = (word(bytes, header::DROPPED_BY), word(bytes, header::DROPPED_BY + 1));
        outcome_of(&mut launches, launch).dropped_lines = dropped;
    }
    launches.into_iter().map(|((_, program), outcome)| (program, outcome)).collect()
}

/// The first word of each record that lies between two words.
fn starts(bytes: &[u8], mut start: u32, end: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let length = word(bytes, start);
        (PREFIX_WORDS..=end - start).contains(&length).then(|| {
            start += length;
            start - length
        })
    })
}

/// The outcome of a launch, which is put in its place if the launch printed nothing.
fn outcome_of(launches: &mut Vec<(Launch, Outcome)>, launch: Launch) -> &mut Outcome {
    let place = launches.iter().position(|(other, _)| *other == launch).unwrap_or_else(|| {
        let is_later = |serial: u32| serial.wrapping_sub(launch.0).cast_signed() > 0;
        let place = launches.iter().position(|(other, _)| is_later(other.0)).unwrap_or(launches.len());
        launches.insert(place, (launch, Outcome::default()));
        place
    });
    &mut launches[place].1
}
