//! The main function of a batch. It runs the programs in a child process, so that one which crashes a
//! driver is named, and the others still run.
//!
//! Usage: `batch [DEVICE]... [SEED]...`. Without a device it takes all that are present.

use std::env;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};

use super::compare::{self, Case, DIFFERENCE, FAULTS, RUNNING};

const IS_CHILD: &str = "--child";

pub fn main(cases: &[Case]) -> ExitCode {
    let (seeds, names): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|word| word.parse::<u64>().is_ok());
    let cases: Vec<_> =
        cases.iter().filter(|case| seeds.is_empty() || seeds.contains(&case.seed.to_string())).collect();
    let agrees = match names.split_first() {
        Some((first, names)) if first == IS_CHILD => {
            compare::run(&cases, names).map(|()| true).map_err(|error| error.to_string())
        }
        _ => supervise(&cases, &names).map_err(|error| error.to_string()),
    };
    match agrees.inspect_err(|error| eprintln!("{error}")) {
        Ok(true) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// Returns whether every device agreed on every program.
fn supervise(cases: &[&Case], names: &[String]) -> io::Result<bool> {
    if cases.is_empty() {
        return Err(io::Error::other("this batch has no such program"));
    }
    let (mut left, mut differences, mut faulting) = (cases, 0, 0);
    while !left.is_empty() {
        let seeds = left.iter().map(|case| case.seed.to_string());
        let mut command = Command::new(env::current_exe()?);
        let mut child = command.arg(IS_CHILD).args(names).args(seeds).stdout(Stdio::piped()).spawn()?;
        let mut running = None;
        for line in BufReader::new(child.stdout.take().expect("it is piped")).lines() {
            let line = line?;
            if let Some(what) = line.strip_prefix(RUNNING) {
                running = Some(what.to_owned());
            } else if line == FAULTS {
                faulting += 1;
            } else {
                differences += usize::from(line.starts_with(DIFFERENCE));
                println!("{line}");
            }
        }
        let status = child.wait()?;
        if status.success() {
            break;
        }
        let running = running.ok_or_else(|| io::Error::other(format!("no program ran: {status}")))?;
        println!("{DIFFERENCE}{running}: the process ended, {status}");
        differences += 1;
        let last = left.iter().position(|case| running.starts_with(&format!("p{} ", case.seed)));
        left = last.map_or(&[], |last| &left[last + 1..]);
    }
    let devices = if names.is_empty() { "every device".into() } else { names.join(", ") };
    println!("{} programs ({faulting} with a fault) on {devices}: {differences} differences", cases.len());
    Ok(differences == 0)
}
