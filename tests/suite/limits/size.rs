//! Long and deep kernels.

use std::thread;

use isokern::prelude::*;
use isokern::{Reason, Result, Target};

use crate::support;

/// Far less than any stage of the compiler needs for the kernels here.
fn on_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let worker = thread::Builder::new().stack_size(192 << 10);
    thread::scope(|scope| worker.spawn_scoped(scope, work).unwrap().join().unwrap())
}

/// Takes `2^depth` steps. With a closure among its arguments, each call is inlined.
#[device]
fn doubling(depth: u32, x: f32, step: &impl Fn(f32) -> f32) -> f32 {
    if depth == 0 { step(x) } else { doubling(depth - 1, doubling(depth - 1, x, step), step) }
}

#[kernel]
fn long<const DEPTH: u32>(p: &[f32], y: &mut Global<f32>) {
    y[0] = doubling(DEPTH, y[0], &|x| if x > 1.0 { x * 0.5 } else { x + p[1] });
}

#[test]
fn a_long_kernel_is_translated_on_a_small_stack() {
    for &target in Target::ALL {
        let source = on_small_stack(|| support::emit(long::kernel::<12>(), target));
        assert!(source.is_none_or(|source| source.lines().count() > 1 << 12));
    }
}

#[test]
fn an_exponential_kernel_is_refused() -> Result<()> {
    let device = Device::open("cpu")?;
    let (p, mut y) = (device.zeros(2)?, device.zeros(1)?);
    let error = on_small_stack(|| long::launch::<40>(&device, Grid::new(1, 1), &p, &mut y)).unwrap_err();
    assert!(error.reason() == Reason::UnsupportedKernel && error.message().contains("too large"), "{error}");
    Ok(())
}

#[device]
fn nested(depth: u32, x: u32, step: &impl Fn(u32) -> u32) -> u32 {
    if depth == 0 || x.is_multiple_of(1000) { x } else { nested(depth - 1, step(x), step) ^ depth }
}

#[isokern::test]
fn a_deep_kernel_is_compiled_and_freed_on_a_small_stack(device: &Device) -> Result<()> {
    #[kernel]
    fn deep(#[specialize] depth: u32, y: &mut Global<u32>) {
        let i = get_global_id(0);
        y[i] = nested(depth, i as u32, &|x| x + 1);
    }
    let ran = on_small_stack(|| {
        let device = Device::open(&device.info().id)?;
        let mut y = device.zeros(4096)?;
        deep::launch(&device, Grid::new(64, 64), 600, &mut y).and_then(|()| y.to_vec())
    });
    match ran {
        Ok(y) => assert_eq!(y, Vec::from_iter((0..4096).map(|i| nested(600, i, &|x| x + 1)))),
        // A GPU's compiler has a limit of its own.
        Err(error) => assert!(device.info().id.contains(':') && error.message().contains("nest"), "{error}"),
    }
    Ok(())
}

macro_rules! ladders {
    ($($n:literal)*) => {
        #[device]
        fn guards(x: &[u32], v: u32) -> u32 {
            $(if x[$n] == v { return $n; })*
            999
        }

        #[device]
        fn chain(x: &[u32], v: u32) -> u32 {
            $(if v < x[$n] { $n } else)* { 999 }
        }

        #[device]
        fn arms(x: &[u32], v: u32) -> u32 {
            match v {
                $($n => x[$n] + 1,)*
                _ => 999,
            }
        }
    };
}

ladders!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19
    20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39
    40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59
    60 61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79
    80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98 99
    100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117 118 119
    120 121 122 123 124 125 126 127 128 129 130 131 132 133 134 135 136 137 138 139
    140 141 142 143 144 145 146 147 148 149 150 151 152 153 154 155 156 157 158 159
    160 161 162 163 164 165 166 167 168 169 170 171 172 173 174 175 176 177 178 179
    180 181 182 183 184 185 186 187 188 189 190 191 192 193 194 195 196 197 198 199
    200 201 202 203 204 205 206 207 208 209 210 211 212 213 214 215 216 217 218 219
    220 221 222 223 224 225 226 227 228 229 230 231 232 233 234 235 236 237 238 239
    240 241 242 243 244 245 246 247 248 249 250 251 252 253 254 255 256 257 258 259
);

#[kernel]
fn climb(x: &[u32], out: &mut Global<[u32; 3]>) {
    let i = get_global_id(0);
    out[i] = [guards(x, i as u32), chain(x, i as u32), arms(x, i as u32)];
}

#[isokern::test]
fn long_chains_of_branches_give_the_hosts_result(device: &Device) -> Result<()> {
    let x = Vec::from_iter((0..260).map(|i| 2 * i));
    let mut out = device.zeros(576)?;
    climb::launch(device, Grid::new(9, 64), &device.upload(&x)?, &mut out)?;
    assert_eq!(out.to_vec()?, Vec::from_iter((0..576).map(|v| [guards(&x, v), chain(&x, v), arms(&x, v)])));
    Ok(())
}

#[test]
fn long_chains_of_branches_are_flat() {
    for source in Target::ALL.iter().filter_map(|&target| support::emit(climb::kernel(), target)) {
        let depth = source.lines().map(|line| (line.len() - line.trim_start().len()) / 2).max();
        assert!(depth < Some(48), "it nests {depth:?} deep");
    }
}

#[kernel]
fn invert<const N: usize>(a: &[Matrix<f32, N, N>], c: &mut Global<SymmetricMatrix<f32, N>>) {
    let i = get_global_id(0);
    let old = c[i];
    if let Some(inverse) = old.similarity(a[i]).inverse() {
        c[i] = inverse;
    }
}

#[test]
fn a_large_matrix_keeps_its_loops() {
    // The first two may fit in registers, so the copies of their rows unroll.
    let kernels = [invert::kernel::<12>(), invert::kernel::<16>(), invert::kernel::<32>()];
    for (kernel, most) in kernels.into_iter().zip([7000, 7000, 5000]) {
        let Some(source) = support::emit(kernel, Target::Cuda) else { return };
        assert!(source.lines().count() < most, "{} lines", source.lines().count());
    }
}

#[isokern::test]
fn the_loops_of_a_large_matrix_invert_it(device: &Device) -> Result<()> {
    let a = Matrix::<f32, 12, 12>::from_fn(|i, j| if i == j { 3.0 } else { ((i * 5 + j) % 7) as f32 / 16.0 });
    let mut c = device.upload(&[SymmetricMatrix::identity()])?;
    invert::launch(device, Grid::new(1, 1), &device.upload(&[a])?, &mut c)?;
    let inverse = c.to_vec()?[0];
    for (i, j) in (0..12).flat_map(|i| (0..12).map(move |j| (i, j))) {
        let square = |k| (0..12).map(|l| a[(i, l)] * a[(k, l)]).sum::<f32>();
        let product: f32 = (0..12).map(|k| square(k) * inverse[(k, j)]).sum();
        assert!((product - f32::from(i == j)).abs() < 1e-4, "{product} at ({i}, {j})");
    }
    Ok(())
}
