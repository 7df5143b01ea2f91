//! The kernels that are timed on every device, beside CUDA C++ where the device is an NVIDIA GPU.

mod apps;
mod cluster;
mod harness;
mod kalman;
mod layout;
mod nbody;
mod pixel_clusters;
mod primitives;
mod stencil;
mod stream;
mod transpose;

use isokern_bench::Suite;

use harness::{Workload, workload};

pub fn register(suite: &mut Suite) {
    let list = [
        stream::workload::<f32>(),
        stream::workload::<f64>(),
        workload!("transpose", transpose),
        workload!("stencil", stencil),
        workload!("nbody", nbody),
        workload!("nbody/fast", nbody).in_fast(),
        primitives::workload(None),
        // At these powers of two, launches weigh more than bandwidth.
        primitives::workload(Some(20)),
        primitives::workload(Some(16)),
        layout::workload(),
        kalman::workload(),
        workload!("pixel-clusters", pixel_clusters),
        cluster::whole_and_steps(),
        cluster::tenfold(),
    ];
    Workload::register_all(suite, list.into_iter().chain(apps::list()).collect());
}
