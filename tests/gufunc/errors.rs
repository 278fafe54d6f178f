//! Arguments that do not fit a signature.

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array1, Array2, Array3, ArrayD, IxDyn, arr0};
use gpu_runtime::prelude::*;

use crate::functions::{convolve, cross, difference, matmul, norm, sum_and_max};
use crate::support::{Outcome, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.once: cores_disagree, sizes_are_wrong, batches_disagree, axes_are_wrong);
    cases!(suite.each_target: too_much_memory_is_an_error);
}

fn zeros(shape: &[usize]) -> ArrayD<f32> {
    ArrayD::zeros(IxDyn(shape))
}

fn cores_disagree() -> Outcome {
    let error = matmul::map(&zeros(&[7, 2, 4]), &zeros(&[3, 5])).unwrap_err();
    assert_eq!(error.to_string(), "matmul: the core dimension `n` is 4 in `a` but 3 in `b`");
    assert!(matches!(error, Error::CoreMismatch { dimension: "n", lengths: [4, 3], .. }));
    let error = matmul::map_into(&zeros(&[2, 4]), &zeros(&[4, 5]), &mut zeros(&[2, 1]));
    assert_mentions(error.unwrap_err(), &["`p` is 5 in `b` but 1 in `c`"]);
    let error = matmul::map(&Array1::zeros(4), &Array2::zeros((4, 5))).unwrap_err();
    assert_mentions(error, &["(m,n),(n,p)->(m,p)", "`a` has shape [4]", "2 axes"]);
    assert_mentions(norm::map(1.0).unwrap_err(), &["`x` has shape []", "alone has 1 axis"]);
    Ok(())
}

fn sizes_are_wrong() -> Outcome {
    let error = cross::map(&zeros(&[3]), &zeros(&[5, 2])).unwrap_err();
    assert_mentions(error, &["`b` has length 2", "must be 3"]);
    let error = difference::map(&Array1::zeros(0)).unwrap_err();
    assert_mentions(error, &["`n-1` would be -1", "n = 0"]);
    let error = convolve::map_into(&[1, 2, 3], &[1, 2], &mut Array1::zeros(5)).unwrap_err();
    assert_mentions(error, &["`y` has length 5", "`m+n-1`", "must be 4", "m = 3, n = 2"]);
    Ok(())
}

fn batches_disagree() -> Outcome {
    let error = matmul::map(&zeros(&[7, 2, 4]), &zeros(&[6, 4, 5])).unwrap_err();
    assert_mentions(error, &["`a` of shape [7, 2, 4]", "`b` of shape [6, 4, 5]", "broadcast"]);
    let error = norm::map_into(&zeros(&[7, 2]), &mut arr0(0.0)).unwrap_err();
    assert_mentions(error, &["has the batch []", "the inputs have [7]"]);
    let (mut sums, mut greatest) = (Array1::zeros(2), Array1::zeros(3));
    let error = sum_and_max::map_into(&[1, 2], &mut sums, &mut greatest).unwrap_err();
    assert_mentions(error, &["`output_0` of shape [2]", "`output_1` of shape [3]"]);
    Ok(())
}

fn axes_are_wrong() -> Outcome {
    let a = Array3::zeros((2, 2, 2));
    assert_mentions(norm::axis(Axis(3)).map(&a).unwrap_err(), &["`x` has 3 axes, so no axis 3"]);
    assert_mentions(matmul::axis(Axis(0)).map(&a, &a).unwrap_err(), &["`a` has 2", "use `axes`"]);
    let error = |axes: &[&[Axis]]| matmul::axes(axes).map(&a, &a).unwrap_err();
    let good = &[Axis(0), Axis(1)];
    assert_mentions(error(&[&[Axis(0), Axis(0)], good, good]), &["axis 0 of `a` twice"]);
    assert_mentions(error(&[good, &[Axis(0), Axis(3)], good]), &["`b` has 3 axes, so no axis 3"]);
    assert_mentions(error(&[good, good]), &["[] for `c`, whose core has 2 axes"]);
    assert_mentions(error(&[good, good, good, &[]]), &["4 lists for 3 operands"]);
    Ok(())
}

#[guvectorize("(n)->()")]
fn greedy(x: ArrayView1<f32>) -> f32 {
    let table = scratch::<f32>((n, n));
    table[[0, 0]] + x[0]
}

fn too_much_memory_is_an_error(_: Target) -> Outcome {
    let one = arr0(1.0);
    let [tall, wide] = [(1 << 22, 1), (1, 1 << 22)].map(|it| one.broadcast(it).unwrap());
    assert_mentions(matmul::map(tall, wide).unwrap_err(), &["bytes"]);
    assert_mentions(greedy::map(wide).unwrap_err(), &["bytes"]);
    assert!(greedy::map(one.broadcast(1_usize << 40).unwrap()).is_err());
    assert_eq!(greedy::map(&[2.0, 3.0])?, arr0(2.0));
    Ok(())
}
