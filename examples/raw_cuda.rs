//! Runs a kernel written in CUDA C between two `#[vectorize]` calls, on one stream.
//!
//! `cargo run --release --example raw_cuda -- --help`

use anyhow::{Result, ensure};
use clap::Parser;
use gpu_runtime::ndarray::Array2;
use gpu_runtime::prelude::*;
use gpu_runtime::raw::Module;

const TILE: usize = 16;

const SOURCE: &str = r#"
__global__ void transpose(const float* from, float* to, size_t rows, size_t columns) {
    __shared__ float tile[TILE][TILE + 1];
    size_t top = blockIdx.y * TILE, left = blockIdx.x * TILE, x = threadIdx.x, y = threadIdx.y;
    if (top + y < rows && left + x < columns) tile[y][x] = from[(top + y) * columns + left + x];
    __syncthreads();
    if (left + y < columns && top + x < rows) to[(left + y) * rows + top + x] = tile[x][y];
}
"#;

#[vectorize]
fn halve(x: f32) -> f32 {
    0.5 * x
}

/// Transposes a matrix with a kernel in CUDA C, and checks the result. Needs a GPU.
#[derive(Parser)]
struct Options {
    /// gpu, or a numbered one such as gpu:1
    #[arg(long, default_value = "gpu")]
    target: Target,
    /// The matrix's height
    #[arg(long, default_value_t = 3000)]
    rows: usize,
    /// The matrix's width
    #[arg(long, default_value_t = 5000)]
    columns: usize,
}

fn main() -> Result<()> {
    let Options { target, rows, columns } = Options::parse();
    let module = Module::compile_with(target, SOURCE, &[&format!("-DTILE={TILE}")])?;
    let (transpose, stream) = (module.function("transpose")?, Stream::new(target)?);
    let mut turned = stream.zeros::<f32, _>((columns, rows))?;

    let matrix = Array2::from_shape_fn((rows, columns), |(row, column)| (3 * row + column) as f32);
    let halved = halve::on(target).stream(&stream).map(&stream.to_device(&matrix)?)?;
    let launch = transpose.grid([columns.div_ceil(TILE), rows.div_ceil(TILE)]).block([TILE, TILE]);
    let start = stream.record()?;
    // SAFETY: both arrays have `rows * columns` floats, and the kernel guards their edges.
    unsafe { launch.stream(&stream).launch((&halved, &mut turned, rows, columns)) }?;
    let end = stream.record()?;
    halve::on(target).stream(&stream).map_inplace(&mut turned)?;

    ensure!(stream.to_host(&turned)? == &matrix.t() / 4.0, "the result is wrong");
    let time = end.elapsed_since(&start)?;
    println!(
        "transposed {rows} x {columns} on {} in {time:.2?}; the result is right",
        stream.target()
    );
    Ok(())
}
