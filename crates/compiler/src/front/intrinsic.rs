//! The operations that the kernel library is built from.

use super::Hardware;
use super::place::Bounds;
use super::state::{Expander, Flow};
use super::value::{Memory, Place, Sharing, Value};
use crate::ir::{
    AtomicOp, BinaryOp, Builtin, CompareOp, Event, Expr, MathFn, MathMode, Operand, Scalar, Statement, WarpOp,
};
use crate::syntax::{Index, Intrinsic, PointerKind, Query, Type};

impl Query {
    /// The answer for a target.
    #[inline]
    pub fn answer(self, math: MathMode, hardware: Hardware) -> bool {
        use MathFn::{Acos, Asin, Atan, Cos, Exp, Exp2, Ln, Log2, Sin, Tan};
        match (self, math) {
            (Self::HasFunction(MathFn::Fmod, _), _) => hardware.has_math_library,
            (Self::HasFunction(..), MathMode::Strict) => false,
            (
                Self::HasFunction(Sin | Cos | Tan | Asin | Acos | Atan | Exp | Exp2 | Ln | Log2, Scalar::F32),
                MathMode::Fast,
            ) => true,
            (Self::HasFunction(..), _) => hardware.has_math_library,
            (Self::Fuses, _) => hardware.fuses || math == MathMode::Fast,
            (Self::FmaFlushes(ty), _) => hardware.fma_flushes.contains(&ty) && math != MathMode::Fast,
            (Self::ReducesAngles, _) => hardware.reduces_angles || math == MathMode::Fast,
            (Self::IsStrict, _) => math == MathMode::Strict,
        }
    }
}

impl Expander {
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, mut arguments: Vec<Value>) -> Flow<Value> {
        match intrinsic {
            Intrinsic::Barrier(scope) => {
                self.require_inlining()?;
                let site = self.meeting_site();
                self.ir.push(Statement::Barrier(scope, site));
                Ok(Value::unit())
            }
            Intrinsic::Fence => {
                let site = self.site();
                self.ir.push(Statement::Fence(site));
                Ok(Value::unit())
            }
            Intrinsic::InheritOverflowChecks => {
                let frame = self.frame();
                frame.checks_overflow = frame.caller_checks_overflow;
                Ok(Value::unit())
            }
            Intrinsic::Address => self.address(arguments.remove(0)),
            Intrinsic::Atomic(op) => self.atomic(op, arguments),
            Intrinsic::Warp(WarpOp::Shuffle) => {
                self.require_inlining()?;
                let source = self.scalar(arguments.remove(1))?;
                self.shuffle(arguments.remove(0), source)
            }
            Intrinsic::Uniform(scope) => Ok(self.uniform(scope, arguments.remove(0))),
            Intrinsic::Read => {
                self.deref(Place::Value(arguments.remove(0))).and_then(|place| self.read(place))
            }
            Intrinsic::Branch => {
                let Value::Parts(Type::Compound(option), mut parts) = arguments.remove(0) else {
                    unreachable!("only an `Option` has this method")
                };
                parts.insert(1, Value::unit());
                Ok(Value::Parts(Type::result(Type::tuple([]), option.fields[1].ty.clone()), parts))
            }
            Intrinsic::Length => Ok(self.pointee(arguments.remove(0))?.length().into()),
            Intrinsic::Element => {
                let (index, elements) =
                    (self.scalar(arguments.remove(1))?, self.pointee(arguments.remove(0))?);
                if self.options.diagnose {
                    let name =
                        elements.address.known_region().map_or("slice", |region| self.ir.kernel[region].name);
                    let holds = self.ir.compare(CompareOp::Lt, index, elements.length());
                    self.check(holds, Event::IndexOutOfBounds { name }, vec![index, elements.length()])?;
                }
                Ok(self.borrow(PointerKind::Reference, elements.element(index)))
            }
            Intrinsic::Contains => {
                let range = self.deref_fully(Place::Value(arguments.remove(0)))?;
                let bounds = Bounds::of(&self.read(range)?).expect("only ranges have `contains`");
                self.contains(bounds, arguments.remove(0)).map(Value::Scalar)
            }
            Intrinsic::Bound { is_end } => {
                let range = self.deref_fully(Place::Value(arguments.remove(0)))?;
                let bounds = Bounds::of(&self.read(range)?).expect("only ranges have bounds");
                let bound = if is_end { bounds.end } else { bounds.start };
                self.reference(PointerKind::Reference, Place::Value(bound.expect("`a..=b` has both")))
            }
            Intrinsic::Flatten => {
                let rows = self.pointee(arguments.remove(0))?;
                let first = rows.element(0_u64.into());
                let length = self.ir.binary(BinaryOp::Mul, rows.length(), first.length());
                Ok(Value::Pointer(PointerKind::Reference, first.elements(0_u64.into(), length)))
            }
            Intrinsic::View => {
                let cells = Place::Memory(self.pointee(arguments.remove(0))?);
                let array = self.in_memory(self.field(&cells, 0))?;
                let (ty, length) = (Type::View(array.element_type()), Some(array.length()));
                Ok(Value::Pointer(
                    PointerKind::Reference,
                    Memory { ty, length, sharing: Sharing::ByHandle, ..array },
                ))
            }
            Intrinsic::Adapter(adapter) => self.adapt(adapter, arguments),
            Intrinsic::Emit => self.emit(arguments.remove(0)),
            Intrinsic::Count => self.items_left(arguments.remove(0)).map(Value::Scalar),
            Intrinsic::Remainder => self.remainder(arguments.remove(0)),
            _ => {
                let operands =
                    arguments.into_iter().map(|argument| self.scalar(argument)).collect::<Flow<_>>()?;
                self.scalar_intrinsic(intrinsic, operands).map(Value::Scalar)
            }
        }
    }

    /// An end of a range, as a `Bound` of the type `ty`.
    pub fn bound(&mut self, range: Value, ty: &Type, is_end: bool) -> Flow<Value> {
        let range = self.deref_fully(Place::Value(range)).and_then(|place| self.read(place))?;
        let Some(bounds) = Bounds::of(&range) else {
            return self.refuse_host_impl("`RangeBounds`", &self.type_of(&range));
        };
        let mut parts = vec![Value::Scalar(2_u32.into()), Value::Absent, Value::Absent];
        if let Some(end) = if is_end { bounds.end } else { bounds.start } {
            let variant = u32::from(is_end && !bounds.is_inclusive);
            let end = self.deref_fully(Place::Value(end))?;
            parts[0] = Value::Scalar(variant.into());
            parts[1 + variant as usize] = self.reference(PointerKind::Reference, end)?;
        }
        Ok(Value::Parts(ty.clone(), parts))
    }

    fn pointee(&mut self, pointer: Value) -> Flow<Memory> {
        self.deref_fully(Place::Value(pointer)).and_then(|place| self.in_memory(place))
    }

    fn scalar_intrinsic(&mut self, intrinsic: Intrinsic, x: Vec<Operand>) -> Flow<Operand> {
        Ok(match intrinsic {
            Intrinsic::Unary(op) => self.ir.unary(op, x[0]),
            Intrinsic::Binary(op) => self.ir.binary(op, x[0], x[1]),
            Intrinsic::Fma => self.ir.compute(self.ir.type_of(x[0]), Expr::Fma(x[0], x[1], x[2])),
            Intrinsic::Math(function) => {
                let is_binary =
                    matches!(function, MathFn::Atan2 | MathFn::Powf | MathFn::Hypot | MathFn::Fmod);
                self.ir.compute(
                    self.ir.type_of(x[0]),
                    Expr::Math(function, x[..=usize::from(is_binary)].to_vec()),
                )
            }
            Intrinsic::Bitcast(ty) => self.ir.bitcast(x[0], ty),
            Intrinsic::Index(index) => self.thread_index(index, x[0]),
            Intrinsic::Builtin(builtin) => {
                self.sees_block_width = true;
                self.builtin(builtin)
            }
            Intrinsic::Query(query) => query.answer(self.options.math, self.options.hardware).into(),
            Intrinsic::AllAttend(scope) => self.ir.compute(Scalar::Bool, Expr::AllAttend(scope)),
            Intrinsic::Warp(op) => {
                self.require_inlining()?;
                let site = self.meeting_site();
                self.ir.compute(Scalar::U64, Expr::Warp(op, x, site))
            }
            other => unreachable!("{other:?} takes more than scalars"),
        })
    }

    fn builtin(&mut self, builtin: Builtin) -> Operand {
        self.operators.1 |= self.operators.0 > 0;
        let value = self.ir.compute(Scalar::U32, Expr::Builtin(builtin));
        self.ir.cast(value, Scalar::U64)
    }

    /// As in OpenCL, an axis past the third has one thread in one block.
    fn thread_index(&mut self, index: Index, axis: Operand) -> Operand {
        let is_size = matches!(index, Index::GlobalSize | Index::NumGroups | Index::LocalSize);
        (0..3_u8).fold(u64::from(is_size).into(), |others, candidate| {
            let is_chosen = self.ir.compare(CompareOp::Eq, axis, u64::from(candidate).into());
            if is_chosen == false.into() {
                return others;
            }
            let value = self.index_on_axis(index, candidate);
            self.ir.select(is_chosen, value, others)
        })
    }

    fn index_on_axis(&mut self, index: Index, axis: u8) -> Operand {
        self.sees_block_width |= axis == 0 && !matches!(index, Index::GlobalId | Index::GlobalSize);
        let blocks = match index {
            Index::LocalId => return self.builtin(Builtin::LocalId(axis)),
            Index::LocalSize => return self.builtin(Builtin::LocalSize(axis)),
            Index::GroupId => return self.builtin(Builtin::GroupId(axis)),
            Index::NumGroups => return self.builtin(Builtin::NumGroups(axis)),
            Index::GlobalId => self.builtin(Builtin::GroupId(axis)),
            Index::GlobalSize => self.builtin(Builtin::NumGroups(axis)),
        };
        let size = self.builtin(Builtin::LocalSize(axis));
        let threads = self.ir.binary(BinaryOp::Mul, blocks, size);
        let within = if matches!(index, Index::GlobalId) {
            self.builtin(Builtin::LocalId(axis))
        } else {
            0_u64.into()
        };
        self.ir.binary(BinaryOp::Add, threads, within)
    }

    fn atomic(&mut self, op: AtomicOp, mut arguments: Vec<Value>) -> Flow<Value> {
        let target = self.pointee(arguments.remove(0))?;
        let operands = arguments.into_iter().map(|argument| self.scalar(argument)).collect::<Flow<_>>()?;
        let earlier = self.access_atomic(op, &target, operands);
        Ok(if op == AtomicOp::Store { Value::unit() } else { earlier.into() })
    }
}
