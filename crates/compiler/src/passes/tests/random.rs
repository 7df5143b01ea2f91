//! Random kernels from a seed. They end, have no race, read nothing unset, and print as they go.

use super::author::{Array, Author, Launch, Local, n};
use crate::ir::{
    Access, Address, BinaryOp, Builtin, CompareOp, Constant, Event, Expr, Kernel, LabelId, Operand, Scalar,
    Space, Statement, UnaryOp,
};

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((self.0 ^ (self.0 >> 29)).wrapping_mul(0x2545_f491_4f6c_dd1d) >> 32) % limit
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize]
    }

    /// Mostly small; else beside a power of two at which something wraps.
    pub fn number(&mut self) -> u64 {
        if self.below(4) > 0 {
            return self.below(9);
        }
        let edge: u64 =
            self.pick(&[0, 0, 32, 1 << 7, 1 << 8, 1 << 16, 1 << 30, 1 << 30, 1 << 31, 1 << 32, 1 << 63]);
        edge.wrapping_add(self.below(4)).wrapping_sub(2)
    }

    pub fn launch(&mut self) -> Launch {
        let mut parameters: Vec<_> = (0..4).map(|_| self.number()).collect();
        parameters.extend((0..2).map(|_| self.pick(&[0, 1, 5, 6, 7, 12, 40, 300])));
        let mut size = |most| 1 + self.below(most) as u32;
        Launch { groups: [size(3), 1, 1], block: [size(4), size(2), 1], parameters }
    }
}

const INTEGERS: [Scalar; 9] = {
    use Scalar::{I8, I32, I64, U8, U32, U64};
    [U64, U64, U64, U64, I64, U32, I32, U8, I8]
};

pub fn kernel(seed: u64) -> Kernel {
    let mut author = Author::new();
    let mut values = vec![author.usize(), author.usize()];
    values.extend([author.argument("isize", Scalar::I64), author.argument("u32", Scalar::U32)]);
    let mut arrays = vec![author.buffer(Access::Read), author.buffer(Access::Read)];
    values.extend([arrays[0].length, arrays[1].length, author.global_size(0), author.global_id(0)]);
    values.push(author.builtin(Builtin::LocalId(1)));
    arrays.push(author.array(Space::Table((0..6_u32).flat_map(|i| (i * i).to_le_bytes()).collect()), 6));
    for length in [3, 4] {
        let array = author.array(Space::Local, length);
        author.count((n(0), n(length)), None, |it, i, _| it.put(array, i, 2_u32.into()));
        arrays.push(array);
    }
    let reference = author.region(Space::Local, 16);
    author.write(Address::of(reference), arrays[3].region.0.into());
    author.write(Address::of(reference).plus(8), n(0));
    let (locals, jumps) = (Vec::new(), vec![Statement::Return]);
    let reference = Address::of(reference);
    let mut writer = Writer { author, random: Random(seed), values, locals, arrays, reference, jumps };
    let body = writer.scope(3, |_| {});
    body.into_iter().for_each(|statement| writer.author.push(statement));
    writer.author.finish()
}

struct Writer {
    author: Author,
    random: Random,
    values: Vec<Operand>,
    locals: Vec<Local>,
    /// The last two are local.
    arrays: Vec<Array>,
    /// Holds a region id and an index, which name a `u32` in local memory.
    reference: Address,
    jumps: Vec<Statement>,
}

impl Writer {
    fn operand(&mut self, ty: Scalar) -> Operand {
        let fitting: Vec<_> =
            self.values.iter().copied().filter(|&it| self.author.type_of(it) == ty).collect();
        match self.random.below(8) {
            0 | 1 if ty != Scalar::Bool || self.random.below(4) == 0 => {
                Constant::new(ty, self.random.number()).into()
            }
            2..=4 if !fitting.is_empty() => self.random.pick(&fitting[fitting.len().saturating_sub(3)..]),
            5 | 6 if !fitting.is_empty() => self.random.pick(&fitting),
            _ if ty == Scalar::Bool => self.comparison(),
            _ => {
                let other = self.random.pick(&self.values);
                self.author.cast(other, ty)
            }
        }
    }

    fn integer(&mut self) -> Operand {
        let ty = self.random.pick(&INTEGERS);
        self.operand(ty)
    }

    fn comparison(&mut self) -> Operand {
        let a = self.integer();
        let ty = self.author.type_of(a);
        let b = self.operand(ty);
        // Tests of a sum are carried back to its parts, so they need to be common, and to wrap.
        let offset = Constant::new(ty, self.random.below(7).wrapping_sub(3)).into();
        let (a, b) = match self.random.below(6) {
            0 => (a, self.author.add(a, b)),
            1 => (self.author.binary(self.random.pick(&[BinaryOp::Add, BinaryOp::Sub]), a, offset), b),
            _ => (a, b),
        };
        self.values.extend([a, b].into_iter().filter(|it| it.constant().is_none()));
        let op =
            self.random.pick(&[CompareOp::Lt, CompareOp::Lt, CompareOp::Le, CompareOp::Eq, CompareOp::Ne]);
        let (a, b) = if self.random.below(2) == 0 { (a, b) } else { (b, a) };
        self.author.compare(op, a, b)
    }

    fn arithmetic(&mut self) -> Operand {
        use BinaryOp::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
        let a = if self.random.below(6) == 0 { self.operand(Scalar::Bool) } else { self.integer() };
        let ty = self.author.type_of(a);
        match self.random.below(10) {
            0 => self.author.unary(UnaryOp::Not, a),
            1 | 2 => {
                let b = self.operand(ty);
                let condition = match self.random.below(4) {
                    0 => self.author.lt(a, b),
                    1 => self.author.lt(b, a),
                    _ => self.operand(Scalar::Bool),
                };
                self.author.select(condition, a, b)
            }
            _ if ty == Scalar::Bool => {
                let (op, b) = (self.random.pick(&[And, Or, Xor]), self.operand(ty));
                self.author.binary(op, a, b)
            }
            3 => match self.random.below(4) {
                0 => self.author.unary(UnaryOp::Neg, a),
                1 => self.author.unary(UnaryOp::LeadingZeros, a),
                2 => self.author.bitcast(a, ty.unsigned()),
                _ => self.author.cast(a, Scalar::F32),
            },
            _ => {
                let op = self
                    .random
                    .pick(&[Add, Add, Add, Sub, Sub, Mul, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max]);
                let b = self.operand(if matches!(op, Shl | Shr) { Scalar::U32 } else { ty });
                if matches!(op, Div | Rem) {
                    let holds = self.author.compare(CompareOp::Ne, b, Constant::new(ty, 0).into());
                    self.author.require(holds);
                }
                let is_long_shift = matches!(op, Shl | Shr) && self.random.below(3) == 0;
                self.author.binary(
                    op,
                    a,
                    if is_long_shift { self.random.pick(&[31_u32, 32, 33]).into() } else { b },
                )
            }
        }
    }

    fn scope(&mut self, depth: u32, last: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let (outer, values, locals) = (self.author.open(), self.values.len(), self.locals.len());
        for _ in 0..self.random.below(3 + 5 * u64::from(depth)) {
            if depth > 0 && self.random.below(4) == 0 { self.compound(depth - 1) } else { self.simple() }
        }
        last(self);
        if depth == 3 {
            for local in self.locals.clone() {
                let value = self.author.value(local);
                self.author.print(value);
            }
        }
        self.values.truncate(values);
        self.locals.truncate(locals);
        self.author.close(outer)
    }

    fn simple(&mut self) {
        let local = (!self.locals.is_empty()).then(|| self.random.pick(&self.locals));
        let value = match (self.random.below(14), local) {
            (0, _) => {
                let value =
                    if self.random.below(4) == 0 { self.operand(Scalar::Bool) } else { self.integer() };
                return self.locals.push(self.author.local(value));
            }
            (1 | 2, Some(local)) => self.author.value(local),
            (3, Some(local)) => {
                let value = self.operand(local.1);
                return self.author.assign(local, value);
            }
            (4, Some(local)) if local.1.is_integer() => return self.step(local),
            (5 | 6, _) => return self.access(),
            (7, _) => return self.use_reference(),
            _ => self.arithmetic(),
        };
        if self.random.below(2) == 0 {
            self.author.print(value);
        }
        self.values.push(value);
    }

    fn step(&mut self, local: Local) {
        use BinaryOp::{Add, And, Max, Min, Mul, Shl, Shr, Sub};
        let op = self.random.pick(&[Add, Add, Sub, Mul, Shl, Shr, And, Min, Max]);
        let by = self.operand(if matches!(op, Shl | Shr) { Scalar::U32 } else { local.1 });
        let old = self.author.value(local);
        let new = self.author.binary(op, old, by);
        self.author.assign(local, new);
        self.values.push(old);
    }

    fn access(&mut self) {
        let which = self.random.below(self.arrays.len() as u64) as usize;
        let (array, mut index) = (self.arrays[which], self.operand(Scalar::U64));
        if self.random.below(3) == 0 {
            index = self.author.mul_add(index, n(1 + self.random.below(3)), n(self.random.below(3)));
        }
        let stored = (which >= 3 && self.random.below(2) == 0).then(|| self.operand(Scalar::U32));
        let limit = match self.random.below(4) {
            0 => n(u64::MAX),
            1 => self.random.pick(&self.arrays).length,
            _ => array.length,
        };
        let result = self.author.local(0_u32.into());
        self.author.if_below(&[(index, limit)], |it| match stored {
            Some(stored) => it.put(array, index, stored),
            None => {
                let element = it.element(array, index);
                it.print(element);
                it.assign(result, element);
            }
        });
        self.locals.push(result);
    }

    fn use_reference(&mut self) {
        let (id, index) = (self.reference.clone(), self.reference.plus(8));
        if self.random.below(2) == 0 {
            let scalars = self.locals.iter().filter(|it| it.1 == Scalar::U32).map(|it| (it.0, 0));
            let targets: Vec<_> =
                scalars.chain([(self.arrays[3].region, 2), (self.arrays[4].region, 0)]).collect();
            let (region, place) = self.random.pick(&targets);
            self.author.write(id, region.0.into());
            return self.author.write(index, n(place));
        }
        let (region, index) = (self.author.read(Scalar::U32, id), self.author.read(Scalar::U64, index));
        let address = Address { region, terms: Vec::new(), offset: 0 }.indexed(index, 4);
        let (old, new) = (self.author.read(Scalar::U32, address.clone()), self.operand(Scalar::U32));
        self.author.write(address, new);
        self.author.print(old);
    }

    fn maybe_jump(&mut self) {
        match self.random.below(10) {
            0..=2 => {
                let nearest = &self.jumps[self.jumps.len().saturating_sub(3)..];
                self.author.push(nearest[self.random.below(nearest.len() as u64) as usize].clone());
            }
            3 if self.random.below(4) == 0 => self.author.require(false.into()),
            _ => {}
        }
    }

    fn compound(&mut self, depth: u32) {
        match self.random.below(9) {
            0..=2 => {
                let condition = self.operand(Scalar::Bool);
                self.branch(condition, depth);
            }
            3 => self.labelled(depth, |_, _| {}),
            4 | 5 => self.option(depth),
            _ => self.repeat(depth),
        }
    }

    fn branch(&mut self, condition: Operand, depth: u32) {
        let [then, otherwise] = [depth, depth / 2].map(|depth| self.scope(depth, Self::maybe_jump));
        self.author.push(Statement::If(condition, then, otherwise));
    }

    fn labelled(&mut self, depth: u32, last: impl FnOnce(&mut Self, LabelId)) {
        let label = self.author.kernel.add_label();
        self.jumps.push(Statement::Break(label));
        let body = self.scope(depth, |it| last(it, label));
        self.jumps.pop();
        self.author.push(Statement::Block(label, body));
    }

    /// An inlined function that returns a tag and a payload, and the test of the tag.
    fn option(&mut self, depth: u32) {
        let (tag, payload) = (self.author.local(false.into()), self.author.local(n(0)));
        self.locals.push(payload);
        self.labelled(0, |it, label| {
            for exits_left in (0..=it.random.below(3)).rev() {
                let condition = if exits_left == 0 { true.into() } else { it.operand(Scalar::Bool) };
                let exit = it.scope(0, |it| {
                    let truth = if it.random.below(5) == 0 {
                        it.comparison()
                    } else {
                        it.random.pick(&[true, false]).into()
                    };
                    let value = it.operand(Scalar::U64);
                    it.author.assign(tag, truth);
                    it.author.assign(payload, value);
                    it.author.push(Statement::Break(label));
                });
                it.author.push(Statement::If(condition, exit, Vec::new()));
            }
        });
        let (tag, payload) = (self.author.value(tag), self.author.value(payload));
        self.values.push(payload);
        self.branch(tag, depth);
    }

    /// A counted loop of any shape, with fuel to end it whatever the counter does.
    fn repeat(&mut self, depth: u32) {
        let is_constant = self.random.below(3) == 0;
        let start = if is_constant { n(self.random.below(2)) } else { self.integer() };
        let ty = self.author.type_of(start);
        let end = if is_constant { n(self.random.below(5)) } else { self.operand(ty) };
        let (counter, fuel) = (self.author.local(start), self.author.local(0_u32.into()));
        let (label, site) = (self.author.kernel.add_label(), self.author.site(Event::None));
        let (outer, values) = (self.author.open(), self.values.len());

        let i = self.author.value(counter);
        let goes_on = if self.random.below(4) == 0 { self.author.lt(end, i) } else { self.author.lt(i, end) };
        let spent = self.author.value(fuel);
        for condition in [goes_on, self.author.lt(spent, 5_u32.into())] {
            self.author.push(Statement::If(condition, Vec::new(), vec![Statement::Break(label)]));
        }
        let spent = self.author.add(spent, 1_u32.into());
        self.author.assign(fuel, spent);
        let by = match self.random.below(4) {
            0 => {
                let (step, rest) = (self.operand(ty), self.author.binary(BinaryOp::Sub, end, i));
                self.author.compute(ty, Expr::Binary(BinaryOp::Min, step, rest))
            }
            _ => Constant::new(ty, 1).into(),
        };
        let (next, order) = (self.author.add(i, by), self.random.below(5));
        match order {
            0 => self.step(counter),
            1 => {}
            _ => self.author.assign(counter, next),
        }
        self.values.push(i);
        self.jumps.extend([Statement::Break(label), Statement::Continue(label)]);
        self.access();
        self.locals.pop();
        let body = self.scope(depth, |it| {
            // A `while` loop, in which `continue` skips the step.
            if order == 1 {
                let skips = it.operand(Scalar::Bool);
                it.author.push(Statement::If(skips, vec![Statement::Continue(label)], Vec::new()));
                it.author.assign(counter, next);
            }
            it.maybe_jump();
        });
        self.jumps.truncate(self.jumps.len() - 2);
        self.values.truncate(values);
        let head = self.author.close(outer);
        self.author.push(Statement::Loop(label, [head, body].concat(), site));
        if self.random.below(2) == 0 {
            self.locals.push(counter);
        }
    }
}
