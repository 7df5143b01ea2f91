//! The bundled kernels: the vendors' compilers accept them all, and the stream kernels are right.

use std::fmt::Debug;

use isokern::prelude::*;
use isokern_kernels::stream::{self, DOT_BLOCK, Real};

use crate::support;

#[cfg(any(feature = "cuda", feature = "hip"))]
fn assert_all_compile(compiler: &str, target: isokern::Target, architecture: &str) {
    for (name, kernel) in isokern_kernels::bundled() {
        match kernel.compile_for(target, architecture) {
            Ok(binary) => {
                assert!(binary.starts_with(b"\x7fELF"), "{name} for {architecture} is not machine code")
            }
            Err(error) if error.reason() == isokern::Reason::CompilerMissing => {
                return support::skip(compiler, error);
            }
            Err(error) => panic!("{name} for {architecture}: {error}"),
        }
    }
}

#[test]
#[cfg(feature = "cuda")]
fn nvrtc_compiles_every_kernel() {
    assert_all_compile("nvrtc", isokern::Target::Cuda, "sm_90");
}

#[test]
#[cfg(feature = "hip")]
fn hiprtc_compiles_every_kernel() {
    for architecture in ["gfx90a", "gfx942", "gfx1100"] {
        assert_all_compile("hiprtc", isokern::Target::Hip, architecture);
    }
}

fn assert_stream_kernels<T: Real + From<u16> + PartialEq + Debug>(device: &Device) -> isokern::Result<()> {
    const LENGTH: u16 = 2001;
    let values =
        |formula: fn(u16, u16) -> u16| (0..LENGTH).map(|i| T::from(formula(i, i % 7))).collect::<Vec<_>>();
    let (x, y) = (device.upload(&values(|x, _| x))?, device.upload(&values(|_, y| y))?);
    let (mut result, grid, id) = (device.zeros(x.len())?, Grid::covering(x.len()), &device.info().id);

    stream::copy::launch(device, grid, &x, &mut result)?;
    assert_eq!(result.to_vec()?, values(|x, _| x), "{id}");
    stream::scale::launch(device, grid, T::from(3), &x, &mut result)?;
    assert_eq!(result.to_vec()?, values(|x, _| 3 * x), "{id}");
    stream::add::launch(device, grid, &x, &y, &mut result)?;
    assert_eq!(result.to_vec()?, values(|x, y| x + y), "{id}");
    stream::triad::launch(device, grid, T::from(3), &x, &y, &mut result)?;
    assert_eq!(result.to_vec()?, values(|x, y| x + 3 * y), "{id}");

    let mut shares = device.zeros(3)?;
    stream::dot::launch(device, Grid::new(3, DOT_BLOCK), &x, &y, &mut shares)?;
    let total = |terms: Vec<T>| terms.into_iter().reduce(|sum, term| sum + term);
    assert_eq!(total(shares.to_vec()?), total(values(|x, y| x * y)), "{id}");

    let short = device.upload(&[T::from(1)])?;
    let outcome = stream::add::launch(device, grid, &x, &short, &mut result).and_then(|()| device.sync());
    assert!(outcome.unwrap_err().fault().is_some(), "{id}: bounds checks are on");
    Ok(())
}

#[test]
fn stream_kernels_are_right() -> isokern::Result<()> {
    for device in support::devices() {
        assert_stream_kernels::<f32>(&device)?;
        if device.info().features.f64 {
            assert_stream_kernels::<f64>(&device)?;
        } else {
            support::skip("f64", format_args!("{} lacks it", device.info().id));
        }
    }
    Ok(())
}
