use gpu_runtime::prelude::*;

#[device]
fn apply(f: &dyn Fn(f32) -> f32, g: fn(f32) -> f32, h: impl Fn(f32) -> f32) -> f32 {
    f(g(h(1.0)))
}

fn main() {}
