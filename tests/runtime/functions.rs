//! The functions that several modules map.

use gpu_runtime::prelude::*;

#[vectorize(T = [i32, f32, f64])]
pub fn add<T>(left: T, right: T) -> T {
    left + right
}

#[vectorize]
pub fn axpy(a: f32, x: f32, y: f32) -> f32 {
    a * x + y
}

#[vectorize]
pub fn divide(a: i32, b: i32) -> i32 {
    a / b
}
pub const DIVIDE_LINE: u32 = line!() - 2;

/// Elements of four sizes, and two results.
#[vectorize]
pub fn mix(a: u8, b: i32) -> (f64, i16) {
    (a as f64 * 0.5 - b as f64, (b as i16) ^ (a as i16))
}

#[vectorize(T = [f32, f64])]
pub fn sinc<T>(x: T) -> T {
    let t = x * std::f64::consts::PI as T;
    if x == 0.0 { 1.0 } else { t.sin() / t }
}

#[vectorize]
#[allow(clippy::too_many_arguments)]
pub fn mandel(
    tid: u32,
    min_x: f32,
    max_x: f32,
    min_y: f32,
    max_y: f32,
    width: u32,
    height: u32,
    iters: u32,
) -> u8 {
    let re = min_x + (tid % width) as f32 * ((max_x - min_x) / width as f32);
    let im = min_y + (tid / width) as f32 * ((max_y - min_y) / height as f32);
    let c = Complex::new(re, im);
    let mut z = Complex::new(0.0, 0.0);
    for step in 0..iters {
        z = z * z + c;
        if z.norm_sqr() >= 4.0 {
            return step as u8;
        }
    }
    255
}
