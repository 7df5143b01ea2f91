//! Applies what the IR does to one scalar across a warp to a value of any type.

use super::state::{Expander, Flow};
use super::value::Value;
use crate::ir::{BinaryOp, CompareOp, Expr, Operand, Scalar, Scope, WarpOp};

impl Expander {
    /// The `value` of lane `source`.
    pub fn shuffle(&mut self, value: Value, source: Operand) -> Flow<Value> {
        match value {
            Value::Scalar(scalar) => Ok(self.shuffle_scalar(scalar, source).into()),
            Value::Parts(ty, parts) => {
                let parts = parts.into_iter().map(|part| self.shuffle(part, source));
                Ok(Value::Parts(ty, parts.collect::<Flow<_>>()?))
            }
            Value::Stored(array) => self.array(array.ty.clone(), &mut |this, i| {
                this.load(&array.element(i)).and_then(|element| this.shuffle(element, source))
            }),
            Value::Absent => Ok(Value::Absent),
            _ => self.refuse("a reference, a closure or an iterator cannot be sent to another lane"),
        }
    }

    /// The same value, with a hint on each scalar. An array is not worth the copy that it would take.
    pub fn uniform(&mut self, scope: Scope, value: Value) -> Value {
        match value {
            Value::Scalar(scalar @ Operand::Value(_)) => {
                self.ir.compute(self.ir.type_of(scalar), Expr::Uniform(scope, scalar)).into()
            }
            Value::Parts(ty, parts) => {
                Value::Parts(ty, parts.into_iter().map(|part| self.uniform(scope, part)).collect())
            }
            other => other,
        }
    }

    fn shuffle_scalar(&mut self, value: Operand, source: Operand) -> Operand {
        let ty = self.ir.type_of(value);
        if ty == Scalar::Bool {
            let word = self.shuffle_word(value, source);
            return self.ir.compare(CompareOp::Ne, word, 0_u32.into());
        }
        let bits = self.ir.bitcast(value, ty.unsigned());
        let low = self.shuffle_word(bits, source);
        let mut received = self.ir.cast(low, ty.unsigned());
        if ty.size() > Scalar::U32.size() {
            let high = self.ir.binary(BinaryOp::Shr, bits, u32::BITS.into());
            let high = self.shuffle_word(high, source);
            let high = self.ir.cast(high, Scalar::U64);
            let high = self.ir.binary(BinaryOp::Shl, high, u32::BITS.into());
            received = self.ir.binary(BinaryOp::Or, received, high);
        }
        self.ir.bitcast(received, ty)
    }

    /// Shuffles the low 32 bits of an unsigned integer or a `Bool`.
    fn shuffle_word(&mut self, value: Operand, source: Operand) -> Operand {
        let (word, site) = (self.ir.cast(value, Scalar::U32), self.meeting_site());
        self.ir.compute(Scalar::U32, Expr::Warp(WarpOp::Shuffle, vec![word, source], site))
    }
}
