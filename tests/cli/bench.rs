//! `isokern bench`

use std::fs;

use serde_json::Value;

use crate::{fail, isokern, succeed, support};

const SAMPLE: &str = include_str!("../formats/bench-v1.json");

fn measure(arguments: &str) -> Value {
    serde_json::from_str(&succeed(&mut isokern(&format!("bench --quick --json {arguments}"))).0).unwrap()
}

fn find<'a>(report: &'a Value, list: &str, benchmark: &str, implementation: &str) -> Option<&'a Value> {
    let mut entries = report[list].as_array().unwrap().iter();
    entries.find(|it| it["benchmark"] == benchmark && it["implementation"] == implementation)
}

/// The command succeeds only if every implementation passes its check.
#[test]
fn every_benchmark_passes_on_every_device() {
    let mut unseen = Vec::from_iter(succeed(&mut isokern("bench --list")).0.lines().map(String::from));
    for id in crate::device_ids() {
        let filter = if id == "check" { "--filter check/ --filter apps/" } else { "" };
        let report = measure(&format!("--device {id} {filter}"));
        unseen.retain(|name| {
            ["results", "absent"].iter().all(|list| find(&report, list, name, "isokern").is_none())
        });
        if id == "check" {
            continue;
        }
        let triad = find(&report, "results", "stream/f32/triad", "isokern").unwrap();
        assert!(triad["device"] == *id && triad["share_of_peak"].as_f64().unwrap() > 0.0, "{triad}");
        let rivals: &[&str] = match id.split(':').next().unwrap() {
            "cpu" => &["rayon", "pocl"],
            "wgpu" => &["cubecl"],
            "cuda" => &["cuda-plain", "cuda-tuned", "cubecl"],
            _ => &[],
        };
        if id == "cpu" && find(&report, "results", "transpose", "pocl").is_some() {
            let names = report["results"].as_array().unwrap().iter().flat_map(|it| it["benchmark"].as_str());
            for name in names.filter(|name| name.starts_with("apps/")) {
                let has = |rival: &&str| find(&report, "results", name, rival).is_some();
                assert!(rivals.iter().any(has), "{name} has no rival: {}", report["absent"]);
            }
        }
        for rival in rivals.iter().filter(|rival| find(&report, "results", "transpose", rival).is_none()) {
            support::skip(rival, &find(&report, "absent", "transpose", rival).unwrap()["reason"]);
        }
    }
    assert!(unseen.is_empty(), "no device runs {unseen:?}");
}

#[test]
fn shaders_written_by_hand_are_timed_beside_both_math_modes() {
    let Some(device) = support::open("wgpu") else { return };
    let kernels = ["fft", "photons", "runge-kutta", "convolution"];
    let report = measure(&format!("--device wgpu --filter {}", kernels.join(" --filter ")));
    for name in
        kernels.iter().flat_map(|kernel| [format!("apps/main/{kernel}"), format!("apps/fast/{kernel}")])
    {
        assert!(find(&report, "results", &name, "isokern").is_some(), "{name}");
        match find(&report, "absent", &name, "wgsl-plain") {
            Some(absent) if !device.info().features.int64 => support::skip("wgsl-plain", &absent["reason"]),
            _ => assert!(find(&report, "results", &name, "wgsl-plain").is_some(), "{}", report["absent"]),
        }
    }
}

#[test]
fn a_missing_rival_is_listed_with_its_reason() {
    let (folder, mut command) =
        (tempfile::tempdir().unwrap(), isokern("bench --quick --device cpu --filter nbody --filter fft"));
    let (table, _) = succeed(command.env("OCL_ICD_VENDORS", folder.path()).env_remove("OCL_ICD_FILENAMES"));
    assert!(
        table.contains("pocl on cpu (nbody, apps/main/fft): ") && table.contains("cpu against rayon"),
        "{table}"
    );
}

#[test]
#[cfg(not(feature = "cubecl"))]
fn a_rival_that_is_left_out_says_how_to_get_it() {
    if support::open("wgpu").is_some() {
        let report = measure("--device wgpu --filter transpose");
        let reason = &find(&report, "absent", "transpose", "cubecl").unwrap()["reason"];
        assert!(reason.as_str().unwrap().contains("--features cubecl"), "{reason}");
    }
}

#[test]
fn mistakes_show_before_anything_is_measured() {
    fail(&mut isokern("bench --filter nothing"), "no benchmark's name contains `nothing`");
    fail(&mut isokern("bench --list --filter triad --filter nothing"), "contains `nothing`");
    fail(&mut isokern("bench --filter check/"), "needs --device check");
    fail(&mut isokern("bench --device cpu --device cpu"), "given twice");
    fail(&mut isokern("bench --html no/such/folder.html"), "cannot write");
}

#[test]
fn saved_results_are_shown_and_compared() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let bench = |arguments: &str| {
        let mut command = isokern(&format!("bench {arguments}"));
        command.current_dir(folder.path());
        command
    };
    save("old.json", SAMPLE.as_bytes());
    let (table, _) = succeed(&mut bench("show old.json --filter triad --html page.html --svg chart.svg"));
    assert!(table.contains("cpu against rayon") && !table.contains("nbody"), "{table}");
    let [page, chart] =
        ["page.html", "chart.svg"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
    assert!(page.contains(&chart) && chart.contains("stream/f32/triad"));
    fail(&mut bench("show old.json --filter triad --filter nothing"), "contains `nothing`");
    let input = fs::File::open(folder.path().join("old.json")).unwrap();
    assert_eq!(succeed(bench("show - --filter triad").stdin(input)).0, table);

    let windows = format!("\u{FEFF}{}", SAMPLE.replace('\n', "\r\n"));
    save("utf8.json", windows.as_bytes());
    save("utf16.json", &Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes)));
    assert!(succeed(&mut bench("compare utf8.json utf16.json")).0.contains("0 regressed"));

    let mut slower: Value = serde_json::from_str(SAMPLE).unwrap();
    slower["results"][0]["median_seconds"] = 1.0.into();
    save("new.json", slower.to_string().as_bytes());
    let output = bench("compare old.json new.json").output().unwrap();
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stdout).contains("REGRESSION")
    );
    assert!(succeed(&mut bench("compare new.json old.json")).0.contains("1 faster"));

    save("cut.json", &SAMPLE.as_bytes()[..900]);
    fail(&mut bench("compare old.json cut.json"), "cannot read cut.json: it is cut short");
    fail(&mut bench("show old.json --html old.json"), "used for two things");
}
