//! What the backends that run generated source share: a kernel's compiled forms.

pub(super) mod disk_cache;
mod listing;
mod origins;
mod recipe;

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use isokern_compiler::back::{self, Coarsening, Dispatch, Target, WIDEST_ACCESS};
use isokern_compiler::front::{Fixed, Hardware, Options};
use isokern_compiler::ir::{MathMode, Signature};
use isokern_compiler::passes::{Selector, Variant};

use super::inspect::describe;
use super::{Launch, Program, ProgramOptions, Serial, Span, compile_stage, set_words};
use crate::base::environment::forced_coarsening;
use crate::base::log::{self, Topic};
use crate::base::{Lock, OnceMap};
use crate::{DeviceInfo, Inspection, Kernel, Result};
pub(super) use listing::Listing;
use origins::ModuleId;
pub(super) use origins::decode;
use recipe::Recipe;

/// A kernel whose launches keep needing new variants gets the general one after so many.
const MAX_VARIANTS: usize = 8;

/// A smaller launch is over too soon to repay a compilation for its sizes.
const THREADS_FOR_FIXED_SIZES: u64 = 1 << 16;

/// Opening a device has refused a bad value.
static FORCED_COARSENING: LazyLock<Option<u32>> = LazyLock::new(|| forced_coarsening().unwrap_or_default());

/// A kernel for one device. `M` is a backend's compiled form of it.
pub(super) struct Generated<M> {
    name: &'static str,
    device: &'static DeviceInfo,
    recipe: Arc<Recipe>,
    /// Each module has its own block size in place of this one's.
    target: Target,
    modules: OnceMap<Key, Module<M>>,
    variants: Lock<Vec<Variant>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    variant: Variant,
    block: [u32; 3],
    min_blocks: Option<u32>,
    aligned: bool,
    coarsening: Option<Coarsening>,
    dispatch: Dispatch,
}

/// One variant at one block size.
pub(super) struct Module<M> {
    id: ModuleId,
    /// Without its text.
    pub listing: Listing,
    pub compiled: M,
}

impl<M: Send + Sync> Generated<M> {
    pub fn new(
        kernel: Kernel,
        fixed: &[Fixed],
        options: ProgramOptions,
        hardware: Hardware,
        target: Target,
        device: &'static DeviceInfo,
    ) -> Result<Self> {
        let options = Options { math: options.math, hardware, ..Options::default() };
        let recipe = compile_stage(kernel.name(), || {
            Recipe::new(kernel.outline(fixed, options)?, options.math, target.warp_size)
        })?;
        Ok(Self {
            name: kernel.name(),
            device,
            recipe: Arc::new(recipe),
            target,
            modules: OnceMap::new(),
            variants: Lock::default(),
        })
    }

    pub fn math(&self) -> MathMode {
        self.recipe.math
    }

    /// The module for a launch, whose argument block must be complete but for the serial and the
    /// module's id. This fills in the id, and leaves the blocks that are to be launched.
    pub fn module(
        &self,
        launch: &mut Launch<'_>,
        dispatch: Dispatch,
        compile: impl FnOnce(&Listing) -> Result<M>,
    ) -> Result<&Module<M>> {
        let key @ Key { variant, coarsening, .. } = self.key(launch, dispatch);
        let module = self.modules.get(&key).unwrap_or_else(|| {
            let key = Key { variant: self.admit(variant), ..key };
            self.modules.get_or_make(key, || self.build(key, compile))
        })?;
        set_words(launch.arguments, Signature::PROGRAM_ID, &[module.id.0]);
        if let Some(Coarsening { axis, .. }) = coarsening {
            let groups = &mut launch.groups[usize::from(axis)];
            *groups = groups.div_ceil(module.listing.coarsening);
        }
        Ok(module)
    }

    /// What [`Generated::module`] would compile for a launch.
    pub fn inspect(&self, launch: &Launch<'_>, dispatch: Dispatch) -> Result<Inspection> {
        let key = self.key(launch, dispatch);
        let (variant, target) = (self.admit(key.variant), self.target(key));
        compile_stage(self.name, || describe(self.name, self.recipe.specialise(variant, key.block)?, &target))
    }

    #[inline]
    fn key(&self, launch: &Launch<'_>, dispatch: Dispatch) -> Key {
        let threads =
            launch.groups.into_iter().chain(launch.block).map(u64::from).fold(1, u64::saturating_mul);
        let is_large = threads >= THREADS_FOR_FIXED_SIZES || *FORCED_COARSENING > Some(1);
        let select = if is_large { Selector::variant_with_sizes } else { Selector::variant };
        let variant = select(&self.recipe.selector, launch.groups, launch.block, launch.arguments);
        let coarsening = Coarsening::of(launch.groups, launch.block, *FORCED_COARSENING);
        let is_aligned =
            |span: &Span<'_>| span.address().unwrap_or(span.offset).is_multiple_of(WIDEST_ACCESS);
        let aligned = launch.buffers.iter().all(is_aligned);
        Key { variant, block: launch.block, min_blocks: launch.min_blocks, aligned, coarsening, dispatch }
    }

    fn target(&self, Key { block, min_blocks, aligned, coarsening, dispatch, .. }: Key) -> Target {
        Target { block, min_blocks, aligned, coarsening, dispatch, ..self.target }
    }

    fn admit(&self, variant: Variant) -> Variant {
        let mut variants = self.variants.lock();
        if variants.contains(&variant.without_sizes()) {
            return variant;
        }
        if variants.len() < MAX_VARIANTS {
            variants.push(variant.without_sizes());
            return variant;
        }
        drop(variants);
        log::event(Topic::COMPILE_DISPATCH, &self.device.id, Some(self.name), |line| {
            line.field("message", format_args!("the general form runs, after {MAX_VARIANTS} variants"));
        });
        Variant::GENERAL
    }

    fn build(&self, key: Key, compile: impl FnOnce(&Listing) -> Result<M>) -> Result<Module<M>> {
        let start = Instant::now();
        let target = self.target(key);
        let specialise = move || self.recipe.specialise(key.variant, key.block);
        let entry = self.recipe.key_with((key.variant, target));
        let (mut listing, sites) = compile_stage(self.name, || Listing::of(entry, specialise, &target))?;
        log::event(Topic::COMPILE_PROFILE, &self.device.id, Some(self.name), |line| {
            line.field("stage", "source").field("cache", if sites.is_some() { "miss" } else { "hit" });
            line.field("coarsening", listing.coarsening)
                .field("bytes", listing.text.len())
                .time(start.elapsed());
        });
        // Padding and the generator's own variables add to what the kernel declares.
        self.device.check_shared_bytes(self.name, listing.shared_bytes.into())?;
        let compiled = compile(&listing)?;
        listing.text = String::new();

        let (name, recipe) = (self.name, self.recipe.clone());
        let regenerate = move || {
            compile_stage(name, || {
                Ok(back::generate(recipe.specialise(key.variant, key.block)?, &target)?.sites)
            })
        };
        let sites = Box::new(move || sites.or_else(|| regenerate().ok()).unwrap_or_default());
        Ok(Module { id: ModuleId::new(name, sites), listing, compiled })
    }
}

impl<M: Send + Sync + 'static> Program for Generated<M> {
    fn signature(&self) -> &Signature {
        &self.recipe.signature
    }

    fn shared_bytes(&self) -> u64 {
        self.recipe.shared_bytes
    }

    fn is_from_cache(&self) -> bool {
        self.recipe.is_from_cache
    }
}

/// Calls `dispatch` with the argument block and the blocks of each part of a grid. A part has at most `most` on each
/// axis.
#[inline]
pub(super) fn in_parts(
    launch: &mut Launch<'_>,
    most: [u32; 3],
    mut dispatch: impl FnMut(&mut [u8], [u32; 3]) -> Result<()>,
) -> Result<()> {
    let groups = launch.groups;
    // The loops below would cost an ordinary launch several divisions.
    if (0..3).all(|axis| (1..=most[axis]).contains(&groups[axis])) {
        return dispatch(launch.arguments, groups);
    }
    let starts = |axis: usize| (0..groups[axis]).step_by(most[axis] as usize);
    for z in starts(2) {
        for y in starts(1) {
            for first in starts(0).map(|x| [x, y, z]) {
                set_words(launch.arguments, Signature::FIRST_GROUP, &first);
                dispatch(launch.arguments, [0, 1, 2].map(|axis| most[axis].min(groups[axis] - first[axis])))?;
            }
        }
    }
    Ok(())
}

/// Writes a launch's serial into its argument block.
pub(super) fn stamp(arguments: &mut [u8], serial: Serial) {
    set_words(arguments, Signature::LAUNCH_SERIAL, &[serial.0]);
}
