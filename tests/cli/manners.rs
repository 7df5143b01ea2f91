//! What every command owes a shell: help, completions, and a clean end.

use std::process::Stdio;

use crate::{closed_pipe, fail, isokern, succeed};

/// The first word and the rest of each entry under a heading of `-h`.
fn entries<'a>(help: &'a str, heading: &str) -> Vec<(&'a str, &'a str)> {
    let lines = help.lines().skip_while(|line| *line != heading).skip(1).take_while(|line| !line.is_empty());
    lines.map(str::trim).map(|line| line.split_once("  ").unwrap_or((line, ""))).collect()
}

fn commands() -> Vec<String> {
    let (help, _) = succeed(&mut isokern("-h"));
    let names = entries(&help, "Commands:").into_iter().map(|(name, _)| name.to_owned());
    names.filter(|name| name != "help").collect()
}

#[test]
fn every_command_describes_itself_and_gives_an_example() {
    let commands = commands();
    assert!(commands.len() >= 9, "{commands:?}");
    for command in commands {
        let (help, _) = succeed(&mut isokern(&format!("{command} -h")));
        assert!(!help.starts_with("Usage"), "{help}");
        assert!(help.split_once("Example").is_some_and(|(_, it)| it.contains(&command)), "{help}");
    }
}

#[test]
fn completions_know_every_command() {
    let commands = commands();
    for shell in ["bash", "zsh", "fish"] {
        let (script, _) = succeed(&mut isokern(&format!("completions {shell}")));
        assert!(
            script.contains("rhoc") && commands.iter().all(|command| script.contains(command)),
            "{shell}"
        );
    }
    fail(&mut isokern("completions csh"), "bash");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let folder = tempfile::tempdir().unwrap();
    for arguments in [
        "--help",
        "devices",
        "devices --json",
        "emit --list",
        "completions bash",
        "demo --points 10",
        "simulate --events 4000000000",
        "reco --events 4000000000 --particles 100 -o -",
    ] {
        let mut command = isokern(arguments);
        let output =
            command.current_dir(&folder).stdout(closed_pipe()).stderr(Stdio::piped()).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{arguments}: {}\n{errors}", output.status);
        assert!(!errors.contains("panicked") && !errors.contains("pipe"), "{arguments}: {errors}");
    }
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0, "a result was left half written");
}

#[test]
#[cfg(target_os = "linux")]
fn help_that_cannot_be_written_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    fail(isokern("--help").stdout(full), "standard output");
}

#[test]
fn a_closed_pipe_hides_no_failure() {
    fail(isokern("demo --points 300").env("ISOKERN_CHECK", "steps=1").stdout(closed_pipe()), "error: check");
}

/// What a command that succeeds draws on a terminal that is its standard error.
#[cfg(target_os = "linux")]
fn drawn_on_a_terminal(arguments: &str) -> String {
    use std::io::Read;
    use std::os::fd::FromRawFd;
    use std::ptr::{null, null_mut};

    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: `openpty` fills in two new descriptors, which nothing else owns.
    let (mut screen, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null(), null()), 0);
        (std::fs::File::from_raw_fd(screen), std::fs::File::from_raw_fd(terminal))
    };
    let mut child =
        isokern(arguments).env("TERM", "xterm").stdout(Stdio::null()).stderr(terminal).spawn().unwrap();
    let mut drawn = Vec::new();
    // Linux ends the output of a terminal with an error.
    let _ = screen.read_to_end(&mut drawn);
    assert!(child.wait().unwrap().success(), "{arguments}");
    String::from_utf8_lossy(&drawn).into_owned()
}

#[test]
#[cfg(target_os = "linux")]
fn progress_shows_on_a_terminal() {
    for (arguments, progress) in [
        ("simulate --events 3 -o /dev/null", "[#########"),
        ("reco --events 3 --particles 5", "[#########"),
        ("bench --quick --filter transpose", "cpu: transpose"),
        ("selftest", "cpu: conformance"),
    ] {
        let drawn = drawn_on_a_terminal(arguments);
        assert!(drawn.contains(progress), "{arguments}: {drawn:?}");
    }
}

#[cfg(unix)]
mod signals {
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::path::Path;
    use std::process::{Child, Stdio};
    use std::time::{Duration, Instant};
    use std::{fs, thread};

    use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGTERM, c_int};

    use crate::isokern;

    /// Starts a command that would run for hours, and waits until it is writing both of its files.
    fn start(arguments: &str, folder: &Path, ignored: Option<c_int>) -> Child {
        fs::write(folder.join("old.csv"), "old").unwrap();
        let mut command = isokern(&format!("{arguments} --events 4000000000 --particles 5"));
        let set_dispositions = move || {
            for signal in [SIGINT, SIGTERM, SIGHUP] {
                // SAFETY: Neither disposition runs any code.
                unsafe { libc::signal(signal, if Some(signal) == ignored { SIG_IGN } else { SIG_DFL }) };
            }
            Ok(())
        };
        // SAFETY: `signal` may be called between `fork` and `exec`.
        unsafe { command.pre_exec(set_dispositions) };
        let mut child = command.current_dir(folder).stderr(Stdio::piped()).spawn().unwrap();
        let deadline = Instant::now() + Duration::from_secs(120);
        while fs::read_dir(folder).unwrap().count() < 3 {
            assert!(child.try_wait().unwrap().is_none(), "{arguments} has ended");
            if Instant::now() > deadline {
                child.kill().unwrap();
            }
            thread::sleep(Duration::from_millis(5));
        }
        child
    }

    fn send(child: &Child, signal: c_int) {
        // SAFETY: The child has not been waited for, so the id is still its own.
        assert_eq!(unsafe { libc::kill(child.id().cast_signed(), signal) }, 0);
    }

    #[test]
    fn a_signal_leaves_the_old_file_and_nothing_else() {
        for arguments in ["simulate -o old.csv --truth new.csv", "reco -o old.csv --vertices new.csv"] {
            for signal in [SIGINT, SIGTERM, SIGHUP] {
                let folder = tempfile::tempdir().unwrap();
                let child = start(arguments, folder.path(), None);
                send(&child, signal);
                let output = child.wait_with_output().unwrap();
                assert_eq!((output.status.signal(), &output.stderr[..]), (Some(signal), &[][..]));
                assert_eq!(fs::read_to_string(folder.path().join("old.csv")).unwrap(), "old");
                assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "{arguments}, signal {signal}");
            }
        }
    }

    #[test]
    fn an_ignored_signal_stays_ignored() {
        let folder = tempfile::tempdir().unwrap();
        let mut child = start("simulate -o old.csv --truth new.csv", folder.path(), Some(SIGHUP));
        send(&child, SIGHUP);
        thread::sleep(Duration::from_millis(200));
        send(&child, SIGTERM);
        assert_eq!(child.wait().unwrap().signal(), Some(SIGTERM));
    }
}
