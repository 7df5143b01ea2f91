//! Runs jobs on every core, and gives their results in the order of the jobs.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

/// Enough to keep the cores busy while one slow job holds up the results behind it.
const JOBS_PER_CORE: usize = 4;

/// The end of a queue that takes jobs.
pub struct Jobs<T>(SyncSender<Receiver<T>>);

/// The end of a queue that gives results. It ends when its [`Jobs`] is dropped.
pub struct Results<T>(Receiver<Receiver<T>>);

/// The [`Results`] have been dropped.
#[derive(Debug)]
pub struct Unwanted;

/// A queue that holds a few jobs for each core, which bounds the memory of their inputs and results.
pub fn queue<T>() -> (Jobs<T>, Results<T>) {
    let (sender, receiver) = sync_channel(JOBS_PER_CORE * rayon::current_num_threads());
    (Jobs(sender), Results(receiver))
}

impl<T: Send + 'static> Jobs<T> {
    /// Starts a job, once the queue has room for it.
    pub fn start(&self, job: impl FnOnce() -> T + Send + 'static) -> Result<(), Unwanted> {
        let (sender, receiver) = sync_channel(1);
        self.0.send(receiver).map_err(|_| Unwanted)?;
        rayon::spawn(move || _ = sender.send(job()));
        Ok(())
    }
}

impl<T> Iterator for Results<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.recv().ok()?.recv().ok()
    }
}

/// Applies `work` to each item in parallel. A separate thread pulls the items, a little ahead of the results.
///
/// That thread is never joined: it may be waiting for input that nobody will use.
pub fn map<Item: Send + 'static, T: Send + 'static>(
    mut items: impl Iterator<Item = Item> + Send + 'static,
    work: impl Fn(Item) -> T + Send + Sync + 'static,
) -> io::Result<Results<T>> {
    let ((jobs, results), work) = (queue(), Arc::new(work));
    thread::Builder::new().spawn(move || {
        items.try_for_each(|item| {
            let work = work.clone();
            jobs.start(move || work(item))
        })
    })?;
    Ok(results)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::time::Duration;

    use super::*;

    #[test]
    fn results_keep_their_order_and_the_input_is_taken_little_ahead() {
        let taken = Arc::new(AtomicUsize::new(0));
        let counter = taken.clone();
        let endless = (0..).inspect(move |_| _ = counter.fetch_add(1, SeqCst));
        let uneven = |number: usize| {
            thread::sleep(Duration::from_millis(number as u64 % 3));
            number
        };
        for (place, number) in map(endless, uneven).unwrap().take(100).enumerate() {
            assert_eq!(number, place);
            assert!(taken.load(SeqCst) <= place + 2 + JOBS_PER_CORE * rayon::current_num_threads());
        }
    }
}
