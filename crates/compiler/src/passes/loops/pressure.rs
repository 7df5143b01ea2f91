//! Estimates what a known trip count would cost in registers. A GPU's compiler unrolls such a loop, and then
//! hoists the loads of all its trips out of the loop around it, if they do not change there.
//!
//! ```text
//! loop { for i in 0..16 { use(a[i]) } }   ─▶   a0 = a[0]; …; a15 = a[15]; loop { use(a0); …; use(a15) }
//! ```

use rustc_hash::FxHashSet;

use super::whole::Trips;
use crate::ir::{Block, Expr, Kernel, Space, Statement, walk};

/// More would leave room for fewer threads than the saved loads are worth.
const MAX_HOISTED_BYTES: u64 = 160;
/// GPU compilers leave a longer loop rolled.
const MAX_UNROLLED_TRIPS: u64 = 256;

pub fn is_high(kernel: &Kernel, trips: &Trips) -> bool {
    kernel.any(|it| matches!(it, Statement::Loop(_, body, _) if hoisted_bytes(kernel, body, trips) > MAX_HOISTED_BYTES))
}

/// What the inner loops of a loop with this body load anew, though it is the same in each of its trips.
fn hoisted_bytes(kernel: &Kernel, body: &Block, trips: &Trips) -> u64 {
    let (mut changing, mut counters) = (FxHashSet::default(), FxHashSet::default());
    walk::each(body, &mut |statement| match statement {
        Statement::Set(variable, _) => _ = changing.insert(*variable),
        Statement::Loop(label, ..) => counters.extend(trips.get(label).map(|it| it.counter)),
        _ => {}
    });
    let mut varying = FxHashSet::default();
    let synchronises = body.iter().any(walk::has_meeting);
    walk::each(body, &mut |statement| {
        let Statement::Let(value, expr) = statement else { return };
        let mut varies = match expr {
            Expr::Get(variable) => changing.contains(variable) && !counters.contains(value),
            Expr::Load(address, _) => !address.known_region().is_some_and(|region| {
                let space = &kernel[region].space;
                kernel.is_read_only(space) || *space == Space::Shared && !synchronises
            }),
            _ => !expr.is_pure(),
        };
        walk::uses(statement, &mut |used| varies |= varying.contains(&used));
        varying.extend(varies.then_some(*value));
    });
    let is_hoisted = |it: &Statement| match it {
        Statement::Let(value, Expr::Load(address, _))
            if !address.terms.is_empty() && !varying.contains(value) =>
        {
            kernel[*value].size().max(4)
        }
        _ => 0,
    };
    bytes(body, trips, &is_hoisted, false)
}

fn bytes(block: &Block, trips: &Trips, of_load: &impl Fn(&Statement) -> u64, is_unrolled: bool) -> u64 {
    let of = |statement: &Statement| match statement {
        Statement::Loop(label, body, _) => match trips.get(label) {
            Some(it) if it.most <= MAX_UNROLLED_TRIPS => {
                bytes(body, trips, of_load, true).saturating_mul(it.most)
            }
            _ => 0,
        },
        Statement::Let(..) if is_unrolled => of_load(statement),
        _ => statement
            .blocks()
            .map(|inner| bytes(inner, trips, of_load, is_unrolled))
            .fold(0, u64::saturating_add),
    };
    block.iter().map(of).fold(0, u64::saturating_add)
}
