//! Evaluates expressions and statements.

use super::closure::Closure;
use super::state::{Expander, Flow, Local, Stop};
use super::value::{Place, Value};
use crate::ir::Scalar;
use crate::syntax::{BindingMode, Expr, Fact, FactId, Pattern, PointerKind, Statement, Type};

impl Expander {
    pub fn value(&mut self, expr: &'static Expr) -> Flow<Value> {
        self.require_room()?;
        match expr {
            Expr::Local(_) | Expr::Constant(_) | Expr::Field(..) | Expr::Index { .. } | Expr::Deref(_) => {
                let place = self.place(expr, false)?;
                self.read(place)
            }
            Expr::Literal(value, typing) => self.typed_literal(*value, *typing, &Type::Scalar(Scalar::U64)),
            Expr::Borrow { place, is_mutable } => {
                let place = self.place(place, *is_mutable)?;
                let kind = if *is_mutable { PointerKind::MutableReference } else { PointerKind::Reference };
                self.reference(kind, place)
            }
            Expr::Coerce(value, ty) => {
                let (value, ty) = (self.value(value)?, self.type_fact(*ty));
                self.coerce(value, &ty)
            }
            Expr::Cast(value, ty) => {
                let (value, ty) = (self.value(value)?, self.type_fact(*ty));
                self.cast(value, &ty)
            }
            Expr::Assign { place, value } => {
                let value = self.value(value)?;
                self.assign(place, value).map(|()| Value::unit())
            }
            Expr::Update { place, value, operation, are_primitive, line } => {
                self.update(place, value, *operation, *are_primitive, *line)
            }
            Expr::Operator { operation, operands, line } => self.operator_site(*operation, operands, *line),
            Expr::And(..) | Expr::Or(..) | Expr::Let(..) => self.condition(expr).map(Value::Scalar),
            Expr::Call { callee, arguments, line } => self.call_site(*callee, None, arguments, *line),
            Expr::Qualified(qualifier, call) => {
                self.require_own_function(qualifier, call).and_then(|()| self.value(call))
            }
            Expr::Method { callee, name, receiver, arguments, numbers, operator, line } => {
                self.require_own_method(*callee, name, numbers, *line)?;
                if operator.is_some_and(|fact| matches!(self.fact(fact), Fact::Holds(true))) {
                    self.require_before_operator(*callee, name, *line)?;
                }
                // The receiver's `Deref` may fault.
                self.at(*line);
                let receiver = self.receiver(receiver, *callee, name)?;
                self.call_site(*callee, Some(receiver), arguments, *line)
            }
            Expr::CallClosure { closure, arguments } => {
                let (closure, arguments) = (self.value(closure)?, self.values(arguments)?);
                self.call_closure(&closure, arguments)
            }
            Expr::Construct { ty, name, fields, rest } => self.construct(*ty, name, fields, *rest),
            Expr::Tuple(fields) => self.values(fields).map(|fields| self.tuple(fields)),
            Expr::Array(elements, ty) => {
                let (elements, ty) = (self.values(elements)?, self.type_fact(*ty));
                self.coerce(Value::Parts(ty.clone(), elements), &ty)
            }
            Expr::Repeat(element, ty) => {
                let (element, ty) = (self.value(element)?, self.type_fact(*ty));
                let element = self.coerce(element, ty.element().expect("it is an array"))?;
                self.array(ty, &mut |_, _| Ok(element.clone()))
            }
            Expr::Range { start, end, is_inclusive } => {
                let start = start.map(|start| self.value(start)).transpose()?;
                let end = end.map(|end| self.value(end)).transpose()?;
                let [from, to] = [&start, &end].map(|end| end.as_ref().map(|end| self.type_of(end)));
                Ok(Value::Parts(Type::range(from, to, *is_inclusive), start.into_iter().chain(end).collect()))
            }
            Expr::Block(statements, tail) => self.in_scope(|this| {
                statements.iter().try_for_each(|statement| this.statement(statement))?;
                this.value_or_unit(*tail)
            }),
            Expr::Labelled(label, body) => self.labelled(Some(*label), |this, _| this.value(body)),
            Expr::If { condition, then, otherwise } => self.if_else(condition, then, *otherwise),
            Expr::Match(scrutinee, arms) => self.match_arms(scrutinee, arms),
            Expr::Loop { label, body, line } => {
                self.at(*line);
                // The library's loops all end, but for those of a generator such as `repeat`.
                let is_in_library = self.frames.last().is_some_and(|frame| frame.library_call.is_some());
                self.repeatedly(Some(*label), |this, exit| {
                    this.note_if_endless(exit, !is_in_library || !this.sinks.is_empty());
                    this.value(body).map(drop)
                })
            }
            Expr::For { label, pattern, items, body, line } => {
                let items = self.value(items)?;
                self.at(*line);
                self.for_each(*label, items, pattern, body)
            }
            Expr::Unroll { label, copies, body } => {
                self.ask_to_unroll(*label, *copies);
                self.value(body)
            }
            Expr::Break(label, value) => {
                let (value, exit) = (self.value_or_unit(*value)?, self.exit_of(*label));
                self.shared.note_break(&value, exit);
                self.leave(exit, value)
            }
            Expr::Continue(label) => self.next_iteration(self.exit_of(*label)),
            Expr::Closure { parameters, body, moved, state } => {
                let frame = self.frame().clone();
                self.capture(Closure { parameters, body, frame, state, references: 0 }, moved)
            }
            Expr::Shared { ty, id, name, line } => {
                self.at(*line);
                self.shared(*ty, *id, name)
            }
            Expr::Panic { message, arguments, line } => self.panic(*message, arguments, *line),
            Expr::Print { message, arguments, destination, line } => {
                self.print(*message, arguments, *destination, *line)
            }
        }
    }

    pub fn values(&mut self, exprs: &'static [Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub fn value_or_unit(&mut self, expr: Option<&'static Expr>) -> Flow<Value> {
        expr.map_or_else(|| Ok(Value::unit()), |expr| self.value(expr))
    }

    pub fn tuple(&self, fields: Vec<Value>) -> Value {
        Value::Parts(Type::tuple(fields.iter().map(|field| self.type_of(field))), fields)
    }

    fn statement(&mut self, statement: &'static Statement) -> Flow<()> {
        match statement {
            Statement::Expr(expr) => self.in_scope(|this| this.value(expr).map(|_| Value::unit())).map(drop),
            Statement::Let { pattern, value: None, .. } => {
                self.defer(pattern);
                Ok(())
            }
            // Its temporaries end with it, unless the local may refer to them.
            Statement::Let {
                pattern: pattern @ Pattern::Bind(binding, Pattern::Wild),
                value: Some(value),
                otherwise: None,
            } if binding.mode != BindingMode::Reference => {
                let value = self.in_scope(|this| this.value(value))?;
                self.bind(pattern, Place::Value(value))
            }
            Statement::Let { pattern, value: Some(value), otherwise } => {
                let place = self.scrutinee(value)?;
                if let Some(otherwise) = otherwise {
                    let matches = self.test(pattern, &place)?;
                    self.branch(
                        matches,
                        |_| Ok(Value::unit()),
                        |this| this.value(otherwise).and(Err(Stop::Diverged)),
                    )?;
                }
                self.bind(pattern, place)
            }
        }
    }

    fn assign(&mut self, target: &'static Expr, value: Value) -> Flow<()> {
        if let Expr::Local(local) = target
            && let Local::Deferred(name) = self.frame().locals[*local]
        {
            self.shared.note_move(&value, None);
            let memory = self.spill(name, value)?;
            self.frame().locals[*local] = Local::Bound(Place::Memory(memory));
            return Ok(());
        }
        match self.place(target, true)? {
            Place::Memory(memory) => {
                self.shared.note_move(&value, Some(&memory));
                self.store(&memory, value)
            }
            Place::Value(_) => self.spill("temporary", value).map(drop),
        }
    }

    fn construct(
        &mut self,
        ty: FactId,
        name: &str,
        fields: &'static [(&'static str, Expr)],
        rest: Option<&'static Expr>,
    ) -> Flow<Value> {
        let ty = self.type_fact(ty);
        let Type::Compound(compound) = &ty else { unreachable!("only compounds are constructed") };
        let mut parts = vec![Value::Absent; compound.fields.len()];
        let own = self.fields_of(compound, name)?;
        if let Some(variant) = compound.variant(name) {
            parts[0] = Value::Scalar(variant.tag.into());
        }
        for (name, expr) in fields {
            let index =
                own.clone().find(|&i| compound.fields[i].name == *name).expect("rustc found the field");
            let value = self.value(expr)?;
            parts[index] = self.coerce(value, &compound.fields[index].ty)?;
        }
        if let Some(rest) = rest {
            let rest = self.place(rest, false)?;
            for (i, part) in parts.iter_mut().enumerate().filter(|(_, part)| matches!(part, Value::Absent)) {
                *part = self.read(self.field(&rest, i))?;
            }
        }
        Ok(Value::Parts(ty, parts))
    }
}
