use gpu_runtime::ndarray::{ArrayView1, ArrayView2, ArrayViewMut1};
use gpu_runtime::prelude::*;

#[device]
fn of_iterator(x: f64) -> f64 {
    [[x, 1.0], [2.0, 3.0]].iter().flatten().sum()
}

#[device]
fn of_slice(x: f64) -> usize {
    [1.0, 2.0].partition_point(|k| *k < x)
}

#[device]
fn of_option(x: &[f64]) -> bool {
    x.first().xor(x.last()).is_some()
}

#[device]
fn of_adaptor(x: &[f64]) -> Option<f64> {
    x.iter().copied().max_by_key(|v| v.to_bits())
}

#[device]
fn sum(x: ArrayView1<f64>) -> f64 {
    x.sum()
}

#[device]
fn dot(a: ArrayView2<f64>, x: ArrayView1<f64>) -> f64 {
    a.row(0).dot(&x)
}

#[device]
fn assign(x: ArrayView1<f64>, mut out: ArrayViewMut1<f64>) {
    out.assign(&x);
}

fn main() {}
