//! A dataflow graph that computes intervals from a launch's grid and arguments.

use rustc_hash::FxHashMap;

use super::interval::Interval;
use crate::ir::{BinaryOp, CompareOp, Scalar, VariableId};

/// A node of a [`Graph`]. It stands for a range, so equal nodes do not mean equal values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct NodeId(u32);

/// Something that a launch decides. The number is the axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Input {
    LocalId(u8),
    LocalSize(u8),
    GroupId(u8),
    NumGroups(u8),
    /// The scalar at this offset of the argument block, which may be a buffer's length.
    Argument(u64, Scalar),
}

/// What a test has shown of one value against another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Relation {
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
}

/// How a node follows from its inputs `a`, `b` and `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Rule {
    Fixed(Interval),
    Input(Input),
    /// A read of a variable before its last `Set`. `a` covers every value it is set to. This is the graph's
    /// only back edge: `a` may be a later node.
    Variable(VariableId, Scalar),
    /// A read of a variable after its last `Set`. `a` covers every value it is set to.
    Content,
    Cast(Scalar),
    Binary(BinaryOp, Scalar),
    Compare(CompareOp),
    Join,
    /// `a`, narrowed by a test that showed this relation to `b`.
    Limit(Relation),
    /// `a - b`, where a test has shown that `b <= a`.
    Difference(Scalar),
    /// `a.wrapping_add(b) - a`, which is just `b` if the sum cannot wrap.
    Gain(Scalar),
    /// `a`, narrowed to the values for which `a op b` lies in `c`. `op` is `Add` or `Sub`.
    Solve(BinaryOp, Scalar),
    /// An induction variable, updated by `v = v op b`. `a` is its range before the update, and `c` covers its
    /// other assignments.
    Step(BinaryOp, Scalar),
    /// `a`, narrowed to the values that steps of `b` reach from `c`.
    Progression,
}

impl Rule {
    #[inline]
    fn apply(self, a: Interval, b: Interval, c: Interval) -> Interval {
        match self {
            Self::Fixed(interval) => interval,
            Self::Input(_) => a,
            Self::Variable(..) | Self::Content => read(a),
            Self::Cast(ty) => a.wrap(ty),
            Self::Join => a.join(b),
            Self::Step(..) if a.is_empty() || b.is_empty() || c.is_empty() => c,
            _ if a.is_empty() || b.is_empty() => Interval::EMPTY,
            Self::Binary(op, ty) => Interval::exact(op, ty, a, b).wrap(ty),
            Self::Compare(op) => Interval::compare(op, a, b),
            Self::Limit(relation) => limit(a, relation, b),
            Self::Difference(ty) => a.minus(b).meet(Interval::new(0, i128::MAX)).wrap(ty),
            Self::Gain(ty) if a.plus(b).fits(ty) => b,
            Self::Gain(ty) => Interval::of(ty).minus(a),
            Self::Solve(..) if c.is_empty() => c,
            Self::Solve(op, ty) if !Interval::exact(op, ty, a, b).fits(ty) => a,
            Self::Solve(op, _) => a.meet(if op == BinaryOp::Add { c.minus(b) } else { c.plus(b) }),
            Self::Step(op, ty) => step(op, ty, a, b, c),
            Self::Progression => match (b.as_point(), c.as_point()) {
                (Some(step @ 1..), Some(start)) => {
                    Interval::new(a.lo, a.hi - (a.hi - start).rem_euclid(step))
                }
                _ => a,
            },
        }
    }
}

/// A thread may read a variable that is never set, such as the payload of a `None`, and discard the result.
/// An empty range would wrongly mark that code as unreachable.
fn read(contents: Interval) -> Interval {
    if contents.is_empty() { Interval::point(0) } else { contents }
}

fn limit(a: Interval, relation: Relation, b: Interval) -> Interval {
    match relation {
        Relation::Less => Interval::new(a.lo, a.hi.min(b.hi - 1)),
        Relation::AtMost => Interval::new(a.lo, a.hi.min(b.hi)),
        Relation::Greater => Interval::new(a.lo.max(b.lo + 1), a.hi),
        Relation::AtLeast => Interval::new(a.lo.max(b.lo), a.hi),
        Relation::Equal => a.meet(b),
        Relation::Unequal => {
            let is_out = |end| i128::from(b.as_point() == Some(end));
            Interval::new(a.lo + is_out(a.lo), a.hi - is_out(a.hi))
        }
    }
}

/// The range for [`Rule::Step`]. An update that never decreases the variable keeps the lower bound of
/// `others`, and one that never increases it keeps the upper bound.
fn step(op: BinaryOp, ty: Scalar, from: Interval, by: Interval, others: Interval) -> Interval {
    let next = Interval::exact(op, ty, from, by);
    let (never_falls, never_rises) = match op {
        _ if !next.fits(ty) => (false, false),
        BinaryOp::Add => (by.lo >= 0, by.hi <= 0),
        BinaryOp::Sub => (by.hi <= 0, by.lo >= 0),
        BinaryOp::Mul => (from.lo >= 0 && by.lo >= 1, false),
        BinaryOp::Div => (false, from.lo >= 0 && by.lo >= 1),
        BinaryOp::Shl => (from.lo >= 0, false),
        BinaryOp::Shr | BinaryOp::And => (false, from.lo >= 0),
        _ => (op == BinaryOp::Max, op == BinaryOp::Min),
    };
    let all = others.join(next.wrap(ty));
    Interval::new(if never_falls { others.lo } else { all.lo }, if never_rises { others.hi } else { all.hi })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
struct Node {
    rule: Rule,
    /// Inputs that the rule does not use are node 0.
    inputs: [NodeId; 3],
}

/// The range of each node of a graph.
#[derive(Default)]
pub struct Ranges(Vec<Interval>);

impl std::ops::Index<NodeId> for Ranges {
    type Output = Interval;

    fn index(&self, node: NodeId) -> &Interval {
        &self.0[node.0 as usize]
    }
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Graph {
    nodes: Vec<Node>,
    /// Lets [`Graph::add`] reuse an equal node. Evaluation does not need it.
    #[serde(skip)]
    ids: FxHashMap<Node, NodeId>,
}

impl Graph {
    pub fn new() -> Self {
        let nothing = Node { rule: Rule::Fixed(Interval::EMPTY), inputs: Default::default() };
        Self { nodes: vec![nothing], ids: FxHashMap::default() }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn rule(&self, node: NodeId) -> Rule {
        self.nodes[node.0 as usize].rule
    }

    pub fn inputs(&self) -> impl Iterator<Item = Input> {
        self.nodes
            .iter()
            .filter_map(|node| if let Rule::Input(input) = node.rule { Some(input) } else { None })
    }

    pub fn fixed(&mut self, interval: Interval) -> NodeId {
        self.add(Rule::Fixed(interval), &[])
    }

    pub fn add(&mut self, rule: Rule, inputs: &[NodeId]) -> NodeId {
        let mut node = Node { rule, inputs: Default::default() };
        node.inputs[..inputs.len()].copy_from_slice(inputs);
        let [a, b, c] = node.inputs;
        if !inputs.is_empty()
            && let (Rule::Fixed(a), Rule::Fixed(b), Rule::Fixed(c)) =
                (self.rule(a), self.rule(b), self.rule(c))
        {
            return self.fixed(rule.apply(a, b, c));
        }
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            NodeId(self.nodes.len() as u32 - 1)
        })
    }

    /// Adds the back edge of a [`Rule::Variable`], once all the `Set`s of its variable have been seen.
    pub fn close(&mut self, variable: NodeId, contents: NodeId) {
        self.nodes[variable.0 as usize].inputs[0] = contents;
    }

    /// Computes every node's range. In the first round a variable may hold any value of its type, and each
    /// later round starts from the one before. So the bounds are sound after any number of rounds.
    pub fn evaluate_into(&self, ranges: &mut Ranges, rounds: u32, input: impl Fn(Input) -> Interval) {
        let values = &mut ranges.0;
        values.resize(self.nodes.len(), Interval::EMPTY);
        let mut first_variable = None;
        for round in 0..rounds {
            let Some(start) = (if round == 0 { Some(0) } else { first_variable }) else { return };
            for place in start..self.nodes.len() {
                let Node { rule, inputs: [a, b, c] } = self.nodes[place];
                values[place] = match rule {
                    Rule::Input(source) => input(source),
                    Rule::Variable(_, ty) if round == 0 => {
                        first_variable.get_or_insert(place);
                        Interval::of(ty)
                    }
                    _ => rule.apply(values[a.0 as usize], values[b.0 as usize], values[c.0 as usize]),
                };
            }
        }
    }

    /// Intersects the given nodes' ranges with `bounds`, and propagates that through the graph.
    pub fn confine(&self, ranges: &mut Ranges, bounds: impl Iterator<Item = (NodeId, Interval)>) {
        for (node, bound) in bounds {
            ranges.0[node.0 as usize] = ranges[node].meet(bound);
        }
        for (place, &Node { rule, inputs: [a, b, c] }) in self.nodes.iter().enumerate() {
            let known = ranges.0[place];
            ranges.0[place] = match rule {
                Rule::Input(_) => known,
                Rule::Variable(..) | Rule::Content => read(known.meet(ranges[a])),
                _ => known.meet(rule.apply(ranges[a], ranges[b], ranges[c])),
            };
        }
    }

    /// The ranges at compile time, when there is time for more rounds than at a launch.
    pub fn evaluate(&self, input: impl Fn(Input) -> Interval) -> Ranges {
        let mut ranges = Ranges::default();
        self.evaluate_into(&mut ranges, 3, input);
        ranges
    }
}

/// A subgraph under construction. With each node it holds everything that the node depends on.
pub struct Slice<'a> {
    graph: &'a Graph,
    is_member: Vec<bool>,
    size: usize,
}

impl<'a> Slice<'a> {
    pub fn of(graph: &'a Graph) -> Self {
        let mut is_member = vec![false; graph.len()];
        is_member[0] = true;
        Self { graph, is_member, size: 1 }
    }

    /// Adds a node and its dependencies. Returns `false`, and adds nothing, if that would exceed `limit`
    /// nodes.
    pub fn admit(&mut self, root: NodeId, limit: usize) -> bool {
        let (mut added, mut wanted) = (Vec::new(), vec![root]);
        while let Some(NodeId(node)) = wanted.pop() {
            if std::mem::replace(&mut self.is_member[node as usize], true) {
                continue;
            }
            added.push(node);
            if self.size + added.len() > limit {
                added.iter().for_each(|&node| self.is_member[node as usize] = false);
                return false;
            }
            wanted.extend(self.graph.nodes[node as usize].inputs);
        }
        self.size += added.len();
        true
    }

    /// The slice as a graph of its own, and the map from old node ids to new ones.
    pub fn finish(self) -> (Graph, impl Fn(NodeId) -> NodeId) {
        let mut count = 0;
        let ids: Vec<_> = self
            .is_member
            .iter()
            .map(|&is_member| {
                count += u32::from(is_member);
                NodeId(count - 1)
            })
            .collect();
        let renumber = move |node: NodeId| ids[node.0 as usize];
        let members = self.graph.nodes.iter().zip(self.is_member).filter(|(_, is_member)| *is_member);
        let nodes = members.map(|(node, _)| Node { inputs: node.inputs.map(&renumber), ..*node }).collect();
        (Graph { nodes, ids: FxHashMap::default() }, renumber)
    }
}
