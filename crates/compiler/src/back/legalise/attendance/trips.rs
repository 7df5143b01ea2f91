//! Recognises the loops that end soon by themselves, whatever has become of their threads.

use crate::ir::{BinaryOp, Builtin, CompareOp, Expr, Operand, Statement, walk};

/// A block whose threads have all ended goes through this many barriers in a few milliseconds.
const MOST_TRIPS: u64 = 1 << 16;

/// Whether `body` is that of `while counter < END { counter += step; … }`, with few trips.
pub fn are_few(body: &[Statement]) -> bool {
    most_trips(body).is_some_and(|trips| trips <= MOST_TRIPS)
}

fn most_trips(body: &[Statement]) -> Option<u64> {
    let definition = |operand| {
        body.iter().find_map(|statement| match statement {
            Statement::Let(value, expr) if Operand::Value(*value) == operand => Some(expr),
            _ => None,
        })
    };
    let (test, exit) = body.iter().find_map(|statement| match statement {
        Statement::Let(..) => None,
        Statement::If(test, _, exit) => Some((*test, &exit[..])),
        _ => Some((false.into(), &[][..])),
    })?;
    let &Expr::Compare(CompareOp::Lt, counter, Operand::Constant(end)) = definition(test)? else {
        return None;
    };
    let &Expr::Get(variable) = definition(counter)? else { return None };
    let assigned = |statement: &Statement| match *statement {
        Statement::Set(target, value) if target == variable => Some(value),
        _ => None,
    };
    let &Expr::Binary(BinaryOp::Add, a, b) = definition(body.iter().find_map(assigned)?)? else {
        return None;
    };
    let least_step = match (a == counter).then_some(b).or((b == counter).then_some(a))? {
        Operand::Constant(step) => step.bits,
        step => matches!(definition(step)?, Expr::Builtin(Builtin::NumGroups(_))).into(),
    };
    let (mut assignments, mut skips) = (0, false);
    walk::each(body, &mut |statement| {
        assignments += usize::from(assigned(statement).is_some());
        skips |= assignments == 0 && matches!(statement, Statement::Continue(_));
    });
    // A signed counter is taken to start near 0.
    let counts = assignments == 1
        && !skips
        && matches!(exit, [Statement::Break(_)])
        && end.ty.is_integer()
        && end.ty.size() >= 4;
    (counts && (1..1 << 30).contains(&least_step) && end.bits < 1 << 30).then(|| end.bits / least_step)
}
