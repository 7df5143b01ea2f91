//! The buffer, one for each stream, through which faults and printed lines come back.
//!
//! It is an array of `u32`:
//!
//! ```text
//! header │ an entry for each launch that faulted │ their fault records │ lines │ graph counter
//! ```
//!
//! All zeros is empty. Faults and lines have one form:
//!
//! ```text
//! length, launch serial, program id, site, block x y z, thread x y z, (low, high) of each argument
//! ```
//!
//! An [`Event::Attachment`] has that form too, and lies among the lines.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::ir::{Event, Message, Site};
use crate::report::{Outcome, Record, ThreadId};

/// The size of the buffer.
pub const BYTES: u64 = GRAPH_COUNTER_OFFSET + 4;
/// The host must empty the buffer before more launches than this can have faulted.
pub const MOST_FAULTED_LAUNCHES: u32 = 1 << 14;
/// The byte offset of a word that counts the launches made by the driver's own graphs. A graph replays the
/// same arguments, so its kernels add this word to their serials to make them unique. Emptying the buffer
/// leaves it alone.
pub const GRAPH_COUNTER_OFFSET: u64 = 4 * GRAPH_COUNTER as u64;
/// The bit that is set in the serials of such launches, and in no others.
pub const IN_GRAPH: u32 = 1 << 31;

/// The header's words.
pub(super) mod header {
    /// How many words have been reserved for lines. It may exceed the capacity.
    pub const LINE_END: u32 = 0;
    /// Two words: the number of lines that did not fit.
    pub const DROPPED: u32 = 1;
    /// Two words: the serial and the program of the last launch that dropped a line.
    pub const DROPPED_BY: u32 = 3;
    /// The index of the latest entry.
    pub const LAST_ENTRY: u32 = 5;
    /// The words that fault records take. It is 0 until a launch faults.
    pub const FAULT_END: u32 = 6;
    pub const WORDS: u32 = 7;
}

/// The words of a launch's entry. A minimum is stored as its complement and updated with `atomicMax`, so that
/// a zeroed entry is a valid start.
pub(super) mod entry {
    pub const SERIAL: u32 = 0;
    pub const PROGRAM: u32 = 1;
    /// The site at which one of its threads faulted, as a fallback if its records do not fit.
    pub const SITE: u32 = 2;
    /// The complement of the lowest rank that has faulted.
    pub const RANK: u32 = 3;
    /// The complement of the word at which its ring starts among the fault records.
    pub const START: u32 = 4;
    /// How many records were written to that ring.
    pub const COUNT: u32 = 5;
    pub const WORDS: u32 = 6;
}

pub(super) const ENTRIES: u32 = header::WORDS;
/// The first word of the fault records. Those of one launch all have the same length, and form a ring buffer
/// of up to `RING_WORDS`. The next launch's ring starts right after the part that was used.
pub(super) const FAULTS: u32 = ENTRIES + MOST_FAULTED_LAUNCHES * entry::WORDS;
pub(super) const FAULT_WORDS: u32 = 1 << 19;
pub(super) const RING_WORDS: u32 = 1 << 15;
/// The first word of the printed lines. A record of length 0 marks an early end.
pub(super) const LINES: u32 = FAULTS + FAULT_WORDS;
pub(super) const LINE_WORDS: u32 = 1 << 20;
pub(super) const GRAPH_COUNTER: u32 = LINES + LINE_WORDS;
/// The words of a record before its arguments.
pub(super) const PREFIX_WORDS: u32 = 10;

/// A launch, as its records name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Launch {
    pub serial: u32,
    pub program: u32,
}

/// The parts of a buffer that hold anything.
pub struct Contents {
    header: Vec<u32>,
    entries: Vec<u32>,
    faults: Vec<u32>,
    lines: Vec<u32>,
}

fn word(words: &[u32], index: u32) -> u32 {
    words.get(index as usize).copied().unwrap_or_default()
}

fn double_word(words: &[u32], index: u32) -> u64 {
    u64::from(word(words, index)) | u64::from(word(words, index + 1)) << 32
}

fn bytes(start: u32, words: u32) -> Range<u64> {
    4 * u64::from(start)..4 * u64::from(start + words)
}

impl Contents {
    /// `download` gives a range of the buffer's bytes. For an empty buffer it is called once.
    pub fn fetch<E>(mut download: impl FnMut(Range<u64>) -> Result<Vec<u8>, E>) -> Result<Self, E> {
        let mut part = |start, words| {
            let bytes = if words == 0 { Vec::new() } else { download(bytes(start, words))? };
            Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect::<Vec<_>>())
        };
        let header = part(0, header::WORDS)?;
        let fault_words = word(&header, header::FAULT_END).min(FAULT_WORDS);
        let last = word(&header, header::LAST_ENTRY).min(MOST_FAULTED_LAUNCHES - 1);
        Ok(Self {
            entries: part(ENTRIES, if fault_words == 0 { 0 } else { (last + 1) * entry::WORDS })?,
            faults: part(FAULTS, fault_words)?,
            lines: part(LINES, word(&header, header::LINE_END).min(LINE_WORDS))?,
            header,
        })
    }

    /// The ranges of bytes to zero, so that the buffer is empty again.
    pub fn to_clear(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        let is_used = self.header.iter().any(|&word| word != 0);
        let front = if is_used { header::WORDS + self.entries.len() as u32 } else { 0 };
        [bytes(0, front), bytes(LINES, self.lines.len() as u32)].into_iter().filter(|range| !range.is_empty())
    }

    /// What each launch reported. Those that printed come first, in launch order. Records of a program
    /// that `sites_of` does not know are left out.
    pub fn decode<'a>(&self, sites_of: impl Fn(u32) -> Option<&'a [Site]>) -> Vec<(Launch, Outcome)> {
        let site = |program, site: u32| sites_of(program)?.get(site as usize).cloned();
        let read = |words: &[u32]| {
            let field = |i| word(words, i);
            let mut record = Record {
                site: site(field(2), field(3))?,
                thread: ThreadId { block: [4, 5, 6].map(field), thread: [7, 8, 9].map(field) },
                arguments: (PREFIX_WORDS..field(0)).step_by(2).map(|i| double_word(words, i)).collect(),
            };
            if let (Event::Relayed, [own, arguments @ ..]) = (&record.site.event, &record.arguments[..]) {
                (record.site, record.arguments) = (site(field(2), *own as u32)?, arguments.to_vec());
            }
            Some((Launch { serial: field(1), program: field(2) }, record))
        };

        let (mut outcomes, mut attachments) = (Outcomes::default(), HashMap::new());
        for (launch, Record { thread, site, arguments }) in split(&self.lines).filter_map(read) {
            if let Event::Attachment = site.event {
                attachments.insert((launch, thread.rank()), arguments);
            } else {
                outcomes.of(launch).lines.push(Record::of_line(thread, site, arguments));
            }
        }
        for (_, outcome) in &mut outcomes.in_order {
            outcome.lines.sort_by_key(|line| line.thread.rank());
        }
        let dropped = double_word(&self.header, header::DROPPED);
        if dropped != 0 {
            let [serial, program] = [0, 1].map(|i| word(&self.header, header::DROPPED_BY + i));
            outcomes.of(Launch { serial, program }).dropped_lines = dropped;
        }

        for words in self.entries.chunks(entry::WORDS as usize) {
            let field = |i| word(words, i);
            let launch = Launch { serial: field(entry::SERIAL), program: field(entry::PROGRAM) };
            let ring = self.faults.get(!field(entry::START) as usize..).unwrap_or_default();
            let records =
                split(&ring[..ring.len().min(RING_WORDS as usize)]).take(field(entry::COUNT) as usize);
            let lowest = records.filter_map(read).map(|(_, fault)| fault).min_by_key(|it| it.thread.rank());
            let fault = lowest.or_else(|| site(launch.program, field(entry::SITE)).map(without_details));
            if let Some(mut fault) = fault {
                fault.arguments =
                    attachments.remove(&(launch, fault.thread.rank())).unwrap_or(fault.arguments);
                outcomes.of(launch).fault = Some(fault);
            }
        }
        outcomes.in_order
    }
}

/// The fault of a launch whose records found no room.
fn without_details(site: Site) -> Record {
    let text = "so many launches have faulted since the last sync that this one's block, thread and message \
                found no room";
    let event = Event::Panic(Message(Arc::new(|_| text.into())));
    Record { thread: ThreadId::default(), site: Site { event, ..site }, arguments: Vec::new() }
}

/// The records that follow each other in `words`.
fn split(mut words: &[u32]) -> impl Iterator<Item = &[u32]> {
    std::iter::from_fn(move || {
        let length = words.first().filter(|&&length| length >= PREFIX_WORDS)?;
        words.split_off(..*length as usize)
    })
}

#[derive(Default)]
struct Outcomes {
    in_order: Vec<(Launch, Outcome)>,
    places: HashMap<Launch, usize>,
}

impl Outcomes {
    fn of(&mut self, launch: Launch) -> &mut Outcome {
        let place = *self.places.entry(launch).or_insert_with(|| {
            self.in_order.push((launch, Outcome::default()));
            self.in_order.len() - 1
        });
        &mut self.in_order[place].1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Location;

    /// A record of one argument, from a program whose id is its launch's serial.
    fn record(serial: u32, block: u32, argument: u32) -> [u32; 12] {
        [12, serial, serial, 0, block, 0, 0, 0, 0, 0, argument, 0]
    }

    fn contents(words: &[u32]) -> Contents {
        let download = |range: Range<u64>| {
            let words = &words[range.start as usize / 4..range.end as usize / 4];
            Ok::<_, ()>(words.iter().flat_map(|word| word.to_le_bytes()).collect())
        };
        Contents::fetch(download).unwrap()
    }

    #[test]
    fn each_launch_has_its_lines_and_its_lowest_fault() {
        let mut words = vec![0; BYTES as usize / 4];
        let mut put = |at: u32, new: &[u32]| words[at as usize..][..new.len()].copy_from_slice(new);
        // The last line and the last fault are left over from before the buffer was emptied.
        put(LINES, &[record(7, 1, 11), record(7, 0, 10), record(2, 0, 12), record(9, 0, 0)].concat());
        put(header::LINE_END, &[36]);
        put(FAULTS, &[record(1, 7, 21), record(1, 4, 20), record(2, 3, 22), record(2, 0, 0)].concat());
        put(ENTRIES, &[[1, 1, 0, 0, !0, 2], [2, 2, 0, 0, !24, 1], [3, 3, 0, 0, !36, 0]].concat());
        put(header::LAST_ENTRY, &[2, 36]);
        put(header::DROPPED, &[5, 1, 2, 2]);

        let sites =
            [Site { location: Location { file: "a.rs", line: 1 }, function: "f", event: Event::None }];
        let summary = contents(&words).decode(|_| Some(&sites)).into_iter().map(|(launch, outcome)| {
            let lines = Vec::from_iter(outcome.lines.iter().map(|line| line.arguments[0]));
            (launch.serial, lines, outcome.fault.map(|fault| fault.arguments), outcome.dropped_lines)
        });
        let expected = [
            (7, vec![10, 11], None, 0),
            (2, vec![12], Some(vec![22]), 5 + (1 << 32)),
            (1, vec![], Some(vec![20]), 0),
            (3, vec![], Some(vec![]), 0),
        ];
        assert_eq!(Vec::from_iter(summary), expected);

        for range in contents(&words).to_clear() {
            words[range.start as usize / 4..range.end as usize / 4].fill(0);
        }
        assert!(contents(&words).decode(|_| Some(&sites)).is_empty());
        assert!(words[..FAULTS as usize].iter().all(|&word| word == 0));
    }

    #[test]
    fn an_empty_or_damaged_buffer_reports_no_record() {
        assert_eq!(contents(&vec![0; BYTES as usize / 4]).to_clear().count(), 0);
        let outcomes = contents(&vec![u32::MAX; BYTES as usize / 4]).decode(|_| Some(&[]));
        assert!(outcomes.iter().all(|(_, outcome)| outcome.fault.is_none() && outcome.lines.is_empty()));
    }
}
