//! A kernel between its outline and its source. It is expanded and optimised only if the disk cache lacks
//! something.

use std::sync::LazyLock;

use isokern_compiler::Error;
use isokern_compiler::front::Outline;
use isokern_compiler::ir::{Kernel, MathMode, Need, Signature};
use isokern_compiler::passes::{self, Plan, Selector, Variant};

use super::disk_cache::{self, Key};
use crate::backend::shared_bytes;

type Optimise = Box<dyn FnOnce() -> Result<Plan, Error> + Send>;

pub(super) struct Recipe {
    pub signature: Signature,
    pub math: MathMode,
    pub selector: Selector,
    pub shared_bytes: u64,
    /// Of the outline, which holds whatever the host has computed for the kernel, and of the summary,
    /// which gives each variant its meaning.
    key: Option<Key>,
    pub is_from_cache: bool,
    plan: LazyLock<Result<Plan, Error>, Optimise>,
}

/// What a launch needs of a plan.
fn summarise(plan: &Plan) -> Result<Vec<u8>, Error> {
    let needs = Vec::from_iter(plan.kernel().signature.arguments.iter().map(|argument| argument.need));
    serde_json::to_vec(&(plan.selector(), shared_bytes(plan.kernel()), needs)).map_err(unreadable)
}

fn read(summary: &[u8]) -> Result<(Selector, u64, Vec<Need>), Error> {
    serde_json::from_slice(summary).map_err(unreadable)
}

fn unreadable(error: serde_json::Error) -> Error {
    Error::Internal(format!("in the summary of a plan: {error}"))
}

impl Recipe {
    pub fn new(outline: Outline, math: MathMode, warp_size: u32) -> Result<Self, Error> {
        let key = Key::in_this_build(&(&outline, warp_size));
        let plan = move |outline: Outline| {
            Ok(passes::optimise(passes::with_warp_size(outline.expand()?.kernel, warp_size)))
        };
        let stored = key.and_then(disk_cache::load);
        let is_from_cache = stored.is_some();
        let (summary, signature, optimise): (_, _, Optimise) = match stored {
            Some(summary) => {
                let signature = outline.signature(&read(&summary)?.2);
                (summary.clone(), signature, Box::new(move || confirm(plan(outline)?, &summary, key)))
            }
            None => {
                let plan = plan(outline)?;
                let summary = summarise(&plan)?;
                key.inspect(|&key| disk_cache::store(key, &summary));
                (summary, plan.kernel().signature.clone(), Box::new(|| Ok(plan)))
            }
        };
        let (selector, shared_bytes, _) = read(&summary)?;
        Ok(Self {
            signature,
            math,
            selector,
            shared_bytes,
            key: key.and_then(|key| Key::in_this_build(&(key, &summary))),
            is_from_cache,
            plan: LazyLock::new(optimise),
        })
    }

    /// The key of something that follows from the kernel and from `rest`.
    pub fn key_with(&self, rest: impl std::hash::Hash) -> Option<Key> {
        Key::in_this_build(&(self.key?, rest))
    }

    pub fn specialise(&self, variant: Variant, block: [u32; 3]) -> Result<Kernel, Error> {
        Ok(self.plan.as_ref().map_err(Clone::clone)?.specialise(variant, block))
    }
}

/// A variant that another plan's selector has picked would lose checks that it needs.
fn confirm(plan: Plan, stored: &[u8], key: Option<Key>) -> Result<Plan, Error> {
    let summary = summarise(&plan)?;
    if summary != stored {
        key.inspect(|&key| disk_cache::store(key, &summary));
        return Err(Error::Internal("the disk cache held another plan for it, and has been mended".into()));
    }
    Ok(plan)
}
