//! The detector's TOML file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use isokern_kernels::tracking::Detector;
use serde::Deserialize;

const VERSION: i64 = 1;
const MAX_BYTES: u64 = 1 << 20;

/// Reads only the version, since a wrong version is a more useful error than the unknown keys that it causes.
#[derive(Deserialize)]
struct Versioned {
    version: Option<i64>,
}

/// The detector in a file, or else the built-in one.
pub fn read(path: Option<&Path>) -> Result<Detector> {
    let Some(path) = path else { return Ok(Detector::default()) };
    let read = || {
        let mut text = String::new();
        File::open(path)?.take(MAX_BYTES).read_to_string(&mut text)?;
        ensure!((text.len() as u64) < MAX_BYTES, "this is too long to describe a detector");
        parse(&text)
    };
    read().with_context(|| path.display().to_string())
}

fn parse(text: &str) -> Result<Detector> {
    let detector: Detector = toml::from_str(text).or_else(|error| match toml::from_str(text)? {
        Versioned { version: Some(VERSION) } => Err(error.into()),
        Versioned { version: Some(other) } => {
            bail!("the format's version is {other}, and this isokern reads version {VERSION}")
        }
        _ => bail!("the file must start with `version = {VERSION}`; see examples/detectors/default.toml"),
    })?;
    detector.validate().map_err(|error| anyhow!("{}", error.message()))?;
    Ok(detector)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../examples/detectors/default.toml");

    #[test]
    fn the_sample_is_the_built_in_detector() {
        assert_eq!(parse(SAMPLE).unwrap(), Detector::default());
    }

    #[test]
    fn the_library_writes_and_reads_the_same_format() {
        let text = toml::to_string(&Detector::default()).unwrap();
        assert_eq!(parse(&text).unwrap(), Detector::default());
        let error = toml::from_str::<Detector>(&text.replace("version = 1", "version = 2")).unwrap_err();
        assert!(error.to_string().contains("version is 2"), "{error}");
    }

    #[test]
    fn a_file_of_version_1_opens() {
        let detector = parse(include_str!("../../tests/formats/detector-v1.toml")).unwrap();
        assert_eq!((detector.field, detector.layers.len(), detector.acceptance.max_pt), (0.5, 7, 10.0));
        assert_eq!(detector.layers[3], isokern_kernels::tracking::Layer::new(19.6, 0.01, 0.0005));
    }

    #[test]
    fn a_mistake_is_named() {
        for (right, wrong, message) in [
            ("version = 1", "", "must start with `version = 1`"),
            ("version = 1", "version = 2\nnovelty = 1", "version is 2"),
            ("field = 0.5", "feild = 0.5", "line 6"),
            ("field = 0.5", "field = nan", "field is NaN"),
            ("radius = 3.92", "radius = 3", "layer 2 must lie"),
            ("min_pt = 0.2", "min_pt = 20", "max_pt is 10"),
        ] {
            let error = parse(&SAMPLE.replace(right, wrong)).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
