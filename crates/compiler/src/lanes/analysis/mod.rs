//! What must be known of a body before it is compiled.

mod outline;
mod spread;
mod waiting;

pub use self::outline::{Outline, Position};
use self::spread::Spread;
use self::waiting::Pauses;
use super::code::Team;
use crate::ir::{AtomicOp, BinaryOp, Builtin, Expr, Kernel, Space, Statement, ValueId, VariableId, walk};

pub struct Analysis<'a> {
    pub outline: Outline<'a>,
    varying: Spread,
    waiting_loops: Vec<Position>,
    pauses: Pauses,
    /// By value, whether it is the same in every block of a launch.
    is_fixed: Vec<bool>,
    /// By value, the last use of itself or of a value that may be kept in its registers.
    last_needed: Vec<Position>,
}

/// Analyses each of `bodies`, whose regions are those of `kernel`. Also returns whether lanes may pause.
pub fn analyse<'a>(kernel: &Kernel, bodies: &'a [Kernel], team: Team) -> (Vec<Analysis<'a>>, bool) {
    let outlines = Vec::from_iter(bodies.iter().map(Outline::of));
    let waiting = Vec::from_iter(outlines.iter().map(|outline| waiting::loops(kernel, outline)));
    let may_pause = waiting.iter().any(|loops| !loops.is_empty());
    let analyses = outlines.into_iter().zip(waiting).map(|(outline, waiting_loops)| {
        let pauses = if may_pause { Pauses::of(&outline, &waiting_loops) } else { Pauses::default() };
        let is_fixed = fixed_values(kernel, &outline);
        let exposed = outline.variables.iter().map(|&life| pauses.expose(life)).collect();
        let varying = Spread::of(&outline, exposed, |value, expr| {
            let value = value.0 as usize;
            differs(kernel, team, expr) || !is_fixed[value] && pauses.expose(outline.values[value])
        });
        Analysis { last_needed: last_needed(&outline), outline, varying, waiting_loops, pauses, is_fixed }
    });
    (analyses.collect(), may_pause)
}

/// Whether lanes that agree on its operands may get different results.
fn differs(kernel: &Kernel, team: Team, expr: &Expr) -> bool {
    let space = |address: &crate::ir::Address| address.known_region().map(|it| &kernel[it].space);
    match expr {
        &Expr::Builtin(builtin) => !team.agrees_on(builtin),
        Expr::Load(address, _) => matches!(space(address), Some(Space::Local | Space::Lent)),
        Expr::Atomic(op, address, ..) => *op != AtomicOp::Load || space(address) != Some(&Space::Shared),
        _ => matches!(expr, Expr::Warp(..) | Expr::Parameter(_) | Expr::Returned(..)),
    }
}

fn fixed_values(kernel: &Kernel, outline: &Outline<'_>) -> Vec<bool> {
    let mut fixed = vec![false; outline.values.len()];
    for node in &outline.nodes {
        let Statement::Let(value, expr) = node.statement else { continue };
        let mut is_fixed = match expr {
            Expr::Builtin(Builtin::GroupId(_)) | Expr::Parameter(_) => false,
            _ => expr.is_pure() || walk::reads_argument(kernel, expr),
        };
        walk::uses(node.statement, &mut |used| is_fixed &= fixed[used.0 as usize]);
        fixed[value.0 as usize] = is_fixed;
    }
    fixed
}

fn last_needed(outline: &Outline<'_>) -> Vec<Position> {
    use BinaryOp::{Add, Sub};
    let mut last = Vec::from_iter(outline.values.iter().map(|life| life.last));
    for node in outline.nodes.iter().rev() {
        if let Statement::Let(
            value,
            Expr::Cast(_) | Expr::Bitcast(_) | Expr::Uniform(..) | Expr::Binary(Add | Sub, ..),
        ) = node.statement
        {
            let own = last[value.0 as usize];
            walk::uses(node.statement, &mut |used| last[used.0 as usize] = own.max(last[used.0 as usize]));
        }
    }
    last
}

impl Analysis<'_> {
    pub fn is_uniform(&self, variable: VariableId) -> bool {
        !self.varying.has_variable(variable)
    }

    pub fn has_uneven_loop(&self) -> bool {
        (1..self.outline.nodes.len()).any(|position| self.varying.thins_out(&self.outline, position))
    }

    pub fn may_wait(&self, start_of_loop: Position) -> bool {
        self.waiting_loops.binary_search(&start_of_loop).is_ok()
    }

    pub fn is_exposed(&self, value: ValueId) -> bool {
        !self.is_fixed[value.0 as usize] && self.pauses.expose(self.outline.values[value.0 as usize])
    }

    pub fn is_exposed_variable(&self, variable: VariableId) -> bool {
        self.pauses.expose(self.outline.variables[variable.0 as usize])
    }

    /// Whether the `Set` at `position` must leave the inactive lanes alone.
    pub fn spares_inactive_lanes(&self, position: Position, variable: VariableId) -> bool {
        self.is_exposed_variable(variable) || self.varying.is_partial(&self.outline, position, variable)
    }

    /// Whether a variable keeps what `value` has read from it for as long as that is needed.
    pub fn outlasts(&self, variable: VariableId, value: ValueId) -> bool {
        let (read, writes) =
            (self.outline.values[value.0 as usize].first, &self.outline.writes[variable.0 as usize]);
        let next = writes.get(writes.partition_point(|&it| it < read));
        next.is_none_or(|&next| next >= self.last_needed[value.0 as usize])
    }
}
