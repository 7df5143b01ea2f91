//! `device_trace!` with the variable that turns it on, and `warp_println!`.

use std::sync::LazyLock;

use crate::base::refuse;
use crate::library::block;
use crate::{Result, device, get_group_id, get_num_groups};

/// Prints from one thread, if `ISOKERN_TRACE` is at least the level, a constant from 1 up.
///
/// ```
/// # use isokern::prelude::*;
/// #[kernel]
/// fn halve(x: &mut Global<f32>) {
///     let i = get_global_id(0);
///     device_trace!(1, "before: {}", x[i]);
///     x[i] /= 2.0;
///     device_trace!(2, block = 3, thread = 17, "after: {}", x[i]);
/// }
/// ```
///
/// The thread is the first of the first block, unless the macro names another by their ranks.
/// `ISOKERN_TRACE=2,block=5,thread=all` overrides both. A trace that is off leaves nothing in the
/// generated source, and its arguments are not evaluated. Outside a launch it prints nothing.
#[macro_export]
macro_rules! device_trace {
    ($level:expr, block = $block:expr, $($rest:tt)*) => {{
        let _ = || -> usize { $block };
        $crate::device_trace!($level, $($rest)*)
    }};
    ($level:expr, thread = $thread:expr, $($rest:tt)*) => {{
        let _ = || -> usize { $thread };
        $crate::device_trace!($level, $($rest)*)
    }};
    ($level:expr, $($format:tt)*) => {
        if false {
            let _: u32 = $level;
            ::std::println!($($format)*);
        }
    };
}

/// Which blocks, or which threads, print.
#[device]
#[derive(Clone, Copy, Default)]
pub enum Choice {
    #[default]
    AsWritten,
    All,
    Only(usize),
}

#[device]
#[derive(Clone, Copy, Default)]
pub struct Settings {
    level: u32,
    block: Choice,
    thread: Choice,
}

/// Kernels are compiled once in a process, so the variable is read once too.
static SETTINGS: LazyLock<Result<Settings>> =
    LazyLock::new(|| parse(&std::env::var("ISOKERN_TRACE").unwrap_or_default()));

fn parse(text: &str) -> Result<Settings> {
    let choice =
        |value: &str| if value == "all" { Some(Choice::All) } else { value.parse().ok().map(Choice::Only) };
    let mut settings = Settings::default();
    for setting in text.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
        let understood = match setting.split_once('=').unwrap_or(("level", setting)) {
            ("level", level) => level.parse().ok().map(|level| settings.level = level),
            ("block", value) => choice(value).map(|block| settings.block = block),
            ("thread", value) => choice(value).map(|thread| settings.thread = thread),
            _ => None,
        };
        if understood.is_none() {
            refuse!(
                InvalidSetting,
                "ISOKERN_TRACE holds `{setting}`; write it as `2` or `2,block=5,thread=all`"
            );
        }
    }
    Ok(settings)
}

/// Reports a variable that is not understood.
pub(crate) fn validate() -> Result<()> {
    SETTINGS.clone().map(drop)
}

#[inline]
pub fn settings() -> Settings {
    SETTINGS.as_ref().copied().unwrap_or_default()
}

#[inline]
pub fn is_on(level: u32) -> bool {
    settings().level >= level.max(1)
}

#[device(__builtin)]
fn chooses(choice: Choice, as_written: usize, rank: usize) -> bool {
    match choice {
        Choice::AsWritten => rank == as_written,
        Choice::All => true,
        Choice::Only(chosen) => rank == chosen,
    }
}

/// The ranks of the block and the thread, if this thread is to print.
#[device(__builtin)]
pub fn chosen(settings: Settings, block: usize, thread: usize) -> Option<(usize, usize)> {
    let block_rank =
        (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    (chooses(settings.block, block, block_rank) && chooses(settings.thread, thread, block::rank()))
        .then_some((block_rank, block::rank()))
}

/// Prints one line for a warp, with each argument lane by lane: `x = [1,2,_,4]`.
///
/// `_` stands for a lane that is not executing. It takes what `println!` takes. On the host there
/// is one lane.
#[macro_export]
macro_rules! warp_println {
    ($($format:tt)*) => {
        ::std::println!($($format)*)
    };
}
