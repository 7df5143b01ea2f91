//! Printed lines, and the bound on their length and on that of a fault's message.

use std::fmt::{self, Write};
use std::panic;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const MAX_BYTES: usize = 4096;
pub(crate) const CUT_MARK: &str = " [cut]";

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = (MAX_BYTES + 1).saturating_sub(self.0.len());
        self.0.push_str(&text[..text.ceil_char_boundary(room)]);
        if self.0.len() > MAX_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Formats no more than it takes to know that the text will be cut, however long a slice is.
pub fn render(arguments: fmt::Arguments<'_>) -> String {
    let mut text = Bounded(String::new());
    let _ = text.write_fmt(arguments);
    text.0
}

pub(crate) fn cut(mut text: String) -> String {
    if text.len() > MAX_BYTES {
        text.truncate(text.floor_char_boundary(MAX_BYTES - CUT_MARK.len()));
        text.push_str(CUT_MARK);
    }
    text
}

/// `println!` panics on a closed pipe, and has then said so once.
pub(crate) fn print_line(text: &str, is_error: bool) {
    static IS_CLOSED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    let is_closed = &IS_CLOSED[usize::from(is_error)];
    let print = || if is_error { eprintln!("{text}") } else { println!("{text}") };
    if !is_closed.load(Relaxed) && panic::catch_unwind(print).is_err() {
        is_closed.store(true, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_between_characters() {
        let shown = |text: &str, times| cut(render(format_args!("{}", text.repeat(times))));
        assert_eq!(shown("x", MAX_BYTES), "x".repeat(MAX_BYTES));
        let line = shown("€", 2000);
        assert!(line.len() <= MAX_BYTES && line.ends_with("€ [cut]"));
    }
}
