//! `isokern emit`

use anyhow::{Result, bail};
use isokern::{Kernel, Target};

use crate::output;

/// Print what a typical launch of a bundled kernel runs; no device is needed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  isokern emit --list
  isokern emit stream/f32/triad --target cuda
  isokern emit cluster/density --target cuda --arch sm_90")]
pub struct Arguments {
    /// A name that --list gives, or an end of one that no other has
    #[arg(required_unless_present = "list", requires = "target")]
    kernel: Option<String>,
    /// The language: cuda, hip or wgsl
    #[arg(long)]
    target: Option<Target>,
    /// Compile it for an architecture such as sm_90 or gfx942, and show its registers and spills
    #[arg(long)]
    arch: Option<String>,
    /// Print only the source, in the form that suits any launch and keeps every check
    #[arg(long, conflicts_with = "arch")]
    general: bool,
    /// List the bundled kernels, one name a line
    #[arg(long, conflicts_with_all = ["kernel", "target", "arch", "general"])]
    list: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let text = match (&arguments.kernel, arguments.target) {
        (Some(name), Some(target)) if arguments.general => find(name)?.emit(target)?,
        (Some(name), Some(target)) => find(name)?.inspect(target, arguments.arch.as_deref())?.to_string(),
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
