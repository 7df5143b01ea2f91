//! Caches the last launch's test of the assumptions, since the next launch often has the same sizes.

use std::sync::Mutex;

use super::inputs::Launch;
use crate::passes::ranges::graph::{Graph, Input};
use crate::passes::ranges::interval::Interval;

/// The answer for a kernel's latest launch.
#[derive(Debug, Default)]
pub struct Latest(Mutex<Option<Answered>>);

#[derive(Debug)]
struct Answered {
    grid: [[u32; 3]; 2],
    /// Only the arguments that the graph reads, so a launch that differs only in a float still hits.
    arguments: Vec<(Input, Interval)>,
    answer: u64,
}

impl Latest {
    /// Calls `evaluate`, or returns its cached result if the inputs of `graph` have not changed. The result
    /// must depend on those inputs alone, and every call must pass the same graph.
    pub fn answer(&self, graph: &Graph, launch: &Launch<'_>, evaluate: impl FnOnce() -> u64) -> u64 {
        // Evaluating is quicker than waiting for another thread.
        let Ok(mut latest) = self.0.try_lock() else { return evaluate() };
        let grid = [launch.groups, launch.block];
        let Some(latest) = &mut *latest else {
            let arguments = graph.inputs().filter(|input| matches!(input, Input::Argument(..)));
            let arguments = arguments.map(|input| (input, launch.range(input))).collect();
            return latest.insert(Answered { grid, arguments, answer: evaluate() }).answer;
        };
        let mut is_new = std::mem::replace(&mut latest.grid, grid) != grid;
        for (input, known) in &mut latest.arguments {
            let range = launch.range(*input);
            is_new |= std::mem::replace(known, range) != range;
        }
        if is_new {
            latest.answer = evaluate();
        }
        latest.answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Scalar;
    use crate::passes::ranges::graph::Rule;

    #[test]
    fn only_the_grid_and_the_arguments_that_the_graph_reads_are_evaluated_again() {
        let (latest, mut graph, mut evaluations) = (Latest::default(), Graph::new(), 0);
        graph.add(Rule::Input(Input::Argument(1, Scalar::U8)), &[]);
        let launches = [
            (1, 1, [0, 0]),
            (1, 1, [9, 0]),
            (1, 1, [9, 1]),
            (2, 1, [9, 1]),
            (2, 2, [9, 1]),
            (2, 2, [9, 1]),
            (1, 1, [0, 0]),
        ];
        let answers = launches.map(|(groups, block, arguments)| {
            let launch = Launch { groups: [1, groups, 1], block: [1, 1, block], arguments: &arguments };
            latest.answer(&graph, &launch, || {
                evaluations += 1;
                evaluations
            })
        });
        assert_eq!(answers, [1, 1, 2, 3, 4, 4, 5]);
    }
}
