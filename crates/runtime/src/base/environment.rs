//! Environment variables.

use std::env;

use super::refuse;
use crate::Result;

/// The size of the disk cache in bytes, if the environment sets it.
pub(crate) fn cache_limit() -> Result<Option<u64>> {
    let Some(text) = variable("ISOKERN_CACHE_MIB")? else { return Ok(None) };
    match text.parse::<u64>() {
        Ok(mebibytes) => Ok(Some(mebibytes.saturating_mul(1 << 20))),
        Err(_) => refuse!(InvalidSetting, "ISOKERN_CACHE_MIB is `{text}`, not a whole number"),
    }
}

/// How many blocks the environment wants bundled into one, whether or not that pays.
pub(crate) fn forced_coarsening() -> Result<Option<u32>> {
    let Some(text) = variable("ISOKERN_TEST_COARSEN")? else { return Ok(None) };
    match text.parse() {
        Ok(blocks @ 1..=8) => Ok(Some(blocks)),
        _ => refuse!(InvalidSetting, "ISOKERN_TEST_COARSEN is `{text}`, not a number from 1 to 8"),
    }
}

/// Whether the environment wants no function inlined that can be called.
pub(crate) fn keeps_all_functions() -> bool {
    env::var_os("ISOKERN_TEST_KEEP_FUNCTIONS").is_some_and(|value| value == "1")
}

/// Whether the environment wants every launch on `cpu` optimised and run in lanes.
pub(crate) fn forces_lanes() -> bool {
    env::var_os("ISOKERN_TEST_LANES").is_some_and(|value| value == "1")
}

/// The value of an environment variable. An empty one counts as unset.
pub(crate) fn variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(env::VarError::NotUnicode(_)) => refuse!(InvalidSetting, "{name} is not valid Unicode"),
    }
}
