//! `#[guvectorize]` functions, as a textbook writes them.

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array2, Array3, Zip};
use gpu_runtime::prelude::*;

use crate::support::{GPU, Random, Workload, data, narrow, time};

pub const WORKLOADS: &[Workload] = &[
    ("matmul_small", || on_gpu(1 << 22, [2, 4, 5])),
    ("matmul_batch", || on_gpu(4096, [64; 3])),
    ("matmul_single", || on_gpu(1, [256; 3])),
    ("row_norm", row_norm),
    ("cpu_matmul_small", on_one_core),
];

#[guvectorize("(m,n),(n,p)->(m,p)")]
fn matmul(a: ArrayView2<f32>, b: ArrayView2<f32>, mut c: ArrayViewMut2<f32>) {
    for i in 0..m {
        for j in 0..p {
            c[[i, j]] = 0.0;
            for k in 0..n {
                c[[i, j]] += a[[i, k]] * b[[k, j]];
            }
        }
    }
}

fn check_products(a: &Array3<f32>, b: &Array3<f32>, c: &Array3<f32>) {
    let mut expected = Array2::zeros((c.dim().1, c.dim().2));
    Zip::from(a.outer_iter()).and(b.outer_iter()).and(c.outer_iter()).for_each(|a, b, c| {
        matmul(a, b, expected.view_mut());
        assert!(c == expected);
    });
}

fn on_gpu(items: usize, [m, n, p]: [usize; 3]) -> Result<f64, Error> {
    let ((a, da), (b, db)) = (data(1, (items, m, n), narrow)?, data(2, (items, n, p), narrow)?);
    let mut c = DeviceArray::zeros(GPU, (items, m, p))?;
    let time = time(|| matmul::map_into(&da, &db, &mut c))?;
    check_products(&a, &b, &c.to_host()?);
    Ok(time)
}

fn on_one_core() -> Result<f64, Error> {
    const ITEMS: usize = 1_000_000;
    let mut random = Random::new(1);
    let [a, b, mut c] = [(ITEMS, 2, 4), (ITEMS, 4, 5), (ITEMS, 2, 5)]
        .map(|shape| Array3::from_shape_simple_fn(shape, || narrow(random.between(-5.0, 5.0))));
    let time = time(|| matmul::on(Target::Cpu).map_into(&a, &b, &mut c))?;
    check_products(&a, &b, &c);
    Ok(time)
}

#[guvectorize("(n)->()")]
fn norm(x: &[f32]) -> f32 {
    let mut sum = 0.0_f32;
    for i in prange(0..n) {
        sum += x[i] * x[i];
    }
    sum.sqrt()
}

fn row_norm() -> Result<f64, Error> {
    let (x, dx) = data(1, (1 << 18, 1024), narrow)?;
    let mut out = DeviceArray::zeros(GPU, x.nrows())?;
    let time = time(|| norm::map_into(&dx, &mut out))?;
    let expected = x.as_slice().expect("C order").chunks(x.ncols()).map(norm);
    assert!(out.to_host()?.iter().zip(expected).all(|(y, plain)| (y - plain).abs() < 1e-5 * plain));
    Ok(time)
}
