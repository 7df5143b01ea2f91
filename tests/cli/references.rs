//! `isokern cluster` against the results that CLUEstering publishes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{device_ids, isokern, succeed, support};

fn rows(csv: &str) -> Vec<Vec<f32>> {
    csv.lines().skip(1).map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect()
}

/// The reference, with its clusters numbered in the order of their seeds.
fn renumbered(mut rows: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
    let seeds = rows.iter().filter(|row| row[4] == 1.0).map(|row| row[3] as i32);
    let numbers: HashMap<i32, i32> = seeds.zip(0..).chain([(-1, -1)]).collect();
    rows.iter_mut().for_each(|row| row[3] = numbers[&(row[3] as i32)] as f32);
    rows
}

fn assert_reproduces(name: &str, flags: &str, summary: &str) {
    let beside_checkout = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let folder =
        std::env::var_os("ISOKERN_TEST_DATA").map_or_else(beside_checkout, PathBuf::from).join("clue");
    let Ok(reference) = fs::read_to_string(folder.join(format!("{name}.truth.csv"))) else {
        return support::skip("data", format_args!("{name} is not in {}", folder.display()));
    };
    let expected = renumbered(rows(&reference));
    for device in device_ids() {
        let mut command = isokern(&format!("cluster {flags} --device {device}"));
        let (output, notes) = succeed(command.arg(folder.join(format!("{name}.csv"))));
        assert!(notes.contains(&format!("{summary} on {device}")), "{notes}");
        assert_eq!(output.lines().next(), reference.lines().next());
        let found = rows(&output);
        assert_eq!(found.len(), expected.len());
        for (row, (found, expected)) in found.iter().zip(&expected).enumerate() {
            assert_eq!(found, expected, "{device}, row {row}");
        }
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
