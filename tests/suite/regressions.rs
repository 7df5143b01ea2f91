//! Faults that the fuzzer or another suite once found, each as small as it can be made.

use isokern::prelude::*;

use crate::support;

#[test]
fn a_loop_that_would_not_end_on_zeros_runs_in_a_block_of_any_size() {
    #[kernel]
    fn halvings(input: &[u32], out: &mut Global<u32>) {
        let thread = get_local_id(0) + get_local_id(1) * get_local_size(0);
        let (mut value, mut count) = (input[thread], 0);
        while value != 1 {
            value /= 2;
            count += 1;
        }
        barrier!();
        out[thread] = count;
    }

    for device in support::devices() {
        for (width, height) in [(1, 1), (9, 1), (3, 5), (16, 2)] {
            let input = device.upload(&Vec::from_iter(1..=width * height)).unwrap();
            let mut out = device.zeros(input.len()).unwrap();
            let grid = Grid::new_3d(dim3(1, 1, 1), dim3(width, height, 1));
            halvings::launch(&device, grid, &input, &mut out).unwrap();
            assert_eq!(
                out.to_vec().unwrap(),
                Vec::from_iter((1..=width * height).map(u32::ilog2)),
                "{device}"
            );
        }
    }
}
