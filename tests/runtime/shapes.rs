//! Shapes and layouts that other libraries have got wrong.

use gpu_runtime::ndarray::{Array1, Array2, ArrayD, IxDyn, ShapeBuilder, arr0, array};
use gpu_runtime::prelude::*;

use crate::functions::add;
use crate::support::{Outcome, Suite, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        zero_dimensions, empty, reversed, zero_stride, own_transpose, gaps_are_never_written,
        overlapping_windows, fresh_outputs_are_in_c_order, many_axes, inputs_stretch_to_the_output,
        every_short_length_and_alignment,
    );
    cases!(suite.large: past_32_bits, transposed_past_31_bits);
}

#[vectorize]
fn times(x: i32, factor: i32) -> i32 {
    x * factor
}

#[vectorize]
fn triple(x: f32) -> f32 {
    x * 3.0
}

#[vectorize(T = [u8, i32])]
fn subtract<T>(a: T, b: T) -> T {
    a.wrapping_sub(b)
}

#[vectorize]
fn residue(i: u64) -> u8 {
    (i % 251) as u8
}

fn zero_dimensions(target: Target) -> Outcome {
    assert_eq!(triple::map(&arr0(2.0))?, arr0(6.0));
    assert_eq!(triple::map(2.0)?, arr0(6.0));
    assert_eq!(triple::map(&DeviceArray::from_host(target, &arr0(2.0))?)?.to_host()?, arr0(6.0));
    Ok(())
}

fn empty(target: Target) -> Outcome {
    let (none, row) = (Array2::<f32>::zeros((0, 3)), Array2::<f32>::ones((1, 3)));
    assert_eq!(add::map(&none, &row)?.dim(), (0, 3));
    assert_eq!(add::map(&DeviceArray::from_host(target, &none)?, &row)?.to_host()?.dim(), (0, 3));
    Ok(())
}

fn reversed(target: Target) -> Outcome {
    let x = array![10, 20, 30, 40, 50];
    assert_eq!(add::map(x.slice(s![..;-2]), 1)?, array![51, 31, 11]);
    let x = DeviceArray::from_host(target, &x)?;
    assert_eq!(add::map(x.slice(s![..;-2]), 1)?.to_host()?, array![51, 31, 11]);
    Ok(())
}

fn zero_stride(target: Target) -> Outcome {
    let (x, expected) = (array![5, 6, 7], array![[10, 12, 14], [10, 12, 14]]);
    assert_eq!(times::map(x.broadcast((2, 3)).unwrap(), 2)?, expected);
    let x = DeviceArray::from_host(target, &x)?;
    assert_eq!(times::map(x.broadcast((2, 3)).unwrap(), 2)?.to_host()?, expected);
    Ok(())
}

fn own_transpose(target: Target) -> Outcome {
    let (a, expected) = (array![[1, 2], [3, 4]], array![[0, -1], [1, 0]]);
    assert_eq!(subtract::map(&a, a.t())?, expected);
    let a = DeviceArray::from_host(target, &a)?;
    assert_eq!(subtract::map(&a, a.t())?.to_host()?, expected);
    Ok(())
}

fn gaps_are_never_written(target: Target) -> Outcome {
    let mut nines = Array2::from_elem((2, 3), 9);
    let mut on_device = DeviceArray::from_host(target, &nines)?;
    add::map_into(&[1, 2], 0, nines.column_mut(1))?;
    add::map_into(&[1, 2], 0, on_device.index_axis_mut(Axis(1), 1))?;
    assert_eq!(nines, array![[9, 1, 9], [9, 2, 9]]);
    assert_eq!(on_device.to_host()?, nines);

    // Writing a gap's old value back would undo the other thread's work.
    let mut pairs = Array2::<i32>::zeros((20_000, 2));
    let columns: [_; 2] = pairs.multi_slice_mut((s![.., 0], s![.., 1])).into();
    std::thread::scope(|scope| {
        for mut column in columns {
            scope.spawn(move || {
                (0..20).for_each(|_| add::on(target).map_inplace(&mut column, 1).unwrap())
            });
        }
    });
    assert!(pairs.iter().all(|&count| count == 20));
    Ok(())
}

fn overlapping_windows(_: Target) -> Outcome {
    let windows = ArrayView2::from_shape((3, 2).strides((1, 1)), &[1, 2, 3, 4])?;
    assert_eq!(add::map(windows, 10)?, array![[11, 12], [12, 13], [13, 14]]);
    Ok(())
}

fn fresh_outputs_are_in_c_order(target: Target) -> Outcome {
    let fortran = Array2::from_shape_fn((3, 4).f(), |(i, j)| (i * 4 + j) as i32);
    let expected: Vec<_> = (1..=12).collect();
    assert_eq!(add::map(&fortran, 1)?.as_slice(), Some(&expected[..]));
    assert!(add::map(DeviceArray::from_host(target, &fortran)?.t(), 1)?.is_standard_layout());
    Ok(())
}

fn many_axes(target: Target) -> Outcome {
    let a = ArrayD::from_shape_vec(IxDyn(&[2; 10]), (0..1024).collect())?;
    let on_device = DeviceArray::from_host(target, &a)?;
    assert_eq!(subtract::map(&on_device, on_device.t())?.to_host()?, &a as &ArrayD<i32> - &a.t());
    Ok(())
}

fn inputs_stretch_to_the_output(_: Target) -> Outcome {
    let mut out = Array2::zeros((2, 3));
    add::map_into(&[1, 2, 3], 10, &mut out)?;
    assert_eq!(out, array![[11, 12, 13], [11, 12, 13]]);
    Ok(())
}

fn every_short_length_and_alignment(target: Target) -> Outcome {
    let host = Array1::from_iter((0..9000).map(|i| (i % 251) as u8));
    let x = DeviceArray::from_host(target, &host)?;
    for len in (0..35).chain([511, 513, 8191, 8192, 8193]) {
        for (from, to) in [(0, 0), (1, 0), (0, 1), (2, 2), (4, 8), (16, 32)] {
            let mut out = DeviceArray::zeros(target, len + 50)?;
            subtract::map_into(
                x.slice(s![from..from + len]),
                255,
                out.slice_mut(s![to..to + len]),
            )?;
            let mut expected = Array1::zeros(len + 50);
            expected.slice_mut(s![to..to + len]).assign(&(&host.slice(s![from..from + len]) + 1));
            assert_eq!(out.to_host()?, expected, "{len} elements from {from} to {to}");
        }
    }
    Ok(())
}

fn past_32_bits(_: Target) -> Outcome {
    let period: Vec<u8> = (0..251 * 4096).map(|i| (i % 251) as u8).collect();
    for (len, last) in [((1 << 31) + 5, 191), ((1 << 32) + 5, 127)] {
        let out = residue::map(0..len)?;
        assert_eq!((out.len() as u64, out.last()), (len, Some(&last)));
        let mut chunks = out.as_slice().unwrap().chunks(period.len());
        assert!(chunks.all(|chunk| chunk == &period[..chunk.len()]));
    }
    Ok(())
}

fn transposed_past_31_bits(target: Target) -> Outcome {
    const SIDE: usize = 46_400;
    let mut flat = DeviceArray::zeros(target, SIDE * SIDE)?;
    residue::map_into(0..(SIDE * SIDE) as u64, &mut flat)?;
    let square = flat.reshape((SIDE, SIDE))?;
    let corner = subtract::map(square.slice(s![.., -100..]).t(), square.slice(s![-100.., ..]))?;
    let at = |i: usize, j: usize| ((i * SIDE + j) % 251) as u8;
    let expected = |(i, j)| at(j, SIDE - 100 + i).wrapping_sub(at(SIDE - 100 + i, j));
    assert!(corner.to_host()? == Array2::from_shape_fn((100, SIDE), expected));
    Ok(())
}
