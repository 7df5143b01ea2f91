//! When blocks keep to their own elements.

use std::collections::HashMap;

use super::author::{Array, Author, Launch, n};
use super::differential::seeds;
use super::random::Random;
use crate::ir::{Access, AtomicOp, BinaryOp, Builtin, Event, Expr, Operand, Scalar};
use crate::passes::optimise;

/// The parameters are two `usize` and the buffer.
fn is_disjoint(
    groups: [u32; 3],
    block: [u32; 3],
    build: impl FnOnce(&mut Author, [Operand; 2], Array),
) -> bool {
    let mut k = Author::new();
    let (sizes, out) = ([k.usize(), k.usize()], k.buffer(Access::Write));
    build(&mut k, sizes, out);
    let (kernel, launch) = (k.finish(), Launch { groups, block, parameters: vec![70, 45, 1 << 20] });
    let arguments = launch.arguments(&kernel);
    optimise(kernel).is_disjoint(0, groups, block, &arguments)
}

/// Writes `factor * id + offset` for each offset.
fn linear(groups: [u32; 3], factor: u64, offsets: &[u64]) -> bool {
    is_disjoint(groups, [32, 1, 1], |k, _, out| {
        let i = k.global_id(0);
        for &offset in offsets {
            let index = k.mul_add(i, n(factor), n(offset));
            k.put(out, index, 0_u32.into());
        }
    })
}

#[test]
fn multiples_of_the_global_id() {
    assert!(linear([8, 1, 1], 1, &[0]) && linear([8, 1, 1], 1, &[5]) && linear([8, 1, 1], 3, &[0, 1, 2]));
    assert!(!linear([8, 1, 1], 1, &[0, 1]) && !linear([8, 1, 1], 3, &[0, 3]) && !linear([8, 1, 1], 0, &[0]));
    assert!(!linear([8, 2, 1], 1, &[0]) && !linear([8, 1, 1], 1 << 63, &[0]));
    assert!(linear([1, 1, 1], 0, &[0]));
}

#[test]
fn a_run_for_each_thread_or_block() {
    for (per_block, length, expected) in
        [(false, 4, true), (false, 5, false), (true, 4, true), (true, 5, false)]
    {
        let actual = is_disjoint([8, 1, 1], [32, 1, 1], |k, _, out| {
            let id = if per_block { k.builtin(Builtin::GroupId(0)) } else { k.global_id(0) };
            k.count((n(0), n(length)), None, |k, step, _| {
                let index = k.mul_add(id, n(4), step);
                k.put(out, index, 0_u32.into());
            });
        });
        assert_eq!(actual, expected);
    }
}

#[test]
fn row_major_indices_need_their_guards() {
    for is_guarded in [true, false] {
        let actual = is_disjoint([5, 6, 4], [16, 8, 2], |k, [width, height], out| {
            let [x, y, z] = [0, 1, 2].map(|axis| k.global_id(axis));
            k.if_below(&[(y, height), (x, if is_guarded { width } else { n(1000) })], |k| {
                let row = k.mul_add(z, height, y);
                let index = k.mul_add(row, width, x);
                k.put(out, index, 0_u32.into());
            });
        });
        assert_eq!(actual, is_guarded);
    }
}

#[test]
fn a_loop_must_stride_over_the_whole_grid() {
    for (step, expected) in [(None, true), (Some(256), true), (Some(255), false)] {
        let actual = is_disjoint([8, 1, 1], [32, 1, 1], |k, _, out| {
            let (start, size) = (k.global_id(0), k.global_size(0));
            k.count((start, out.length), Some(step.map_or(size, n)), |k, i, _| {
                let old = k.element(out, i);
                k.put(out, i, old);
            });
        });
        assert_eq!(actual, expected);
    }
}

fn random_index(k: &mut Author, random: &mut Random, parts: &[Operand], depth: u32) -> Operand {
    let Some(depth) = depth.checked_sub(1) else { return random.pick(parts) };
    let a = random_index(k, random, parts, depth);
    let factor = if random.below(2) == 0 { random.pick(&parts[..2]) } else { n(1 + random.below(6)) };
    let b = if random.below(2) == 0 { random.pick(parts) } else { n(random.below(3)) };
    match random.below(8) {
        0 => k.binary(BinaryOp::Sub, a, b),
        1 => {
            let byte = k.cast(a, Scalar::U8);
            k.cast(byte, Scalar::U64)
        }
        2 | 3 => k.add(a, b),
        _ => k.mul_add(a, factor, b),
    }
}

/// Touches a few neighbouring elements, and prints the index of each.
fn random_accesses(k: &mut Author, random: &mut Random, parts: &[Operand], out: Array) {
    let depth = random.below(3) as u32;
    let first = random_index(k, random, &[&parts[..2], &parts[2..], &parts[2..]].concat(), depth);
    let guards: Vec<_> =
        (0..random.below(3)).map(|_| (random.pick(&parts[2..]), random.pick(&parts[..2]))).collect();
    for _ in 0..=random.below(2) {
        let index = k.add(first, n(random.below(3)));
        k.if_below(&[&guards[..], &[(index, out.length)]].concat(), |k| {
            let (address, site) = (k.at(out, index), k.site(Event::None));
            k.compute(Scalar::U32, Expr::Atomic(AtomicOp::Add, address, vec![1_u32.into()], site));
            k.print(index);
        });
    }
}

#[test]
fn a_proof_is_never_wrong() {
    let mut proofs = 0;
    for seed in seeds(1000) {
        let (mut k, mut random) = (Author::new(), Random(seed));
        let mut parts =
            vec![k.usize(), k.usize(), k.global_id(0), k.global_id(1), k.builtin(Builtin::GroupId(0))];
        let (out, size) = (k.buffer(Access::Atomic), k.global_size(0));
        parts.push(k.builtin(Builtin::LocalId(0)));
        if random.below(2) == 0 {
            random_accesses(&mut k, &mut random, &parts, out);
        } else {
            let (start, step) =
                (random.pick(&[parts[2], parts[4], n(0)]), random.pick(&[size, parts[1], n(1)]));
            k.count((start, parts[0]), Some(step), |k, i, _| {
                random_accesses(k, &mut random, &[parts[0], parts[1], i, i, parts[3]], out);
            });
        }
        let kernel = k.finish();
        let plan = optimise(kernel.clone());
        for _ in 0..8 {
            let mut size = |most| 1 + random.below(most) as u32;
            let (groups, block) = ([1 + size(3), size(2), 1], [size(4), size(2), 1]);
            let launch = Launch { groups, block, parameters: vec![size(20).into(), size(9).into(), 400] };
            if !plan.is_disjoint(0, groups, block, &launch.arguments(&kernel)) {
                continue;
            }
            let mut owners = HashMap::new();
            for (thread, index) in launch.run(&kernel).lines {
                let block = [thread[1], thread[2]];
                assert_eq!(
                    *owners.entry(index).or_insert(block),
                    block,
                    "seed {seed}, {launch:?}\n{}",
                    plan.kernel()
                );
            }
            proofs += u32::from(!owners.is_empty());
        }
    }
    assert!(proofs > 300, "only {proofs} launches were proven");
}
