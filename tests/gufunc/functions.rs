//! The functions that several modules call.

use gpu_runtime::prelude::*;

#[guvectorize("(m,n),(n,p)->(m,p)")]
pub fn matmul(a: ArrayView2<f32>, b: ArrayView2<f32>, mut c: ArrayViewMut2<f32>) {
    for i in 0..m {
        for j in 0..p {
            c[[i, j]] = 0.0;
            for k in 0..n {
                c[[i, j]] += a[[i, k]] * b[[k, j]];
            }
        }
    }
}

#[guvectorize("(m,n)->()")]
pub fn sum2d(a: ArrayView2<f64>) -> f64 {
    let mut sum = 0.0;
    for i in prange(0..m) {
        for j in 0..n {
            sum += a[[i, j]];
        }
    }
    sum
}

#[guvectorize("(n)->()")]
pub fn norm(x: &[f32]) -> f32 {
    let mut sum = 0.0_f32;
    for i in prange(0..n) {
        sum += x[i] * x[i];
    }
    sum.sqrt()
}

#[guvectorize("(n),()->(n)", T = [i32, f64])]
pub fn scale<T>(x: &[T], factor: T, y: &mut [T]) {
    for i in 0..n {
        y[i] = x[i] * factor;
    }
}

#[guvectorize("(n)->(2)")]
pub fn extremes(x: ArrayView1<i32>, out: &mut [i32]) {
    let (mut least, mut greatest) = (i32::MAX, i32::MIN);
    for i in prange(0..n) {
        least = least.min(x[i]);
        greatest = greatest.max(x[i]);
    }
    out[0] = least;
    out[1] = greatest;
}

#[guvectorize("(n)->(k)")]
pub fn histogram(bins: &[u32], counts: &mut [u32]) {
    for i in 0..n {
        counts[bins[i] as usize] += 1;
    }
}

#[guvectorize("(n)->(),()")]
pub fn sum_and_max(x: &[i32]) -> (i32, i32) {
    (x.iter().sum(), x.iter().fold(i32::MIN, |best, &it| best.max(it)))
}

#[guvectorize("(n)->()")]
pub fn add_up(x: ArrayView1<i32>, out: &mut i32) {
    for i in 0..n {
        *out += x[i];
    }
}

#[guvectorize(" ( m ) , ( n ) -> ( m + n - 1 ) ")]
pub fn convolve(x: &[i64], kernel: ArrayView1<i64>, y: &mut [i64]) {
    for k in 0..m + n - 1 {
        let mut sum = 0;
        for j in (k + 1).saturating_sub(m)..n.min(k + 1) {
            sum += x[k - j] * kernel[j];
        }
        y[k] = sum;
    }
}

#[guvectorize("(n)->(n-1)")]
pub fn difference(x: &[i32], y: &mut [i32]) {
    for i in 1..n {
        y[i - 1] = x[i] - x[i - 1];
    }
}

#[guvectorize("(3),(3)->(3)")]
pub fn cross(a: &[f32], b: &[f32], c: &mut [f32]) {
    for i in 0..3 {
        let (j, k) = ((i + 1) % 3, (i + 2) % 3);
        c[i] = a[j] * b[k] - a[k] * b[j];
    }
}
