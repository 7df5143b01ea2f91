//! One way to do a benchmark's work, and the clock that times it.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;
use isokern::{Queue, Stream};

pub(crate) type Step<'a, S, T = ()> = Box<dyn FnMut(&mut S) -> Result<T> + 'a>;
type Timer<'a, S> = Box<dyn FnMut(&mut S, u32) -> Result<Duration> + 'a>;

/// One way to do a benchmark's work.
///
/// It is run once, and is timed only if `check` then returns `Ok`. An error or a panic in any of its
/// closures is reported as its failure, and the other implementations go on.
#[must_use]
pub struct Implementation<'a, S> {
    pub(crate) name: String,
    /// `Err` holds the reason why it cannot run here.
    pub(crate) work: Result<Work<'a, S>, String>,
}

pub(crate) struct Work<'a, S> {
    clock: Clock<'a, S>,
    before_each: Option<Step<'a, S>>,
    pub check: Step<'a, S>,
    pub measures: Vec<(String, Step<'a, S, f64>)>,
}

enum Clock<'a, S> {
    Stream { stream: Stream, run: Step<'a, S> },
    Host { run: Step<'a, S>, wait: Step<'a, S> },
    Own(Timer<'a, S>),
}

impl<'a, S> Implementation<'a, S> {
    /// Work that `run` queues on `queue`, timed by events there.
    pub fn on_stream(
        name: impl Into<String>,
        queue: &impl Queue,
        run: impl FnMut(&mut S) -> Result<()> + 'a,
        check: impl FnMut(&mut S) -> Result<()> + 'a,
    ) -> Self {
        Self::new(name, Clock::Stream { stream: queue.stream().clone(), run: Box::new(run) }, Box::new(check))
    }

    /// Work that is timed by the host's clock. A sample is some calls of `run` and then one of `wait`.
    pub fn on_host(
        name: impl Into<String>,
        run: impl FnMut(&mut S) -> Result<()> + 'a,
        wait: impl FnMut(&mut S) -> Result<()> + 'a,
        check: impl FnMut(&mut S) -> Result<()> + 'a,
    ) -> Self {
        Self::new(name, Clock::Host { run: Box::new(run), wait: Box::new(wait) }, Box::new(check))
    }

    /// Work with a clock of its own: `time(state, n)` runs it `n` times, waits, and returns the total time.
    pub fn self_timed(
        name: impl Into<String>,
        time: impl FnMut(&mut S, u32) -> Result<Duration> + 'a,
        check: impl FnMut(&mut S) -> Result<()> + 'a,
    ) -> Self {
        Self::new(name, Clock::Own(Box::new(time)), Box::new(check))
    }

    /// One that cannot run here, such as a rival whose compiler is missing. It is listed with the reason.
    pub fn absent(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { name: name.into(), work: Err(reason.into()) }
    }

    fn new(name: impl Into<String>, clock: Clock<'a, S>, check: Step<'a, S>) -> Self {
        Self { name: name.into(), work: Ok(Work { clock, before_each: None, check, measures: Vec::new() }) }
    }

    /// Calls `prepare` before every run, untimed, for work that uses up its input, such as a sort in place.
    pub fn before_each(mut self, prepare: impl FnMut(&mut S) -> Result<()> + 'a) -> Self {
        if let Ok(work) = &mut self.work {
            work.before_each = Some(Box::new(prepare));
        }
        self
    }

    /// Adds a figure other than time, such as `peak_bytes`. `read` is called once, after the timing.
    pub fn measure(mut self, name: impl Into<String>, read: impl FnMut(&mut S) -> Result<f64> + 'a) -> Self {
        if let Ok(work) = &mut self.work {
            work.measures.push((name.into(), Box::new(read)));
        }
        self
    }
}

impl<S> Work<'_, S> {
    pub fn clock_name(&self) -> &'static str {
        match &self.clock {
            Clock::Stream { stream, .. } if stream.device().info().features.device_timer => "device",
            Clock::Stream { .. } | Clock::Host { .. } => "host",
            Clock::Own(_) => "own",
        }
    }

    /// The mean seconds of `repeats` runs. An untimed `lead_in` run absorbs the cost of switching from
    /// another implementation, and keeps the device busy while the timed ones are queued.
    pub fn sample(&mut self, state: &mut S, repeats: u32, lead_in: bool) -> Result<f64> {
        let total = match &mut self.before_each {
            None => self.clock.time(state, repeats, lead_in)?,
            Some(prepare) => (0..repeats)
                .map(|_| {
                    prepare(state)?;
                    self.clock.time(state, 1, false)
                })
                .sum::<Result<Duration>>()?,
        };
        Ok(total.as_secs_f64() / f64::from(repeats))
    }
}

impl<S> Clock<'_, S> {
    fn time(&mut self, state: &mut S, repeats: u32, lead_in: bool) -> Result<Duration> {
        match self {
            Self::Stream { stream, run } => {
                if lead_in {
                    run(state)?;
                }
                let start = stream.record()?;
                (0..repeats).try_for_each(|_| run(state))?;
                let elapsed = stream.record()?.elapsed_since(&start)?;
                // Only a sync reports a kernel's fault.
                stream.sync()?;
                Ok(elapsed)
            }
            Self::Host { run, wait } => {
                if lead_in {
                    run(state)?;
                }
                wait(state)?;
                let start = Instant::now();
                (0..repeats).try_for_each(|_| run(state))?;
                wait(state)?;
                Ok(start.elapsed())
            }
            Self::Own(time) => time(state, repeats),
        }
    }
}

impl<S> fmt::Debug for Implementation<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Implementation").field("name", &self.name).finish_non_exhaustive()
    }
}
