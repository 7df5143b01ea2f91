//! Progress on standard error, if that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The steps of a bar that shows a share.
const STEPS: u64 = 1000;

/// Clears itself when it is dropped.
#[derive(Clone)]
pub struct Progress(ProgressBar);

impl Progress {
    /// A spinner, which becomes a bar once [`set_share`](Self::set_share) is called.
    pub fn new(is_wanted: bool) -> Self {
        let bar = if is_wanted { ProgressBar::no_length() } else { ProgressBar::hidden() };
        Self(bar.with_style(style("{spinner} {elapsed}  {wide_msg}")).with_finish(ProgressFinish::AndClear))
    }

    /// Says what is being done. The clock runs on until the next call, however long that takes.
    pub fn announce(&self, task: &str) {
        if !self.0.is_hidden() {
            self.0.set_message(task.to_owned());
            self.0.enable_steady_tick(Duration::from_millis(250));
        }
    }

    /// Says how many events are done and, where that is known, what share of all they are.
    pub fn count_events(&self, events: u64, share: Option<f64>) {
        self.0.set_message(format!("{events} events"));
        share.inspect(|&share| self.set_share(share));
    }

    /// `share` goes from 0 to 1.
    pub fn set_share(&self, share: f64) {
        if self.0.length().is_none() {
            self.0.set_length(STEPS);
            self.0.set_style(style("[{bar:30}] {percent:>3}%  {elapsed}  {wide_msg}"));
        }
        self.0.set_position((share * STEPS as f64) as u64);
    }

    /// Takes the bar off the terminal while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }
}

fn style(template: &str) -> ProgressStyle {
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    style.progress_chars("#> ").tick_chars("|/-\\ ")
}
