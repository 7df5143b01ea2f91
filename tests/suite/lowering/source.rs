//! Snapshots of what a typical launch of some bundled kernels runs. `INSTA_UPDATE=always` renews them.

use isokern::{Kernel, Reason, Target};
use isokern_kernels::benchmark::{nbody, stream, transpose};

use super::compiles;
use crate::support;

fn snapshots(kernel: Kernel) {
    if std::env::var_os("ISOKERN_MATH").is_some() {
        return support::skip("snapshots", "ISOKERN_MATH changes the source");
    }
    let name = kernel.name();
    insta::assert_snapshot!(format!("{name}.ir"), kernel.emit_ir().unwrap());
    for &target in Target::ALL {
        match kernel.inspect(target, None) {
            Ok(code) => insta::assert_snapshot!(format!("{name}.{target}"), code.to_string()),
            Err(error) if error.reason() == Reason::BackendDisabled => {
                support::skip(target.name(), error.message())
            }
            Err(error) => panic!("{error}"),
        }
    }
    compiles(kernel);
}

#[test]
fn of_triad() {
    snapshots(stream::triad::kernel::<f32>());
}

#[test]
fn of_transpose() {
    snapshots(transpose::kernel());
}

#[test]
fn of_nbody() {
    snapshots(nbody::kernel());
}
