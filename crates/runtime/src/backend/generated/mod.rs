//! What the backends that run generated source share: a kernel's compiled forms, and the way from
//! a record back to its source line.

pub(super) mod disk_cache;
mod listing;
mod recipe;

use std::sync::LazyLock;
use std::time::Instant;

use isokern_compiler::back::{self, Coarsening, Target, WIDEST_ACCESS, records};
use isokern_compiler::front::{Hardware, Options};
use isokern_compiler::ir::{MathMode, Signature, Site};
use isokern_compiler::passes::Variant;

use super::{Launch, Program, ProgramOptions, Report, Serial, Span, compile_stage, set_words};
use crate::base::environment::forced_coarsening;
use crate::base::log::{self, Topic};
use crate::base::{Lock, OnceMap};
use crate::{DeviceInfo, Kernel, Result};
pub(super) use listing::Listing;
use recipe::Recipe;

/// A kernel whose launches keep needing new variants gets the general one after so many.
const MAX_VARIANTS: usize = 8;

/// Opening a device has refused a bad value.
static FORCED_COARSENING: LazyLock<Option<u32>> = LazyLock::new(|| forced_coarsening().unwrap_or_default());

/// A kernel for one device. `M` is a backend's compiled form of it.
pub(super) struct Generated<M: 'static> {
    name: &'static str,
    device: &'static DeviceInfo,
    recipe: Recipe,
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
}

/// One variant at one block size.
pub(super) struct Module<M> {
    /// Unique in the process.
    pub id: u32,
    /// Without its text.
    pub listing: Listing,
    pub compiled: M,
}

/// The way back from a module's records. The disk cache cannot hold sites, so they are generated
/// again if a record ever needs them.
struct Origin {
    kernel: &'static str,
    sites: LazyLock<Vec<Site>, Box<dyn FnOnce() -> Vec<Site> + Send>>,
}

/// By module id.
static ORIGINS: Lock<Vec<&'static Origin>> = Lock::new(Vec::new());

impl<M: Send + Sync> Generated<M> {
    pub fn new(
        kernel: Kernel,
        options: ProgramOptions,
        hardware: Hardware,
        target: Target,
        device: &'static DeviceInfo,
    ) -> Result<Self> {
        let options = Options { math: options.math, hardware, ..Options::default() };
        let recipe = compile_stage(kernel.name(), || {
            Recipe::new(kernel.outline(options)?, options.math, target.warp_size)
        })?;
        Ok(Self {
            name: kernel.name(),
            device,
            recipe,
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
        &'static self,
        launch: &mut Launch<'_>,
        compile: impl FnOnce(&Listing) -> Result<M>,
    ) -> Result<&'static Module<M>> {
        let variant = self.recipe.selector.variant(launch.groups, launch.block, launch.arguments);
        let coarsening = Coarsening::of(launch.groups, launch.block, *FORCED_COARSENING);
        let is_aligned =
            |span: &Span<'_>| span.address().unwrap_or(span.offset).is_multiple_of(WIDEST_ACCESS);
        let aligned = launch.buffers.iter().all(is_aligned);
        let key = Key { variant, block: launch.block, min_blocks: launch.min_blocks, aligned, coarsening };
        let module = self.modules.get(&key).unwrap_or_else(|| {
            let key = Key { variant: self.admit(variant), ..key };
            self.modules.get_or_make(key, || self.build(key, compile))
        })?;
        set_words(launch.arguments, Signature::PROGRAM_ID, &[module.id]);
        if let Some(Coarsening { axis, .. }) = coarsening {
            let groups = &mut launch.groups[usize::from(axis)];
            *groups = groups.div_ceil(module.listing.coarsening);
        }
        Ok(module)
    }

    fn admit(&self, variant: Variant) -> Variant {
        let mut variants = self.variants.lock();
        if variants.contains(&variant) {
            return variant;
        }
        if variants.len() < MAX_VARIANTS {
            variants.push(variant);
            return variant;
        }
        drop(variants);
        log::event(Topic::COMPILE_DISPATCH, &self.device.id, Some(self.name), |line| {
            line.field("message", format_args!("the general form runs, after {MAX_VARIANTS} variants"));
        });
        Variant::GENERAL
    }

    fn build(&'static self, key: Key, compile: impl FnOnce(&Listing) -> Result<M>) -> Result<Module<M>> {
        let start = Instant::now();
        let Key { block, min_blocks, aligned, coarsening, .. } = key;
        let target = Target { block, min_blocks, aligned, coarsening, ..self.target };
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

        let regenerate =
            move || compile_stage(self.name, || Ok(back::generate(specialise()?, &target)?.sites));
        let sites = Box::new(move || sites.or_else(|| regenerate().ok()).unwrap_or_default());
        let mut origins = ORIGINS.lock();
        origins.push(Box::leak(Box::new(Origin { kernel: self.name, sites: LazyLock::new(sites) })));
        Ok(Module { id: origins.len() as u32 - 1, listing, compiled })
    }
}

impl<M: Send + Sync> Program for Generated<M> {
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

/// Writes a launch's serial into its argument block.
pub(super) fn stamp(arguments: &mut [u8], serial: Serial) {
    set_words(arguments, Signature::LAUNCH_SERIAL, &[serial.0]);
}

/// The reports in a stream's records.
pub(super) fn decode(contents: &records::Contents) -> Vec<Report> {
    let origin = |id: u32| ORIGINS.lock().get(id as usize).copied();
    let outcomes = contents.decode(|id| Some(&origin(id)?.sites[..]));
    let report = |(records::Launch { serial, program }, outcome)| {
        Some(Report { kernel: origin(program)?.kernel, serial: Serial(serial), outcome })
    };
    outcomes.into_iter().filter_map(report).collect()
}
