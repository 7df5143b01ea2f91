//! `isokern completions`

use anyhow::Result;
use clap_complete::Shell;

use crate::output;

/// Print a script that completes the commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  isokern completions bash > ~/.local/share/bash-completion/completions/isokern
  isokern completions zsh > ~/.zfunc/_isokern
  isokern completions fish > ~/.config/fish/completions/isokern.fish")]
pub struct Arguments {
    /// The shell that will read it
    shell: Shell,
}

pub fn run(arguments: &Arguments, mut command: clap::Command) -> Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "isokern", &mut script);
    output::print(&String::from_utf8(script)?)
}
