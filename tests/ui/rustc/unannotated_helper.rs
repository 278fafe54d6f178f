use gpu_runtime::prelude::*;

fn square(x: f32) -> f32 {
    x * x
}

#[vectorize]
fn area(x: f32) -> f32 {
    3.0 * square(x)
}

fn main() {}
