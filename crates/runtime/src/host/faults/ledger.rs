//! A device's known faults: which blocks they mark, and who has been given them.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;

use rustc_hash::FxBuildHasher;

use super::journal::Touch;
use super::thread::Thread;
use crate::base::error::Faults;
use crate::host::memory::block::{Access, BlockId};
use crate::{Fault, Result};

/// The ledger is compacted when it has this many incidents more than twice what was left the last time.
const SLACK: usize = 64;

/// A place in a stream: the id of its timeline, and the number of a piece of work.
#[derive(Clone, Copy)]
pub(in crate::host) struct Point {
    pub stream: u64,
    pub number: u64,
}

/// Incidents are numbered in the order in which they become known.
type IncidentId = u64;

/// One launch's fault; or several, once nothing tells them apart but their messages.
struct Incident {
    faults: Faults,
    standing: Standing,
    /// The streams whose sync returns it, each with the number of its first work that comes after the fault.
    /// They are the one that launched it, and those that have used its data or waited for a later event.
    due: BTreeMap<u64, u64>,
}

/// Who has an incident, and who is still to get it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Standing {
    /// The stream that launched it, while that lives and the incident is due anywhere.
    origin: Option<u64>,
    /// The thread that launched it, until that has it or someone has read its data. So another thread's sync
    /// does not take it from the launcher's.
    owed_to: Option<Thread>,
    /// Whether it fails that thread's next read through that stream, whatever the data.
    fails_next_read: bool,
    is_given: bool,
    /// The threads that may read what it marks.
    given_to: BTreeSet<Thread>,
}

impl Incident {
    fn is_due(&self, at: Point) -> bool {
        self.due.get(&at.stream).is_some_and(|&number| number <= at.number)
    }

    fn make_due(&mut self, at: Point) {
        if !self.standing.is_given || self.standing.owed_to.is_some() {
            self.due.entry(at.stream).or_insert(at.number);
        }
    }

    /// Forgets what only matters while somebody is still to get it.
    fn close_if_delivered(&mut self) {
        let standing = &mut self.standing;
        if standing.is_given && standing.owed_to.is_none() {
            (standing.origin, standing.fails_next_read) = (None, false);
            self.due.clear();
        }
    }
}

#[derive(Default)]
pub(in crate::host) struct Ledger {
    incidents: BTreeMap<IncidentId, Incident>,
    /// Only marked blocks have an entry.
    marks: HashMap<BlockId, BTreeSet<IncidentId>, FxBuildHasher>,
    next_id: IncidentId,
    left_by_compaction: usize,
}

impl Ledger {
    /// Replays one piece of work, with its fault and the thread that launched it, if it faulted.
    #[inline]
    pub fn pass_on<'a>(
        &mut self,
        at: Point,
        touches: impl Iterator<Item = &'a Touch> + Clone,
        fault: Option<(Fault, Thread)>,
    ) {
        if self.marks.is_empty() && fault.is_none() {
            return;
        }
        let inputs = touches.clone().filter(|touch| touch.access != Access::Overwrite);
        let mut marks: BTreeSet<_> =
            inputs.filter_map(|touch| self.marks.get(&touch.block)).flatten().copied().collect();
        marks.iter().for_each(|&id| self.incident(id).make_due(at));
        marks.extend(fault.map(|(fault, launcher)| self.open(at, fault, launcher)));
        for touch in touches.filter(|touch| touch.access != Access::Read) {
            if marks.is_empty() {
                self.clear(touch.block);
            } else {
                self.marks.insert(touch.block, marks.clone());
            }
        }
        if self.incidents.len() >= 2 * self.left_by_compaction + SLACK {
            self.compact();
        }
    }

    fn open(&mut self, at: Point, fault: Fault, launcher: Thread) -> IncidentId {
        let standing = Standing {
            origin: Some(at.stream),
            owed_to: Some(launcher),
            fails_next_read: true,
            is_given: false,
            given_to: BTreeSet::new(),
        };
        self.next_id += 1;
        let due = BTreeMap::from([(at.stream, at.number)]);
        self.incidents.insert(self.next_id, Incident { faults: fault.into(), standing, due });
        self.next_id
    }

    fn incident(&mut self, id: IncidentId) -> &mut Incident {
        self.incidents.get_mut(&id).expect("an incident is kept while it marks a block")
    }

    /// Replays a wait for an event: the faults before the event are then before the wait too.
    pub fn note_wait(&mut self, at: Point, event: Point) {
        self.incidents.values_mut().filter(|it| it.is_due(event)).for_each(|it| it.make_due(at));
    }

    pub fn clear(&mut self, block: BlockId) {
        self.marks.remove(&block);
    }

    /// The result of a read: the block's faults that the calling thread has not been given. If there are
    /// none, and the read has waited for a stream, the first that the thread has launched there.
    pub fn read(&mut self, block: BlockId, waited_for: Option<Point>) -> Result<()> {
        if self.incidents.is_empty() {
            return Ok(());
        }
        let reader = Thread::current();
        let marks = self.marks.get(&block).into_iter().flatten().copied();
        let marks =
            Vec::from_iter(marks.filter(|id| !self.incidents[id].standing.given_to.contains(&reader)));
        marks.iter().for_each(|&id| self.incident(id).standing.owed_to = None);

        // One error is all that a job gets, so the rest must not fail the thread's next job.
        let mut own = None;
        for (&id, incident) in &mut self.incidents {
            let Standing { origin, owed_to, .. } = incident.standing;
            if owed_to == Some(reader)
                && waited_for.is_some_and(|end| origin == Some(end.stream) && incident.is_due(end))
                && mem::take(&mut incident.standing.fails_next_read)
            {
                own = own.or(Some(id));
            }
        }
        self.give(if marks.is_empty() { Vec::from_iter(own) } else { marks }, reader)
    }

    /// The result of a wait for a stream's work up to a point. The calling thread's own faults come first.
    pub fn sync(&mut self, end: Point) -> Result<()> {
        if self.incidents.is_empty() {
            return Ok(());
        }
        let waiter = Thread::current();
        let is_own = |incident: &Incident| incident.standing.owed_to == Some(waiter);
        let due =
            self.incidents.iter().filter(|(_, it)| it.is_due(end) && (is_own(it) || !it.standing.is_given));
        let mut due = Vec::from_iter(due.map(|(&id, _)| id));
        due.sort_by_key(|id| !is_own(&self.incidents[id]));
        self.give(due, waiter)
    }

    fn give(&mut self, ids: Vec<IncidentId>, thread: Thread) -> Result<()> {
        let mut faults = Faults::default();
        for id in ids {
            let incident = self.incident(id);
            incident.standing.is_given = true;
            incident.standing.given_to.insert(thread);
            incident.standing.owed_to.take_if(|launcher| *launcher == thread);
            incident.close_if_delivered();
            faults.append(&incident.faults);
        }
        faults.into_result()
    }

    /// Forgets a stream's faults, though not their marks. The result has those that nobody was given.
    pub fn abandon(&mut self, stream: u64) -> Result<()> {
        let mut faults = Faults::default();
        for Incident { faults: own, standing, due } in self.incidents.values_mut() {
            due.remove(&stream);
            if standing.origin.take_if(|origin| *origin == stream).is_some() && !standing.is_given {
                faults.append(own);
            }
        }
        faults.into_result()
    }

    /// Drops the incidents that nothing can return any more, and merges those that every call would treat
    /// alike. A million faulting launches on one buffer thus end as one incident.
    #[cold]
    fn compact(&mut self) {
        let mut marked = HashMap::<_, Vec<_>>::new();
        for (&block, ids) in &self.marks {
            ids.iter().for_each(|&id| marked.entry(id).or_default().push(block));
        }
        let mut earliest_alike = HashMap::new();
        for (id, mut incident) in mem::take(&mut self.incidents) {
            incident.standing.given_to.retain(|thread| thread.is_alive());
            incident.standing.owed_to.take_if(|thread| !thread.is_alive());
            incident.close_if_delivered();
            let blocks = marked.remove(&id).unwrap_or_default();
            if blocks.is_empty() && incident.due.is_empty() {
                continue;
            }
            let streams = Vec::from_iter(incident.due.keys().copied());
            match earliest_alike.entry((blocks, streams, incident.standing.clone())) {
                Entry::Vacant(unique) => _ = self.incidents.insert(*unique.insert(id), incident),
                Entry::Occupied(alike) => {
                    let earliest = self.incident(*alike.get());
                    earliest.faults.append(&incident.faults);
                    for (number, other) in earliest.due.values_mut().zip(incident.due.into_values()) {
                        *number = other.min(*number);
                    }
                }
            }
        }
        self.marks.values_mut().for_each(|ids| ids.retain(|id| self.incidents.contains_key(id)));
        self.left_by_compaction = self.incidents.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FaultKind;

    fn fault(line: u32) -> Option<(Fault, Thread)> {
        let (kind, message) = (FaultKind::Panic, String::new());
        let fault = Fault {
            kind,
            kernel: "k",
            function: "k",
            file: "",
            line,
            block: [0; 3],
            thread: [0; 3],
            message,
        };
        Some((fault, Thread::current()))
    }

    /// A fresh block faults, and is added to a lasting one.
    fn faulty_job(ledger: &mut Ledger, number: u64, [fresh, total]: [BlockId; 2]) -> Point {
        let (at, touch) = (Point { stream: 0, number }, |block, access| Touch { block, access });
        ledger.pass_on(at, [touch(fresh, Access::Overwrite)].iter(), None);
        ledger.pass_on(at, [touch(fresh, Access::Write)].iter(), fault(number as u32));
        ledger.pass_on(at, [touch(fresh, Access::Read), touch(total, Access::Write)].iter(), None);
        at
    }

    #[test]
    fn faults_that_nobody_collects_take_bounded_room() {
        let (mut ledger, blocks) = (Ledger::default(), [(); 2].map(|()| BlockId::new()));
        for number in 1..=5000 {
            faulty_job(&mut ledger, number, blocks);
            assert!(ledger.incidents.len() < 2 * SLACK);
        }
        assert_eq!(ledger.read(blocks[0], None).unwrap_err().fault().unwrap().line, 5000);
        let error = ledger.read(blocks[1], None).unwrap_err();
        assert!(error.fault().unwrap().line == 1 && error.message().contains("4998 more"), "{error}");
    }

    #[test]
    fn the_faults_of_threads_that_have_ended_take_bounded_room() {
        let (mut ledger, blocks) = (Ledger::default(), [(); 2].map(|()| BlockId::new()));
        for number in 1..=400 {
            let job = || {
                let end = faulty_job(&mut ledger, number, blocks);
                assert!(number % 2 == 0 || ledger.sync(end).is_err());
            };
            std::thread::scope(|scope| scope.spawn(job).join().unwrap());
            assert!(ledger.incidents.len() < 2 * SLACK);
        }
    }
}
