//! The `isokern` command.

fn main() {}
