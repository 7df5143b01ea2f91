//! Flattens long chains of `else if`, which shader compilers refuse or get wrong.
//!
//! ```text
//! if a { x } else { if b { y } else { … } }    ⇒    'l: { if a { x; break 'l } if b { y; break 'l } … }
//! ```

use std::mem;

use super::Context;
use super::rewrite::{Shorthand, leaves, reopen};
use crate::Error;
use crate::ir::{Block, Builder, Kernel, Statement};

/// A chain up to this deep stays as it is.
const SHALLOW: usize = 12;

/// How deep blocks nest inside `block`.
pub fn height(block: &[Statement]) -> usize {
    block.iter().flat_map(Statement::blocks).map(|inner| 1 + height(inner)).max().unwrap_or(0)
}

/// The same once a driver has inlined the functions, whose own such heights are given.
fn inlined_height(block: &[Statement], functions: &[usize]) -> usize {
    let of = |statement: &Statement| match statement {
        Statement::Call(call) => functions[call.function.0 as usize],
        _ => statement.blocks().map(|inner| 1 + inlined_height(inner, functions)).max().unwrap_or(0),
    };
    block.iter().map(of).max().unwrap_or(0)
}

pub fn run(kernel: Kernel) -> Kernel {
    let (mut b, body) = reopen(kernel);
    flatten(&mut b, body);
    b.finish()
}

fn is_chain(statement: &Statement) -> bool {
    matches!(statement, Statement::If(..)) && statement.blocks().any(|inner| height(inner) > SHALLOW)
}

fn flatten(b: &mut Builder, block: Block) {
    for mut statement in block {
        if is_chain(&statement) {
            let label = b.kernel.add_label();
            let body = b.nested(|b| unchain(b, statement, &Statement::Break(label)));
            b.push(Statement::Block(label, body));
            continue;
        }
        for inner in statement.blocks_mut() {
            let old = mem::take(inner);
            *inner = b.nested(|b| flatten(b, old));
        }
        b.push(statement);
    }
}

fn unchain(b: &mut Builder, chain: Statement, exit: &Statement) {
    let mut link = Some(chain);
    while let Some(Statement::If(mut condition, mut arm, mut rest)) = link {
        if height(&arm) > height(&rest) {
            mem::swap(&mut arm, &mut rest);
            condition = b.not(condition);
        }
        if !leaves(&arm) {
            arm.push(exit.clone());
        }
        b.when(condition, |b| flatten(b, arm));
        link = rest.pop_if(|last| is_chain(last));
        flatten(b, rest);
    }
}

/// Refuses what is still too deep.
pub fn check(kernel: &Kernel, context: &Context) -> Result<(), Error> {
    // Lavapipe ignores conditions past 80 levels; naga stops at 127 and clang at 256.
    let limit = match context.is_wgsl() {
        true if context.target.quirks.caps_nesting => 72,
        true => 120,
        false => 240,
    };
    let mut depths = Vec::new();
    for body in kernel.bodies() {
        depths.push(if context.target.quirks.caps_nesting {
            inlined_height(&body.body, &depths)
        } else {
            height(&body.body)
        });
    }
    let depth = depths.into_iter().max().unwrap_or(0);
    if depth <= limit {
        return Ok(());
    }
    Err(Error::Unsupported {
        location: kernel[context.site].location,
        reason: format!(
            "with its calls inlined, the kernel's branches and loops nest {depth} deep, and this device \
             takes {limit}: use `match`, early returns or a table"
        ),
    })
}
