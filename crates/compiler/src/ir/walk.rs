//! Ways to visit, measure and copy statements, which every pass shares.

use rustc_hash::FxHashMap;

use super::{
    Address, Block, Call, Expr, Kernel, Operand, RegionId, Scalar, Scope, Space, Statement, ValueId,
    VariableId,
};

/// Visits every statement, each before those inside it.
pub fn each<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        match statement {
            Statement::If(_, then, otherwise) => {
                each(then, visit);
                each(otherwise, visit);
            }
            Statement::Loop(_, body, _) | Statement::Block(_, body) => each(body, visit),
            _ => {}
        }
    }
}

/// Visits every statement, in the order of [`each`].
pub fn each_mut(block: &mut [Statement], visit: &mut impl FnMut(&mut Statement)) {
    for statement in block {
        visit(statement);
        inner_mut(statement, |inner| each_mut(inner, visit));
    }
}

/// Visits every call.
pub fn calls<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Call)) {
    each(block, &mut |statement| {
        if let Statement::Call(call) = statement {
            visit(call);
        }
    });
}

/// Visits every mention of a region in one body, whose regions must all be constants.
pub fn regions_mut(kernel: &mut Kernel, visit: &mut impl FnMut(&mut RegionId)) {
    fn operand(region: &mut Operand, visit: &mut impl FnMut(&mut RegionId)) {
        if let Some(constant) = region.constant() {
            let mut id = RegionId(constant.bits as u32);
            visit(&mut id);
            *region = id.0.into();
        }
    }
    kernel.interface.iter_mut().flat_map(|interface| &mut interface.lent).for_each(&mut *visit);
    each_mut(&mut kernel.body, &mut |statement| match statement {
        Statement::Let(_, Expr::Length(region)) => visit(region),
        Statement::Call(call) => call.regions.iter_mut().for_each(|region| operand(region, visit)),
        _ => address_mut(statement).into_iter().for_each(|address| operand(&mut address.region, visit)),
    });
}

/// Visits the blocks directly inside a statement. Without optimisation, this is several times
/// faster than the iterator [`Statement::blocks_mut`].
pub fn inner_mut(statement: &mut Statement, mut visit: impl FnMut(&mut Block)) {
    match statement {
        Statement::If(_, then, otherwise) => {
            visit(then);
            visit(otherwise);
        }
        Statement::Loop(_, body, _) | Statement::Block(_, body) => visit(body),
        _ => {}
    }
}

/// Visits the values that a statement itself uses.
pub fn uses(statement: &Statement, visit: &mut impl FnMut(ValueId)) {
    let mut one = |operand: &Operand| {
        if let Operand::Value(value) = operand {
            visit(*value);
        }
    };
    if let Some(address) = address(statement) {
        one(&address.region);
        address.terms.iter().for_each(|term| one(&term.index));
    }
    match statement {
        Statement::Let(_, Expr::Unary(_, a) | Expr::Cast(a) | Expr::Bitcast(a) | Expr::Uniform(_, a))
        | Statement::Set(_, a)
        | Statement::SetResult(_, a)
        | Statement::If(a, ..)
        | Statement::Store(_, a, _) => one(a),
        Statement::Let(_, Expr::Binary(_, a, b) | Expr::Compare(_, a, b)) => {
            one(a);
            one(b);
        }
        Statement::Let(_, Expr::Select(a, b, c) | Expr::Fma(a, b, c)) => {
            one(a);
            one(b);
            one(c);
        }
        Statement::Let(_, Expr::Math(_, list) | Expr::Warp(_, list, _) | Expr::Atomic(_, _, list, _))
        | Statement::Print { arguments: list, .. } => list.iter().for_each(one),
        Statement::Call(call) => call.arguments.iter().chain(&call.regions).for_each(one),
        Statement::Check { holds, arguments, .. } => {
            one(holds);
            arguments.iter().for_each(one);
        }
        _ => {}
    }
}

/// The address that a statement accesses.
pub fn address(statement: &Statement) -> Option<&Address> {
    match statement {
        Statement::Let(_, Expr::Load(address, _) | Expr::Atomic(_, address, ..))
        | Statement::Store(address, ..) => Some(address),
        _ => None,
    }
}

/// The address that a statement accesses.
pub fn address_mut(statement: &mut Statement) -> Option<&mut Address> {
    match statement {
        Statement::Let(_, Expr::Load(address, _) | Expr::Atomic(_, address, ..))
        | Statement::Store(address, ..) => Some(address),
        _ => None,
    }
}

/// The address that a statement accesses, and the type that it finds there.
pub fn access<'a>(kernel: &Kernel, statement: &'a Statement) -> Option<(&'a Address, Scalar)> {
    match statement {
        Statement::Let(value, Expr::Load(address, _) | Expr::Atomic(_, address, ..)) => {
            Some((address, kernel[*value]))
        }
        Statement::Store(address, value, _) => Some((address, kernel.type_of(*value))),
        _ => None,
    }
}

/// Whether an expression reads a fixed place in the argument block, which is the same for a whole launch.
pub fn reads_argument(kernel: &Kernel, expr: &Expr) -> bool {
    let Expr::Load(address, _) = expr else { return false };
    address.terms.is_empty() && address.known_region().is_some_and(|id| kernel[id].space == Space::Arguments)
}

/// The number of statements, at any depth.
pub fn size(block: &[Statement]) -> usize {
    let mut count = 0;
    each(block, &mut |_| count += 1);
    count
}

/// Whether the last statement shows that no thread runs off the end of the block.
pub fn diverges(block: &[Statement]) -> bool {
    match block.last() {
        Some(Statement::Break(_) | Statement::Continue(_) | Statement::Return) => true,
        Some(Statement::Check { holds, .. }) => *holds == false.into(),
        Some(Statement::If(_, then, otherwise)) => diverges(then) && diverges(otherwise),
        _ => false,
    }
}

/// Whether a statement is or holds a jump to somewhere outside it.
pub fn jumps_out(statement: &Statement) -> bool {
    let (mut labels, mut leaves) = (Vec::new(), false);
    each(std::slice::from_ref(statement), &mut |inner| match inner {
        Statement::Block(label, _) | Statement::Loop(label, ..) => labels.push(*label),
        Statement::Break(label) | Statement::Continue(label) => leaves |= !labels.contains(label),
        Statement::Return => leaves = true,
        _ => {}
    });
    leaves
}

/// Whether a statement is or holds something at which the lanes of a warp, or more, wait for each other.
pub fn has_meeting(statement: &Statement) -> bool {
    statement.any(&mut |inner| matches!(inner, Statement::Barrier(..) | Statement::Let(_, Expr::Warp(..))))
}

/// The widest scope of any barrier in a block. Of the two sides of an `If`, the lesser comes first.
pub fn widest_barrier(block: &[Statement]) -> Option<Scope> {
    let mut widest = None;
    each(block, &mut |statement| {
        if let Statement::Barrier(scope, _) = *statement {
            widest = widest.max(Some(scope));
        }
    });
    widest
}

/// An expression that only gives an operand another name. The `forward` pass removes it.
pub fn copy_of(operand: Operand) -> Expr {
    Expr::Select(true.into(), operand, operand)
}

/// Replaces each variable that the statements read or set.
pub fn rename_variables(block: &mut [Statement], rename: &mut impl FnMut(VariableId) -> VariableId) {
    each_mut(block, &mut |statement| {
        if let Statement::Set(variable, _) | Statement::Let(_, Expr::Get(variable)) = statement {
            *variable = rename(*variable);
        }
    });
}

/// A copy in which the values and labels that the statements define are new.
pub fn duplicate(kernel: &mut Kernel, block: &[Statement]) -> Block {
    let (mut values, mut labels) = (FxHashMap::default(), FxHashMap::default());
    let mut copy = block.to_vec();
    each_mut(&mut copy, &mut |statement| {
        statement.operands_mut(&mut |operand| {
            if let Operand::Value(value) = operand {
                *value = *values.get(value).unwrap_or(value);
            }
        });
        match statement {
            Statement::Let(value, _) => {
                *value = *values.entry(*value).or_insert(kernel.add_value(kernel[*value]));
            }
            Statement::Loop(label, ..) | Statement::Block(label, _) => {
                *label = *labels.entry(*label).or_insert(kernel.add_label());
            }
            Statement::Break(label) | Statement::Continue(label) => {
                *label = *labels.get(label).unwrap_or(label);
            }
            _ => {}
        }
    });
    copy
}
