//! The state of an expansion.

use std::collections::BTreeSet;
use std::mem;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Options;
use super::control::Exit;
use super::kept::{Body, Kept};
use super::order::{Access, Pointees};
use super::refusals::shared::SharedValues;
use super::sequence::Sink;
use super::value::{Place, Value};
use crate::Error;
use crate::ir::{Builder, Constant, Event, Location, Operand, RegionId, Site, SiteId, Statement};
use crate::syntax::{Describe, Fact, FactId, Function, Instance, Twin, Type};

/// Why evaluation gave no value.
pub(super) enum Stop {
    /// Control never gets past the expression.
    Diverged,
    Failed(Error),
}

pub(super) type Flow<T> = Result<T, Stop>;

/// What a local's number stands for.
#[derive(Clone)]
pub(super) enum Local {
    Bound(Place),
    /// Declared by this name; the first assignment gives it a type and memory.
    Deferred(&'static str),
}

/// One inlined call.
#[derive(Clone)]
pub(super) struct Frame {
    pub function: &'static Function,
    pub twin: Rc<Twin>,
    pub locals: Vec<Local>,
    /// In the library's code, the name of the function that the user called.
    pub library_call: Option<&'static str>,
    /// The library's operators wrap, unless a function asks to follow its caller.
    pub checks_overflow: bool,
    pub caller_checks_overflow: bool,
    /// Those of its arguments that are constants. `None` for a closure, behind which a function may recur.
    pub constants: Option<Vec<Option<Constant>>>,
}

impl Frame {
    pub fn new(function: &'static Function, twin: Rc<Twin>, caller: Option<&Self>) -> Self {
        let outer_call = caller.and_then(|caller| caller.library_call);
        Self {
            function,
            twin,
            locals: vec![Local::Deferred(""); function.locals],
            library_call: function.is_builtin.then(|| outer_call.unwrap_or(function.name)),
            checks_overflow: !function.is_builtin,
            caller_checks_overflow: caller.is_some_and(|caller| caller.checks_overflow),
            constants: None,
        }
    }
}

pub(super) struct Expander {
    pub options: Options,
    pub ir: Builder,
    /// The calls in progress, with the function that is being expanded last.
    pub frames: Vec<Frame>,
    /// The user's line that is being expanded, and its function.
    pub origin: (Location, &'static str),
    /// What each generator in progress gives its items to.
    pub sinks: Vec<Sink>,
    pub exits: Vec<Exit>,
    /// How many have been expanded.
    pub expressions: usize,
    /// Recorded while a side of an assignment is evaluated.
    pub accesses: Option<Vec<Access>>,
    pub borrowed_buffers: BTreeSet<u32>,
    /// How many calls of operators are in progress, and whether any has asked where its thread is.
    pub operators: (usize, bool),
    pub sees_block_width: bool,
    pub needs_ir: bool,
    /// Whether the call of a routine is in progress, whose result alone is tested for a NaN.
    pub is_in_float_routine: bool,
    pub shared: SharedValues,
    pub pointees: Pointees,
    pub tables: FxHashMap<(Arc<[u8]>, String), RegionId>,
    pub kept: Kept,
    pub body: Body,
    twins: FxHashMap<usize, Rc<Twin>>,
    instances: FxHashMap<Instance, Rc<Twin>>,
    plain_sites: FxHashMap<Location, SiteId>,
}

impl Expander {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            ir: Builder::default(),
            frames: Vec::new(),
            origin: (Location { file: "", line: 0 }, ""),
            sinks: Vec::new(),
            exits: Vec::new(),
            expressions: 0,
            accesses: None,
            borrowed_buffers: BTreeSet::new(),
            operators: (0, false),
            sees_block_width: false,
            needs_ir: false,
            is_in_float_routine: false,
            shared: SharedValues::default(),
            pointees: Pointees::default(),
            tables: FxHashMap::default(),
            kept: Kept::default(),
            body: Body::default(),
            twins: FxHashMap::default(),
            instances: FxHashMap::default(),
            plain_sites: FxHashMap::default(),
        }
    }

    /// Forgets all but the twins.
    pub fn start_afresh(&mut self) {
        let Self { twins, instances, .. } = mem::replace(self, Self::new(self.options));
        (self.twins, self.instances) = (twins, instances);
    }

    /// Swaps what the expansions of a kernel and of its functions have in common.
    pub fn swap_common(&mut self, other: &mut Self) {
        mem::swap(&mut self.frames, &mut other.frames);
        mem::swap(&mut self.kept, &mut other.kept);
        mem::swap(&mut self.expressions, &mut other.expressions);
        mem::swap(&mut self.twins, &mut other.twins);
        mem::swap(&mut self.instances, &mut other.instances);
        mem::swap(&mut self.plain_sites, &mut other.plain_sites);
        mem::swap(&mut self.ir.kernel.sites, &mut other.ir.kernel.sites);
    }

    pub fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("expressions only occur in functions")
    }

    /// All descriptions of one instantiation give the same `Rc`.
    pub fn know(&mut self, describe: Describe, twin: Twin) -> Rc<Twin> {
        let twin = match &twin {
            Twin::Function(_, _, instance) => {
                self.instances.entry(instance.clone()).or_insert_with(|| Rc::new(twin)).clone()
            }
            _ => Rc::new(twin),
        };
        self.twins.insert(describe as usize, twin.clone());
        twin
    }

    pub fn twin(&mut self, describe: Describe) -> Rc<Twin> {
        self.twins.get(&(describe as usize)).cloned().unwrap_or_else(|| self.know(describe, describe()))
    }

    pub fn fact(&mut self, id: FactId) -> Fact {
        match &*self.frame().twin {
            Twin::Function(_, facts, _) => facts[id].clone(),
            _ => unreachable!("only functions have frames"),
        }
    }

    pub fn type_fact(&mut self, id: FactId) -> Type {
        match self.fact(id) {
            Fact::Type(ty, _) => ty,
            other => unreachable!("the macro recorded {other:?} for a type"),
        }
    }

    pub fn callee_fact(&mut self, id: FactId) -> Describe {
        match self.fact(id) {
            Fact::Callee(describe) | Fact::Method(describe, _) => describe,
            other => unreachable!("the macro recorded {other:?} for a callee"),
        }
    }

    /// Notes the line of the current function that is being expanded.
    pub fn at(&mut self, line: u32) {
        let function = self.frame().function;
        if !function.is_builtin {
            self.origin = (Location { file: function.file, line }, function.name);
        }
    }

    /// The current line, as a site that reports nothing.
    pub fn site(&mut self) -> SiteId {
        if let Some(&site) = self.plain_sites.get(&self.origin.0) {
            return site;
        }
        let site = self.site_of(Event::None);
        self.plain_sites.insert(self.origin.0, site);
        site
    }

    /// The site of a barrier or a warp operation.
    pub fn meeting_site(&mut self) -> SiteId {
        match self.frames.last().and_then(|frame| frame.library_call) {
            Some(name) if self.options.diagnose => self.site_of(Event::LibraryCall(name)),
            _ => self.site(),
        }
    }

    pub fn site_of(&mut self, event: Event) -> SiteId {
        self.ir.kernel.add_site(Site { location: self.origin.0, function: self.origin.1, event })
    }

    /// Faults with `event` unless `holds`.
    pub fn check(&mut self, holds: Operand, event: Event, arguments: Vec<Operand>) -> Flow<()> {
        if holds == true.into() {
            return Ok(());
        }
        let site = self.site_of(event);
        self.ir.push(Statement::Check { holds, arguments, site });
        if holds == false.into() {
            self.ir.push(Statement::Return);
            return Err(Stop::Diverged);
        }
        Ok(())
    }

    /// Refuses the kernel, at the current line.
    pub fn refuse<T>(&self, reason: impl Into<String>) -> Flow<T> {
        Err(Stop::Failed(Error::Unsupported { location: self.origin.0, reason: reason.into() }))
    }

    pub fn type_of(&self, value: &Value) -> Type {
        match value {
            Value::Scalar(operand) => Type::Scalar(self.ir.type_of(*operand)),
            Value::Parts(ty, _) => ty.clone(),
            Value::Stored(memory) => memory.ty.clone(),
            Value::Pointer(kind, target) => Type::Pointer(*kind, Arc::new(target.ty.clone())),
            Value::Closure(_) | Value::Function(_) | Value::Sequence(_) | Value::Absent => Type::Opaque,
        }
    }

    pub fn type_at(&self, place: &Place) -> Type {
        match place {
            Place::Memory(memory) => memory.ty.clone(),
            Place::Value(value) => self.type_of(value),
        }
    }
}
