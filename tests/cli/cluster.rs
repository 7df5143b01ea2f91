//! How `isokern cluster` treats its flags, its input and its output.

use std::fs::{self, File};
use std::process::Command;

use isokern_kernels::cluster::MAX_POINTS;
use tempfile::TempDir;

use crate::{closed_pipe, fail, isokern, succeed};

const INPUT: &str = "Y;X;note\n0;9;a\n0;0,1;b\n0;0,5;c\n0;1e30;d\n0,33333334;9;e\n";
const OUTPUT: &str = "x0,x1,weight,cluster_ids,is_seed\n9.0,0.0,1.0,1,0\n0.1,0.0,1.0,0,0\n0.5,0.0,1.0,0,1\n\
                      1e30,0.0,1.0,-1,0\n9.0,0.33333334,1.0,1,1\n";

/// A scratch folder that holds `in.csv`.
struct Folder(TempDir);

impl Folder {
    fn with(input: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("in.csv"), input).unwrap();
        Self(folder)
    }

    fn cluster(&self, arguments: &str) -> Command {
        let mut command = isokern(&format!("cluster --dc 1 --rhoc 1.5 --dm 1 {arguments}"));
        command.current_dir(&self.0);
        command
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

#[test]
fn labels_go_to_standard_output_and_the_summary_to_standard_error() {
    let folder = Folder::with(INPUT);
    let (output, notes) = succeed(&mut folder.cluster("in.csv"));
    assert_eq!(output, OUTPUT);
    assert!(notes.contains("5 points, 2 clusters, 1 outlier on cpu"), "{notes}");
    assert!(notes.contains(r#"coordinates: "X", "Y"; weight: 1; ignored: "note""#), "{notes}");
    assert_eq!(succeed(folder.cluster("-").stdin(File::open(folder.path("in.csv")).unwrap())).0, OUTPUT);
}

#[test]
fn the_output_may_replace_the_input_and_reads_back_the_same() {
    let folder = Folder::with(INPUT);
    for _ in 0..2 {
        assert_eq!(succeed(&mut folder.cluster("in.csv -o in.csv")).0, "");
        assert_eq!(folder.read("in.csv"), OUTPUT);
    }
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 1);
}

#[test]
fn a_header_alone_gives_a_header() {
    let output = succeed(&mut Folder::with("x,y,z\n").cluster("in.csv")).0;
    assert_eq!(output, "x0,x1,x2,weight,cluster_ids,is_seed\n");
}

#[test]
fn a_flag_settles_an_ambiguous_comma() {
    let folder = Folder::with("x\tweight\n1,250\t2\n");
    fail(&mut folder.cluster("in.csv"), "--decimal-comma");
    assert!(succeed(&mut folder.cluster("in.csv --decimal-comma")).0.ends_with("\n1.25,2.0,0,1\n"));
}

#[test]
fn only_a_skipped_title_gets_a_warning() {
    let (_, notes) = succeed(&mut Folder::with("Run 7\nby night\nx,y\n1,2\n").cluster("in.csv"));
    assert!(notes.contains("in.csv: lines 1 to 2 are skipped"), "{notes}");
    for input in [INPUT, "x\n16000000\n16000001\n", "x,note\n1,\"two\nlines\"\n"] {
        let (_, notes) = succeed(&mut Folder::with(input).cluster("in.csv"));
        assert!(!notes.contains("warning"), "{notes}");
    }
}

/// A column of the output.
fn column(output: &str, from_end: usize) -> Vec<&str> {
    output.lines().skip(1).map(|line| line.rsplit(',').nth(from_end).unwrap()).collect()
}

#[test]
fn points_far_from_zero_are_told_apart_and_written_back_as_they_were() {
    for origin in [1.7e9, -1.7e9, 4e14, 33_554_432.0] {
        let places = [0.0, 0.5, 1.0, 30.0, 30.5, 31.0].map(|x: f64| format!("{:?}", origin + x));
        // A stray point, however far out, has no neighbour to be confused with.
        let rows: String = places.iter().map(|y| format!("0.1,{y}\n")).collect();
        let folder = Folder::with(&format!("x,y\n{rows}0.1,1e30\n"));
        let (output, notes) = succeed(&mut folder.cluster("in.csv"));
        assert_eq!(column(&output, 1), ["0", "0", "0", "1", "1", "1", "-1"], "{origin}");
        assert_eq!(
            (&column(&output, 3)[..6], column(&output, 4)[0]),
            (&places.each_ref().map(String::as_str)[..], "0.1")
        );
        assert!(!notes.contains("warning"), "{notes}");
        assert_eq!(succeed(&mut Folder::with(&output).cluster("in.csv")).0, output);
    }
}

#[test]
fn a_radius_that_cannot_be_resolved_is_refused() {
    let apart = Folder::with("x\n0\n0.5\n1\n1700000000.5\n1700000003\n");
    fail(&mut apart.cluster("in.csv"), "in.csv: line 5: f32 cannot resolve a radius of 1.0");
    let nanoseconds = Folder::with("x\n1700000000000000001\n1700000000000000020\n");
    fail(&mut nanoseconds.cluster("in.csv"), "more digits than an f64 keeps");
}

#[test]
fn the_nearest_point_and_the_densest_are_found_at_any_scale() {
    // The light point is nearer to the later of the two heavy ones.
    for (length, weight) in [(0, 0), (25, 0), (-25, 0), (0, 38), (0, -42)] {
        let rows = format!(
            "0e{length},3e{weight}\n7e{length},3e{weight}\n4e{length},1e{weight}\n7.5e{length},2e{weight}\n"
        );
        let folder = Folder::with(&format!("x,weight\n{rows}"));
        let mut command = isokern(&format!("cluster --dc 1e{length} --rhoc 2e{weight} --dm 5e{length}"));
        let (output, _) = succeed(command.arg(folder.path("in.csv")));
        assert_eq!(column(&output, 1), ["0", "1", "1", "1"], "1e{length}, 1e{weight}");
        assert_eq!(column(&output, 0), ["1", "1", "0", "0"], "1e{length}, 1e{weight}");
    }
}

#[test]
fn a_coordinate_may_carry_its_unit_and_a_total_is_no_point() {
    for name in ["z_cm", "z/cm", "Z in cm"] {
        let folder = Folder::with(&format!("x,y,{name}\n0,0,0\n0.5,0,0\n0,0,50\n0.5,0,50\n"));
        assert_eq!(column(&succeed(&mut folder.cluster("in.csv")).0, 1), ["0", "0", "1", "1"], "{name}");
    }
    let folder = Folder::with("name,x,y\na,0,0\nb,0.5,0\nTotal,0.5,0\n");
    fail(&mut folder.cluster("in.csv"), "in.csv: line 4: \"Total\" marks this row as a summary");
}

#[test]
fn a_long_file_keeps_its_order() {
    let places = Vec::from_iter((0..100_000).map(|row| format!("{}.0", row * 7919 % 100_003 * 4)));
    let (output, _) = succeed(&mut Folder::with(&places.join("\n")).cluster("in.csv"));
    assert!(column(&output, 3) == places);
}

#[test]
fn a_failure_names_its_cause_and_leaves_the_output_alone() {
    let folder = Folder::with("x,y\n1,2\n3,NaN\n");
    fs::write(folder.path("out.csv"), "old").unwrap();
    fs::write(folder.path("good.csv"), INPUT).unwrap();
    fail(&mut folder.cluster("in.csv -o out.csv"), "in.csv: line 3, column \"y\"");
    fail(&mut folder.cluster("missing.csv -o out.csv"), "missing.csv");
    fail(&mut folder.cluster("good.csv -o out.csv --device abacus"), "abacus");
    fail(&mut folder.cluster("good.csv -o missing/out.csv"), "cannot write missing/out.csv");
    fail(&mut folder.cluster("good.csv -o ."), "it is a folder");
    assert_eq!(folder.read("out.csv"), "old");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 3);
}

#[test]
fn a_bad_number_names_its_flag() {
    for radius in ["0", "-1", "-1e-3", "nan", "inf", "1e-50", "wide"] {
        fail(&mut isokern(&format!("cluster in.csv --dc {radius} --rhoc 1 --dm 1")), "for '--dc");
        fail(&mut isokern(&format!("cluster in.csv --dc 1 --rhoc 1 --dm {radius}")), "for '--dm");
    }
    fail(&mut isokern("cluster in.csv --dc 1 --rhoc nan --dm 1"), "for '--rhoc");
}

#[test]
fn too_many_points_are_refused_before_any_is_parsed() {
    let folder = Folder::with(&format!("x\nbad\n{}", "1\n".repeat(MAX_POINTS + 1)));
    fail(&mut folder.cluster("in.csv"), &format!("limit of {MAX_POINTS}"));
    assert!(succeed(&mut isokern("cluster --help")).0.replace(',', "").contains(&MAX_POINTS.to_string()));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::with(&(0..10_000).map(|x| format!("{x}\n")).collect::<String>());
    let (_, notes) = succeed(folder.cluster("in.csv").stdout(closed_pipe()));
    assert!(!notes.contains("error"), "{notes}");
}

#[test]
#[cfg(target_os = "linux")]
fn links_permissions_and_devices_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::with(INPUT);
    symlink("real.csv", folder.path("link.csv")).unwrap();
    succeed(&mut folder.cluster("in.csv -o link.csv"));
    fs::set_permissions(folder.path("real.csv"), fs::Permissions::from_mode(0o640)).unwrap();
    succeed(&mut folder.cluster("in.csv -o link.csv"));
    assert!(folder.path("link.csv").is_symlink());
    assert_eq!(folder.read("real.csv"), OUTPUT);
    assert_eq!(fs::metadata(folder.path("real.csv")).unwrap().permissions().mode() & 0o777, 0o640);

    assert_eq!(succeed(&mut folder.cluster("in.csv -o /dev/stdout")).0, OUTPUT);
    let log = File::options().append(true).open(folder.path("real.csv")).unwrap();
    succeed(folder.cluster("in.csv -o /dev/stdout").stdout(log));
    assert_eq!(folder.read("real.csv"), OUTPUT.repeat(2));
    fail(&mut folder.cluster("in.csv -o /dev/full"), "cannot write /dev/full");
}
