//! Writes a report as JSON, and reads one back.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::Report;

pub(super) const VERSION: u32 = 1;

/// For those who read a report through serde, and not through `from_json`.
pub(super) fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(de::Error::custom(format!(
            "the report has version {other}, and this isokern reads version {VERSION}"
        ))),
    }
}

impl Report {
    /// The report as JSON, with a final newline.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    ///
    /// # Errors
    /// If it is damaged, holds something else, or has a newer format.
    pub fn from_json(text: &str) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "it is empty");
        let value: Value = match serde_json::from_str(text) {
            Err(error) if error.is_eof() => bail!("it is cut short at line {}", error.line()),
            parsed => parsed.context("it is not JSON")?,
        };
        let version = value
            .get("version")
            .context("it has no format version, so it is not from `isokern bench --json`")?;
        match version.as_u64() {
            Some(version) if version > u64::from(VERSION) => bail!(
                "its format is version {version}, and this isokern reads up to version {VERSION}; use a newer isokern"
            ),
            None | Some(0) => bail!("its format version is {version}, where a whole number from 1 belongs"),
            Some(_) => {}
        }
        // Parse the text again, not `value`, so that errors have line numbers and a duplicate key is an
        // error.
        let report: Self = serde_json::from_str(text).context("it does not hold benchmark results")?;
        report.validate()?;
        Ok(report)
    }

    fn validate(&self) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        for result in &self.results {
            let (seconds, spread, place) = (result.median_seconds, result.spread, result.place());
            ensure!(seconds > 0.0, "{place} has a median of {seconds} seconds");
            ensure!(spread >= 0.0, "{place} has a spread of {spread}");
            ensure!(self.device(&result.device).is_some(), "{place} names a device that is not in `devices`");
            ensure!(seen.insert(result.key()), "{place} is there twice");
        }
        Ok(())
    }
}
