//! `cpu` runs the threads of a block in lockstep. They must still be able to wait for each other.

use isokern::prelude::*;
use isokern::{FaultKind, Result};

#[device]
fn locked(lock: &Atomic<u32>, work: impl FnOnce()) {
    while lock.compare_exchange(0, 1).is_err() {}
    fence!();
    work();
    fence!();
    lock.store(0);
}

#[test]
fn the_threads_of_a_block_take_turns_at_a_spin_lock() -> Result<()> {
    #[kernel(block = 96)]
    fn take_turns(rounds: u32, out: &mut Global<u32>) {
        let (lock, mut total, rank) = (shared!(Atomic<u32>), shared!([u32; 1]), get_local_id(0) as u32);
        if rank == 0 {
            lock.store(0);
            total[0] = 0;
        }
        barrier!();
        let mut own = 0;
        for round in 0..rounds {
            for turn in 0..rank % 3 {
                let added = rank * round + turn;
                locked(&lock, || total[0] += added);
                own += added;
            }
            own += warp::sum(round);
        }
        barrier!();
        out[get_global_id(0)] = total[0] * 1000 + own % 1000;
    }

    let device = Device::open("cpu")?;
    let mut out = device.zeros(192)?;
    take_turns::launch(&device, Grid::new(2, 96), 4, &mut out)?;
    let added =
        |rank: u32| (0..4).flat_map(|round| (0..rank % 3).map(move |turn| rank * round + turn)).sum::<u32>();
    let total: u32 = (0..96).map(added).sum();
    assert_eq!(
        out.to_vec()?,
        Vec::from_iter((0..192).map(|i| total * 1000 + (added(i % 96) + 32 * 6) % 1000))
    );
    Ok(())
}

#[test]
fn a_warp_waits_for_what_a_later_one_computes_together() -> Result<()> {
    #[kernel(block = 64)]
    fn hand_over(out: &mut Global<u32>) {
        let (mailbox, rank) = (shared!(Atomic<u32>), get_local_id(0) as u32);
        mailbox.store(0);
        barrier!();
        let mut received = 0;
        if warp::index() == 0 {
            while received == 0 {
                received = mailbox.load();
            }
        } else {
            mailbox.store(warp::sum(rank));
        }
        out[rank as usize] = block::sum(received) + rank;
    }

    let device = Device::open("cpu")?;
    let mut out = device.zeros(64)?;
    hand_over::launch(&device, Grid::new(1, 64), &mut out)?;
    assert_eq!(out.to_vec()?, Vec::from_iter((0..64).map(|rank| 32 * (32..64).sum::<u32>() + rank)));
    Ok(())
}

#[test]
fn blocks_that_share_an_element_may_take_references_to_it() -> Result<()> {
    #[derive(Clone, Copy, DeviceType)]
    #[repr(C)]
    struct Batch([u32; 24]);

    #[device]
    impl Batch {
        fn save(&mut self, lane: usize, value: u32) {
            self.0[lane] = value;
        }
    }

    #[kernel]
    fn fill(out: &mut Global<Batch>) {
        let i = get_global_id(0);
        out[i / 24].save(i % 24, i as u32);
    }

    let device = Device::open("cpu")?;
    for block in [1, 5, 320] {
        let mut out = device.zeros(40)?;
        fill::launch(&device, Grid::new(960 / block, block), &mut out)?;
        assert!(out.to_vec()?.iter().flat_map(|batch| batch.0).eq(0..960), "blocks of {block}");
    }
    Ok(())
}

/// Native code hands such a launch over to the lanes.
#[test]
fn the_threads_between_many_that_fault_all_run() -> Result<()> {
    #[kernel]
    fn divide(divisors: &[u32], out: &mut Global<u32>) {
        let i = get_global_id(0);
        out[i] += 12 / divisors[i];
    }

    let (device, divisors) = (Device::open("cpu")?, Vec::from_iter((1..=40_000).map(|i| i % 4)));
    let mut out = device.zeros(divisors.len())?;
    divide::launch(&device, Grid::new(400, 100), &device.upload(&divisors)?, &mut out)?;
    let error = device.sync().unwrap_err();
    let fault = error.fault().unwrap();
    assert_eq!((fault.kind, fault.block[0], fault.thread[0]), (FaultKind::DivisionByZero, 0, 3));
    assert!(out.to_vec()?.into_iter().eq(divisors.iter().map(|&it| 12_u32.checked_div(it).unwrap_or(0))));
    Ok(())
}
