//! `cpu` runs the threads of a block in lockstep. They must still keep their own values, and be able to wait for each other.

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

#[test]
fn a_thread_waits_for_one_that_is_trips_ahead_between_two_barriers() -> Result<()> {
    #[kernel(block = 64)]
    fn pipeline(steps: u32, progress: &[Atomic<u32>], out: &mut Global<u32>) {
        let rank = get_local_id(0);
        for step in 0..steps {
            if rank == 32 {
                progress[0].store(step + 1);
            }
            if rank == 0 && step % 2 == 0 {
                while progress[0].load() < step + 2 {}
                out[0] += 1;
            }
            if step % 4 == 3 {
                barrier!();
                if rank == 32 {
                    out[1] = 10 * out[1] + out[0];
                }
                barrier!();
            }
        }
    }

    let device = Device::open("cpu")?;
    let mut out = device.zeros(2)?;
    pipeline::launch(&device, Grid::new(1, 64), 12, &mut device.zeros(1)?, &mut out)?;
    assert_eq!(out.to_vec()?, [6, 246]);
    Ok(())
}

#[test]
fn trips_without_a_barrier_do_not_end_a_block_with_a_fault() -> Result<()> {
    #[kernel]
    fn fail_late(trips: u32) {
        assert!(get_local_id(0) != 1);
        for trip in 0..trips {
            if trip % 1000 == 0 {
                barrier!();
            }
        }
        assert!(get_local_id(0) != 0);
    }

    let device = Device::open("cpu")?;
    fail_late::launch(&device, Grid::new(1, 2), 20_000)?;
    assert_eq!(device.sync().unwrap_err().fault().unwrap().thread[0], 0);
    Ok(())
}

#[isokern::test]
fn a_thread_that_continues_an_outer_loop_misses_the_inner_one(device: &Device) -> Result<()> {
    #[device]
    fn steps(start: usize, trips: usize) -> u32 {
        let (mut steps, mut outer) = (0, 0);
        'outer: while outer < trips {
            outer += 1;
            for inner in 0..trips {
                steps += 1;
                if (start * outer + inner) % 5 == 4 {
                    continue 'outer;
                }
            }
        }
        steps
    }

    #[kernel]
    fn count(trips: usize, out: &mut Global<u32>) {
        barrier!();
        out[get_global_id(0)] = steps(get_global_id(0), trips);
    }

    let mut out = device.zeros(8)?;
    count::launch(device, Grid::new(1, 8), 4, &mut out)?;
    assert_eq!(out.to_vec()?, Vec::from_iter((0..8).map(|start| steps(start, 4))));
    Ok(())
}

#[isokern::test]
fn threads_keep_different_variants_in_their_local_arrays(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, DeviceType)]
    #[repr(u32)]
    enum Cell {
        Empty,
        Wide(u64),
        Narrow(u32, u32, u32),
    }

    #[kernel]
    fn keep(places: &[u32], out: &mut Global<u64>) {
        let (i, mut cells) = (get_global_id(0), [Cell::Empty; 4]);
        cells[places[0] as usize] = if i < 4 { Cell::Wide(i as u64) } else { Cell::Narrow(1, i as u32, 3) };
        barrier!();
        out[i] = match cells[places[1] as usize] {
            Cell::Empty => 99,
            Cell::Wide(value) => value,
            Cell::Narrow(first, value, last) => u64::from(value + last - 3 * first),
        };
    }

    let mut out = device.zeros(8)?;
    keep::launch(device, Grid::new(1, 8), &device.upload(&[2, 2])?, &mut out)?;
    assert!(out.to_vec()?.into_iter().eq(0..8));
    Ok(())
}
