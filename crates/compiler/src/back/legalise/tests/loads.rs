//! The passes that only make a kernel faster on CUDA.

use super::super::{divisions, wide_loads};
use super::*;
use crate::back::WIDEST_ACCESS;
use crate::ir::{Address, BinaryOp, Expr, Scalar, Statement, walk};

fn aligned_loads(kernel: &Kernel) -> usize {
    let mut count = 0;
    walk::each(&kernel.body, &mut |statement| {
        if let Statement::Let(_, Expr::Load(address, _)) = statement {
            count += usize::from(address.terms.iter().all(|term| term.stride % WIDEST_ACCESS == 0));
        }
    });
    count
}

/// Sums `x[j]` to `x[j + 3]` for `j` from `first` on, as far as the 30 elements go. Its second trip adds
/// `extra` to the step.
fn sums_of_four(first: u32, step: u32, extra: u32) -> Kernel {
    let mut b = start();
    let [x, out] = [(); 2].map(|()| add_buffer(&mut b.kernel, 4));
    b.kernel.regions[x.0 as usize].align = WIDEST_ACCESS;
    b.kernel.signature.parameters[0].kind =
        ParameterKind::Buffer(BufferParameter { access: Access::Read, element_size: 4 });
    let (counter, sum, label) = (b.variable(first), b.variable(0_u32), b.kernel.add_label());
    let body = b.nested(|b| {
        let j = b.get(counter);
        for k in 0..4_u32 {
            if k % 2 == 0 {
                let is_past = b.less(28 - k, j);
                b.break_if(is_past, label);
            }
            let element = b.load(Scalar::U32, Address::of(x).indexed(j, 4).plus((4 * k).into()), SITE);
            let so_far = b.get(sum);
            let scaled = b.mul(so_far, 31_u32);
            let next = b.add(scaled, element);
            b.set(sum, next);
        }
        let (next, is_second) = (b.add(j, step), b.equal(j, first + step));
        b.set(counter, next);
        b.when(is_second, |b| {
            let further = b.add(next, extra);
            b.set(counter, further);
        });
    });
    b.push(Statement::Loop(label, body, SITE));
    let sum = b.get(sum);
    b.push(Statement::Store(Address::of(out), sum, SITE));
    b.finish()
}

#[test]
fn loads_are_widened_only_where_every_trip_is_aligned() {
    for (first, step, extra, aligned) in
        [(0, 4, 0, 4), (4, 8, 4, 4), (2, 4, 0, 0), (0, 6, 0, 0), (0, 4, 1, 0)]
    {
        let kernel = sums_of_four(first, step, extra);
        let wide = wide_loads::run(kernel.clone());
        assert_eq!(aligned_loads(&wide), aligned, "{wide}");
        let [expected, found] = [kernel, wide].map(|kernel| {
            let mut buffers = [Vec::from_iter(0..120), vec![0; 4]];
            assert!(interpret(kernel, 1, 1, &mut buffers).fault.is_none());
            buffers
        });
        assert_eq!(found, expected, "{first}, {step}, {extra}");
    }
}

#[test]
fn a_division_by_a_constant_is_exact_up_to_the_last_multiple() {
    for divisor in (3..200).chain([641, 1000, 1234, 32_767, 40_961, 65_535_u32]) {
        let last = u32::MAX - u32::MAX % divisor;
        let dividends = [0, divisor - 1, divisor, 1 << 31, last - divisor - 1, last - 1, last, u32::MAX];
        let mut b = start();
        let id = global_id(&mut b);
        let [quotient, remainder] =
            [(); 2].map(|()| Address::of(add_buffer(&mut b.kernel, 4)).indexed(id, 4));
        let dividend = b.load(Scalar::U32, quotient.clone(), SITE);
        for (op, address) in [(BinaryOp::Div, quotient), (BinaryOp::Rem, remainder)] {
            let result = b.binary(op, dividend, divisor.into());
            b.push(Statement::Store(address, result, SITE));
        }
        let bytes = |words: [u32; 8]| words.map(u32::to_le_bytes).concat();
        let mut buffers = [bytes(dividends), bytes(dividends)];
        interpret(divisions::run(b.finish()), 1, 8, &mut buffers);
        let expected = [dividends.map(|it| it / divisor), dividends.map(|it| it % divisor)];
        assert_eq!(buffers, expected.map(bytes), "{divisor}");
    }
}
