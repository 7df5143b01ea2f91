//! The commands that a stream has gathered, and the submissions that it has made.

use std::collections::{HashMap, VecDeque};
use std::num::NonZeroU64;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Weak;

use isokern_compiler::back::{Binding, records};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use wgpu::util::StagingBelt;

use super::event::Timer;
use super::link::{Link, Storage};
use super::pipeline::Pipeline;
use super::receipts::{Commands, Submission};
use crate::backend::serial::Serials;
use crate::backend::{ALIGNMENT, Report};
use crate::{Reason, Result};

/// A submission costs as much as dozens of commands, so this many share one.
const COMMANDS_PER_SUBMISSION: usize = 128;
/// A host that runs further ahead than this waits, which bounds the memory of queued commands.
const SUBMISSIONS_IN_FLIGHT: usize = 16;
/// One that runs, and one that waits.
const BUSY_SUBMISSIONS: usize = 2;
/// An upload up to this size joins the commands that its stream is gathering.
pub(super) const SMALL_UPLOAD_BYTES: u64 = 1 << 20;
/// The device copies so many bytes while the host stages the next.
const WRITTEN_PER_SUBMISSION: u64 = 2 << 20;
const ARGUMENT_BYTES: usize = COMMANDS_PER_SUBMISSION * 2 * ALIGNMENT;
const CACHED_BIND_GROUPS: usize = 512;

/// A buffer from an aligned byte on.
pub(super) type Bound<'a> = (&'a Storage, u64);

/// A pipeline's id, then the id and the offset of each buffer.
type BindKey = SmallVec<[u64; 16]>;

pub(super) struct Batch {
    link: &'static Link,
    gathered: Option<Commands>,
    commands: usize,
    /// The argument blocks of the gathered commands, which are uploaded together.
    arguments: Vec<u8>,
    argument_buffer: Option<Storage>,
    /// Mapped memory that small uploads share, and the bytes that the gathered commands copy from it.
    belt: StagingBelt,
    written: u64,
    bind_groups: HashMap<BindKey, wgpu::BindGroup, FxBuildHasher>,
    records: Option<Storage>,
    /// Whether a kernel may have written the records since they were emptied.
    pub may_have_records: bool,
    pub serials: Serials,
    /// The latest timers that have been written, and not fetched.
    pub unread_timers: VecDeque<Weak<Timer>>,
    /// What the records held, until the host takes it.
    pub reports: Vec<Report>,
    /// Submissions are numbered from 1. These are the latest, oldest first; all before have finished.
    in_flight: VecDeque<Submission>,
    submitted: u64,
}

impl Batch {
    pub fn new(link: &'static Link) -> Self {
        Self {
            link,
            gathered: None,
            commands: 0,
            arguments: Vec::new(),
            argument_buffer: None,
            belt: StagingBelt::new(link.device.clone(), SMALL_UPLOAD_BYTES),
            written: 0,
            bind_groups: HashMap::default(),
            records: None,
            may_have_records: false,
            serials: Serials::default(),
            unread_timers: VecDeque::new(),
            reports: Vec::new(),
            in_flight: VecDeque::new(),
            submitted: 0,
        }
    }

    /// For one more command.
    pub fn commands(&mut self) -> Result<&mut Commands> {
        self.count_command()?;
        Ok(self.gathered.get_or_insert_with(|| self.link.commands()))
    }

    /// For one command other than a dispatch.
    pub fn encoder(&mut self) -> Result<&mut wgpu::CommandEncoder> {
        Ok(self.commands()?.encoder())
    }

    fn count_command(&mut self) -> Result<()> {
        if self.commands >= COMMANDS_PER_SUBMISSION {
            self.submit()?;
        }
        self.commands += 1;
        Ok(())
    }

    /// `fill` is given mapped memory for the `len` bytes, which are whole words.
    pub fn write(
        &mut self,
        buffer: &wgpu::Buffer,
        offset: u64,
        len: NonZeroU64,
        fill: impl FnOnce(*mut u8),
    ) -> Result<()> {
        self.commands()?;
        let (encoder, belt) =
            (self.gathered.as_mut().expect("it has just been made").encoder(), &mut self.belt);
        // After a failure the belt may hold a buffer that was never made, and the encoder a copy from it. So any
        // error loses the device, as one outside a scope does, and the scopes of `Link::call` would only cost time.
        let mut staged = catch_unwind(AssertUnwindSafe(|| belt.write_buffer(encoder, buffer, offset, len)))
            .map_err(|_| self.link.lose("it could not stage an upload"))?;
        self.link.check_alive()?;
        fill(staged.slice(..).as_raw_element_ptr().as_ptr());
        drop(staged);
        self.written += len.get();
        if self.written >= WRITTEN_PER_SUBMISSION { self.submit() } else { Ok(()) }
    }

    pub fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        buffers: &[Bound<'_>],
        arguments: &[u8],
        groups: [u32; 3],
    ) -> Result<()> {
        self.count_command()?;
        let is_bound = pipeline.bindings.contains(&Binding::Arguments);
        let offset = if is_bound { Some(self.push_arguments(arguments)?) } else { None };
        if pipeline.bindings.contains(&Binding::Records) {
            if self.records.is_none() {
                self.records = Some(self.link.storage(records::BYTES)?);
            }
            self.may_have_records = true;
        }
        let bind_group = self.bind_group(pipeline, buffers, arguments.len() as u64)?;
        let pass = self.gathered.get_or_insert_with(|| self.link.commands()).pass();
        pass.set_pipeline(&pipeline.pipeline);
        pass.set_bind_group(0, &bind_group, offset.as_slice());
        if pipeline.has_immediates {
            pass.set_immediates(0, arguments);
        }
        pass.dispatch_workgroups(groups[0], groups[1], groups[2]);
        Ok(())
    }

    fn push_arguments(&mut self, arguments: &[u8]) -> Result<u32> {
        let capacity = self.argument_buffer.as_ref().map_or(0, |storage| storage.buffer.size() as usize);
        if self.arguments.len() + arguments.len() > capacity {
            self.submit()?;
            self.commands = 1;
            if arguments.len() > capacity {
                let size = arguments.len().next_power_of_two().max(ARGUMENT_BYTES);
                self.argument_buffer = Some(self.link.storage(size as u64)?);
                self.bind_groups.clear();
            }
        }
        let offset = self.arguments.len();
        self.arguments.extend_from_slice(arguments);
        self.arguments.resize(self.arguments.len().next_multiple_of(ALIGNMENT), 0);
        Ok(offset as u32)
    }

    fn bind_group(
        &mut self,
        pipeline: &Pipeline,
        buffers: &[Bound<'_>],
        argument_bytes: u64,
    ) -> Result<wgpu::BindGroup> {
        let mut key = BindKey::from_slice(&[pipeline.id]);
        key.extend(buffers.iter().flat_map(|&(storage, offset)| [storage.id, offset]));
        if let Some(bind_group) = self.bind_groups.get(&key) {
            return Ok(bind_group.clone());
        }
        let describe = |(binding, &kind)| {
            let (storage, offset, size) = match kind {
                Binding::Buffer { number, .. } => {
                    (Some(buffers[number as usize].0), buffers[number as usize].1, 0)
                }
                Binding::Tables => {
                    let tables = pipeline.tables.as_ref().expect("a shader that binds tables has some");
                    return wgpu::BindGroupEntry { binding, resource: tables.as_entire_binding() };
                }
                Binding::Arguments => (self.argument_buffer.as_ref(), 0, argument_bytes),
                Binding::Records | Binding::Alarm => (self.records.as_ref(), 0, 0),
            };
            let buffer = &storage.expect("`dispatch` has made the stream's own buffers").buffer;
            let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset,
                size: NonZeroU64::new(size),
            });
            wgpu::BindGroupEntry { binding, resource }
        };
        let entries: SmallVec<[_; 8]> = (0..).zip(&pipeline.bindings).map(describe).collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &pipeline.layout, entries: &entries };
        let bind_group = self
            .link
            .call("bind buffers", Reason::DriverError, || self.link.device.create_bind_group(&descriptor))?;
        if self.bind_groups.len() == CACHED_BIND_GROUPS {
            self.bind_groups.clear();
        }
        self.bind_groups.insert(key, bind_group.clone());
        Ok(bind_group)
    }

    /// The records, unless they are known to be empty.
    pub fn used_records(&self) -> Option<wgpu::Buffer> {
        Some(self.records.as_ref().filter(|_| self.may_have_records)?.buffer.clone())
    }

    /// The number of the submission that holds, or will hold, the latest command.
    pub fn latest(&self) -> u64 {
        self.submitted + u64::from(self.commands > 0)
    }

    /// Makes sure that a submission has been made. `None` if it is known to have finished.
    pub fn submit_through(&mut self, number: u64) -> Result<Option<Submission>> {
        if number > self.submitted {
            self.submit()?;
        }
        Ok(self.unfinished((self.submitted - number) as usize).cloned())
    }

    /// The submission that so many have followed, unless it is known to have finished.
    fn unfinished(&self, later: usize) -> Option<&Submission> {
        self.in_flight.iter().rev().nth(later).filter(|submission| !self.link.has_run(submission))
    }

    /// Submits, unless the device has enough to do: it idles for some 10 µs between submissions.
    pub fn submit_unless_busy(&mut self) -> Result<()> {
        let is_busy = |batch: &Self| batch.unfinished(BUSY_SUBMISSIONS - 1).is_some();
        if is_busy(self) {
            self.link.poll(wgpu::PollType::Poll)?;
        }
        if is_busy(self) { Ok(()) } else { self.submit() }
    }

    pub fn submit(&mut self) -> Result<()> {
        if self.commands == 0 {
            return Ok(());
        }
        let link = self.link;
        let submission = link.submit(|| {
            if let Some(storage) = self.argument_buffer.as_ref().filter(|_| !self.arguments.is_empty()) {
                link.queue.write_buffer(&storage.buffer, 0, &self.arguments);
                self.arguments.clear();
            }
            self.belt.finish();
            self.gathered.take().unwrap_or_else(|| link.commands())
        })?;
        // Until here the commands count as gathered, so that no later wait takes a failed submission for finished.
        (self.commands, self.written, self.submitted) = (0, 0, self.submitted + 1);
        self.in_flight.push_back(submission);
        self.belt.recall();
        if let Some(oldest) = self.unfinished(SUBMISSIONS_IN_FLIGHT) {
            link.wait(oldest)?;
        }
        self.in_flight.drain(..self.in_flight.len().saturating_sub(SUBMISSIONS_IN_FLIGHT));
        Ok(())
    }

    /// As of the last submission or wait on the device.
    pub fn is_idle(&self) -> bool {
        self.commands == 0 && self.unfinished(0).is_none()
    }
}
