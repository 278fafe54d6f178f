#![deny(warnings)]

use gpu_runtime::prelude::*;

#[vectorize(T = [f32, f64])]
fn halve<T>(x: T) -> T {
    x * 0.5
}

fn main() {
    assert_eq!(halve::map(&[3.0_f32]).unwrap()[0], 1.5);
}
