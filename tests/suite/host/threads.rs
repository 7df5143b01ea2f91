//! Many host threads on one device.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use isokern::Reason;
use isokern::prelude::*;
use rayon::prelude::*;

use super::kernels::accumulate;
use crate::support;

const THREADS: u64 = 8;

/// `ISOKERN_TEST_LAUNCHES` makes this the long run, or a short one for a sanitizer.
#[test]
fn random_buffers_on_random_streams_give_right_results_in_flat_memory() {
    let launches = std::env::var("ISOKERN_TEST_LAUNCHES").map_or(4000, |count| count.parse().unwrap());
    for device in support::devices() {
        let streams = [0; 4].map(|_| device.create_stream().unwrap());
        let (ones, made) = (device.upload(&[1; 512]).unwrap(), AtomicU64::new(0));
        let work = |mut state: u64| {
            let mut random = |below: usize| {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                (state >> 33) as usize % below
            };
            let mut live = [0; 4].map(|_| (device.zeros::<u32>(1).unwrap(), 0));
            for _ in 0..launches / THREADS {
                let (stream, (buffer, count)) = (&streams[random(4)], &mut live[random(4)]);
                match random(50) {
                    0 => assert!(buffer.to_vec().unwrap().iter().all(|value| value == count), "{device}"),
                    1..20 => {
                        (*buffer, *count) = (stream.zeros(1 + random(512)).unwrap(), 0);
                        made.fetch_add(1, Relaxed);
                    }
                    _ => {}
                }
                accumulate::launch(&streams[random(4)], Grid::covering(buffer.len()), &ones, buffer).unwrap();
                *count += 1;
            }
            for (buffer, count) in live {
                assert!(buffer.to_vec().unwrap().iter().all(|&value| value == count), "{device}");
            }
        };
        thread::scope(|scope| (0..THREADS).for_each(|seed| _ = scope.spawn(move || work(seed))));
        // A pool that reused nothing would hold a block for each buffer ever made. At worst, each
        // stream keeps one of each size for each buffer that lives at once.
        let (made, memory) = (made.into_inner(), device.memory());
        assert!(
            memory.driver_allocations <= (made / 2).min(8 * 5 * 5 * THREADS),
            "{device}: {memory:?} for {made}"
        );
    }
}

#[test]
fn rayon_jobs_may_launch_on_one_stream() {
    for device in support::devices() {
        let ones = device.upload(&[1; 4096]).unwrap();
        (0..64).into_par_iter().for_each(|_| {
            let mut total = device.zeros(4096).unwrap();
            accumulate::launch(&device, Grid::new(64, 64), &ones, &mut total).unwrap();
            assert!(total.to_vec().unwrap() == [1; 4096], "{device}");
        });
    }
}

#[isokern::test]
fn a_rayon_job_is_not_interrupted_by_another_while_it_launches(device: &Device) {
    thread_local!(static IS_BUSY: Cell<bool> = const { Cell::new(false) });
    let ones = device.upload(&[1; 4096]).unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    pool.install(|| {
        (0..32).into_par_iter().with_max_len(1).for_each(|_| {
            assert!(!IS_BUSY.replace(true), "a job that held a lock would now wait for itself");
            let mut total = device.zeros(1 << 20).unwrap();
            accumulate::launch(device, Grid::new(64, 64), &ones, &mut total.slice_mut(..4096).unwrap())
                .unwrap();
            IS_BUSY.set(false);
        });
    });
}

#[test]
fn a_graph_and_a_reader_never_overlap() {
    for device in support::devices() {
        let (ones, mut total) = (device.upload(&[1; 4096]).unwrap(), device.zeros(4096).unwrap());
        let graph = device
            .capture(|queue| accumulate::launch(queue, Grid::covering(4096), &ones, &mut total))
            .unwrap();
        let is_busy = |error: isokern::Error| assert_eq!(error.reason(), Reason::BufferBusy);
        let launched = thread::scope(|scope| {
            let launcher =
                scope.spawn(|| (0..100).filter(|_| graph.launch().map_err(is_busy).is_ok()).count());
            for values in (0..100).filter_map(|_| total.to_vec().map_err(is_busy).ok()) {
                assert!(values.iter().all(|&value| value == values[0]), "{device}");
            }
            launcher.join().unwrap()
        });
        assert_eq!(total.to_vec().unwrap()[0], launched as u32, "{device}");
    }
}
