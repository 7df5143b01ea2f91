//! Helpers for the passes: walks that rewrite a kernel, and shorthand for building one.

use std::mem;

use crate::ir::{
    Address, AtomicOp, BinaryOp, Block, Builder, Builtin, CompareOp, Constant, Expr, Kernel, LabelId,
    Operand, Scalar, SiteId, Statement, UnaryOp, VariableId, eval, walk,
};

/// Takes a kernel's body out, to build a new one.
pub fn reopen(mut kernel: Kernel) -> (Builder, Block) {
    let body = mem::take(&mut kernel.body);
    (Builder::new(kernel), body)
}

/// Appends what `rule` makes of each statement of `body`, inner blocks first. For a `Let`, the rule
/// may return an operand that takes the place of its value.
pub fn rewrite(
    mut b: Builder,
    body: Block,
    mut rule: impl FnMut(&mut Builder, Statement) -> Option<Operand>,
) -> Kernel {
    type Rule<'a> = dyn FnMut(&mut Builder, Statement) -> Option<Operand> + 'a;

    fn descend(b: &mut Builder, block: Block, replaced: &mut [Option<Operand>], rule: &mut Rule<'_>) {
        for mut statement in block {
            statement.operands_mut(&mut |operand| {
                if let Operand::Value(value) = *operand {
                    *operand = replaced[value.0 as usize].unwrap_or(*operand);
                }
            });
            for inner in statement.blocks_mut() {
                let old = mem::take(inner);
                *inner = b.nested(|b| descend(b, old, replaced, rule));
            }
            if let Statement::Let(value, ref expr) = statement {
                let folded = eval::fold_all(expr, b.kernel[value]);
                replaced[value.0 as usize] = folded.or_else(|| rule(b, statement));
            } else {
                rule(b, statement);
            }
        }
    }

    let mut replaced = vec![None; b.kernel.values.len()];
    descend(&mut b, body, &mut replaced, &mut rule);
    b.finish()
}

/// Replaces each expression for which `rule`, given its type, returns an operand.
pub fn rewrite_exprs(
    kernel: Kernel,
    mut rule: impl FnMut(&mut Builder, Scalar, &Expr) -> Option<Operand>,
) -> Kernel {
    let (b, body) = reopen(kernel);
    rewrite(b, body, |b, statement| match &statement {
        Statement::Let(value, expr) => rule(b, b.kernel[*value], expr).or_else(|| b.keep(statement)),
        _ => b.keep(statement),
    })
}

/// Replaces every occurrence of one jump with another.
pub fn redirect(block: &mut [Statement], from: &Statement, to: &Statement) {
    walk::each_mut(block, &mut |statement| {
        if statement == from {
            *statement = to.clone();
        }
    });
}

/// Whether a block ends in a jump.
pub fn leaves(block: &[Statement]) -> bool {
    match block.last() {
        Some(Statement::If(_, then, otherwise)) => leaves(then) && leaves(otherwise),
        last => matches!(last, Some(Statement::Break(_) | Statement::Continue(_) | Statement::Return)),
    }
}

/// A constant with these bits.
pub fn constant(ty: Scalar, bits: u64) -> Operand {
    Constant::new(ty, bits).into()
}

macro_rules! shorthand {
    ($($name:ident => $build:ident($op:expr),)*) => {$(
        fn $name(&mut self, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
            self.builder().$build($op, a.into(), b.into())
        }
    )*};
}

/// Shorthand for a [`Builder`].
pub trait Shorthand {
    fn builder(&mut self) -> &mut Builder;

    shorthand! {
        add => binary(BinaryOp::Add),
        sub => binary(BinaryOp::Sub),
        mul => binary(BinaryOp::Mul),
        div => binary(BinaryOp::Div),
        rem => binary(BinaryOp::Rem),
        and => binary(BinaryOp::And),
        or => binary(BinaryOp::Or),
        xor => binary(BinaryOp::Xor),
        shl => binary(BinaryOp::Shl),
        shr => binary(BinaryOp::Shr),
        equal => compare(CompareOp::Eq),
        unequal => compare(CompareOp::Ne),
        less => compare(CompareOp::Lt),
        at_most => compare(CompareOp::Le),
    }

    fn not(&mut self, a: Operand) -> Operand {
        self.builder().unary(UnaryOp::Not, a)
    }

    /// Appends a statement unchanged, as the result of a rule.
    fn keep(&mut self, statement: Statement) -> Option<Operand> {
        self.builder().push(statement);
        None
    }

    fn builtin(&mut self, builtin: Builtin) -> Operand {
        self.builder().compute(Scalar::U32, Expr::Builtin(builtin))
    }

    fn set(&mut self, variable: VariableId, value: impl Into<Operand>) {
        self.builder().push(Statement::Set(variable, value.into()));
    }

    /// A new variable that holds `value`.
    fn variable(&mut self, value: impl Into<Operand>) -> VariableId {
        let (b, value) = (self.builder(), value.into());
        let variable = b.kernel.add_variable(b.type_of(value));
        b.set(variable, value);
        variable
    }

    fn atomic(&mut self, ty: Scalar, op: AtomicOp, at: Address, with: &[Operand], site: SiteId) -> Operand {
        self.builder().compute(ty, Expr::Atomic(op, at, with.to_vec(), site))
    }

    fn break_if(&mut self, condition: Operand, label: LabelId) {
        self.builder().when(condition, |b| b.push(Statement::Break(label)));
    }

    /// Runs `step` until it returns true.
    fn repeat_until(&mut self, site: SiteId, step: impl FnOnce(&mut Builder) -> Operand) {
        let b = self.builder();
        let label = b.kernel.add_label();
        let body = b.nested(|b| {
            let is_done = step(b);
            b.break_if(is_done, label);
        });
        b.push(Statement::Loop(label, body, site));
    }

    /// The low and the high word of a 64-bit integer.
    fn split(&mut self, a: Operand) -> [Operand; 2] {
        let b = self.builder();
        let a = b.cast(a, Scalar::U64);
        [a, b.shr(a, 32_u32)].map(|half| b.cast(half, Scalar::U32))
    }

    /// The `U64` with these words.
    fn join(&mut self, words: [Operand; 2]) -> Operand {
        let b = self.builder();
        let [low, high] = words.map(|word| b.cast(word, Scalar::U64));
        let high = b.shl(high, 32_u32);
        b.or(high, low)
    }

    /// Whether a signed integer is negative, and its magnitude in the unsigned type.
    fn sign_and_magnitude(&mut self, a: Operand) -> (Operand, Operand) {
        let b = self.builder();
        let ty = b.type_of(a);
        let is_negative = b.less(a, constant(ty, 0));
        let bits = b.cast(a, ty.unsigned());
        (is_negative, b.negate_if(is_negative, bits))
    }

    fn negate_if(&mut self, condition: Operand, a: Operand) -> Operand {
        let b = self.builder();
        let negated = b.unary(UnaryOp::Neg, a);
        b.select(condition, negated, a)
    }
}

impl Shorthand for Builder {
    fn builder(&mut self) -> &mut Builder {
        self
    }
}
