//! What the workloads share.

#[allow(dead_code)]
#[path = "../../tests/support/random.rs"]
mod random;

use std::time::{Duration, Instant};

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array, Dimension, ShapeBuilder};
use gpu_runtime::prelude::*;

pub use random::Random;

pub const GPU: Target = Target::Gpu;

/// A name, and a function that returns milliseconds.
pub type Workload = (&'static str, fn() -> Result<f64, Error>);

/// The median wall time of `call` and a synchronise, after a warm-up. `peers.py` does the same.
/// What it returns is dropped after the clock has stopped.
pub fn time<R>(mut call: impl FnMut() -> Result<R, Error>) -> Result<f64, Error> {
    let mut once = || {
        let start = Instant::now();
        call().and_then(|_result| Target::Auto.synchronize().map(|()| start.elapsed()))
    };
    once()?;
    let (mut times, start) = (Vec::new(), Instant::now());
    while times.is_empty() || (times.len() < 100 && start.elapsed() < Duration::from_millis(500)) {
        times.push(once()?);
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}

pub type Both<T, D> = (Array<T, D>, DeviceArray<T, D>);

/// Random elements in [-5, 5] after `convert`, on the host and on the GPU.
pub fn data<T: DeviceType, D: Dimension>(
    seed: u64,
    shape: impl ShapeBuilder<Dim = D>,
    convert: impl Fn(f64) -> T,
) -> Result<Both<T, D>, Error> {
    let mut random = Random::new(seed);
    let host = Array::from_shape_simple_fn(shape, || convert(random.between(-5.0, 5.0)));
    let device = DeviceArray::from_host(GPU, &host)?;
    Ok((host, device))
}

pub fn narrow(x: f64) -> f32 {
    x as f32
}
