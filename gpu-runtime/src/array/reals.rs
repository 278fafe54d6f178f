//! Views of the reals that the rows of a complex array are made of.

use std::marker::PhantomData;

use ndarray::Dimension;
use num_complex::Complex;

use super::geometry::Geometry;
use super::{
    Borrowed, BorrowedMut, DeviceArrayBase, DeviceView, DeviceViewMut, Storage, StorageMut,
};

impl<T, S: Storage<Elem = Complex<T>>, D: Dimension> DeviceArrayBase<S, D> {
    /// # Safety
    ///
    /// Each row along the last axis is contiguous, and has room for `len` reals. Their shape has
    /// passed `checked_len`.
    pub(crate) unsafe fn reals_unchecked(&self, len: usize) -> DeviceView<'_, T, D> {
        DeviceView::new(Borrowed(self.storage.buffer(), PhantomData), self.geometry_of_reals(len))
    }

    /// # Safety
    ///
    /// As for [`reals_unchecked`](Self::reals_unchecked).
    pub(crate) unsafe fn reals_unchecked_mut(&mut self, len: usize) -> DeviceViewMut<'_, T, D>
    where
        S: StorageMut,
    {
        let storage = BorrowedMut(self.storage.buffer(), PhantomData);
        DeviceViewMut::new(storage, self.geometry_of_reals(len))
    }

    fn geometry_of_reals(&self, len: usize) -> Geometry {
        let (mut reals, last) = (self.geometry.clone(), self.ndim() - 1);
        reals.shape[last] = len;
        if self.is_empty() {
            // Its strides lead to no memory, and may be too large to double.
            return Geometry::row_major(&reals.shape);
        }
        reals.strides.iter_mut().for_each(|stride| *stride *= 2);
        (reals.strides[last], reals.offset) = (1, 2 * reals.offset);
        reals
    }
}
