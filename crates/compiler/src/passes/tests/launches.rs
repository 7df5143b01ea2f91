//! Which checks and which 64-bit operations a launch is left with.

use std::collections::HashSet;

use super::author::{Array, Author, Launch, checks, count, n, wide_operations};
use crate::ir::{Access, BinaryOp, Builtin, CompareOp, Expr, Kernel, Scalar, Space, Statement, walk};
use crate::passes::{Plan, Variant, optimise, with_warp_size};

fn variant(plan: &Plan, launch: &Launch) -> Variant {
    plan.variant(launch.groups, launch.block, &launch.arguments(plan.kernel()))
}

/// The checks and the wide operations that remain.
fn cost(plan: &Plan, launch: &Launch) -> (usize, usize) {
    let kernel = plan.specialise(variant(plan, launch), launch.block);
    (checks(&kernel), wide_operations(&kernel))
}

/// `if i < y.len() { y[i] = a[i] + b[i] + … }`
fn sum_of(inputs: usize) -> Kernel {
    let mut k = Author::new();
    let inputs: Vec<_> = (0..inputs).map(|_| k.buffer(Access::Read)).collect();
    let (y, i) = (k.buffer(Access::Write), k.global_id(0));
    k.if_below(&[(i, y.length)], |k| {
        let sum = inputs.iter().fold(0_u32.into(), |sum, &input| {
            let element = k.element(input, i);
            k.add(sum, element)
        });
        k.put(y, i, sum);
    });
    k.finish()
}

#[test]
fn a_stream_kernel_is_unchecked_and_narrow_when_its_inputs_are_long_enough() {
    let plan = optimise(sum_of(2));
    let fitting = Launch::linear(4, 256, &[1000, 2000, 1000]);
    assert_eq!((cost(&plan, &fitting), variant(&plan, &fitting)), ((0, 0), plan.best_variant()));

    let short = Launch::linear(4, 256, &[1000, 999, 1000]);
    assert_eq!(cost(&plan, &short), (1, 0));

    let (checks, wide) = cost(&plan, &Launch::linear(1 << 25, 256, &[1 << 33; 3]));
    assert!(checks == 0 && wide > 0);
}

#[test]
fn variants_stay_few() {
    let plan = optimise(sum_of(8));
    let launches = (0..256).map(|short| {
        let lengths: Vec<_> = (0..9).map(|buffer| 100 - (short >> buffer & 1)).collect();
        Launch::linear(1, 128, &lengths)
    });
    let variants: HashSet<_> = launches.map(|launch| variant(&plan, &launch)).collect();
    assert!(variants.len() <= 12, "{}", variants.len());
}

#[test]
fn a_grid_stride_loop_is_unchecked_and_narrow() {
    let mut k = Author::new();
    let (x, y) = (k.buffer(Access::Read), k.buffer(Access::Write));
    let (start, step) = (k.global_id(0), k.global_size(0));
    k.count((start, y.length), Some(step), |k, i, _| {
        let element = k.element(x, i);
        k.put(y, i, element);
    });
    let plan = optimise(k.finish());
    assert_eq!(cost(&plan, &Launch::linear(4, 64, &[5000, 5000])), (0, 0));
    assert_eq!(cost(&plan, &Launch::linear(4, 64, &[4999, 5000])), (1, 0));
}

#[test]
fn a_step_is_only_cut_short_where_it_could_wrap() {
    let mut k = Author::new();
    let (start, end, step) = (k.usize(), k.usize(), k.usize());
    k.count((start, end), Some(step), |k, i, _| k.print(i));
    let kernel = k.finish();
    let plan = optimise(kernel.clone());
    for (parameters, caps) in [([3, 1 << 30, 1 << 29], 0), ([3, u64::MAX, 1 << 63], 1)] {
        let launch = Launch::linear(1, 1, &parameters);
        let special = plan.specialise(variant(&plan, &launch), launch.block);
        assert_eq!(
            count(&special, |it| matches!(it, Statement::Let(_, Expr::Binary(BinaryOp::Min, ..)))),
            caps
        );
        assert_eq!(launch.run(&special), launch.run(&kernel));
    }
}

#[test]
fn guards_bound_an_index_that_was_computed_before_them() {
    let mut k = Author::new();
    let (width, height, image) = (k.usize(), k.usize(), k.buffer(Access::Write));
    let tile = k.array(Space::Shared, 16);
    let (x, y, lane) = (k.global_id(0), k.global_id(1), k.builtin(Builtin::LocalId(0)));
    let index = k.mul_add(y, width, x);
    k.if_below(&[(x, width), (y, height)], |k| {
        let element = k.element(tile, lane);
        k.put(image, index, element);
    });
    let plan = optimise(k.finish());
    let launch =
        |block, parameters: [u64; 3]| Launch { groups: [5, 3, 1], block, parameters: parameters.into() };
    assert_eq!(cost(&plan, &launch([16, 16, 1], [70, 45, 3150])), (0, 0));
    assert_eq!(cost(&plan, &launch([16, 16, 1], [70, 45, 3149])).0, 1);
    assert_eq!(cost(&plan, &launch([17, 16, 1], [70, 45, 3150])), (1, 0));
    assert_eq!(cost(&plan, &launch([16, 16, 1], [1 << 63, 3, 3150])).0, 1);
}

#[test]
fn a_stencil_is_unchecked_only_if_it_cannot_wrap() {
    for (skips_first, expected) in [(true, 0), (false, 1)] {
        let mut k = Author::new();
        let (a, i) = (k.buffer(Access::Read), k.global_id(0));
        let is_first = k.compare(CompareOp::Eq, i, n(0));
        if skips_first {
            k.branch(is_first, |k| k.push(Statement::Return), |_| {});
        }
        let (left, right) = (k.binary(BinaryOp::Sub, i, n(1)), k.add(i, n(1)));
        k.if_below(&[(right, a.length)], |k| {
            for index in [i, left, right] {
                let element = k.element(a, index);
                k.print(element);
            }
        });
        assert_eq!(cost(&optimise(k.finish()), &Launch::linear(4, 32, &[100])).0, expected);
    }
}

#[test]
fn a_tree_reduction_keeps_inside_its_shared_array() {
    let mut k = Author::new();
    let (partial, lane) = (k.array(Space::Shared, 256), k.builtin(Builtin::LocalId(0)));
    let size = k.builtin(Builtin::LocalSize(0));
    let half = k.binary(BinaryOp::Div, size, n(2));
    let stride = k.local(half);
    k.count((n(0), n(8)), None, |k, _, _| {
        let distance = k.value(stride);
        k.if_below(&[(lane, distance)], |k| {
            let partner = k.add(lane, distance);
            let element = k.element(partial, partner);
            k.put(partial, lane, element);
        });
        let next = k.binary(BinaryOp::Shr, distance, 1_u32.into());
        k.assign(stride, next);
    });
    let plan = optimise(k.finish());
    assert_eq!(cost(&plan, &Launch::linear(9, 256, &[])), (0, 0));
    assert_eq!(cost(&plan, &Launch::linear(9, 258, &[])), (1, 0));
}

#[test]
fn an_index_from_data_stays_checked() {
    let mut k = Author::new();
    let (indices, a, i) = (k.buffer(Access::Read), k.buffer(Access::Read), k.global_id(0));
    let index = k.element(indices, i);
    let index = k.cast(index, Scalar::U64);
    let element = k.element(a, index);
    k.print(element);
    let (plan, launch) = (optimise(k.finish()), Launch::linear(2, 32, &[64, 64]));
    assert_eq!((cost(&plan, &launch), variant(&plan, &launch)), ((1, 0), plan.best_variant()));
}

#[test]
fn a_square_is_only_narrow_in_launches_where_it_fits() {
    let mut k = Author::new();
    let i = k.usize();
    let square = k.binary(BinaryOp::Mul, i, i);
    let result = k.binary(BinaryOp::Div, square, n(7));
    k.print(result);
    let plan = optimise(k.finish());
    for (i, wide) in [(65_535, 0), (65_536, 2), (70_000, 2)] {
        let launch = Launch::linear(1, 1, &[i]);
        let kernel = plan.specialise(variant(&plan, &launch), launch.block);
        assert_eq!((launch.run(&kernel).lines[0].1[0], wide_operations(&kernel)), (i * i / 7, wide));
    }
}

#[test]
fn a_row_between_two_products_is_in_range() {
    let mut k = Author::new();
    let (width, height, matrix, row) = (k.usize(), k.usize(), k.buffer(Access::Read), k.global_id(0));
    k.if_below(&[(row, height)], |k| {
        let (start, next) = (k.binary(BinaryOp::Mul, row, width), k.add(row, n(1)));
        let end = k.binary(BinaryOp::Mul, next, width);
        for (a, b) in [(start, end), (end, matrix.length)] {
            let holds = k.compare(CompareOp::Le, a, b);
            k.require(holds);
        }
        let length = k.binary(BinaryOp::Sub, end, start);
        k.count((n(0), width), None, |k, column, _| {
            let element = k.element(Array { length, ..matrix }, column);
            k.print(element);
        });
    });
    let plan = optimise(k.finish());
    assert_eq!(cost(&plan, &Launch::linear(2, 32, &[7, 50, 350])), (0, 0));
    assert_eq!(cost(&plan, &Launch::linear(2, 32, &[7, 50, 349])).0, 1);
}

#[test]
fn a_known_warp_size_bounds_warps_and_lanes() {
    let mut k = Author::new();
    let (partials, size, lane) =
        (k.array(Space::Shared, 32), k.builtin(Builtin::WarpSize), k.builtin(Builtin::Lane));
    let thread = k.builtin(Builtin::LocalId(0));
    for index in [k.binary(BinaryOp::Div, thread, size), lane] {
        let element = k.element(partials, index);
        k.print(element);
    }
    let (kernel, launch) = (k.finish(), Launch::linear(1, 1024, &[]));
    let checks = |size| cost(&optimise(with_warp_size(kernel.clone(), size)), &launch).0;
    assert_eq!([checks(8), checks(32), checks(64)], [1, 0, 1]);
}

#[test]
fn neighbouring_elements_share_one_index() {
    let mut k = Author::new();
    let (a, i) = (k.buffer(Access::Read), k.global_id(0));
    for member in 0..4 {
        let index = k.mul_add(i, n(4), n(member));
        let element = k.element(a, index);
        k.print(element);
    }
    let (kernel, launch) = (k.finish(), Launch::linear(2, 4, &[32]));
    let plan = optimise(kernel.clone());
    let special = plan.specialise(variant(&plan, &launch), launch.block);
    let addresses: Vec<_> = special.body.iter().filter_map(walk::address).collect();
    assert_eq!(addresses.iter().map(|it| it.offset).collect::<Vec<_>>(), [0, 4, 8, 12]);
    assert!(addresses.iter().all(|it| it.terms == addresses[0].terms));
    assert_eq!(launch.run(&special), launch.run(&kernel));
}

#[test]
fn a_signed_coordinate_is_compared_in_32_bits() {
    let mut k = Author::new();
    let (x, width) = (k.argument("i32", Scalar::I32), k.usize());
    let x = k.cast(x, Scalar::U64);
    let is_inside = k.lt(x, width);
    k.print(is_inside);
    let plan = optimise(k.finish());
    for (x, expected) in [(-1, 0), (i32::MIN, 0), (9, 1), (10, 0)] {
        let launch = Launch::linear(1, 1, &[x as u64, 10]);
        let kernel = plan.specialise(variant(&plan, &launch), launch.block);
        assert_eq!((launch.run(&kernel).lines[0].1[0], wide_operations(&kernel)), (expected, 0));
    }
}
