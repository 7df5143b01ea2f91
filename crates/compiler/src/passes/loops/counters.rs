//! Gives a counter of its own to each loop that shares one with others, as the copies of an inner loop do once
//! the outer one is unrolled. The range of a variable covers all its uses, and so would mix theirs.
//!
//! ```text
//! $i = 0; loop { $i }; $i = 8; loop { $i }   ─▶   $i = 0; loop { $i }; $j = 8; loop { $j }
//! ```

use std::ops::Range;

use crate::ir::{Block, Expr, Kernel, Statement, VariableId, walk};

pub fn separate(kernel: &mut Kernel) {
    let (reads, mut own_reads) = (count_reads(kernel), vec![0; kernel.variables.len()]);
    each_counter(&mut kernel.body, &mut |variable, span| {
        own_reads[variable.0 as usize] += reads_in(span, variable)
    });
    each_counter(&mut kernel.body, &mut |variable, span| {
        let id = variable.0 as usize;
        // Any other read might see what a loop has left in the variable.
        if id < reads.len() && own_reads[id] == reads[id] && reads_in(span, variable) < reads[id] {
            let own = VariableId(kernel.variables.len() as u32);
            kernel.variables.push(kernel.variables[id]);
            walk::rename_variables(span, &mut |it| if it == variable { own } else { it });
        }
    });
}

/// How often the kernel reads each variable.
pub fn count_reads(kernel: &Kernel) -> Vec<usize> {
    let mut reads = vec![0; kernel.variables.len()];
    walk::each(&kernel.body, &mut |statement| {
        if let Statement::Let(_, Expr::Get(variable)) = statement {
            reads[variable.0 as usize] += 1;
        }
    });
    reads
}

pub fn reads_in(block: &[Statement], variable: VariableId) -> usize {
    let mut reads = 0;
    walk::each(block, &mut |it| {
        reads += usize::from(matches!(it, Statement::Let(_, Expr::Get(it)) if *it == variable))
    });
    reads
}

/// The statements from a variable's initialisation to the loop at `place`, if none in between uses it.
pub fn initialised(block: &[Statement], place: usize, variable: VariableId) -> Option<Range<usize>> {
    let mut uses = |it: &Statement| matches!(it, Statement::Set(it, _) | Statement::Let(_, Expr::Get(it)) if *it == variable);
    let first = block[..place].iter().rposition(|it| it.any(&mut uses))?;
    matches!(block[first], Statement::Set(..)).then_some(first..place + 1)
}

/// Visits each variable that a loop reads first of all, with the statements from its initialisation to the
/// loop. A loop that reads it again is passed over.
fn each_counter(block: &mut Block, visit: &mut impl FnMut(VariableId, &mut [Statement])) {
    for place in 0..block.len() {
        walk::inner_mut(&mut block[place], |inner| each_counter(inner, visit));
        if let Statement::Loop(_, body, _) = &block[place]
            && let Some(&Statement::Let(_, Expr::Get(variable))) = body.first()
            && reads_in(body, variable) == 1
            && let Some(span) = initialised(block, place, variable)
        {
            visit(variable, &mut block[span]);
        }
    }
}
