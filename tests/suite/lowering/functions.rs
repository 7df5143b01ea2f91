//! Functions that are not inlined.

use isokern::prelude::*;
use isokern::{FaultKind, Kernel, Result, Target};

use super::compiles;

const THREADS: usize = 64;

/// Checks that the kernel calls each of these functions, on every target that is built in.
fn keeps(kernel: Kernel, functions: &[&str]) {
    for source in [Target::Cuda, Target::Hip, Target::Wgsl].into_iter().filter_map(|it| kernel.emit(it).ok())
    {
        for function in functions {
            assert!(source.contains(&format!("fn_{function}_")), "`{function}` is inlined in:\n{source}");
        }
    }
    compiles(kernel);
}

#[device]
#[derive(Clone, Copy, Default)]
struct Track {
    hits: u8,
    charge: i16,
    is_good: bool,
    weight: f32,
    id: u64,
}

#[device(inline = never)]
fn update(track: &mut Track, step: i8, bonus: Option<u64>) -> (i8, Option<u64>) {
    track.hits = track.hits.wrapping_add(200);
    track.charge -= i16::from(step);
    track.is_good = !track.is_good;
    track.weight += 0.5;
    track.id = track.id.wrapping_mul(0x1_0000_0003).wrapping_add(bonus.unwrap_or(7));
    (step.wrapping_mul(-77), track.is_good.then_some(track.id))
}

#[device(inline = never)]
fn prefix_sums(values: &mut [u16]) {
    for i in 1..values.len() {
        values[i] = values[i].wrapping_add(values[i - 1]);
    }
}

#[device(inline = never)]
fn both_halves(front: &mut [u16], back: &mut [u16]) {
    prefix_sums(front);
    back[0] ^= front[front.len() - 1];
    prefix_sums(back);
}

#[device(inline = never)]
fn reversed(values: [u16; 300]) -> [u16; 300] {
    std::array::from_fn(|i| values[299 - i])
}

#[device]
struct Cursor<'a> {
    words: &'a [u32],
    fallback: Option<&'a [u32]>,
    at: usize,
}

#[device]
impl Cursor<'_> {
    #[inline(never)]
    fn take(&mut self) -> u32 {
        self.at += 1;
        self.words.get(self.at).copied().unwrap_or_else(|| self.fallback.map_or(99, |other| other[0]))
    }

    /// It changes a reference, and so is inlined.
    #[inline(never)]
    fn skip(&mut self) {
        self.words = &self.words[1..];
    }
}

#[device(inline = never)]
fn ends(words: &[u32]) -> u32 {
    words[0] * 1000 + words[words.len() - 1]
}

const TABLE: [u32; 3] = [5, 6, 7];

#[device]
fn mixture(i: usize, a: &[u32], b: &[u32]) -> [u32; 8] {
    let mut track = Track { id: i as u64, ..Track::default() };
    let (step, bonus) = update(&mut track, i as i8 - 9, None);
    let (step, bonus) = update(&mut track, step, bonus);

    let mut values: [u16; 300] = std::array::from_fn(|k| (k * i) as u16);
    let (front, back) = values.split_at_mut(1 + i);
    both_halves(front, back);
    let values = reversed(values);

    let mut cursor = Cursor { words: a, fallback: None, at: i % 4 };
    let first = cursor.take() + cursor.take();
    cursor.skip();
    let mut other = Cursor { words: b, fallback: i.is_multiple_of(2).then_some(a), at: i % 3 };
    let local = [i as u32, 2];
    let chosen: &[u32] = match i % 4 {
        0 => a,
        1 => &b[1..],
        2 => &TABLE,
        _ => &local,
    };
    [
        u32::from(track.hits) + track.weight as u32 + u32::from(bonus.is_some()),
        (i32::from(track.charge) * i32::from(step)) as u32,
        (track.id >> 32) as u32 ^ track.id as u32,
        u32::from(values[i]),
        first + cursor.take(),
        other.take() + other.take(),
        ends(chosen),
        ends(a) + ends(b),
    ]
}

#[isokern::test]
fn arguments_and_results_of_every_shape_get_through(device: &Device) -> Result<()> {
    #[kernel]
    fn mix(a: &[u32], b: &[u32], out: &mut Global<[u32; 8]>) {
        let i = get_global_id(0);
        out[i] = mixture(i, a, b);
    }

    let (a, b) = ([11, 12, 13, 14, 15], [21, 22, 23]);
    let mut out = device.zeros(THREADS)?;
    mix::launch(device, Grid::new(2, THREADS / 2), &device.upload(&a)?, &device.upload(&b)?, &mut out)?;
    assert_eq!(out.to_vec()?, Vec::from_iter((0..THREADS).map(|i| mixture(i, &a, &b))));
    if device.info().id == "cpu" {
        keeps(mix::kernel(), &["update", "prefix_sums", "both_halves", "reversed", "take", "ends"]);
    }
    // Standard WGSL forbids the use of a second pointer to the array that both halves lie in.
    if let Some(source) = crate::support::emit(mix::kernel(), Target::Wgsl) {
        let function = source.split("\nfn ").find(|it| it.starts_with("fn_both_halves")).unwrap();
        let pointers = function.lines().filter_map(|line| Some(line.trim().split_once(": ptr<")?.0));
        let is_used = pointers.map(|name| function.contains(&format!("(*{name})")));
        assert_eq!(Vec::from_iter(is_used), [true, false], "{function}");
    }
    Ok(())
}

#[isokern::test]
fn a_function_writes_buffers_and_shared_memory_and_uses_atomics(device: &Device) -> Result<()> {
    #[device(inline = never)]
    fn publish(
        tile: &mut Shared<[u32; THREADS]>,
        bytes: &mut Global<u8>,
        counts: &[Atomic<i32>],
        scale: &u32,
    ) {
        let (thread, i) = (get_local_id(0), get_global_id(0));
        tile[thread] = i as u32 * scale;
        bytes[i] = i as u8;
        counts[0].fetch_add(1);
        counts[1].fetch_min(-(i as i32));
    }

    #[kernel]
    fn exchange(bytes: &mut Global<u8>, out: &mut Global<u32>, counts: &[Atomic<i32>], scale: &u32) {
        let (mut first, mut second) = (shared!([u32; THREADS]), shared!([u32; THREADS]));
        publish(&mut first, bytes, counts, scale);
        publish(&mut second, bytes, counts, &7);
        barrier!();
        let (other, i) = (get_local_id(0) ^ 33, get_global_id(0));
        out[i] = first[other] + second[other] + u32::from(bytes[i ^ 33]);
    }

    let (mut bytes, mut out) = (device.zeros(2 * THREADS)?, device.zeros(2 * THREADS)?);
    let mut counts = device.zeros::<i32>(2)?;
    exchange::launch(device, Grid::new(2, THREADS), &mut bytes, &mut out, &mut counts, &3)?;
    assert_eq!(out.to_vec()?, Vec::from_iter((0..128).map(|i| (i ^ 33) * 11)));
    assert_eq!(counts.to_vec()?, [256, -127]);
    if device.info().id == "cpu" {
        keeps(exchange::kernel(), &["publish"]);
    }
    Ok(())
}

#[isokern::test]
fn a_fault_in_a_function_has_its_own_line_and_ends_the_thread(device: &Device) -> Result<()> {
    const LINE: u32 = line!() + 3;
    #[device(inline = never)]
    fn fetch(values: &[u32], i: usize, limit: f32) -> u32 {
        assert!((i as f32) < limit, "{i} is past {limit} in {:?}", &values[..2]);
        values[i]
    }

    #[device(inline = never)]
    fn visit(values: &[u32], progress: &mut Global<u32>, limit: f32) {
        let i = get_global_id(0);
        progress[i] = 1;
        for _ in 0..2 {
            progress[i] += fetch(values, i, limit);
        }
    }

    #[kernel]
    fn faulty(values: &[u32], progress: &mut Global<u32>, limit: f32) {
        visit(values, progress, limit);
        barrier!();
        progress[get_global_id(0)] += 100;
    }

    let cases = [
        (50.0, FaultKind::OutOfBounds, "index 6 is out of bounds for `values`, whose length is 6", LINE + 1),
        (5.5, FaultKind::Panic, "6 is past 5.5 in [5, 5]", LINE),
    ];
    for (limit, kind, message, line) in cases {
        let mut progress = device.zeros(12)?;
        faulty::launch(device, Grid::new(3, 4), &device.upload(&[5; 6])?, &mut progress, limit)?;
        let error = device.sync().unwrap_err();
        let fault = error.fault().unwrap();
        assert_eq!((fault.kind, fault.message.as_str(), fault.line), (kind, message, line));
        assert_eq!((fault.block, fault.thread), ([1, 0, 0], [2, 0, 0]));
        assert_eq!(progress.to_vec()?[..8], [111, 111, 111, 111, 111, 111, 1, 1]);
    }
    if device.info().id == "cpu" {
        keeps(faulty::kernel(), &["fetch", "visit"]);
    }
    Ok(())
}

#[isokern::test]
fn a_signed_byte_is_extended_right_in_a_function(device: &Device) -> Result<()> {
    #[device(inline = never)]
    fn residue(byte: i8) -> u32 {
        u32::from(byte as u16) % 9
    }

    #[kernel]
    fn residues(out: &mut Global<u32>) {
        out[get_global_id(0)] = residue(get_global_id(0) as i8);
    }

    let mut out = device.zeros(256)?;
    residues::launch(device, Grid::covering(256), &mut out)?;
    assert_eq!(out.to_vec()?, Vec::from_iter((0..=255_u8).map(|i| residue(i as i8))));
    Ok(())
}

#[isokern::test]
fn a_check_in_a_function_is_left_out_only_of_launches_that_prove_it(device: &Device) -> Result<()> {
    #[device(inline = never)]
    fn third(values: &[u32]) -> u32 {
        values[2]
    }

    #[kernel]
    fn pick(values: &[u32], out: &mut Global<u32>) {
        out[0] = third(values) + third(values);
    }

    assert!(!pick::kernel().emit_ir()?.contains("check"));
    let mut out = device.zeros(1)?;
    pick::launch(device, Grid::new(1, 1), &device.upload(&[1, 2, 3])?, &mut out)?;
    assert_eq!(out.to_vec()?, [6]);
    pick::launch(device, Grid::new(1, 1), &device.upload(&[1, 2])?, &mut out)?;
    assert_eq!(device.sync().unwrap_err().fault().unwrap().kind, FaultKind::OutOfBounds);
    Ok(())
}

#[test]
fn check_sees_a_race_in_a_function() -> Result<()> {
    #[device(inline = never)]
    fn claim(out: &mut Global<u32>) {
        out[get_global_id(0) / 2] = get_global_id(0) as u32;
    }

    #[kernel]
    fn racy(out: &mut Global<u32>) {
        claim(out);
    }

    let device = Device::open("check")?;
    racy::launch(&device, Grid::new(1, 4), &mut device.zeros(2)?)?;
    assert_eq!(device.sync().unwrap_err().fault().unwrap().kind, FaultKind::DataRace);
    Ok(())
}

/// Each level calls the next twice. Without its branch, an optimised build takes every call for hot, and LLVM inlines the
/// whole tree into the loop over threads until memory runs out.
macro_rules! tree {
    ($leaf:ident) => {
        #[device]
        fn $leaf(x: u32, steps: &[u32]) -> u32 {
            if x % 3 == 0 { x / 3 } else { x.wrapping_mul(5) ^ steps[1] }
        }
    };
    ($level:ident $next:ident $($rest:ident)*) => {
        #[device]
        fn $level(x: u32, steps: &[u32]) -> u32 {
            if x == 0 { 0 } else { $next($next(x, steps), steps) }
        }
        tree!($next $($rest)*);
    };
}

tree!(l0 l1 l2 l3 l4 l5 l6 l7 l8 l9 l10 l11 l12 l13 l14 l15 l16 l17 l18 l19 l20 l21 l22 l23 l24);

#[test]
fn source_grows_with_the_program_and_not_with_its_call_tree() {
    #[kernel]
    fn deep(steps: &[u32], out: &mut Global<u32>) {
        out[0] = l0(out[0], steps);
    }

    #[kernel]
    fn shallow(steps: &[u32], out: &mut Global<u32>) {
        out[0] = l19(out[0], steps);
    }

    for target in [Target::Cuda, Target::Hip, Target::Wgsl] {
        let Ok(inlined) = shallow::kernel().emit(target) else { continue };
        assert!(!inlined.contains("fn_l"), "a kernel of ordinary size is inlined whole");
        assert!(deep::kernel().emit(target).unwrap().len() < 200_000);
    }
    compiles(deep::kernel());
}

#[test]
fn a_kernel_past_the_budget_gives_the_hosts_answer() -> Result<()> {
    #[device(inline = always)]
    fn twice(x: u32, steps: &[u32]) -> u32 {
        l13(l13(x, steps), steps)
    }

    #[kernel]
    fn large(steps: &[u32], out: &mut Global<u32>) {
        let element = &mut out[get_global_id(0)];
        *element = twice(*element, steps);
    }

    let (steps, start) = ([0, 0x5bd1_e995], Vec::from_iter(0..8));
    // A Vulkan driver inlines everything, and takes long over it.
    for device in crate::support::devices().into_iter().filter(|it| !it.info().id.starts_with("wgpu")) {
        let mut out = device.upload(&start)?;
        large::launch(&device, Grid::new(2, 4), &device.upload(&steps)?, &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter(start.iter().map(|&x| twice(x, &steps))), "{device}");
    }
    if let Ok(source) = large::kernel().emit(Target::Cuda) {
        assert!(source.contains("fn_l") && !source.contains("fn_twice"));
    }
    Ok(())
}
