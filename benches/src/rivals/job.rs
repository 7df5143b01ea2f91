//! Work that keeps its own memory, and is timed by the host's clock.

use std::cell::{LazyCell, RefCell};
use std::rc::Rc;

use anyhow::{Result, anyhow};
use isokern_bench::Implementation;

/// A value, or the reason that a rival is absent.
pub type OrAbsent<T> = Result<T, String>;

pub trait Job<T> {
    /// Queues the work once.
    fn run(&mut self) -> Result<()>;

    fn wait(&mut self) -> Result<()>;

    /// What the work wrote.
    fn output(&mut self) -> Result<Vec<T>>;
}

pub type BoxedJob<'a, T> = Box<dyn Job<T> + 'a>;

/// The job is made at its first run, so that it costs nothing unless it is selected, and fails alone.
pub fn timed<'a, S, T: 'a>(
    name: &str,
    make: impl FnOnce() -> Result<BoxedJob<'a, T>> + 'a,
    check: impl Fn(&[T]) -> Result<()> + 'a,
) -> Implementation<'a, S> {
    let job = Rc::new(LazyCell::new(|| RefCell::new(make())));
    let call = move |method: &mut dyn FnMut(&mut BoxedJob<'a, T>) -> Result<()>| {
        method(job.borrow_mut().as_mut().map_err(|error| anyhow!("{error:#}"))?)
    };
    let (to_run, to_wait) = (call.clone(), call.clone());
    Implementation::on_host(
        name,
        move |_| to_run(&mut |job| job.run()),
        move |_| to_wait(&mut |job| job.wait()),
        move |_| call(&mut |job| check(&job.output()?)),
    )
}
