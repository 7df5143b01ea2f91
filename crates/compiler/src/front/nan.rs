//! Finds the operation that makes the first NaN.
//!
//! An operation is an operator on floats, or a function of the library that takes scalars only. What happens inside
//! such a routine does not count. Vectors, matrices and iterators come down to these operations.

use super::state::{Expander, Flow};
use super::value::Value;
use crate::ir::{BinaryOp, CompareOp, Event, Finding, Operand};
use crate::syntax::{Intrinsic, Twin};

impl Expander {
    /// The float arguments of a call, if it is an operation to watch.
    pub fn watched_operands(&self, callee: &Twin, arguments: &[Value]) -> Vec<Operand> {
        let computes = match callee {
            Twin::Function(function, ..) => function.is_builtin,
            Twin::Intrinsic(intrinsic) => !matches!(intrinsic, Intrinsic::Warp(_)),
            _ => false,
        };
        if !(self.options.check_nan && computes) {
            return Vec::new();
        }
        let scalar =
            |argument: &Value| if let Value::Scalar(scalar) = *argument { Some(scalar) } else { None };
        self.watched_floats(&arguments.iter().map(scalar).collect::<Option<Vec<_>>>().unwrap_or_default())
    }

    /// The floats among the operands of an operation, if it is one to watch.
    pub fn watched_floats(&self, operands: &[Operand]) -> Vec<Operand> {
        let is_watching = self.options.check_nan && !self.is_in_float_routine;
        operands
            .iter()
            .copied()
            .filter(|&operand| is_watching && self.ir.type_of(operand).is_float())
            .collect()
    }

    /// Expands an operation, which faults if it gives a NaN where none of the `watched` operands is one.
    pub fn watching_for_nan(
        &mut self,
        watched: &[Operand],
        operation: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if watched.is_empty() {
            return operation(self);
        }
        self.is_in_float_routine = true;
        let result = operation(self);
        self.is_in_float_routine = false;
        let result = result?;
        self.check_nan(watched, &result).map(|()| result)
    }

    fn check_nan(&mut self, operands: &[Operand], result: &Value) -> Flow<()> {
        match *result {
            Value::Parts(_, ref parts) => parts.iter().try_for_each(|part| self.check_nan(operands, part)),
            Value::Scalar(result) if self.ir.type_of(result).is_float() => {
                let mut holds = self.ir.compare(CompareOp::Eq, result, result);
                for &operand in operands {
                    let was_nan = self.ir.compare(CompareOp::Ne, operand, operand);
                    holds = self.ir.binary(BinaryOp::Or, holds, was_nan);
                }
                let event = Event::Finding(Finding::Nan, "this operation makes the first NaN".into());
                self.check(holds, event, Vec::new())
            }
            _ => Ok(()),
        }
    }
}
