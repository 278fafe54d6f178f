//! Says what this machine offers, and how to get what is missing.
//!
//! `cargo run --example doctor`

use std::process::ExitCode;

use clap::Parser;
use gpu_runtime::Error;
use gpu_runtime::prelude::*;
use gpu_runtime::random::{Curand, CurandAlgorithm};
use gpu_runtime::setup::{self, GpuDevice, KernelCache, Library};

const MIB: usize = 1 << 20;

#[vectorize]
fn square(x: u32) -> u32 {
    x * x
}

/// Prints the GPUs, driver, libraries and cache that were found, and tries a call on each target.
#[derive(Parser)]
struct Options {
    /// Try only this target, and fail if it does not work
    #[arg(long)]
    target: Option<Target>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    show("default", Target::current());
    show("driver", setup::driver_version().map(|(major, minor)| format!("CUDA {major}.{minor}")));
    let count = GpuDevice::count();
    if count == 0 {
        show(
            "NVRTC",
            setup::find_nvrtc().map(describe_library).map_err(|error| {
                format!(
                    "{error}\n  with a driver in place, `pip install nvidia-cuda-nvrtc` provides it"
                )
            }),
        );
    }
    for number in 0..count {
        show(&Target::gpu(number).to_string(), GpuDevice::get(number).and_then(describe_gpu));
    }
    if count > 0 && Target::Gpu.is_available() {
        Target::Gpu.scope(try_libraries);
    }
    show("cache", KernelCache::get().map(describe_cache));

    let all = [Target::Cpu, Target::Parallel].into_iter().chain((0..count).map(Target::gpu));
    let targets: Vec<_> = options.target.map_or_else(|| all.collect(), |only| vec![only]);
    let mut code = ExitCode::SUCCESS;
    for target in targets {
        let outcome = try_a_call(target).inspect_err(|_| code = ExitCode::FAILURE);
        show("a call", outcome.map(|()| format!("works on {target}")));
    }
    code
}

fn show(subject: &str, finding: Result<impl ToString, impl ToString>) {
    let text =
        finding.map_or_else(|it| format!("PROBLEM: {}", it.to_string()), |it| it.to_string());
    println!("{subject:<9}{}", text.replace('\n', "\n         "));
}

fn describe_library(Library { version: (major, minor), path, .. }: Library) -> String {
    format!("version {major}.{minor} at {}", path.display())
}

fn describe_gpu(gpu: GpuDevice) -> Result<String, Error> {
    let ((major, minor), limits) = (gpu.compute_capability(), gpu.limits());
    let limit = gpu.memory_limit().map(|bytes| format!(", limited to {} MiB", bytes / MIB));
    Ok(format!(
        "{}, compute capability {major}.{minor}, {} multiprocessors\n\
         {} of {} MiB free{}\n\
         a block has up to {} threads and {} bytes of shared memory\n\
         NVRTC {}",
        gpu.name(),
        limits.multiprocessors,
        gpu.free_memory()? / MIB,
        gpu.total_memory() / MIB,
        limit.unwrap_or_default(),
        limits.threads_per_block,
        limits.shared_bytes_per_block,
        describe_library(gpu.nvrtc()),
    ))
}

fn describe_cache(cache: &KernelCache) -> String {
    let (size, limit) = (cache.size() as f64 / MIB as f64, cache.limit() / MIB);
    format!("{}, {size:.1} of {limit} MiB", cache.folder().display())
}

/// Each is loaded on first use, and only the calls that use it need it.
fn try_libraries() {
    let try_one = |name, outcome: Result<(), Error>| show(name, outcome.map(|()| "works"));
    try_one("cuRAND", Curand::new(Target::Gpu, CurandAlgorithm::Mrg32k3a, 0).map(drop));
    #[cfg(feature = "linalg")]
    {
        let one = gpu_runtime::ndarray::array![[1.0_f32]];
        try_one("cuBLAS", gpu_runtime::linalg::matmul(&one, &one).map(drop));
        try_one("cuSOLVER", gpu_runtime::linalg::inv(&one).map(drop));
    }
    #[cfg(feature = "fft")]
    try_one("cuFFT", gpu_runtime::fft::rfft(&[1.0_f32, 2.0], &[Axis(0)]).map(drop));
}

fn try_a_call(target: Target) -> Result<(), Box<dyn std::error::Error>> {
    match square::on(target).map(0..1000)?.iter().zip(0..).all(|(&y, x)| y == square(x)) {
        true => Ok(()),
        false => Err(format!("the results on {target} are wrong").into()),
    }
}
