//! `isokern cluster` against the results that CLUEstering publishes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{device_ids, isokern, succeed, support};

/// `x0,x1,weight,cluster_ids,is_seed`
type Row = ([f32; 3], i32, u8);

fn rows(text: &str) -> Vec<Row> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// `expected` may number its clusters otherwise, and one of the references marks no seeds at all.
fn assert_same_clusters(found: &[Row], expected: &[Row], device: &str) {
    assert_eq!(found.len(), expected.len());
    let seeds = found.iter().zip(expected).filter(|(found, _)| found.2 == 1);
    let numbers: HashMap<i32, i32> =
        seeds.map(|(_, expected)| expected.1).zip(0..).chain([(-1, -1)]).collect();
    let marks_seeds = expected.iter().any(|row| row.2 == 1);
    for (row, (found, &(point, cluster, is_seed))) in found.iter().zip(expected).enumerate() {
        assert_eq!((found.0, Some(&found.1)), (point, numbers.get(&cluster)), "{device}, row {row}");
        assert!(!marks_seeds || found.2 == is_seed, "{device}, row {row}: the seeds differ");
    }
}

fn assert_reproduces(name: &str, flags: &str, summary: &str) {
    let beside_checkout = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let folder =
        std::env::var_os("ISOKERN_TEST_DATA").map_or_else(beside_checkout, PathBuf::from).join("clue");
    let Ok(reference) = fs::read_to_string(folder.join(format!("{name}.truth.csv"))) else {
        return support::skip("data", format_args!("{name} is not in {}", folder.display()));
    };
    for device in device_ids() {
        let mut command = isokern(&format!("cluster {flags} --device {device}"));
        let (output, notes) = succeed(command.arg(folder.join(format!("{name}.csv"))));
        assert!(notes.contains(&format!("{summary} on {device}")), "{notes}");
        assert_eq!(output.lines().next(), reference.lines().next());
        assert_same_clusters(&rows(&output), &rows(&reference), &device);
    }
}

#[test]
fn sissa() {
    assert_reproduces("sissa_1000", "--dc 21 --rhoc 10 --dm 21", "6 clusters, 106 outliers");
}

#[test]
fn toy_detector() {
    assert_reproduces("toyDetector_1000", "--dc 4 --rhoc 2.5 --dm 4", "95 clusters, 52 outliers");
}

#[test]
fn aniso() {
    assert_reproduces("aniso_1000", "--dc 25 --rhoc 5 --dm 23", "3 clusters, 73 outliers");
}

#[test]
fn data_4096() {
    assert_reproduces("data_4096", "--dc 1.3 --rhoc 10 --dm 1.3", "20 clusters, 407 outliers");
}
