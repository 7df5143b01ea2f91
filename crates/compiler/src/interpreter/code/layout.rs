//! Where each region lives, and how the kernel uses it.

use std::sync::Arc;

use super::{Access, AccessKind, RegionSource};
use crate::ir::{AtomicOp, Kernel, RegionId, Shape, Space};

pub enum Storage {
    Arguments,
    Table(Arc<[u8]>),
    Buffer(usize),
    /// The block's shared region with this number.
    Shared(usize),
    /// At this byte of a thread's local memory.
    Local(usize),
    Unused,
}

/// The kinds of access that the kernel may make to a region. The sanitizer tracks only what those need.
#[derive(Clone, Copy)]
pub struct Uses {
    pub loads: bool,
    pub stores: bool,
    pub atomics: bool,
    pub atomic_stores: bool,
    /// The size of the smallest scalar.
    pub granule: usize,
}

impl Uses {
    const NONE: Self = Self { loads: false, stores: false, atomics: false, atomic_stores: false, granule: 8 };

    #[cfg(test)]
    pub const EVERY_KIND: Self = Self { loads: true, stores: true, atomics: true, granule: 1, ..Self::NONE };

    fn and(self, other: Self) -> Self {
        Self {
            loads: self.loads | other.loads,
            stores: self.stores | other.stores,
            atomics: self.atomics | other.atomics,
            atomic_stores: self.atomic_stores | other.atomic_stores,
            granule: self.granule.min(other.granule),
        }
    }
}

pub struct RegionInfo {
    pub name: &'static str,
    pub storage: Storage,
    /// In bytes; for a buffer, that of one element.
    pub size: usize,
    pub shape: Shape,
    pub uses: Uses,
}

impl RegionInfo {
    /// The scalar at byte `offset`, as the user would name it.
    pub fn describe(&self, offset: usize) -> String {
        let space = if matches!(self.storage, Storage::Shared(_)) { "shared " } else { "" };
        format!("{space}`{}{}`", self.name, self.shape.path(offset as u64))
    }
}

pub struct Layout {
    /// By `RegionId`.
    pub regions: Vec<RegionInfo>,
    /// The size of a thread's local memory.
    pub local_bytes: usize,
}

/// Gathers the accesses of a kernel.
pub struct Survey {
    known: Vec<Option<Uses>>,
    /// Accesses whose region is chosen at run time, and so may be any.
    chosen: Option<Uses>,
}

impl Survey {
    pub fn new(kernel: &Kernel) -> Self {
        Self { known: vec![None; kernel.regions.len()], chosen: None }
    }

    pub fn add(&mut self, access: &Access) {
        let uses = Uses {
            loads: access.kind == AccessKind::Load,
            stores: access.kind == AccessKind::Store,
            atomics: matches!(access.kind, AccessKind::Atomic(_)),
            atomic_stores: access.kind == AccessKind::Atomic(AtomicOp::Store),
            granule: access.ty.size() as usize,
        };
        let so_far = match access.region {
            RegionSource::Known(region) => self.known.get_mut(region.0 as usize),
            RegionSource::Chosen(_) => Some(&mut self.chosen),
        };
        if let Some(so_far) = so_far {
            *so_far = Some(so_far.unwrap_or(Uses::NONE).and(uses));
        }
    }

    /// A function may access this local. The sanitizer does not watch those, so no matter how.
    pub fn lend(&mut self, local: RegionId) {
        self.known[local.0 as usize].get_or_insert(Uses::NONE);
    }

    pub fn finish(self, kernel: &Kernel) -> Layout {
        let mut layout = Layout { regions: Vec::new(), local_bytes: 0 };
        let mut shared_count = 0;
        for (region, known) in kernel.regions.iter().zip(self.known) {
            let uses = known.into_iter().chain(self.chosen).reduce(Uses::and);
            let size = region.size as usize;
            let storage = match &region.space {
                Space::Buffer(number) => Storage::Buffer(*number as usize),
                _ if uses.is_none() => Storage::Unused,
                Space::Lent => Storage::Unused,
                Space::Arguments => Storage::Arguments,
                Space::Table(bytes) => Storage::Table(bytes.clone()),
                Space::Shared => {
                    shared_count += 1;
                    Storage::Shared(shared_count - 1)
                }
                Space::Local => {
                    layout.local_bytes += size;
                    Storage::Local(layout.local_bytes - size)
                }
            };
            layout.regions.push(RegionInfo {
                name: region.name,
                storage,
                size,
                shape: region.shape.clone(),
                uses: uses.unwrap_or(Uses::NONE),
            });
        }
        layout
    }
}
