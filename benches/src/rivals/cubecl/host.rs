//! Launches and transfers. cubecl has no graphs, and cannot write into a buffer that exists.

use anyhow::{Result, anyhow, bail};
use cubecl_core::bytes::Bytes;
use cubecl_core::prelude::*;
use cubecl_core::server::Handle;

use super::client::{self, with_client};
use super::kernels;
use crate::host::{LAUNCHES, Side, Task, WEIGHT};
use crate::rivals::job::{BoxedJob, Job, OrAbsent};

pub fn host_side(device: &isokern::Device) -> OrAbsent<Box<dyn Side>> {
    with_client!(device, |client| Box::new(client))
}

impl<R: Runtime> Side for ComputeClient<R> {
    fn job<'a>(&'a self, task: Task, input: &'a [u32]) -> Result<BoxedJob<'a, u32>> {
        let [x, buffer] =
            [input, &vec![0; input.len()]].map(|values| self.create_from_slice(u32::as_bytes(values)));
        Ok(Box::new(Tasked { client: self, task, input, x, buffer, downloaded: None }))
    }
}

struct Tasked<'a, R: Runtime> {
    client: &'a ComputeClient<R>,
    task: Task,
    input: &'a [u32],
    x: Handle,
    buffer: Handle,
    downloaded: Option<Bytes>,
}

impl<R: Runtime> Tasked<'_, R> {
    fn launch(&self) {
        let (len, grid) = (self.input.len(), CubeCount::Static(1, 1, 1));
        // SAFETY: both buffers have `len` elements, and the kernel indexes below that.
        unsafe {
            let [x, total] =
                [&self.x, &self.buffer].map(|buffer| ArrayArg::from_raw_parts(buffer.clone(), len));
            kernels::accumulate::launch_unchecked(
                self.client,
                grid,
                CubeDim::new_1d(len as u32),
                WEIGHT,
                x,
                total,
            );
        }
    }
}

impl<R: Runtime> Job<u32> for Tasked<'_, R> {
    fn run(&mut self) -> Result<()> {
        match self.task {
            Task::Launch => (0..LAUNCHES).for_each(|_| self.launch()),
            Task::LaunchAndWait => {
                for _ in 0..LAUNCHES {
                    self.launch();
                    self.wait()?;
                }
            }
            Task::UploadNew => self.buffer = self.client.create_from_slice(u32::as_bytes(self.input)),
            Task::DownloadAndWait => {
                // Its staging memory is used again only once the last download is dropped.
                self.downloaded = None;
                self.downloaded =
                    Some(self.client.read_one(self.x.clone()).map_err(|error| anyhow!("{error}"))?);
            }
            task => bail!("cubecl has no way to do {task:?}"),
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        client::sync(self.client)
    }

    fn output(&mut self) -> Result<Vec<u32>> {
        match &self.downloaded {
            Some(bytes) => Ok(u32::from_bytes(bytes).to_vec()),
            None => client::read(self.client, &self.buffer),
        }
    }
}
