//! Calls that have gone wrong in other libraries.

use gpu_runtime::ndarray::{Array1, Array2, Array3, arr0, array};
use gpu_runtime::prelude::*;

use crate::functions::{add_up, extremes, histogram, matmul, scale, sum_and_max, sum2d};
use crate::support::{Outcome, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        a_scalar_core_follows_the_batch, one_matrix_serves_a_batch, an_output_has_a_fixed_size,
        an_output_gives_its_own_size, several_outputs, a_fresh_output_starts_at_zero,
        an_empty_core_runs_the_body, a_batch_passes_the_limit_of_a_grid,
    );
}

fn a_scalar_core_follows_the_batch(_: Target) -> Outcome {
    let y = scale::map(&array![[1, 2], [3, 4]], &array![10, 100])?;
    assert_eq!(y, array![[10, 20], [300, 400]]);
    Ok(())
}

fn one_matrix_serves_a_batch(_: Target) -> Outcome {
    let a = array![[[1.0, 0.0], [0.0, 1.0]], [[2.0, 0.0], [0.0, 2.0]]];
    let c = matmul::map(&a, &array![[1.0, 2.0], [3.0, 4.0]])?;
    assert_eq!(c, array![[[1.0, 2.0], [3.0, 4.0]], [[2.0, 4.0], [6.0, 8.0]]]);
    Ok(())
}

fn an_output_has_a_fixed_size(_: Target) -> Outcome {
    assert_eq!(extremes::map(&array![4, -1, 9])?, array![-1, 9]);
    Ok(())
}

fn an_output_gives_its_own_size(_: Target) -> Outcome {
    let (bins, mut counts) = (array![2, 0, 2], Array1::zeros(4));
    histogram::map_into(&bins, &mut counts)?;
    assert_eq!(counts, array![1, 0, 2, 0]);
    assert_mentions(histogram::map(&bins).unwrap_err(), &["`k`", "map_into"]);
    Ok(())
}

fn several_outputs(_: Target) -> Outcome {
    assert_eq!(sum_and_max::map(&array![[1, 5], [7, 2]])?, (array![6, 9], array![5, 7]));
    Ok(())
}

fn a_fresh_output_starts_at_zero(target: Target) -> Outcome {
    let x = array![1, 2, 3];
    let on_device = DeviceArray::from_host(target, &x)?;
    for _ in 0..5 {
        assert_eq!(add_up::map(&x)?, arr0(6));
        assert_eq!(add_up::map(&on_device)?.to_host()?, arr0(6));
    }
    Ok(())
}

fn an_empty_core_runs_the_body(_: Target) -> Outcome {
    let empty = Array2::zeros((2, 0));
    assert_eq!(sum_and_max::map(&empty)?, (array![0, 0], array![i32::MIN, i32::MIN]));
    assert_eq!(sum2d::map(&Array3::zeros((2, 0, 3)))?, array![0.0, 0.0]);
    Ok(())
}

fn a_batch_passes_the_limit_of_a_grid(_: Target) -> Outcome {
    let a = Array3::from_shape_fn((70_000, 2, 2), |(item, i, j)| (item + i + j) as f32);
    assert!(matmul::map(&a, &array![[2.0, 0.0], [0.0, 2.0]])? == a * 2.0);
    Ok(())
}
