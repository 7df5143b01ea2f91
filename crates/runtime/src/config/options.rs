//! The settings of a device, from the program and from the environment.

use std::str::FromStr;

use crate::base::environment::{cache_limit, forced_coarsening, variable};
use crate::base::refuse;
use crate::{MathMode, Result, TuningTable};

/// Settings for [`Device::open_with`](crate::Device::open_with).
///
/// What is left unset comes from `ISOKERN_MATH` and `ISOKERN_CHECK`, or else has its default.
///
/// ```
/// use isokern::{Device, DeviceOptions};
///
/// let device = Device::open_with("check", &DeviceOptions::default().warp_size(8).seed(7))?;
/// assert_eq!(device.info().warp_size, 8);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceOptions {
    pub(crate) math: Option<MathMode>,
    pub(crate) tuning: TuningTable,
    pub(crate) warp_size: Option<u32>,
    pub(crate) seed: Option<u64>,
    pub(crate) step_limit: Option<u64>,
    pub(crate) stop_at_nan: Option<bool>,
    pub(crate) check_overflow: Option<bool>,
}

impl DeviceOptions {
    /// The math mode of kernels that name none.
    pub fn math(self, math: MathMode) -> Self {
        Self { math: Some(math), ..self }
    }

    /// Block sizes for [`Grid::covering`](crate::Grid::covering).
    pub fn tuning(self, tuning: TuningTable) -> Self {
        Self { tuning, ..self }
    }

    /// On `check`: the threads in a warp, from 1 to 64.
    pub fn warp_size(self, threads: u32) -> Self {
        Self { warp_size: Some(threads), ..self }
    }

    /// On `check`: chooses the order in which threads run.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// On `check`: how long a thread may loop before that is a fault.
    ///
    /// The default is 10,000,000 iterations. A block's threads together get 16 times this or the default,
    /// whichever is more.
    pub fn step_limit(self, steps: u64) -> Self {
        Self { step_limit: Some(steps), ..self }
    }

    /// On `check`: whether the first NaN is a fault. It is not by default.
    pub fn stop_at_nan(self, stop: bool) -> Self {
        Self { stop_at_nan: Some(stop), ..self }
    }

    /// On `check`: whether integer overflow is a fault. It is by default.
    pub fn check_overflow(self, check: bool) -> Self {
        Self { check_overflow: Some(check), ..self }
    }

    /// Fills the gaps from the environment, and validates the result.
    pub(crate) fn resolve(&self) -> Result<Self> {
        let mut options = self.clone();
        if let Some(name) = variable("ISOKERN_MATH")? {
            let Ok(math) = name.parse() else {
                refuse!(InvalidSetting, "ISOKERN_MATH is `{name}`, not `precise`, `strict` or `fast`");
            };
            options.math.get_or_insert(math);
        }
        cache_limit()?;
        forced_coarsening()?;
        options.read_check_settings(&variable("ISOKERN_CHECK")?.unwrap_or_default())?;
        if let Some(threads) = options.warp_size.filter(|threads| !(1..=64).contains(threads)) {
            refuse!(InvalidSetting, "a warp of `check` has from 1 to 64 threads, not {threads}");
        }
        Ok(options)
    }

    fn read_check_settings(&mut self, text: &str) -> Result<()> {
        fn set<T: FromStr>(slot: &mut Option<T>, value: &str) -> bool {
            value.parse().map(|value| slot.get_or_insert(value)).is_ok()
        }
        for setting in text.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
            let (name, value) = setting.split_once('=').unwrap_or((setting, "true"));
            let switch = match value {
                "1" | "on" => "true",
                "0" | "off" => "false",
                other => other,
            };
            let is_understood = match name {
                "warp" => set(&mut self.warp_size, value),
                "seed" => set(&mut self.seed, value),
                "steps" => set(&mut self.step_limit, value),
                "nan" => set(&mut self.stop_at_nan, switch),
                "overflow" => set(&mut self.check_overflow, switch),
                _ => false,
            };
            if !is_understood {
                refuse!(
                    InvalidSetting,
                    "ISOKERN_CHECK holds `{setting}`; it takes `warp=N`, `seed=N`, `steps=N`, `nan` and `overflow=0`"
                );
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn check_settings_fill_only_the_gaps() {
        let mut options = DeviceOptions::default().seed(1);
        options.read_check_settings("warp=8, seed=3,nan,overflow=0").unwrap();
        assert_eq!((options.warp_size, options.seed), (Some(8), Some(1)));
        assert_eq!((options.stop_at_nan, options.check_overflow), (Some(true), Some(false)));
    }

    #[test]
    fn a_bad_check_setting_is_named() {
        for text in ["warp", "warp=-1", "nan=maybe", "speed=3"] {
            let error = DeviceOptions::default().read_check_settings(text).unwrap_err();
            assert!(error.message().contains(text), "{error}");
        }
    }
}
