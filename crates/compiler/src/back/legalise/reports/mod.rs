//! Turns checks and prints into writes to the record buffer. All checks share one epilogue.
//!
//! ```text
//! check(c, x); …    ⇒    'fault: { if !c { site = 7; argument = x; break 'fault } … }  report(site, argument)
//! ```

mod fault_state;
mod writer;

use self::fault_state::FaultState;
pub(super) use self::fault_state::bits_of;
use self::writer::Writer;
use super::attendance::{ABANDONED, FAULTED};
use super::rewrite::{Shorthand, redirect, reopen, rewrite};
use super::{Context, attendance, loop_caps};
use crate::Error;
use crate::back::Dialect;
use crate::ir::{Kernel, Statement, VariableId, walk};

/// Chosen so that a launch's ring of fault records still holds a few of the longest.
const MAX_ARGUMENTS: usize = 4096;

/// Also gives the variable in which a failed check leaves its code.
pub fn run(kernel: Kernel, context: &Context) -> Result<(Kernel, VariableId), Error> {
    let (kernel, canary) = loop_caps::run(kernel, context);
    let arity = fault_arity(&kernel)?;
    let (mut b, body) = reopen(kernel);
    let fault = b.kernel.add_label();
    let mut state = FaultState::new(&mut b.kernel, &body, arity.unwrap_or(0));
    let mut cursor = None;

    let mut kernel = rewrite(b, body, |b, statement| {
        match statement {
            Statement::Check { holds, arguments, site } => {
                let fails = b.not(holds);
                let (code, arguments) = state.code_of(&b.kernel, site, &arguments);
                // Every thread notes a lone index, which is in a register anyway. Its variable then has no old
                // value to keep for the threads that pass, which would cost moves in each trip of a loop.
                let is_early = arguments.len() == 1;
                if is_early {
                    state.note(b, arguments);
                }
                b.when(fails, |b| {
                    b.set(state.thread, FAULTED + code);
                    if !is_early {
                        state.note(b, arguments);
                    }
                    b.push(Statement::Break(fault));
                });
            }
            Statement::Print { arguments, site } => {
                Writer { b, context }.print(site, &arguments, &mut cursor)
            }
            other => b.push(other),
        }
        None
    });
    let may_end_early = context.target.dialect == Dialect::Cuda && !kernel.body.iter().any(walk::has_meeting);
    kernel = attendance::run(kernel, context, fault, state.thread, &state.variables());
    if arity.is_none() {
        return Ok((kernel, state.thread));
    }

    let (mut b, mut body) = reopen(kernel);
    state.clear(&mut b);
    if may_end_early {
        body.push(Statement::Return);
    } else if canary.is_some() {
        redirect(&mut body, &Statement::Return, &Statement::Break(fault));
    }
    b.push(Statement::Block(fault, body));
    let thread = b.get(state.thread);
    let mut code = b.sub(thread, FAULTED);
    if let Some(canary) = canary {
        // A loop that was cut short may have caused any later fault, so it is reported in that fault's place.
        let place = b.sub(code, canary.sites.start);
        let is_noticed = b.less(place, canary.sites.len() as u32);
        let survives = canary.survives(&mut b, context, 3);
        let is_right = b.or(is_noticed, survives);
        code = b.select(is_right, code, canary.sites.start.into());
    }
    let has_faulted = b.less(code, ABANDONED - FAULTED);
    b.when(has_faulted, |b| {
        let (site, arguments) = state.recall(b, context, code);
        Writer { b, context }.fault(site, &arguments);
    });
    Ok((b.finish(), state.thread))
}

/// The most arguments of any check, if there is one.
fn fault_arity(kernel: &Kernel) -> Result<Option<usize>, Error> {
    let (mut arity, mut too_long) = (None, None);
    walk::each(&kernel.body, &mut |statement| match statement {
        Statement::Check { arguments, site, .. } if arguments.len() > MAX_ARGUMENTS => too_long = Some(*site),
        Statement::Check { arguments, .. } => arity = arity.max(Some(arguments.len())),
        _ => {}
    });
    too_long.map_or(Ok(arity), |site| {
        Err(Error::Unsupported {
            location: kernel[site].location,
            reason: format!("a panic's message can show at most {MAX_ARGUMENTS} numbers: show fewer"),
        })
    })
}
