//! Records each index into a writable buffer as an expression tree over the block's id, for the proof in
//! `disjoint`.

use rustc_hash::FxHashMap;

use crate::ir::{
    AtomicOp, BinaryOp, Builtin, Expr, Kernel, Operand, Scalar, Space, Statement, VariableId, walk,
};
use crate::passes::ranges::analysis::{Analyser, DEPTH};
use crate::passes::ranges::graph::{Graph, NodeId, Slice};

/// How many operations one shape may have.
const MAX_PARTS: u32 = 48;

/// An integer at one point of the kernel: its range there, and how it is computed.
#[derive(Debug)]
pub struct Shape {
    pub range: NodeId,
    pub ty: Scalar,
    pub form: Form,
}

#[derive(Debug)]
pub enum Form {
    /// Only the range is known.
    Opaque,
    GroupId(u8),
    Cast(Box<Shape>),
    /// `Add`, `Sub`, `Mul` or `Shl`.
    Binary(BinaryOp, Box<[Shape; 2]>),
    Get(VariableId),
}

/// An increment of a variable: a `Set` to `from + by`, or to `from + min(by, end - from)`, where `from` was
/// read from that variable.
#[derive(Debug)]
pub struct Step {
    pub from: NodeId,
    pub by: NodeId,
    pub end: Option<NodeId>,
}

/// Every `Set` of a possible induction variable, split into initial values and increments.
#[derive(Debug, Default)]
pub struct Counter {
    pub starts: Vec<Shape>,
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub struct Access {
    /// Each index with its stride.
    pub terms: Vec<(Shape, u64)>,
    pub offset: u64,
    pub writes: bool,
}

#[derive(Debug)]
pub struct Buffer {
    pub element_size: u64,
    pub accesses: Vec<Access>,
}

#[derive(Debug)]
pub struct Shapes {
    pub graph: Graph,
    pub buffers: FxHashMap<u32, Buffer>,
    pub counters: FxHashMap<VariableId, Counter>,
}

pub struct Recorder {
    /// Whether each value, and each variable so far, is computed from the id of the block.
    value_follows: Vec<bool>,
    variable_follows: Vec<bool>,
    /// The variables whose first `Set` does not depend on the block's id. None of their `Set`s is recorded.
    is_partial: Vec<bool>,
    buffers: FxHashMap<u32, Buffer>,
    counters: FxHashMap<VariableId, Counter>,
}

impl Recorder {
    pub fn new(kernel: &Kernel) -> Self {
        Self {
            value_follows: vec![false; kernel.values.len()],
            variable_follows: vec![false; kernel.variables.len()],
            is_partial: vec![false; kernel.variables.len()],
            buffers: FxHashMap::default(),
            counters: FxHashMap::default(),
        }
    }

    pub fn observe(&mut self, analyser: &mut Analyser<'_>, statement: &Statement) {
        let kernel = analyser.kernel;
        match statement {
            Statement::Let(value, expr) if kernel[*value].is_integer() => {
                self.value_follows[value.0 as usize] = match *expr {
                    Expr::Builtin(Builtin::GroupId(_)) => true,
                    Expr::Get(variable) => self.variable_follows[variable.0 as usize],
                    Expr::Cast(a) => self.follows(a),
                    Expr::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl, a, b) => {
                        self.follows(a) || self.follows(b)
                    }
                    _ => false,
                };
            }
            Statement::Set(variable, operand) => self.set(analyser, *variable, *operand),
            // A function's indices are unknown. They count as one that all blocks share, which fails the proof.
            Statement::Call(call) => call.known_regions().for_each(|region| {
                let region = &kernel[region];
                if let Space::Buffer(number) = region.space
                    && !kernel.is_read_only(&region.space)
                {
                    self.add(
                        number,
                        region.size,
                        Access { terms: Vec::new(), offset: 0, writes: call.effects.writes },
                    );
                }
            }),
            _ => {}
        }
        if let Some(address) = walk::address(statement)
            && let Some(region) = address.known_region().map(|region| &kernel[region])
            && let Space::Buffer(number) = region.space
            && !kernel.is_read_only(&region.space)
        {
            let terms =
                address.terms.iter().map(|term| (self.shape(analyser, term.index), term.stride)).collect();
            let writes =
                !matches!(statement, Statement::Let(_, Expr::Load(..) | Expr::Atomic(AtomicOp::Load, ..)));
            self.add(number, region.size, Access { terms, offset: address.offset, writes });
        }
    }

    fn add(&mut self, buffer: u32, element_size: u64, access: Access) {
        self.buffers
            .entry(buffer)
            .or_insert(Buffer { element_size, accesses: Vec::new() })
            .accesses
            .push(access);
    }

    fn follows(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Value(value) if self.value_follows[value.0 as usize])
    }

    fn set(&mut self, analyser: &mut Analyser<'_>, variable: VariableId, operand: Operand) {
        let id = variable.0 as usize;
        self.is_partial[id] |= !self.variable_follows[id] && !self.follows(operand);
        if self.is_partial[id] {
            return;
        }
        self.variable_follows[id] = true;
        match step(analyser, variable, operand) {
            Some(step) => self.counters.entry(variable).or_default().steps.push(step),
            None => {
                let start = self.shape(analyser, operand);
                self.counters.entry(variable).or_default().starts.push(start);
            }
        }
    }

    fn shape(&self, analyser: &mut Analyser<'_>, operand: Operand) -> Shape {
        self.shape_within(analyser, operand, &mut { MAX_PARTS })
    }

    fn shape_within(&self, analyser: &mut Analyser<'_>, operand: Operand, parts: &mut u32) -> Shape {
        *parts = parts.saturating_sub(1);
        let form = match analyser.definition(operand).filter(|_| self.follows(operand) && *parts > 0) {
            Some(&Expr::Builtin(Builtin::GroupId(axis))) => Form::GroupId(axis),
            Some(&Expr::Get(variable)) => Form::Get(variable),
            Some(&Expr::Cast(a)) => Form::Cast(Box::new(self.shape_within(analyser, a, parts))),
            Some(&Expr::Binary(op, a, b)) => {
                Form::Binary(op, Box::new([a, b].map(|it| self.shape_within(analyser, it, parts))))
            }
            _ => Form::Opaque,
        };
        Shape { range: analyser.bound(operand, DEPTH), ty: analyser.kernel.type_of(operand), form }
    }

    /// Keeps the part of the graph that the shapes need.
    pub fn finish(mut self, graph: &Graph) -> Shapes {
        let mut slice = Slice::of(graph);
        self.nodes_mut(&mut |node| _ = slice.admit(*node, usize::MAX));
        let (graph, renumber) = slice.finish();
        self.nodes_mut(&mut |node| *node = renumber(*node));
        Shapes { graph, buffers: self.buffers, counters: self.counters }
    }

    fn nodes_mut(&mut self, visit: &mut impl FnMut(&mut NodeId)) {
        let accesses = self.buffers.values_mut().flat_map(|buffer| &mut buffer.accesses);
        accesses.flat_map(|access| &mut access.terms).for_each(|term| term.0.nodes_mut(visit));
        for counter in self.counters.values_mut() {
            counter.starts.iter_mut().for_each(|start| start.nodes_mut(visit));
            for step in &mut counter.steps {
                [&mut step.from, &mut step.by].into_iter().chain(&mut step.end).for_each(&mut *visit);
            }
        }
    }
}

impl Shape {
    fn nodes_mut(&mut self, visit: &mut impl FnMut(&mut NodeId)) {
        visit(&mut self.range);
        match &mut self.form {
            Form::Cast(source) => source.nodes_mut(visit),
            Form::Binary(_, operands) => operands.iter_mut().for_each(|it| it.nodes_mut(visit)),
            _ => {}
        }
    }
}

fn step(analyser: &mut Analyser<'_>, variable: VariableId, next: Operand) -> Option<Step> {
    let &Expr::Binary(BinaryOp::Add, a, b) = analyser.definition(next)? else { return None };
    let (from, by) = [(a, b), (b, a)].into_iter().find(|it| analyser.is_content(variable, it.0))?;
    let capped = |(by, rest)| match *analyser.definition(rest)? {
        Expr::Binary(BinaryOp::Sub, end, start) if start == from => Some((by, Some(end))),
        _ => None,
    };
    let (by, end) = match analyser.definition(by) {
        Some(&Expr::Binary(BinaryOp::Min, a, b)) => capped((a, b)).or(capped((b, a))).unwrap_or((by, None)),
        _ => (by, None),
    };
    let mut bound = |operand| analyser.bound(operand, DEPTH);
    Some(Step { from: bound(from), by: bound(by), end: end.map(bound) })
}
