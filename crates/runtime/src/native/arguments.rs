//! Where the arguments of a launch on the CPU are.

use std::alloc::{self, Layout};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use isokern_compiler::ir::{Constant, Need, ParameterKind, Scalar, Signature};

use crate::Result;
use crate::base::refuse;

/// That of any buffer's elements.
const ALIGNMENT: usize = 256;
/// The most bytes that stand in for a buffer whose length the kernel does not need.
const MOST_UNNEEDED_BYTES: u64 = 1 << 28;

#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// That of its parameter in the source.
    position: usize,
    pub start: *mut u8,
    pub length: usize,
}

pub(crate) struct Arguments {
    places: Vec<Place>,
    /// A copy of the argument block, aligned for every value in it.
    _values: Vec<u8>,
}

// SAFETY: Values are only read, and `Program::run` governs the accesses to buffers.
unsafe impl Sync for Arguments {}

impl Arguments {
    /// `width` is the number of threads along x.
    pub fn new(signature: &Signature, block: &[u8], buffers: &[*mut u8], width: u64) -> Result<Self> {
        let alignments = signature.parameters.iter().map(|parameter| match parameter.kind {
            ParameterKind::Value { align, .. } => align as usize,
            ParameterKind::Buffer(_) => 1,
        });
        let align = alignments.max().unwrap_or(1);
        let mut values = vec![0; block.len() + align];
        let start = values.as_ptr().addr().wrapping_neg() % align;
        values[start..][..block.len()].copy_from_slice(block);
        let (base, mut buffers) = (values.as_mut_ptr().wrapping_add(start), buffers.iter());

        let mut places = Vec::with_capacity(signature.arguments.len());
        for (argument, parameter) in signature.passed() {
            let offset = parameter.map_or(0, |it| it.offset as usize);
            let stated = || Constant::read(Scalar::U64, &block[offset..]).bits;
            let size = argument.field_element.unwrap_or(0);
            let unbound = |length: u64| zeros(length * size).map(|start| (start, length));
            let (start, length) = match (argument.need, parameter.map(|it| it.kind)) {
                // Any length would do, but the fastest loops are for threads that lie inside every buffer.
                (Need::Nothing, _) => unbound(width.min(MOST_UNNEEDED_BYTES / size.max(1)))?,
                (Need::Length, _) => unbound(stated())?,
                (_, Some(ParameterKind::Buffer(_))) => {
                    (*buffers.next().expect("each buffer parameter has a buffer"), stated())
                }
                _ => (base.wrapping_add(offset), 1),
            };
            places.push(Place { position: argument.position, start, length: length as usize });
        }
        Ok(Self { places, _values: values })
    }

    /// Those of one parameter of the source, and of all after it.
    pub fn of(&self, position: usize) -> &[Place] {
        &self.places[self.places.partition_point(|place| place.position < position)..]
    }
}

/// Stands in for a buffer that is not bound, since a reference must lead somewhere even if nothing follows it.
/// It is kept for good, and takes only addresses: its pages are never touched.
fn zeros(bytes: u64) -> Result<*mut u8> {
    static BY_SIZE: [AtomicPtr<u8>; 64] = [const { AtomicPtr::new(ptr::null_mut()) }; 64];
    let size = (bytes as usize + ALIGNMENT).next_power_of_two();
    let known = &BY_SIZE[size.ilog2() as usize];
    let mut start = known.load(SeqCst);
    if start.is_null() {
        // Aligning by hand keeps the allocator on its path of lazily zeroed pages.
        // SAFETY: The size is not zero.
        start = Layout::array::<u8>(size).map_or(start, |layout| unsafe { alloc::alloc_zeroed(layout) });
        if start.is_null() {
            refuse!(OutOfMemory, "the host's allocator has no room for {size} bytes");
        }
        known.store(start, SeqCst);
    }
    Ok(start.map_addr(|address| address.next_multiple_of(ALIGNMENT)))
}
