//! What a stream's work reads and writes, kept until it is known which launches have faulted.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use rustc_hash::FxBuildHasher;

use super::ledger::{Ledger, Point};
use super::thread::Thread;
use crate::Fault;
use crate::backend::Serial;
use crate::host::memory::block::{Access, Block, BlockId};
use crate::host::stream::timeline::{Timeline, Work};

/// How a piece of work uses one block.
#[derive(Clone, Copy)]
pub(in crate::host) struct Touch {
    pub block: BlockId,
    pub access: Access,
}

impl Touch {
    pub fn new(&(block, access): &(&Block, Access)) -> Self {
        Self { block: block.id, access }
    }
}

/// One command of a graph that the driver launches as a whole.
pub(in crate::host) struct GraphStep {
    pub touches: Vec<Touch>,
    pub is_launch: bool,
}

pub(in crate::host) enum Step {
    /// A launch, a fill or a copy, which owns the next `touches` of the journal. It has a serial if it may
    /// have faulted.
    Work { touches: usize, serial: Option<Serial> },
    /// `first` is the serial of the graph's first launch, if any of them may have faulted.
    Graph { steps: Arc<[GraphStep]>, first: Option<Serial> },
    /// A wait for another stream's work up to a number. That work must be replayed first.
    Follow { other: Weak<Timeline>, number: u64, is_event: bool },
}

struct Entry {
    number: u64,
    thread: Thread,
    step: Step,
}

/// What a replay must have before it can go on.
pub(in crate::host) enum Need {
    /// The faults of the stream's finished launches.
    Faults,
    Settled(Work),
}

pub(in crate::host) struct Journal {
    entries: VecDeque<Entry>,
    touches: VecDeque<Touch>,
    /// Those that have come back from the device, and whose entries are yet to be replayed.
    faults: HashMap<Serial, Fault, FxBuildHasher>,
    /// The faults of the work up to this number have come back.
    collected: u64,
}

impl Journal {
    /// With room for so many entries, so that a launch need not allocate.
    pub fn new(entries: usize) -> Self {
        Self {
            entries: VecDeque::with_capacity(entries),
            touches: VecDeque::with_capacity(4 * entries),
            faults: HashMap::default(),
            collected: 0,
        }
    }

    #[inline]
    pub fn push(&mut self, number: u64, step: Step) {
        self.entries.push_back(Entry { number, thread: Thread::current(), step });
    }

    #[inline]
    pub fn push_work(
        &mut self,
        number: u64,
        touches: impl ExactSizeIterator<Item = Touch>,
        serial: Option<Serial>,
    ) {
        self.push(number, Step::Work { touches: touches.len(), serial });
        touches.for_each(|touch| self.touches.push_back(touch));
    }

    /// Adds faults, among which are all those of the work up to `number`.
    pub fn add_faults(&mut self, number: u64, faults: Vec<(Serial, Fault)>) {
        self.faults.extend(faults);
        self.collected = self.collected.max(number);
    }

    /// Replays and forgets the entries up to a point, whose work has finished. `None` if it got there.
    pub fn replay(&mut self, end: Point, ledger: &mut Ledger) -> Option<Need> {
        while let Some(Entry { number, thread, step }) =
            self.entries.front().filter(|it| it.number <= end.number)
        {
            let at = Point { number: *number, ..end };
            let mut fault_of = |serial: Option<Serial>| {
                let fault = self.faults.remove(&serial.filter(|_| !self.faults.is_empty())?)?;
                Some((fault, *thread))
            };
            match step {
                Step::Work { serial: Some(_), .. } | Step::Graph { first: Some(_), .. }
                    if at.number > self.collected =>
                {
                    return Some(Need::Faults);
                }
                &Step::Work { touches, serial } => {
                    ledger.pass_on(at, self.touches.range(..touches), fault_of(serial));
                    (0..touches).for_each(|_| _ = self.touches.pop_front());
                }
                Step::Graph { steps, first } => {
                    let mut serials = (0..).map(|place| first.map(|first| first.later_in_graph(place)));
                    for GraphStep { touches, is_launch } in &**steps {
                        let serial = if *is_launch { serials.next().flatten() } else { None };
                        ledger.pass_on(at, touches.iter(), fault_of(serial));
                    }
                }
                // A timeline is settled before it is dropped.
                &Step::Follow { ref other, number, is_event } => match other.upgrade() {
                    Some(timeline) if !timeline.is_settled(number) => {
                        return Some(Need::Settled(Work { timeline, number }));
                    }
                    Some(timeline) if is_event => ledger.note_wait(at, timeline.point(number)),
                    _ => {}
                },
            }
            self.entries.pop_front();
        }
        if self.entries.is_empty() {
            // Starts again at the front of their memory, which is still in the cache.
            self.entries.clear();
            self.touches.clear();
        }
        None
    }
}
