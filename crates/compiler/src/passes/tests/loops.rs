//! The shape that counted loops are left in.

use super::author::{Author, Launch, checks, count, n};
use crate::ir::{Access, BinaryOp, Builtin, Expr, Kernel, Scalar, Space, Statement, walk};
use crate::passes::optimise;

/// The form that a launch gets, which must do what the kernel does.
fn specialised(kernel: &Kernel, launch: &Launch) -> Kernel {
    let plan = optimise(kernel.clone());
    let variant = plan.variant(launch.groups, launch.block, &launch.arguments(kernel));
    let special = plan.specialise(variant, launch.block);
    assert_eq!(launch.run(&special), launch.run(kernel), "{launch:?}\n{special}");
    special
}

#[test]
fn a_constant_stepped_counter_is_known_to_stop_at_its_last_value() {
    for (end, threads, remaining) in [(32, 8, 0), (25, 8, 0), (33, 8, 1), (32, 9, 1)] {
        let mut k = Author::new();
        let (rows, thread) = (k.array(Space::Shared, 32), k.builtin(Builtin::LocalId(0)));
        k.count((n(0), n(end)), Some(n(8)), |k, row, _| {
            let index = k.add(row, thread);
            k.at(rows, index);
            k.print(index);
        });
        assert_eq!(checks(&specialised(&k.finish(), &Launch::linear(1, threads, &[]))), remaining, "{end}");
    }
}

#[test]
fn an_index_that_is_only_replaced_by_a_lesser_one_keeps_its_bound() {
    for (tests_both, start, remaining) in [(true, 31, 0), (false, 31, 1), (true, 32, 1)] {
        let mut k = Author::new();
        let (table, index, other) = (k.array(Space::Shared, 32), k.local(n(start)), k.usize());
        k.count((n(0), other), None, |k, next, _| {
            let current = k.value(index);
            k.at(table, current);
            k.print(current);
            let tests = [(other, current), (next, current)];
            k.if_below(&tests[usize::from(!tests_both)..], |k| {
                let greater = k.binary(BinaryOp::Max, next, other);
                k.assign(index, greater);
            });
        });
        let special = specialised(&k.finish(), &Launch::linear(1, 1, &[40]));
        assert_eq!(checks(&special).min(1), remaining, "{special}");
    }
}

#[test]
fn a_check_on_the_counter_leaves_the_loop_and_still_faults_on_the_same_trip() {
    let mut k = Author::new();
    let (ends, a, b) = (k.buffer(Access::Read), k.buffer(Access::Read), k.buffer(Access::Read));
    let thread = k.global_id(0);
    let end = k.element(ends, thread);
    let end = k.cast(end, Scalar::U64);
    k.count((n(0), end), None, |k, i, _| {
        for array in [a, b] {
            let element = k.element(array, i);
            k.print(element);
        }
    });
    let kernel = k.finish();
    for lengths in [[3, 0, 9], [3, 2, 9], [3, 9, 2], [3, 2, 2], [3, 300, 300]] {
        let special = specialised(&kernel, &Launch::linear(1, 3, &lengths));
        walk::each(&special.body, &mut |statement| {
            if let Statement::Loop(_, body, _) = statement {
                assert!(!body.iter().any(|it| matches!(it, Statement::Check { .. })), "{special}");
            }
        });
    }
}

#[test]
fn a_loop_over_the_grid_makes_four_trips_at_once() {
    let mut k = Author::new();
    let (a, sum) = (k.buffer(Access::Read), k.local(0_u32.into()));
    let (first, step) = (k.global_id(0), k.global_size(0));
    k.count((first, a.length), Some(step), |k, i, _| {
        let (element, so_far) = (k.element(a, i), k.value(sum));
        let next = k.mul_add(so_far, 31_u32.into(), element);
        k.assign(sum, next);
    });
    let sum = k.value(sum);
    k.print(sum);
    let kernel = k.finish();
    for length in 0..60 {
        let special = specialised(&kernel, &Launch::linear(2, 3, &[length]));
        let loads =
            count(&special, |it| matches!(it, Statement::Let(_, Expr::Load(at, _)) if !at.terms.is_empty()));
        assert_eq!(loads, 4 + 1, "{special}");
    }
}

#[test]
fn a_stepped_counter_leaves_room_for_a_tile_if_the_step_divides_the_end() {
    let mut k = Author::new();
    let (end, a, thread) = (k.usize(), k.buffer(Access::Read), k.builtin(Builtin::LocalId(0)));
    k.count((n(0), end), Some(n(8)), |k, first, _| {
        let index = k.add(first, thread);
        let element = k.element(a, index);
        k.print(element);
    });
    let kernel = k.finish();
    for (end, remaining) in [(64, 0), (65, 1), (63, 1)] {
        assert_eq!(checks(&specialised(&kernel, &Launch::linear(1, 8, &[end, end]))), remaining, "{end}");
    }
}

#[test]
fn a_size_is_fixed_until_it_changes_and_compilations_are_bounded() {
    let mut k = Author::new();
    let (sizes, thread) = ([(); 4].map(|()| k.usize()), k.global_id(0));
    for size in sizes {
        let remainder = k.binary(BinaryOp::Rem, thread, size);
        k.print(remainder);
    }
    let kernel = k.finish();
    let plan = optimise(kernel.clone());
    let fixed = |groups, sizes: [u64; 4]| {
        let launch = Launch::linear(groups, 256, &sizes);
        let variant =
            plan.selector().variant_with_sizes(launch.groups, launch.block, &launch.arguments(&kernel));
        Vec::from_iter(variant.sizes.into_iter().filter(|&size| size != u32::MAX))
    };
    assert_eq!(fixed(256, [1, 2, 3, 4]), [1, 2, 3, 4]);
    assert_eq!(fixed(256, [5, 2, 3, 4]), [2, 3, 4]);
    assert_eq!(fixed(256, [6, 2, 3, 4]), [2, 3, 4]);
    assert_eq!(fixed(256, [6, 7, 3, 4]), [3, 4]);
    assert_eq!(fixed(256, [6, 7, 8, 4]), [0; 0]);
    assert_eq!(fixed(512, [1, 2, 3, 4]), [1, 2, 3, 4]);
}
