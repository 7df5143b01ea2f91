//! Detects a driver that ends loops early. Once a thread has spent lavapipe's budget of iterations, every
//! loop runs only once. So a canary loop of two iterations after each real loop reveals it.
//!
//! ```text
//! loop { … }    ⇒    loop { … }; check(a loop of two iterations ran both)
//! ```

use std::ops::Range;

use super::Context;
use super::rewrite::{Shorthand, reopen, rewrite};
use crate::ir::{
    Address, AtomicOp, Builder, Event, Kernel, Operand, Region, Scalar, Signature, Site, Space, Statement,
    VariableId,
};

/// A short loop that tests whether the thread's budget of iterations is spent.
pub struct Canary {
    /// The sites of the checks that were added.
    pub sites: Range<u32>,
    /// It is never reset, so a value left over from an earlier test cannot pass a later one.
    counter: VariableId,
}

impl Canary {
    /// Whether a loop can still run this many times.
    pub fn survives(&self, b: &mut Builder, context: &Context, iterations: u32) -> Operand {
        let zero = context.argument(b, Signature::OPAQUE_ZERO);
        let (start, distance) = (b.get(self.counter), b.add(zero, iterations));
        let end = b.add(start, distance);
        b.repeat_until(context.canary_site, |b| {
            let count = b.get(self.counter);
            let count = b.add(count, 1_u32);
            b.set(self.counter, count);
            b.equal(count, end)
        });
        // Without the opaque zero, the driver would infer `count == end` from the loop's exit condition.
        let count = b.get(self.counter);
        let count = b.xor(count, zero);
        b.equal(count, end)
    }
}

/// A jump to an outer label skips the check after a loop, so the caller tests the canary again at the end.
/// Only the kernel has a canary, and tests it after each call if any function has a loop.
pub fn run(kernel: Kernel, context: &Context) -> (Kernel, Option<Canary>) {
    let is_loop = |statement: &Statement| matches!(statement, Statement::Loop(..));
    if !context.target.quirks.caps_loops || kernel.interface.is_some() || !kernel.anywhere(is_loop) {
        return (kernel, None);
    }
    let calls_loop = kernel.functions.iter().any(|function| function.any(is_loop));
    let (mut b, body) = reopen(kernel);
    end_padding_lanes(&mut b, context);
    let first = b.kernel.sites.len() as u32;
    let mut canary = Canary { sites: first..first, counter: b.variable(0_u32) };
    let kernel = rewrite(b, body, |b, statement| {
        let site = match statement {
            Statement::Loop(.., site) => site,
            Statement::Call(ref call) if calls_loop => call.site,
            _ => return b.keep(statement),
        };
        b.push(statement);
        let site = b.kernel.add_site(Site { event: Event::LoopCutShort, ..b.kernel[site].clone() });
        canary.sites.end += 1;
        let holds = canary.survives(b, context, 2);
        b.keep(Statement::Check { holds, arguments: Vec::new(), site })
    });
    (kernel, Some(canary))
}

/// Makes lavapipe's padding lanes return at once. It fills its last SIMD vector with lanes that are not
/// threads. They load zeros, and a loop that does not end on zeros would spend the budget of the real threads
/// beside them. Their ids may look real, so they are recognised by not seeing their own store.
fn end_padding_lanes(b: &mut Builder, context: &Context) {
    const WIDEST_VECTOR: u32 = 16;
    if context.target.block[0].is_multiple_of(WIDEST_VECTOR) {
        return;
    }
    let word = b.kernel.add_region(Region::new("presence", Space::Shared, 4, 4));
    let mut mark = |op| b.atomic(Scalar::U32, op, Address::of(word), &[1_u32.into()], context.site);
    let (_, seen) = (mark(AtomicOp::Store), mark(AtomicOp::Or));
    let is_padding = b.equal(seen, 0_u32);
    b.when(is_padding, |b| b.push(Statement::Return));
}
