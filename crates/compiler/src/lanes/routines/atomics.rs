//! Atomics, a lane at a time, from the lowest up.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::Routine;
use crate::ir::Scalar::{F32, I32, U32};
use crate::ir::{AtomicOp, Constant, Scalar, eval};
use crate::lanes::code::{Access, Op, Operation, Register};
use crate::lanes::frame::Frame;

pub fn of(op: AtomicOp, access: Access, index: Register) -> Routine {
    /// The commonest get a copy in which the operation and the type are constants.
    macro_rules! copy_for {
        ($($op:ident $ty:ident),*) => {
            match (op, access.ty) {
                // SAFETY: Whoever calls a routine vouches for the addresses.
                $((AtomicOp::$op, $ty) => |op, frame| unsafe { each_lane(op, frame, AtomicOp::$op, $ty) },)*
                _ => any,
            }
        };
    }
    if op == AtomicOp::Add && access.ty.is_integer() && index.is_uniform() {
        return add_together;
    }
    copy_for!(Add U32, Add I32, Add F32, Min U32, Min I32, Max U32, Max I32, Load U32, CompareExchange U32)
}

fn parts(op: &Op) -> (AtomicOp, Access) {
    let Operation::Atomic(atomic, access) = op.operation else { unreachable!("an atomic") };
    (atomic, access)
}

#[inline(always)]
fn place(op: &Op, frame: &Frame, access: Access, lane: usize) -> *mut u8 {
    let index = frame.get(op.operands[0], lane, op.operands[0].width.unsigned()).bits;
    let byte = index.wrapping_mul(access.stride).wrapping_add(access.offset);
    frame.regions[access.region.0 as usize].start.wrapping_add(byte as usize)
}

unsafe fn any(op: &Op, frame: &Frame) {
    let (atomic, access) = parts(op);
    // SAFETY: The caller's promise.
    unsafe { each_lane(op, frame, atomic, access.ty) }
}

#[inline(always)]
unsafe fn each_lane(op: &Op, frame: &Frame, atomic: AtomicOp, ty: Scalar) {
    let (_, access) = parts(op);
    frame.active.each(
        #[inline(always)]
        |lane| {
            let operands =
                [frame.get(op.operands[1], lane, ty).bits, frame.get(op.operands[2], lane, ty).bits];
            // SAFETY: It is the address of an active lane.
            let old =
                unsafe { update(place(op, frame, access, lane), access.is_private, atomic, ty, operands) };
            frame.set(op.result, lane, old);
        },
    );
}

/// All lanes add to one counter, as in appending, so one atomic serves them all.
unsafe fn add_together(op: &Op, frame: &Frame) {
    let (_, access @ Access { ty, .. }) = parts(op);
    let (addend, mut total) = (|lane| frame.get(op.operands[1], lane, ty).bits, 0_u64);
    frame.active.each(|lane| total = total.wrapping_add(addend(lane)));
    // SAFETY: It is the address of every active lane.
    let mut sum =
        unsafe { update(place(op, frame, access, 0), access.is_private, AtomicOp::Add, ty, [total, 0]).bits };
    frame.active.each(|lane| {
        let own = addend(lane);
        frame.set(op.result, lane, Constant::new(ty, sum));
        sum = sum.wrapping_add(own);
    });
}

/// Returns the earlier value. `place` must hold an aligned scalar of 4 or 8 bytes.
#[inline(always)]
unsafe fn update(place: *mut u8, is_private: bool, op: AtomicOp, ty: Scalar, operands: [u64; 2]) -> Constant {
    macro_rules! of_size {
        ($word:ty, $atomic:ty) => {{
            #[inline(always)]
            fn change(old: $word, op: AtomicOp, ty: Scalar, operands: [u64; 2]) -> Option<$word> {
                eval::atomic(op, Constant::new(ty, old.into()), operands).map(|new| new as $word)
            }
            // SAFETY: The caller's promise. Other workers reach it only through atomics.
            let atomic = unsafe { <$atomic>::from_ptr(place.cast()) };
            let old = atomic.load(Relaxed);
            match change(old, op, ty, operands) {
                None => old,
                Some(new) if is_private || op == AtomicOp::Store => {
                    atomic.store(new, Relaxed);
                    old
                }
                Some(_) if op == AtomicOp::Add && ty.is_integer() => {
                    atomic.fetch_add(operands[0] as $word, Relaxed)
                }
                Some(_) => atomic
                    .fetch_update(Relaxed, Relaxed, |old| change(old, op, ty, operands))
                    .unwrap_or_else(|old| old),
            }
        }};
    }
    Constant::new(ty, if ty.size() == 8 { of_size!(u64, AtomicU64) } else { of_size!(u32, AtomicU32).into() })
}
