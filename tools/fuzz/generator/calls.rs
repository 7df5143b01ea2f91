//! Calls of the functions that a program declares.

use super::types::Type;
use super::{Generator, on_one_line};

#[derive(Clone)]
pub enum Parameter {
    Value(Type),
    Shared(Type),
    Mutable(Type),
    Slice(Type),
    MutableSlice(Type),
    /// `[T; N]` for any `N`.
    AnyArray(Type),
    Closure(Type, Type),
}

#[derive(Clone)]
pub struct Callee {
    /// The text of a call, with `$` for each argument.
    pub template: String,
    pub parameters: Vec<Parameter>,
    pub result: Type,
    /// What the call exercises.
    pub construct: &'static str,
}

impl Generator {
    pub fn call_for(&mut self, result: &Type, depth: u32) -> Option<String> {
        let fitting: Vec<_> =
            self.callees.iter().filter(|callee| callee.result == *result).cloned().collect();
        let callee = (!fitting.is_empty()).then(|| self.random.pick(&fitting))?;
        Some(self.call(&callee, depth))
    }

    pub fn call(&mut self, callee: &Callee, depth: u32) -> String {
        self.note(callee.construct);
        let mut pieces = callee.template.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        self.scoped(|this| {
            for (parameter, piece) in callee.parameters.iter().zip(pieces) {
                let argument = this.argument(parameter, depth);
                // A receiver is borrowed by the call itself.
                let is_receiver = text.is_empty() && piece.starts_with('.');
                text += if is_receiver {
                    argument.trim_start_matches("&mut ").trim_start_matches('&')
                } else {
                    &argument
                };
                text += piece;
            }
        });
        on_one_line(&text)
    }

    /// An argument. To satisfy the borrow checker, what it borrows is hidden or made read-only for the later
    /// arguments.
    fn argument(&mut self, parameter: &Parameter, depth: u32) -> String {
        let is_mutable = matches!(parameter, Parameter::Mutable(_) | Parameter::MutableSlice(_));
        let (place, temporary) = match parameter {
            Parameter::Value(ty) => return self.expression(ty, depth),
            Parameter::AnyArray(element) => {
                let array = Type::Array(Box::new(element.clone()), 1 + self.random.below(4));
                return self.expression(&array, depth);
            }
            Parameter::Closure(from, to) => return self.pure(|this| this.closure(from, to, depth)),
            Parameter::Shared(ty) | Parameter::Mutable(ty) => {
                (self.place(is_mutable, depth, |found| found == ty), ty.clone())
            }
            Parameter::Slice(element) | Parameter::MutableSlice(element) => {
                let place = self.sequence(is_mutable, Some(element)).map(|(place, _)| place);
                (place, Type::Array(Box::new(element.clone()), 3))
            }
        };
        let text = match place {
            Some(place) => {
                if is_mutable {
                    self.scope.hide(&place.variable)
                } else {
                    self.scope.freeze(&place.variable)
                }
                place.text
            }
            None => format!("({{ {} }})", self.expression(&temporary, 0)),
        };
        format!("&{}{text}", if is_mutable { "mut " } else { "" })
    }
}
