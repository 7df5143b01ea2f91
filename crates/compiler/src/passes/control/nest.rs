//! Replaces a `Break` out of a block, or a `Continue`, by an `else`, where that copies no code.
//!
//! ```text
//! 'a: {
//!   if %c { A; break 'a }   ─▶   if %c { A } else { B }
//!   B
//! }
//! ```

use std::mem;

use crate::ir::{Block, Kernel, Statement, walk};

/// Shader compilers limit the nesting, so past this depth a jump stays a jump.
const MAX_DEPTH: usize = 24;

/// Returns whether it changed anything.
pub fn run(kernel: &mut Kernel) -> bool {
    let labels = kernel.labels as usize;
    let mut nester = Nester { breaks: vec![0; labels], continues: vec![0; labels], has_changed: false };
    walk::each(&kernel.body, &mut |statement| {
        if let Some(count) = nester.count(statement) {
            *count += 1;
        }
    });
    nester.block(&mut kernel.body, &[], 0);
    nester.has_changed
}

struct Nester {
    breaks: Vec<u32>,
    continues: Vec<u32>,
    has_changed: bool,
}

impl Nester {
    fn count(&mut self, jump: &Statement) -> Option<&mut u32> {
        match jump {
            Statement::Break(label) => Some(&mut self.breaks[label.0 as usize]),
            Statement::Continue(label) => Some(&mut self.continues[label.0 as usize]),
            _ => None,
        }
    }

    /// `exits` lists the jumps that lead to the same place as falling off the end of the block.
    fn block(&mut self, block: &mut Block, exits: &[Statement], depth: usize) {
        if !exits.is_empty() && depth < MAX_DEPTH {
            self.move_rest_into_branch(block, exits);
        }
        if let Some(jump) = block.pop_if(|last| exits.contains(last)) {
            self.count(&jump).into_iter().for_each(|count| *count -= 1);
            self.has_changed = true;
        }
        let length = block.len();
        for (place, mut statement) in mem::replace(block, Vec::with_capacity(length)).into_iter().enumerate()
        {
            let exits = if place + 1 == length { exits } else { &[] };
            if let Statement::Loop(label, body, _) = &mut statement
                && self.continues[label.0 as usize] == 0
                && walk::diverges(body)
            {
                statement = Statement::Block(*label, mem::take(body));
                self.has_changed = true;
            }
            match &mut statement {
                Statement::If(_, then, otherwise) => {
                    self.block(then, exits, depth + 1);
                    self.block(otherwise, exits, depth + 1);
                }
                Statement::Loop(label, body, _) => {
                    self.block(body, &[Statement::Continue(*label)], depth + 1)
                }
                Statement::Block(label, body) => {
                    self.block(body, &[exits, &[Statement::Break(*label)]].concat(), depth + 1);
                    if self.breaks[label.0 as usize] == 0 {
                        block.append(body);
                        continue;
                    }
                }
                _ => {}
            }
            block.push(statement);
        }
    }

    /// Finds the first `If` with one arm that takes an exit, and moves all after it into the other arm.
    fn move_rest_into_branch(&mut self, block: &mut Block, exits: &[Statement]) {
        let takes_exit = |arm: &Block| walk::diverges(arm) && may_end_in(arm, exits);
        let Some(place) = block.iter().position(
            |statement| matches!(statement, Statement::If(_, a, b) if takes_exit(a) != takes_exit(b)),
        ) else {
            return;
        };
        let mut rest = block.split_off(place + 1);
        if let Statement::If(_, then, otherwise) = &mut block[place] {
            if takes_exit(then) { otherwise } else { then }.append(&mut rest);
        }
    }
}

fn may_end_in(block: &Block, exits: &[Statement]) -> bool {
    match block.last() {
        Some(Statement::If(_, then, otherwise)) => may_end_in(then, exits) || may_end_in(otherwise, exits),
        last => last.is_some_and(|last| exits.contains(last)),
    }
}
