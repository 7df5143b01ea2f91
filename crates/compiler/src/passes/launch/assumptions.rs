//! Chooses what to test at each launch: the checks that a launch can prove, and the 64-bit values
//! that a launch can show to fit in 32 bits.

use std::cell::RefCell;
use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::inputs::{Launch, Smallness};
use super::latest::Latest;
use crate::ir::{BinaryOp, Expr, Kernel, Scalar, Statement, walk};
use crate::passes::ranges::analysis::Analysis;
use crate::passes::ranges::graph::{Graph, Input, NodeId, Ranges, Slice};
use crate::passes::ranges::interval::Interval;

/// The variant's bit that says the launch is small, as [`Smallness`] defines it.
pub const SMALL: u64 = 1;
/// The variant's bit that says all the chosen 64-bit values fit in 32 bits.
const FITTING: u64 = 2;
/// Checks get the remaining bits round-robin, so more than 62 of them share bits.
const FIRST_CHECK_BIT: usize = 2;

/// A launch whose sizes differ from the last one's pays a few nanoseconds for each node.
const MAX_NODES: usize = 768;
/// It pays some more for each function that has assumptions, even if nothing has changed.
const MAX_FUNCTIONS: usize = 256;
/// How often a launch evaluates the graph. Two rounds are enough to bound a loop's counter.
pub const ROUNDS: u32 = 2;

/// The claim that a node of the kernel's range graph stays within `range`.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct Assumption {
    node: NodeId,
    range: Interval,
    bit: u64,
}

#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Assumptions {
    list: Vec<Assumption>,
    /// The subgraph that the assumptions depend on. `nodes[i]` is the node of `list[i]` in it.
    graph: Graph,
    nodes: Vec<NodeId>,
    /// Those of the kernel's functions, each on a graph of its own.
    functions: Vec<Assumptions>,
    #[serde(skip)]
    latest: Latest,
}

impl Assumptions {
    /// Its checks take the bits after those of so many `earlier` assumptions.
    pub fn choose(kernel: &Kernel, analysis: &Analysis, smallness: &Smallness, earlier: usize) -> Self {
        let mut slice = Slice::of(&analysis.graph);
        let (mut list, mut seen) = (Vec::new(), FxHashSet::default());
        let mut admit = |node| seen.insert(node) && slice.admit(node, MAX_NODES);

        let mut checks: Vec<_> = analysis.tests.iter().filter(|test| test.site.is_some()).collect();
        checks.sort_by_key(|check| Reverse(check.loops));
        let truths: Vec<_> = checks.iter().map(|check| check.truth).collect();
        let bits = (FIRST_CHECK_BIT..64).cycle().skip(earlier);
        for (node, bit) in provable(kernel, analysis, &truths).into_iter().filter(|&it| admit(it)).zip(bits) {
            list.push(Assumption { node, range: Interval::point(1), bit: 1 << bit });
        }
        for (node, ty) in likely_to_fit(kernel, analysis, smallness) {
            if admit(node) {
                list.push(Assumption { node, range: Interval::of(ty), bit: FITTING });
            }
        }
        let (graph, renumber) = slice.finish();
        Self {
            nodes: list.iter().map(|it| renumber(it.node)).collect(),
            list,
            graph,
            functions: Vec::new(),
            latest: Latest::default(),
        }
    }

    /// Adds those of a function, as far as a launch can afford to test them.
    pub fn include(&mut self, function: &mut Self) {
        if self.functions.len() == MAX_FUNCTIONS {
            function.list.clear();
        } else if !function.list.is_empty() {
            let (list, graph, nodes) =
                (function.list.clone(), function.graph.clone(), function.nodes.clone());
            self.functions.push(Self {
                list,
                graph,
                nodes,
                functions: Vec::new(),
                latest: Latest::default(),
            });
        }
    }

    pub fn count(&self) -> usize {
        self.list.len() + self.functions.iter().map(Self::count).sum::<usize>()
    }

    pub fn all(&self) -> u64 {
        let own = self.list.iter().fold(0, |bits, it| bits | it.bit);
        self.functions.iter().fold(own, |bits, function| bits | function.all())
    }

    /// The bits of the assumptions that fail in this launch.
    pub fn failing(&self, launch: &Launch<'_>) -> u64 {
        self.functions
            .iter()
            .fold(self.own_failing(launch), |bits, function| bits | function.own_failing(launch))
    }

    fn own_failing(&self, launch: &Launch<'_>) -> u64 {
        thread_local!(static SCRATCH: RefCell<Ranges> = RefCell::default());
        let test = |ranges: &mut Ranges| {
            self.graph.evaluate_into(ranges, ROUNDS, |input| launch.range(input));
            let failing =
                self.list.iter().zip(&self.nodes).filter(|(it, node)| !ranges[**node].is_within(it.range));
            failing.fold(0, |bits, (it, _)| bits | it.bit)
        };
        if self.list.is_empty() {
            return 0;
        }
        self.latest.answer(&self.graph, launch, || {
            // A launch from a thread-local's destructor may find the scratch space gone.
            SCRATCH
                .try_with(|ranges| test(&mut ranges.borrow_mut()))
                .unwrap_or_else(|_| test(&mut Ranges::default()))
        })
    }

    /// The nodes and ranges of the assumptions in `bits`.
    pub fn granted(&self, bits: u64) -> impl Iterator<Item = (NodeId, Interval)> {
        self.list.iter().filter(move |it| bits & it.bit != 0).map(|it| (it.node, it.range))
    }
}

/// The range of an input in a typical launch: a small grid, small arguments, and buffers of these lengths.
fn sample(kernel: &Kernel, input: Input, length: impl Fn(usize) -> i128) -> Interval {
    let Input::Argument(offset, ty) = input else {
        return Launch { groups: [2; 3], block: [4, 2, 2], arguments: &[] }.range(input);
    };
    let buffer = kernel.signature.buffers().position(|(parameter, _)| parameter.offset == offset);
    Interval::point(buffer.map_or(16.min(ty.range().1), length))
}

/// The conditions that can be proven for some sample launch. The rest depend on data, so testing them at each
/// launch would be wasted.
fn provable(kernel: &Kernel, analysis: &Analysis, truths: &[NodeId]) -> Vec<NodeId> {
    let mut slice = Slice::of(&analysis.graph);
    truths.iter().for_each(|&truth| _ = slice.admit(truth, usize::MAX));
    let (graph, renumber) = slice.finish();
    let mut is_provable = vec![false; truths.len()];
    let buffers = kernel.signature.buffers().count();
    // Try each buffer as the only long one, and then all of them long.
    for long in 0..=buffers {
        let length = |buffer| if buffer == long || long == buffers { 1 << 20 } else { 64 };
        let ranges = graph.evaluate(|input| sample(kernel, input, length));
        for (is_provable, &truth) in is_provable.iter_mut().zip(truths) {
            *is_provable |= ranges[renumber(truth)].is_certain();
        }
    }
    truths.iter().zip(is_provable).filter(|it| it.1).map(|it| *it.0).collect()
}

/// Finds the 64-bit variables, and the operands of comparisons and divisions, that could exceed 32 bits even
/// in a small launch, but fit in a typical one. Examples are `block * TILE + thread` and `y * width + x`.
fn likely_to_fit(kernel: &Kernel, analysis: &Analysis, smallness: &Smallness) -> Vec<(NodeId, Scalar)> {
    let variables = analysis.variables.iter().copied().zip(kernel.variables.iter().copied());
    let mut candidates: Vec<_> = variables.filter(|it| it.1.is_wide()).collect();
    walk::each(&kernel.body, &mut |statement| {
        use BinaryOp::{Div, Max, Min, Rem, Shr};
        if let Statement::Let(value, Expr::Compare(_, a, _) | Expr::Binary(Div | Rem | Min | Max | Shr, a, _)) =
            statement
            && let (nodes, ty) = (analysis.values[value.0 as usize], kernel.type_of(*a))
            && ty.is_wide()
        {
            candidates.extend(nodes.operands.map(|node| (node, ty)));
        }
    });
    let small = analysis.graph.evaluate(|input| smallness.range(input, [32, 1, 1]));
    let mut ordinary = Ranges::default();
    analysis.graph.evaluate_into(&mut ordinary, ROUNDS, |input| match input {
        // A `u64` argument may be a seed or a hash, so do not expect it to be small.
        Input::Argument(_, ty) if ty.is_wide() && smallness.limit(input).is_none() => Interval::of(ty),
        _ => sample(kernel, input, |_| 1 << 10),
    });
    let halves = candidates
        .into_iter()
        .map(|(node, ty)| (node, if ty.is_signed() { Scalar::I32 } else { Scalar::U32 }));
    halves
        .filter(|&(node, ty)| {
            !small[node].fits(ty) && !small[node].fits(Scalar::U32) && ordinary[node].fits(ty)
        })
        .collect()
}
