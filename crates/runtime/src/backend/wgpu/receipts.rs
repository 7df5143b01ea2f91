//! Proof that submissions have run.
//!
//! wgpu may call a submission finished that has failed, or that a watchdog has ended: Metal's errors never reach it,
//! Direct3D's fences jump to their end, and a Vulkan wait may succeed on a lost device. So each submission ends by
//! copying a mark to its receipt, a buffer that the host maps.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use wgpu::BufferUsages;
use wgpu::util::DeviceExt;

use crate::Result;
use crate::base::Lock;

/// A driver takes some 40 µs to wake a thread that sleeps in its wait, so a wait begins by polling for this long.
const EAGER_WAIT: Duration = Duration::from_micros(300);

/// A receipt gets them in turn, so that it never holds the right one beforehand.
const MARKS: [u32; 2] = [0x5EA1_ED00, 0x5EA1_ED01];

const COUNT_PASS: &str = "
    @group(0) @binding(0) var<storage, read> before: u32;
    @group(0) @binding(1) var<storage, read_write> count: u32;
    @compute @workgroup_size(1)
    fn main() {
        count = before + 1u;
    }";

#[derive(Clone)]
pub(super) struct Submission {
    /// From 1, in the order of the device's queue.
    number: u64,
    pub index: wgpu::SubmissionIndex,
}

/// Commands for one submission.
pub(super) struct Commands {
    /// Declared before the encoder, so that it ends first.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: wgpu::CommandEncoder,
    counter: Option<Arc<PassCounter>>,
    counted: u32,
}

impl Commands {
    /// For anything but a dispatch.
    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        if let Some((mut pass, counter)) = self.pass.take().zip(self.counter.as_ref()) {
            pass.set_pipeline(&counter.pipeline);
            pass.set_bind_group(0, &counter.bind_group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
            self.counted += 1;
        }
        &mut self.encoder
    }

    /// The open pass, or else a new one.
    pub fn pass(&mut self) -> &mut wgpu::ComputePass<'static> {
        let pass = self.pass.take().unwrap_or_else(|| self.begin_pass(&Default::default()));
        self.pass.insert(pass)
    }

    pub fn write_timestamp(&mut self, timer: &wgpu::QuerySet) {
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set: timer,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(0),
        });
        self.pass = Some(self.begin_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }));
        self.encoder();
    }

    fn begin_pass(&mut self, descriptor: &wgpu::ComputePassDescriptor<'_>) -> wgpu::ComputePass<'static> {
        self.encoder();
        if let Some(counter) = &self.counter {
            self.encoder.copy_buffer_to_buffer(&counter.count, 0, &counter.before, 0, 4);
        }
        self.encoder.begin_compute_pass(descriptor).forget_lifetime()
    }
}

/// On Metal each pass, and each run of copies between passes, is a command buffer that can fail by itself. So they
/// hand a count on: the copies end by copying it, and a pass by adding 1. The receipt gets that too.
struct PassCounter {
    before: wgpu::Buffer,
    count: wgpu::Buffer,
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
}

impl PassCounter {
    fn new(device: &wgpu::Device) -> Self {
        let [before, count] = [(); 2].map(|()| words(device, &[0]));
        let source = wgpu::ShaderSource::Wgsl(COUNT_PASS.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let entries = &[(0, &before), (1, &count)]
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let layout = &pipeline.get_bind_group_layout(0);
        let bind_group =
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Self { before, count, pipeline, bind_group }
    }
}

fn words(device: &wgpu::Device, words: &[u32]) -> wgpu::Buffer {
    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    let contents = bytemuck::cast_slice(words);
    device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
}

struct Receipt {
    buffer: wgpu::Buffer,
    /// Which of the marks it gets.
    turn: usize,
}

/// The receipt of a submission that the host has not seen finish.
struct Awaited {
    receipt: Receipt,
    passes: u32,
    is_mapped: Arc<OnceLock<bool>>,
}

#[derive(Default)]
struct Ledger {
    /// Oldest first.
    awaited: VecDeque<Awaited>,
    spare: Vec<Receipt>,
    passes: u32,
}

/// A device's receipts. The methods that call wgpu may panic, as it does.
pub(super) struct Receipts {
    marks: wgpu::Buffer,
    counter: Option<Arc<PassCounter>>,
    ledger: Lock<Ledger>,
    /// So many submissions are proven to have run.
    confirmed: AtomicU64,
    /// False for a software adapter, which needs the core that would poll.
    pub waits_eagerly: bool,
}

impl Receipts {
    pub fn new(device: &wgpu::Device, counts_passes: bool) -> Self {
        Self {
            marks: words(device, &MARKS),
            counter: counts_passes.then(|| Arc::new(PassCounter::new(device))),
            ledger: Lock::default(),
            confirmed: AtomicU64::new(0),
            waits_eagerly: device.adapter_info().device_type != wgpu::DeviceType::Cpu,
        }
    }

    pub fn commands(&self, device: &wgpu::Device) -> Commands {
        let encoder = device.create_command_encoder(&Default::default());
        Commands { pass: None, encoder, counter: self.counter.clone(), counted: 0 }
    }

    pub fn submit(&self, device: &wgpu::Device, queue: &wgpu::Queue, mut commands: Commands) -> Submission {
        let spare = self.ledger.lock().spare.pop();
        let receipt = spare.unwrap_or_else(|| {
            let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
            let descriptor =
                wgpu::BufferDescriptor { label: None, size: 8, usage, mapped_at_creation: false };
            Receipt { buffer: device.create_buffer(&descriptor), turn: 0 }
        });
        commands.encoder().copy_buffer_to_buffer(&self.marks, 4 * receipt.turn as u64, &receipt.buffer, 0, 4);
        if let Some(counter) = &self.counter {
            commands.encoder.copy_buffer_to_buffer(&counter.count, 0, &receipt.buffer, 4, 4);
        }
        let finished = Some(commands.encoder.finish());
        #[cfg(test)]
        let finished = finished.filter(|_| !tests::DROPS_A_SUBMISSION.replace(false));

        // The lock keeps the receipts in the order of the queue.
        let mut ledger = self.ledger.lock();
        let index = queue.submit(finished);
        let is_mapped = Arc::<OnceLock<_>>::default();
        let outcome = is_mapped.clone();
        receipt.buffer.map_async(wgpu::MapMode::Read, .., move |result| _ = outcome.set(result.is_ok()));
        let passes = ledger.passes.wrapping_add(commands.counted);
        ledger.passes = passes;
        ledger.awaited.push_back(Awaited { receipt, passes, is_mapped });
        Submission { number: self.confirmed.load(SeqCst) + ledger.awaited.len() as u64, index }
    }

    /// Reads the receipts that wgpu has mapped so far. False if one shows that work has not run.
    pub fn check(&self) -> bool {
        let Ledger { awaited, spare, .. } = &mut *self.ledger.lock();
        while let Some(Awaited { receipt, passes, is_mapped }) = awaited.front()
            && let Some(&is_mapped) = is_mapped.get()
        {
            let read = || bytemuck::pod_read_unaligned::<[u32; 2]>(&receipt.buffer.get_mapped_range(..));
            if !is_mapped || read() != [MARKS[receipt.turn], *passes] {
                return false;
            }
            receipt.buffer.unmap();
            spare.extend(awaited.pop_front().map(|it| Receipt { turn: 1 - it.receipt.turn, ..it.receipt }));
            self.confirmed.fetch_add(1, SeqCst);
        }
        true
    }

    /// Whether it and all before it have run, as of the last [`Receipts::check`].
    pub fn has_run(&self, submission: &Submission) -> bool {
        self.confirmed.load(SeqCst) >= submission.number
    }

    /// Calls `poll`, which must check the receipts, until it has run or a short time is up.
    pub fn has_run_soon(&self, submission: &Submission, poll: impl Fn() -> Result<()>) -> Result<bool> {
        let start = Instant::now();
        while self.waits_eagerly && start.elapsed() < EAGER_WAIT {
            poll()?;
            if self.has_run(submission) {
                return Ok(true);
            }
            std::thread::yield_now();
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::super::ADAPTERS;
    use super::super::gpu::Gpu;
    use super::super::link::Link;
    use super::super::stream::WgpuStream;
    use crate::__private::on_backend;
    use crate::backend::{Context, Pattern, Span, Stream};
    use crate::{Reason, Result};

    thread_local! {
        /// Has this thread's next submission finish without running, as after a watchdog's reset.
        pub static DROPS_A_SUBMISSION: Cell<bool> = const { Cell::new(false) };
    }

    type Wait = fn(&WgpuStream, Span<'_>) -> Result<()>;

    fn read(stream: &WgpuStream, word: Span<'_>) -> Result<u32> {
        let mut bytes = [0; 4];
        // SAFETY: the span has four bytes.
        unsafe { stream.read(word, bytes.as_mut_ptr()) }.map(|()| u32::from_le_bytes(bytes))
    }

    /// Each way of waiting fails, on a device of its own, once `sabotage` has met a fill.
    fn every_wait_fails(as_on_metal: bool, sabotage: fn(&WgpuStream)) {
        let waits: [Wait; 4] = [
            |stream, _| stream.synchronize(),
            |stream, word| read(stream, word).map(drop),
            |stream, _| stream.record(false)?.synchronize(),
            |stream, word| {
                let other = WgpuStream::new(stream.gpu);
                other.wait(&*stream.record(false)?)?;
                read(&other, word).map(drop)
            },
        ];
        for wait in waits {
            let link = Link::open(&ADAPTERS[0], as_on_metal).unwrap();
            let gpu: &Gpu = Box::leak(Box::new(Gpu::new(link, &ADAPTERS[0], 0).unwrap()));
            let (stream, memory) = (WgpuStream::new(gpu), gpu.allocate(4).unwrap());
            let word = Span { memory: &*memory, offset: 0, len: 4 };
            for value in 1..5 {
                stream.record(true).unwrap();
                stream.fill_span(word, Pattern::Word(value)).unwrap();
                wait(&stream, word).unwrap();
                assert!(stream.is_idle() && read(&stream, word).unwrap() == value);
            }
            stream.fill_span(word, Pattern::Word(5)).unwrap();
            sabotage(&stream);
            let errors = [wait(&stream, word).err(), gpu.check_alive().err()];
            assert_eq!(errors.map(|error| error.map(|error| error.reason())), [Some(Reason::DeviceLost); 2]);
            assert!(!stream.is_idle());
        }
    }

    #[test]
    fn a_submission_that_finishes_without_running_loses_the_device() {
        if ADAPTERS.is_empty() {
            return on_backend("wgpu", |_| ()).unwrap_or_default();
        }
        for as_on_metal in [false, true] {
            every_wait_fails(as_on_metal, |_| DROPS_A_SUBMISSION.set(true));
        }
        // The pass is cut short before its last dispatch, and the copies after it run.
        every_wait_fails(true, |stream| {
            let mut batch = stream.batch.lock();
            let commands = batch.commands().unwrap();
            (commands.pass, commands.counted) = (None, commands.counted + 1);
        });
    }
}
