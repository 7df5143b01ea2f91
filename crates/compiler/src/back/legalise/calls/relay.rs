//! Hands a function's fault up to the kernel as further results, since only the kernel can end its thread without
//! hanging a barrier. The kernel's check sends the site as an argument, and the host puts that in its place.
//!
//! ```text
//! in a function:  check c else site7(x)   ⇒   if !c { results = (7, x); return }
//! in the kernel:  call f                  ⇒   call f; check f.site == NONE else relayed(f.site, f.x)
//! ```

use super::each_body;
use crate::Error;
use crate::back::legalise::reports::bits_of;
use crate::back::legalise::rewrite::{Shorthand, reopen, rewrite};
use crate::ir::{Builder, Event, Expr, Kernel, Operand, Scalar, Site, Statement, walk};

const NO_SITE: u32 = u32::MAX;

/// Where a fault lies among a function's results: its site at `first`, and then the bits of each argument.
#[derive(Clone, Copy)]
struct Slots {
    first: u32,
    arguments: u32,
}

impl Slots {
    fn fill_and_return(self, b: &mut Builder, site: Operand, arguments: &[Operand]) {
        b.push(Statement::SetResult(self.first, site));
        for (place, &argument) in (self.first + 1..).zip(arguments) {
            let bits = bits_of(b, argument);
            b.push(Statement::SetResult(place, bits));
        }
        b.push(Statement::Return);
    }
}

pub fn run(kernel: Kernel) -> Result<Kernel, Error> {
    let mut callees = Vec::new();
    each_body(kernel, |mut body| {
        let own = add_slots(&mut body, &callees);
        let body = relay(body, own, &callees);
        callees.push(own);
        Ok(body)
    })
}

/// `None` for the kernel, and for a function that cannot fault.
fn add_slots(body: &mut Kernel, callees: &[Option<Slots>]) -> Option<Slots> {
    let mut most = None;
    walk::each(&body.body, &mut |statement| match statement {
        Statement::Check { arguments, .. } => most = most.max(Some(arguments.len() as u32)),
        Statement::Call(call) => most = most.max(callees[call.function.0 as usize].map(|it| it.arguments)),
        _ => {}
    });
    let results = &mut body.interface.as_mut()?.results;
    let slots = Slots { first: results.len() as u32, arguments: most? };
    results.push(Scalar::U32);
    results.extend((0..slots.arguments).map(|_| Scalar::U64));
    Some(slots)
}

fn relay(body: Kernel, own: Option<Slots>, callees: &[Option<Slots>]) -> Kernel {
    let (mut b, body) = reopen(body);
    if let Some(own) = own {
        b.push(Statement::SetResult(own.first, NO_SITE.into()));
    }
    rewrite(b, body, |b, statement| {
        match (&statement, own) {
            (Statement::Check { holds, arguments, site }, Some(own)) => {
                let fails = b.not(*holds);
                b.when(fails, |b| own.fill_and_return(b, site.0.into(), arguments));
            }
            (Statement::Call(call), _) if let Some(slots) = callees[call.function.0 as usize] => {
                let (function, call_site) = (call.function, call.site);
                b.push(statement);
                let site = b.compute(Scalar::U32, Expr::Returned(function, slots.first));
                let arguments = |b: &mut Builder| {
                    let read = |i| b.compute(Scalar::U64, Expr::Returned(function, slots.first + i));
                    Vec::from_iter((1..=slots.arguments).map(read))
                };
                if let Some(own) = own {
                    let has_faulted = b.unequal(site, NO_SITE);
                    b.when(has_faulted, |b| {
                        let arguments = arguments(b);
                        own.fill_and_return(b, site, &arguments);
                    });
                } else {
                    let (holds, arguments) = (b.equal(site, NO_SITE), [vec![site], arguments(b)].concat());
                    let site =
                        b.kernel.add_site(Site { event: Event::Relayed, ..b.kernel[call_site].clone() });
                    b.push(Statement::Check { holds, arguments, site });
                }
            }
            _ => b.push(statement),
        }
        None
    })
}
