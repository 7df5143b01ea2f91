//! A progress bar on standard error, if that is a terminal.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const WIDTH: usize = 30;
const INTERVAL: Duration = Duration::from_millis(100);

pub struct Progress {
    is_shown: bool,
    drawn: Option<Instant>,
}

impl Progress {
    pub fn new(is_wanted: bool) -> Self {
        Self { is_shown: is_wanted && io::stderr().is_terminal(), drawn: None }
    }

    /// `share` goes from 0 to 1, where the input's length is known.
    pub fn show(&mut self, events: u64, share: Option<f64>) {
        if !self.is_shown || self.drawn.is_some_and(|drawn| drawn.elapsed() < INTERVAL) {
            return;
        }
        self.drawn = Some(Instant::now());
        let bar = share.map_or_else(String::new, |share| {
            format!(
                "[{:WIDTH$}] {:3.0}%  ",
                "#".repeat((share.min(1.0) * WIDTH as f64) as usize),
                100.0 * share
            )
        });
        let _ = write!(io::stderr(), "\r{bar}{events} events");
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn.is_some() {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}
