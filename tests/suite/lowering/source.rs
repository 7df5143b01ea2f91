//! Snapshots of what the kernels in `examples/` become. `INSTA_UPDATE=always` renews them.

use isokern::{Kernel, Reason, Target, uint2};

use super::compiles;
use crate::examples::{saxpy::saxpy, select_hits::select_hits, transpose::transpose};
use crate::support;

fn snapshots(kernel: Kernel) {
    if std::env::var_os("ISOKERN_MATH").is_some() {
        return support::skip("snapshots", "ISOKERN_MATH changes the source");
    }
    let name = kernel.name();
    insta::assert_snapshot!(format!("{name}.ir"), kernel.emit_ir().unwrap());
    for &target in Target::ALL {
        match kernel.emit(target) {
            Ok(source) => insta::assert_snapshot!(format!("{name}.{target}"), source),
            Err(error) if error.reason() == Reason::BackendDisabled => {
                support::skip(target.name(), error.message())
            }
            Err(error) => panic!("{error}"),
        }
    }
    compiles(kernel);
}

#[test]
fn of_saxpy() {
    snapshots(saxpy::kernel());
}

#[test]
fn of_transpose() {
    snapshots(transpose::kernel::<uint2>());
}

#[test]
fn of_select_hits() {
    snapshots(select_hits::kernel());
}
