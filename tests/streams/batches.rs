//! Reductions and gufunc batches of host arrays flow through the GPU in chunks, with the same bits.

use gpu_runtime::ndarray::{Array1, Array2, ShapeBuilder};
use gpu_runtime::prelude::*;

use crate::functions::{fault_of, row_sum};
use crate::host_arrays::under_limits;
use crate::support::{Outcome, Random, Suite, cases};

const GPU: Target = Target::Gpu;
const CPU: Target = Target::Cpu;

pub fn register(suite: &mut Suite) {
    cases!(suite.gpu: reductions, long_gathers, reductions_fault_as_on_the_cpu, gufuncs, device_results);
    cases!(suite.whole_gpu: larger_than_the_limit);
}

/// Any change of order or grouping shows in the result.
#[vectorize]
fn mix(left: u32, right: u32) -> u32 {
    (left ^ 0x9e37_79b9).wrapping_mul(31).rotate_left(5).wrapping_add(right)
}

#[vectorize]
fn exact_sum(left: u32, right: u32) -> u32 {
    left.checked_add(right).unwrap()
}

#[guvectorize("(n),(n)->(n)")]
fn quotients(top: &[u32], bottom: &[u32], out: &mut [u32]) {
    for i in 1..n {
        out[i] = top[i] / bottom[i];
    }
}

fn numbers(shape: (usize, usize), fortran: bool) -> Array2<u32> {
    let mut random = Random::new(6);
    Array2::from_shape_simple_fn(shape.set_f(fortran), || 1 + random.below(1000) as u32)
}

fn reductions() -> Outcome {
    for (shape, fortran) in [((2100, 333), false), ((200_001, 3), false), ((700, 2048), true)] {
        let whole = numbers(shape, fortran);
        for x in [whole.view(), whole.slice(s![..;-1, ..;2])] {
            assert_eq!(mix::on(GPU).reduce(x, 7)?, mix::on(CPU).reduce(x, 7)?);
            for axis in [0, 1].map(Axis) {
                let [found, expected] = [GPU, CPU].map(|it| mix::on(it).reduce_axis(x, axis, 7));
                assert!(found? == expected?, "{shape:?} along {axis:?}");
            }
        }
        let row = Array1::from_iter(0..shape.1 as u32);
        let fused = || (lazy(&whole) * 3 + &row + lazy(0..shape.1 as u32)).argmax();
        assert_eq!(GPU.scope(fused)?, CPU.scope(fused)?);
    }
    Ok(())
}

/// More than is gathered at a time, in stretches that are no multiple of a segment.
fn long_gathers() -> Outcome {
    let x = Array2::from_shape_fn((1001, 9001).f(), |(row, column)| (row * 77 + column) as u32);
    assert_eq!(mix::on(GPU).reduce(&x, 7)?, mix::on(Target::Parallel).reduce(&x, 7)?);
    Ok(())
}

/// The first overflow is between two segments, and a later one inside a segment.
fn reductions_fault_as_on_the_cpu() -> Outcome {
    let mut x = Array1::zeros(1_000_000);
    for place in [5, 5000, 900_000, 900_001] {
        x[place] = 1 << 31;
    }
    let [found, expected] = [GPU, CPU].map(|it| fault_of(exact_sum::on(it).reduce(&x, 0)));
    assert_eq!((found.element(), found), (Some(8191), expected));
    Ok(())
}

fn gufuncs() -> Outcome {
    for fortran in [false, true] {
        let (top, mut bottom) =
            (numbers((30_001, 20), fortran), numbers((30_001, 20), false) / 9 + 1);
        assert!(row_sum::on(GPU).map(&top)? == top.sum_axis(Axis(1)));
        let expected = quotients::on(CPU).map(&top, bottom.row(3))?;
        assert!(quotients::on(GPU).map(&top, bottom.row(3))? == expected);

        let mut kept = Array2::from_elem(top.dim().set_f(fortran), 9);
        quotients::on(GPU).map_into(&top, bottom.row(3), &mut kept)?;
        assert!(kept.column(0).iter().all(|&it| it == 9));
        assert!(kept.slice(s![.., 1..]) == expected.slice(s![.., 1..]));

        (bottom[[20_000, 19]], bottom[[29_000, 1]]) = (0, 0);
        assert_eq!(fault_of(quotients::on(GPU).map(&top, &bottom)).element(), Some(20_000));
    }
    Ok(())
}

fn device_results() -> Outcome {
    let (top, row) = (numbers((30_001, 20), false), Array1::from_iter(1..21));
    let (expected, row) = (quotients::on(CPU).map(&top, &row)?, DeviceArray::from_host(GPU, &row)?);
    assert!(quotients::map(&top, &row)?.to_host()? == expected);
    assert!(quotients::on(GPU).axis(Axis(0)).map(top.t(), &row)?.to_host()? == expected.t());
    Ok(())
}

fn larger_than_the_limit() -> Outcome {
    under_limits(&[1 << 20], || reductions().and_then(|()| gufuncs()))
}
