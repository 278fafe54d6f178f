//! Blurs a picture as a lens would, by FFT and by direct convolution, and times both.
//!
//! `cargo run --release --example fft_convolve -- --help`

mod images;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use gpu_runtime::ndarray::Array2;
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, fft};

/// Red, green and blue planes.
type Planes = DeviceArray3<f32>;

#[vectorize]
fn multiply(a: Complex<f32>, b: Complex<f32>) -> Complex<f32> {
    a * b
}

/// Beyond its edges the picture is black.
fn by_fft(picture: &Planes, filter: &DeviceArray2<f32>) -> Result<Planes, Error> {
    let ((_, height, width), side) = (picture.dim(), filter.len_of(Axis(0)));
    // The margin keeps opposite edges apart, and a round length transforms faster.
    let [rows, columns] = [height, width].map(|len| (len + side).next_multiple_of(64));
    let mut padded = Planes::zeros(picture.target(), (3, rows, columns))?;
    padded.slice_mut(s![.., ..height, ..width]).assign(picture)?;
    let mut response = DeviceArray::zeros(picture.target(), (rows, columns))?;
    response.slice_mut(s![..side, ..side]).assign(filter)?;

    let mut spectrum = fft::rfft(&padded, &[Axis(1), Axis(2)])?;
    multiply::map_inplace(&mut spectrum, &fft::rfft::<f32, _>(&response, &[Axis(0), Axis(1)])?)?;
    fft::irfft_into(&spectrum, &[Axis(1), Axis(2)], &mut padded)?;
    Ok(padded.slice_move(s![.., side / 2..side / 2 + height, side / 2..side / 2 + width]))
}

#[kernel]
fn convolve(picture: ArrayView3<f32>, filter: ArrayView2<f32>, mut result: ArrayViewMut3<f32>) {
    let ((planes, height, width), side, at) = (picture.dim(), filter.nrows(), global_idx());
    if at.z < planes && at.y < height && at.x < width {
        let (bottom, right, mut sum) = (at.y + side / 2, at.x + side / 2, 0.0);
        for y in bottom.saturating_sub(side - 1)..height.min(bottom + 1) {
            for x in right.saturating_sub(side - 1)..width.min(right + 1) {
                sum += picture[[at.z, y, x]] * filter[[bottom - y, right - x]];
            }
        }
        result[[at.z, at.y, at.x]] = sum;
    }
}

fn directly(picture: &Planes, filter: &DeviceArray2<f32>) -> Result<Planes, Error> {
    let mut result = Planes::zeros(picture.target(), picture.dim())?;
    convolve::launch(picture, filter, &mut result).map(|()| result)
}

#[vectorize]
fn channel(pixel: [u8; 3], plane: usize) -> f32 {
    pixel[plane] as f32
}

#[vectorize]
fn pixel(red: f32, green: f32, blue: f32) -> [u8; 3] {
    [red.round() as u8, green.round() as u8, blue.round() as u8]
}

/// Blurs a PNG or JPEG file, or a picture of its own, with a disc.
#[derive(Parser)]
struct Options {
    /// The picture
    input: Option<PathBuf>,
    /// cpu, parallel, gpu or auto [default: GPU_RUNTIME_TARGET, else auto]
    #[arg(long)]
    target: Option<Target>,
    /// The disc's radius in pixels
    #[arg(long, default_value_t = 9)]
    radius: u8,
    /// The PNG file to write
    #[arg(long, default_value = "blurred.png")]
    output: PathBuf,
}

fn main() -> ExitCode {
    run(Options::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(
    Options { input, target, radius, output }: Options,
) -> Result<(), Box<dyn std::error::Error>> {
    let target = target.map_or_else(Target::current, Ok)?;
    let pixels = match &input {
        Some(path) => images::decode(path).map_err(|it| format!("{}: {it}", path.display()))?,
        None => Array2::from_shape_fn((360, 640), |(y, x)| match (x / 80 + y / 60) % 2 {
            0 => [250, (x / 3) as u8, (y / 2) as u8],
            _ => [20, 40, 90],
        }),
    };
    let planes = DeviceArray::from_host(target, 0..3)?.into_shape((3, 1, 1))?;
    let picture = channel::map(&pixels, &planes)?;

    let radius = f32::from(radius);
    let x = DeviceArray::arange(target, -radius, radius + 1.0, 1.0)?;
    let y = x.reshape((x.len(), 1))?;
    let disc = (&x * &x + &y * &y).le(radius * radius).cast::<f32>();
    let filter = (disc / disc.sum()?).eval()?;

    // The first call compiles kernels and makes plans.
    let timed = |name: &str, method: fn(&Planes, &DeviceArray2<f32>) -> Result<Planes, Error>| {
        method(&picture, &filter)?.max()?;
        let (start, result) = (Instant::now(), method(&picture, &filter)?);
        target.synchronize()?;
        println!("{name} on {}: {:.2?}", picture.target(), start.elapsed());
        Ok::<_, Error>(result)
    };
    let (blurred, direct) = (timed("FFT", by_fft)?, timed("direct", directly)?);
    println!("they differ by at most {:.1e} of 255", (&blurred - &direct).abs().max()?);

    let [red, green, blue] = [0, 1, 2].map(|plane| blurred.index_axis(Axis(0), plane));
    let pixels = pixel::map(red, green, blue)?.to_host()?;
    images::encode(&output, pixels).map_err(|it| format!("{}: {it}", output.display()))?;
    println!("wrote {}", output.display());
    Ok(())
}
