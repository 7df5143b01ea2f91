//! Stores a large struct 16 bytes at a time, even though its size leaves most elements off a 16-byte
//! boundary.
//!
//! When neighbouring threads write far apart, each store costs a whole memory transaction. So only the words
//! before the first boundary and after the last are stored singly, and the rest go in aligned groups of four.
//!
//! ```text
//! store 29 words at 116 * i    ⇒    store 0 to 3 words; store 6 or 7 groups of four; store 0 to 3 words
//! ```

use std::mem;

use super::WIDEST_ACCESS;
use super::memory::index_of;
use super::rewrite::{Shorthand, reopen};
use crate::ir::{Address, Block, Builder, Expr, Kernel, Operand, Scalar, SiteId, Space, Statement};

/// For a shorter struct, shifting the words into groups costs more than it saves.
const LEAST_WORDS: usize = 12;
const GROUP: u32 = WIDEST_ACCESS as u32 / 4;

pub fn run(kernel: Kernel) -> Kernel {
    let (mut b, body) = reopen(kernel);
    rewrite_block(&mut b, body);
    b.finish()
}

/// Stores of words that follow each other in memory.
struct Run {
    start: Address,
    words: Vec<Operand>,
    site: SiteId,
}

fn rewrite_block(b: &mut Builder, block: Block) {
    let mut pending: Option<Run> = None;
    for mut statement in block {
        match statement {
            Statement::Store(address, word, site) if is_stray_word(&b.kernel, &address, word) => {
                match &mut pending {
                    Some(run) if address == run.start.plus(4 * run.words.len() as u64) => {
                        run.words.push(word)
                    }
                    _ => flush(b, pending.replace(Run { start: address, words: vec![word], site })),
                }
                continue;
            }
            Statement::Let(_, ref expr) if expr.is_pure() || matches!(expr, Expr::Get(_)) => {}
            _ => flush(b, pending.take()),
        }
        for inner in statement.blocks_mut() {
            let old = mem::take(inner);
            *inner = b.nested(|b| rewrite_block(b, old));
        }
        b.push(statement);
    }
    flush(b, pending);
}

/// Whether this stores a word of a large struct in an aligned buffer, at a stride of an odd number of words.
/// The word's alignment then differs from one element to the next.
fn is_stray_word(kernel: &Kernel, address: &Address, value: Operand) -> bool {
    address.known_region().map(|region| &kernel[region]).is_some_and(|region| {
        matches!(region.space, Space::Buffer(_))
            && region.align >= WIDEST_ACCESS
            && region.size >= 4 * LEAST_WORDS as u64
            && kernel.type_of(value).size() == 4
            && address.terms.iter().any(|term| term.stride % 8 == 4)
    })
}

fn flush(b: &mut Builder, run: Option<Run>) {
    let Some(Run { start, words, site }) = run else { return };
    let store = |b: &mut Builder, base: &Address, place: u32, word| {
        b.push(Statement::Store(base.plus(4 * u64::from(place)), word, site));
    };
    if words.len() < LEAST_WORDS {
        return (0..).zip(words).for_each(|(place, word)| store(b, &start, place, word));
    }
    let words = Vec::from_iter(words.into_iter().map(|word| b.bitcast(word, Scalar::U32)));
    let (count, first) = (words.len() as u32, index_of(b, &start, 4, Scalar::U64));
    let rounded = b.add(first, u64::from(GROUP - 1));
    let first_group = b.shr(rounded, GROUP.ilog2());
    let groups = Address { terms: Vec::new(), offset: 0, ..start }.indexed(first_group, WIDEST_ACCESS);

    let low = b.cast(first, Scalar::U32);
    let negated = b.sub(0_u32, low);
    let lead = b.and(negated, GROUP - 1);
    let after_lead = b.sub(count, lead);
    let trail = b.and(after_lead, GROUP - 1);
    for place in 0..GROUP - 1 {
        for (alone, place_in_run) in [(lead, place), (trail, count - 1 - place)] {
            let is_alone = b.less(place, alone);
            b.when(is_alone, |b| store(b, &start, place_in_run, words[place_in_run as usize]));
        }
    }

    let shifted = [1_u32, 2].into_iter().fold(words, |words, distance| {
        let bit = b.and(lead, distance);
        let moves = b.unequal(bit, 0_u32);
        let later = words.iter().skip(distance as usize).map(Some).chain(std::iter::repeat(None));
        words
            .iter()
            .zip(later)
            .map(|(&own, later)| later.map_or(own, |&later| b.select(moves, later, own)))
            .collect()
    });
    for (group, members) in (0..).zip(shifted.chunks_exact(GROUP as usize)) {
        let write = |b: &mut Builder| {
            (GROUP * group..).zip(members).for_each(|(place, &word)| store(b, &groups, place, word));
        };
        let end = GROUP * (group + 1);
        if end + GROUP - 1 <= count {
            write(b);
        } else {
            let fits = b.at_most(end, after_lead);
            b.when(fits, write);
        }
    }
}
