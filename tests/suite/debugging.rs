//! Printing, tracing, tensors and the test attribute.

use isokern::prelude::*;
use isokern::{DeviceOptions, FaultKind};

use crate::support;

#[derive(Clone, Copy, Debug, DeviceType)]
#[repr(C)]
struct Hit {
    position: float2,
    layers: [u8; 2],
    weight: f16,
}

const HIT: Hit = Hit { position: float2(0.1, -2.0), layers: [3, 200], weight: f16::ONE };

#[device]
fn describe(i: usize, hit: Hit) {
    let (width, wide) = (6 + i, -(1_i64 << 40) - i as i64);
    println!(
        "{i} {{}} {wide:#x} {:>width$.2} {:e} {hit:?} {:?}",
        hit.position.x,
        hit.position.y as f64 / 3.0,
        (i == 1, Some(&hit.layers))
    );
}

#[kernel]
fn prints(hits: &[Hit]) {
    let i = get_global_id(0);
    describe(i, hits[0]);
    if i == 2 {
        println!("{}", dbg!(hits[0].layers[1]) + 1);
    }
}

#[device]
#[derive(Clone, Copy, Debug)]
#[allow(dead_code, reason = "only `Debug` reads it")]
struct Cells<'a> {
    id: usize,
    energies: &'a [f32],
}

#[device]
fn list(i: usize, hits: &[Hit], energies: &[f32], view: &mut View<i16>, counts: &[Atomic<u32>]) {
    let own = [i, 7, 8];
    let coerced: &[usize] = &own;
    println!("{hits:?} {:.1?} {:x?} {i} {coerced:?} {counts:?}", &energies[i..2 * i], &view[1..=i]);
    let (chosen, rows) = (if i != 1 { Some(&own[..i]) } else { None }, [&own[i..], &own[..1]]);
    println!("{chosen:?} {:?} {:?} {view:?}", &rows[..i.min(2)], Cells { id: i, energies: &energies[..i] });
    println!("{energies:?}");
}

#[kernel]
fn prints_slices(hits: &[Hit], energies: &[f32], view: &mut Global<i16>, counts: &[Atomic<u32>]) {
    let (i, mut tile) = (get_global_id(0), shared!([u8; 2]));
    tile[get_local_id(0)] = i as u8;
    barrier!();
    list(i, hits, energies, view, counts);
    if i == 3 {
        dbg!(&tile[..]);
    }
}

const VIEW: [i16; 4] = [-1, 10, 255, -300];

fn energies() -> Vec<f32> {
    (0..100_000).map(|i| i as f32 / 4.0).collect()
}

#[kernel]
fn prints_lanes(values: &[u32]) {
    let (i, tile) = (get_local_id(0), shared!([u32; 4]));
    for round in 0..2 {
        if i < 4 && i != 2 - 2 * round {
            warp_println!("value {:x}, round {round}", values[i]);
        }
    }
    if i == 1 || i == 2 {
        warp_println!("{:?}", &values[..i]);
    }
    if i == 0 {
        let chosen = if values[0] > 0 { &values[3] } else { &tile[0] };
        println!("{chosen:p} {:p} {:p}", &tile[1], &i);
    }
}

#[kernel]
fn floods() {
    println!("thread {}", get_global_id(0));
}

#[kernel]
fn floods_with_slices(values: &[u32]) {
    println!("thread {} {values:?}", get_global_id(0));
}

#[kernel]
fn traces(counter: &[Atomic<u32>]) {
    device_trace!(1, "first {}", counter[0].fetch_add(1) / 100);
    device_trace!(2, block = 1, thread = 2, "second");
}

const TRACE_LINE: u32 = line!() - 4;

/// Output is only visible from outside the process, so the tests below run this one.
#[test]
#[ignore = "the other tests run it"]
fn child() -> isokern::Result<()> {
    let Ok(program) = std::env::var("PROGRAM") else { return Ok(()) };
    let device = Device::from_env_with(&DeviceOptions::default().warp_size(7))?;
    println!("\nbegin");
    match program.as_str() {
        "host" => (0..4).for_each(|i| describe(i, HIT)),
        "prints" => prints::launch(&device, Grid::new(2, 2), &device.upload(&[HIT])?)?,
        "host slices" => (0..4).for_each(|i| {
            list(i, &[HIT; 2], &energies(), View::from_mut(&mut { VIEW }), &[Atomic::new(5), Atomic::new(6)])
        }),
        "slices" => {
            let (hits, energies) = (device.upload(&[HIT; 2])?, device.upload(&energies())?);
            let (mut view, mut counts) = (device.upload(&VIEW)?, device.upload(&[5, 6])?);
            prints_slices::launch(&device, Grid::new(2, 2), &hits, &energies, &mut view, &mut counts)?;
        }
        "lanes" => prints_lanes::launch(&device, Grid::new(1, 8), &device.upload(&[10, 11, 12, 13])?)?,
        "floods" => floods::launch(&device, Grid::covering(1 << 20))?,
        "floods with slices" => {
            floods_with_slices::launch(&device, Grid::covering(1 << 17), &device.upload(&[1, 2, 3])?)?
        }
        _ => {
            let mut counter = device.zeros(1)?;
            traces::launch(&device, Grid::new(2, 3), &mut counter)?;
            println!("evaluated {:?}", counter.to_vec()?);
        }
    }
    device.sync()?;
    println!("end");
    Ok(())
}

/// The lines that a program prints to standard output, and its standard error.
fn output(device: &str, program: &str, trace: &str) -> (Vec<String>, String) {
    let name = format!("{}::child", module_path!().split_once("::").unwrap().1);
    let mut command = crate::support::this_program();
    // With more threads, the harness would remark on a slow run among the lines.
    command.args(["--ignored", "--exact", "--nocapture", "--quiet", "--test-threads=1", &name]);
    let output = command
        .envs([("ISOKERN_DEVICE", device), ("PROGRAM", program), ("ISOKERN_TRACE", trace)])
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let lines = text.lines().skip_while(|line| *line != "begin").skip(1).take_while(|line| *line != "end");
    (lines.map(String::from).collect(), String::from_utf8(output.stderr).unwrap())
}

#[isokern::test]
fn lines_are_the_hosts_in_the_order_of_the_threads(device: &Device) {
    if !crate::support::has_f64(device) {
        return;
    }
    let mut expected = output("cpu", "host", "").0;
    expected.insert(3, "201".into());
    let (lines, errors) = output(&device.info().id, "prints", "");
    assert_eq!(lines, expected, "{errors}");
    assert!(errors.contains(file!()) && errors.contains("] hits[0].layers[1] = 200"), "{errors}");
}

#[isokern::test]
fn slices_print_as_on_the_host(device: &Device) {
    let cut = |line: String| if line.len() > 4096 { format!("{} [cut]", &line[..4090]) } else { line };
    let expected = Vec::from_iter(output("cpu", "host slices", "").0.into_iter().map(cut));
    let (lines, errors) = output(&device.info().id, "slices", "");
    assert_eq!((lines.len(), lines), (12, expected), "{errors}");
    assert!(errors.contains("] &tile[..] = [\n    2,\n    3,\n]"), "{errors}");
}

#[isokern::test]
fn a_fault_shows_the_slices_of_the_lowest_thread(device: &Device) -> isokern::Result<()> {
    #[kernel]
    fn compare(first: usize, values: &[u64]) {
        let i = get_global_id(0);
        if i >= first {
            assert_eq!(values[i..i + 3], values[..i % 5], "thread {i}");
        }
        barrier!();
    }

    let values = Vec::from_iter((0..5000).map(|i| i << 31));
    compare::launch(device, Grid::new(64, 64), 102, &device.upload(&values)?)?;
    let (left, right) = (&values[102..105], &values[..2]);
    let expected =
        format!("assertion `left == right` failed: thread 102\n  left: {left:?}\n right: {right:?}");
    assert_eq!(device.sync().unwrap_err().fault().map(|fault| &fault.message), Some(&expected));
    Ok(())
}

#[test]
fn a_warp_prints_one_line_and_references_show_their_space() {
    for device in support::devices_with(&DeviceOptions::default().warp_size(7)) {
        let Some(idle_lanes) = device.info().warp_size.checked_sub(4) else {
            support::skip("warps", format_args!("{device} has none"));
            continue;
        };
        let idle = ",_".repeat(idle_lanes as usize);
        let expected = [
            format!("value [a,b,_,d{idle}], round [0,0,_,0{idle}]"),
            "global+0xc shared+0x4 local+0x0".into(),
            format!("value [_,b,c,d{idle}], round [_,1,1,1{idle}]"),
            format!("[_,[10],[10, 11],_{idle}]"),
        ];
        let (lines, errors) = output(&device.info().id, "lanes", "");
        assert_eq!(lines, expected, "{device}: {errors}");
    }
}

#[isokern::test]
fn the_last_line_counts_those_that_were_dropped(device: &Device) {
    let (mut lines, errors) = output(&device.info().id, "floods", "");
    let last = lines.pop().expect(&errors);
    assert_eq!(last, format!("[{} more lines were dropped]", (1 << 20) - lines.len()));
    assert!(lines.iter().map(|line| line["thread ".len()..].parse::<u32>().unwrap()).is_sorted());
}

#[isokern::test]
fn a_line_with_a_slice_is_kept_or_dropped_whole(device: &Device) {
    let (mut lines, errors) = output(&device.info().id, "floods with slices", "");
    let last = lines.pop().expect(&errors);
    assert_eq!(last, format!("[{} more lines were dropped]", (1 << 17) - lines.len()));
    assert!(lines.len() > 1000 && lines.iter().all(|line| line.ends_with(" [1, 2, 3]")));
}

#[isokern::test]
fn the_environment_chooses_the_traces(device: &Device) {
    let run = |trace| output(&device.info().id, "traces", trace).0;
    let line = |offset, block, thread, text| {
        format!("[{}:{} traces, block {block}, thread {thread}] {text}", file!(), TRACE_LINE + offset)
    };
    assert_eq!(run(""), ["evaluated [0]"]);
    assert_eq!(run("2"), [line(0, 0, 0, "first 0"), line(1, 1, 2, "second"), "evaluated [1]".into()]);
    assert_eq!(
        run("1,block=all,thread=1"),
        [line(0, 0, 1, "first 0"), line(0, 1, 1, "first 0"), "evaluated [2]".into()]
    );
    assert!(output(&device.info().id, "traces", "loud").1.contains("ISOKERN_TRACE holds `loud`"));
}

#[test]
fn a_trace_that_is_off_leaves_no_source() {
    macro_rules! source {
        ($($trace:tt)*) => {{
            #[kernel]
            fn count(values: &mut Global<u32>) {
                for i in 0..values.len() {
                    $($trace)*
                    values[i] += 1;
                }
            }
            let emit = |&target| match count::kernel().emit(target) {
                Err(error) if error.reason() == isokern::Reason::BackendDisabled => None,
                source => Some(source.unwrap()),
            };
            Vec::from_iter(isokern::Target::ALL.iter().map(emit))
        }};
    }
    assert_eq!(source!(device_trace!(u32::MAX, "{}", get_global_id(0).pow(3));), source!());
}

#[isokern::test]
fn tensors_index_with_checks(device: &Device) -> isokern::Result<()> {
    #[kernel]
    fn transpose(shape: [usize; 2], input: &[u8], output: &mut Global<u8>) {
        let (row, column) = (get_group_id(0), get_local_id(0));
        let mut output = TensorView::with_strides(output, shape, [1, shape[0]]);
        output[[row, column]] = TensorView::new(input, shape)[[row, column]];
    }

    let (input, mut output) = (device.upload(&[1, 2, 3, 4, 5, 200])?, device.zeros(6)?);
    transpose::launch(device, Grid::new(2, 3), [2, 3], &input, &mut output)?;
    for shape in [[4, 2], [usize::MAX, 2]] {
        let refusal = TensorView::from_buffer(&output, shape).err().map(|error| error.reason());
        assert_eq!(refusal, Some(isokern::Reason::LengthMismatch));
    }
    assert_eq!(
        TensorView::from_buffer(&output, [3, 2])?.to_string(),
        "[\n    1   4\n    2   5\n    3 200\n]"
    );

    transpose::launch(device, Grid::new(1, 4), [2, 3], &input, &mut output)?;
    let error = device.sync().unwrap_err();
    let fault = error.fault().unwrap();
    assert_eq!((fault.kind, fault.file), (FaultKind::Panic, file!()));
    assert_eq!(fault.message, "index [0, 3] is out of bounds for a tensor of shape [2, 3]");
    Ok(())
}

#[test]
fn tensors_show_batches_channels_and_their_ends() {
    let values: Vec<i8> = (0..2000).map(|i| (i % 10) as i8).collect();
    assert_eq!(
        TensorView::new(&values, [2, 1, 2, 2]).to_string(),
        "[\n  (0, 1) (2, 3)\n]\n[\n  (4, 5) (6, 7)\n]"
    );
    let row = "    0   1   2 ...   7   8   9\n";
    assert_eq!(TensorView::new(&values, [200, 10]).to_string(), format!("[\n{0}  ...\n{0}]", row.repeat(3)));
    let short = TensorView::new(&values[..2], [3]);
    assert_eq!(
        (short.to_string().as_str(), short.get([1]), short.get([2]), short.get([3])),
        ("[\n  0 1 ?\n]", Some(&1), None, None)
    );
}

#[isokern::test]
#[should_panic(expected = "attempt to divide by zero")]
fn a_fault_that_nothing_waits_for_fails_its_test(device: &Device) {
    #[kernel]
    fn divide(divisor: u32) {
        assert!(1 / divisor > 0);
    }

    divide::launch(device, Grid::new(1, 1), 0).unwrap();
}

#[isokern::test]
#[should_panic(expected = "on another stream")]
fn so_does_one_on_a_stream_that_is_dropped(device: &Device) {
    #[kernel]
    fn fail() {
        panic!("on another stream");
    }

    fail::launch(&device.create_stream().unwrap(), Grid::new(1, 1)).unwrap();
}

#[isokern::test]
fn a_panic_while_formatting_is_a_fault(device: &Device) -> isokern::Result<()> {
    #[derive(Clone, Copy, DeviceType)]
    #[repr(C)]
    struct Unshowable(u32);

    impl std::fmt::Display for Unshowable {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("cannot show {}", self.0)
        }
    }

    #[kernel]
    fn show(way: u32, width: usize) {
        let value = Unshowable(get_local_id(0) as u32);
        match way {
            _ if value.0 == 0 => {}
            0 => println!("{value}"),
            1 => panic!("{value}"),
            _ => println!("{way:width$}"),
        }
    }

    for (way, words) in [(0, "cannot show 1"), (1, "cannot show 1"), (2, "out of range")] {
        show::launch(device, Grid::new(1, 3), way, 70_000)?;
        let error = device.sync().unwrap_err();
        assert_eq!(error.fault().map(|it| (it.kind, it.thread)), Some((FaultKind::Panic, [1, 0, 0])));
        assert!(error.message().contains(words), "{error}");
    }
    Ok(())
}
