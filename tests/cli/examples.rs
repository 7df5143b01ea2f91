//! The programs in `examples/`, which check their own results.

use std::process::Command;

use crate::{built, device_ids, succeed, support};

#[test]
fn examples_pass_on_every_device() {
    for name in ["pixel_clusters", "saxpy", "select_hits", "transpose"] {
        let Some(program) = built(&format!("examples/{name}")) else {
            return support::skip("examples", "they are not built; `cargo test --workspace` builds them");
        };
        for device in device_ids() {
            succeed(Command::new(&program).env("ISOKERN_DEVICE", device));
        }
    }
}
