//! The pure operations. [`eval`] defines them all, and runs the rare ones a lane at a time. The others are written
//! again here in a form that vectorises, and a test checks that the two agree.

use super::{Bits, Routine, array, bits_of, blend, rounds_in_hardware, routine, truth};
use crate::ir::Scalar::{Bool, F32, F64, I32, I64, U32, U64};
use crate::ir::{BinaryOp, CompareOp, Constant, Scalar, UnaryOp, eval};
use crate::lanes::code::{CHUNK, Op, Operation, Register, Sum, Width};
use crate::lanes::frame::{Frame, for_bits};

/// Runs a function of the three operands' chunks, for each chunk of the result.
#[inline(always)]
unsafe fn each_chunk<A: Copy, B: Copy, C: Copy, R>(
    op: &Op,
    frame: &Frame,
    function: impl Fn(A, B, C, usize) -> R,
) {
    let [a, b, c] = op.operands;
    // SAFETY: Each register has these chunks, and `of` picks types that are no wider than the register.
    for_bits!(chunk in frame.chunks_for(op.result) => unsafe {
        *frame.chunk(op.result, chunk) = function(*frame.chunk(a, chunk), *frame.chunk(b, chunk), *frame.chunk(c, chunk), chunk);
    });
}

/// A routine that computes each lane from those of up to three operands. Those that are not named are zeros.
macro_rules! lanewise {
    (|$a:ident: $ty:ty| $body:expr) => { lanewise!(|$a: $ty, _b: u8, _c: u8| $body) };
    (|$a:ident: $ty:ty, $b:ident: $second:ty| $body:expr) => { lanewise!(|$a: $ty, $b: $second, _c: u8| $body) };
    (|$a:ident: $ty:ty, $b:ident: $second:ty, $c:ident: $third:ty| $body:expr) => {
        routine!(each_chunk, |a: [$ty; CHUNK], b: [$second; CHUNK], c: [$third; CHUNK], _| {
            array!(lane in CHUNK => {
                let ($a, $b, $c) = (a[lane], b[lane], c[lane]);
                $body
            })
        })
    };
}

/// A routine whose result is a `Bool`.
macro_rules! test {
    (|$a:ident, $b:ident: $ty:ty| $holds:expr) => {
        routine!(each_chunk, |a: [$ty; CHUNK], b: [$ty; CHUNK], _: u8, _| {
            bits_of(array!(lane in CHUNK => {
                let ($a, $b) = (a[lane], b[lane]);
                truth($holds)
            }))
        })
    };
}

pub fn of(operation: Operation, result: Register) -> Routine {
    let vectorised = match operation {
        Operation::Unary(op, ty) => unary(op, ty),
        Operation::Binary(op, Bool) => logic(op),
        Operation::Binary(op, ty) if ty.is_float() => on_floats(op, ty),
        // One division is quicker than a chunk of them.
        Operation::Binary(BinaryOp::Div | BinaryOp::Rem, _) if result.is_uniform() => None,
        Operation::Binary(op, ty) => on_integers(op, ty),
        Operation::Compare(op, ty) => Some(compare(op, ty)),
        Operation::Cast { from, to } => cast(from, to),
        Operation::Fma(F32) if rounds_in_hardware() => {
            Some(lanewise!(|a: f32, b: f32, c: f32| a.mul_add(b, c)))
        }
        Operation::Fma(F64) if rounds_in_hardware() => {
            Some(lanewise!(|a: f64, b: f64, c: f64| a.mul_add(b, c)))
        }
        Operation::Product(sum, ty) => Some(product(sum, ty)),
        Operation::Select | Operation::Copy | Operation::CopyActive => Some(match result.width {
            Width::Bit => move_truths(operation),
            Width::Word => move_bits::<u32>(operation),
            Width::Long => move_bits::<u64>(operation),
        }),
        _ => None,
    };
    vectorised.unwrap_or(lane_by_lane)
}

fn lane_by_lane(op: &Op, frame: &Frame) {
    let evaluate = |lane| {
        let operand = |place: usize, ty| frame.get(op.operands[place], lane, ty);
        match op.operation {
            Operation::Unary(unary, ty) => eval::unary(unary, operand(0, ty)),
            Operation::Binary(binary, ty) => eval::binary(binary, operand(0, ty), operand(1, ty)),
            Operation::Cast { from, to } => eval::cast(operand(0, from), to),
            Operation::Fma(ty) => eval::fma(operand(0, ty), operand(1, ty), operand(2, ty)),
            Operation::Math(function, ty) => eval::math(function, operand(0, ty), operand(1, ty)),
            _ => Constant::from(false),
        }
    };
    if op.result.is_uniform() {
        frame.fill(op.result, 0, evaluate(0));
    } else {
        frame.active.each(|lane| frame.set(op.result, lane, evaluate(lane)));
    }
}

fn logic(op: BinaryOp) -> Option<Routine> {
    Some(match op {
        BinaryOp::And => routine!(each_chunk, |a: u32, b: u32, _: u8, _| a & b),
        BinaryOp::Or => routine!(each_chunk, |a: u32, b: u32, _: u8, _| a | b),
        BinaryOp::Xor => routine!(each_chunk, |a: u32, b: u32, _: u8, _| a ^ b),
        _ => return None,
    })
}

fn move_truths(operation: Operation) -> Routine {
    match operation {
        Operation::Select => routine!(each_chunk, |truths: u32, a: u32, b: u32, _| a & truths | b & !truths),
        Operation::Copy => routine!(each_chunk, |a: u32, _: u8, _: u8, _| a),
        _ => routine!(copy_active, |new: u32, old: u32, active| new & active | old & !active),
    }
}

fn move_bits<T: Bits>(operation: Operation) -> Routine {
    match operation {
        Operation::Select => routine!(each_chunk, |truths: u32, a, b, _| blend::<T, CHUNK>(a, b, truths)),
        Operation::Copy => routine!(each_chunk, |a: [T; CHUNK], _: u8, _: u8, _| a),
        _ => routine!(copy_active, |new, old, active| blend::<T, CHUNK>(new, old, active)),
    }
}

#[inline(always)]
unsafe fn copy_active<T: Copy>(op: &Op, frame: &Frame, blend: impl Fn(T, T, u32) -> T) {
    // SAFETY: Both registers have these chunks, of this type.
    for_bits!(chunk in frame.active.chunks => unsafe {
        let target = frame.chunk(op.result, chunk);
        *target = blend(*frame.chunk(op.operands[0], chunk), *target, frame.active.words[chunk]);
    });
}

fn unary(op: UnaryOp, ty: Scalar) -> Option<Routine> {
    macro_rules! of_type {
        ($ty:ty) => {
            match op {
                UnaryOp::Sqrt => lanewise!(|a: $ty| a.sqrt()),
                _ if !rounds_in_hardware() => return None,
                UnaryOp::Floor => lanewise!(|a: $ty| a.floor()),
                UnaryOp::Ceil => lanewise!(|a: $ty| a.ceil()),
                UnaryOp::Trunc => lanewise!(|a: $ty| a.trunc()),
                _ => lanewise!(|a: $ty| a.round_ties_even()),
            }
        };
    }
    Some(match (op, ty) {
        (_, F32) => of_type!(f32),
        (_, F64) => of_type!(f64),
        (UnaryOp::LeadingZeros, U32 | I32) => lanewise!(|a: u32| a.leading_zeros()),
        (UnaryOp::ReverseBits, U32 | I32) => lanewise!(|a: u32| a.reverse_bits()),
        (UnaryOp::CountOnes, U32 | I32) => lanewise!(|a: u32| a.count_ones()),
        (UnaryOp::CountOnes, U64 | I64) => lanewise!(|a: u64| a.count_ones()),
        _ => return None,
    })
}

fn on_floats(op: BinaryOp, ty: Scalar) -> Option<Routine> {
    macro_rules! of_type {
        ($ty:ty) => {
            match op {
                BinaryOp::Add => lanewise!(|a: $ty, b: $ty| a + b),
                BinaryOp::Sub => lanewise!(|a: $ty, b: $ty| a - b),
                BinaryOp::Mul => lanewise!(|a: $ty, b: $ty| a * b),
                BinaryOp::Div => lanewise!(|a: $ty, b: $ty| a / b),
                BinaryOp::Min => {
                    lanewise!(|a: $ty, b: $ty| if b.is_nan() | (a < b) | (a == b) & a.is_sign_negative() {
                        a
                    } else {
                        b
                    })
                }
                BinaryOp::Max => {
                    lanewise!(|a: $ty, b: $ty| if b.is_nan() | (a > b) | (a == b) & a.is_sign_positive() {
                        a
                    } else {
                        b
                    })
                }
                _ => return None,
            }
        };
    }
    Some(if ty == F32 { of_type!(f32) } else { of_type!(f64) })
}

fn product(sum: Sum, ty: Scalar) -> Routine {
    macro_rules! of_type {
        ($ty:ty) => {
            match sum {
                Sum::Plus => lanewise!(|a: $ty, b: $ty, c: $ty| a * b + c),
                Sum::Minus => lanewise!(|a: $ty, b: $ty, c: $ty| a * b - c),
                Sum::TakenFrom => lanewise!(|a: $ty, b: $ty, c: $ty| c - a * b),
            }
        };
    }
    if ty == F32 { of_type!(f32) } else { of_type!(f64) }
}

/// A quotient of two words is exact in `f64`, which unlike integer division has vector instructions.
#[inline(always)]
fn quotient(a: u32, b: u32) -> u32 {
    // SAFETY: The divisor is at least 1, so the quotient fits.
    unsafe { (f64::from(a) / f64::from(b.max(1))).to_int_unchecked() }
}

fn on_integers(op: BinaryOp, ty: Scalar) -> Option<Routine> {
    macro_rules! of_types {
        ($unsigned:ty, $signed:ty) => {
            match (op, ty.is_signed()) {
                (BinaryOp::Add, _) => lanewise!(|a: $unsigned, b: $unsigned| a.wrapping_add(b)),
                (BinaryOp::Sub, _) => lanewise!(|a: $unsigned, b: $unsigned| a.wrapping_sub(b)),
                (BinaryOp::Mul, _) => lanewise!(|a: $unsigned, b: $unsigned| a.wrapping_mul(b)),
                (BinaryOp::And, _) => lanewise!(|a: $unsigned, b: $unsigned| a & b),
                (BinaryOp::Or, _) => lanewise!(|a: $unsigned, b: $unsigned| a | b),
                (BinaryOp::Xor, _) => lanewise!(|a: $unsigned, b: $unsigned| a ^ b),
                (BinaryOp::Shl, _) => lanewise!(|a: $unsigned, b: u32| a.wrapping_shl(b)),
                (BinaryOp::Shr, false) => lanewise!(|a: $unsigned, b: u32| a.wrapping_shr(b)),
                (BinaryOp::Shr, true) => lanewise!(|a: $signed, b: u32| a.wrapping_shr(b)),
                (BinaryOp::Min, false) => lanewise!(|a: $unsigned, b: $unsigned| if a < b { a } else { b }),
                (BinaryOp::Min, true) => lanewise!(|a: $signed, b: $signed| if a < b { a } else { b }),
                (BinaryOp::Max, false) => lanewise!(|a: $unsigned, b: $unsigned| if a > b { a } else { b }),
                (BinaryOp::Max, true) => lanewise!(|a: $signed, b: $signed| if a > b { a } else { b }),
                _ => return None,
            }
        };
    }
    Some(match (op, ty) {
        (BinaryOp::MulHigh, U32) => lanewise!(|a: u32, b: u32| ((a as u64 * b as u64) >> 32) as u32),
        (BinaryOp::Div, U32) => lanewise!(|a: u32, b: u32| quotient(a, b)),
        (BinaryOp::Rem, U32) => lanewise!(|a: u32, b: u32| a.wrapping_sub(quotient(a, b).wrapping_mul(b))),
        (_, U32 | I32) => of_types!(u32, i32),
        _ => of_types!(u64, i64),
    })
}

fn compare(op: CompareOp, ty: Scalar) -> Routine {
    macro_rules! of_types {
        ($same:ty, $ordered:ty) => {
            match op {
                CompareOp::Eq => test!(|a, b: $same| a == b),
                CompareOp::Ne => test!(|a, b: $same| a != b),
                CompareOp::Lt => test!(|a, b: $ordered| a < b),
                CompareOp::Le => test!(|a, b: $ordered| a <= b),
            }
        };
    }
    match ty {
        F32 => of_types!(f32, f32),
        F64 => of_types!(f64, f64),
        U64 => of_types!(u64, u64),
        I64 => of_types!(u64, i64),
        I32 => of_types!(u32, i32),
        _ => of_types!(u32, u32),
    }
}

fn cast(from: Scalar, to: Scalar) -> Option<Routine> {
    /// `as` would convert one lane at a time.
    macro_rules! saturating {
        ($from:ty, $to:ty) => {
            lanewise!(|a: $from| {
                let (least, limit) = (<$to>::MIN as $from, (<$to>::MAX / 2 + 1) as $from * 2.0);
                let within = if (a > least) & (a < limit) { a } else { 0.0 };
                // SAFETY: It is in range. `routine!` has this in an unsafe block.
                let converted: $to = within.to_int_unchecked();
                if a >= limit {
                    <$to>::MAX
                } else if a <= least {
                    <$to>::MIN
                } else {
                    converted
                }
            })
        };
    }
    Some(match (from, to) {
        (U32, U64) => lanewise!(|a: u32| a as u64),
        (I32, U64) => lanewise!(|a: i32| a as u64),
        (U64, U32) => lanewise!(|a: u64| a as u32),
        (U32, F32) => lanewise!(|a: u32| a as f32),
        (I32, F32) => lanewise!(|a: i32| a as f32),
        (U64, F32) => lanewise!(|a: u64| a as f32),
        (F64, F32) => lanewise!(|a: f64| a as f32),
        (U32, F64) => lanewise!(|a: u32| a as f64),
        (I32, F64) => lanewise!(|a: i32| a as f64),
        (U64, F64) => lanewise!(|a: u64| a as f64),
        (F32, F64) => lanewise!(|a: f32| a as f64),
        (F32, U32) => saturating!(f32, u32),
        (F32, I32) => saturating!(f32, i32),
        (F32, U64) => saturating!(f32, u64),
        (F64, U32) => saturating!(f64, u32),
        (F64, I32) => saturating!(f64, i32),
        _ => return None,
    })
}
