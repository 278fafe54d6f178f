//! Device arrays and their views.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gpu_runtime::ndarray::{Array2, Array3, NewAxis, array};
use gpu_runtime::prelude::*;

use crate::support::{Outcome, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target: views_match_ndarray, zeros_after_reuse, fill_and_assign, a_copy_is_independent, the_rank_returns_to_the_type);
    cases!(suite.once: describes_itself, bad_indices_panic, bad_reshapes_are_errors);
}

fn views_match_ndarray(target: Target) -> Outcome {
    let host =
        Array3::from_shape_fn((3, 4, 5), |(i, j, k)| Complex::new(i as f64, (j * 5 + k) as f64));
    let device = DeviceArray::from_host(target, &host)?;
    macro_rules! check {
        ($($call:tt)*) => { assert_eq!(device.$($call)*.to_host()?, host.$($call)*) };
    }
    check!(slice(s![1.., ..;-2, -1]));
    check!(slice(s![-2, NewAxis, 1..4;2, 4..;-1]));
    check!(slice(s![3.., ..0;-1, ..]));
    check!(t());
    check!(view().permuted_axes([1, 2, 0]));
    check!(index_axis(Axis(1), 3));
    check!(view().into_dyn());
    check!(t().insert_axis(Axis(0)));
    check!(slice(s![.., ..;-2, 1]).insert_axis(Axis(1)));
    check!(view().into_dyn().insert_axis(Axis(3)));
    assert_eq!(device.reshape((6, 10))?.to_host()?, host.to_shape((6, 10))?);
    Ok(())
}

fn zeros_after_reuse(target: Target) -> Outcome {
    for _ in 0..3 {
        let mut array = DeviceArray::zeros(target, (30, 70))?;
        assert_eq!(array.to_host()?, Array2::from_elem((30, 70), false));
        array.fill(true)?;
    }
    Ok(())
}

fn fill_and_assign(target: Target) -> Outcome {
    let mut array = DeviceArray::zeros(target, (3, 2))?;
    array.assign(&[1, 2])?;
    array.slice_mut(s![1, ..]).fill(7)?;
    array.reshape_mut(6)?.slice_mut(s![4..]).assign(8..10)?;
    assert_eq!(array.to_host()?, array![[1, 2], [7, 7], [8, 9]]);
    Ok(())
}

fn a_copy_is_independent(target: Target) -> Outcome {
    let mut array = DeviceArray::from_host(target, &array![[1, 2], [3, 4]])?;
    let copy = array.t().to_owned()?;
    array.fill(0)?;
    assert_eq!((copy.target(), copy.reshape(4)?.to_host()?), (target, array![1, 3, 2, 4]));
    Ok(())
}

fn the_rank_returns_to_the_type(target: Target) -> Outcome {
    let mut array = DeviceArrayD::<i32>::zeros(target, vec![2, 3])?;
    let matrix: DeviceViewMut2<i32> = array.view_mut().into_dimensionality()?;
    assert_eq!((matrix.nrows(), matrix.ncols()), (2, 3));
    matrix.index_axis_move(Axis(1), 2).insert_axis(Axis(1)).assign(&array![[7], [8]])?;
    assert_eq!(array.to_host()?, array![[0, 0, 7], [0, 0, 8]].into_dyn());
    let line: Result<DeviceView1<i32>, _> = array.view().into_dimensionality();
    assert_mentions(line.unwrap_err(), &["[2, 3]", "1-dimensional"]);
    Ok(())
}

fn describes_itself() -> Outcome {
    let array = DeviceArray2::<f32>::zeros(Target::Parallel, (2, 3))?;
    let view = array.t();
    assert_eq!((view.dim(), view.ndim(), view.len(), view.len_of(Axis(0))), ((3, 2), 2, 6, 3));
    assert_eq!((array.is_standard_layout(), view.is_standard_layout()), (true, false));
    assert_eq!(
        format!("{view:?}"),
        "DeviceArray { element: f32, shape: [3, 2], strides: [1, 3], target: Parallel }"
    );
    Ok(())
}

fn bad_indices_panic() -> Outcome {
    let array = DeviceArray2::<u8>::zeros(Target::Cpu, (2, 3))?;
    let message = |view: &dyn Fn() -> usize| {
        *catch_unwind(AssertUnwindSafe(view)).unwrap_err().downcast::<String>().unwrap()
    };
    assert_mentions(
        message(&|| array.slice(s![.., ..4]).len()),
        &["index 4", "axis 1", "length 3"],
    );
    assert_mentions(message(&|| array.slice(s![2, ..]).len()), &["index 2", "axis 0"]);
    assert_mentions(message(&|| array.slice(s![-3.., ..]).len()), &["index -3"]);
    assert_mentions(message(&|| array.view().into_dyn().slice(s![..]).len()), &["1 axes", "has 2"]);
    assert_mentions(message(&|| array.index_axis(Axis(2), 0).len()), &["axis 2", "[2, 3]"]);
    assert_mentions(message(&|| array.view().insert_axis(Axis(3)).len()), &["axis 3", "[2, 3]"]);
    assert_mentions(message(&|| array.view().permuted_axes([1, 1]).len()), &["[1, 1]"]);
    Ok(())
}

fn bad_reshapes_are_errors() -> Outcome {
    let array = DeviceArray2::<u8>::zeros(Target::Cpu, (2, 3))?;
    assert_mentions(array.reshape(7).unwrap_err(), &["[2, 3]", "[7]"]);
    assert_mentions(array.t().reshape(6).unwrap_err(), &["[3, 2]", "[1, 3]", "to_owned"]);
    assert!(array.broadcast((2, 4)).is_none());
    Ok(())
}
