//! `panic!` and `println!`: a thread sends the scalars of its arguments, and the host formats them.

use super::state::{Expander, Flow, Stop};
use super::value::{Place, Value};
use crate::ir::{CompareOp, Constant, Event, Message, Operand, Scalar, Statement};
use crate::syntax::{Expr, Fact, FactId, Type};

/// How many scalars a value of this type sends. An enum sends those of all its variants.
fn width(ty: &Type) -> u64 {
    match ty {
        Type::Array(element, length) => width(element) * length,
        Type::Pointer(_, target) => width(target),
        Type::Compound(compound) => compound.fields.iter().map(|field| width(&field.ty)).sum(),
        _ => 1,
    }
}

fn has_slice(ty: &Type) -> bool {
    ty.holds(&|ty| match ty {
        Type::Pointer(_, target) => has_slice(target),
        _ => matches!(ty, Type::Slice(_) | Type::View(_) | Type::Atomic(_)),
    })
}

impl Expander {
    pub fn panic(&mut self, message: FactId, arguments: &'static [Expr], line: u32) -> Flow<Value> {
        let (message, arguments) = self.message(message, arguments, line)?;
        self.check(false.into(), Event::Panic(message), arguments).and(Err(Stop::Diverged))
    }

    pub fn print(
        &mut self,
        message: FactId,
        arguments: &'static [Expr],
        is_error: bool,
        line: u32,
    ) -> Flow<Value> {
        let (message, arguments) = self.message(message, arguments, line)?;
        let site = self.site_of(Event::Line { message, is_error });
        self.ir.push(Statement::Print { arguments, site });
        Ok(Value::unit())
    }

    fn message(
        &mut self,
        message: FactId,
        arguments: &'static [Expr],
        line: u32,
    ) -> Flow<(Message, Vec<Operand>)> {
        let Fact::Message(message, ty) = self.fact(message) else { unreachable!("a format has a message") };
        let values = self.values(arguments)?;
        self.at(line);
        if has_slice(&ty) {
            return self.refuse("a kernel cannot print a slice: print its elements, or an array");
        }
        let mut scalars = Vec::new();
        values.into_iter().try_for_each(|value| self.flatten(value, &mut scalars))?;
        Ok((message, scalars))
    }

    fn flatten(&mut self, value: Value, scalars: &mut Vec<Operand>) -> Flow<()> {
        match value {
            Value::Scalar(scalar) => scalars.push(scalar),
            Value::Parts(Type::Compound(compound), fields) => {
                for (i, (field, value)) in compound.fields.iter().zip(&fields).enumerate() {
                    let variant = compound.variants.iter().find(|variant| variant.fields.contains(&i));
                    match (value, variant) {
                        (Value::Absent, _) => {
                            scalars.extend((0..width(&field.ty)).map(|_| Operand::from(0_u32)))
                        }
                        (_, Some(variant)) if field.ty.holds(&|ty| matches!(ty, Type::Pointer(..))) => {
                            let tag = self.scalar(fields[0].clone())?;
                            let is_current = self.ir.compare(CompareOp::Eq, tag, variant.tag.into());
                            self.flatten_if(is_current, value.clone(), width(&field.ty), scalars)?;
                        }
                        _ => self.flatten(value.clone(), scalars)?,
                    }
                }
            }
            Value::Parts(_, elements) => {
                elements.into_iter().try_for_each(|element| self.flatten(element, scalars))?
            }
            Value::Pointer(_, memory) | Value::Stored(memory) => match memory.ty {
                Type::Array(_, length) => {
                    for i in 0..length {
                        let element = self.read(Place::Memory(memory.element(i.into())))?;
                        self.flatten(element, scalars)?;
                    }
                }
                _ => self.load(&memory).and_then(|value| self.flatten(value, scalars))?,
            },
            _ => return self.refuse("a closure or an iterator cannot be printed"),
        }
        Ok(())
    }

    /// Follows the references in a value only if `is_valid`; sends zeros otherwise.
    fn flatten_if(
        &mut self,
        is_valid: Operand,
        value: Value,
        width: u64,
        scalars: &mut Vec<Operand>,
    ) -> Flow<()> {
        let words = |this: &mut Self| {
            let mut own = Vec::new();
            this.flatten(value, &mut own)?;
            let words = own.into_iter().map(|scalar| {
                let ty = this.ir.type_of(scalar);
                let bits = if ty.is_float() { this.ir.bitcast(scalar, ty.unsigned()) } else { scalar };
                this.ir.cast(bits, Scalar::U64).into()
            });
            let words = words.collect();
            Ok(this.tuple(words))
        };
        let zero = Value::Scalar(Constant::new(Scalar::U64, 0).into());
        let words = self.branch(is_valid, words, |this| Ok(this.tuple(vec![zero; width as usize])))?;
        self.flatten(words, scalars)
    }
}
