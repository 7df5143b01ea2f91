//! Which kernels are coarsened, and how much.

use super::*;
use crate::back::Coarsening;
use crate::ir::{Address, Scalar, Statement};

/// The factor for `out[i] = input[i]`, with `then` in between.
fn factor(ty: Scalar, forced: Option<u32>, then: impl FnOnce(&mut Builder, Operand, Address)) -> u32 {
    let mut b = start();
    let id = global_id(&mut b);
    let [input, out] =
        [(); 2].map(|()| Address::of(add_buffer(&mut b.kernel, ty.size())).indexed(id, ty.size()));
    let value = b.load(ty, input.clone(), SITE);
    then(&mut b, value, input);
    b.push(Statement::Store(out, value, SITE));
    let coarsening = Some(Coarsening { axis: 0, forced });
    let target = Target { coarsening, ..target(Dialect::Cuda, Features::NATIVE, 256) };
    super::super::run(b.finish(), &target).unwrap().coarsening
}

#[test]
fn a_thread_gets_sixteen_bytes_of_each_buffer() {
    assert_eq!([Scalar::U8, Scalar::F32, Scalar::F64].map(|ty| factor(ty, None, |_, _, _| {})), [8, 4, 2]);
}

#[test]
fn a_kernel_whose_data_decide_what_it_loads_is_left_alone() {
    let blocks = factor(Scalar::U32, None, |b, value, input| {
        let is_flagged = b.unequal(value, 0_u32);
        b.when(is_flagged, |b| {
            let next = b.load(Scalar::U32, input.plus(4), SITE);
            b.push(Statement::Store(input, next, SITE));
        });
    });
    assert_eq!(blocks, 1);
}

#[test]
fn shared_memory_without_a_barrier_is_never_passed_from_block_to_block() {
    let blocks = factor(Scalar::U32, Some(2), |b, value, _| {
        let scratch = b.kernel.add_region(Region::new("scratch", Space::Shared, 1024, 4));
        b.push(Statement::Store(Address::of(scratch).indexed(value, 4), value, SITE));
    });
    assert_eq!(blocks, 1);
}
