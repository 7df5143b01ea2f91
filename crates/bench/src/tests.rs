//! The harness on work with made-up times, so that nothing here depends on the machine's speed.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use anyhow::{bail, ensure};
use isokern::Device;

use crate::{Bench, Benchmark, Implementation, OURS, Options, Report, Suite};

fn taking<S>(name: &str, microseconds: u64) -> Implementation<'static, S> {
    Implementation::self_timed(
        name,
        move |_, repeats| Ok(Duration::from_micros(microseconds) * repeats),
        |_| Ok(()),
    )
}

fn run(suite: &Suite<'_>, options: Options) -> anyhow::Result<Report> {
    suite.run(&[Device::open("cpu")?], &options.quick(true))
}

fn run_group(names: &[&str], body: impl Fn(&mut Bench<'_>) -> anyhow::Result<()>) -> Report {
    let mut suite = Suite::new();
    suite.group(names.iter().copied(), body);
    run(&suite, Options::default()).unwrap()
}

/// A full run of benchmarks with these names and our microseconds, beside a rival that takes 20.
fn report_of(times: &[(&str, u64)]) -> Report {
    let mut report = run_group(&Vec::from_iter(times.iter().map(|(name, _)| *name)), |bench| {
        for &(name, time) in times {
            bench.measure(&mut (), Benchmark::new(name).with(taking(OURS, time)).with(taking("rival", 20)));
        }
        Ok(())
    });
    report.quick = false;
    report
}

fn failures(report: &Report) -> Vec<String> {
    report
        .failures
        .iter()
        .map(|it| format!("{} {}: {}", it.benchmark, it.implementation, it.reason))
        .collect()
}

#[test]
fn a_filter_spares_the_set_up_and_must_match() {
    let set_ups = Cell::new(0);
    let mut suite = Suite::new();
    for names in [["a/one", "a/two"], ["b/one", "b/three"]] {
        let set_ups = &set_ups;
        suite.group(names, move |bench| {
            set_ups.set(set_ups.get() + 1);
            names.iter().for_each(|name| bench.measure(&mut (), Benchmark::new(*name).with(taking(OURS, 1))));
            Ok(())
        });
    }
    let report = run(&suite, Options::default().filter("three")).unwrap();
    assert_eq!((set_ups.get(), report.results.len(), &*report.results[0].benchmark), (1, 1, "b/three"));
    let error = run(&suite, Options::default().filter("one").filter("four")).unwrap_err();
    assert!(error.to_string().contains("`four`") && set_ups.get() == 1, "{error}");
}

#[test]
fn only_what_passes_its_check_is_timed_and_the_rest_goes_on() {
    let idle_runs = Cell::new(0);
    let report = run_group(&["set"], |bench| {
        let is_set = |value: &mut u32| {
            ensure!(*value == 7, "it is {value}");
            Ok(())
        };
        let set = |value: &mut u32, repeats| {
            *value = 7;
            Ok(Duration::from_millis(2) * repeats)
        };
        let idle = |_: &mut u32| {
            idle_runs.set(idle_runs.get() + 1);
            Ok(())
        };
        let spoil = |value: &mut u32| {
            *value = 0;
            Ok(())
        };
        let benchmark = Benchmark::new("set")
            .reset(spoil)
            .with(Implementation::self_timed(OURS, set, is_set))
            .with(Implementation::on_host("idle", idle, |_| Ok(()), is_set))
            .with(Implementation::on_host("wild", |_| panic!("lost"), |_| Ok(()), is_set))
            .with(Implementation::absent("away", "no compiler"));
        bench.measure(&mut 0, benchmark);
        Ok(())
    });
    assert_eq!(failures(&report), ["set idle: its check failed: it is 0", "set wild: it panicked: lost"]);
    assert_eq!((idle_runs.get(), report.results.len(), report.results[0].median_seconds), (1, 1, 0.002));
    assert!(report.to_string().contains("away on cpu (set): no compiler"));
}

#[test]
fn a_group_that_fails_takes_its_remaining_benchmarks_with_it() {
    let report = run_group(&["first", "second"], |bench| {
        bench.measure(&mut (), Benchmark::new("first").with(taking(OURS, 1)));
        bench.measure(&mut (), Benchmark::new("frist").with(taking(OURS, 1)));
        bail!("no room")
    });
    let expected = ["frist isokern: its group was not registered with this name", "second isokern: no room"];
    assert_eq!((failures(&report), report.results.len()), (expected.map(String::from).to_vec(), 1));
}

#[test]
fn rivals_take_turns_and_short_work_is_repeated() {
    let calls = RefCell::new(String::new());
    let report = run_group(&["short"], |bench| {
        let noting = |name: &'static str| {
            let calls = &calls;
            let time = move |_: &mut (), repeats| {
                calls.borrow_mut().push_str(name);
                Ok(Duration::from_micros(3) * repeats)
            };
            Implementation::self_timed(name, time, |_| Ok(()))
        };
        bench.measure(
            &mut (),
            Benchmark::new("short").operations(3).items(6, "hits").with_all(["a", "b"].map(noting)),
        );
        Ok(())
    });
    assert!(calls.borrow().contains("abbaab"), "{}", calls.borrow());
    let result = &report.results[0];
    assert!(result.repeats > 1 && (result.median_seconds / 1e-6 - 1.0).abs() < 1e-9, "{result:?}");
    assert_eq!(result.measures["hits_per_second"].round(), 2e6);
}

#[test]
fn input_is_restored_before_every_run() {
    let report = run_group(&["consume"], |bench| {
        let consume = |input: &mut Option<u8>| input.take().map(drop).ok_or(anyhow::anyhow!("it is used up"));
        let ours =
            Implementation::on_stream(OURS, &bench.device(), consume, |_| Ok(())).before_each(|input| {
                *input = Some(1);
                Ok(())
            });
        bench.measure(&mut None, Benchmark::new("consume").repeats(50).with(ours));
        Ok(())
    });
    assert_eq!((failures(&report), report.results.len()), (vec![], 1));
}

#[test]
fn the_share_is_of_the_best_pass() {
    let report = run_group(&["move"], |bench| {
        bench.measure(&mut (), Benchmark::new("move").bytes(1000).with(taking(OURS, 1)));
        Ok(())
    });
    let peak = report.devices[0].peak.as_ref().unwrap();
    assert!(peak.passes.len() == 4 && peak.passes.values().all(|&rate| rate <= peak.bytes_per_second));
    assert!((report.results[0].share_of_peak.unwrap() * peak.bytes_per_second / 1e9 - 1.0).abs() < 1e-9);
}

#[test]
fn the_table_gives_ratios_and_their_geometric_mean() {
    let table = report_of(&[("win", 5), ("loss", 40)]).to_string();
    let words = Vec::from_iter(table.split_whitespace()).join(" ");
    assert!(words.contains("win isokern 5.000 µs ± 0.0% rival 20.00 µs ± 0.0% 4.00"), "{table}");
    assert!(words.contains("cpu against rival 2 1.41 0.50 loss 4.00 win"), "{table}");
}

#[test]
fn names_stay_text() {
    let report = report_of(&[("<script>&\u{1b}[2J", 5)]);
    for markup in [report.to_html(), report.to_svg()] {
        assert!(markup.contains("&#60;script&#62;&#38; [2J") && !markup.contains("<script"));
    }
    assert!(!report.to_string().contains('\u{1b}'));
}

#[test]
fn a_regression_is_a_loss_beyond_the_noise() {
    let old = report_of(&[("a", 100), ("b", 100), ("gone", 100)]);
    let mut new = report_of(&[("a", 108), ("b", 150), ("fresh", 100)]);
    let text = old.compare(&new).unwrap().to_string();
    assert!(text.ends_with("1 regressed, 0 faster, 1 within the noise, 2 not compared\n"), "{text}");
    assert!(text.contains("gone on cpu: only in the old") && text.contains("fresh on cpu: only in the new"));
    assert!(!text.contains("Warning") && new.compare(&old).unwrap().regressions() == 0);

    new.results.iter_mut().for_each(|result| result.spread = 0.2);
    new.devices[0].name = "another".into();
    let comparison = old.compare(&new).unwrap();
    assert!(comparison.regressions() == 0 && comparison.to_string().contains("now cpu: another"));

    new.results.iter_mut().for_each(|result| result.size = Some("larger".into()));
    assert!(old.compare(&new).is_err());
    assert_eq!(old.compare(&run_group(&["a"], |_| bail!("broken"))).unwrap().regressions(), 1);
}

#[test]
fn a_report_reads_back_to_its_last_digit() {
    let mut report = report_of(&[("a", 100)]);
    for n in 1..200 {
        report.results[0].median_seconds = 1e-4 / f64::from(n);
        assert_eq!(Report::from_json(&report.to_json()).unwrap(), report);
    }
}

#[test]
fn damaged_and_newer_files_are_refused() {
    let report = report_of(&[("a", 100)]);
    let json = report.to_json();
    let edited = |edit: fn(&mut Report)| {
        let mut report = report.clone();
        edit(&mut report);
        report.to_json()
    };
    for (text, message) in [
        (String::new(), "empty"),
        (json[..json.len() - 9].into(), "cut short"),
        ("benchmark,seconds".into(), "not JSON"),
        ("[]".into(), "no format version"),
        (r#"{"version": "1"}"#.into(), "a whole number"),
        (r#"{"version": 2, "results": 0}"#.into(), "version 2"),
        (json.replace("median_seconds", "mean"), "median_seconds"),
        (edited(|it| it.results[0].median_seconds = 0.0), "median of 0"),
        (edited(|it| it.results.push(it.results[0].clone())), "twice"),
    ] {
        let error = format!("{:#}", Report::from_json(&text).unwrap_err());
        assert!(error.contains(message), "{error}");
    }
}
