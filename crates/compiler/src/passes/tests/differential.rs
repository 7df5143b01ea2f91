//! Every form of a random kernel does what the kernel does, faults included.

use super::author::checks;
use super::random::{self, Random};
use crate::ir::{BinaryOp, Constant, Scalar, eval, walk};
use crate::passes::checks::merge;
use crate::passes::ranges::interval::Interval;
use crate::passes::{Variant, optimise, simplify};

/// `ISOKERN_TEST_PASS_SEEDS=20000` makes a longer run.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("ISOKERN_TEST_PASS_SEEDS")
        .map_or(usual, |count| count.parse().expect("a number of seeds"))
}

#[test]
fn random_kernels_keep_their_meaning() {
    let (mut faults, mut launches, mut with_fewer_checks) = (0, 0, 0);
    for seed in seeds(300) {
        let kernel = random::kernel(seed);
        let (simple, plan) = (simplify(kernel.clone()), optimise(kernel.clone()));
        walk::each(&simple.body, &mut |statement| {
            assert!(walk::address(statement).is_none_or(|it| it.known_region().is_some()), "seed {seed}");
        });
        let mut random = Random(seed);
        for round in 0..4 {
            let launch = random.launch();
            let expected = launch.run(&kernel);
            let variant = plan.variant(launch.groups, launch.block, &launch.arguments(&kernel));
            let special = plan.specialise(variant, launch.block);
            let general = (round == 0).then(|| plan.specialise(Variant::GENERAL, launch.block));
            let merged = merge(special.clone());
            for form in [&simple, plan.kernel(), &special, &merged].into_iter().chain(&general) {
                assert_eq!(
                    launch.run(form),
                    expected,
                    "seed {seed}, {launch:?}, {variant:?}\n{simple}\n{form}"
                );
            }
            faults += u32::from(expected.fault.is_some());
            launches += 1;
            with_fewer_checks += u32::from(checks(&special) < checks(plan.kernel()));
        }
    }
    assert!(faults > launches / 10 && faults < launches * 3 / 4, "{faults} of {launches} launches fault");
    assert!(with_fewer_checks > launches / 10, "{with_fewer_checks} of {launches} launches lose a check");
}

#[test]
fn an_interval_holds_every_result() {
    use BinaryOp::{Add, And, Div, Max, Min, Mul, MulHigh, Or, Rem, Shl, Shr, Sub, Xor};
    let mut random = Random(1);
    for _ in 0..50_000 {
        let ty = random.pick(&[Scalar::I8, Scalar::U8, Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64]);
        let op = random.pick(&[Add, Sub, Mul, Div, Rem, MulHigh, And, Or, Xor, Shl, Shr, Min, Max]);
        if op == MulHigh && ty.is_signed() {
            continue;
        }
        let mut member_and_range = |ty| {
            let mut three = [0; 3].map(|_| Constant::new(ty, random.number()));
            three.sort_by_key(|it| it.integer());
            (random.pick(&three), Interval::new(three[0].integer(), three[2].integer()))
        };
        let (a, b) =
            (member_and_range(ty), member_and_range(if matches!(op, Shl | Shr) { Scalar::U32 } else { ty }));
        let (result, range) = (eval::binary(op, a.0, b.0), Interval::exact(op, ty, a.1, b.1).wrap(ty));
        assert!(Interval::point(result.integer()).is_within(range), "{op:?} {a:?} {b:?} gives {range:?}");
    }
}
