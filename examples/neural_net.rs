//! Trains a 4-100-100-3 network to tell the three species of Fisher's iris data apart.
//!
//! `cargo run --release --example neural_net -- --help`

use clap::Parser;
use gpu_runtime::ndarray::{Array1, Array2};
use gpu_runtime::prelude::*;
use gpu_runtime::random::{Normal, Rng};
use gpu_runtime::{Error, linalg};

const WIDTHS: [usize; 4] = [4, 100, 100, 3];
const RATE: f32 = 0.1;

type Matrix = DeviceArray2<f32>;

#[vectorize]
fn activate(sum: f32, bias: f32) -> f32 {
    (sum + bias).max(0.0)
}

/// The gradient before an activation, from the one after it.
#[vectorize]
fn back_through(gradient: f32, activation: f32) -> f32 {
    if activation > 0.0 { gradient } else { 0.0 }
}

struct Layer {
    weights: Matrix,
    biases: DeviceArray1<f32>,
}

/// Each layer's outputs, with a row for each flower. The last are the species' probabilities.
fn forward(layers: &[Layer], inputs: &Matrix) -> Result<Vec<Matrix>, Error> {
    let mut outputs: Vec<Matrix> = Vec::new();
    for (number, Layer { weights, biases }) in layers.iter().enumerate() {
        let mut sums = linalg::matmul(outputs.last().unwrap_or(inputs), weights)?;
        if number + 1 < layers.len() {
            activate::map_inplace(&mut sums, biases)?;
        } else {
            let column = (sums.len_of(Axis(0)), 1);
            let greatest = (&sums + biases).max_axis(Axis(1))?.into_shape(column)?;
            sums.update(|sums| (sums + biases - &greatest).exp())?;
            sums.div_assign(&sums.sum_axis(Axis(1))?.into_shape(column)?)?;
        }
        outputs.push(sums);
    }
    Ok(outputs)
}

/// One step of gradient descent on the mean cross-entropy.
fn train(layers: &mut [Layer], inputs: &Matrix, answers: &Matrix) -> Result<(), Error> {
    let outputs = forward(layers, inputs)?;
    let flowers = inputs.len_of(Axis(0)) as f32;
    let mut gradient = ((&outputs[layers.len() - 1] - answers) / flowers).eval()?;
    for (number, Layer { weights, biases }) in layers.iter_mut().enumerate().rev() {
        let below = if number == 0 { inputs } else { &outputs[number - 1] };
        let mut next = linalg::matmul(&gradient, weights.t())?;
        back_through::map_inplace(&mut next, below)?;
        linalg::gemm(-RATE, below.t(), &gradient, 1.0, weights)?;
        biases.sub_assign(RATE * &gradient.sum_axis(Axis(0))?)?;
        gradient = next;
    }
    Ok(())
}

/// Trains on four flowers in five, and tests on the others.
#[derive(Parser)]
struct Options {
    /// cpu, parallel, gpu or auto [default: GPU_RUNTIME_TARGET, else auto]
    #[arg(long)]
    target: Option<Target>,
    /// The steps of gradient descent
    #[arg(long, default_value_t = 500)]
    steps: usize,
    /// For the first weights
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> Result<(), Error> {
    let Options { target, steps, seed } = Options::parse();
    let (target, iris) = (target.map_or_else(Target::current, Ok)?, linfa_datasets::iris());
    let flowers = |held_out: bool| -> Result<(Matrix, DeviceArray1<usize>), Error> {
        let rows: Vec<_> =
            (0..iris.targets.len()).filter(|row| (row % 5 == 0) == held_out).collect();
        let sizes =
            Array2::from_shape_fn((rows.len(), 4), |(i, j)| iris.records[[rows[i], j]] as f32);
        let species = Array1::from_iter(rows.iter().map(|&row| iris.targets[row]));
        Ok((DeviceArray::from_host(target, &sizes)?, DeviceArray::from_host(target, &species)?))
    };
    let ((mut inputs, species), (mut tests, truth)) = (flowers(false)?, flowers(true)?);
    let answers = species.reshape((species.len(), 1))?.eq(0..3).cast::<f32>().eval()?;
    let mean = inputs.mean_axis(Axis(0))?;
    let variance = (&inputs - &mean).powi(2).mean_axis(Axis(0))?;
    for sizes in [&mut inputs, &mut tests] {
        sizes.update(|sizes| (sizes - &mean) / variance.sqrt())?;
    }

    let (mut rng, mut layers) = (Rng::new(seed, 0), Vec::new());
    for (&below, &width) in WIDTHS.iter().zip(&WIDTHS[1..]) {
        let normal = Normal { mean: 0.0, std_dev: (2.0 / below as f32).sqrt() };
        let weights = rng.array(target, (below, width), normal)?;
        layers.push(Layer { weights, biases: DeviceArray::zeros(target, width)? });
    }
    let chances =
        |layers: &[Layer], of| Ok::<_, Error>(forward(layers, of)?.remove(layers.len() - 1));
    for step in 1..=steps {
        train(&mut layers, &inputs, &answers)?;
        if step % 100 == 0 {
            let loss = -(&chances(&layers, &inputs)? * &answers).sum_axis(Axis(1))?.ln().mean()?;
            println!("step {step}: loss {loss:.4}");
        }
    }

    let right = chances(&layers, &tests)?.argmax_axis(Axis(1))?.eq(&truth).cast::<usize>().sum()?;
    println!("{right} of {} held-out flowers are right, on {}", truth.len(), truth.target());
    Ok(())
}
