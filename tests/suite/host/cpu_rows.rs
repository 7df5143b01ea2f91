//! `cpu` runs neighbouring blocks as one loop. Each thread must still run once, under its own name.

use isokern::prelude::*;

#[kernel]
fn divide(divisors: &[u32], quotients: &mut Global<u32>) {
    let i = get_global_id(0);
    if i < quotients.len() {
        quotients[i] += 1000 / divisors[i];
    }
}

#[kernel]
fn number(cells: &mut Global<u32>) {
    let i =
        (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
    cells[i] += i as u32 + 1;
}

#[test]
fn blocks_past_the_end_of_a_buffer_keep_their_guard() -> isokern::Result<()> {
    let device = Device::open("cpu")?;
    let divisors = device.upload(&vec![10; 1 << 17])?;
    for length in [1, 31, 32, 33, 100_000, 100_001, 1 << 17] {
        let mut quotients = device.zeros(1 << 17)?;
        divide::launch(&device, Grid::new(1 << 12, 32), &divisors, &mut quotients.slice_mut(..length)?)?;
        let expected = (0..1 << 17).map(|i| if i < length { 100 } else { 0 });
        assert!(quotients.to_vec()?.into_iter().eq(expected), "{length}");
    }
    Ok(())
}

#[test]
fn a_fault_ends_its_own_thread_alone() -> isokern::Result<()> {
    let device = Device::open("cpu")?;
    let (length, zeros) = (100_005, [32 * 3 + 7, 32 * 3 + 31, 32 * 4, 32 * 5 + 1, 100_004]);
    let divisors = Vec::from_iter((0..length).map(|i| if zeros.contains(&i) { 0 } else { 10 }));
    let mut quotients = device.zeros(length)?;
    divide::launch(&device, Grid::new(length.div_ceil(32), 32), &device.upload(&divisors)?, &mut quotients)?;

    let error = device.sync().expect_err("five threads divide by zero");
    assert_eq!(error.fault().map(|fault| (fault.block, fault.thread)), Some(([3, 0, 0], [7, 0, 0])));
    assert!(quotients.to_vec()?.into_iter().eq(divisors.iter().map(|divisor| 10 * divisor)));
    Ok(())
}

#[test]
fn a_fault_in_a_divided_block_names_the_users_block_and_thread() -> isokern::Result<()> {
    let device = Device::open("cpu")?;
    let divisors = Vec::from_iter((0..3072).map(|i| if [1024 + 1000, 2048].contains(&i) { 0 } else { 10 }));
    let mut quotients = device.zeros(3072)?;
    divide::launch(&device, Grid::new(3, 1024), &device.upload(&divisors)?, &mut quotients)?;

    let error = device.sync().expect_err("two threads divide by zero");
    assert_eq!(error.fault().map(|fault| (fault.block, fault.thread)), Some(([1, 0, 0], [1000, 0, 0])));
    assert!(quotients.to_vec()?.into_iter().eq(divisors.iter().map(|divisor| 10 * divisor)));
    Ok(())
}

#[test]
fn a_kernel_that_asks_about_its_block_gets_the_launchs() -> isokern::Result<()> {
    macro_rules! check {
        ($($helper:ident: $expected:expr;)*) => {$({
            #[kernel]
            fn ask(answers: &mut Global<u32>) {
                answers[get_global_id(0)] = $helper(0) as u32;
            }
            let device = Device::open("cpu")?;
            for blocks in [3, 1000] {
                let mut answers = device.zeros(blocks * 1024)?;
                ask::launch(&device, Grid::new(blocks, 1024), &mut answers)?;
                let expected = (0..blocks as u32 * 1024).map(|i| $expected(i, blocks as u32));
                assert!(answers.to_vec()?.into_iter().eq(expected), stringify!($helper));
            }
        })*};
    }
    check! {
        get_local_id: |i, _| i % 1024;
        get_group_id: |i, _| i / 1024;
        get_local_size: |_, _| 1024;
        get_num_groups: |_, blocks| blocks;
        get_global_size: |_, blocks| blocks * 1024;
    }
    Ok(())
}

#[test]
fn a_grid_of_three_axes_runs_each_thread_once() -> isokern::Result<()> {
    let device = Device::open("cpu")?;
    let threads = (7 * 31 * 23) * (5 * 3 * 2);
    let mut cells = device.zeros(threads as usize)?;
    number::launch(&device, Grid::new_3d(dim3(7, 31, 23), dim3(5, 3, 2)), &mut cells)?;
    assert!(cells.to_vec()?.into_iter().eq(1..=threads));
    Ok(())
}
