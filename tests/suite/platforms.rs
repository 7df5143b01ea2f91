//! Every bundled kernel, and every kernel that this suite launches on any device, passes naga's writers for
//! Direct3D 12 and Metal. The features and limits are those of wgpu-hal's backends.

use std::fmt::Display;

use isokern::__private::{REVIEWER, repairs, review};
use isokern::prelude::*;
use isokern_compiler::back::{self, Coarsening, Dialect, Dispatch, Features, Quirks, Source, Target};
use isokern_compiler::passes::{self, Variant};
use isokern_compiler::{Error, ir};
use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ValidationFlags, Validator};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Platform {
    Fxc,
    Dxc,
    Metal,
}

const SHARED_BYTES: u32 = 32 << 10;

impl Platform {
    const ALL: [Self; 3] = [Self::Fxc, Self::Dxc, Self::Metal];

    /// None has `f64`, or warps: Direct3D has no subgroup barrier, and Metal's subgroups have no fixed width.
    fn features(self) -> Features {
        Features {
            int64: self != Self::Fxc,
            atomic64: self == Self::Dxc,
            immediate_bytes: if self == Self::Metal { 4096 } else { 128 },
            ..Features::default()
        }
    }

    /// Of Metal's 31 slots, immediates take one and the buffers' lengths another.
    fn most_bindings(self) -> usize {
        if self == Self::Metal { 29 } else { 32 }
    }

    fn write(self, text: &str) -> Result<(), Error> {
        let refusal = |error: &dyn Display| Error::Internal(format!("naga refuses it for {self:?}: {error}"));
        let mut capabilities = Capabilities::IMMEDIATES;
        capabilities.set(Capabilities::SHADER_INT64, self.features().int64);
        let atomics = Capabilities::SHADER_INT64_ATOMIC_ALL_OPS | Capabilities::SHADER_INT64_ATOMIC_MIN_MAX;
        capabilities.set(atomics, self.features().atomic64);

        let module = naga::front::wgsl::parse_str(text).map_err(|it| refusal(&it.emit_to_string(text)))?;
        let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
        let info = info.map_err(|it| refusal(&it.emit_to_string(text)))?;
        if self == Self::Metal {
            let options = msl::Options {
                lang_version: (2, 3),
                zero_initialize_workgroup_memory: false,
                force_loop_bounding: false,
                ..Default::default()
            };
            let (_, mut written) = msl::write_string(&module, &info, &options, &Default::default())
                .map_err(|it| refusal(&it))?;
            return written.entry_point_names.remove(0).map(drop).map_err(|it| refusal(&it));
        }
        let options = hlsl::Options {
            shader_model: if self == Self::Fxc { hlsl::ShaderModel::V5_1 } else { hlsl::ShaderModel::V6_6 },
            immediates_target: Some(Default::default()),
            zero_initialize_workgroup_memory: false,
            restrict_indexing: false,
            force_loop_bounding: false,
            ..Default::default()
        };
        let written =
            hlsl::Writer::new(String::new(), &options, &Default::default()).write(&module, &info, None);
        written.map_err(|it| refusal(&it))?.entry_point_names.remove(0).map(drop).map_err(|it| refusal(&it))
    }
}

/// The shader for each platform that has the kernel's features. DXC gets the form of a large launch, since its
/// writer sees the general one for FXC.
fn shaders(kernel: ir::Kernel, threads: u32) -> Result<Vec<(Platform, Source)>, Error> {
    let (plan, block) = (passes::optimise(passes::with_warp_size(kernel, 1)), [threads, 1, 1]);
    let mut shaders = Vec::new();
    for platform in Platform::ALL {
        let is_large = platform == Platform::Dxc;
        let target = Target {
            dialect: Dialect::Wgsl,
            block,
            min_blocks: None,
            warp_size: 1,
            features: platform.features(),
            quirks: Quirks::default(),
            repairs: repairs(true, false)?,
            aligned: is_large,
            coarsening: Coarsening::of([1 << 24, 1, 1], block, None).filter(|_| is_large),
            dispatch: Dispatch::WGSL,
        };
        let variant = if is_large { plan.best_variant() } else { Variant::GENERAL };
        match back::generate(plan.specialise(variant, block), &target) {
            Err(Error::MissingFeature { .. }) => {}
            source => shaders.push((platform, source?)),
        }
    }
    shaders.iter().try_for_each(|(platform, source)| platform.write(&source.text))?;
    Ok(shaders)
}

#[ctor::ctor(unsafe)]
fn review_every_launch() {
    // The shaders do not depend on the host, so a run under emulation saves the time.
    if std::env::var_os("ISOKERN_TEST_UNREVIEWED").is_some() {
        return;
    }
    // Some tests launch on `cpu` what is past the limits of a GPU.
    let reviewer = |kernel, threads| match shaders(kernel, threads) {
        Err(Error::Unsupported { .. }) => Ok(()),
        outcome => outcome.map(drop),
    };
    REVIEWER.get_or_init(|| reviewer);
}

#[test]
fn every_bundled_kernel_is_written_and_within_the_limits() {
    for (name, kernel) in isokern_kernels::bundled() {
        let reviewed = review(kernel, |kernel, threads| {
            let needs_more = kernel.to_string().contains("f64");
            // On these platforms the sort picks smaller tiles than those of its listed kernels.
            let is_roomy = ["scatter_counted", "scatter_chained"].contains(&kernel.name);
            let shaders = shaders(kernel, threads)?;
            assert!(needs_more || !shaders.is_empty(), "no platform takes it");
            for (platform, Source { bindings, shared_bytes, .. }) in shaders {
                assert!(bindings.len() <= platform.most_bindings(), "{platform:?}: {bindings:?}");
                assert!(shared_bytes <= SHARED_BYTES || is_roomy, "{platform:?}: {shared_bytes} bytes");
            }
            Ok(())
        });
        reviewed.unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn the_backends_own_shader_is_written() {
    let text = include_str!("../../crates/runtime/src/backend/wgpu/move_bytes.wgsl");
    Platform::ALL.into_iter().for_each(|platform| platform.write(text).unwrap());
}

#[test]
fn what_a_platform_lacks_is_refused() {
    let shader =
        |global: &str| format!("{global}; @compute @workgroup_size(1) fn main() {{ let copy = x; }}");
    let verdicts = |text: String| {
        Platform::ALL.map(|platform| isokern_compiler::on_deep_stack(|| platform.write(&text)).is_ok())
    };
    assert_eq!(verdicts(shader("var<immediate> x: array<vec4<u32>, 2>")), [false, false, true]);
    assert_eq!(verdicts(shader("var<private> x: u64")), [false, true, true]);
    assert_eq!(verdicts(shader("var<private> x: f64")), [false; 3]);
}

#[test]
fn emitted_wgsl_says_what_it_needs() {
    #[kernel]
    fn total<T: isokern::Real>(x: &[T], sums: &mut Global<T>) {
        sums[get_global_id(0)] = warp::sum(x[get_global_id(0)]);
    }

    #[kernel]
    fn count(x: &[Atomic<u64>]) {
        x[0].fetch_add(1);
    }

    #[kernel]
    fn pass_on(x: &mut Global<u64>) {
        x[get_global_id(0)] *= 3;
        warp_barrier!();
    }

    let emit = |kernel: isokern::Kernel| kernel.emit(isokern::Target::Wgsl).unwrap();
    assert!(emit(total::kernel::<f32>()).starts_with("enable subgroups;\n"));
    for (kernel, need) in [(total::kernel::<f64>(), "f64"), (count::kernel(), "64-bit atomics")] {
        let text = emit(kernel);
        assert!(
            text.lines()
                .next()
                .is_some_and(|line| line.starts_with("// This kernel needs") && line.contains(need))
        );
    }
    let text = emit(pass_on::kernel());
    assert!(["//", "u64", "subgroup"].iter().all(|word| !text.contains(word)), "{text}");
}
