//! The compiler is not tuned on these, so that they show what it does for a kernel that it has never met.
//!
//! Time them, but do not profile them or study the code that they compile to.

mod bitonic;
mod deposit;
mod despeckle;
mod k_means;
mod lu;
mod mri_q;
mod pair_counts;
mod ray_march;

use crate::workloads::harness::{Workload, workload};

pub fn list() -> Vec<Workload> {
    vec![
        workload!("apps/held-out/bitonic", bitonic),
        workload!("apps/held-out/deposit", deposit),
        workload!("apps/held-out/despeckle", despeckle),
        workload!("apps/held-out/k-means", k_means),
        workload!("apps/held-out/lu", lu),
        workload!("apps/held-out/mri-q", mri_q),
        workload!("apps/held-out/pair-counts", pair_counts),
        workload!("apps/held-out/ray-march", ray_march),
    ]
}
