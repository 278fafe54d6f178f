//! Sees the rows of a complex array as the reals of an in-place transform.

use ndarray::{ArrayBase, ArrayView, ArrayViewMut, Axis, Data, DataMut, Dimension, ShapeBuilder};
use ndarray::{RawArrayView, RawArrayViewMut};
use num_complex::Complex;

use super::Real;
use crate::array::{Storage, StorageMut};
use crate::{DeviceArrayBase, DeviceView, DeviceViewMut, Error};

/// A view of the first `len` reals in each row of a complex array, which
/// [`rfft_inplace`](super::rfft_inplace) reads and [`irfft_inplace`](super::irfft_inplace) writes.
///
/// `x` is a reference to a host or a device array, and the view is mutable if the reference is. It
/// is an error unless the last axis has `len / 2 + 1` adjacent elements.
///
/// ```
/// use gpu_runtime::{fft, ndarray::array, prelude::*};
///
/// let mut row = DeviceArray::<Complex<f64>, _>::zeros(Target::Cpu, 3)?;
/// fft::reals(&mut row, 4)?.assign(&[1.0, 2.0, 3.0, 4.0])?;
/// fft::rfft_inplace(&mut row, &[Axis(0)], 4)?;
/// assert_eq!(row.to_host()?[1], Complex::new(-2.0, 2.0));
/// fft::irfft_inplace(&mut row, &[Axis(0)], 4)?;
/// assert_eq!(fft::reals(&row, 4)?.to_host()?, array![1.0, 2.0, 3.0, 4.0]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
pub fn reals<X: Padded>(x: X, len: usize) -> Result<X::Reals, Error> {
    x.reals(len)
}

/// A reference to a host or a device array of `Complex` elements, for [`reals`].
#[diagnostic::on_unimplemented(message = "`{Self}` is not a reference to a complex array")]
pub trait Padded: Rows {}

impl<X: Rows> Padded for X {}

/// Seals [`Padded`].
pub trait Rows {
    type Reals;

    fn reals(self, len: usize) -> Result<Self::Reals, Error>;
}

/// Whether each row has room for `len` reals, as their spectrum does.
pub(super) fn check(
    function: &'static str,
    (shape, strides): (&[usize], &[isize]),
    len: usize,
) -> Result<(), Error> {
    let (needed, stride) = (len / 2 + 1, strides.last().copied().unwrap_or(1));
    let problem = if len == 0 {
        "a length of 0 has no points".into()
    } else if shape.last() != Some(&needed) {
        format!("{len} real points need a last axis of {needed}, but `x` has shape {shape:?}")
    } else if stride != 1 && needed > 1 && !shape.contains(&0) {
        format!("the elements along the last axis must be adjacent, but their stride is {stride}")
    } else {
        return Ok(());
    };
    Err(Error::argument(function, problem))
}

/// The reals of some rows, with the provenance of their pointer.
fn on_host<T, D: Dimension>(
    mut rows: RawArrayView<Complex<T>, D>,
    len: usize,
) -> Result<RawArrayViewMut<T, D>, Error> {
    check("reals", (rows.shape(), rows.strides()), len)?;
    // ndarray takes no negative strides with a pointer.
    let backwards = Vec::from_iter(rows.axes().filter(|it| it.stride < 0).map(|it| it.axis));
    let last = rows.ndim() - 1;
    let backwards = || backwards.iter().copied().filter(|&axis| axis != Axis(last));
    backwards().for_each(|axis| rows.invert_axis(axis));
    let (mut dim, mut strides) = (rows.raw_dim(), D::zeros(rows.ndim()));
    (dim[last], strides[last]) = (len, 1);
    for axis in (0..last).filter(|&axis| dim[axis] > 1) {
        strides[axis] = 2 * rows.strides()[axis] as usize;
    }
    let first = rows.as_ptr().cast::<T>().cast_mut();
    // SAFETY: a `Complex` is two reals, so each row of these lies inside one of those. An empty
    // shape gets strides of zero.
    let mut reals = unsafe {
        match rows.is_empty() {
            true => RawArrayViewMut::from_shape_ptr(dim, first),
            false => RawArrayViewMut::from_shape_ptr(dim.strides(strides), first),
        }
    };
    backwards().for_each(|axis| reals.invert_axis(axis));
    Ok(reals)
}

impl<'a, T: Real, S: Data<Elem = Complex<T>>, D: Dimension> Rows for &'a ArrayBase<S, D> {
    type Reals = ArrayView<'a, T, D>;

    fn reals(self, len: usize) -> Result<Self::Reals, Error> {
        // SAFETY: they are parts of the borrowed elements.
        Ok(unsafe { on_host(self.raw_view(), len)?.deref_into_view() })
    }
}

impl<'a, T: Real, S: DataMut<Elem = Complex<T>>, D: Dimension> Rows for &'a mut ArrayBase<S, D> {
    type Reals = ArrayViewMut<'a, T, D>;

    fn reals(self, len: usize) -> Result<Self::Reals, Error> {
        let rows = self.view_mut().raw_view_mut();
        // SAFETY: they are distinct parts of the mutably borrowed elements, and any bits are valid.
        Ok(unsafe { on_host(rows.raw_view(), len)?.deref_into_view_mut() })
    }
}

impl<'a, T: Real, S, D: Dimension> Rows for &'a DeviceArrayBase<S, D>
where
    S: Storage<Elem = Complex<T>>,
{
    type Reals = DeviceView<'a, T, D>;

    fn reals(self, len: usize) -> Result<Self::Reals, Error> {
        check("reals", (self.shape(), self.strides()), len)?;
        // SAFETY: the rows were just checked.
        Ok(unsafe { self.reals_unchecked(len) })
    }
}

impl<'a, T: Real, S, D: Dimension> Rows for &'a mut DeviceArrayBase<S, D>
where
    S: StorageMut<Elem = Complex<T>>,
{
    type Reals = DeviceViewMut<'a, T, D>;

    fn reals(self, len: usize) -> Result<Self::Reals, Error> {
        check("reals", (self.shape(), self.strides()), len)?;
        // SAFETY: the rows were just checked.
        Ok(unsafe { self.reals_unchecked_mut(len) })
    }
}
