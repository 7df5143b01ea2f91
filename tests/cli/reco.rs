//! `isokern simulate` and `isokern reco`

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{closed_pipe, device_ids, fail, isokern, succeed};

/// A folder with `hits.csv` and `truth.csv`.
struct Sample(TempDir);

impl Sample {
    fn new() -> Self {
        let sample = Self(tempfile::tempdir().unwrap());
        succeed(&mut sample.run("simulate --events 3 --particles 12 --seed 5 -o hits.csv --truth truth.csv"));
        sample
    }

    fn run(&self, arguments: &str) -> Command {
        let mut command = isokern(arguments);
        command.current_dir(self.0.path());
        command
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }
}

fn rows(text: &str) -> Vec<Vec<&str>> {
    text.lines().skip(1).map(|line| line.split(',').collect()).collect()
}

#[test]
fn tracks_name_the_rows_of_one_particle_and_the_summary_scores_them() {
    let sample = Sample::new();
    let command =
        "reco hits.csv -o tracks.csv --vertices vertices.csv --truth truth.csv --report out.html --json";
    let summary: Value = serde_json::from_str(&succeed(&mut sample.run(command)).0).unwrap();
    assert!(
        summary["efficiency"] == 1.0 && summary["fake_rate"] == 0.0 && summary["events"] == 3,
        "{summary}"
    );
    assert!(summary["pulls"]["d0"]["width"].is_f64() && summary["vertex_pull"]["mean"].is_f64(), "{summary}");

    let (hits, tracks) = (sample.read("hits.csv"), sample.read("tracks.csv"));
    let (hits, tracks) = (rows(&hits), rows(&tracks));
    assert_eq!(tracks.len(), 36);
    for track in tracks {
        let own: Vec<_> = track[15].split(' ').map(|row| &hits[row.parse::<usize>().unwrap()]).collect();
        assert!(
            own.len() >= 5 && own.iter().all(|hit| hit[0] == track[0] && hit[5] == own[0][5]),
            "{track:?}"
        );
    }
    assert_eq!(rows(&sample.read("vertices.csv")).len(), 3);
    let report = sample.read("out.html");
    assert_eq!(report.matches("<svg").count(), 13);
    assert!(!report.contains("http") && !report.contains("NaN"));
}

#[test]
fn strict_tracks_are_the_same_bytes_on_every_device_with_or_without_labels() {
    let sample = Sample::new();
    let unlabelled =
        |line: &str| line.rsplit_once(',').unwrap().0.replace(',', ";").replace('.', ",") + "\r\n";
    let table: String = sample.read("hits.csv").to_uppercase().lines().map(unlabelled).collect();
    sample.write("spreadsheet.csv", &format!("\u{FEFF}Run 5\r\n\r\n{table}"));

    let tracks =
        |input: &str| succeed(sample.run(&format!("reco {input} -o -")).env("ISOKERN_MATH", "strict")).0;
    let expected = tracks("--events 3 --particles 12 --seed 5");
    assert_eq!(rows(&expected).len(), 36);
    assert_eq!(tracks("spreadsheet.csv"), expected);
    for device in device_ids() {
        assert_eq!(tracks(&format!("hits.csv --device {device}")), expected, "{device}");
    }
}

#[test]
fn the_results_depend_on_neither_the_blocks_of_the_file_nor_the_cores() {
    let (sample, events) = (Sample::new(), "--events 150 --particles 15 --seed 2");
    succeed(&mut sample.run(&format!("simulate {events} -o hits.csv --truth truth.csv")));
    assert!(sample.read("hits.csv").len() > 1 << 19, "the file should have several blocks");
    let results = |input: &str, threads: &str| {
        let mut command = sample.run(&format!("reco {input} -o tracks.csv --vertices vertices.csv --json"));
        let mut summary: Value =
            serde_json::from_str(&succeed(command.env("RAYON_NUM_THREADS", threads)).0).unwrap();
        summary.as_object_mut().unwrap().retain(|key, _| !key.contains("second"));
        (summary, sample.read("tracks.csv"), sample.read("vertices.csv"))
    };
    let expected = results(events, "1");
    assert!(expected.0["tracks"].as_u64() > Some(2000), "{}", expected.0);
    assert!(results("hits.csv --truth truth.csv", "7") == expected);
}

#[test]
fn an_event_whose_combinations_explode_is_named() {
    let sample = Sample::new();
    let radii = ["2.34", "3.14", "3.92", "19.6", "24.6", "34.4", "39.3"];
    for copies in [30, 300] {
        let rows =
            radii.iter().enumerate().map(|(layer, x)| format!("41,{layer},{x},0,0,-1\n").repeat(copies));
        sample.write("crowded.csv", &(sample.read("hits.csv") + &rows.collect::<String>()));
        fail(
            &mut sample.run("reco crowded.csv"),
            "event 41: [invalid-argument] too many hits could belong together",
        );
    }
}

#[test]
fn a_stated_unit_must_be_the_one_that_is_read() {
    let sample = Sample::new();
    let with = |file: &str, names: &str, changed: &str| {
        sample.write("changed.csv", &sample.read(file).replacen(names, changed, 1))
    };
    with("hits.csv", "x,y,z", "x_cm,y/cm,z [cm]");
    assert_eq!(
        succeed(&mut sample.run("reco changed.csv -o -")).0,
        succeed(&mut sample.run("reco hits.csv -o -")).0
    );
    with("hits.csv", "x,y,z", "x,y,z_mm");
    fail(&mut sample.run("reco changed.csv"), "\"z_mm\" must be in cm");
    with("truth.csv", "pt,phi", "pt [GeV/c],phi_deg");
    fail(&mut sample.run("reco hits.csv --truth changed.csv"), "\"phi_deg\" must be in rad");
}

#[test]
fn each_rank_writes_its_own_share() {
    let sample = Sample::new();
    succeed(&mut sample.run("reco hits.csv -o all.csv"));
    let all = sample.read("all.csv");
    for (rank, events) in [("0", &["0", "2"][..]), ("1", &["1"])] {
        let variables = [("OMPI_COMM_WORLD_RANK", rank), ("OMPI_COMM_WORLD_SIZE", "2")];
        succeed(sample.run("reco hits.csv -o part.csv").envs(variables));
        let expected: Vec<_> = rows(&all).into_iter().filter(|row| events.contains(&row[0])).collect();
        assert_eq!(rows(&sample.read(&format!("part.rank{rank}.csv"))), expected);
    }
}

#[test]
fn a_closed_pipe_costs_no_named_file() {
    let sample = Sample::new();
    succeed(sample.run("simulate --events 9 --truth all.csv").stdout(closed_pipe()));
    assert_eq!(rows(&sample.read("all.csv")).len(), 9000);
    let command = "reco --events 12 --particles 50 -o - --vertices vertices.csv --report out.html";
    succeed(sample.run(command).stdout(closed_pipe()));
    assert_eq!(rows(&sample.read("vertices.csv")).len(), 12);
    assert!(sample.read("out.html").contains("12 events"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_is_known_by_any_of_its_names() {
    let sample = Sample::new();
    let path = |name: &str| sample.0.path().join(name);
    fs::create_dir(path("sub")).unwrap();
    std::os::unix::fs::symlink(".", path("here")).unwrap();
    std::os::unix::fs::symlink("new.csv", path("link.csv")).unwrap();
    for other in ["sub/../new.csv", "here/new.csv", "link.csv"] {
        fail(&mut sample.run(&format!("simulate -o new.csv --truth {other}")), "two things");
    }
    let hits = fs::File::open(path("hits.csv")).unwrap();
    fail(sample.run("reco - -o hits.csv").stdin(hits), "two things");
    fail(
        sample.run("simulate --truth new.csv").stdout(fs::File::create(path("new.csv")).unwrap()),
        "two things",
    );

    let (tracks, _) = succeed(&mut sample.run("reco hits.csv -o -"));
    for name in ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"] {
        succeed(
            sample
                .run(&format!("reco hits.csv -o {name}"))
                .stdout(fs::File::create(path("out.csv")).unwrap()),
        );
        assert_eq!(sample.read("out.csv"), tracks, "{name}");
        fail(&mut sample.run(&format!("reco hits.csv -o {name} --json")), "two things");
    }
}

#[test]
fn a_truth_that_does_not_go_with_the_hits_is_told() {
    let sample = Sample::new();
    let truth = sample.read("truth.csv");
    let reco = |change: fn(&mut Vec<&str>)| {
        let mut lines: Vec<_> = truth.lines().collect();
        change(&mut lines);
        sample.write("changed.csv", &lines.join("\n"));
        sample.run("reco hits.csv --truth changed.csv")
    };
    let by_particle = |lines: &mut Vec<&str>| lines[1..].sort_by_key(|line| line.split(',').nth(1));
    fail(&mut reco(by_particle), "changed.csv: line 5: event 0 has rows further up");
    fail(&mut reco(|lines| lines[2] = lines[1]), "line 3: event 0 already has a particle 0");
    let (_, notes) = succeed(&mut reco(|lines| lines.truncate(35)));
    assert!(
        notes.contains("lacks 2 of the particles") && notes.contains("particle 10 of event 2"),
        "{notes}"
    );
    assert_eq!(succeed(&mut reco(|_| ())).1, "");
}

#[test]
fn a_detector_with_no_extent_in_z_is_drawn() {
    let sample = Sample::new();
    let detector = include_str!("../../examples/detectors/default.toml");
    let (layers, _) = detector.split_once("[acceptance]").unwrap();
    sample.write("flat.toml", &format!("{layers}[acceptance]\nmax_eta = 0\nmax_vertex_z = 0\n"));
    succeed(&mut sample.run("reco --detector flat.toml --events 1 --particles 5 --report out.html"));
    let report = sample.read("out.html");
    assert!(report.contains("<polyline") && !report.contains("inf") && !report.contains("NaN"));
}

#[test]
fn bad_input_gets_a_message_and_leaves_the_output_alone() {
    let sample = Sample::new();
    sample.write("tracks.csv", "old");
    for (rows, message) in [
        ("0,7,2.34,0,0", "line 2: there is no layer 7"),
        ("0,0,23.4,0,0", "line 2: a hit at r = 23.4"),
        ("0.5,0,2.34,0,0", "line 2, column \"event\": \"0.5\" is not a whole number"),
        ("0,0,2.34,0,nan", "line 2, column \"z\""),
        ("0,0,2.34,0,0\n1,0,2.34,0,0\n0,0,2.34,0,0", "line 4: event 0 has rows further up"),
    ] {
        sample.write("bad.csv", &format!("event,layer,x,y,z\n{rows}\n"));
        fail(&mut sample.run("reco bad.csv -o tracks.csv"), message);
    }
    fail(&mut sample.run("reco bad.csv --truth truth.csv"), "--truth needs a column \"particle\"");
    fail(&mut sample.run("reco hits.csv -o ./hits.csv"), "is used for two things");
    fail(&mut sample.run("reco hits.csv --events 2"), "cannot be used with");
    fail(&mut sample.run("reco absent.csv -o -"), "absent.csv");
    fail(&mut sample.run("simulate --detector hits.csv"), "hits.csv: TOML parse error");
    assert_eq!(sample.read("tracks.csv"), "old");
}
