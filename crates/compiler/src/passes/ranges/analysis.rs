//! Builds the [`Graph`] that computes an interval for each integer of a kernel.

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::graph::{Graph, Input, NodeId, Relation, Rule};
use super::interval::Interval;
use super::overshoot::{self, Progression};
use super::variables::Variable;
use crate::ir::{
    BinaryOp, Block, Builtin, Constant, Expr, Kernel, Operand, Scalar, SiteId, Space, Statement, UnaryOp,
    ValueId, walk,
};

/// How many operations back a value's interval is recomputed at a use. A test may come after the arithmetic
/// that it guards, as in `j = i + 1; if i < 7 { a[j] }`. A check is worth more effort than the rest.
const CHECK_DEPTH: u32 = 8;
pub const DEPTH: u32 = 3;

/// The nodes of a value and of its first two operands, where it is defined.
#[derive(Clone, Copy, Debug, Default)]
pub struct Nodes {
    pub result: NodeId,
    pub operands: [NodeId; 2],
}

/// The condition of an `If` or a `Check`.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub truth: NodeId,
    /// The site, if it is a check.
    pub site: Option<SiteId>,
    /// How many loops are around it.
    pub loops: u32,
}

#[derive(Debug)]
pub struct Analysis {
    pub graph: Graph,
    pub values: Vec<Nodes>,
    /// For each variable, a node that covers every value it is set to.
    pub variables: Vec<NodeId>,
    /// In the order of `walk::each`.
    pub tests: Vec<Test>,
}

/// Calls `observe` before each statement, when the analyser knows what holds there.
pub fn analyse<'a>(
    kernel: &'a Kernel,
    observe: &mut impl FnMut(&mut Analyser<'a>, &'a Statement),
) -> Analysis {
    let mut analyser = Analyser {
        kernel,
        graph: Graph::new(),
        definitions: vec![None; kernel.values.len()],
        values: vec![Nodes::default(); kernel.values.len()],
        variables: Variable::all(kernel),
        facts: Facts::default(),
        progressions: overshoot::progressions(kernel),
        tests: Vec::new(),
    };
    analyser.facts.limits.resize(kernel.values.len(), None);
    analyser.block(&kernel.body, 0, observe);
    let variables = analyser.close_variables();
    Analysis { graph: analyser.graph, values: analyser.values, variables, tests: analyser.tests }
}

pub struct Analyser<'a> {
    pub kernel: &'a Kernel,
    pub(super) graph: Graph,
    definitions: Vec<Option<&'a Expr>>,
    values: Vec<Nodes>,
    pub(super) variables: Vec<Variable>,
    pub(super) facts: Facts,
    progressions: FxHashMap<Operand, Progression>,
    tests: Vec<Test>,
}

impl<'a> Analyser<'a> {
    fn block(&mut self, block: &'a Block, loops: u32, observe: &mut impl FnMut(&mut Self, &'a Statement)) {
        let mark = self.facts.mark();
        for statement in block {
            observe(self, statement);
            match statement {
                Statement::Let(value, expr) => self.define(*value, expr),
                Statement::Set(variable, operand) => self.set(*variable, *operand),
                Statement::Check { holds, site, .. } => {
                    let truth = self.bound(*holds, CHECK_DEPTH);
                    self.tests.push(Test { truth, site: Some(*site), loops });
                    self.assume(*holds, true);
                }
                Statement::If(condition, then, otherwise) => {
                    let truth = self.bound(*condition, DEPTH);
                    self.tests.push(Test { truth, site: None, loops });
                    for (arm, truth) in [(then, true), (otherwise, false)] {
                        if !arm.is_empty() {
                            self.supposing(*condition, truth, |it| it.block(arm, loops, observe));
                        }
                    }
                    if walk::diverges(then) {
                        self.assume(*condition, false);
                    } else if walk::diverges(otherwise) {
                        self.assume(*condition, true);
                        if let Some(&progression) = self.progressions.get(condition) {
                            self.follow(progression);
                        }
                    }
                }
                Statement::Loop(_, body, _) => self.block(body, loops + 1, observe),
                Statement::Block(_, body) => self.block(body, loops, observe),
                _ => {}
            }
        }
        self.facts.rewind(mark);
    }

    pub fn definition(&self, operand: Operand) -> Option<&'a Expr> {
        match operand {
            Operand::Value(value) => self.definitions[value.0 as usize],
            Operand::Constant(_) => None,
        }
    }

    /// The range of every value that an operand ever has, if its definition has been passed.
    pub(super) fn at_definition(&mut self, operand: Operand) -> Option<NodeId> {
        match operand {
            Operand::Constant(_) => Some(self.bound(operand, 0)),
            Operand::Value(value) => self.definition(operand).map(|_| self.values[value.0 as usize].result),
        }
    }

    /// The range of an integer or a `Bool` at this point. It is recomputed up to `depth` operations back, to
    /// take in the tests that have been passed since its definition.
    pub fn bound(&mut self, operand: Operand, depth: u32) -> NodeId {
        let value = match operand {
            Operand::Constant(constant) => return self.graph.fixed(Interval::point(constant.integer())),
            Operand::Value(value) => value,
        };
        let (known, limit) = (self.values[value.0 as usize], self.facts.limits[value.0 as usize]);
        let fresh = match (depth.checked_sub(1), self.definitions[value.0 as usize]) {
            (Some(depth), Some(expr)) => self.derive(expr, self.kernel[value], depth, Some(known)),
            _ => None,
        };
        match (fresh.map(|fresh| fresh.result).filter(|&fresh| fresh != known.result), limit) {
            (Some(fresh), Some(limit)) if limit.basis != fresh => {
                self.graph.add(Rule::Limit(Relation::Equal), &[fresh, limit.range])
            }
            (_, Some(limit)) => limit.range,
            (fresh, None) => fresh.unwrap_or(known.result),
        }
    }

    fn define(&mut self, value: ValueId, expr: &'a Expr) {
        let ty = self.kernel[value];
        if ty.is_float() {
            return;
        }
        // Narrowing needs tight bounds only where the result depends on the operands' upper bits.
        let is_ring = matches!(expr, Expr::Binary(op, ..) if is_ring(*op));
        let nodes = self.derive(expr, ty, if is_ring { 0 } else { DEPTH }, None);
        self.values[value.0 as usize] = match nodes {
            Some(nodes) => nodes,
            None => Nodes { result: self.source(expr, ty), ..Nodes::default() },
        };
        self.definitions[value.0 as usize] = Some(expr);
    }

    /// Bounds an operation on integers. `known` saves work when its operands have not changed.
    fn derive(&mut self, expr: &Expr, ty: Scalar, depth: u32, known: Option<Nodes>) -> Option<Nodes> {
        let is_integral = |operand| !self.kernel.type_of(operand).is_float();
        let constant = |bits| Operand::Constant(Constant::new(ty, bits));
        let (rule, a, b) = match *expr {
            Expr::Binary(BinaryOp::Sub, a, b) if self.facts.is_ordered(b, a) => (Rule::Difference(ty), a, b),
            Expr::Binary(op, a, b) => (Rule::Binary(op, ty), a, b),
            Expr::Unary(UnaryOp::Neg, a) => (Rule::Binary(BinaryOp::Sub, ty), constant(0), a),
            Expr::Unary(UnaryOp::Not, a) => (Rule::Binary(BinaryOp::Sub, ty), constant(u64::MAX), a),
            Expr::Compare(op, a, b) if is_integral(a) => (Rule::Compare(op), a, b),
            Expr::Cast(a) | Expr::Bitcast(a) if is_integral(a) => {
                let source = self.bound(a, depth);
                let keeps_value = Interval::of(self.kernel.type_of(a)).fits(ty);
                let result = if keeps_value { source } else { self.graph.add(Rule::Cast(ty), &[source]) };
                return Some(Nodes { result, operands: [source; 2] });
            }
            // Bounding both sides again at every use would cost more than it finds.
            Expr::Select(condition, a, b) if known.is_none() => {
                let operands = [(a, true), (b, false)].map(|(side, truth)| match side {
                    Operand::Constant(_) => self.bound(side, 0),
                    Operand::Value(_) => self.supposing(condition, truth, |it| it.bound(side, CHECK_DEPTH)),
                });
                return Some(Nodes { result: self.graph.add(Rule::Join, &operands), operands });
            }
            _ => return None,
        };
        let operands = [self.bound(a, depth), self.bound(b, depth)];
        let result = match (rule, self.gain(rule, a, b, depth)) {
            (_, Some(gain)) => self.graph.add(rule, &gain),
            (Rule::Binary(..) | Rule::Compare(_), _) if known.is_some_and(|it| it.operands == operands) => {
                return known;
            }
            _ => self.graph.add(rule, &operands),
        };
        Some(Nodes { result, operands })
    }

    /// Reduces a comparison of `a` with `a + n` to one of 0 with `n`, and returns the nodes of its two sides.
    /// [`Rule::Gain`] allows for a sum that wraps.
    fn gain(&mut self, rule: Rule, a: Operand, b: Operand, depth: u32) -> Option<[NodeId; 2]> {
        let addend = |sum, base| match *self.definition(sum)? {
            Expr::Binary(BinaryOp::Add, x, y) if x == base || y == base => {
                Some(if x == base { y } else { x })
            }
            _ => None,
        };
        let (base, addend, sum_is_first) = match rule {
            Rule::Compare(_) => addend(b, a).map(|n| (a, n, false)).or(addend(a, b).map(|n| (b, n, true)))?,
            _ => return None,
        };
        let inputs = [self.bound(base, depth), self.bound(addend, depth)];
        let gain = self.graph.add(Rule::Gain(self.kernel.type_of(base)), &inputs);
        let zero = self.graph.fixed(Interval::point(0));
        Some(if sum_is_first { [gain, zero] } else { [zero, gain] })
    }

    /// Bounds a value that does not follow from integer operands.
    fn source(&mut self, expr: &Expr, ty: Scalar) -> NodeId {
        let rule = match *expr {
            Expr::Get(variable) => return self.get(variable),
            Expr::Builtin(Builtin::LocalId(axis)) => Rule::Input(Input::LocalId(axis)),
            Expr::Builtin(Builtin::LocalSize(axis)) => Rule::Input(Input::LocalSize(axis)),
            Expr::Builtin(Builtin::GroupId(axis)) => Rule::Input(Input::GroupId(axis)),
            Expr::Builtin(Builtin::NumGroups(axis)) => Rule::Input(Input::NumGroups(axis)),
            Expr::Builtin(Builtin::WarpSize) => Rule::Fixed(Interval::new(1, MAX_WARP_SIZE)),
            Expr::Builtin(Builtin::Lane) => Rule::Fixed(Interval::new(0, MAX_WARP_SIZE - 1)),
            Expr::Unary(UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros, a) => {
                Rule::Fixed(Interval::new(0, self.kernel.type_of(a).bits().into()))
            }
            _ => match self.argument_offset(expr, ty) {
                Some(offset) => Rule::Input(Input::Argument(offset, ty)),
                None => Rule::Fixed(Interval::of(ty)),
            },
        };
        self.graph.add(rule, &[])
    }

    fn argument_offset(&self, expr: &Expr, ty: Scalar) -> Option<u64> {
        let signature = &self.kernel.signature;
        match expr {
            Expr::Length(region) => match self.kernel[*region].space {
                Space::Buffer(number) => Some(signature.buffers().nth(number as usize)?.0.offset),
                _ => None,
            },
            Expr::Load(address, _) if address.terms.is_empty() => {
                let is_argument = matches!(self.kernel[address.known_region()?].space, Space::Arguments);
                // The argument block's header is filled in after the variant is chosen, so it is no input.
                let parameters = signature.parameters.first()?.offset..=signature.size() - ty.size();
                (is_argument && parameters.contains(&address.offset)).then_some(address.offset)
            }
            _ => None,
        }
    }
}

/// The widest subgroup that Vulkan allows.
const MAX_WARP_SIZE: i128 = 128;

/// Whether the low bits of the result depend on the low bits of the operands alone.
pub fn is_ring(op: BinaryOp) -> bool {
    use BinaryOp::{Add, And, Mul, Or, Sub, Xor};
    matches!(op, Add | Sub | Mul | And | Or | Xor)
}
