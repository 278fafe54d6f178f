//! Maps `sinc` over a `.npy` file, or over a range.
//!
//! `cargo run --release --example sinc -- --help`

use std::error::Error;
use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use gpu_runtime::ndarray::{Array1, ArrayD};
use gpu_runtime::prelude::*;
use ndarray_npy::{ReadNpyError, ReadNpyExt, WritableElement, write_npy};

#[vectorize(T = [f32, f64])]
fn sinc<T>(x: T) -> T {
    let t = x * std::f64::consts::PI as T;
    if x == 0.0 { 1.0 } else { t.sin() / t }
}

/// Maps sin(pi x) / (pi x) over a NumPy file, or over a million points from -5 to 5.
#[derive(Parser)]
struct Options {
    /// A .npy file of float32 or float64, in any shape and order
    input: Option<PathBuf>,
    /// cpu, parallel, gpu or auto [default: GPU_RUNTIME_TARGET, else auto]
    #[arg(long)]
    target: Option<Target>,
    /// Write the results to this .npy file
    #[arg(long)]
    output: Option<PathBuf>,
}

fn main() -> ExitCode {
    run(&Options::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let Some(path) = &options.input else {
        let x = Array1::<f64>::linspace(-5.0, 5.0, 1_000_001).into_dyn();
        return report(options, |target| sinc::on(target).map(&x));
    };
    let named = |error: &dyn Display| format!("{}: {error}", path.display());
    let bytes = std::fs::read(path).map_err(|error| named(&error))?;
    match ArrayD::<f32>::read_npy(&bytes[..]) {
        Ok(x) => report(options, |target| sinc::on(target).map(&x)),
        Err(ReadNpyError::WrongDescriptor(_)) => match ArrayD::<f64>::read_npy(&bytes[..]) {
            Ok(x) => report(options, |target| sinc::on(target).map(&x)),
            Err(ReadNpyError::WrongDescriptor(found)) => {
                Err(named(&format!("the elements are {found}, not float32 or float64")).into())
            }
            Err(error) => Err(named(&error).into()),
        },
        Err(error) => Err(named(&error).into()),
    }
}

fn report<T: Display + WritableElement>(
    options: &Options,
    compute: impl Fn(Target) -> Result<ArrayD<T>, gpu_runtime::Error>,
) -> Result<(), Box<dyn Error>> {
    let target = options.target.map_or_else(Target::current, Ok)?;
    // The first call on a GPU starts CUDA and compiles the kernel.
    compute(target)?;
    let start = Instant::now();
    let y = compute(target)?;
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;
    println!("{y:.6}\nshape {:?} on {target} in {milliseconds:.2} ms", y.shape());
    if let Some(path) = &options.output {
        write_npy(path, &y).map_err(|error| format!("{}: {error}", path.display()))?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
