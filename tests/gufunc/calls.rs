//! Signatures, operands and what a body may do with its views.

use gpu_runtime::ndarray::{Array1, Array2, Array3, Array4, arr0, array};
use gpu_runtime::prelude::*;

use crate::batches::whole;
use crate::functions::{add_up, convolve, cross, difference, matmul, norm, scale, sum_and_max};
use crate::support::{Outcome, Suite, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        sizes_are_fixed_or_computed, operands_are_of_any_kind, device_arrays_stay_on_their_target,
        any_axes_are_the_core, an_output_keeps_what_is_not_written, views_have_their_methods,
        scratch_is_zeroed_for_each_item, elements_are_of_any_type, calls_go_to_a_stream,
    );
    cases!(suite.once: auto_gives_the_same_every_time, a_plain_call_has_its_dimensions);
}

fn sizes_are_fixed_or_computed(_: Target) -> Outcome {
    let units = array![[1.0, 0.0, 0.0], [0.0, 0.0, 2.0]];
    assert_eq!(cross::map(&units, &[0.0, 1.0, 0.0])?, array![[0.0, 0.0, 1.0], [-2.0, 0.0, 0.0]]);
    assert_eq!(difference::map(&array![[1, 4, 9], [3, 2, 1]])?, array![[3, 5], [-1, -1]]);
    assert_eq!(difference::map(&Array2::zeros((4, 1)))?.dim(), (4, 0));
    assert_eq!(convolve::map(&[1, 2, 3], &[1, 10])?, array![1, 12, 23, 30]);
    Ok(())
}

fn operands_are_of_any_kind(_: Target) -> Outcome {
    assert_eq!(scale::map(&vec![1.5, 2.0], 2.0)?, array![3.0, 4.0]);
    assert_eq!(scale::map(1..4_i32, 2..4_i32)?, array![[2, 4, 6], [3, 6, 9]]);
    assert_eq!(scale::map(arr0(7).broadcast(3).unwrap(), 2)?, array![14, 14, 14]);
    let mut stretched = Array3::zeros((2, 1, 2));
    scale::map_into(array![1, 2, 3].slice(s![..;-2]), 10, &mut stretched)?;
    assert_eq!(stretched, array![[[30, 10]], [[30, 10]]]);
    Ok(())
}

fn device_arrays_stay_on_their_target(target: Target) -> Outcome {
    let a = DeviceArray::from_host(target, &Array4::ones((2, 1, 2, 4)))?;
    let c = matmul::map(&a, &Array3::ones((3, 4, 5)))?;
    assert_eq!((c.target(), c.dim()), (target, (2, 3, 2, 5)));
    let mut norms = Array3::zeros((2, 3, 5));
    norm::axes(&[&[Axis(2)]]).map_into(&c, &mut norms)?;
    assert_eq!(norms, Array3::from_elem((2, 3, 5), 32.0_f32.sqrt()));
    Ok(())
}

fn any_axes_are_the_core(target: Target) -> Outcome {
    let x = array![[1, 5], [7, 2], [0, 4]];
    assert_eq!(sum_and_max::axis(Axis(0)).map(&x)?, (array![8, 11], array![7, 5]));
    assert_eq!(difference::on(target).axis(Axis(0)).map(&x)?, array![[6, -3], [-7, 2]]);
    let on_device =
        difference::axes(&[&[Axis(0)], &[Axis(1)]]).map(&DeviceArray::from_host(target, &x)?)?;
    assert_eq!(on_device.to_host()?, array![[6, -7], [-3, 2]]);
    let (a, b) = (array![[1.0, 2.0], [3.0, 4.0]], array![[0.0, 1.0], [10.0, 0.0]]);
    let (plain, turned) = ([Axis(0), Axis(1)], [Axis(1), Axis(0)]);
    assert_eq!(matmul::axes(&[&turned, &plain, &turned]).map(&a, &b)?, a.t().dot(&b).t());
    Ok(())
}

#[guvectorize("(N)->(N)")]
fn keep_positive(x: &[i8], y: &mut [i8]) {
    for i in 0..N {
        if x[i] > 0 {
            y[i] = x[i];
        }
    }
}

fn an_output_keeps_what_is_not_written(target: Target) -> Outcome {
    let mut total = arr0(100);
    add_up::map_into(&[1, 2], &mut total)?;
    assert_eq!(total, arr0(103));
    let items = if target == Target::Gpu { 500_001 } else { 3 };
    for n in [3, 4] {
        let x = Array2::from_shape_fn((items, n), |(item, i)| ((item + i) % 3) as i8 - 1);
        let (dx, mut y) = (whole(target, &x)?, whole(target, &Array2::from_elem(x.dim(), 9))?);
        keep_positive::map_into(&dx, &mut y)?;
        assert!(y.to_host()? == x.mapv(|x| if x > 0 { x } else { 9 }));
        let fresh = keep_positive::map(&dx)?;
        assert!(fresh.to_host()? == x.mapv(|x| x.max(0)));
    }
    Ok(())
}

#[guvectorize("(m,n),(i,j,k)->(9),(n,m)")]
fn survey(
    a: ArrayView2<usize>,
    cube: ArrayView3<usize>,
    facts: &mut [usize],
    mut b: ArrayViewMut2<usize>,
) {
    let ((rows, columns), (x, y, z)) = (a.dim(), cube.dim());
    facts[0] = a.len() + 100 * a.ndim() + 1000 * cube.shape()[1];
    facts[1] = rows * 10 + columns + 100 * (a.nrows() * 10 + a.ncols());
    facts[2] = a.row(1).iter().rev().fold(0, |digits, it| digits * 10 + it);
    facts[3] = a.column(2)[1] + a.column(0).dim() * 10;
    facts[4] = a.t()[[2, 0]] + a.t().row(1).len() * 10;
    facts[5] = a.t().iter().fold(0, |digits, it| digits * 10 + it);
    facts[6] = cube.iter().skip(1).take(3).fold(0, |digits, it| digits * 10 + it);
    facts[7] = x * 100 + y * 10 + z + 1000 * (i + j + k);
    facts[8] = cube[[1, 0, 1]] + usize::from(a.is_empty());
    b.fill(7);
    b.row_mut(0).fill(1);
    b.column_mut(1).iter_mut().for_each(|it| *it += 10);
}

#[guvectorize("(a,b,c,d)->(d,c,b,a)")]
fn reversed(x: ArrayView4<u8>, mut y: ArrayViewMut4<u8>) {
    for i in 0..a {
        for j in 0..b {
            for k in 0..c {
                for l in 0..d {
                    y[[l, k, j, i]] = x[[i, j, k, l]];
                }
            }
        }
    }
}

fn views_have_their_methods(_: Target) -> Outcome {
    let x =
        Array4::from_shape_fn((2, 3, 5, 7), |(i, j, k, l)| (i * 105 + j * 35 + k * 7 + l) as u8);
    assert_eq!(reversed::map(&x)?, x.t());
    let (a, cube) = (array![[1, 2, 3], [4, 5, 6]], array![[[1, 2, 3]], [[4, 5, 6]]]);
    for (a, cube) in [(a.view(), cube.view()), (a.slice(s![..;-1, ..;-1]), cube.t())] {
        let (mut facts, mut b) = (vec![0; 9], Array2::zeros((3, 2)));
        survey(a, cube, &mut facts, b.view_mut());
        assert_eq!(survey::map(a, cube)?, (facts.into(), b));
    }
    Ok(())
}

/// Levenshtein's, which needs a row of the table.
#[guvectorize("(m),(n)->()")]
fn edit_distance(a: &[u8], b: &[u8]) -> u32 {
    let row = scratch::<u32>(n + 1);
    for j in 0..=n {
        row[j] += j as u32;
    }
    for i in 0..m {
        let mut diagonal = row[0];
        row[0] += 1;
        for j in 0..n {
            let changed = diagonal + u32::from(a[i] != b[j]);
            diagonal = row[j + 1];
            row[j + 1] = changed.min(row[j] + 1).min(diagonal + 1);
        }
    }
    row[n]
}

fn scratch_is_zeroed_for_each_item(target: Target) -> Outcome {
    assert_eq!(edit_distance::map(b"kitten", b"sitting")?, arr0(3));
    assert_eq!(edit_distance::map(b"kitten", b"")?, arr0(6));
    // The last has more items than a GPU has scratch arrays for.
    let large = [(50_000, 3, 5), (2, 3, 2000), (300_000, 1, 130)];
    for (items, m, n) in if target == Target::Gpu { &large[..] } else { &[(50, 3, 5)] } {
        let a = Array2::from_shape_fn((*items, *m), |(item, i)| ((item >> i) % 5) as u8);
        let b = Array1::from_shape_fn(*n, |j| (j % 3) as u8);
        let plain = |a: ArrayView1<u8>| edit_distance(&a.to_vec(), b.as_slice().unwrap());
        assert!(edit_distance::map(&a, &b)? == a.map_axis(Axis(1), plain), "{items}");
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Weighted {
    value: Complex<f64>,
    weight: u8,
}

#[guvectorize("(n),()->(n)")]
fn reweigh<const STEP: u8>(
    x: ArrayView1<Weighted>,
    table: [f64; 20],
    mut y: ArrayViewMut1<Weighted>,
) {
    for i in 0..n {
        y[i] = Weighted {
            value: x[i].value * table[x[i].weight as usize],
            weight: x[i].weight + STEP,
        };
    }
}

fn elements_are_of_any_type(target: Target) -> Outcome {
    let weighted = |re, weight| Weighted { value: Complex::new(re, -re), weight };
    let table = arr0(std::array::from_fn(|it| it as f64));
    let shape = (if target == Target::Gpu { 300_000 } else { 3 }, 2);
    let x = Array2::from_shape_fn(shape, |(item, i)| weighted(item as f64, 2 + i as u8));
    let expected = x.mapv(|it| weighted(it.value.re * f64::from(it.weight), it.weight + 5));
    assert!(reweigh::<5>::map(&x, &table)? == expected);
    Ok(())
}

fn calls_go_to_a_stream(target: Target) -> Outcome {
    let (stream, x) =
        (Stream::new(target)?, DeviceArray::from_host(target, &Array1::ones(1 << 16))?);
    let (first, second) = (norm::on(target).stream(&stream).map(&x)?, norm::map(&x)?);
    assert_eq!((first.to_host()?, second.to_host()?), (arr0(256.0), arr0(256.0)));
    Ok(())
}

fn auto_gives_the_same_every_time() -> Outcome {
    let (x, mut totals) = (Array2::ones((40, 1000)), Array1::zeros(40));
    for round in 1..=12 {
        add_up::on(Target::Auto).map_into(&x, &mut totals)?;
        assert_eq!(totals, add_up::on(Target::Auto).map(&x)? * round);
    }
    assert_eq!(totals[39], 12_000);
    Ok(())
}

fn a_plain_call_has_its_dimensions() -> Outcome {
    let mut y = [0.0; 2];
    scale(&[1.0, 2.0], 0.5, &mut y);
    assert_eq!((y, norm(&[3.0, 4.0]), edit_distance(b"flaw", b"lawn")), ([0.5, 1.0], 5.0, 2));
    Ok(())
}
