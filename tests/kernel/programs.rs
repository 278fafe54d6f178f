//! The kernels of a CUDA textbook.

use gpu_runtime::ndarray::{Array1, Array2};
use gpu_runtime::prelude::*;

use crate::support::{Outcome, Random, Suite};
use crate::{compile, correct, on_cpu};

pub fn register(suite: &mut Suite) {
    correct!(suite: scaling, tiled_product, reduction, histogram, jacobi, scan);
    compile!(suite: array_scale, tiled<16>, tree_sum, count, relax, prefix_sums);
}

#[kernel]
pub fn array_scale(src: &[f64], dst: &mut [f64], scale: f64) {
    let i = global_idx().x;
    if i < dst.len() {
        dst[i] = src[i] * scale;
    }
}

fn scaling(target: Target) -> Outcome {
    for len in [0, 1, 255, 256, 257, 70_000] {
        let (src, mut dst) = (Array1::range(0.0, len as f64, 1.0), Array1::zeros(len));
        array_scale::launch(&src, &mut dst, 5.0)?;
        assert_eq!(dst, &src * 5.0);

        let (src_there, mut there) =
            (DeviceArray::from_host(target, &src)?, DeviceArray::zeros(target, len)?);
        array_scale::launch(&src_there, &mut there, -1.0)?;
        assert_eq!(there.to_host()?, -src);
    }
    Ok(())
}

#[kernel(block = [TILE, TILE])]
fn tiled<const TILE: usize>(a: ArrayView2<f32>, b: ArrayView2<f32>, mut c: ArrayViewMut2<f32>) {
    let mut left = shared::<[[f32; TILE]; TILE]>();
    let mut right = shared::<[[f32; TILE]; TILE]>();
    let (x, y) = (thread_idx().x, thread_idx().y);
    let (row, column) = (global_idx().y, global_idx().x);
    let mut sum = 0.0;
    for start in (0..a.ncols()).step_by(TILE) {
        left[y][x] =
            if row < a.nrows() && start + x < a.ncols() { a[[row, start + x]] } else { 0.0 };
        right[y][x] =
            if start + y < b.nrows() && column < b.ncols() { b[[start + y, column]] } else { 0.0 };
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

fn tiled_product(_: Target) -> Outcome {
    let (ones, mut c) = (Array2::ones((17, 17)), Array2::zeros((17, 17)));
    tiled::<16>::launch(&ones, &ones, &mut c)?;
    assert_eq!(c, Array2::from_elem((17, 17), 17.0));

    let mut random = Random::new(4);
    for (m, n, p) in [(1, 1, 1), (5, 0, 3), (33, 20, 9), (8, 16, 24)] {
        let mut matrix =
            |shape| Array2::from_shape_simple_fn(shape, || random.between(-1.0, 1.0) as f32);
        let (a, b, mut c) = (matrix((m, n)), matrix((p, n)), matrix((p, m)));
        tiled::<8>::launch(&a, b.t(), c.view_mut().reversed_axes())?;
        let product = |(j, i)| (0..n).fold(0.0, |sum, k| sum + a[[i, k]] * b[[j, k]]);
        assert_eq!(c, Array2::from_shape_fn((p, m), product));
    }
    Ok(())
}

#[kernel(block = 64)]
fn tree_sum(x: &[f32], sums: &mut [f32]) {
    let mut partial = shared::<[f32; 64]>();
    let (t, i) = (thread_idx().x, global_idx().x);
    if i < x.len() {
        partial[t] = x[i];
    }
    let mut half = block_dim().x / 2;
    while half > 0 {
        sync_threads();
        if t < half {
            partial[t] += partial[t + half];
        }
        half /= 2;
    }
    if t == 0 {
        sums[block_idx().x] = partial[0];
    }
}

fn reduction(_: Target) -> Outcome {
    fn halves(x: &[f32]) -> f32 {
        let (low, high) = x.split_at(x.len() / 2);
        let sums: Vec<_> = low.iter().zip(high).map(|(a, b)| a + b).collect();
        if let [sum] = sums[..] { sum } else { halves(&sums) }
    }
    let mut random = Random::new(5);
    let mut x: Vec<_> = (0..1000).map(|_| random.between(-1.0, 1.0) as f32).collect();
    let mut sums = vec![0.0; 16];
    tree_sum::over(x.len()).launch(&x, &mut sums)?;
    x.resize(1024, 0.0);
    assert_eq!(sums, x.chunks(64).map(halves).collect::<Vec<_>>());
    Ok(())
}

#[kernel]
fn count(bytes: &[u8], bins: &mut [u32]) {
    let mut own = shared::<[u32; 256]>();
    for i in (global_idx().x..bytes.len()).step_by(grid_size().x) {
        atomic_add(&mut own[bytes[i] as usize], 1);
    }
    sync_threads();
    for bin in (thread_idx().x..256).step_by(block_dim().x) {
        atomic_add(&mut bins[bin], own[bin]);
    }
}

fn histogram(_: Target) -> Outcome {
    let mut random = Random::new(6);
    let bytes: Vec<_> = (0..100_000).map(|_| random.between(0.0, 16.0).powi(2) as u8).collect();
    let (mut bins, mut expected) = (vec![1; 256], vec![1; 256]);
    count::grid(12).block(96).launch(&bytes, &mut bins)?;
    bytes.iter().for_each(|&byte| expected[byte as usize] += 1);
    assert_eq!(bins, expected);
    Ok(())
}

#[kernel]
fn relax(old: ArrayView2<f64>, mut new: ArrayViewMut2<f64>, change: &mut f64) {
    let (i, j) = (global_idx().y, global_idx().x);
    let mut own = 0.0;
    if 0 < i && i + 1 < old.nrows() && 0 < j && j + 1 < old.ncols() {
        new[[i, j]] =
            0.25 * (old[[i - 1, j]] + old[[i + 1, j]] + old[[i, j - 1]] + old[[i, j + 1]]);
        own = (new[[i, j]] - old[[i, j]]).abs();
    }
    let most = block_max(own);
    if thread_idx().x == 0 && thread_idx().y == 0 {
        atomic_max(change, most);
    }
}

#[allow(clippy::reversed_empty_ranges, reason = "a negative index counts from the end")]
fn jacobi(target: Target) -> Outcome {
    let mut plate = Array2::from_shape_fn((21, 45), |(i, j)| if i == 0 { j as f64 } else { 0.0 });
    let (mut old, mut new) =
        (DeviceArray::from_host(target, &plate)?, DeviceArray::from_host(target, &plate)?);
    for _ in 0..5 {
        let mut change = 0.0;
        relax::launch(&old, &mut new, &mut change)?;
        std::mem::swap(&mut old, &mut new);

        let before = plate.clone();
        let sum = &before.slice(s![..-2, 1..-1])
            + &before.slice(s![2.., 1..-1])
            + before.slice(s![1..-1, ..-2])
            + before.slice(s![1..-1, 2..]);
        plate.slice_mut(s![1..-1, 1..-1]).assign(&(0.25 * sum));
        assert_eq!(change, (&plate - &before).fold(0.0, |most: f64, it| most.max(it.abs())));
    }
    assert_eq!(old.to_host()?, plate);
    Ok(())
}

#[device(sync, T = [f32, i64])]
fn warp_scan<T>(mut value: T) -> T {
    for distance in [1, 2, 4, 8, 16] {
        let lower = shuffle_up(value, distance);
        if lane_idx() >= distance {
            value += lower;
        }
    }
    value
}

#[device(sync, T = [f32, i64])]
fn block_scan<T>(value: T) -> T {
    let mut totals = shared::<[T; 32]>();
    let (own, warp) = (warp_scan(value), thread_idx().x / 32);
    sync_threads();
    if lane_idx() == 31 {
        totals[warp] = own;
    }
    sync_threads();
    own + totals[..warp].iter().sum::<T>()
}

/// Scans each block's values twice.
#[kernel(block = 128, T = [f32, i64])]
fn prefix_sums<T>(x: &mut [T]) {
    let i = global_idx().x;
    x[i] = block_scan(block_scan(x[i]));
}

fn scan(_: Target) -> Outcome {
    let mut x: Vec<i64> = (0..384).map(|it| it * it % 17 - 8).collect();
    let mut expected = x.clone();
    for (block, i) in (0..6).flat_map(|round| (1..128).map(move |i| (round / 2 * 128, i))) {
        expected[block + i] += expected[block + i - 1];
    }
    prefix_sums::launch(&mut x)?;
    assert_eq!(x, expected);

    let mut x: Vec<f32> = (1..=256).map(|it| 1.0 / it as f32).collect();
    let mut expected = x.clone();
    on_cpu(|| prefix_sums::launch(&mut expected))?;
    prefix_sums::launch(&mut x)?;
    assert_eq!(x, expected);
    Ok(())
}
