//! Integrates sin(x² + cos y) by the trapezoidal rule, in one dimension and in two.
//!
//! `cargo run --release --example integrate -- --help`

use clap::Parser;
use gpu_runtime::Error;
use gpu_runtime::prelude::*;

/// From `scipy.integrate.quad` and `dblquad`.
const EXACT: [f64; 2] = [0.823_129_024_145_468_6, 1.673_549_812_881_721_2];

#[vectorize]
fn height(x: f64, y: f64) -> f64 {
    (x * x + y.cos()).sin()
}

/// Integrates over x from 0 to 2 at y = 0, and then over y from 0 to 2 as well.
#[derive(Parser)]
struct Options {
    /// cpu, parallel, gpu or auto [default: GPU_RUNTIME_TARGET, else auto]
    #[arg(long)]
    target: Option<Target>,
    /// The samples along each axis
    #[arg(long, default_value_t = 4001, value_parser = clap::value_parser!(u32).range(2..))]
    points: u32,
}

fn main() -> Result<(), Error> {
    let options = Options::parse();
    let (target, points) =
        (options.target.map_or_else(Target::current, Ok)?, options.points as usize);
    let x = DeviceArray::linspace(target, 0.0, 2.0, points)?;
    let y = x.reshape((points, 1))?;

    let line = height::map(&x, 0.0)?.trapz(&x, Axis(0))?.to_host()?.into_scalar();
    let surface = height::map(&x, &y)?.trapz2(&x, &x)?;

    println!("{points} points along each axis, on {}", x.target());
    for (name, found, exact) in [("line", line, EXACT[0]), ("surface", surface, EXACT[1])] {
        println!("{name}: {found:.16}, which is {:.1e} from SciPy's", (found - exact).abs());
    }
    Ok(())
}
