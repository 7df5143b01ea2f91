//! Inlines calls of functions and closures.

use std::rc::Rc;

use super::refusals::aliasing::is_lent;
use super::state::{Expander, Flow, Frame};
use super::value::{Place, Value};
use crate::syntax::{Adapter, Describe, Expr, Fact, FactId, Intrinsic, Pattern, PointerKind, Twin, Type};

const MAX_CALL_DEPTH: usize = 256;
/// Inlining can grow a kernel exponentially; no GPU compiler finishes one of this size.
const MAX_VALUES: usize = 4_000_000;

impl Expander {
    pub fn call_site(
        &mut self,
        callee: FactId,
        receiver: Option<Value>,
        arguments: &'static [Expr],
        line: u32,
    ) -> Flow<Value> {
        let describe = self.callee_fact(callee);
        let values = receiver.into_iter().chain(self.values(arguments)?).collect();
        self.at(line);
        self.call(describe, values)
    }

    /// The type of a function's first parameter and its name in Rust, if the function has a body.
    pub fn first_parameter(&mut self, callee: Describe) -> Option<(Type, &'static str)> {
        match &*self.twin(callee) {
            Twin::Function(function, facts) => match &facts[function.parameters.first()?.1] {
                Fact::Type(ty, name) => Some((ty.clone(), name)),
                _ => unreachable!("a parameter has a type"),
            },
            Twin::Override(function) => self.first_parameter(*function),
            _ => None,
        }
    }

    /// The receiver of the method `name`, with the references that Rust adds or removes.
    pub fn receiver(&mut self, receiver: &'static Expr, callee: FactId, name: &str) -> Flow<Value> {
        let callee = self.callee_fact(callee);
        if let Twin::Clone(_)
        | Twin::Intrinsic(
            Intrinsic::Read
            | Intrinsic::Length
            | Intrinsic::Element
            | Intrinsic::Atomic(_)
            | Intrinsic::Adapter(Adapter::Iter),
        ) = *self.twin(callee)
        {
            let place = self.place(receiver, name.ends_with("_mut"))?;
            let memory = self.deref_fully(place).and_then(|place| self.in_memory(place))?;
            return Ok(Value::Pointer(PointerKind::Reference, memory));
        }
        let expected = self.first_parameter(callee).map_or(Type::Opaque, |(ty, _)| ty);
        let place =
            self.place(receiver, matches!(expected, Type::Pointer(PointerKind::MutableReference, _)))?;
        self.adjust(place, &expected)
    }

    pub fn call(&mut self, describe: Describe, arguments: Vec<Value>) -> Flow<Value> {
        let twin = self.twin(describe);
        let watched = self.watched_operands(&twin, &arguments);
        self.watching_for_nan(&watched, |this| this.expand_call(describe, twin, arguments))
    }

    fn expand_call(&mut self, describe: Describe, twin: Rc<Twin>, arguments: Vec<Value>) -> Flow<Value> {
        match &*twin {
            Twin::Function(function, _) => {
                let mut direct_callers = self.calls.iter().rev().map_while(|call| *call);
                if direct_callers.any(|caller| caller == describe as usize) {
                    let name = function.name;
                    return self
                        .refuse(format!("`{name}` is recursive, which a kernel cannot be: use a loop"));
                }
                let frame = Frame::new(function, twin.clone(), self.frame.as_ref());
                self.inline(Some(describe as usize), frame, function.parameters, arguments, &function.body)
            }
            Twin::Intrinsic(intrinsic) => self.intrinsic(*intrinsic, arguments),
            Twin::Constant(data) => self.constant(data).and_then(|place| self.read(place)),
            Twin::Default { data, overloads, needs_interpreter } => {
                self.needs_interpreter |= needs_interpreter;
                self.in_operator(|this| this.default_value(data, overloads))
            }
            Twin::Clone(overloads) => self.cloned(arguments[0].clone(), overloads),
            Twin::Override(function) => {
                // The native form has the library's own.
                self.needs_interpreter = true;
                self.call(*function, arguments)
            }
            Twin::Refused(reason) => self.refuse(reason),
            Twin::Operator(operator, overloads) => {
                self.in_operator(|this| this.operator(operator, overloads, arguments))
            }
            Twin::OfTheHost(name) => {
                self.refuse(format!("`{name}` runs on the host only: put `#[device]` on it"))
            }
            Twin::Newtype(ty) => Ok(Value::Parts(ty.clone(), arguments)),
            Twin::FromFn(ty) => {
                self.array(ty.clone(), &mut |this, i| this.call_closure(&arguments[0], vec![i.into()]))
            }
            Twin::Subscript(..) => unreachable!("a subscript is not called"),
        }
    }

    pub fn inline(
        &mut self,
        id: Option<usize>,
        frame: Frame,
        parameters: &'static [(Pattern, FactId)],
        arguments: Vec<Value>,
        body: &'static Expr,
    ) -> Flow<Value> {
        if self.calls.len() >= MAX_CALL_DEPTH {
            return self
                .refuse(format!("calls nest more than {MAX_CALL_DEPTH} deep; a kernel cannot be recursive"));
        }
        if self.ir.kernel.values.len() > MAX_VALUES {
            return self.refuse(
                "the kernel is too large once its calls are inlined: turn repeated calls into a loop",
            );
        }
        let (caller, origin, lending_calls) =
            (self.frame.replace(frame), self.origin, self.clock.lending_calls);
        let time_of_call = self.clock.now;
        self.calls.push(id);
        let bound = parameters.iter().zip(arguments).try_for_each(|((pattern, ty), argument)| {
            let ty = self.type_fact(*ty);
            let argument = self.coerce(argument, &ty)?;
            let argument = self.passed(argument, &ty, time_of_call);
            self.clock.lending_calls += usize::from(is_lent(&argument));
            self.bind(pattern, Place::Value(argument))
        });
        let result = bound
            .and_then(|()| self.require_own_names())
            .and_then(|()| self.watching_uses(|this| this.in_call(|this| this.value(body))));
        self.calls.pop();
        (self.frame, self.origin, self.clock.lending_calls) = (caller, origin, lending_calls);
        result
    }
}
