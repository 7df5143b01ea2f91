//! The tasks that every runtime does, and their right results.

use anyhow::{Result, ensure};
use isokern::prelude::*;

/// The launches in one run of a task, and so the nodes of a graph.
pub const LAUNCHES: u32 = 100;
pub const WEIGHT: u32 = 3;
pub const STREAMS: usize = 8;
/// Makes the kernel of [`Task::Overlap`] last about as long as a copy on a data-centre GPU.
pub const STEPS: u32 = 256;
/// That task's inputs repeat after so many, so that the host can afford to check every result.
const PERIOD: u32 = 1021;

/// The CUDA C++ rival knows these by their numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// Launches that each add `WEIGHT` times the input to a total, so that none can be skipped.
    Launch = 0,
    LaunchAndWait = 1,
    Graph = 2,
    /// One launch.
    FirstLaunch = 3,
    /// From ordinary memory into a buffer that exists.
    UploadSlice = 4,
    UploadPinned = 5,
    DownloadPinned = 6,
    DownloadAndWait = 7,
    /// Each stream uploads its part of the input, scrambles it and downloads it, while the others do.
    Overlap = 8,
    /// From ordinary memory into a new buffer.
    UploadNew = 9,
}

#[device]
pub fn scrambled(mut value: u32, steps: u32) -> u32 {
    for _ in 0..steps {
        value = (value ^ (value >> 15)).wrapping_mul(0x2C1B_3C6D);
    }
    value
}

impl Task {
    pub fn has_cuda_rival(self) -> bool {
        self != Self::UploadNew
    }

    pub fn has_cubecl_rival(self) -> bool {
        matches!(self, Self::Launch | Self::LaunchAndWait | Self::UploadNew | Self::DownloadAndWait)
    }

    pub fn input(self, elements: usize) -> Vec<u32> {
        let value = |i: u32| match self {
            Self::Launch | Self::LaunchAndWait | Self::Graph | Self::FirstLaunch => i,
            Self::Overlap => i % PERIOD,
            _ => i.wrapping_mul(0x9E37_79B9),
        };
        (1..=elements as u32).map(value).collect()
    }

    /// After one run.
    pub fn check(self, input: &[u32], output: &[u32]) -> Result<()> {
        let is_mapped =
            |by: &dyn Fn(u32) -> u32| input.iter().map(|&value| by(value)).eq(output.iter().copied());
        let is_right = match self {
            Self::Launch | Self::LaunchAndWait | Self::Graph => is_mapped(&|x| x * WEIGHT * LAUNCHES),
            Self::FirstLaunch => is_mapped(&|x| x * WEIGHT),
            Self::Overlap => {
                let results = Vec::from_iter((0..PERIOD).map(|value| scrambled(value, STEPS)));
                is_mapped(&|x| results[x as usize])
            }
            _ => input == output,
        };
        ensure!(is_right, "the output is wrong");
        Ok(())
    }
}
