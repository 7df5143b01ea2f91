//! The tasks, done by isokern.

use anyhow::Result;
use isokern::prelude::*;
use isokern::{Graph, PinnedBuffer};

use super::task::scrambled;
use super::{LAUNCHES, STEPS, STREAMS, Side, Task, WEIGHT};
use crate::rivals::job::{BoxedJob, Job};

#[kernel]
pub fn accumulate(weight: u32, x: &[u32], total: &mut Global<u32>) {
    let i = get_global_id(0);
    if i < total.len() {
        total[i] += weight * x[i];
    }
}

#[kernel]
fn scramble(steps: u32, values: &mut Global<u32>) {
    let i = get_global_id(0);
    if i < values.len() {
        values[i] = scrambled(values[i], steps);
    }
}

/// A stream, with the input in each kind of memory, and zeros where a task writes.
struct Lane<'a> {
    stream: Stream,
    slice: &'a [u32],
    pinned: PinnedBuffer<u32>,
    x: Buffer<u32>,
    buffer: Buffer<u32>,
    downloaded: PinnedBuffer<u32>,
}

impl<'a> Lane<'a> {
    fn new(stream: Stream, slice: &'a [u32]) -> isokern::Result<Self> {
        let (device, len) = (stream.device(), slice.len());
        let (mut pinned, mut downloaded) = (device.pinned(len)?, device.pinned(len)?);
        pinned.as_mut_slice()?.copy_from_slice(slice);
        downloaded.as_mut_slice()?.fill(0);
        Ok(Self { x: stream.upload(slice)?, buffer: stream.zeros(len)?, stream, slice, pinned, downloaded })
    }

    fn run(&mut self, task: Task) -> isokern::Result<()> {
        let Self { stream, slice, pinned, x, buffer, downloaded } = self;
        let grid = Grid::covering(slice.len());
        let mut launch = || accumulate::launch(&*stream, grid, WEIGHT, x, buffer);
        match task {
            Task::FirstLaunch => launch(),
            Task::Launch | Task::Graph => (0..LAUNCHES).try_for_each(|_| launch()),
            Task::LaunchAndWait => (0..LAUNCHES).try_for_each(|_| launch().and_then(|()| stream.sync())),
            Task::UploadSlice => stream.write(buffer, slice),
            Task::UploadNew => stream.upload(slice).map(|new| *buffer = new),
            Task::UploadPinned => stream.upload_async(pinned, buffer),
            Task::DownloadPinned => stream.download_async(x, downloaded),
            Task::DownloadAndWait => {
                stream.download_async(x, downloaded)?;
                downloaded.as_slice().map(drop)
            }
            Task::Overlap => {
                stream.upload_async(pinned, buffer)?;
                scramble::launch(&*stream, grid, STEPS, buffer)?;
                stream.download_async(buffer, downloaded)
            }
        }
    }

    fn capture(&mut self, task: Task) -> isokern::Result<Graph> {
        let own = self.stream.clone();
        let graph = own.capture(|recorder| {
            self.stream = recorder.clone();
            self.run(task)
        });
        self.stream = own;
        graph
    }
}

struct Tasked<'a> {
    task: Task,
    lanes: Vec<Lane<'a>>,
    graph: Option<Graph>,
}

impl Side for Device {
    fn job<'a>(&'a self, task: Task, input: &'a [u32]) -> Result<BoxedJob<'a, u32>> {
        let mut lanes = if task == Task::Overlap {
            let parts = input.chunks(input.len() / STREAMS);
            parts.map(|part| Lane::new(self.create_stream()?, part)).collect::<Result<_, _>>()?
        } else {
            vec![Lane::new(self.stream().clone(), input)?]
        };
        let graph = (task == Task::Graph).then(|| lanes[0].capture(task)).transpose()?;
        Ok(Box::new(Tasked { task, lanes, graph }))
    }
}

impl Job<u32> for Tasked<'_> {
    fn run(&mut self) -> Result<()> {
        Ok(match &self.graph {
            Some(graph) => graph.launch(),
            None => self.lanes.iter_mut().try_for_each(|lane| lane.run(self.task)),
        }?)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.lanes.iter().try_for_each(|lane| lane.stream.sync())?)
    }

    fn output(&mut self) -> Result<Vec<u32>> {
        let mut output = Vec::new();
        for lane in &self.lanes {
            match self.task {
                Task::DownloadPinned | Task::DownloadAndWait | Task::Overlap => {
                    output.extend(lane.downloaded.as_slice()?)
                }
                _ => output.extend(lane.buffer.to_vec()?),
            }
        }
        Ok(output)
    }
}
