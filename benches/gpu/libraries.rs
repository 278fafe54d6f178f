//! Linear algebra and Fourier transforms.

use std::f64::consts::TAU;

use gpu_runtime::ndarray::{Array1, Array2, Zip};
use gpu_runtime::prelude::*;
use gpu_runtime::random::Rng;
use gpu_runtime::{Error, fft, linalg};

use crate::support::{GPU, Workload, time};

const ORDER: usize = 5000;
const SIDE: usize = 8192;

pub const WORKLOADS: &[Workload] = &[("gemm", gemm), ("inv", inv), ("fft2", fft2)];

fn matrix(seed: u64) -> Result<DeviceArray2<f64>, Error> {
    Rng::new(seed, 0).array(GPU, (ORDER, ORDER), -5.0..5.0)
}

/// Freivalds' test that `a · b = c`, on the host.
fn check_product(a: &Array2<f64>, b: &Array2<f64>, c: &Array2<f64>) {
    let mut rng = Rng::new(3, 0);
    let x = Array1::from_shape_simple_fn(ORDER, || rng.normal_f64());
    assert!(Zip::from(&a.dot(&b.dot(&x))).and(&c.dot(&x)).all(|l, r| (l - r).abs() < 1e-6));
}

fn gemm() -> Result<f64, Error> {
    let (a, b, mut c) = (matrix(1)?, matrix(2)?, DeviceArray::zeros(GPU, (ORDER, ORDER))?);
    let time = time(|| linalg::gemm(1.0, &a, &b, 0.0, &mut c))?;
    check_product(&a.to_host()?, &b.to_host()?, &c.to_host()?);
    Ok(time)
}

fn inv() -> Result<f64, Error> {
    let a = matrix(1)?;
    check_product(&a.to_host()?, &linalg::inv(&a)?.to_host()?, &Array2::eye(ORDER));
    time(|| linalg::inv(&a))
}

fn fft2() -> Result<f64, Error> {
    let part = |seed| Rng::new(seed, 0).array(GPU, (SIDE, SIDE), -5.0..5.0_f32);
    let x =
        (part(1)?.cast::<Complex<f32>>() + part(2)?.cast::<Complex<f32>>() * Complex::I).eval()?;
    let mut out = DeviceArray::zeros(GPU, x.dim())?;
    let time = time(|| fft::fft_into(&x, &[Axis(0), Axis(1)], &mut out))?;

    let roots = |k: usize| {
        Array1::from_shape_fn(SIDE, |j| Complex::cis(-TAU * (j * k % SIDE) as f64 / SIDE as f64))
    };
    let (down, across) = (roots(77), roots(5001));
    let widen = |z: &Complex<f32>| Complex::new(f64::from(z.re), f64::from(z.im));
    let rows = x.to_host()?.map_axis(Axis(1), |row| row.map(widen).dot(&across));
    assert!(
        (widen(&out.slice(s![77, 5001]).to_host()?.into_scalar()) - rows.dot(&down)).norm() < 0.1
    );
    Ok(time)
}
