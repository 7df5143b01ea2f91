//! A fault follows the data, and is given to each thread that reads it.

mod delivery;
mod many;
mod marks;

use std::fmt::Debug;
use std::thread;

use isokern::prelude::*;
use isokern::{Error, Reason, Result};

use super::kernels::store_at;
use super::refused;

/// Faults with a message that shows `label`, which must lie past the end of the buffer.
fn spoil(queue: &impl Queue, label: usize, buffer: &mut DeviceSlice<u32>) -> Result<()> {
    store_at::launch(queue, Grid::new(1, 1), label, buffer)
}

/// The index in each of an error's faults.
fn labels_in(error: &Error) -> Vec<usize> {
    let label = |message: &str| message.strip_prefix("index ")?.split(' ').next()?.parse().ok();
    error.faults().iter().map(|fault| label(&fault.message).unwrap_or_else(|| panic!("{fault}"))).collect()
}

#[track_caller]
fn labels<T: Debug>(result: Result<T>) -> Vec<usize> {
    labels_in(&refused(result, Reason::KernelFault))
}

fn on_another_thread<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}

/// The labels of the faults that mark a buffer: those that a new thread gets for reading it.
fn marks<T: DeviceType>(buffer: &DeviceSlice<T>) -> Vec<usize> {
    on_another_thread(|| buffer.to_vec().map_or_else(|error| labels_in(&error), |_| Vec::new()))
}

/// What [`marks`] gives for sound data.
const NONE: [usize; 0] = [];

/// Faults with the index that it reads, if that is past the end.
#[kernel]
fn store_where_told(index: &[u32], output: &mut Global<u32>) {
    output[index[0] as usize] = 1;
}
