//! Writes IR as the front end does, and runs it.

use std::ops::{Deref, DerefMut};

use crate::interpreter::{Memory, Program, Settings};
use crate::ir::{
    Access, Address, BinaryOp, BufferParameter, Builder, Builtin, CompareOp, Constant, Event, Expr, Kernel,
    LabelId, Location, Operand, ParameterKind, Region, RegionId, Scalar, Site, SiteId, Space, Statement,
    validate, walk,
};
use crate::lanes;
use crate::report::Outcome;

pub struct Author {
    builder: Builder,
    arguments: RegionId,
}

impl Deref for Author {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Author {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

/// An array of `u32`.
#[derive(Clone, Copy)]
pub struct Array {
    pub region: RegionId,
    pub length: Operand,
}

/// A scalar in a local region of its own.
#[derive(Clone, Copy)]
pub struct Local(pub RegionId, pub Scalar);

pub fn n(value: u64) -> Operand {
    value.into()
}

impl Author {
    pub fn new() -> Self {
        let mut builder = Builder::new(Kernel { name: "test", ..Kernel::default() });
        let arguments = builder.kernel.add_region(Region::new("", Space::Arguments, 0, 16));
        Self { builder, arguments }
    }

    pub fn finish(mut self) -> Kernel {
        self.kernel.regions[0].size = self.kernel.signature.size();
        let kernel = self.builder.finish();
        validate(&kernel).unwrap();
        kernel
    }

    /// Each site is on a line of its own.
    pub fn site(&mut self, event: Event) -> SiteId {
        let location = Location { file: "test", line: self.kernel.sites.len() as u32 };
        self.kernel.add_site(Site { location, function: "test", event })
    }

    pub fn argument(&mut self, type_name: &'static str, ty: Scalar) -> Operand {
        let offset = self.kernel.signature.push("", type_name, ParameterKind::Value { size: 8, align: 8 });
        self.read(ty, Address::of(self.arguments).plus(offset))
    }

    pub fn usize(&mut self) -> Operand {
        self.argument("usize", Scalar::U64)
    }

    pub fn buffer(&mut self, access: Access) -> Array {
        let space = Space::Buffer(self.kernel.signature.buffers().count() as u32);
        self.kernel.signature.push(
            "",
            "u32",
            ParameterKind::Buffer(BufferParameter { access, element_size: 4 }),
        );
        let region = self.kernel.add_region(Region::new("", space, 4, 4));
        Array { region, length: self.compute(Scalar::U64, Expr::Length(region)) }
    }

    pub fn region(&mut self, space: Space, size: u64) -> RegionId {
        self.kernel.add_region(Region::new("", space, size, 8))
    }

    pub fn array(&mut self, space: Space, length: u64) -> Array {
        Array { region: self.region(space, length * 4), length: n(length) }
    }

    pub fn uninit(&mut self, ty: Scalar) -> Local {
        Local(self.region(Space::Local, ty.size()), ty)
    }

    pub fn local(&mut self, value: Operand) -> Local {
        let local = self.uninit(self.type_of(value));
        self.assign(local, value);
        local
    }

    pub fn assign(&mut self, local: Local, value: Operand) {
        self.write(Address::of(local.0), value);
    }

    pub fn value(&mut self, local: Local) -> Operand {
        self.read(local.1, Address::of(local.0))
    }

    pub fn read(&mut self, ty: Scalar, address: Address) -> Operand {
        let site = self.site(Event::None);
        self.load(ty, address, site)
    }

    pub fn write(&mut self, address: Address, value: Operand) {
        let site = self.site(Event::None);
        self.push(Statement::Store(address, value, site));
    }

    /// Checks the index, and gives the element's address.
    pub fn at(&mut self, array: Array, index: Operand) -> Address {
        let (holds, site) = (self.lt(index, array.length), self.site(Event::IndexOutOfBounds { name: "" }));
        self.push(Statement::Check { holds, arguments: vec![index, array.length], site });
        Address::of(array.region).indexed(index, 4)
    }

    pub fn element(&mut self, array: Array, index: Operand) -> Operand {
        let address = self.at(array, index);
        self.read(Scalar::U32, address)
    }

    pub fn put(&mut self, array: Array, index: Operand, value: Operand) {
        let address = self.at(array, index);
        self.write(address, value);
    }

    pub fn require(&mut self, holds: Operand) {
        let site = self.site(Event::DivisionByZero);
        self.push(Statement::Check { holds, arguments: Vec::new(), site });
    }

    pub fn print(&mut self, value: Operand) {
        let site = self.site(Event::None);
        self.push(Statement::Print { arguments: vec![value], site });
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Operand {
        let value = self.compute(Scalar::U32, Expr::Builtin(builtin));
        self.cast(value, Scalar::U64)
    }

    pub fn global_id(&mut self, axis: u8) -> Operand {
        let [group, size, local] =
            [Builtin::GroupId, Builtin::LocalSize, Builtin::LocalId].map(|it| self.builtin(it(axis)));
        self.mul_add(group, size, local)
    }

    pub fn global_size(&mut self, axis: u8) -> Operand {
        let [groups, size] = [Builtin::NumGroups, Builtin::LocalSize].map(|it| self.builtin(it(axis)));
        self.binary(BinaryOp::Mul, groups, size)
    }

    pub fn add(&mut self, a: Operand, b: Operand) -> Operand {
        self.binary(BinaryOp::Add, a, b)
    }

    pub fn mul_add(&mut self, a: Operand, b: Operand, c: Operand) -> Operand {
        let product = self.binary(BinaryOp::Mul, a, b);
        self.add(product, c)
    }

    pub fn lt(&mut self, a: Operand, b: Operand) -> Operand {
        self.compare(CompareOp::Lt, a, b)
    }

    pub fn scope(&mut self, build: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let outer = self.open();
        build(self);
        self.close(outer)
    }

    pub fn branch(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let (then, otherwise) = (self.scope(then), self.scope(otherwise));
        self.push(Statement::If(condition, then, otherwise));
    }

    /// `if a < b && c < d && …`
    pub fn if_below(&mut self, pairs: &[(Operand, Operand)], then: impl FnOnce(&mut Self)) {
        let all = self.local(true.into());
        for &(a, b) in pairs {
            let so_far = self.value(all);
            let test = |it: &mut Self| {
                let holds = it.lt(a, b);
                it.assign(all, holds);
            };
            self.branch(so_far, test, |_| {});
        }
        let all = self.value(all);
        self.branch(all, then, |_| {});
    }

    pub fn labelled(&mut self, build: impl FnOnce(&mut Self, LabelId)) {
        let label = self.kernel.add_label();
        let body = self.scope(|it| build(it, label));
        self.push(Statement::Block(label, body));
    }

    /// `for i in start..end`, or the same with `step_by`.
    pub fn count(
        &mut self,
        (start, end): (Operand, Operand),
        step: Option<Operand>,
        build: impl FnOnce(&mut Self, Operand, LabelId),
    ) {
        let (counter, label, site) = (self.local(start), self.kernel.add_label(), self.site(Event::None));
        let body = self.scope(|it| {
            let i = it.value(counter);
            let goes_on = it.lt(i, end);
            it.branch(goes_on, |_| {}, |it| it.push(Statement::Break(label)));
            let step = step.map_or(Constant::new(counter.1, 1).into(), |step| {
                let rest = it.binary(BinaryOp::Sub, end, i);
                it.binary(BinaryOp::Min, step, rest)
            });
            let next = it.add(i, step);
            it.assign(counter, next);
            build(it, i, label);
        });
        self.push(Statement::Loop(label, body, site));
    }
}

/// A grid, and for each parameter its value or its length.
#[derive(Clone, Debug)]
pub struct Launch {
    pub groups: [u32; 3],
    pub block: [u32; 3],
    pub parameters: Vec<u64>,
}

/// All that a run shows.
#[derive(Debug, PartialEq)]
pub struct Trace {
    /// The thread, the line and the arguments.
    pub fault: Option<([u32; 6], u32, Vec<u64>)>,
    pub lines: Vec<([u32; 6], Vec<u64>)>,
    pub buffers: Vec<Vec<u8>>,
}

impl Launch {
    pub fn linear(groups: u32, block: u32, parameters: &[u64]) -> Self {
        Self { groups: [groups, 1, 1], block: [block, 1, 1], parameters: parameters.to_vec() }
    }

    pub fn arguments(&self, kernel: &Kernel) -> Vec<u8> {
        let mut bytes = vec![0; kernel.signature.size() as usize];
        for (parameter, value) in kernel.signature.parameters.iter().zip(&self.parameters) {
            bytes[parameter.offset as usize..][..8].copy_from_slice(&value.to_le_bytes());
        }
        bytes
    }

    /// Element `i` of each buffer starts as `7 * i % 23`.
    pub fn run(&self, kernel: &Kernel) -> Trace {
        self.trace(kernel, |arguments, buffers| {
            let mut memory =
                Vec::from_iter(buffers.iter_mut().map(|bytes| Memory::Write { bytes, written: None }));
            Program::new(kernel.clone()).run(
                &Settings::default(),
                self.groups,
                self.block,
                arguments,
                &mut memory,
            )
        })
    }

    /// The same, for a kernel that is simplified and valid for this launch.
    pub fn run_in_lanes(&self, kernel: &Kernel) -> Trace {
        self.trace(kernel, |arguments, buffers| {
            let program = lanes::Program::new(kernel.clone(), self.block);
            let buffers = Vec::from_iter(buffers.iter_mut().map(Vec::as_mut_ptr));
            // SAFETY: The buffers have the lengths that the arguments give.
            let launch = unsafe { lanes::Launch::new(&program, self.groups, arguments, &buffers) };
            launch.worker().unwrap().run(0..self.groups.into_iter().map(u64::from).product());
            launch.finish()
        })
    }

    fn trace(&self, kernel: &Kernel, run: impl FnOnce(&[u8], &mut [Vec<u8>]) -> Outcome) -> Trace {
        validate(kernel).unwrap_or_else(|error| panic!("{error}\n{kernel}"));
        let parameters = kernel.signature.parameters.iter().zip(&self.parameters);
        let lengths =
            parameters.filter(|it| matches!(it.0.kind, ParameterKind::Buffer(_))).map(|it| *it.1 as u32);
        let mut buffers: Vec<Vec<u8>> =
            lengths.map(|length| (0..length).flat_map(|i| (7 * i % 23).to_le_bytes()).collect()).collect();
        let Outcome { fault, lines, .. } = run(&self.arguments(kernel), &mut buffers);
        Trace {
            fault: fault.map(|it| (it.thread.rank(), it.site.location.line, it.arguments)),
            lines: lines.into_iter().map(|it| (it.thread.rank(), it.arguments)).collect(),
            buffers,
        }
    }
}

pub fn count(kernel: &Kernel, test: impl Fn(&Statement) -> bool) -> usize {
    let mut count = 0;
    walk::each(&kernel.body, &mut |statement| count += usize::from(test(statement)));
    count
}

pub fn checks(kernel: &Kernel) -> usize {
    count(kernel, |statement| matches!(statement, Statement::Check { .. }))
}

/// The operations on 64-bit integers, other than conversions.
pub fn wide_operations(kernel: &Kernel) -> usize {
    count(kernel, |statement| {
        matches!(statement, Statement::Let(_, Expr::Binary(_, a, _) | Expr::Compare(_, a, _))
            if matches!(kernel.type_of(*a), Scalar::U64 | Scalar::I64))
    })
}
