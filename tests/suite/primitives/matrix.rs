use isokern::prelude::*;
use isokern::{FaultKind, Real, Result};

use super::seeded;
use crate::support::devices;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Case<T> {
    covariance: SymmetricMatrix<T, 5>,
    map: Matrix<T, 3, 5>,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Answer<T> {
    product: Matrix<T, 3, 3>,
    similar: [T; 6],
    inverse: SymmetricMatrix<T, 5>,
    lower: Matrix<T, 5, 5>,
    refuses_indefinite: bool,
}

#[device]
fn solve<T: Real>(case: Case<T>) -> Answer<T> {
    let Case { covariance, map } = case;
    let mut indefinite = covariance;
    indefinite[(1, 4)] = covariance[(1, 1)] + covariance[(4, 4)];
    let mut product = map * covariance * map.transpose();
    product += product;
    Answer {
        product: product - product * (T::ONE / (T::ONE + T::ONE)),
        similar: covariance.similarity(map).to_packed(),
        inverse: covariance.inverse().unwrap(),
        lower: covariance.cholesky().unwrap(),
        refuses_indefinite: indefinite.inverse().is_none() && indefinite.cholesky().is_none(),
    }
}

#[kernel(math = strict)]
fn solve_all<T: Real>(cases: &[Case<T>], answers: &mut Global<Answer<T>>) {
    answers[get_global_id(0)] = solve(cases[get_global_id(0)]);
}

fn cases<T: Real + From<f32>>() -> Vec<Case<T>> {
    seeded(1, 16, |random| {
        let mut row = |_| [0; 5].map(|_| T::from(random.normal()));
        let covariance = SymmetricMatrix::identity().similarity(Matrix::new([0; 5].map(&mut row)));
        Case { covariance: covariance + SymmetricMatrix::identity(), map: Matrix::new([0; 3].map(row)) }
    })
}

#[test]
fn the_algebra_meets_its_definitions() {
    let close = |a: f64, b: f64| assert!((a - b).abs() < 1e-11, "{a} is not {b}");
    let pairs = |n: usize| (0..n * n).map(move |i| (i / n, i % n));
    for case in cases::<f64>() {
        let (Case { covariance, map }, answer) = (case, solve(case));
        for (i, j) in pairs(3) {
            let expected = pairs(5).map(|(k, l)| map[(i, k)] * covariance[(k, l)] * map[(j, l)]).sum();
            close(answer.product[(i, j)], expected);
            close(SymmetricMatrix::<_, 3>::from_packed(answer.similar)[(i, j)], expected);
        }
        for (i, j) in pairs(5) {
            close((0..5).map(|k| covariance[(i, k)] * answer.inverse[(k, j)]).sum(), f64::from(i == j));
            close((0..5).map(|k| answer.lower[(i, k)] * answer.lower[(j, k)]).sum(), covariance[(i, j)]);
            assert!(j <= i || answer.lower[(i, j)] == 0.0);
        }
        assert!(answer.refuses_indefinite);
    }
}

fn same_as_host<T: Real + From<f32> + std::fmt::Debug>(device: &Device) -> Result<()> {
    let cases = cases::<T>();
    let mut answers = device.uninit(cases.len())?;
    solve_all::launch(device, Grid::new(1, cases.len()), &device.upload(&cases)?, &mut answers)?;
    assert_eq!(answers.to_vec()?, cases.into_iter().map(solve).collect::<Vec<_>>(), "{device}");
    Ok(())
}

#[test]
fn every_device_gives_the_hosts_bits() -> Result<()> {
    for device in devices() {
        same_as_host::<f32>(&device)?;
        if device.info().features.f64 && device.info().features.native_division {
            same_as_host::<f64>(&device)?;
        }
    }
    Ok(())
}

#[test]
fn an_index_past_a_row_faults_at_the_callers_line() -> Result<()> {
    #[kernel]
    fn pick(matrix: Matrix<f32, 2, 2>, column: usize, output: &mut Global<f32>) {
        output[0] = matrix[(0, column)] + Vector::column([1.0, 2.0])[1];
    }
    let line = line!() - 2;
    for device in devices() {
        let (matrix, mut output) = (Matrix::new([[1.0, 2.0], [3.0, 4.0]]), device.zeros(1)?);
        pick::launch(&device, Grid::new(1, 1), matrix, 1, &mut output)?;
        assert_eq!(output.to_vec()?, [4.0]);
        let launched = pick::launch(&device, Grid::new(1, 1), matrix, 2, &mut output);
        let error = launched.and_then(|()| device.sync()).unwrap_err();
        assert_eq!(
            error.fault().map(|it| (it.kind, it.line)),
            Some((FaultKind::OutOfBounds, line)),
            "{device}"
        );
    }
    Ok(())
}

#[cfg(feature = "cuda")]
#[test]
fn no_matrix_stays_in_local_memory() -> Result<()> {
    #[kernel]
    fn with_an_array(matrix: Matrix<f32, 2, 2>, i: usize, output: &mut Global<f32>) {
        output[0] = matrix.transpose()[(i, 0)];
    }
    let has_array = |kernel: isokern::Kernel| -> Result<bool> {
        let source = kernel.emit(isokern::Target::Cuda)?;
        let mut body = source.lines().skip_while(|line| !line.contains("__global__"));
        Ok(body.any(|line| line.ends_with("];") && !line.contains('=')))
    };
    assert!(has_array(with_an_array::kernel())? && !has_array(solve_all::kernel::<f32>())?);
    Ok(())
}

#[test]
fn a_symmetric_matrix_is_whole_once_each_element_is_set() -> Result<()> {
    type Covariance = SymmetricMatrix<f32, 2>;

    #[kernel]
    fn set_and_copy(matrices: &mut Global<Covariance>) {
        for (i, j) in [(0, 0), (0, 1), (1, 1)] {
            matrices[0][(i, j)] = (1 + i + j) as f32;
        }
        matrices[1] = matrices[0];
    }

    let expected = Covariance::from_packed([1.0, 2.0, 3.0]);
    for device in devices() {
        drop(device.upload(&[7.0_f32; 8])?);
        let mut matrices = device.uninit(2)?;
        set_and_copy::launch(&device, Grid::new(1, 1), &mut matrices)?;
        assert_eq!(matrices.to_vec()?, [expected; 2], "{device}");
    }
    assert_eq!(format!("{expected:?}"), "SymmetricMatrix { rows: [[1.0, 2.0], [2.0, 3.0]] }");
    Ok(())
}
