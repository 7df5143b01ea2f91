//! `panic!` and `println!`: a thread sends the scalars of its arguments, and the host formats them.

use std::sync::Arc;

use super::state::{Expander, Flow, Stop};
use super::value::Value;
use crate::ir::{
    self, BinaryOp, Builtin, CompareOp, Event, Message, Operand, RegionId, Scalar, Space, Statement,
};
use crate::syntax::{Destination, Expr, Fact, FactId, Type};

const LOST_MESSAGE: &str = "a panic whose message found no room, since so much was printed before it";

/// A format, with its values and their types.
struct Formatted {
    message: Message,
    values: Vec<(Value, Type)>,
}

impl Formatted {
    fn has_slice(&self) -> bool {
        self.values.iter().any(|(_, ty)| super::flatten::has_slice(ty))
    }
}

impl Expander {
    pub fn panic(&mut self, message: FactId, arguments: &'static [Expr], line: u32) -> Flow<Value> {
        let formatted = self.formatted(message, arguments, line)?;
        let (message, arguments) = if formatted.has_slice() {
            // The first argument says whether the attachment has arrived.
            self.attach(&[true.into()], &formatted.values, Event::Attachment)?;
            let render = move |arguments: &[u64]| match arguments {
                [1, scalars @ ..] => formatted.message.0(scalars),
                _ => LOST_MESSAGE.into(),
            };
            (Message(Arc::new(render)), vec![false.into()])
        } else {
            (formatted.message, self.scalars(&[], &formatted.values)?)
        };
        self.check(false.into(), Event::Panic(message), arguments).and(Err(Stop::Diverged))
    }

    pub fn print(
        &mut self,
        message: FactId,
        arguments: &'static [Expr],
        destination: Destination,
        line: u32,
    ) -> Flow<Value> {
        let formatted = self.formatted(message, arguments, line)?;
        let message = formatted.message.clone();
        let (event, leading) = if destination == Destination::Warp {
            self.require_inlining()?;
            self.needs_ir = true;
            let (lane, moment) = (self.lane(), self.moment());
            (Event::WarpLine { message, moment_words: moment.len() }, [&lane, moment.as_slice()].concat())
        } else {
            (Event::Line { message, is_error: destination == Destination::Error }, Vec::new())
        };
        if formatted.has_slice() {
            self.attach(&leading, &formatted.values, Event::LongLine(Box::new(event)))?;
        } else {
            let (arguments, site) = (self.scalars(&leading, &formatted.values)?, self.site_of(event));
            self.ir.push(Statement::Print { arguments, site });
        }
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
        self.require_inlining()?;
        self.needs_ir = true;
        let mut space = 0_u32.into();
        for id in 0..self.ir.kernel.regions.len() as u32 {
            let number = match self.ir.kernel[RegionId(id)].space {
                Space::Local | Space::Lent => continue,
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

    fn formatted(&mut self, message: FactId, arguments: &'static [Expr], line: u32) -> Flow<Formatted> {
        let Fact::Message(message, pairs) = self.fact(message) else {
            unreachable!("a format has a message")
        };
        let values = self.values(arguments)?;
        self.at(line);
        // The types come as `(A, (B, ()))`.
        let part = |pair: &Type, part: usize| match pair {
            Type::Compound(pair) => pair.fields.get(part).map(|field| field.ty.clone()),
            _ => None,
        };
        let types =
            std::iter::successors(Some(pairs), |pair| part(pair, 1)).filter_map(|pair| part(&pair, 0));
        Ok(Formatted { message, values: values.into_iter().zip(types).collect() })
    }
}
