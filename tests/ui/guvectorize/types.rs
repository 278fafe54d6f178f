use gpu_runtime::prelude::*;

#[guvectorize("(n)->()")]
fn complex_product(x: &[Complex<f32>]) -> Complex<f32> {
    let mut product = Complex::new(1.0_f32, 0.0);
    for i in prange(0..n) {
        product *= x[i];
    }
    product
}

#[guvectorize("(n)->()")]
fn with_scratch(x: &[f32]) -> f32 {
    let copy = scratch::<f32>(n);
    copy[0] + x[0]
}

#[guvectorize("(n)->()")]
fn calls_it(x: &[f32]) -> f32 {
    with_scratch(x)
}

fn main() {}
