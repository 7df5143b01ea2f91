//! The events and files of one rank, under a launcher such as `mpirun`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::paths;

/// Where launchers put the rank and the number of ranks: Open MPI, MPICH and HPE's PMI, MVAPICH, Flux, Slurm.
/// `mpirun` comes first, since inside a Slurm job its ranks all inherit the same `SLURM_PROCID`.
const VARIABLES: [(&str, &str); 5] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

#[derive(Clone, Copy)]
pub struct Share {
    pub rank: usize,
    pub ranks: usize,
}

impl Share {
    pub fn from_env() -> Result<Self> {
        for (rank_name, ranks_name) in VARIABLES {
            let (Ok(rank), Ok(ranks)) = (env::var(rank_name), env::var(ranks_name)) else { continue };
            match (rank.parse(), ranks.parse()) {
                (Ok(rank), Ok(ranks)) if rank < ranks => return Ok(Self { rank, ranks }),
                _ => bail!("{rank_name} is {rank:?}, which is no rank if {ranks_name} is {ranks:?}"),
            }
        }
        Ok(Self { rank: 0, ranks: 1 })
    }

    /// Whether the event at this place in the input is this rank's.
    pub fn has(self, place: usize) -> bool {
        place % self.ranks == self.rank
    }

    /// With several ranks, `tracks.csv` becomes `tracks.rank0.csv`.
    pub fn own_file(self, path: &Path) -> Result<PathBuf> {
        if self.ranks == 1 || path.starts_with("/dev/null") {
            return Ok(path.to_owned());
        }
        ensure!(!paths::is_standard_output(path), "the ranks cannot share standard output; name a file");
        let mut extension = std::ffi::OsString::from(format!("rank{}", self.rank));
        if let Some(old) = path.extension() {
            extension.push(".");
            extension.push(old);
        }
        Ok(path.with_extension(extension))
    }
}
