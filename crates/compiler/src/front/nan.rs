//! Finds the operation that makes the first NaN. Those inside the library's routines do not count.

use super::state::{Expander, Flow};
use super::value::Value;
use crate::ir::{BinaryOp, CompareOp, Event, Finding, Operand};
use crate::syntax::Twin;

impl Expander {
    /// The float operands of a call, if it is an operator or a library function in the user's code.
    pub fn nan_operands(&self, callee: &Twin, arguments: &[Value]) -> Vec<Operand> {
        let is_watched = self.options.check_nan
            && self.frame.as_ref().is_some_and(|caller| !caller.function.is_builtin)
            && !matches!(callee, Twin::Function(function, _) if !function.is_builtin);
        arguments.iter().filter(|_| is_watched).filter_map(|argument| self.float(argument)).collect()
    }

    pub fn check_nan(&mut self, operands: &[Operand], result: &Value) -> Flow<()> {
        let Some(result) = self.float(result).filter(|_| !operands.is_empty()) else { return Ok(()) };
        let mut holds = self.ir.compare(CompareOp::Eq, result, result);
        for &operand in operands {
            let was_nan = self.ir.compare(CompareOp::Ne, operand, operand);
            holds = self.ir.binary(BinaryOp::Or, holds, was_nan);
        }
        self.check(
            holds,
            Event::Finding(Finding::Nan, "this operation makes the first NaN".into()),
            Vec::new(),
        )
    }

    fn float(&self, value: &Value) -> Option<Operand> {
        match *value {
            Value::Scalar(operand) if self.ir.type_of(operand).is_float() => Some(operand),
            _ => None,
        }
    }
}
