//! Builds a CUDA C++ rival, and drives it as a child process.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use isokern::{Backend, DeviceInfo};
use tempfile::TempDir;

/// A program that `nvcc -O3` built for one card.
pub struct Baseline {
    folder: TempDir,
    ordinal: String,
}

/// A running baseline, which answers "KERNEL LAUNCHES" with the seconds that one launch takes.
pub struct Running {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Baseline {
    /// Gives `None`, and says why, where there can be no such rival.
    pub fn build(source: &str, device: &DeviceInfo) -> Result<Option<Self>> {
        if device.backend != Backend::Cuda {
            println!("CUDA C++ is absent: {} is not a cuda device.", device.id);
            return Ok(None);
        }
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("baseline.cu"), source)?;
        let toolkit = std::env::var("CUDA_PATH").unwrap_or_else(|_| "/usr/local/cuda".to_owned());
        for nvcc in [Path::new("nvcc"), &Path::new(&toolkit).join("bin/nvcc")] {
            let built = Command::new(nvcc)
                .args(["-O3", &format!("-arch={}", device.architecture), "-o", "baseline", "baseline.cu"])
                .current_dir(&folder)
                .output();
            if built.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
                continue;
            }
            let built = built.context("cannot run nvcc")?;
            ensure!(built.status.success(), "nvcc failed:\n{}", String::from_utf8_lossy(&built.stderr));
            let ordinal = device.id.split_once(':').map_or("0", |(_, ordinal)| ordinal).to_owned();
            return Ok(Some(Self { folder, ordinal }));
        }
        println!("CUDA C++ is absent: nvcc is neither on the PATH nor in {toolkit}/bin.");
        Ok(None)
    }

    /// Starts it with these arguments, and then the number of the device.
    pub fn start(&self, arguments: &[String]) -> Result<Running> {
        let mut child = Command::new(self.folder.path().join("baseline"))
            .args(arguments)
            .arg(&self.ordinal)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (requests, answers) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        Ok(Running { child, requests, answers: BufReader::new(answers) })
    }
}

impl Running {
    pub fn time(&mut self, kernel: &str, launches: u32) -> Result<f64> {
        writeln!(self.requests, "{kernel} {launches}")?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        answer.trim().parse().with_context(|| format!("the CUDA C++ baseline failed in {kernel}"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
