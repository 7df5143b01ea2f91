//! The closures in a chain of iterators run as often, and in the same order, as std runs them.
//!
//! std does not promise much of this, and its specialisations change. A new toolchain that fails here needs the same
//! change in the compiler's `front/sequence`.

use isokern::Reason;
use isokern::prelude::*;

use crate::support::devices;

const NUMBERS: [u32; 5] = [11, 12, 13, 14, 15];
const CASES: usize = 1024;

/// Something to log.
#[device]
pub trait Word: Copy {
    fn word(self) -> u32;
}

#[device]
impl Word for u32 {
    fn word(self) -> u32 {
        self
    }
}

#[device]
impl Word for u16 {
    fn word(self) -> u32 {
        self as u32
    }
}

#[device]
impl Word for usize {
    fn word(self) -> u32 {
        self as u32
    }
}

#[device]
impl Word for &u32 {
    fn word(self) -> u32 {
        *self
    }
}

#[device]
impl<A: Word, B: Word> Word for (A, B) {
    fn word(self) -> u32 {
        self.0.word().wrapping_mul(17).wrapping_add(self.1.word())
    }
}

/// What a chain is made of, and where it logs its calls.
#[device]
#[derive(Clone, Copy)]
pub struct Case<'a> {
    log: &'a Atomic<u32>,
    pub view: &'a View<u32>,
    /// Two lengths, then the arguments of `skip`, `take` and `step_by`.
    pub n: usize,
    pub m: usize,
    pub s: usize,
    pub t: usize,
    pub step: usize,
    consumer: u32,
}

#[device]
impl<'a> Case<'a> {
    fn new(number: usize, log: &'a Atomic<u32>, view: &'a View<u32>) -> Self {
        let bits = (number as u32).wrapping_mul(0x9E37_79B9) >> 8;
        let [n, m, s, t, step] = [bits % 6, bits / 6 % 6, bits / 36 % 4, bits / 144 % 5, bits / 720 % 3 + 1];
        let (n, m, s, t, step) = (n as usize, m as usize, s as usize, t as usize, step as usize);
        Self { log, view, n, m, s, t, step, consumer: number as u32 % 6 }
    }

    pub fn note(self, closure: u32, item: impl Word) -> u32 {
        let entry = item.word().wrapping_mul(8).wrapping_add(closure);
        self.log.store(self.log.load().wrapping_mul(1_000_003).wrapping_add(entry));
        entry
    }

    /// One consumer for each way in which std drives an iterator.
    pub fn consume<T: Word>(self, mut items: impl Iterator<Item = T>) -> u32 {
        match self.consumer {
            0 => {
                for item in items {
                    if self.note(7, item).is_multiple_of(5) {
                        break;
                    }
                }
                0
            }
            1 => items.fold(0, |total, item| total ^ self.note(7, item)),
            2 => items.any(|item| self.note(7, item).is_multiple_of(5)) as u32,
            3 => items
                .reduce(|a, b| if self.note(7, b).is_multiple_of(3) { a } else { b })
                .map_or(0, |it| it.word()),
            4 => items.count() as u32,
            _ => items
                .filter(|item| self.note(7, *item).is_multiple_of(3))
                .max_by_key(|it| it.word())
                .map_or(0, |it| it.word()),
        }
    }
}

#[device]
pub trait Chain {
    fn run(case: Case<'_>) -> u32;
}

#[kernel]
fn run_cases<C: Chain>(logs: &[Atomic<u32>], view: &mut Global<u32>, results: &mut Global<u32>) {
    let i = get_global_id(0);
    results[i] = C::run(Case::new(i, &logs[i], view));
}

/// Whether each device runs the chain. One that does gives the host's results and logs.
pub fn is_accepted<C: Chain>(devices: &[Device], text: &str) -> bool {
    let mut numbers = NUMBERS;
    let expected = Vec::from_iter((0..CASES).map(|i| {
        let log = Atomic::new(0);
        (C::run(Case::new(i, &log, Global::from_mut(&mut numbers))), log.load())
    }));
    devices.iter().all(|device| {
        let (mut logs, mut results) = (device.zeros(CASES).unwrap(), device.zeros(CASES).unwrap());
        let mut view = device.upload(&NUMBERS).unwrap();
        if let Err(error) =
            run_cases::launch::<C>(device, Grid::new(CASES / 64, 64), &mut logs, &mut view, &mut results)
        {
            assert!(
                error.reason() == Reason::UnsupportedKernel && error.message().contains("has an effect"),
                "{error}"
            );
            return false;
        }
        let actual = results.to_vec().unwrap().into_iter().zip(logs.to_vec().unwrap());
        for (i, (actual, expected)) in actual.zip(&expected).enumerate() {
            let log = Atomic::new(0);
            let Case { n, m, s, t, step, consumer, .. } = Case::new(i, &log, Global::from_mut(&mut numbers));
            assert_eq!(
                actual, *expected,
                "{device}: {text} with n {n}, m {m}, s {s}, t {t}, step {step}, consumer {consumer}"
            );
        }
        true
    })
}

/// Gives `is_accepted` for each chain, with its text.
macro_rules! chains {
    ($devices:expr, |$c:ident| $($chain:expr;)*) => {[$({
        struct This;

        #[device]
        #[allow(clippy::all, reason = "the chains are odd on purpose")]
        impl Chain for This {
            fn run($c: Case<'_>) -> u32 {
                $c.consume($chain)
            }
        }

        (is_accepted::<This>($devices, stringify!($chain)), stringify!($chain))
    }),*]};
}

fn assert_all_accepted<const N: usize>(verdicts: [(bool, &str); N]) {
    verdicts.into_iter().for_each(|(is_accepted, text)| assert!(is_accepted, "{text} is refused"));
}

#[test]
fn items_that_are_passed_over_are_mapped() {
    let devices = devices();
    assert_all_accepted(chains! { &devices, |c|
        (0..c.n).map(|i| c.note(1, i)).skip(c.s);
        (0..c.n).map(|i| c.note(1, i)).step_by(c.step);
        (0..c.n).map(|i| c.note(1, i)).skip(c.s).step_by(c.step).take(c.t);
        (0..c.n).map(|i| c.note(1, i)).step_by(c.step).map(|i| c.note(2, i)).skip(c.s);
        (0..c.n).map(|i| c.note(1, i)).skip(c.s).take(c.t);
        (0..=c.n as u16).map(|i| c.note(1, i)).skip(c.s).take(c.t);
        NUMBERS[..c.n].chunks(2).map(|it| c.note(1, it[0])).enumerate().skip(c.s);
    });
}

#[test]
fn zip_takes_what_std_takes() {
    let devices = devices();
    assert_all_accepted(chains! { &devices, |c|
        (0..c.n).map(|i| c.note(1, i)).zip(NUMBERS[..c.m].iter().map(|i| c.note(2, i)));
        (0..c.n).map(|i| c.note(1, i)).zip(0..=c.m as u16);
        (0..c.n).map(|i| c.note(1, i)).zip(c.view[..c.m].iter());
        NUMBERS.into_iter().map(|i| c.note(1, i)).skip(c.s).zip(0..c.m);
        (0..c.n).rev().zip((0..c.m).map(|i| c.note(2, i)).step_by(c.step));
        (0..c.n).map(|i| c.note(1, i)).skip(c.s).zip(0..c.m).take(c.t);
    });
}

#[test]
fn the_back_is_trimmed_as_in_std() {
    let devices = devices();
    assert_all_accepted(chains! { &devices, |c|
        (0..c.n).map(|i| c.note(1, i)).take(c.t).rev();
        (0..c.n).map(|i| c.note(1, i)).take(c.t).rev().skip(c.s);
        (0..c.n).map(|i| c.note(1, i)).take(c.t).rev().step_by(c.step);
        (0..c.n).map(|i| c.note(1, i)).take(c.t).step_by(c.step).rev();
        (0..c.n).map(|i| c.note(1, i)).skip(c.s).zip((0..c.m).map(|i| c.note(2, i))).rev();
        (0..c.n).map(|i| c.note(1, i)).rev().zip((0..c.m).map(|i| c.note(2, i))).take(c.t).rev();
    });
}

#[test]
fn only_a_closure_with_an_effect_is_refused_where_std_is_too_odd() {
    let devices = devices();
    let verdicts = chains! { &devices, |c|
        (0..c.n).map(|i| c.note(1, i)).zip(0..=c.m as u16).step_by(c.step).skip(c.s);
        (0..c.n).map(|i| NUMBERS[i]).zip(0..=c.m as u16).step_by(c.step).skip(c.s);
        (0..c.n).map(|i| i * 3).zip(0..=c.m as u16).step_by(c.step).skip(c.s);
    };
    assert_eq!(verdicts.map(|(is_accepted, _)| is_accepted), [false, false, true]);
}

same_as_host! {
    fn a_chain_burns_in_and_thins(x: i32) -> [u32; 2] {
        let (mut state, mut place, n) = (x as u32, 0.0_f32, x.unsigned_abs() as usize + 101);
        let next = |_| {
            state = state.wrapping_mul(1664525).wrapping_add(1013904223);
            state >> 24
        };
        let thinned = (0..n).map(next).skip(100).step_by(10).sum();
        let last: f32 = (0..n).map(|_| { place += 1.0; place }).skip(n - 1).sum();
        [thinned, last as u32]
    }

    fn a_move_closure_keeps_count_of_what_is_passed_over(x: i32) -> i32 {
        let mut calls = x;
        (0..9).map(move |_| { calls += 1; calls }).step_by(4).last().unwrap()
    }
}

#[isokern::test]
fn a_pure_closure_is_not_run_for_what_is_passed_over(device: &Device) -> isokern::Result<()> {
    #[kernel]
    fn far(out: &mut Global<u64>) {
        out[0] = (0..u64::MAX).map(|i| i / 3).skip(3 << 40).take(1).sum();
    }

    // `cpu` runs std's own `skip`.
    if device.info().backend != isokern::Backend::Cpu {
        let mut out = device.zeros(1)?;
        far::launch(device, Grid::new(1, 1), &mut out)?;
        assert_eq!(out.to_vec()?, [1 << 40]);
    }
    Ok(())
}
