//! Inlines calls of functions and closures.

use std::rc::Rc;

use super::state::{Expander, Flow, Frame};
use super::value::{Place, Value};
use crate::ir::Operand;
use crate::syntax::{
    Adapter, Describe, Expr, Fact, FactId, Intrinsic, Operator, Pattern, PointerKind, Twin, Type,
};

const MAX_CALL_DEPTH: usize = 2048;

/// Whether the method of `Iterator` with this name takes `&mut self`. The library's twins do not say, since a type
/// parameter that stands for an iterator has no description.
fn advances(name: &str) -> bool {
    matches!(
        name,
        "next" | "next_back" | "nth" | "nth_back" | "by_ref" | "find" | "rfind" | "find_map" | "position"
    ) || matches!(name, "rposition" | "any" | "all" | "try_fold" | "try_for_each")
}

impl Expander {
    pub fn call_site(
        &mut self,
        callee: FactId,
        receiver: Option<Value>,
        arguments: &'static [Expr],
        line: u32,
    ) -> Flow<Value> {
        let describe = self.callee_fact(callee);
        let mut values = Vec::from_iter(receiver);
        for argument in arguments {
            values.push(match (argument, values.first()) {
                (&Expr::Literal(literal, typing), Some(receiver)) => {
                    self.typed_literal(literal, typing, &self.type_of(receiver))?
                }
                _ => self.value(argument)?,
            });
        }
        self.at(line);
        self.call(describe, values)
    }

    /// The type of a function's first parameter and its name in Rust, if the function has a body.
    pub fn first_parameter(&mut self, callee: Describe) -> Option<(Type, &'static str)> {
        match &*self.twin(callee) {
            Twin::Function(function, facts, _) => match &facts[function.parameters.first()?.1] {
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
        let twin = self.twin(callee);
        let expected = match &*twin {
            Twin::Intrinsic(
                Intrinsic::Read
                | Intrinsic::Length
                | Intrinsic::Element
                | Intrinsic::Flatten
                | Intrinsic::View
                | Intrinsic::Atomic(_)
                | Intrinsic::Adapter(Adapter::Iter),
            ) => {
                let is_mutable = name.ends_with("_mut");
                let place = self.place(receiver, is_mutable)?;
                let place = self.deref_until(place, is_mutable, Some(name), |_| false)?;
                return Ok(Value::Pointer(PointerKind::Reference, self.in_memory(place)?));
            }
            Twin::Intrinsic(Intrinsic::Bitcast(_)) => {
                let place = self.place(receiver, false)?;
                return self
                    .deref_until(place, false, Some(name), |_| false)
                    .and_then(|place| self.read(place));
            }
            Twin::Clone(ty, _) => Type::Pointer(PointerKind::Reference, ty.clone().into()),
            Twin::Operator(Operator::Assign(_), _) => {
                let place = self.place(receiver, true)?;
                let place = self.deref_fully(place)?;
                return self.reference(PointerKind::MutableReference, place);
            }
            Twin::Operator(Operator::Method(_), overloads) if let [overload] = &overloads[..] => {
                self.first_parameter(overload.describe).map_or(Type::Opaque, |(ty, _)| ty)
            }
            _ => self.first_parameter(callee).map_or(Type::Opaque, |(ty, _)| ty),
        };
        let is_mutable = matches!(expected, Type::Pointer(PointerKind::MutableReference, _));
        let is_of_library = !matches!(*twin, Twin::Function(function, ..) if !function.is_builtin);
        match self.place(receiver, is_mutable || is_of_library && advances(name))? {
            // The library's methods leave a temporary iterator behind, so it need not remember its position.
            Place::Value(iterator @ Value::Sequence(_)) if is_of_library => Ok(iterator),
            place if is_of_library && advances(name) && matches!(expected, Type::Opaque) => {
                let place = self.deref_fully(place)?;
                self.reference(PointerKind::MutableReference, place)
            }
            place => {
                let place = self.deref_coercion(place, &expected, Some(name))?;
                self.adjust(place, &expected)
            }
        }
    }

    pub fn call(&mut self, describe: Describe, arguments: Vec<Value>) -> Flow<Value> {
        let twin = self.twin(describe);
        let watched = self.watched_operands(&twin, &arguments);
        self.watching_for_nan(&watched, |this| this.expand_call(twin, arguments))
    }

    fn expand_call(&mut self, twin: Rc<Twin>, arguments: Vec<Value>) -> Flow<Value> {
        match &*twin {
            Twin::Function(function, ..) => {
                let constant =
                    |it: &Value| if let Value::Scalar(Operand::Constant(it)) = it { Some(*it) } else { None };
                let constants = Some(arguments.iter().map(constant).collect());
                let mut direct_callers = self.frames.iter().rev().take_while(|it| it.constants.is_some());
                if direct_callers.any(|it| Rc::ptr_eq(&it.twin, &twin) && it.constants == constants) {
                    return self.refuse(format!(
                        "`{}` is recursive, and no constant argument bounds its depth: add one, or use a loop",
                        function.name
                    ));
                }
                let frame = Frame { constants, ..Frame::new(function, twin.clone(), self.frames.last()) };
                self.call_or_inline(frame, arguments)
            }
            Twin::Intrinsic(intrinsic) => self.intrinsic(*intrinsic, arguments),
            Twin::Constant(data) => self.constant(data).and_then(|place| self.read(place)),
            Twin::Default { data, overloads, needs_ir } => {
                self.needs_ir |= needs_ir;
                self.in_operator(|this| this.default_value(data, overloads))
            }
            Twin::Clone(_, overloads) => self.cloned(arguments[0].clone(), overloads),
            Twin::Adapter(adapter, in_device_code) => {
                self.adapt_either_way(*adapter, *in_device_code, arguments)
            }
            Twin::Bound { ty, is_end } => self.bound(arguments[0].clone(), ty, *is_end),
            Twin::Transmute(ty, size) => self.transmute(arguments[0].clone(), ty, *size),
            Twin::Override(function) => {
                // The native form has the library's own.
                self.needs_ir = true;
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
        frame: Frame,
        parameters: &'static [(Pattern, FactId)],
        arguments: Vec<Value>,
        body: &'static Expr,
    ) -> Flow<Value> {
        if self.frames.len() >= MAX_CALL_DEPTH {
            return self.refuse(format!(
                "calls nest more than {MAX_CALL_DEPTH} deep; a recursion must end on a constant argument"
            ));
        }
        self.count_inlined_call()?;
        let origin = self.origin;
        self.frames.push(frame);
        let bound = parameters.iter().zip(arguments).try_for_each(|((pattern, ty), argument)| {
            let ty = self.type_fact(*ty);
            let argument = self.coerce(argument, &ty)?;
            self.bind(pattern, Place::Value(argument))
        });
        let result = bound
            .and_then(|()| self.require_own_names())
            .and_then(|()| self.in_call(|this| this.value(body)));
        self.frames.pop();
        self.origin = origin;
        result
    }
}
