//! `panic!` and `println!`: a thread sends the scalars of its arguments, and the host formats them.

use super::state::{Expander, Flow, Stop};
use super::value::{Place, Value};
use crate::ir::{
    self, BinaryOp, Builtin, CompareOp, Constant, Event, Message, Operand, RegionId, Scalar, Space, Statement,
};
use crate::syntax::{Destination, Expr, Fact, FactId, Type};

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
        destination: Destination,
        line: u32,
    ) -> Flow<Value> {
        let (message, mut arguments) = self.message(message, arguments, line)?;
        let event = if destination == Destination::Warp {
            self.needs_interpreter = true;
            let (lane, moment) = (self.lane(), self.moment());
            arguments = [&lane, moment.as_slice(), &arguments].concat();
            Event::WarpLine { message, moment_words: moment.len() }
        } else {
            Event::Line { message, is_error: destination == Destination::Error }
        };
        let site = self.site_of(event);
        self.ir.push(Statement::Print { arguments, site });
        Ok(Value::unit())
    }

    /// The rank of the warp's first thread, the thread's lane, and the width.
    fn lane(&mut self) -> [Operand; 3] {
        let builtin = |this: &mut Self, builtin| this.ir.compute(Scalar::U32, ir::Expr::Builtin(builtin));
        let rank = [2, 1, 0].into_iter().fold(0_u32.into(), |rank, axis| {
            let (size, id) = (builtin(self, Builtin::LocalSize(axis)), builtin(self, Builtin::LocalId(axis)));
            let rows = self.ir.binary(BinaryOp::Mul, rank, size);
            self.ir.binary(BinaryOp::Add, rows, id)
        });
        let width = builtin(self, Builtin::WarpSize);
        let lane = self.ir.binary(BinaryOp::Rem, rank, width);
        [self.ir.binary(BinaryOp::Sub, rank, lane), lane, width]
    }

    /// `{:p}`
    pub fn address(&mut self, reference: Value) -> Flow<Value> {
        let Value::Pointer(_, memory) = reference else { return self.refuse("a closure has no address") };
        self.needs_interpreter = true;
        let mut space = 0_u32.into();
        for id in 0..self.ir.kernel.regions.len() as u32 {
            let number = match self.ir.kernel[RegionId(id)].space {
                Space::Local => continue,
                Space::Buffer(_) => 1_u32,
                Space::Shared => 2,
                Space::Arguments | Space::Table(_) => 3,
            };
            let is_it = self.ir.compare(CompareOp::Eq, memory.address.region, id.into());
            space = self.ir.select(is_it, number.into(), space);
        }
        let offset = self.offset_in_units(&memory.address, 1);
        Ok(self.tuple(vec![space.into(), offset.into()]))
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
