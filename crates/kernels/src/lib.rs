//! Algorithms that run on every [`isokern`] device, written once on its public API.
//!
//! Beside the reasons that a function lists, it can fail as any launch or allocation can.

#[doc(hidden)]
pub mod benchmark;
pub mod cluster;
pub mod primitives;
#[doc(hidden)]
pub mod selftest;
pub mod tracking;

use isokern::Kernel;

/// Every kernel of this crate, each with a name such as `stream/f32/triad`.
///
/// Which kernels there are, and their names, may change in any release.
pub fn bundled() -> Vec<(String, Kernel)> {
    let groups = [
        ("benchmark", benchmark::kernels()),
        ("cluster", cluster::kernels()),
        ("primitive", primitives::kernels()),
        ("stream/f32", benchmark::stream::kernels::<f32>()),
        ("stream/f64", benchmark::stream::kernels::<f64>()),
        ("tracking", tracking::kernels()),
    ];
    let named = |group, kernel: Kernel| (format!("{group}/{}", kernel.name()), kernel);
    groups
        .into_iter()
        .flat_map(|(group, kernels)| kernels.into_iter().map(move |k| named(group, k)))
        .collect()
}

/// Compiles and runs the manual's snippets.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../README.md")]
    mod readme {}
    #[doc = include_str!("../../../docs/internals/architecture.md")]
    mod architecture {}
    #[doc = include_str!("../../../docs/data-structures.md")]
    mod data_structures {}
    #[doc = include_str!("../../../docs/debugging.md")]
    mod debugging {}
    #[doc = include_str!("../../../docs/faster.md")]
    mod faster {}
    #[doc = include_str!("../../../docs/host-api.md")]
    mod host_api {}
    #[doc = include_str!("../../../docs/language.md")]
    mod language {}
    #[doc = include_str!("../../../docs/internals/passes.md")]
    mod passes {}
    #[doc = include_str!("../../../docs/porting.md")]
    mod porting {}
    #[doc = include_str!("../../../docs/tutorial.md")]
    mod tutorial {}
}
