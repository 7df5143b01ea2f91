//! Drops unreachable code after a jump, and turns a jump to the kernel's end into `Return`, which is cheaper
//! for `attendance` to handle.
//!
//! ```text
//! 'a: { if c { break 'a; x } y }    ⇒    if c { return } y
//! ```

use super::rewrite::{leaves, redirect};
use crate::ir::{Block, Kernel, Statement};

pub fn run(mut kernel: Kernel) -> Kernel {
    cut_after_jumps(&mut kernel.body);
    while let Some(last) = kernel.body.pop() {
        match last {
            Statement::Return => {}
            Statement::Block(label, mut body) => {
                redirect(&mut body, &Statement::Break(label), &Statement::Return);
                kernel.body.append(&mut body);
            }
            last => {
                kernel.body.push(last);
                break;
            }
        }
    }
    kernel
}

fn cut_after_jumps(block: &mut Block) {
    block.iter_mut().flat_map(Statement::blocks_mut).for_each(cut_after_jumps);
    if let Some(end) = (1..block.len()).find(|&end| leaves(&block[..end])) {
        block.truncate(end);
    }
}
