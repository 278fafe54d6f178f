//! The tiled matrix product as a `#[kernel]`, as CUDA C and as a plain loop.

use gpu_runtime::Error;
use gpu_runtime::ndarray::Array2;
use gpu_runtime::prelude::*;
use gpu_runtime::raw::Module;

use crate::support::{GPU, Random, Workload, narrow, time};

const TILE: usize = 32;

pub const WORKLOADS: &[Workload] = &[
    ("tiled", || product(GPU, 4096, |a, b, c| tiled::launch(a, b, c))),
    ("tiled_unchecked", tiled_unchecked),
    ("tiled_cuda_c", tiled_cuda_c),
    ("tiled_cpu", || product(Target::Cpu, 512, |a, b, c| tiled::launch(a, b, c))),
    ("naive_cpu", naive_cpu),
];

/// Its peers fuse the multiply and the add unasked, and `fastmath` lets a GPU do the same.
#[kernel(block = [TILE, TILE], fastmath)]
fn tiled(a: ArrayView2<f32>, b: ArrayView2<f32>, mut c: ArrayViewMut2<f32>) {
    let mut left = shared::<[[f32; TILE]; TILE]>();
    let mut right = shared::<[[f32; TILE]; TILE]>();
    let (x, y) = (thread_idx().x, thread_idx().y);
    let (row, column) = (global_idx().y, global_idx().x);
    let mut sum = 0.0;
    for tile in 0..a.ncols().div_ceil(TILE) {
        let (across, down) = (tile * TILE + x, tile * TILE + y);
        left[y][x] = if row < a.nrows() && across < a.ncols() { a[[row, across]] } else { 0.0 };
        right[y][x] = if down < b.nrows() && column < b.ncols() { b[[down, column]] } else { 0.0 };
        sync_threads();
        for k in 0..TILE {
            sum += left[y][k] * right[k][x];
        }
        sync_threads();
    }
    if row < c.nrows() && column < c.ncols() {
        c[[row, column]] = sum;
    }
}

const CUDA_C: &str = r#"
__global__ void tiled(const float* __restrict__ a, const float* __restrict__ b, float* c, int m, int n, int p) {
    __shared__ float left[32][32], right[32][32];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
    float sum = 0;
    for (int start = 0; start < n; start += 32) {
        left[y][x] = row < m && start + x < n ? a[row * n + start + x] : 0;
        right[y][x] = start + y < n && column < p ? b[(start + y) * p + column] : 0;
        __syncthreads();
        for (int k = 0; k < 32; ++k) sum = fmaf(left[y][k], right[k][x], sum);
        __syncthreads();
    }
    if (row < m && column < p) c[row * p + column] = sum;
}
"#;

type Matrix = DeviceArray2<f32>;

fn factors(size: usize) -> [Array2<f32>; 2] {
    let mut random = Random::new(1);
    [(); 2]
        .map(|()| Array2::from_shape_simple_fn((size, size), || narrow(random.between(-5.0, 5.0))))
}

fn check([a, b]: &[Array2<f32>; 2], c: &Array2<f32>) {
    for (i, j) in (0..a.nrows()).map(|i| (i, i * 37 % a.nrows())) {
        assert!((c[[i, j]] - a.row(i).dot(&b.column(j))).abs() < 0.02);
    }
}

fn product(
    target: Target,
    size: usize,
    multiply: impl Fn(&Matrix, &Matrix, &mut Matrix) -> Result<(), Error>,
) -> Result<f64, Error> {
    let host = factors(size);
    let (a, b) =
        (DeviceArray::from_host(target, &host[0])?, DeviceArray::from_host(target, &host[1])?);
    let mut c = DeviceArray::zeros(target, (size, size))?;
    let milliseconds = time(|| multiply(&a, &b, &mut c))?;
    check(&host, &c.to_host()?);
    Ok(milliseconds)
}

fn tiled_unchecked() -> Result<f64, Error> {
    // SAFETY: the kernel guards each index.
    let launcher = unsafe { tiled::on(GPU).unchecked() };
    product(GPU, 4096, |a, b, c| launcher.launch(a, b, c))
}

fn tiled_cuda_c() -> Result<f64, Error> {
    let function = Module::compile(CUDA_C)?.function("tiled")?;
    let launcher = || function.grid([4096 / TILE; 2]).block([TILE; 2]);
    // SAFETY: the matrices have these sizes.
    product(GPU, 4096, |a, b, c| unsafe { launcher().launch((a, b, c, 4096, 4096, 4096)) })
}

fn naive_cpu() -> Result<f64, Error> {
    let (host, mut c) = (factors(512), Array2::zeros((512, 512)));
    let milliseconds = time(|| {
        let [a, b] = std::hint::black_box(&host);
        for (i, j) in (0..a.nrows()).flat_map(|i| (0..b.ncols()).map(move |j| (i, j))) {
            c[[i, j]] = (0..a.ncols()).fold(0.0, |sum, k| sum + a[[i, k]] * b[[k, j]]);
        }
        Ok(())
    });
    milliseconds.inspect(|_| check(&host, &c))
}
