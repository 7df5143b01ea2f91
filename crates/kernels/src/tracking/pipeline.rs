//! Streams events through the chain in batches, several at a time, and hands them back in order.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use isokern::{Device, Error, FaultKind, Reason, Result};

use super::chain::Chain;
use super::{Detector, Hit, MAX_HITS, Reconstruction, StepTimes};

/// Limits a batch's sum of squared hit counts, with which its doublets grow. This allows about 3 million
/// doublets.
const MAX_SQUARED_HITS: u64 = 1 << 32;
const MAX_EVENTS: usize = 4096;
const MAX_STREAMS: usize = 64;

/// Reconstructs events of one detector on one device. Its settings change the speed, never the result.
#[derive(Clone, Debug)]
pub struct Reconstructor {
    device: Device,
    detector: Detector,
    streams: usize,
    batch_hits: usize,
}

/// A thread with a stream of its own. It returns each batch with its results.
struct Worker<E> {
    orders: Sender<Vec<E>>,
    finished: Receiver<(Vec<E>, Vec<Result<Reconstruction>>, StepTimes)>,
}

impl Reconstructor {
    /// Prepares for events of this detector.
    ///
    /// # Errors
    /// As for [`Detector::validate`].
    pub fn new(device: &Device, detector: &Detector) -> Result<Self> {
        detector.validate()?;
        // A GPU needs large batches to be full, and a CPU small ones to stay in its caches.
        let (streams, batch_hits) = if device.info().is_hardware_gpu { (6, 1 << 19) } else { (2, 1 << 16) };
        Ok(Self { device: device.clone(), detector: detector.clone(), streams, batch_hits })
    }

    /// Sets the number of batches in flight, from 1 to 64. Each has a stream and a host thread.
    #[must_use]
    pub fn streams(self, streams: usize) -> Self {
        Self { streams: streams.clamp(1, MAX_STREAMS), ..self }
    }

    /// Sets the number of hits at which a batch is full.
    #[must_use]
    pub fn batch_hits(self, hits: usize) -> Self {
        Self { batch_hits: hits.clamp(1, MAX_HITS), ..self }
    }

    /// Reconstructs events that are all at hand.
    ///
    /// # Errors
    /// `InvalidArgument` for the first event that has a bad hit, or is too crowded for the device.
    pub fn reconstruct<E: AsRef<[Hit]> + Sync>(&self, events: &[E]) -> Result<Vec<Reconstruction>> {
        let mut all = Vec::with_capacity(events.len());
        self.run(events.iter().map(Ok), |_, found| found.map(|found| all.push(found)))?;
        Ok(all)
    }

    /// Reconstructs any number of events in bounded memory, and passes each to `receive` in order.
    ///
    /// An event that has a bad hit, or is too crowded for the device, comes with an error of its own.
    ///
    /// # Errors
    /// The run stops at the first error that `events` or `receive` returns.
    pub fn run<E: AsRef<[Hit]> + Send, X: From<Error>>(
        &self,
        events: impl IntoIterator<Item = Result<E, X>>,
        mut receive: impl FnMut(E, Result<Reconstruction>) -> Result<(), X>,
    ) -> Result<StepTimes, X> {
        let (mut events, mut times) = (events.into_iter().fuse(), StepTimes::default());
        thread::scope(|scope| {
            let mut busy: VecDeque<Worker<E>> = VecDeque::new();
            loop {
                let batch = self.next_batch(&mut events)?;
                let must_wait = batch.is_empty() || busy.len() == self.streams;
                let (worker, finished) = match busy.pop_front_if(|_| must_wait) {
                    Some(worker) => {
                        let finished = worker.finished.recv().map_err(|_| lost_worker())?;
                        (worker, Some(finished))
                    }
                    None if batch.is_empty() => return Ok(times),
                    None => (self.spawn(scope)?, None),
                };
                if !batch.is_empty() {
                    worker.orders.send(batch).map_err(|_| lost_worker())?;
                    busy.push_back(worker);
                }
                if let Some((events, results, taken)) = finished {
                    times.add(&taken);
                    events.into_iter().zip(results).try_for_each(|(event, result)| receive(event, result))?;
                }
            }
        })
    }

    fn next_batch<E: AsRef<[Hit]>, X>(
        &self,
        events: &mut impl Iterator<Item = Result<E, X>>,
    ) -> Result<Vec<E>, X> {
        let (mut batch, mut hits, mut squares) = (Vec::new(), 0, 0);
        while hits < self.batch_hits && squares < MAX_SQUARED_HITS && batch.len() < MAX_EVENTS {
            let Some(event) = events.next().transpose()? else { break };
            hits += event.as_ref().len();
            squares += (event.as_ref().len().min(MAX_HITS) as u64).pow(2);
            batch.push(event);
        }
        Ok(batch)
    }

    fn spawn<'scope, E: AsRef<[Hit]> + Send + 'scope>(
        &'scope self,
        scope: &'scope thread::Scope<'scope, '_>,
    ) -> Result<Worker<E>> {
        let mut chain = Chain::new(&self.device, &self.detector)?;
        let ((orders, inbox), (outbox, finished)) = (channel::<Vec<E>>(), channel());
        let work = move || {
            for batch in inbox {
                let mut times = StepTimes::default();
                let results = self.run_or_split(
                    &mut chain,
                    &batch.iter().map(E::as_ref).collect::<Vec<_>>(),
                    &mut times,
                );
                if outbox.send((batch, results, times)).is_err() {
                    return;
                }
            }
        };
        thread::Builder::new().spawn_scoped(scope, work).map_err(|error| {
            Error::new(Reason::OutOfMemory, format!("cannot start a thread: {error}")).logged()
        })?;
        Ok(Worker { orders, finished })
    }

    /// Halves a batch that fails until its parts fit, or one event is to blame.
    fn run_or_split(
        &self,
        chain: &mut Chain,
        events: &[&[Hit]],
        times: &mut StepTimes,
    ) -> Vec<Result<Reconstruction>> {
        let outcome =
            events.iter().try_for_each(|hits| self.validate(hits)).and_then(|()| chain.run(events, times));
        match outcome {
            Ok(found) => found.into_iter().map(Ok).collect(),
            Err(error) if !is_crowding(&error) && error.reason() != Reason::InvalidArgument => {
                vec![Err(error); events.len()]
            }
            Err(_) if events.len() > 1 => {
                let halves = events.chunks(events.len().div_ceil(2));
                halves.flat_map(|half| self.run_or_split(chain, half, times)).collect()
            }
            Err(error) if is_crowding(&error) => {
                let cause = error.fault().map_or(error.message(), |fault| &fault.message);
                let message = format!(
                    "too many hits could belong together; remove repeated hits, or raise min_pt to narrow the \
                     search ({cause})"
                );
                vec![Err(Error::new(Reason::InvalidArgument, message).logged())]
            }
            Err(error) => vec![Err(error)],
        }
    }

    fn validate(&self, hits: &[Hit]) -> Result<()> {
        let refuse = |message: String| Err(Error::new(Reason::InvalidArgument, message).logged());
        if hits.len() > MAX_HITS {
            return refuse(format!("the event has {} hits, and the limit is {MAX_HITS}", hits.len()));
        }
        match hits.iter().position(|hit| !self.detector.holds(hit)) {
            Some(i) => refuse(format!("hit {i} does not lie on a layer of the detector: {:?}", hits[i])),
            None => Ok(()),
        }
    }
}

/// Whether an error means that the hits allow too many combinations. A panic counts, since the kernels assert
/// that their searches are of bounded length.
fn is_crowding(error: &Error) -> bool {
    error.reason() == Reason::OutOfMemory
        || error.fault().is_some_and(|fault| matches!(fault.kind, FaultKind::Panic | FaultKind::LoopCutShort))
}

fn lost_worker() -> Error {
    Error::new(Reason::DeviceLost, "a thread of the reconstruction has stopped").logged()
}
