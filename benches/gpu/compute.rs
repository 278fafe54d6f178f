//! Reductions, fused expressions and random numbers.

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array1, Zip};
use gpu_runtime::prelude::*;
use gpu_runtime::random::{Curand, CurandAlgorithm, Normal, Rng};

use crate::support::{GPU, Workload, time};

const SIDE: usize = 16_384;

pub const WORKLOADS: &[Workload] = &[
    ("reduce", reduce),
    ("reduce_axis_0", || reduce_axis(Axis(0))),
    ("reduce_axis_1", || reduce_axis(Axis(1))),
    ("fused", fused),
    ("normal", normal),
    ("normal_xorwow", || curand(CurandAlgorithm::Xorwow)),
    ("normal_philox", || curand(CurandAlgorithm::Philox)),
];

#[vectorize]
fn add(a: f32, b: f32) -> f32 {
    a + b
}

fn uniform(seed: u64, len: usize) -> Result<DeviceArray1<f32>, Error> {
    Rng::new(seed, 0).array(GPU, len, -5.0..5.0)
}

fn reduce() -> Result<f64, Error> {
    let x = uniform(1, 1 << 28)?;
    let exact: f64 = x.to_host()?.iter().map(|&it| f64::from(it)).sum();
    assert!((f64::from(add::reduce(&x, 0.0)?) - exact).abs() < 0.1);
    time(|| add::reduce(&x, 0.0))
}

fn reduce_axis(axis: Axis) -> Result<f64, Error> {
    let matrix = uniform(1, SIDE * SIDE)?.into_shape((SIDE, SIDE))?;
    let (sums, plain) = (add::reduce_axis(&matrix, axis, 0.0)?, matrix.to_host()?.sum_axis(axis));
    assert!(Zip::from(&sums.to_host()?).and(&plain).all(|sum, plain| (sum - plain).abs() < 0.05));
    time(|| add::reduce_axis(&matrix, axis, 0.0))
}

fn fused() -> Result<f64, Error> {
    let (x, y, z) = (uniform(1, 1 << 27)?, uniform(2, 1 << 27)?, uniform(3, 1 << 27)?);
    let (a, b, c, mut out) = (2.5, -1.5, 3.0, DeviceArray::zeros(GPU, x.dim())?);
    let time = time(|| out.assign(a * &x + b * &y - &z / c))?;
    let [out, x, y, z] = [out.to_host()?, x.to_host()?, y.to_host()?, z.to_host()?];
    assert!(
        Zip::from(&out).and(&x).and(&y).and(&z).all(|&it, x, y, z| it == a * x + b * y - z / c)
    );
    Ok(time)
}

fn normal() -> Result<f64, Error> {
    let mut out = DeviceArray1::<f32>::zeros(GPU, 1 << 27)?;
    let time = time(|| Rng::new(1, 0).fill(&mut out, Normal::standard()))?;
    let (found, mut rng) = (out.slice(s![..;61]).to_host()?, Rng::new(1, 0));
    let plain = Array1::from_shape_simple_fn(found.dim(), || (rng.normal_f32(), rng.skip(60)).0);
    assert!(found == plain);
    Ok(time)
}

fn curand(algorithm: CurandAlgorithm) -> Result<f64, Error> {
    let mut out = DeviceArray1::<f32>::zeros(GPU, 1 << 27)?;
    let mut generator = Curand::new(GPU, algorithm, 1)?;
    let time = time(|| generator.fill_normal(&mut out, Normal::<f32>::standard()))?;
    assert!(out.mean()?.abs() < 1e-3 && ((&out * &out).mean()? - 1.0).abs() < 1e-3);
    Ok(time)
}
