//! What the passes make of typical shapes, whatever the launch.

use super::author::{Author, Launch, checks, count, n};
use crate::ir::{Access, Address, BinaryOp, CompareOp, Event, Expr, Kernel, Scalar, Space, Statement, walk};
use crate::passes::{optimise, simplify};

fn locals(kernel: &Kernel) -> usize {
    kernel.regions.iter().filter(|region| region.space == Space::Local).count()
}

fn branches(kernel: &Kernel) -> usize {
    count(kernel, |statement| matches!(statement, Statement::If(..) | Statement::Block(..)))
}

/// Simplifies, and compares the two on one launch.
fn simplified(author: Author, parameters: &[u64]) -> Kernel {
    let (kernel, launch) = (author.finish(), Launch::linear(1, 4, parameters));
    let simple = simplify(kernel.clone());
    assert_eq!(launch.run(&simple), launch.run(&kernel));
    simple
}

#[test]
fn a_reference_to_a_reference_dissolves() {
    let mut k = Author::new();
    let target = k.local(1_u32.into());
    let inner = k.local(target.0.0.into());
    let outer = k.local(inner.0.0.into());
    let through = |region| Address { region, terms: Vec::new(), offset: 0 };
    let region = k.value(outer);
    let region = k.read(Scalar::U32, through(region));
    k.write(through(region), 7_u32.into());
    let result = k.value(target);
    k.print(result);
    let kernel = simplified(k, &[]);
    assert!(matches!(&kernel.body[..], [Statement::Print { arguments, .. }] if *arguments == [7_u32.into()]));
}

#[test]
fn a_choice_of_buffers_becomes_a_branch() {
    let mut k = Author::new();
    let (a, b, i) = (k.buffer(Access::Write), k.buffer(Access::Write), k.global_id(0));
    let is_first = k.lt(i, n(2));
    let region = k.select(is_first, a.region.0.into(), b.region.0.into());
    k.write(Address { region, terms: Vec::new(), offset: 0 }.indexed(i, 4), 99_u32.into());
    let kernel = simplified(k, &[4, 4]);
    assert_eq!((branches(&kernel), count(&kernel, |it| matches!(it, Statement::Store(..)))), (1, 2));
}

#[test]
fn fields_beside_an_indexed_array_leave_memory() {
    let mut k = Author::new();
    let (i, record) = (k.global_id(0), Address::of(k.region(Space::Local, 32)));
    k.write(record.plus(24), i);
    k.write(record.clone(), 5_u32.into());
    k.write(record.plus(4).indexed(i, 4), 6_u32.into());
    for (ty, address) in [(Scalar::U64, record.plus(24)), (Scalar::U32, record.clone())] {
        let value = k.read(ty, address);
        k.print(value);
    }
    assert_eq!(locals(&simplified(k, &[])), 0);
}

#[test]
fn an_option_becomes_one_branch() {
    let mut k = Author::new();
    let (a, i) = (k.buffer(Access::Read), k.global_id(0));
    let (tag, payload) = (k.uninit(Scalar::Bool), k.uninit(Scalar::U32));
    k.labelled(|k, done| {
        k.if_below(&[(i, a.length)], |k| {
            let element = k.element(a, i);
            k.assign(payload, element);
            k.assign(tag, true.into());
            k.push(Statement::Break(done));
        });
        k.assign(tag, false.into());
    });
    let (is_some, element) = (k.value(tag), k.value(payload));
    k.branch(is_some, |k| k.print(element), |_| {});
    let kernel = simplified(k, &[3]);
    assert_eq!((branches(&kernel), checks(&kernel), kernel.variables.len()), (1, 0, 0), "{kernel}");
}

#[test]
fn float_identities_are_left_alone() {
    let mut k = Author::new();
    let x = k.argument("f32", Scalar::F32);
    let results = [
        k.binary(BinaryOp::Mul, x, 0.0_f32.into()),
        k.binary(BinaryOp::Add, x, 0.0_f32.into()),
        k.binary(BinaryOp::Sub, x, x),
        k.compare(CompareOp::Ne, x, x),
    ];
    results.into_iter().for_each(|result| k.print(result));
    let plan = optimise(k.finish());
    assert_eq!(
        count(plan.kernel(), |it| matches!(it, Statement::Let(_, Expr::Binary(..) | Expr::Compare(..)))),
        4
    );
}

#[test]
fn only_optimise_drops_an_unused_read() {
    let mut k = Author::new();
    let a = k.buffer(Access::Read);
    k.element(a, n(0));
    k.element(a, n(0));
    let kernel = k.finish();
    let loads = |kernel: &Kernel| count(kernel, |it| matches!(it, Statement::Let(_, Expr::Load(..))));
    assert_eq!(loads(&simplify(kernel.clone())), 2);
    let plan = optimise(kernel);
    assert_eq!((loads(plan.kernel()), checks(plan.kernel())), (0, 1));
}

#[test]
fn a_triangular_loop_over_a_small_matrix_ends_in_registers() {
    let mut k = Author::new();
    let (input, matrix, sum) = (k.buffer(Access::Read), k.array(Space::Local, 36), k.local(0_u32.into()));
    k.count((n(0), n(36)), None, |k, i, _| {
        let element = k.element(input, i);
        k.put(matrix, i, element);
    });
    k.count((n(0), n(1000)), None, |k, _, _| {
        k.count((n(0), n(6)), None, |k, row, _| {
            k.count((n(0), row), None, |k, column, _| {
                let index = k.mul_add(row, n(6), column);
                let (element, old) = (k.element(matrix, index), k.value(sum));
                let new = k.mul_add(old, 3_u32.into(), element);
                k.assign(sum, new);
            });
        });
    });
    let sum = k.value(sum);
    k.print(sum);
    let (kernel, launch) = (k.finish(), Launch::linear(1, 1, &[36]));
    let plan = optimise(kernel.clone());
    assert_eq!(launch.run(plan.kernel()), launch.run(&kernel));
    assert_eq!((locals(plan.kernel()), count(plan.kernel(), |it| matches!(it, Statement::Loop(..)))), (0, 1));
}

#[test]
fn a_long_kernel_neither_overflows_the_stack_nor_nests_deeply() {
    fn depth(block: &[Statement]) -> usize {
        block.iter().flat_map(Statement::blocks).map(|inner| 1 + depth(inner)).max().unwrap_or(0)
    }
    let mut k = Author::new();
    let (a, i) = (k.buffer(Access::Read), k.global_id(0));
    let state = k.local(i);
    k.labelled(|k, done| {
        for round in 0..5_000 {
            let old = k.value(state);
            let index = k.binary(BinaryOp::And, old, n(15));
            let element = k.element(a, index);
            let element = k.cast(element, Scalar::U64);
            let new = k.mul_add(old, n(2 * round + 1), element);
            let copy = k.local(new);
            let new = k.value(copy);
            k.assign(state, new);
            k.if_below(&[(new, n(2))], |k| k.push(Statement::Break(done)));
        }
    });
    let result = k.value(state);
    k.print(result);
    let (kernel, launch) = (k.finish(), Launch::linear(1, 4, &[16]));
    assert!(walk::size(&kernel.body) > 80_000);
    let plan = optimise(kernel.clone());
    let special =
        plan.specialise(plan.variant(launch.groups, launch.block, &launch.arguments(&kernel)), launch.block);
    assert_eq!(launch.run(&special), launch.run(&kernel));
    assert!(depth(&special.body) < 32);
}

#[test]
fn a_variable_that_is_set_once_can_still_hold_an_older_value() {
    let mut k = Author::new();
    let previous = k.uninit(Scalar::U64);
    k.count((n(0), n(3)), None, |k, i, _| {
        let is_later = k.lt(n(0), i);
        let print = |k: &mut Author| {
            let value = k.value(previous);
            k.print(value);
        };
        k.branch(is_later, print, |_| {});
        k.assign(previous, i);
    });
    assert_eq!(simplified(k, &[]).variables.len(), 2);
}

#[test]
fn a_loop_that_may_skip_its_step_is_not_cut_short() {
    let mut k = Author::new();
    let (array, i, delay) = (k.array(Space::Local, 2), k.local(n(0)), k.global_id(0));
    let delay = k.local(delay);
    let (label, site) = (k.kernel.add_label(), k.site(Event::None));
    let body = k.scope(|k| {
        let (index, left) = (k.value(i), k.value(delay));
        let goes_on = k.lt(index, n(2));
        k.branch(goes_on, |_| {}, |k| k.push(Statement::Break(label)));
        k.put(array, index, 1_u32.into());
        let element = k.element(array, index);
        k.if_below(&[(n(0), left)], |k| {
            let less = k.binary(BinaryOp::Sub, left, n(1));
            k.assign(delay, less);
            k.if_below(&[(less, n(2))], |k| k.push(Statement::Continue(label)));
            k.print(element);
        });
        let next = k.add(index, n(1));
        k.assign(i, next);
        k.print(next);
    });
    k.push(Statement::Loop(label, body, site));
    let (kernel, launch) = (k.finish(), Launch::linear(1, 4, &[]));
    assert_eq!(launch.run(optimise(kernel.clone()).kernel()), launch.run(&kernel));
}
