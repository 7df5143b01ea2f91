//! `devices`, `emit`, `selftest` and `demo`.

use serde_json::Value;

use crate::{device_ids, fail, isokern, succeed};

#[test]
fn devices_accounts_for_every_backend() {
    let list: Value = serde_json::from_str(&succeed(&mut isokern("devices --json")).0).unwrap();
    let (present, absent) = (list["devices"].as_array().unwrap(), list["absent"].as_array().unwrap());
    let (text, _) = succeed(&mut isokern("devices"));
    assert_eq!(list["version"], 1);
    for backend in ["cuda", "hip", "wgpu", "cpu", "check"] {
        let is_in = |entries: &[Value]| entries.iter().any(|entry| entry["backend"] == backend);
        assert_ne!(is_in(present), is_in(absent), "{backend}");
    }
    for device in present {
        assert!(device["limits"]["threads_per_block"].as_u64().unwrap() >= 256);
        assert!(text.contains(&format!(
            "{}: {}",
            device["id"].as_str().unwrap(),
            device["name"].as_str().unwrap()
        )));
    }
    for backend in absent {
        let [code, message, remedy] = ["code", "message", "remedy"].map(|key| backend[key].as_str().unwrap());
        assert!(isokern::Reason::ALL.iter().any(|reason| reason.code() == code), "{code}");
        assert!(!message.is_empty() && text.contains(&format!("{message}: {remedy}")));
    }
}

#[test]
fn emit_prints_every_listed_kernel_for_every_target() {
    let (list, _) = succeed(&mut isokern("emit --list"));
    assert!(
        ["cluster/density", "stream/f64/triad"].iter().all(|name| list.lines().any(|line| line == *name))
    );
    let targets = [
        ("cuda", "__global__", cfg!(feature = "cuda")),
        ("hip", "__global__", cfg!(feature = "hip")),
        ("wgsl", "@compute", cfg!(feature = "wgpu")),
    ];
    for (target, mark, _) in targets.into_iter().filter(|&(.., is_built)| is_built) {
        for name in list.lines() {
            let (source, _) = succeed(&mut isokern(&format!("emit {name} --target {target}")));
            assert!(source.contains(mark), "{name} for {target}:\n{source}");
        }
    }
}

#[cfg(feature = "cuda")]
#[test]
fn emit_shows_a_typical_launch_unless_the_general_form_is_asked_for() {
    let (typical, _) = succeed(&mut isokern("emit stream/f32/triad --target cuda"));
    let (general, _) = succeed(&mut isokern("emit stream/f32/triad --target cuda --general"));
    assert!(typical.contains("// checks: 0\n") && !typical.contains("records"), "{typical}");
    assert!(general.contains("records"), "{general}");
}

#[test]
fn emit_explains_a_wrong_request() {
    fail(&mut isokern("emit nothing --target cuda"), "emit --list");
    fail(&mut isokern("emit triad --target cuda"), "stream/f32/triad or stream/f64/triad");
    fail(&mut isokern("emit density --target metal"), "wgsl");
    fail(&mut isokern("emit density"), "--target");
    fail(&mut isokern("emit density --target hip --arch sm_90"), "gfx942");
}

#[test]
fn selftest_gives_each_digest_once_in_hexadecimal() {
    let report: Value = serde_json::from_str(&succeed(&mut isokern("selftest --json")).0).unwrap();
    let (device, strict) = (&report["devices"][0], &report["devices"][0]["strict"]);
    assert!(report["version"] == 1 && report["passed"] == true && device.get("digest_f32").is_none());
    for digest in [&strict["digest_f32"], &strict["digest_f64"], &strict["rows"][0]["digest"]] {
        assert!(
            digest.as_str().is_some_and(|it| it.len() == 16 && u64::from_str_radix(it, 16).is_ok()),
            "{digest}"
        );
    }
}

#[test]
fn selftest_names_the_device_that_fails() {
    let output = isokern("selftest --device check --json").env("ISOKERN_CHECK", "steps=64").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(report["passed"] == false && report["devices"][0]["device"]["id"] == "check", "{report}");
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("failed on check"));
}

#[test]
fn demo_agrees_on_every_device() {
    let (table, _) = succeed(&mut isokern("demo --points 500"));
    for device in device_ids() {
        let row = table.lines().find(|line| line.starts_with(&format!("{device} ")));
        assert!(
            row.is_some_and(|row| row.contains(" ms ") && row.ends_with("identical")),
            "{device}:\n{table}"
        );
    }
}
