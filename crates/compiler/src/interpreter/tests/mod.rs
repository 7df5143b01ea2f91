//! Small kernels, built by hand. Each runs under several seeds, which must agree on the verdict.

mod meetings;
mod races;
mod running;

use super::{Memory, Program, Settings};
use crate::ir::BinaryOp::{Add, Mul};
use crate::ir::{
    Address, AtomicOp, BinaryOp, Builder, Builtin, CompareOp, Event, Expr, Finding, Kernel, LabelId,
    Location, Operand, Region, Scalar, Scope, Site, SiteId, Space, Statement,
};
use crate::report::Outcome;

/// The words of the one buffer, `out`.
const WORDS: usize = 1024;

/// Shorthand for kernels over `U32`. A site's line is that of the call in the test.
impl Builder {
    #[track_caller]
    fn site_with(&mut self, event: Event) -> SiteId {
        let location = Location { file: "test.rs", line: std::panic::Location::caller().line() };
        self.kernel.add_site(Site { location, function: "test", event })
    }

    #[track_caller]
    fn here(&mut self) -> SiteId {
        self.site_with(Event::None)
    }

    fn array(&mut self, name: &'static str, space: Space, size: u64) -> Address {
        let shape =
            crate::ir::Shape::Array { stride: 4, length: None, element: crate::ir::Shape::Whole.into() };
        Address::of(self.kernel.add_region(Region { shape, ..Region::new(name, space, size, 4) }))
    }

    fn shared(&mut self) -> Address {
        self.array("tile", Space::Shared, 4 * WORDS as u64)
    }

    fn id(&mut self, builtin: Builtin) -> Operand {
        self.compute(Scalar::U32, Expr::Builtin(builtin))
    }

    fn thread(&mut self) -> Operand {
        self.id(Builtin::LocalId(0))
    }

    fn group(&mut self) -> Operand {
        self.id(Builtin::GroupId(0))
    }

    fn global_id(&mut self) -> Operand {
        let (thread, group, size) = (self.thread(), self.group(), self.id(Builtin::LocalSize(0)));
        let first = self.binary(Mul, group, size);
        self.binary(Add, first, thread)
    }

    fn with(&mut self, op: BinaryOp, a: Operand, b: u32) -> Operand {
        self.binary(op, a, b.into())
    }

    fn if_equal(&mut self, a: Operand, b: u32, build: impl FnOnce(&mut Self)) {
        let condition = self.compare(CompareOp::Eq, a, b.into());
        self.when(condition, build);
    }

    #[track_caller]
    fn read(&mut self, array: &Address, index: impl Into<Operand>) -> Operand {
        let site = self.here();
        self.load(Scalar::U32, array.indexed(index.into(), 4), site)
    }

    #[track_caller]
    fn write(&mut self, array: &Address, index: impl Into<Operand>, value: impl Into<Operand>) {
        let site = self.here();
        self.push(Statement::Store(array.indexed(index.into(), 4), value.into(), site));
    }

    #[track_caller]
    fn atomic_at(
        &mut self,
        op: AtomicOp,
        array: &Address,
        index: impl Into<Operand>,
        operands: &[u32],
    ) -> Operand {
        let (site, operands) = (self.here(), operands.iter().map(|&operand| operand.into()).collect());
        self.compute(Scalar::U32, Expr::Atomic(op, array.indexed(index.into(), 4), operands, site))
    }

    #[track_caller]
    fn sync(&mut self, scope: Scope) {
        let site = self.here();
        self.push(Statement::Barrier(scope, site));
    }

    fn fence_if(&mut self, wanted: bool) {
        let site = self.here();
        self.when(wanted.into(), |b| b.push(Statement::Fence(site)));
    }

    #[track_caller]
    fn forever(&mut self, build: impl FnOnce(&mut Self, LabelId)) {
        let (label, site) = (self.kernel.add_label(), self.here());
        let body = self.nested(|b| build(b, label));
        self.push(Statement::Loop(label, body, site));
    }

    fn times(&mut self, count: impl Into<Operand>, build: impl FnOnce(&mut Self, Operand, LabelId)) {
        let counter = self.kernel.add_variable(Scalar::U32);
        self.push(Statement::Set(counter, 0_u32.into()));
        self.forever(|b, label| {
            let i = b.get(counter);
            let is_done = b.compare(CompareOp::Eq, i, count.into());
            b.when(is_done, |b| b.push(Statement::Break(label)));
            let next = b.with(Add, i, 1);
            b.push(Statement::Set(counter, next));
            build(b, i, label);
        });
    }

    /// Spins until an atomic gives `wanted`.
    fn spin(&mut self, wanted: u32, poll: impl FnOnce(&mut Self) -> Operand) {
        self.forever(|b, label| {
            let seen = poll(b);
            b.if_equal(seen, wanted, |b| b.push(Statement::Break(label)));
        });
    }
}

fn program(build: impl FnOnce(&mut Builder, &Address)) -> Program {
    let mut builder = Builder::new(Kernel::default());
    let out = builder.array("out", Space::Buffer(0), 4);
    build(&mut builder, &out);
    Program::new(builder.finish())
}

fn run(program: &Program, settings: Settings, groups: u32, block: u32) -> (Outcome, Vec<u32>) {
    let mut bytes = vec![0; 4 * WORDS];
    let buffers = &mut [Memory::Write { bytes: &mut bytes, written: None }];
    let outcome = program.run(&settings, [groups, 1, 1], [block, 1, 1], &[], buffers);
    (outcome, bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

fn seeds() -> impl Iterator<Item = Settings> {
    (0..6).map(|seed| Settings { seed, step_limit: 20_000, ..Settings::default() })
}

/// The buffer, which every seed must leave the same, without a report.
#[track_caller]
fn clean(program: &Program, groups: u32, block: u32) -> Vec<u32> {
    let mut results = Vec::new();
    for settings in seeds() {
        let (outcome, words) = run(program, settings, groups, block);
        assert_eq!(outcome.fault.map(|fault| fault.text()), None, "seed {}", settings.seed);
        results.push(words);
    }
    assert!(results.iter().all(|words| *words == results[0]));
    results.swap_remove(0)
}

fn kind(outcome: &Outcome) -> Option<Finding> {
    match outcome.fault.as_ref()?.site.event {
        Event::Finding(kind, _) => Some(kind),
        _ => None,
    }
}

/// The text of seed 0's report. Every seed must report the same kind.
#[track_caller]
fn finds(wanted: Finding, program: &Program, groups: u32, block: u32) -> String {
    let mut texts = Vec::new();
    for settings in seeds() {
        let (outcome, _) = run(program, settings, groups, block);
        assert_eq!(kind(&outcome), Some(wanted), "seed {}: {:?}", settings.seed, outcome.fault);
        texts.extend(outcome.fault.map(|fault| fault.text()));
    }
    texts.swap_remove(0)
}
