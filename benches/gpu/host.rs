//! Calls that start from the host: transfers, and the first call.

use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array1, Zip};
use gpu_runtime::prelude::*;

use crate::elementwise::sinc;
use crate::support::{GPU, Random, Workload, data, narrow, time};

/// Set for the process that `first_calls` starts.
const CHILD: &str = "GPU_RUNTIME_BENCH_CHILD";

pub const WORKLOADS: &[Workload] = &[
    ("sinc_host", sinc_host),
    ("sinc_host_into", sinc_host_into),
    ("sum_host", sum_host),
    ("first_call", || first_calls("first_call", 1000, false)),
    ("first_call_large", || first_calls("first_call_large", 1 << 24, false)),
    ("first_call_cached", || first_calls("first_call_cached", 1000, true)),
];

pub fn uniform(len: usize) -> Array1<f32> {
    let mut random = Random::new(1);
    Array1::from_shape_simple_fn(len, || narrow(random.between(-5.0, 5.0)))
}

fn check_sinc(x: &Array1<f32>, y: &Array1<f32>) {
    assert!(Zip::from(y).and(x).all(|&y, &x| (y - sinc(x)).abs() < 1e-6));
}

fn sinc_host() -> Result<f64, Error> {
    let x = uniform(1 << 26);
    check_sinc(&x, &sinc::on(GPU).map(&x)?);
    time(|| sinc::on(GPU).map(&x))
}

fn sinc_host_into() -> Result<f64, Error> {
    let (x, mut y) = (uniform(1 << 26), Array1::zeros(1 << 26));
    time(|| sinc::on(GPU).map_into(&x, &mut y)).inspect(|_| check_sinc(&x, &y))
}

fn sum_host() -> Result<f64, Error> {
    let x = uniform(1 << 26);
    assert_eq!(GPU.scope(|| lazy(&x).sum())?, Target::Parallel.scope(|| lazy(&x).sum())?);
    time(|| GPU.scope(|| lazy(&x).sum()))
}

/// The median over new processes. The driver's own cache is off, as it is for the peers.
fn first_calls(workload: &str, len: usize, cached: bool) -> Result<f64, Error> {
    if env::var_os(CHILD).is_some() {
        return first_call(len);
    }
    let folder = env::temp_dir().join(format!("gpu-runtime-bench-{}", std::process::id()));
    let once = |_| {
        if !cached {
            let _ = fs::remove_dir_all(&folder);
        }
        let mut child = Command::new(env::current_exe().expect("the benchmark's path"));
        child.arg(workload).env(CHILD, "1").env("GPU_RUNTIME_CACHE", &folder);
        let output = child.env("CUDA_CACHE_DISABLE", "1").output().expect("the benchmark starts");
        let line = String::from_utf8_lossy(&output.stdout);
        let time = line.split_whitespace().nth(1).and_then(|it| it.parse::<f64>().ok());
        time.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    };
    let mut times = [0; 6].map(once);
    let _ = fs::remove_dir_all(&folder);
    times[1..].sort_by(f64::total_cmp);
    Ok(times[3])
}

fn first_call(len: usize) -> Result<f64, Error> {
    let ((x, dx), mut out) = (data(1, len, narrow)?, DeviceArray::zeros(GPU, len)?);
    GPU.synchronize()?;
    let start = Instant::now();
    sinc::map_into(&dx, &mut out).and_then(|()| GPU.synchronize())?;
    let time = start.elapsed();
    check_sinc(&x, &out.to_host()?);
    Ok(time.as_secs_f64() * 1e3)
}
