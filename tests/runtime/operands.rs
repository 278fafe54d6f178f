//! Each kind of operand and output, and the types of the results.

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array, Array0, Array1, Array2, ArrayD, ArrayRef2, Dimension, array};
use gpu_runtime::prelude::*;

use crate::functions::{add, axpy, mix};
use crate::support::{Outcome, Suite, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        host_operands, host_outputs, ranges, result_types, generic_dimensions, several_results,
        in_place, a_shared_array_is_unshared, host_and_device_mix, odd_sized_elements,
        sixteen_arguments,
    );
}

#[vectorize(T = [i8, u16, i64, usize])]
fn same<T>(x: T) -> T {
    x
}

fn host_operands(_: Target) -> Outcome {
    let (vector, expected) = (vec![1, 2, 3], array![2, 4, 6]);
    let (slice, owned) = (&vector[..], Array1::from(vector.clone()));
    assert_eq!(add::map(&vector, slice)?, expected);
    assert_eq!(add::map(&[1, 2, 3], 1..4)?, expected);
    assert_eq!(add::map(&owned, owned.view())?, expected);
    assert_eq!(add::map(&*owned, &owned.to_shared())?, expected);
    Ok(())
}

fn host_outputs(_: Target) -> Outcome {
    let (mut vector, mut fixed, mut owned) = (vec![0; 2], [0; 2], Array1::zeros(2));
    add::map_into(0..2, 1, &mut vector)?;
    add::map_inplace(&mut vector[..], 10)?;
    add::map_into(&vector, 100, &mut fixed)?;
    add::map_into(&fixed, 1000, &mut owned)?;
    add::map_inplace(&mut *owned, 10_000)?;
    add::map_inplace(owned.view_mut(), 100_000)?;
    assert_eq!(owned, array![111_111, 111_112]);
    Ok(())
}

fn ranges(target: Target) -> Outcome {
    assert_eq!(same::map(i8::MIN..=i8::MAX)?, Array1::from_iter(i8::MIN..=i8::MAX));
    assert_eq!(same::map(65_533..=u16::MAX)?, array![65_533, 65_534, 65_535]);
    assert_eq!(same::map(i64::MIN..i64::MIN + 2)?, array![i64::MIN, i64::MIN + 1]);
    let (high, low) = (5_usize, 2);
    assert_eq!((same::map(high..low)?.len(), same::map(high..=low)?.len()), (0, 0));
    assert_eq!(add::map(-1..2, &array![[10], [20]])?, array![[9, 10, 11], [19, 20, 21]]);
    assert_eq!(add::map(7..8, &[1, 2])?, array![8, 9]);
    assert_eq!(DeviceArray::from_host(target, -2..2)?.to_host()?, array![-2, -1, 0, 1]);
    Ok(())
}

fn result_types(target: Target) -> Outcome {
    let (matrix, row) = (array![[1.0, 2.0], [3.0, 4.0]], array![10.0, 20.0]);
    let expected = array![[12.0, 24.0], [16.0, 28.0]];
    let point: Array0<f32> = axpy::map(2.0, 3.0, 4.0)?;
    let fixed: Array2<f32> = axpy::map(2.0, &matrix, &row)?;
    let dynamic: ArrayD<f32> = axpy::map(2.0, &matrix, row.view().into_dyn())?;
    let device: DeviceArray2<f32> =
        axpy::map(2.0, &matrix, &DeviceArray::from_host(target, &row)?)?;
    assert_eq!(point.into_scalar(), 10.0);
    assert_eq!((&fixed, device.to_host()?, device.target()), (&expected, expected.clone(), target));
    assert_eq!(dynamic, expected.into_dyn());
    Ok(())
}

fn generic_dimensions(_: Target) -> Outcome {
    fn thrice<D: Dimension>(x: &Array<f32, D>) -> Result<Array<f32, D>, Error> {
        axpy::map(2.0, x, x)
    }
    fn next(x: &ArrayRef2<f32>) -> Result<Array2<f32>, Error> {
        add::map(x, 1.0)
    }
    assert_eq!(next(&thrice(&array![[1.0, 2.0]])?)?, array![[4.0, 7.0]]);
    Ok(())
}

fn several_results(target: Target) -> Outcome {
    let (halves, bits) = mix::map(&[2, 5], 1)?;
    assert_eq!((&halves, &bits), (&array![0.0, 1.5], &array![3, 4]));
    let (mut on_device, mut on_host) = (DeviceArray::zeros(target, 2)?, [0; 2]);
    mix::map_into(&[2, 5], 1, &mut on_device, &mut on_host)?;
    assert_eq!((on_device.to_host()?, on_host), (halves, [3, 4]));
    Ok(())
}

fn in_place(target: Target) -> Outcome {
    let mut host = array![[1, 2, 3], [4, 5, 6]];
    let mut device = DeviceArray::from_host(target, &host)?;
    add::map_inplace(host.slice_mut(s![.., ..;-2]), &[10, 20])?;
    add::map_inplace(device.slice_mut(s![.., ..;-2]), &[10, 20])?;
    assert_eq!(host, array![[21, 2, 13], [24, 5, 16]]);
    assert_eq!(device.to_host()?, host);
    Ok(())
}

fn a_shared_array_is_unshared(_: Target) -> Outcome {
    let original = Array1::from_iter(0..10).into_shared();
    let mut part = original.clone().slice_move(s![..;-4]);
    add::map_inplace(&mut part, 100)?;
    assert_eq!((part.to_vec(), original.to_vec()), (vec![109, 105, 101], (0..10).collect()));
    Ok(())
}

fn host_and_device_mix(target: Target) -> Outcome {
    let device = DeviceArray::from_host(target, &[1, 2, 3])?;
    let mut host = array![10, 20, 30];
    add::map_inplace(&mut host, &device)?;
    assert_eq!(host, array![11, 22, 33]);
    Ok(())
}

#[vectorize]
fn swizzle(pixel: [u8; 3], table: [f64; 20]) -> [f32; 3] {
    [pixel[2] as f32, pixel[1] as f32, pixel[0] as f32 + table[19] as f32]
}

fn odd_sized_elements(target: Target) -> Outcome {
    let pixels = Array2::from_shape_fn((40, 70), |(i, j)| [i as u8, j as u8, 7]);
    let (device, table) = (DeviceArray::from_host(target, &pixels)?, [0.5; 20]);
    let expected = pixels.mapv(|pixel| swizzle(pixel, table));
    assert_eq!(swizzle::map(&device, table)?.to_host()?, expected);
    assert_eq!(swizzle::map(device.t(), table)?.t().to_host()?, expected);
    assert_eq!(device.slice(s![1.., 1..]).to_host()?, pixels.slice(s![1.., 1..]));
    Ok(())
}

#[vectorize]
#[allow(clippy::too_many_arguments)]
#[rustfmt::skip]
fn digits(
    a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64,
    i: u64, j: u64, k: u64, l: u64, m: u64, n: u64, o: u64, p: u64,
) -> (u64, u64, u64, u64, u64, u64, u64, u64) {
    (a * 10 + b, c * 10 + d, e * 10 + f, g * 10 + h, i * 10 + j, k * 10 + l, m * 10 + n, o * 10 + p)
}

fn sixteen_arguments(_: Target) -> Outcome {
    let (a, b, c, d, e, f, g, h) =
        digits::map(&[1], 2, 3, 4, 5, 6, 7, 8, 9, 0, 2, 1, 4, 3, 6, 5..6)?;
    assert_eq!([a, b, c, d, e, f, g, h].map(|it| it[0]), [12, 34, 56, 78, 90, 21, 43, 65]);
    Ok(())
}
