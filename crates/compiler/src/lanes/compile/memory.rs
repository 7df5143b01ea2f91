//! Compiles loads, stores and atomics.

use super::Compiler;
use super::arithmetic::Value;
use crate::ir::{Address, AtomicOp, BinaryOp, Constant, Kernel, Operand, RegionId, Scalar, Space, gcd};
use crate::lanes::code::{Access, CHUNK, Input, Layout, Operation, Register, Width};

/// Shared regions start at cache lines.
const SHARED_ALIGNMENT: u64 = 64;

pub fn layout(kernel: &Kernel) -> Layout {
    let (mut shared_bytes, mut local_bytes) = (0, 0);
    let starts = kernel.regions.iter().map(|region| {
        let (end, alignment) = match region.space {
            Space::Shared => (&mut shared_bytes, SHARED_ALIGNMENT),
            Space::Local => (&mut local_bytes, 8),
            _ => return 0,
        };
        std::mem::replace(end, (*end + region.size).next_multiple_of(alignment))
    });
    // Where variants share bytes, one lane's narrow scalar would lie inside another's wide one.
    let has_overlay =
        kernel.regions.iter().any(|it| it.space == Space::Local && it.shape.overlay_word().is_some());
    let interleaved = if has_overlay { 1 } else { CHUNK };
    Layout { interleaved, starts: starts.collect(), shared_bytes, local_bytes }
}

/// A number that counts strides of so many bytes.
struct Term {
    index: Value,
    ty: Scalar,
    stride: u64,
}

impl Compiler<'_> {
    /// Where a region of local memory starts in a thread's, as a `U32`.
    pub(super) fn start_of_local(&mut self, region: RegionId) -> Register {
        let lent = self.frame().and_then(|frame| frame.lent.iter().flatten().find(|(id, _)| *id == region));
        match lent {
            Some(&(_, start)) => start,
            None => self.b.constant((self.layout.starts[region.0 as usize] as u32).into()),
        }
    }

    /// Makes one index of all the terms of an address.
    fn locate(&mut self, address: &Address, ty: Scalar) -> (Access, Value) {
        let region = address.known_region().expect("the kernel is simplified");
        let (space, mut offset) = (&self.kernel[region].space, address.offset);
        let mut terms = Vec::from_iter(address.terms.iter().map(|term| Term {
            index: self.operand(term.index),
            ty: self.body.type_of(term.index),
            stride: term.stride,
        }));
        let mut bytes = self.kernel[region].size;
        if matches!(space, Space::Local | Space::Lent) {
            bytes = self.layout.local_bytes * (self.team.chunks() * CHUNK) as u64;
            terms.push(Term { index: self.start_of_local(region).into(), ty: Scalar::U32, stride: 1 });
            terms.iter_mut().for_each(|term| term.stride *= self.layout.interleaved as u64);
            offset = offset.wrapping_mul(self.layout.interleaved as u64);
            let own = self.b.input(Input::LocalStart(ty.size()), Width::Long);
            terms.push(Term { index: own.into(), ty: Scalar::U64, stride: ty.size() });
        }
        let is_small = match space {
            Space::Buffer(_) => terms.iter().all(|term| term.ty == Scalar::U32),
            _ => bytes < 1 << 31,
        };
        let index_type = if is_small { Scalar::U32 } else { Scalar::U64 };
        let stride = terms.iter().map(|term| term.stride).fold(0, gcd);
        let parts = Vec::from_iter(terms.into_iter().map(|term| {
            let index = self.b.cast(term.index, term.ty, index_type);
            if term.stride == stride {
                return index;
            }
            let factor = self.b.constant(Constant::new(index_type, term.stride / stride));
            self.b.scale(BinaryOp::Mul, index, factor)
        }));
        let index = parts.into_iter().reduce(|a, b| self.b.add(a, b)).unwrap_or_else(|| self.b.zero().into());
        let is_private = matches!(space, Space::Shared | Space::Local | Space::Lent);
        (Access { region, ty, stride, offset, is_private }, index)
    }

    fn operands_for(&mut self, index: Value) -> [Register; 3] {
        let zero = self.b.zero();
        match index.varying {
            Some(varying) => [
                index.uniform.unwrap_or(zero),
                varying,
                self.b.compute(Operation::Pattern, Width::Bit, &[varying]),
            ],
            None => [zero, self.b.whole(index), zero],
        }
    }

    pub(super) fn load(&mut self, address: &Address, ty: Scalar) -> Value {
        let (access, index) = self.locate(address, ty);
        let (operands, bits) = (self.operands_for(index), ty.unsigned());
        let loaded = self.b.load(access, Width::of(bits), index.varying.is_none(), operands);
        self.b.bitcast(loaded.into(), bits, ty)
    }

    pub(super) fn store(&mut self, address: &Address, value: Operand) {
        let (ty, value) = (self.body.type_of(value), self.operand(value));
        let value = if ty == Scalar::Bool { self.b.cast(value, ty, Scalar::U8) } else { value };
        let (value, (access, index)) = (self.b.whole(value), self.locate(address, ty));
        let operands = self.operands_for(index);
        self.b.push(Operation::Store(access), value, &operands);
    }

    /// Only one worker runs a block, so an atomic load or store of its shared memory is a plain one.
    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        address: &Address,
        operands: &[Operand],
        ty: Scalar,
    ) -> Value {
        let is_shared = address.known_region().is_some_and(|it| self.kernel[it].space == Space::Shared);
        match op {
            AtomicOp::Load if is_shared => self.load(address, ty),
            AtomicOp::Store if is_shared => {
                self.store(address, operands[0]);
                self.b.constant(Constant::new(ty, 0)).into()
            }
            _ => {
                let (access, index) = self.locate(address, ty);
                let mut registers = vec![self.b.whole(index)];
                registers.extend(operands.iter().map(|&it| self.register(it)));
                self.b.perform(Operation::Atomic(op, access), Width::of(ty), false, &registers).into()
            }
        }
    }
}
