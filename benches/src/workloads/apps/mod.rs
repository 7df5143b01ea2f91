//! Kernels of many shapes, each written as a user first would, beside the same algorithm in plain CUDA C++.
//!
//! They measure the compiler, so none is to be rewritten for its sake.

#![allow(clippy::needless_range_loop, reason = "the kernels index as their users and their rivals do")]

mod bfs;
mod black_scholes;
mod convolution;
mod cross_sections;
mod fft;
mod hash_insert;
mod heat;
mod held_out;
mod lattice_boltzmann;
mod lennard_jones;
mod matmul;
mod nearest;
mod needleman_wunsch;
mod photons;
mod runge_kutta;
mod sparse;
mod spmv_rows;
mod spmv_warps;
mod vectors;

use super::harness::{Workload, workload};

pub fn list() -> impl Iterator<Item = Workload> {
    let main = [
        workload!("apps/main/bfs", bfs),
        workload!("apps/main/black-scholes", black_scholes),
        workload!("apps/main/convolution", convolution),
        workload!("apps/main/cross-sections", cross_sections),
        workload!("apps/main/fft", fft),
        workload!("apps/main/hash-insert", hash_insert),
        workload!("apps/main/heat", heat),
        workload!("apps/main/lattice-boltzmann", lattice_boltzmann),
        workload!("apps/main/lennard-jones", lennard_jones),
        workload!("apps/main/matmul", matmul),
        workload!("apps/main/nearest", nearest),
        workload!("apps/main/needleman-wunsch", needleman_wunsch),
        workload!("apps/main/photons", photons),
        workload!("apps/main/runge-kutta", runge_kutta),
        workload!("apps/main/spmv-rows", spmv_rows),
        workload!("apps/main/spmv-warps", spmv_warps),
    ];
    let fast = [
        workload!("apps/fast/convolution", convolution),
        workload!("apps/fast/fft", fft),
        workload!("apps/fast/photons", photons),
        workload!("apps/fast/runge-kutta", runge_kutta),
    ];
    main.into_iter().chain(held_out::list()).chain(fast.map(Workload::in_fast))
}
