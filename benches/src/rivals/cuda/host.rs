//! Drives `host.cu`, which has its own streams and memory.

use std::ffi::{c_int, c_void};

use anyhow::Result;
use isokern::Device;

use super::{Complaint, Library, outcome, source};
use crate::host::{LAUNCHES, STEPS, STREAMS, Side, Task, WEIGHT};
use crate::rivals::job::{BoxedJob, Job, OrAbsent};

#[repr(C)]
struct Settings {
    task: c_int,
    streams: c_int,
    elements_per_stream: c_int,
    launches: u32,
    weight: u32,
    steps: u32,
}

struct Functions {
    error: unsafe extern "C" fn() -> Complaint,
    open: unsafe extern "C" fn(*const Settings, *const u32) -> *mut c_void,
    run: unsafe extern "C" fn(*mut c_void),
    wait: unsafe extern "C" fn(*mut c_void),
    output: unsafe extern "C" fn(*mut c_void, *mut u32),
    close: unsafe extern "C" fn(*mut c_void),
}

pub fn side(device: &Device) -> OrAbsent<Box<dyn Side>> {
    let load = || -> Result<Box<dyn Side>> {
        let library = Library::load(source!(host), device)?;
        // SAFETY: the source defines them with these signatures.
        Ok(Box::new(unsafe {
            Functions {
                error: library.function("host_error")?,
                open: library.function("host_open")?,
                run: library.function("host_run")?,
                wait: library.function("host_wait")?,
                output: library.function("host_output")?,
                close: library.function("host_close")?,
            }
        }))
    };
    load().map_err(|error| format!("{error:#}"))
}

impl Functions {
    fn last_error(&self) -> Result<()> {
        // SAFETY: it returns null or one of the runtime's static strings.
        unsafe { outcome((self.error)()) }
    }
}

impl Side for Functions {
    fn job<'a>(&'a self, task: Task, input: &'a [u32]) -> Result<BoxedJob<'a, u32>> {
        let streams = if task == Task::Overlap { STREAMS } else { 1 };
        let settings = Settings {
            task: task as c_int,
            streams: streams.try_into()?,
            elements_per_stream: (input.len() / streams).try_into()?,
            launches: LAUNCHES,
            weight: WEIGHT,
            steps: STEPS,
        };
        // SAFETY: the input has the elements of all the streams, and outlives the job.
        let raw = unsafe { (self.open)(&settings, input.as_ptr()) };
        let job = Tasked { functions: self, raw, len: input.len() };
        self.last_error()?;
        Ok(Box::new(job))
    }
}

struct Tasked<'a> {
    functions: &'a Functions,
    raw: *mut c_void,
    len: usize,
}

impl Job<u32> for Tasked<'_> {
    fn run(&mut self) -> Result<()> {
        // SAFETY: the job is open.
        unsafe { (self.functions.run)(self.raw) };
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        // SAFETY: the job is open.
        unsafe { (self.functions.wait)(self.raw) };
        self.functions.last_error()
    }

    fn output(&mut self) -> Result<Vec<u32>> {
        let mut output = vec![0; self.len];
        // SAFETY: the job is open, and writes no more elements than its input has.
        unsafe { (self.functions.output)(self.raw, output.as_mut_ptr()) };
        self.functions.last_error().map(|()| output)
    }
}

impl Drop for Tasked<'_> {
    fn drop(&mut self) {
        // SAFETY: the job is open, and is not used again.
        unsafe { (self.functions.close)(self.raw) };
    }
}
