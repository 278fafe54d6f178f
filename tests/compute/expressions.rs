//! Lazy expressions and assignment.

use gpu_runtime::ndarray::{Array1, Array2, Zip, array};
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, expr, special};

use crate::functions::{fault_of, gcd, scramble};
use crate::layout::{self, Layout};
use crate::seeds::for_seeds;
use crate::support::{Outcome, Random, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        arithmetic_is_not_contracted, integers_and_masks, maths_matches_annotated_code,
        complex_numbers, functions_compose, host_arrays_enter, a_stencil_is_one_statement,
        compound_assignment, updates_in_any_layout, only_the_chosen_side_faults,
        a_fault_names_the_callers_line, mismatched_shapes, generic_code, on_a_stream,
        updates_with_huge_angles, complex_numbers_scale_by_reals,
    );
    cases!(suite.gpu: arrays_of_two_targets);
}

fn arithmetic_is_not_contracted(target: Target) -> Outcome {
    let mut random = Random::new(1);
    let [x, y, z] =
        [(); 3].map(|()| Array1::from_shape_simple_fn(10_007, || random.between(-5.0, 5.0) as f32));
    let upload = |host| DeviceArray::from_host(target, host);
    let (dx, dy, dz) = (upload(&x)?, upload(&y)?, upload(&z)?);
    let found = (0.1 * &dx + 3.0 * &dy - &dz / 7.0).eval()?.to_host()?;
    assert!(found == 0.1 * &x + 3.0 * &y - &z / 7.0);
    assert!((-(1.0 / dx.view()) % &dy).eval()?.to_host()? == -(1.0 / &x) % &y);
    Ok(())
}

fn integers_and_masks(target: Target) -> Outcome {
    let a = DeviceArray::from_host(target, &[-9_i32, 0, 4, 300])?;
    assert_eq!(((&a >> 1 | 1) ^ !&a & 3).eval()?.to_host()?, array![-5, 2, 0, 148]);
    assert_eq!((a.rem_euclid(4) + a.abs().pow(2)).eval()?.to_host()?, array![84, 0, 16, 90_000]);
    assert_eq!(a.cast::<u8>().eval()?.to_host()?, array![247, 0, 4, 44]);
    assert_eq!((a.cast::<f32>() * 2.0).cast::<u8>().eval()?.to_host()?, array![0, 0, 8, 255]);
    let mask = a.ge(0) & a.ne(4) | a.le(-9);
    assert_eq!(mask.eval()?.to_host()?, array![true, true, false, true]);
    assert_eq!(mask.cast::<usize>().sum()?, 3);
    assert_eq!(a.clamp(-1, 9).maximum(0).minimum(5).eval()?.to_host()?, array![0, 0, 4, 5]);
    Ok(())
}

#[vectorize]
fn medley(x: f64) -> f64 {
    x.sin().mul_add(x.exp(), special::erf(x)).atan2(x.abs().ln_1p()) + x.powi(3).floor().cbrt()
}

fn maths_matches_annotated_code(target: Target) -> Outcome {
    let x = DeviceArray::linspace(target, -4.0_f64, 4.0, 1001)?;
    let lazy = x.sin().mul_add(x.exp(), x.erf()).atan2(x.abs().ln_1p()) + x.powi(3).floor().cbrt();
    assert!(lazy.eval()?.to_host()? == medley::map(&x)?.to_host()?);
    Ok(())
}

fn complex_numbers_scale_by_reals(target: Target) -> Outcome {
    let z = DeviceArray::from_host(target, &[Complex::new(1.0_f32, -3.0), Complex::I])?;
    let scaled = z.scale(3.0).unscale(&[2.0, 4.0]).eval()?;
    assert_eq!(scaled.to_host()?, array![Complex::new(1.5, -4.5), Complex::new(0.0, 0.75)]);
    // A product of two complex numbers would have NaN for its imaginary part.
    let infinite = DeviceArray::full(target, 1, Complex::new(f64::INFINITY, 1.0))?;
    assert_eq!(infinite.scale(2.0).eval()?.to_host()?, array![Complex::new(f64::INFINITY, 2.0)]);
    Ok(())
}

fn complex_numbers(target: Target) -> Outcome {
    let z = DeviceArray::from_host(target, &[Complex::new(3.0_f32, 4.0), Complex::new(0.0, -2.0)])?;
    assert_eq!((&z * z.conj()).re().eval()?.to_host()?, array![25.0, 4.0]);
    let turned = Complex::<f32>::I * &z + z.norm().cast::<Complex<f32>>();
    assert_eq!(turned.eval()?.to_host()?, array![Complex::new(1.0, 3.0), Complex::new(4.0, 0.0)]);
    Ok(())
}

fn functions_compose(target: Target) -> Outcome {
    let a = DeviceArray::from_host(target, &array![[12_u64], [35]])?;
    let nested = gcd::lazy(&a * 2, gcd::lazy(60, 13..16) + 1) + 100;
    assert_eq!(nested.eval()?.to_host()?, array![[102, 103, 108], [102, 101, 102]]);
    Ok(())
}

fn host_arrays_enter(target: Target) -> Outcome {
    let (row, column) = (array![1.0_f32, 2.0], DeviceArray::full(target, (2, 1), 10.0_f32)?);
    assert_eq!((&column + &row).eval()?.to_host()?, array![[11.0, 12.0], [11.0, 12.0]]);
    assert_eq!((lazy(&row) - &column).sum()?, -34.0);
    assert_eq!((lazy(&row) * 2.0 + lazy(0..2_u8).cast::<f32>()).eval()?, array![2.0, 5.0]);
    Ok(())
}

fn a_stencil_is_one_statement(target: Target) -> Outcome {
    let [mut a, b, c] = [1, 2, 3].map(|n| Array2::from_shape_fn((9, 14), |(i, j)| i * n + j * j));
    let upload = |host| DeviceArray::from_host(target, host);
    let (mut da, db, dc) = (upload(&a)?, upload(&b)?, upload(&c)?);
    da.slice_mut(s![1.., 1..]).add_assign(db.slice(s![1.., ..-1]) + dc.slice(s![1.., ..-1]))?;
    let sum = &a.slice(s![1.., 1..]) + &b.slice(s![1.., ..-1]) + c.slice(s![1.., ..-1]);
    a.slice_mut(s![1.., 1..]).assign(&sum);
    assert_eq!(da.to_host()?, a);
    Ok(())
}

fn compound_assignment(target: Target) -> Outcome {
    let mut a = DeviceArray::from_host(target, &[10_i32, 21])?;
    a.sub_assign(&[1, 2])?;
    a.mul_assign(6)?;
    a.div_assign(lazy(1..3) * 2)?;
    a.rem_assign(20)?;
    assert_eq!(a.to_host()?, array![7, 8]);
    a.shl_assign(2)?;
    a.bitor_assign(3)?;
    a.bitxor_assign(8)?;
    a.bitand_assign(30)?;
    a.shr_assign(1)?;
    a.update(|a| a)?;
    assert_eq!(a.to_host()?, array![11, 5]);
    Ok(())
}

fn updates_in_any_layout(target: Target) -> Outcome {
    for_seeds(target, |random| {
        let shape = layout::shape(random);
        let shapes = [layout::narrower(random, &shape), layout::narrower(random, &shape), shape];
        let [lb, lc, la] = shapes.map(|shape| Layout::random(random, &shape));
        let [mut a, b, c] = [&la, &lb, &lc].map(|it| it.parent(|| random.bits() as u32));
        let (mut da, db) =
            (DeviceArray::from_host(target, &a)?, DeviceArray::from_host(target, &b)?);
        let (vb, vc) = (lb.device(&db), lc.host(&c));
        la.device_mut(&mut da).update(|a| select(vb.lt(a), scramble::lazy(a, &vc), a ^ &vb))?;
        Zip::from(la.host_mut(&mut a))
            .and_broadcast(lb.host(&b))
            .and_broadcast(&vc)
            .for_each(|a, &b, &c| *a = if b < *a { scramble(*a, c) } else { *a ^ b });
        assert!(da.to_host()? == a, "{la:?} {lb:?} {lc:?}");
        Ok(())
    })
}

/// Vector code does such elements twice, so the first attempt must leave them as they were.
fn updates_with_huge_angles(target: Target) -> Outcome {
    let angles = Array1::from_shape_fn(1000, |i| if i % 37 == 5 { 1e9 } else { 0.5 } * i as f32);
    let mut a = DeviceArray::from_host(target, &angles)?;
    let expected = (1.0 + a.sin() * &a).eval()?;
    a.update(|a| 1.0 + a.sin() * a)?;
    assert!(a.to_host()? == expected.to_host()?);
    Ok(())
}

fn only_the_chosen_side_faults(target: Target) -> Outcome {
    let a = DeviceArray::from_host(target, &[3_i32, 0, 4])?;
    assert_eq!(select(a.ne(0), 12 / &a, -1).eval()?.to_host()?, array![4, -1, 3]);
    Ok(())
}

fn a_fault_names_the_callers_line(target: Target) -> Outcome {
    let mut a = DeviceArray::from_host(target, &[3_i32, 0, 4])?;
    let faults = [
        (fault_of((12 / &a).eval().and_then(|it| it.to_host())), line!()),
        (fault_of((12 / &a).eval().and_then(|it| it.to_host())), line!()),
        (fault_of((12 / &a).max()), line!()),
        (fault_of(a.update(|a| 12 / a).and_then(|()| a.to_host())), line!()),
    ];
    for (fault, line) in faults {
        assert_eq!(fault.element(), Some(1));
        assert_mentions(fault, &["zero", &format!("expressions.rs:{line}")]);
    }
    Ok(())
}

fn mismatched_shapes(target: Target) -> Outcome {
    let (mut a, b) = (DeviceArray1::<f32>::zeros(target, 4)?, DeviceArray::zeros(target, (2, 3))?);
    let parts = ["operand 2", "[4]", "operand 3", "[2, 3]"];
    assert_mentions((2.0 * &a + &b).eval().unwrap_err(), &parts);
    assert_mentions((2.0 * &a + &b).sum().unwrap_err(), &parts);
    assert_mentions(a.assign(&b + 1.0).unwrap_err(), &["assign", "[4]", "[2, 3]"]);
    Ok(())
}

fn arrays_of_two_targets() -> Outcome {
    let [a, b] = [Target::Gpu, Target::Cpu].map(|it| DeviceArray1::<f32>::zeros(it, 4));
    assert_mentions((&a? + &b?).eval().unwrap_err(), &["operand 2", "lives on cpu"]);
    Ok(())
}

fn generic_code(target: Target) -> Outcome {
    fn length<T: expr::Float>(x: &DeviceArray1<T>) -> Result<T, Error> {
        Ok((x * x).sum()?.sqrt())
    }
    assert_eq!(length(&DeviceArray::from_host(target, &[3.0_f32, 4.0])?)?, 5.0);
    Ok(())
}

fn on_a_stream(target: Target) -> Outcome {
    let (stream, mut host) = (Stream::new(target)?, [0; 3]);
    let mut a = stream.eval(&stream.to_device(&[1_i32, 2, 3])? * 2)?;
    stream.assign(a.slice_mut(s![1..]), lazy(0..2) - 5)?;
    stream.assign(&mut host, &a + 1)?;
    assert_eq!(host, [3, -4, -3]);
    Ok(())
}
