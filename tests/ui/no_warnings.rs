#![deny(warnings)]
#![forbid(unsafe_code)]

use gpu_runtime::prelude::*;

#[vectorize(T = [f32, f64])]
fn halve<T>(x: T) -> T {
    x * 0.5
}

#[guvectorize("(m,n)->(m),()", T = [f32, f64])]
fn halves<T>(a: ArrayView2<T>, firsts: &mut [T]) -> T {
    let (mut total, half) = (0.0, 0.5);
    let copy = scratch::<T>(m);
    copy.fill(half);
    for i in prange(0..m) {
        firsts[i] = a[[i, 0]] * copy[i];
        total += halve(a[[i, 0]]);
    }
    total
}

fn main() {
    assert_eq!(halves::map(ArrayView2::from(&[[3.0_f32]])).unwrap().1[()], 1.5);
    assert_eq!(halve::map(&[3.0_f32]).unwrap()[0], 1.5);
}
