//! Finds what a kernel does with the buffers of its structs, so that a launch can leave out the rest.

use super::simplify;
use crate::ir::{Expr, Kernel, Need, ParameterKind, Space, Statement, walk};

/// The need of each argument of a kernel that takes them all whole. `None` if it does need them so.
pub fn needs(kernel: &Kernel) -> Option<Vec<Need>> {
    let signature = &kernel.signature;
    if signature.arguments.iter().all(|argument| argument.field_element.is_none()) {
        return None;
    }
    let mut of_buffers = vec![Need::Nothing; signature.buffers().count()];
    for body in simplify(kernel.clone()).bodies() {
        walk::each(&body.body, &mut |statement| {
            let accessed = walk::address(statement).and_then(|address| address.known_region());
            let (region, need) = match statement {
                Statement::Let(_, Expr::Length(region)) => (Some(*region), Need::Length),
                Statement::Let(_, Expr::Load(..)) => (accessed, Need::Reading),
                _ => (accessed, Need::Whole),
            };
            if let Some(&Space::Buffer(number)) = region.map(|region| &body[region].space) {
                of_buffers[number as usize] = need.max(of_buffers[number as usize]);
            }
        });
    }
    let mut of_buffers = of_buffers.into_iter();
    let needs =
        Vec::from_iter(signature.arguments.iter().zip(&signature.parameters).map(|(argument, it)| {
            let found = if let ParameterKind::Buffer(_) = it.kind { of_buffers.next() } else { None };
            found.filter(|_| argument.field_element.is_some()).unwrap_or(Need::Whole)
        }));
    needs.iter().any(|&need| need != Need::Whole).then_some(needs)
}
