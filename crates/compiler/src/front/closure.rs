//! Closures, and the state that a `move` closure owns.

use std::rc::Rc;

use super::state::{Expander, Flow, Frame, Local};
use super::value::{Place, Value};
use crate::syntax::{Expr, FactId, LocalId, Pattern};

#[derive(Clone)]
pub(super) struct Closure {
    pub parameters: &'static [(Pattern, FactId)],
    pub body: &'static Expr,
    pub frame: Frame,
    /// The locals that it owns and may change.
    pub state: &'static [LocalId],
    /// A closure stands for a reference to itself. This counts them, since their copies share its state.
    pub references: usize,
}

impl Closure {
    /// With one reference more, or one less.
    pub fn referred(&self, change: isize) -> Value {
        Value::Closure(Rc::new(Self {
            references: self.references.saturating_add_signed(change),
            ..self.clone()
        }))
    }
}

impl Expander {
    /// Gives the closure copies of these locals.
    pub fn capture(&mut self, mut closure: Closure, locals: &[LocalId]) -> Flow<Value> {
        for &local in locals {
            if let Local::Bound(place) = &mut closure.frame.locals[local] {
                let copy = self.read(place.clone())?;
                *place = match place {
                    Place::Memory(_) => Place::Memory(self.spill("captured", copy)?),
                    Place::Value(_) => Place::Value(copy),
                };
            }
        }
        Ok(Value::Closure(Rc::new(closure)))
    }

    /// The value, in which each closure has a state of its own.
    pub fn copy_closures(&mut self, value: Value) -> Flow<Value> {
        match value {
            Value::Closure(closure) if closure.references == 0 && !closure.state.is_empty() => {
                self.capture(Closure::clone(&closure), closure.state)
            }
            Value::Parts(ty, parts) if parts.iter().any(Value::is_opaque) => Ok(Value::Parts(
                ty,
                parts.into_iter().map(|part| self.copy_closures(part)).collect::<Flow<_>>()?,
            )),
            other => Ok(other),
        }
    }

    /// What holds a closure has no memory, so a change to its other parts would be lost.
    pub fn require_changeable(&self, value: &Value) -> Flow<()> {
        if matches!(value, Value::Parts(..)) && value.is_opaque() {
            return self.refuse("a tuple that holds a closure or an iterator cannot be `mut` in a kernel: give each part a `let`");
        }
        Ok(())
    }

    pub fn call_closure(&mut self, closure: &Value, arguments: Vec<Value>) -> Flow<Value> {
        match closure {
            Value::Closure(closure) => {
                let frame = Frame { constants: None, ..closure.frame.clone() };
                self.inline(frame, closure.parameters, arguments, closure.body)
            }
            Value::Function(function) => self.call(*function, arguments),
            _ => self.refuse("only a closure or a function can be called here"),
        }
    }
}
