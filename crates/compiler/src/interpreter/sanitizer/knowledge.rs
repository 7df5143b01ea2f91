//! A vector clock that is cheap to copy.
//!
//! In a chain of fences, each block inherits the whole clock of the block before it, so plain vectors would
//! take quadratic memory. This is a persistent binary trie: copies share their nodes, and a join skips the
//! parts that both sides share.

use std::rc::Rc;

/// A time for each key, 0 at first.
#[derive(Clone, Default)]
pub struct Knowledge(Option<Rc<Node>>);

struct Node {
    /// The bits that all keys below agree on; in a leaf, the key.
    prefix: u64,
    /// The highest bit in which those keys differ; in a leaf, 0.
    fork: u64,
    time: u32,
    children: Option<[Rc<Node>; 2]>,
}

impl Knowledge {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get(&self, key: u64) -> u32 {
        let Some(mut node) = self.0.as_ref() else { return 0 };
        while let Some(children) = &node.children {
            node = &children[usize::from(key & node.fork != 0)];
        }
        if node.prefix == key { node.time } else { 0 }
    }

    pub fn raise(&mut self, key: u64, time: u32) {
        if self.get(key) < time {
            self.join(&Self(Some(Rc::new(Node { prefix: key, fork: 0, time, children: None }))));
        }
    }

    /// Takes the later time for each key.
    pub fn join(&mut self, other: &Self) {
        if let Some(theirs) = &other.0 {
            self.0 = Some(self.0.as_ref().map_or_else(|| theirs.clone(), |ours| join(ours, theirs)));
        }
    }
}

/// The bits of `key` that are higher than `fork`.
fn above(key: u64, fork: u64) -> u64 {
    key & !(fork | (fork - 1))
}

fn join(a: &Rc<Node>, b: &Rc<Node>) -> Rc<Node> {
    if Rc::ptr_eq(a, b) {
        return a.clone();
    }
    let (a, b) = if a.fork >= b.fork { (a, b) } else { (b, a) };
    let (prefix, fork, children) = match (&a.children, &b.children) {
        (None, None) if a.prefix == b.prefix => return if a.time >= b.time { a } else { b }.clone(),
        (Some(ours), Some(theirs)) if (a.prefix, a.fork) == (b.prefix, b.fork) => {
            (a.prefix, a.fork, [join(&ours[0], &theirs[0]), join(&ours[1], &theirs[1])])
        }
        (Some(ours), _) if above(b.prefix, a.fork) == a.prefix => {
            let (mut children, side) = (ours.clone(), usize::from(b.prefix & a.fork != 0));
            children[side] = join(&ours[side], b);
            (a.prefix, a.fork, children)
        }
        _ => {
            let fork = 1 << (a.prefix ^ b.prefix).ilog2();
            let children = if a.prefix & fork == 0 { [a, b] } else { [b, a] };
            (above(a.prefix, fork), fork, children.map(Rc::clone))
        }
    };
    let has_them = |node: &&Rc<Node>| {
        node.children.as_ref().is_some_and(|own| own.iter().zip(&children).all(|(x, y)| Rc::ptr_eq(x, y)))
    };
    match [a, b].into_iter().find(has_them) {
        Some(unchanged) => unchanged.clone(),
        None => Rc::new(Node { prefix, fork, time: 0, children: Some(children) }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_agree_with_plain_vectors() {
        let key = |i: usize| (i as u64 % 7) << 40 | (i as u64 * 37 % 101);
        let mut clocks = vec![(Knowledge::default(), [0; 60]); 5];
        let mut state = 1_usize;
        for _ in 0..2000 {
            state = state.wrapping_mul(48_271) % 0x7FFF_FFFF;
            let (other, other_plain) = clocks[state / 5 % 5].clone();
            let (clock, plain) = &mut clocks[state % 5];
            if state.is_multiple_of(11) {
                clock.join(&other);
                *plain = std::array::from_fn(|i| plain[i].max(other_plain[i]));
            } else {
                let (i, time) = (state / 64 % 60, (state / 4096 % 1000) as u32);
                clock.raise(key(i), time);
                plain[i] = plain[i].max(time);
            }
            assert_eq!(std::array::from_fn(|i| clock.get(key(i))), *plain);
        }
    }
}
