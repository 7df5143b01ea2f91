//! `isokern emit`

use anyhow::{Result, bail};
use isokern::{Kernel, Target};

use crate::output;

/// Print the source that a bundled kernel becomes; no device is needed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  isokern emit --list
  isokern emit stream/f32/triad --target cuda")]
pub struct Arguments {
    /// A name that --list gives, or an end of one that no other has
    #[arg(required_unless_present = "list", requires = "target")]
    kernel: Option<String>,
    /// The language: cuda, hip or wgsl
    #[arg(long)]
    target: Option<Target>,
    /// List the bundled kernels, one name a line
    #[arg(long, conflicts_with_all = ["kernel", "target"])]
    list: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let text = match (&arguments.kernel, arguments.target) {
        (Some(name), Some(target)) => find(name)?.emit(target)?,
        _ => isokern_kernels::bundled().into_iter().map(|(name, _)| name + "\n").collect(),
    };
    output::print(&text)
}

fn find(wanted: &str) -> Result<Kernel> {
    let end = format!("/{wanted}");
    let matches =
        isokern_kernels::bundled().into_iter().filter(|(name, _)| name == wanted || name.ends_with(&end));
    let (names, kernels): (Vec<_>, Vec<_>) = matches.unzip();
    match kernels[..] {
        [kernel] => Ok(kernel),
        [] => bail!("no bundled kernel is named {wanted:?}; `isokern emit --list` names them all"),
        _ => bail!("{wanted:?} could be {}; give the whole name", names.join(" or ")),
    }
}
