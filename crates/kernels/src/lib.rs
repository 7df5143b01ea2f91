//! Kernels written once, on the public API of isokern.
