//! Finding devices, and choosing one.

use crate::base::environment::variable;
use crate::base::log::{self, Topic};
use crate::base::refuse;
use crate::library::trace;
use crate::{AbsentBackend, Backend, Device, DeviceList, DeviceOptions, Error, Result, backend};

/// Where launchers put a process's rank among those on its machine: Open MPI, MPICH, MVAPICH, HPE's PALS, Flux,
/// HPE's PMI and Slurm. A launcher comes before the schedulers that it runs in, whose variable its ranks all inherit.
const LOCAL_RANK_VARIABLES: [&str; 7] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "FLUX_TASK_LOCAL_ID",
    "PMI_LOCAL_RANK",
    "SLURM_LOCALID",
];

impl Device {
    /// Opens `cuda`, `hip`, `wgpu`, `cpu` or `check`, with an optional index as in `cuda:1`.
    ///
    /// It never falls back to another device. Each call gives a device of its own, with its own
    /// buffers and faults; only the driver's context and the compiled kernels are shared.
    ///
    /// # Errors
    /// `UnknownDevice` or `InvalidSetting` for a name or a variable that means nothing. `BackendDisabled`,
    /// `DriverMissing`, `CompilerMissing` or `NoSuchDevice` if the device is absent.
    pub fn open(name: &str) -> Result<Self> {
        Self::open_with(name, &DeviceOptions::default())
    }

    /// Like [`Device::open`], with settings.
    ///
    /// # Errors
    /// As for [`Device::open`].
    pub fn open_with(name: &str, options: &DeviceOptions) -> Result<Self> {
        log::outcome(name, None, || {
            let (backend, index) = parse_name(name)?;
            Self::new(backend, index.unwrap_or(0), &settings(options)?)
        })
    }

    /// Opens the device that `ISOKERN_DEVICE` names; if it is unset, the best hardware GPU, or else `cpu`.
    ///
    /// Under `mpirun`, `mpiexec`, `srun` or `flux run`, the ranks on a machine take its GPUs in turn, unless the name has an index.
    /// The launchers of Open MPI, MPICH, MVAPICH, HPE, Flux and Slurm are recognised.
    ///
    /// # Errors
    /// As for [`Device::open`]. An absent device is an error only if the variable names it.
    pub fn from_env() -> Result<Self> {
        Self::from_env_with(&DeviceOptions::default())
    }

    /// Like [`Device::from_env`], with settings.
    ///
    /// # Errors
    /// As for [`Device::from_env`].
    pub fn from_env_with(options: &DeviceOptions) -> Result<Self> {
        log::outcome("any", None, || {
            let options = settings(options)?;
            let Some(name) = variable("ISOKERN_DEVICE")? else { return Self::best(&options) };
            let (backend, index) = parse_name(&name)?;
            let index = match index {
                Some(index) => index,
                None => gpu_for_this_rank(backend)?.unwrap_or(0),
            };
            Self::new(backend, index, &options)
        })
    }

    /// Every device of every backend, and the reason for each that cannot be used.
    pub fn list() -> DeviceList {
        let mut list = DeviceList { devices: Vec::new(), absent: Vec::new() };
        let options = DeviceOptions::default().resolve().unwrap_or_default();
        for &backend in Backend::ALL {
            // Where there are no candidates, asking for the first one gives the reason.
            for index in 0..backend::candidates(backend).map_or(1, |found| found.len()) {
                match backend::context(backend, index) {
                    Ok(context) => list.devices.push(context.info(&options)),
                    Err(error) => list.absent.push(AbsentBackend {
                        backend,
                        reason: error.reason(),
                        message: error.message().into(),
                    }),
                }
            }
        }
        list
    }

    fn best(options: &DeviceOptions) -> Result<Self> {
        // A malformed rank is the user's mistake, and no reason to pass a backend over.
        local_rank()?;
        for backend in [Backend::Cuda, Backend::Hip, Backend::Wgpu] {
            let opened = gpu_for_this_rank(backend).and_then(|index| match index {
                Some(index) => Self::new(backend, index, options),
                None => refuse!(NoSuchDevice, "`{backend}` has only software adapters"),
            });
            match opened {
                Ok(device) => return Ok(device),
                Err(error) => log_passed_over(backend, &error),
            }
        }
        Self::new(Backend::Cpu, 0, options)
    }
}

fn settings(options: &DeviceOptions) -> Result<DeviceOptions> {
    log::validate_filter()?;
    trace::validate()?;
    options.resolve()
}

fn log_passed_over(backend: Backend, error: &Error) {
    log::event(Topic::CREATE_DISPATCH, backend.name(), None, |line| {
        line.field("code", error.reason().code()).field("message", error.message());
    });
}

fn parse_name(name: &str) -> Result<(Backend, Option<usize>)> {
    let (prefix, index) = name.trim().split_once(':').map_or((name.trim(), None), |(a, b)| (a, Some(b)));
    match (prefix.parse(), index.map(str::parse).transpose()) {
        (Ok(backend), Ok(index)) => Ok((backend, index)),
        _ => refuse!(UnknownDevice, "`{name}` is not the name of a device"),
    }
}

/// `None` if the backend has no hardware GPU.
fn gpu_for_this_rank(backend: Backend) -> Result<Option<usize>> {
    Ok(spread(local_rank()?, &backend::candidates(backend)?))
}

/// Hardware GPUs come first among a backend's candidates.
fn spread(rank: usize, candidates: &[backend::Candidate]) -> Option<usize> {
    rank.checked_rem(candidates.iter().filter(|candidate| candidate.is_hardware_gpu).count())
}

fn local_rank() -> Result<usize> {
    for name in LOCAL_RANK_VARIABLES {
        if let Some(value) = variable(name)? {
            let Ok(rank) = value.parse() else { refuse!(InvalidSetting, "{name} is `{value}`, not a rank") };
            return Ok(rank);
        }
    }
    Ok(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_take_hardware_gpus_in_turn() {
        let found = [true, true, false].map(|is_hardware_gpu| backend::Candidate { is_hardware_gpu });
        assert_eq!([0, 1, 2, 5].map(|rank| spread(rank, &found)), [0, 1, 0, 1].map(Some));
        assert_eq!(spread(1, &found[2..]), None);
    }
}
