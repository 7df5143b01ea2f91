//! The buffer, one for each stream, through which faults and printed lines come back.
//!
//! It is an array of `u32`: a header, a ring of faults, then lines. All zeros is empty, and zeroing
//! the header empties it. Faults and lines have one form:
//!
//! ```text
//! length, launch serial, program id, site, block x y z, thread x y z, (low, high) of each argument
//! ```
//!
//! An [`Event::Attachment`] has that form too, and lies among the lines.

use std::collections::HashMap;

use crate::ir::{Event, Site};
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
    let mut attachments = HashMap::new();
    for (launch, Record { thread, site, arguments }) in starts(bytes, LINES, line_end).filter_map(read) {
        if let Event::Attachment = site.event {
            attachments.insert((launch, thread.rank()), arguments);
            continue;
        }
        let line = Record::of_line(thread, site, arguments);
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
    if let Some((launch, mut fault)) = faults.min_by_key(|(_, fault)| fault.thread.rank()) {
        fault.arguments = attachments.remove(&(launch, fault.thread.rank())).unwrap_or(fault.arguments);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Location;

    /// A record of one argument, from a program whose id is its launch's serial.
    fn record(serial: u32, block: u32, argument: u32) -> [u32; 12] {
        [12, serial, serial, 0, block, 0, 0, 0, 0, 0, argument, 0]
    }

    #[test]
    fn launches_come_in_order_with_their_lowest_fault() {
        let mut words = vec![0; BYTES as usize / 4];
        let mut put = |at: u32, new: &[u32]| words[at as usize..][..new.len()].copy_from_slice(new);
        // The serial wraps, and the last line and the last fault are left over from before a reset.
        put(
            LINES,
            &[record(u32::MAX, 1, 11), record(u32::MAX, 0, 10), record(2, 0, 12), record(9, 0, 0)].concat(),
        );
        put(header::LINE_END, &[36]);
        put(FAULTS, &[record(1, 7, 21), record(1, 4, 20), record(1, 0, 0)].concat());
        put(header::FAULT_SERIAL, &[1, 0, 2]);
        put(header::DROPPED, &[5, 1, 2, 2]);
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();

        let sites =
            [Site { location: Location { file: "a.rs", line: 1 }, function: "f", event: Event::None }];
        let used = used_bytes(&bytes[..HEADER_BYTES as usize]) as usize;
        let summary = decode(&bytes[..used], |_| Some(&sites)).into_iter().map(|(program, outcome)| {
            let lines = Vec::from_iter(outcome.lines.iter().map(|line| line.arguments[0]));
            (program, lines, outcome.fault.map(|fault| fault.arguments[0]), outcome.dropped_lines)
        });
        let expected =
            [(u32::MAX, vec![10, 11], None, 0), (1, vec![], Some(20), 0), (2, vec![12], None, 5 + (1 << 32))];
        assert_eq!(Vec::from_iter(summary), expected);
    }

    #[test]
    fn an_empty_or_damaged_buffer_reports_no_record() {
        assert_eq!(used_bytes(&[0; HEADER_BYTES as usize]), 0);
        for length in [0, 7, BYTES as usize] {
            let outcomes = decode(&vec![0xFF; length], |_| Some(&[]));
            assert!(outcomes.iter().all(|(_, outcome)| outcome.fault.is_none() && outcome.lines.is_empty()));
        }
    }
}
