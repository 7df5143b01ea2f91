//! Measures the error of each float function on a device, and digests the results.

pub(super) mod extended;
pub(super) mod function;
mod inputs;
mod kernels;
mod reference;
mod series;
mod special;
mod turns;

use std::fmt;

use isokern::{Device, MathMode};
use serde::{Serialize, Serializer};

use self::function::{Function, Precision};
use self::reference::Expected;

/// Seeded samples for each function and precision, on top of the special values.
const SAMPLES: usize = 4096;

/// The accuracy of a device in its math mode. It displays as a table.
///
/// Each digest is serialised as 16 hexadecimal digits, since many readers of JSON round a number of 64 bits.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// One for each function, in `f32` and then, if the device has it, in `f64`.
    pub rows: Vec<Row>,
    /// A hash of all `f32` results. In [`MathMode::Strict`] it is the same on every device.
    #[serde(serialize_with = "hexadecimal")]
    pub digest_f32: u64,
    /// The same for `f64`, if the device has it.
    #[serde(serialize_with = "optional_hexadecimal")]
    pub digest_f64: Option<u64>,
}

/// The worst result of one function in one precision.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The name of the method or operator.
    pub function: &'static str,
    /// `f32` or `f64`.
    pub precision: &'static str,
    /// The error in units of the last place. It is infinite for a wrong sign or special value.
    pub worst_ulp: f64,
    /// The greatest error allowed. A bound of 0 demands the correctly rounded result, and the error is then
    /// measured from that. [`MathMode::Fast`] has no bound.
    pub bound: Option<f64>,
    /// The arguments that gave the worst error.
    pub arguments: Vec<f64>,
    /// What the device gave for them.
    pub result: f64,
    /// A hash of all results, which shows where two devices differ.
    #[serde(serialize_with = "hexadecimal")]
    pub digest: u64,
    /// Whether the error is within the bound.
    pub passed: bool,
}

fn hexadecimal<S: Serializer>(digest: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    format!("{digest:016x}").serialize(serializer)
}

fn optional_hexadecimal<S: Serializer>(digest: &Option<u64>, serializer: S) -> Result<S::Ok, S::Error> {
    digest.map(|digest| format!("{digest:016x}")).serialize(serializer)
}

impl Accuracy {
    /// Whether every function is within its bound.
    pub fn passed(&self) -> bool {
        self.rows.iter().all(|row| row.passed)
    }
}

/// Runs every float function on `device`, in the device's math mode.
///
/// # Errors
/// If a kernel fails to compile or to run. An inaccurate result is not an error, but a failed row.
pub fn measure(device: &Device) -> isokern::Result<Accuracy> {
    let mut rows = Vec::new();
    let mut measure_all = |precision| -> isokern::Result<u64> {
        let first = rows.len();
        for &function in Function::ALL {
            rows.push(measure_one(device, function, precision)?);
        }
        Ok(rows[first..].iter().map(|row| row.digest).fold(0, mix))
    };
    let digest_f32 = measure_all(Precision::Single)?;
    let digest_f64 = device.info().features.f64.then(|| measure_all(Precision::Double)).transpose()?;
    Ok(Accuracy { rows, digest_f32, digest_f64 })
}

fn measure_one(device: &Device, function: Function, precision: Precision) -> isokern::Result<Row> {
    let arguments = inputs::arguments(function, precision, SAMPLES);
    let results = kernels::evaluate(device, function, precision, &arguments)?;

    let mut digest = 0;
    let mut worst = (0.0, arguments[0], results[0]);
    for (&sample, &result) in arguments.iter().zip(&results) {
        digest = mix(digest, if result.is_nan() { u64::MAX } else { result.to_bits() });
        let error = Expected::of(function, precision, sample).error(result, precision);
        if error > worst.0 {
            worst = (error, sample, result);
        }
    }

    let (worst_ulp, sample, result) = worst;
    let bound = (device.math() != MathMode::Fast).then(|| function.bound());
    Ok(Row {
        function: function.name(),
        precision: precision.name(),
        worst_ulp,
        bound,
        arguments: sample[..function.arity()].to_vec(),
        result,
        digest,
        passed: bound.is_none_or(|bound| worst_ulp <= bound),
    })
}

/// Folds a word into a hash.
fn mix(hash: u64, word: u64) -> u64 {
    inputs::scramble(hash.rotate_left(1) ^ word)
}

impl fmt::Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<10}{:>6}{:>12}{:>12}", "function", "bound", "f32 ulp", "f64 ulp")?;
        for rows in Function::ALL
            .iter()
            .map(|function| self.rows.iter().filter(|row| row.function == function.name()))
        {
            for (column, row) in rows.enumerate() {
                if column == 0 {
                    let bound = row.bound.map_or("none".into(), |bound| bound.to_string());
                    write!(f, "{:<10}{bound:>6}", row.function)?;
                }
                match row.worst_ulp {
                    error if error < 1e6 => write!(f, "{error:>12.2}")?,
                    error => write!(f, "{error:>12.1e}")?,
                }
            }
            writeln!(f)?;
        }
        for Row { function, precision, arguments, result, .. } in self.rows.iter().filter(|row| !row.passed) {
            writeln!(f, "FAILED: {precision} `{function}` of {arguments:?} gave {result:?}")?;
        }
        write!(f, "digest: f32 {:016x}", self.digest_f32)?;
        self.digest_f64.map_or(Ok(()), |digest| write!(f, ", f64 {digest:016x}"))
    }
}
