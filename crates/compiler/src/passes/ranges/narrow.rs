//! Narrows 64-bit integers to 32 bits: values that fit, and values of which only the low half is used. An
//! index needs only its low half, since it is known to lie inside its region.
//!
//! ```text
//! %i: u64 = Add(Mul(%y, %w), %x)        %i: u32 = Add(Mul(%y32, %w32), %x32)
//! @a[%i * 4] = 0                   ─▶   @a[%i * 4] = 0
//! ```
//!
//! Every 64-bit integer gets a `U32` copy of its low half, here called its twin. Each use takes the twin if
//! it can, and dead code elimination later removes whichever form is unused.

use std::mem;

use rustc_hash::FxHashMap;

use super::analysis::{Analysis, Nodes, is_ring};
use super::graph::{NodeId, Ranges};
use super::interval::Interval;
use crate::ir::{
    Address, BinaryOp, Block, Builder, Constant, Expr, Kernel, Operand, Scalar, Space, Statement, UnaryOp,
    ValueId, VariableId, walk,
};

/// `kernel` must be the one that was analysed, changed at most by `prune`. An index only becomes a `U32` in a
/// region of less than 4 GiB, which `buffers_are_small` promises of every buffer.
pub fn run(kernel: &mut Kernel, analysis: &Analysis, ranges: &Ranges, buffers_are_small: bool) {
    let mut is_sign_extended = vec![false; kernel.values.len()];
    let mut is_from_float = is_sign_extended.clone();
    walk::each(&kernel.body, &mut |statement| {
        let Statement::Let(value, expr) = statement else { return };
        let id = value.0 as usize;
        let [a, b] = analysis.values[id].operands.map(|node| ranges[node]);
        match *expr {
            Expr::Cast(source) => {
                is_sign_extended[id] = kernel.type_of(source).is_signed() && a.fits(Scalar::I32);
                is_from_float[id] = kernel.type_of(source).is_float() && kernel[*value] == Scalar::U64;
            }
            Expr::Binary(BinaryOp::Sub, ..) if !a.is_empty() && !b.is_empty() => {
                is_sign_extended[id] = a.minus(b).fits(Scalar::I32);
            }
            _ => {}
        }
    });
    let body = mem::take(&mut kernel.body);
    let mut narrower = Narrower {
        analysis,
        ranges,
        buffers_are_small,
        is_sign_extended,
        is_from_float,
        saturated: FxHashMap::default(),
        twins: vec![None; kernel.values.len()],
        needs_upper_half: vec![false; kernel.values.len()],
        variables: Vec::new(),
        builder: Builder::new(mem::take(kernel)),
    };
    for (id, &whole) in analysis.variables.iter().enumerate() {
        let ty = narrower.common_type(&[whole]).filter(|_| narrower.builder.kernel.variables[id].is_wide());
        narrower.variables.push(ty.map(|ty| (narrower.builder.kernel.add_variable(Scalar::U32), ty)));
    }
    narrower.find_wide_uses(&body, &mut vec![false; analysis.values.len()]);
    narrower.block(body);
    *kernel = narrower.builder.finish();
}

struct Narrower<'a> {
    analysis: &'a Analysis,
    ranges: &'a Ranges,
    buffers_are_small: bool,
    /// Whether each value is a cast of something that fits an `I32`, or a difference that does.
    is_sign_extended: Vec<bool>,
    /// Whether each value is a float `as u64`.
    is_from_float: Vec<bool>,
    /// For each of those, the float `as u32`. It equals the twin wherever the value fits, and costs less.
    saturated: FxHashMap<Operand, Operand>,
    twins: Vec<Option<Operand>>,
    /// Whether some use needs all 64 bits of each value. If it does not fit in 32, its twin is then a
    /// truncation, not a second computation.
    needs_upper_half: Vec<bool>,
    /// The twin of each variable that fits, and the type that it fits.
    variables: Vec<Option<(VariableId, Scalar)>>,
    builder: Builder,
}

impl Narrower<'_> {
    /// A 32-bit type that holds all of these ranges.
    fn common_type(&self, nodes: &[NodeId]) -> Option<Scalar> {
        [Scalar::U32, Scalar::I32]
            .into_iter()
            .find(|&ty| nodes.iter().all(|&node| self.ranges[node].fits(ty)))
    }

    fn nodes(&self, value: ValueId) -> Nodes {
        self.analysis.values[value.0 as usize]
    }

    /// The 32-bit type from which the value can be extended.
    fn result_type(&self, value: ValueId, expr: &Expr) -> Option<Scalar> {
        match expr {
            Expr::Get(variable) => Some(self.variables[variable.0 as usize]?.1),
            _ => self.common_type(&[self.nodes(value).result]),
        }
    }

    /// The 32-bit type in which the low halves of the operands give the low half of the result.
    fn working_type(&self, value: ValueId, expr: &Expr) -> Option<Scalar> {
        let (operands, ty) = (self.nodes(value).operands, self.builder.kernel[value]);
        let type_of = |operand| self.builder.type_of(operand);
        let shifts_little = || self.ranges[operands[1]].is_within(Interval::new(0, 31));
        let is_signed = |operand, other: usize| {
            matches!(operand, Operand::Value(it) if self.is_sign_extended[it.0 as usize])
                && self.ranges[operands[other]].fits(Scalar::I32)
        };
        let saturates = |operand, other: usize| {
            matches!(operand, Operand::Value(it) if self.is_from_float[it.0 as usize])
                && self.ranges[operands[other]].is_within(Interval::new(0, i128::from(u32::MAX) - 1))
        };
        match *expr {
            // A float that saturates to `u32::MAX` exceeds the other operand in both sizes.
            Expr::Compare(_, a, b) | Expr::Binary(BinaryOp::Min, a, b)
                if saturates(a, 1) || saturates(b, 0) =>
            {
                Some(Scalar::U32)
            }
            // For a signed `x`, `(x as usize) < width` gives the same answer in `U32`: a negative `x` exceeds
            // `width` in both sizes.
            Expr::Compare(_, a, b) if type_of(a) == Scalar::U64 && (is_signed(a, 1) || is_signed(b, 0)) => {
                Some(Scalar::U32)
            }
            Expr::Compare(_, a, _) if type_of(a).is_wide() => self.common_type(&operands),
            Expr::Cast(a) if type_of(a).is_wide() && ty.is_integer() => Some(Scalar::U32),
            Expr::Cast(Operand::Value(a)) if self.builder.kernel[a].is_wide() => {
                self.common_type(&[self.nodes(a).result])
            }
            _ if !ty.is_wide() => None,
            Expr::Binary(op, ..) if is_ring(op) => Some(Scalar::U32),
            Expr::Binary(BinaryOp::Shl, ..) if shifts_little() => Some(Scalar::U32),
            Expr::Binary(BinaryOp::Shr, ..) if shifts_little() => self.common_type(&operands[..1]),
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Min | BinaryOp::Max, ..) => {
                self.common_type(&operands)
            }
            Expr::Unary(UnaryOp::Neg | UnaryOp::Not, _) | Expr::Select(..) => Some(Scalar::U32),
            Expr::Cast(a) | Expr::Bitcast(a) if !type_of(a).is_float() => Some(Scalar::U32),
            Expr::Get(variable) => self.variables[variable.0 as usize].map(|_| Scalar::U32),
            _ => None,
        }
    }

    /// The working type, if it pays to use it.
    fn chosen_type(&self, value: ValueId, expr: &Expr) -> Option<Scalar> {
        let stays_wide = self.builder.kernel[value].is_wide()
            && self.needs_upper_half[value.0 as usize]
            && self.result_type(value, expr).is_none();
        if stays_wide { None } else { self.working_type(value, expr) }
    }

    fn is_small(&self, address: &Address) -> bool {
        address.known_region().is_some_and(|region| match self.builder.kernel[region].space {
            Space::Buffer(_) => self.buffers_are_small,
            _ => self.builder.kernel[region].size <= u32::MAX.into(),
        })
    }

    /// Fills in `needs_upper_half`, walking backwards so that uses come before definitions. Code that `prune`
    /// has made dead must not count as a use.
    fn find_wide_uses(&mut self, block: &Block, is_used: &mut [bool]) {
        for statement in block.iter().rev() {
            let takes_twins = match statement {
                Statement::Let(value, expr) if expr.is_pure() && !is_used[value.0 as usize] => continue,
                Statement::Check { holds, .. } if *holds == true.into() => continue,
                Statement::If(..) | Statement::Loop(..) | Statement::Block(..) => {
                    statement.blocks().for_each(|inner| self.find_wide_uses(inner, is_used));
                    true
                }
                Statement::Set(variable, _) => self.variables[variable.0 as usize].is_some(),
                _ if let Some(address) = walk::address(statement) => self.is_small(address),
                Statement::Let(value, expr) => self.chosen_type(*value, expr).is_some(),
                _ => false,
            };
            walk::uses(statement, &mut |used| {
                is_used[used.0 as usize] = true;
                self.needs_upper_half[used.0 as usize] |= !takes_twins;
            });
            if let Statement::Store(_, Operand::Value(stored), _) = statement {
                self.needs_upper_half[stored.0 as usize] = true;
            }
        }
    }

    /// The low half of a 64-bit integer.
    fn twin(&self, operand: Operand) -> Option<Operand> {
        match operand {
            Operand::Constant(it) => it.ty.is_wide().then(|| Constant::new(Scalar::U32, it.bits).into()),
            Operand::Value(value) => self.twins[value.0 as usize],
        }
    }

    /// The twin, for a use that sees only values which fit, or that treats all greater ones alike.
    fn cheapest_twin(&self, operand: Operand) -> Option<Operand> {
        self.saturated.get(&operand).copied().or_else(|| self.twin(operand))
    }

    fn block(&mut self, block: Block) {
        for mut statement in block {
            walk::inner_mut(&mut statement, |inner| {
                let outer = self.builder.open();
                self.block(mem::take(inner));
                *inner = self.builder.close(outer);
            });
            if let Some(address) = walk::address_mut(&mut statement).filter(|address| self.is_small(address))
            {
                for term in &mut address.terms {
                    term.index = self.cheapest_twin(term.index).unwrap_or(term.index);
                }
            }
            match statement {
                Statement::Let(value, expr) => self.define(value, expr),
                Statement::Set(variable, operand)
                    if let (Some((twin, _)), Some(low)) =
                        (self.variables[variable.0 as usize], self.twin(operand)) =>
                {
                    self.builder.push(Statement::Set(twin, low));
                }
                _ => self.builder.push(statement),
            }
        }
    }

    fn define(&mut self, value: ValueId, expr: Expr) {
        let ty = self.builder.kernel[value];
        let Some(working) = self.chosen_type(value, &expr) else {
            if let (Expr::Cast(float), true) = (&expr, self.is_from_float[value.0 as usize]) {
                self.saturated.insert(Operand::Value(value), self.builder.cast(*float, Scalar::U32));
            }
            self.builder.push(Statement::Let(value, expr));
            if ty.is_wide() {
                self.twins[value.0 as usize] = Some(self.builder.cast(Operand::Value(value), Scalar::U32));
            }
            return;
        };
        let mut narrow = match expr {
            Expr::Get(variable) => Expr::Get(self.variables[variable.0 as usize].map_or(variable, |it| it.0)),
            Expr::Bitcast(a) => Expr::Cast(a),
            _ => expr.clone(),
        };
        let only_orders = matches!(expr, Expr::Compare(..) | Expr::Binary(BinaryOp::Min, ..));
        let mut nodes = self.nodes(value).operands.into_iter().filter(|_| matches!(expr, Expr::Binary(..)));
        narrow.operands_mut(&mut |operand| {
            let fits = nodes.next().is_some_and(|node| self.ranges[node].fits(Scalar::U32));
            let twin = if only_orders || fits { self.cheapest_twin(*operand) } else { self.twin(*operand) };
            if let Some(twin) = twin {
                *operand = self.builder.cast(twin, working);
            }
        });
        if !ty.is_wide() {
            return self.builder.push(Statement::Let(value, narrow));
        }
        let low = self.builder.compute(working, narrow);
        self.twins[value.0 as usize] = Some(self.builder.cast(low, Scalar::U32));
        let wide = match self.result_type(value, &expr) {
            Some(result) => Expr::Cast(self.builder.cast(low, result)),
            None => expr,
        };
        self.builder.push(Statement::Let(value, wide));
    }
}
