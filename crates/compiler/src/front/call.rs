//! Inlines calls of functions and closures.

use std::rc::Rc;

use super::constant::may_have_own_default;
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
        receiver: Option<&'static Expr>,
        arguments: &'static [Expr],
        line: u32,
    ) -> Flow<Value> {
        let describe = self.callee_fact(callee);
        let mut values = Vec::with_capacity(arguments.len() + 1);
        if let Some(receiver) = receiver {
            values.push(self.receiver(receiver, describe)?);
        }
        values.extend(self.values(arguments)?);
        self.at(line);
        self.call(describe, values)
    }

    /// Through a reference, the sibling of a user's `fn abs(self)` is found before that of the number's own
    /// `abs`, which is the one that Rust calls.
    pub fn require_own_method(&mut self, call: &Expr, receiver: FactId, owners: &[&str]) -> Flow<()> {
        let (&Expr::Call { callee, line, .. }, Fact::Type(_, number)) = (call, self.fact(receiver)) else {
            unreachable!("the macro wraps a call, and records a type")
        };
        let callee = self.callee_fact(callee);
        if let Twin::Function(function, facts) = &*self.twin(callee)
            && !function.is_builtin
            && owners.contains(&number)
            && matches!(&facts[function.parameters[0].1], Fact::Type(ty, _) if ty.depth() == 0)
        {
            self.at(line);
            let name = function.name;
            return self.refuse(format!(
                "both `{number}` and a trait have `{name}`, so a kernel cannot call it through a reference: \
                 write `(*x).{name}(…)`"
            ));
        }
        Ok(())
    }

    fn receiver(&mut self, receiver: &'static Expr, callee: Describe) -> Flow<Value> {
        let expected = match &*self.twin(callee) {
            Twin::Function(function, facts) => match &facts[function.parameters[0].1] {
                Fact::Type(ty, _) => ty.clone(),
                _ => unreachable!("a parameter has a type"),
            },
            Twin::Intrinsic(
                Intrinsic::Read
                | Intrinsic::DerivedClone
                | Intrinsic::Length
                | Intrinsic::Element
                | Intrinsic::Atomic(_)
                | Intrinsic::Adapter(Adapter::Iter),
            ) => {
                let place = self.place(receiver, false)?;
                let memory = self.deref_fully(place).and_then(|place| self.in_memory(place))?;
                return Ok(Value::Pointer(PointerKind::Reference, memory));
            }
            _ => Type::Opaque,
        };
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
            Twin::Constant(data) => {
                self.may_stray |= may_have_own_default(&data.ty);
                self.constant(data).and_then(|place| self.read(place))
            }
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
        self.calls.push(id);
        let bound = parameters.iter().zip(arguments).try_for_each(|((pattern, ty), argument)| {
            let ty = self.type_fact(*ty);
            let argument = self.coerce(argument, &ty)?;
            self.clock.lending_calls += usize::from(is_lent(&argument));
            self.bind(pattern, Place::Value(argument))
        });
        let result = bound
            .and_then(|()| self.require_own_names())
            .and_then(|()| self.in_call(|this| this.value(body)));
        self.calls.pop();
        (self.frame, self.origin, self.clock.lending_calls) = (caller, origin, lending_calls);
        result
    }
}
