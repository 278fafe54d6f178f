//! Values that depend on how a back end compiles arithmetic.

use gpu_runtime::ndarray::{Array1, array};
use gpu_runtime::prelude::*;

use crate::functions::{axpy, mandel, sinc};
use crate::support::{Outcome, Random, Suite, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        literals_keep_their_type, only_mul_add_is_fused, subnormals_survive,
        sinc_has_the_same_bits, mandel_matches_the_plain_function,
        a_loop_may_leave_in_any_round,
    );
    cases!(suite.gpu: fastmath_fuses);
}

#[vectorize]
fn tenth(x: f32) -> f32 {
    x * 0.1
}

#[vectorize]
fn times_e(x: f64) -> f64 {
    x * std::f64::consts::E
}

#[vectorize]
fn fused(a: f32, b: f32, c: f32) -> f32 {
    a.mul_add(b, c)
}

#[vectorize(fastmath)]
fn fast_axpy(a: f32, x: f32, y: f32) -> f32 {
    a * x + y
}

#[vectorize]
fn quarter(x: f32) -> f32 {
    x * 0.25
}

fn literals_keep_their_type(_: Target) -> Outcome {
    assert_eq!(tenth::map(&[9.0])?, array![0.900_000_04]);
    assert_eq!(times_e::map(&[1.0])?, array![std::f64::consts::E]);
    Ok(())
}

fn only_mul_add_is_fused(_: Target) -> Outcome {
    assert_eq!(axpy::map(&[0.1], &[10.0], &[-1.0])?, array![0.0]);
    assert_eq!(fused::map(&[0.1], &[10.0], &[-1.0])?, array![1.490_116_1e-8]);
    Ok(())
}

fn fastmath_fuses() -> Outcome {
    assert_eq!(fast_axpy::on(Target::Gpu).map(&[0.1], &[10.0], &[-1.0])?, array![1.490_116_1e-8]);
    Ok(())
}

fn subnormals_survive(_: Target) -> Outcome {
    assert_eq!(quarter::map(&[f32::MIN_POSITIVE])?, array![2.938_736e-39]);
    Ok(())
}

fn sinc_has_the_same_bits(_: Target) -> Outcome {
    let mut random = Random::new(1);
    let mut x = Array1::from_shape_fn(50_000, |_| random.between(-5.0, 5.0));
    x.slice_mut(s![..4]).assign(&array![0.0, 1e-30, 12345.678, -3e20]);
    let narrow = x.mapv(|x| x as f32);
    let (y, narrow_y) = (sinc::map(&x)?, sinc::map(&narrow)?);
    assert!(y.mapv(f64::to_bits) == sinc::on(Target::Cpu).map(&x)?.mapv(f64::to_bits));
    assert!(narrow_y.mapv(f32::to_bits) == sinc::on(Target::Cpu).map(&narrow)?.mapv(f32::to_bits));
    assert!(x.iter().zip(y).all(|(&x, y)| (y - sinc(x)).abs() <= 4.0 * f64::EPSILON * y.abs()));
    assert!(
        narrow
            .iter()
            .zip(narrow_y)
            .all(|(&x, y)| (y - sinc(x)).abs() <= 4.0 * f32::EPSILON * y.abs())
    );
    Ok(())
}

fn mandel_matches_the_plain_function(_: Target) -> Outcome {
    let image = mandel::map(0..150 * 100, -2.0, 1.0, -1.0, 1.0, 150, 100, 255)?;
    let plain = (0..150 * 100).map(|tid| mandel(tid, -2.0, 1.0, -1.0, 1.0, 150, 100, 255));
    assert!(image == Array1::from_iter(plain));
    Ok(())
}

/// Short loops with a second exit are compiled in strips of several rounds.
#[vectorize]
pub fn sum_until(start: i8, end: i8, stop: i8) -> i32 {
    let mut sum = 0;
    for i in start..end {
        if i == stop {
            break;
        } else if i == 3 {
            continue;
        }
        sum += i as i32 + 1000;
    }
    sum
}

fn a_loop_may_leave_in_any_round(_: Target) -> Outcome {
    let bounds = Array1::from_iter((-2..9).chain([i8::MIN, i8::MAX]));
    let along = |shape: [usize; 3]| bounds.to_shape(shape);
    let sums = sum_until::map(&along([13, 1, 1])?, &along([1, 13, 1])?, &bounds)?;
    for ((start, end, stop), &sum) in sums.indexed_iter() {
        assert_eq!(sum, sum_until(bounds[start], bounds[end], bounds[stop]));
    }
    Ok(())
}
