//! A workload's kernels in OpenCL C, which work on the buffers of `cpu`.

use std::ffi::CStr;

use anyhow::Result;

use super::PRECISE;
use super::api::{Object, Pocl};

pub struct Source<'a> {
    pub text: &'a str,
    /// A run launches these in turn, each on the same blocks and with all the arguments.
    pub kernels: &'a [&'a CStr],
    pub blocks: [usize; 2],
    pub threads: [usize; 2],
}

#[derive(Clone)]
pub enum Argument {
    Number(Vec<u8>),
    Memory(*mut [u8]),
}

pub struct Program {
    kernels: Vec<Object>,
    _buffers: Vec<Object>,
    global: [usize; 2],
    local: [usize; 2],
    pocl: Pocl,
}

impl Program {
    /// # Safety
    /// The arguments are those that the kernels take. Their memory outlives the program, and the kernels stay within it.
    pub unsafe fn new(source: &Source, arguments: &[Argument]) -> Result<Self> {
        let (pocl, mut buffers) = (Pocl::open(source.text, PRECISE)?, Vec::new());
        let kernels = source.kernels.iter().map(|name| pocl.kernel(name)).collect::<Result<Vec<_>>>()?;
        for (index, argument) in (0..).zip(arguments) {
            // SAFETY: the caller's promise.
            unsafe {
                match argument {
                    Argument::Number(bytes) => {
                        kernels.iter().try_for_each(|kernel| pocl.set_argument(kernel, index, &bytes[..]))?;
                    }
                    Argument::Memory(memory) => {
                        let buffer = pocl.share(*memory)?;
                        kernels
                            .iter()
                            .try_for_each(|kernel| pocl.set_argument(kernel, index, &buffer.handle))?;
                        buffers.push(buffer);
                    }
                }
            }
        }
        let global = [0, 1].map(|axis| source.blocks[axis] * source.threads[axis]);
        Ok(Self { kernels, _buffers: buffers, global, local: source.threads, pocl })
    }

    /// # Safety
    /// Nothing else uses the arguments' memory until [`wait`](Self::wait) returns.
    pub unsafe fn queue(&self) -> Result<()> {
        let Self { kernels, global, local, pocl, .. } = self;
        // SAFETY: the promises of this call and of `new`.
        kernels.iter().try_for_each(|kernel| unsafe { pocl.launch(kernel, *global, Some(*local)) })
    }

    pub fn wait(&self) -> Result<()> {
        self.pocl.finish()
    }
}

impl Drop for Program {
    /// After an error, work may still be queued on memory that is about to be freed.
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
