//! Thread coarsening: each launched block does the work of several, so that a thread has several loads in
//! flight.
//!
//! A thread keeps its local id, so accesses coalesce as before and need no extra alignment.
//!
//! ```text
//! out[i] = x[i]    ⇒    if both blocks exist {
//!                         a = x[i]; b = x[i + 256]; out[i] = a; out[i + 256] = b; return
//!                       }
//!                       for each block that exists { out[i] = x[i] }
//! ```

mod factor;
mod lockstep;

use super::Context;
use super::rewrite::{Shorthand, redirect, reopen, rewrite_exprs};
use super::uniformity::has_barrier;
use crate::ir::{
    BinaryOp, Block, Builder, Builtin, Expr, Kernel, LabelId, Operand, Scalar, Scope, Signature, Statement,
};

/// One launched block does the work of `blocks` of the user's, which are consecutive along `axis`.
#[derive(Clone, Copy)]
struct Bundle {
    axis: u8,
    blocks: u32,
}

impl Bundle {
    fn first(self, b: &mut Builder) -> Operand {
        let launched = b.builtin(Builtin::GroupId(self.axis));
        b.mul(launched, self.blocks)
    }

    /// The number of blocks on the axis in the grid that the user asked for.
    fn total(self, b: &mut Builder, context: &Context) -> Operand {
        context.argument(b, Signature::NUM_GROUPS + 4 * u64::from(self.axis))
    }

    /// Replaces `GroupId` and `NumGroups` on the coarsened axis by what the user's block `id` should see.
    fn lower(self, b: &mut Builder, context: &Context, expr: &Expr, id: Operand) -> Option<Operand> {
        match *expr {
            Expr::Builtin(Builtin::GroupId(axis)) if axis == self.axis => Some(id),
            Expr::Builtin(Builtin::NumGroups(axis)) if axis == self.axis => Some(self.total(b, context)),
            _ => None,
        }
    }
}

/// The state between the two halves of the pass. `prepare` must run before checks are lowered to jumps, and
/// `finish` after.
pub struct Coarsened {
    bundle: Bundle,
    /// The interleaved code of all the blocks, and its restart label. A thread only jumps there before its
    /// first side effect.
    lockstep: Option<(LabelId, Block)>,
}

impl Coarsened {
    /// `None` if the kernel cannot be coarsened, or would gain nothing.
    pub fn prepare(kernel: &mut Kernel, context: &Context) -> Option<Self> {
        let wish = context.target.coarsening.filter(|_| !context.has_functions)?;
        let blocks = wish.forced.unwrap_or_else(|| factor::best(kernel, &context.target));
        let blocks = blocks.min(factor::most(kernel, &context.target));
        if blocks < 2 {
            return None;
        }
        let bundle = Bundle { axis: wish.axis, blocks };
        let lockstep = lockstep::build(kernel, context, bundle);
        (lockstep.is_some() || wish.forced.is_some()).then_some(Self { bundle, lockstep })
    }

    pub fn blocks(&self) -> u32 {
        self.bundle.blocks
    }

    /// Puts the lockstep form first, and after it a loop that runs `kernel` for one block at a time.
    pub fn finish(self, mut kernel: Kernel, context: &Context) -> Kernel {
        let Self { bundle, lockstep } = self;
        let current = kernel.add_variable(Scalar::U32);
        let (mut b, mut body) = reopen(rewrite_exprs(kernel, |b, _, expr| {
            let id = matches!(expr, Expr::Builtin(_)).then(|| b.get(current))?;
            bundle.lower(b, context, expr, id)
        }));
        let (first, total) = (bundle.first(&mut b), bundle.total(&mut b, context));
        let left = b.sub(total, first);
        if let Some((restart, mut together)) = lockstep {
            together.push(Statement::Return);
            let is_whole = b.at_most(bundle.blocks, left);
            b.when(is_whole, |b| b.push(Statement::Block(restart, together)));
        }

        let count = b.binary(BinaryOp::Min, left, bundle.blocks.into());
        let (end, next) = (b.add(first, count), b.kernel.add_label());
        let synchronises = body.iter().any(has_barrier);
        redirect(&mut body, &Statement::Return, &Statement::Break(next));
        b.set(current, first);
        b.repeat_until(context.site, |b| {
            b.push(Statement::Block(next, body));
            if synchronises {
                b.push(Statement::Barrier(Scope::Block, context.site));
            }
            let id = b.get(current);
            let id = b.add(id, 1_u32);
            b.set(current, id);
            b.equal(id, end)
        });
        b.finish()
    }
}
