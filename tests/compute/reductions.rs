//! `reduce`, `reduce_axis` and `accumulate` as people call them.

use gpu_runtime::ndarray::{Array2, ArrayD, array};
use gpu_runtime::prelude::*;

use crate::functions::{add, fault_of, spend};
use crate::support::{Outcome, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        ones_do_not_stall, the_initial_value_counts_once, along_an_axis, empty_lanes,
        a_missing_axis, structs_and_tuples, on_a_stream, a_fault_names_its_line,
    );
}

fn ones_do_not_stall(target: Target) -> Outcome {
    let one = DeviceArray::from_host(target, &[1.0_f32])?;
    assert_eq!(add::reduce(one.broadcast(1 << 25).expect("a stretch"), 0.0)?, 33_554_432.0);
    assert_eq!((0..1 << 25).fold(0.0_f32, |sum, _| add(sum, 1.0)), 16_777_216.0);
    Ok(())
}

fn the_initial_value_counts_once(_: Target) -> Outcome {
    assert_eq!(add::reduce(1..=1_000_000_i64, 7)?, 500_000_500_007);
    assert_eq!(add::reduce(&Vec::<i64>::new(), 7)?, 7);
    assert_eq!(add::reduce(5_i64, 7)?, 12);
    Ok(())
}

fn along_an_axis(_: Target) -> Outcome {
    let matrix = array![[1_i64, 2, 3], [4, 5, 6]];
    assert_eq!(add::reduce_axis(&matrix, Axis(0), 10)?, array![15, 17, 19]);
    assert_eq!(add::reduce_axis(&matrix, Axis(1), 0)?, array![6, 15]);
    assert_eq!(add::accumulate(&matrix, Axis(0))?, array![[1, 2, 3], [5, 7, 9]]);
    assert_eq!(
        add::accumulate(matrix.slice(s![.., ..;-1]), Axis(1))?,
        array![[3, 5, 6], [6, 11, 15]]
    );
    assert_eq!(add::accumulate(1..5_i64, Axis(0))?, array![1, 3, 6, 10]);
    Ok(())
}

fn empty_lanes(_: Target) -> Outcome {
    let empty = Array2::<i64>::zeros((2, 0));
    assert_eq!(add::reduce_axis(&empty, Axis(1), 7)?, array![7, 7]);
    assert_eq!(add::reduce_axis(&empty, Axis(0), 7)?.dim(), 0);
    assert_eq!(add::accumulate(&empty, Axis(1))?.dim(), (2, 0));
    Ok(())
}

fn a_missing_axis(_: Target) -> Outcome {
    let matrix = ArrayD::<i64>::zeros(&[2, 3][..]);
    let parts = ["add", "[2, 3]", "no axis 2"];
    assert_mentions(add::reduce_axis(&matrix, Axis(2), 0).unwrap_err(), &parts);
    assert_mentions(add::accumulate(&matrix, Axis(2)).unwrap_err(), &parts);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Bounds {
    low: i8,
    high: f64,
}

#[vectorize]
fn cover(a: Bounds, b: Bounds) -> Bounds {
    Bounds { low: a.low.min(b.low), high: a.high.max(b.high) }
}

/// First `a` and then `b`, each as `x * it.0 + it.1`.
#[vectorize]
fn then(a: (i32, i32), b: (i32, i32)) -> (i32, i32) {
    (a.0 * b.0, a.1 * b.0 + b.1)
}

fn structs_and_tuples(_: Target) -> Outcome {
    let bounds: Vec<_> = (-50..50).map(|it| Bounds { low: it, high: it.into() }).collect();
    assert_eq!(cover::reduce(&bounds, bounds[50])?, Bounds { low: -50, high: 49.0 });
    let steps = [(2, 1), (3, 0), (1, -4)];
    assert_eq!(then::reduce(&steps, (0, 5))?, (0, 29));
    assert_eq!(then::accumulate(&steps, Axis(0))?, array![(2, 1), (6, 3), (6, -1)]);
    Ok(())
}

fn on_a_stream(target: Target) -> Outcome {
    let stream = Stream::new(target)?;
    let (values, add) = (stream.to_device(0..100_000_i64)?, add::on(target).stream(&stream));
    assert_eq!(add.accumulate(&values, Axis(0))?.max()?, 4_999_950_000);
    assert_eq!(add.reduce(&values, 1)?, 4_999_950_001);
    Ok(())
}

fn a_fault_names_its_line(_: Target) -> Outcome {
    assert_mentions(fault_of(spend::reduce(&[1, 1, 0, 1], 0)), &["over budget", "functions.rs"]);
    assert_eq!(fault_of(spend::reduce(&[1, 1, 0], 1)).element(), Some(2));
    assert_eq!(spend::reduce(&[1, 1, 0], 0)?, 2);
    Ok(())
}
