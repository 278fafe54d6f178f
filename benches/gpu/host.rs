//! Calls that start from the host: transfers, the first call, and `Auto`.

use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array1, Zip};
use gpu_runtime::prelude::*;

use crate::elementwise::{axpy, mandel, sinc};
use crate::support::{GPU, Random, Workload, data, narrow, time};

/// Set for the process that `first_calls` starts.
const CHILD: &str = "GPU_RUNTIME_BENCH_CHILD";

pub const WORKLOADS: &[Workload] = &[
    ("sinc_host", sinc_host),
    ("sinc_host_into", sinc_host_into),
    ("sum_host", sum_host),
    ("first_call", || first_calls(false)),
    ("first_call_cached", || first_calls(true)),
    ("auto_axpy", auto_axpy),
    ("auto_sinc", auto_sinc),
    ("auto_mandel", auto_mandel),
];

fn uniform(len: usize) -> Array1<f32> {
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
fn first_calls(cached: bool) -> Result<f64, Error> {
    if env::var_os(CHILD).is_some() {
        return first_call();
    }
    let folder = env::temp_dir().join(format!("gpu-runtime-bench-{}", std::process::id()));
    let once = |_| {
        if !cached {
            let _ = fs::remove_dir_all(&folder);
        }
        let mut child = Command::new(env::current_exe().expect("the benchmark's path"));
        child.arg("first_call").env(CHILD, "1").env("GPU_RUNTIME_CACHE", &folder);
        let output = child.env("CUDA_CACHE_DISABLE", "1").output().expect("the benchmark starts");
        let line = String::from_utf8_lossy(&output.stdout);
        let time = line.split_whitespace().nth(1).and_then(|it| it.parse::<f64>().ok());
        time.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    };
    let mut times = [0; 4].map(once);
    let _ = fs::remove_dir_all(&folder);
    times[1..].sort_by(f64::total_cmp);
    Ok(times[2])
}

fn first_call() -> Result<f64, Error> {
    let ((x, dx), mut out) = (data(1, 1000, narrow)?, DeviceArray::zeros(GPU, 1000)?);
    GPU.synchronize()?;
    let start = Instant::now();
    sinc::map_into(&dx, &mut out).and_then(|()| GPU.synchronize())?;
    let time = start.elapsed();
    check_sinc(&x, &out.to_host()?);
    Ok(time.as_secs_f64() * 1e3)
}

fn auto_axpy() -> Result<f64, Error> {
    let (x, y) = (uniform(LARGEST), -uniform(LARGEST));
    against_fixed_targets("axpy", |target, out| {
        let part = s![..out.len()];
        axpy::on(target).map_into(2.5, x.slice(part), y.slice(part), out)
    })
}

fn auto_sinc() -> Result<f64, Error> {
    let x = uniform(LARGEST);
    against_fixed_targets("sinc", |target, out| {
        sinc::on(target).map_into(x.slice(s![..out.len()]), out)
    })
}

fn auto_mandel() -> Result<f64, Error> {
    against_fixed_targets("mandel", |target, out| {
        let len = out.len() as u32;
        let (width, height) = (len.isqrt(), len.div_ceil(len.isqrt()));
        mandel::on(target).map_into(0..len, -2.0, 1.0, -1.0, 1.0, width, height, 255, out)
    })
}

const LARGEST: usize = 100_000_000;

/// Not a time: the worst ratio of `Auto`'s time to the best fixed target's, from 10 elements to
/// [`LARGEST`]. The times go to standard error.
fn against_fixed_targets<T: Clone + Default + PartialEq>(
    name: &str,
    call: impl Fn(Target, &mut [T]) -> Result<(), Error>,
) -> Result<f64, Error> {
    /// A target that is this much slower than the best at a large size is not timed at larger ones.
    const HOPELESS: f64 = 4.0;
    let mut fixed = vec![Target::Cpu, Target::Parallel, GPU];
    fixed.retain(|target| target.is_available());
    let mut worst = 0.0;
    for len in (1..=LARGEST.ilog10()).map(|power| 10_usize.pow(power)) {
        let [mut output, mut of_auto] = [(); 2].map(|()| vec![T::default(); len]);
        let targets = [&fixed[..], &[Target::Auto]].concat();
        let mut times = warm_times(&targets, |target| call(target, &mut output))?;
        let auto = times.pop().expect("the last is Auto's");
        call(fixed[0], &mut output).and_then(|()| call(Target::Auto, &mut of_auto))?;
        assert!(output == of_auto);

        let best = times.iter().copied().fold(f64::INFINITY, f64::min);
        let listed = fixed.iter().zip(&times).map(|(target, time)| format!("{target} {time:.6}, "));
        eprintln!(
            "{name} {len}: {}auto {auto:.6}, {:.2}x",
            listed.collect::<String>(),
            auto / best
        );
        worst = f64::max(worst, auto / best);
        let mut hopeless = times.iter().map(|&time| time > 20.0 && time > HOPELESS * best);
        fixed.retain(|_| hopeless.next() == Some(false));
    }
    Ok(worst)
}

/// The median of a call on each target in milliseconds, after ten. Short calls are timed many at
/// once. The targets take turns, since a shared machine's speed drifts. A turn starts with untimed
/// calls, so that no target finds the caches and the threads as the one before it left them.
fn warm_times(
    targets: &[Target],
    mut call: impl FnMut(Target) -> Result<(), Error>,
) -> Result<Vec<f64>, Error> {
    const TURNS: usize = 15;
    let mut batch = |target, calls: u32| {
        let start = Instant::now();
        (0..calls)
            .try_for_each(|_| black_box(call(target)))
            .map(|()| start.elapsed() / calls.max(1))
    };
    let mut timers = Vec::new();
    for &target in targets {
        let start = Instant::now();
        for _ in (0..9).take_while(|&done| done < 3 || start.elapsed() < Duration::from_secs(1)) {
            batch(target, 1)?;
        }
        let each = batch(target, 1)?.as_nanos().max(1);
        let turns = if each > 50_000_000 { 1 } else { TURNS };
        timers.push((target, (2_000_000 / each).max(1) as u32, turns, Vec::new()));
    }
    for turn in 0..TURNS {
        for (target, calls, turns, times) in timers.iter_mut().filter(|it| turn < it.2) {
            batch(*target, if *turns > 1 { 2 } else { 0 })?;
            times.push(batch(*target, *calls)?);
        }
    }
    let median = |mut times: Vec<Duration>| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e3
    };
    Ok(timers.into_iter().map(|it| median(it.3)).collect())
}
