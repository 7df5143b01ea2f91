//! Describes a specialised kernel to its author.

use std::collections::BTreeSet;

use isokern_compiler::Error;
use isokern_compiler::back::{self, Dialect, Target};
use isokern_compiler::ir::{Event, Kernel, Site, Statement};

use crate::{Inspection, RemainingCheck};

/// All that is known without the GPU's compiler.
pub(crate) fn describe(name: &'static str, kernel: Kernel, target: &Target) -> Result<Inspection, Error> {
    let (checks, declared) = (checks(&kernel), super::shared_bytes(&kernel));
    let source = back::generate(kernel, target)?;
    let is_static = target.dialect != Dialect::Wgsl && source.shared_bytes == 0;
    Ok(Inspection {
        kernel: name,
        source: source.text,
        checks,
        block: target.block,
        merged_blocks: source.coarsening,
        shared_bytes: if is_static {
            declared * u64::from(source.coarsening)
        } else {
            source.shared_bytes.into()
        },
        registers: None,
        spilled_bytes: None,
        local_bytes: None,
    })
}

/// Inlining and unrolling copy a check, and it is listed once.
fn checks(kernel: &Kernel) -> Vec<RemainingCheck> {
    let mut checks = BTreeSet::new();
    kernel.anywhere(|statement| {
        if let Statement::Check { site, .. } = *statement {
            let Site { location, event, .. } = &kernel[site];
            checks.insert(RemainingCheck {
                file: location.file,
                line: location.line,
                subject: subject(event),
            });
        }
        false
    });
    checks.into_iter().collect()
}

fn subject(event: &Event) -> String {
    match event {
        Event::IndexOutOfBounds { name } => format!("index into `{name}`"),
        Event::RangeOutOfBounds { name } => format!("range of `{name}`"),
        Event::DivisionByZero => "division by zero".into(),
        Event::Overflow(operation) => format!("overflow in an attempt to {operation}"),
        _ => "assertion or panic".into(),
    }
}
