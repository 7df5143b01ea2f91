//! Write a GPU kernel once, in ordinary Rust, and run it on CUDA, HIP, WGSL or the CPU.
