//! The three math modes, on every device.

use isokern::prelude::*;
use isokern::{DeviceOptions, MathMode};
use isokern_kernels::selftest::accuracy::{self, Accuracy};

use crate::support;

fn measure_all(mode: MathMode) -> Vec<(String, Accuracy)> {
    let measure = |device: Device| {
        let id = device.info().id.clone();
        let accuracy = accuracy::measure(&device).unwrap_or_else(|error| panic!("{id}: {error}"));
        println!("{id}, {mode:?}\n{accuracy}");
        assert!(accuracy.passed(), "{id} misses a bound in {mode:?}");
        (id, accuracy)
    };
    support::devices_with(&DeviceOptions::default().math(mode)).into_iter().map(measure).collect()
}

#[test]
fn precise_meets_every_bound() {
    assert!(!measure_all(MathMode::Precise).is_empty());
}

#[test]
fn strict_meets_every_bound_with_the_same_bits_everywhere() {
    let all = measure_all(MathMode::Strict);
    let (first_id, first) = &all[0];
    for (id, accuracy) in &all[1..] {
        for (row, first_row) in accuracy.rows.iter().zip(&first.rows) {
            let (precision, function) = (row.precision, row.function);
            assert_eq!(row.digest, first_row.digest, "{precision} `{function}` on {id} and {first_id}");
        }
    }
}
