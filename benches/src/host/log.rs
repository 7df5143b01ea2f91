//! What the log costs a launch while it is off: the launch's calls to it, alone, beside the whole launch.

use std::hint::black_box;

use anyhow::ensure;
use isokern::__private::launch_would_log;
use isokern_bench::{Benchmark, Implementation, OURS, Suite};

use super::{LAUNCH_ELEMENTS, LAUNCHES, Side, Task};
use crate::rivals::job;

const NAME: &str = "host/log";

pub fn register(suite: &mut Suite<'_>) {
    suite.group([NAME], |bench| {
        let (device, kernel) = (bench.device(), super::ours::accumulate::kernel().name());
        if !super::applies_to(&device) {
            return Ok(());
        }
        let would_log = || black_box(launch_would_log(black_box(kernel)));
        if would_log() {
            bench.skip("the log is on");
            return Ok(());
        }
        let calls = |_: &mut ()| {
            ensure!((0..LAUNCHES).all(|_| !would_log()), "the log is on");
            Ok(())
        };
        let (task, input) = (Task::Launch, &Task::Launch.input(LAUNCH_ELEMENTS));
        let benchmark = Benchmark::new(NAME)
            .operations(LAUNCHES.into())
            .with(Implementation::on_host(OURS, calls, |_| Ok(()), calls))
            .with(job::timed("whole-launch", || device.job(task, input), |output| task.check(input, output)));
        bench.measure(&mut (), benchmark);
        Ok(())
    });
}
