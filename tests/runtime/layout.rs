//! Random ways to lay an array out inside a larger one, for host and device arrays alike.

use gpu_runtime::ndarray::{ArrayD, IxDyn, SliceInfoElem};
use gpu_runtime::prelude::*;

use crate::support::Random;

/// A shape with lengths around the sizes of vectors and tiles.
pub fn shape(random: &mut Random) -> Vec<usize> {
    let lengths: &[usize] = match random.below(4) {
        0 => &[0, 1, 1, 2, 3, 4, 5, 8],
        1 => &[1, 2, 3, 16, 17, 32, 33],
        _ => &[2, 16, 31, 64, 65, 128, 132],
    };
    // A GPU has other kernels for small jobs.
    let sizes = if random.one_in(4) { 17_000..=70_000 } else { 0..=20_000 };
    let lengths =
        if *sizes.start() > 0 { &[2, 3, 16, 31, 64, 65, 128, 132, 20_001] } else { lengths };
    loop {
        let shape: Vec<_> =
            (0..random.pick(&[0, 1, 2, 2, 2, 3, 3, 4])).map(|_| random.pick(lengths)).collect();
        if sizes.contains(&shape.iter().product::<usize>()) {
            return shape;
        }
    }
}

/// A shape that broadcasts to `shape`.
pub fn narrower(random: &mut Random, shape: &[usize]) -> Vec<usize> {
    let dropped = if random.one_in(5) { random.below(shape.len() + 1) } else { 0 };
    shape[dropped..].iter().map(|&len| if random.one_in(6) { 1 } else { len }).collect()
}

/// A parent array, and how to permute and then slice it.
#[derive(Debug)]
pub struct Layout {
    parent: Vec<usize>,
    axes: Vec<usize>,
    slices: Vec<SliceInfoElem>,
}

impl Layout {
    pub fn random(random: &mut Random, shape: &[usize]) -> Self {
        let mut axes: Vec<_> = (0..shape.len()).collect();
        if random.one_in(2) {
            random.shuffle(&mut axes);
        }
        let whole = random.one_in(2);
        let (mut parent, mut slices) = (vec![0; shape.len()], Vec::new());
        for (&len, &axis) in shape.iter().zip(&axes) {
            let step: isize = if whole { 1 } else { random.pick(&[1, 1, 1, -1, 2, -2]) };
            let [before, after] =
                [(); 2].map(|()| if whole { 0 } else { random.pick(&[0, 0, 1, 4]) });
            let end = before + len as isize * step.abs();
            parent[axis] = (end + after) as usize;
            slices.push(SliceInfoElem::Slice { start: before, end: Some(end), step });
        }
        Self { parent, axes, slices }
    }

    pub fn parent<T>(&self, element: impl FnMut() -> T) -> ArrayD<T> {
        ArrayD::from_shape_simple_fn(IxDyn(&self.parent), element)
    }

    pub fn host<'a, T>(&self, parent: &'a ArrayD<T>) -> ArrayViewD<'a, T> {
        parent.view().permuted_axes(&self.axes[..]).slice_move(&self.slices[..])
    }

    pub fn host_mut<'a, T>(&self, parent: &'a mut ArrayD<T>) -> ArrayViewMutD<'a, T> {
        parent.view_mut().permuted_axes(&self.axes[..]).slice_move(&self.slices[..])
    }

    pub fn device<'a, T>(&self, parent: &'a DeviceArrayD<T>) -> DeviceView<'a, T, IxDyn> {
        parent.view().permuted_axes(&self.axes[..]).slice_move(&self.slices[..])
    }

    pub fn device_mut<'a, T>(
        &self,
        parent: &'a mut DeviceArrayD<T>,
    ) -> DeviceViewMut<'a, T, IxDyn> {
        parent.view_mut().permuted_axes(&self.axes[..]).slice_move(&self.slices[..])
    }
}
