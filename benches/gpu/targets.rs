//! One target against the others, over many sizes. These figures are ratios, and the times behind them
//! go to standard error.

use std::hint::black_box;
use std::time::{Duration, Instant};

use gpu_runtime::Error;
use gpu_runtime::prelude::*;

use crate::elementwise::{axpy, mandel, sinc};
use crate::host::uniform;
use crate::support::{GPU, Workload};

const LARGEST: usize = 100_000_000;

pub const WORKLOADS: &[Workload] = &[
    ("auto_axpy", auto_axpy),
    ("auto_sinc", auto_sinc),
    ("auto_mandel", auto_mandel),
    ("parallel_small", parallel_small),
];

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
    against_fixed_targets("mandel", draw)
}

fn draw(target: Target, out: &mut [u8]) -> Result<(), Error> {
    let len = out.len() as u32;
    let (width, height) = (len.isqrt(), len.div_ceil(len.isqrt()));
    mandel::on(target).map_into(0..len, -2.0, 1.0, -1.0, 1.0, width, height, 255, out)
}

/// A loop that ends after a few rounds.
#[vectorize]
fn root(x: f32) -> f32 {
    let mut guess: f32 = 2.0;
    while (guess * guess - x.abs()).abs() > 1e-3 {
        guess = 0.5 * (guess + x.abs() / guess);
    }
    guess
}

/// The worst ratio of `Parallel`'s time to `Cpu`'s, for four functions on up to a million elements.
fn parallel_small() -> Result<f64, Error> {
    const MOST: usize = 1_000_000;
    let (x, mut floats, mut bytes) = (uniform(MOST), vec![0.0; MOST], vec![0; MOST]);
    let mut worst = 0.0;
    for name in ["axpy", "sinc", "mandel", "root"] {
        for len in (2..=12).map(|half| 10_f64.powf(f64::from(half) / 2.0) as usize) {
            let (x, out) = (x.slice(s![..len]), &mut floats[..len]);
            let times = warm_times(&[Target::Cpu, Target::Parallel], |target| match name {
                "axpy" => axpy::on(target).map_into(2.5, x, x, &mut *out),
                "sinc" => sinc::on(target).map_into(x, &mut *out),
                "mandel" => draw(target, &mut bytes[..len]),
                _ => root::on(target).map_into(x, &mut *out),
            })?;
            let (cpu, parallel) = (times[0], times[1]);
            eprintln!(
                "{name} on {len}: cpu {cpu:.6}, parallel {parallel:.6}, {:.2}x",
                parallel / cpu
            );
            worst = f64::max(worst, parallel / cpu);
        }
    }
    Ok(worst)
}

/// The worst ratio of `Auto`'s time to the best fixed target's, from 10 elements to [`LARGEST`].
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
/// once. The targets take turns, since a shared machine's speed drifts. Unless calls are long, a turn
/// starts with untimed ones, so that no target finds the caches and the threads as another left them.
fn warm_times(
    targets: &[Target],
    mut call: impl FnMut(Target) -> Result<(), Error>,
) -> Result<Vec<f64>, Error> {
    const TURNS: usize = 61;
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
        let turns = match each {
            ..500_000 => TURNS,
            500_000..50_000_000 => TURNS / 4,
            _ => 1,
        };
        timers.push((target, (500_000 / each).max(1) as u32, turns, Vec::new()));
    }
    for turn in 0..TURNS {
        for (target, calls, turns, times) in
            timers.iter_mut().filter(|it| turn * it.2 % TURNS < it.2)
        {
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
