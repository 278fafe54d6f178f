//! What a kernel can be given.

use gpu_runtime::ndarray::{Array, Array1, Array2, Array3, Ix3, arr0, array};
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, FaultKind};

use crate::programs::array_scale;
use crate::support::{Outcome, Suite, assert_mentions, cases};
use crate::{compile, correct};

pub fn register(suite: &mut Suite) {
    correct!(suite: structs_and_single_values, views_of_any_layout, ranges, on_a_stream, the_plain_function);
    cases!(suite.each_target: misfits_are_errors, a_fault_names_its_line, a_queued_fault_is_kept);
    compile!(suite: drift, number, gather);
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Particle {
    alive: bool,
    position: [f64; 2],
    charge: i16,
}

#[derive(Clone, Copy, DeviceType)]
struct Field {
    /// Too large to be a launch's parameter.
    by_charge: [f64; 600],
}

#[kernel]
fn drift(
    field: Field,
    (dt, axis): (f64, u8),
    limit: &f64,
    particles: &mut [Particle],
    lost: &mut u32,
) {
    let i = global_idx().x;
    if i < particles.len() && particles[i].alive {
        let particle = &mut particles[i];
        particle.position[axis as usize] += dt * field.by_charge[particle.charge as usize];
        if particle.position[axis as usize] > *limit {
            particle.alive = false;
            atomic_add(lost, 1);
        }
    }
}

fn structs_and_single_values(target: Target) -> Outcome {
    let field = Field { by_charge: std::array::from_fn(|it| it as f64) };
    let particle = |alive, y, charge| Particle { alive, position: [1.0, y], charge };
    let (mut particles, mut lost) =
        (vec![particle(true, 0.0, 2), particle(false, 0.0, 4), particle(true, 0.0, 599)], 10);
    drift::launch(field, (0.5, 1), &1.5, &mut particles, &mut lost)?;
    assert_eq!(
        particles,
        [particle(true, 1.0, 2), particle(false, 0.0, 4), particle(false, 299.5, 599)]
    );
    assert_eq!(lost, 11);

    let mut lost = DeviceArray::zeros(target, ())?;
    drift::launch(field, (0.5, 1), &array![1.5], &mut particles, &mut lost)?;
    assert_eq!(lost.to_host()?, arr0(1));
    Ok(())
}

#[kernel]
fn number(base: ArrayView<i32, Ix3>, mut out: ArrayViewMut3<i32>) {
    let at = global_idx();
    let (depth, height, width) = out.dim();
    if at.z < depth && at.y < height && at.x < width && at.x != 1 {
        out[[at.z, at.y, at.x]] += base[[at.z, at.y, at.x]];
    }
}

fn views_of_any_layout(target: Target) -> Outcome {
    let whole = Array::from_shape_fn((4, 6, 8), |(z, y, x)| (100 * z + 10 * y + x) as i32);
    let row = array![1000, 2000, 3000];
    let base = row.broadcast((4, 2, 3)).unwrap();
    let part = s![..;-1, 1..4, ..;-4];
    let mut expected = whole.clone();
    for x in [0, 2] {
        let mut plane = expected.slice_mut(part).index_axis_move(Axis(1), x);
        plane += row[x];
    }
    let (mut host, mut there) = (whole.clone(), DeviceArray::from_host(target, &whole)?);
    number::launch(base, host.slice_mut(part).permuted_axes([0, 2, 1]))?;
    number::launch(base, there.slice_mut(part).permuted_axes([0, 2, 1]))?;
    assert_eq!((host, there.to_host()?), (expected.clone(), expected));
    Ok(number::launch(&Array3::zeros((0, 0, 0)), &mut Array3::zeros((2, 0, 3)))?)
}

const GATHER_LINE: u32 = line!() + 5;
#[kernel]
fn gather(table: &[i64], indices: &[usize], out: &mut [i64]) {
    let i = global_idx().x;
    if i < out.len() {
        out[i] = table[indices[i]];
    }
    sync_threads();
}

fn ranges(_: Target) -> Outcome {
    let mut out = vec![0; 3];
    gather::launch(-5..5_i64, 2..5_usize, &mut out)?;
    assert_eq!(out, [-3, -2, -1]);
    Ok(())
}

fn on_a_stream(target: Target) -> Outcome {
    let (stream, ones) = (Stream::new(target)?, Array1::ones(5000));
    let (mut a, mut b) =
        (DeviceArray::from_host(target, &ones)?, DeviceArray::zeros(target, 5000)?);
    let launcher = array_scale::on(target).grid(20).block(256).stream(&stream);
    for _ in 0..5 {
        launcher.launch(&a, &mut b, 2.0)?;
        array_scale::launch(&b, &mut a, 1.5)?;
    }
    assert_eq!(a.to_host()?, ones * 243.0);
    Ok(())
}

fn the_plain_function(_: Target) -> Outcome {
    let mut dst = [0.0; 2];
    array_scale(&[3.0, 4.0], &mut dst, 2.0);
    assert_eq!(dst, [6.0, 0.0]);
    Ok(())
}

fn misfits_are_errors(_: Target) -> Outcome {
    let (src, mut dst) = (Array1::ones(8), Array1::from_elem(4, 9.0));
    let error = array_scale::launch(src.slice(s![..;2]), &mut dst, 1.0).unwrap_err();
    assert_mentions(error, &["array_scale", "`src`", "[4]", "strides of [2]", "view"]);
    assert_mentions(array_scale::launch(1.0, &mut dst, 1.0).unwrap_err(), &["`src`", "a slice"]);
    assert_eq!(dst, Array1::from_elem(4, 9.0));

    let error = number::launch(&Array2::zeros((2, 2)), &mut Array3::zeros((1, 1, 1))).unwrap_err();
    assert_mentions(error, &["`base`", "[2, 2]", "3 axes"]);
    let field = Field { by_charge: [0.0; 600] };
    let error = drift::launch(field, (0.0, 0), &src, &mut Vec::new(), &mut 0).unwrap_err();
    assert_mentions(error, &["`limit`", "[8]", "one element"]);
    Ok(())
}

fn bad_indices() -> Vec<usize> {
    (0..1000).map(|it| if it == 700 { 12 } else { it % 10 }).collect()
}

#[track_caller]
fn assert_bad_index(error: Error) {
    let Error::Fault(fault) = error else { panic!("{error}") };
    assert_eq!(
        (fault.kind(), fault.line(), fault.element()),
        (FaultKind::IndexOutOfBounds, GATHER_LINE, None)
    );
    assert_mentions(fault, &["arguments.rs", "the len is 10 but the index is 12"]);
}

fn a_fault_names_its_line(_: Target) -> Outcome {
    assert_bad_index(gather::launch(0..10_i64, &bad_indices(), &mut vec![0; 1000]).unwrap_err());
    ranges(Target::Auto)
}

fn a_queued_fault_is_kept(target: Target) -> Outcome {
    let mut out = DeviceArray::zeros(target, 1000)?;
    let launched = gather::launch(0..10_i64, &bad_indices(), &mut out);
    assert_bad_index(launched.and_then(|()| out.to_host()).unwrap_err());
    Ok(())
}
