//! Copies to, from and between device arrays. Each is a map of the identity, so every layout works.

use std::alloc::Layout;

use ndarray::{Array, Dimension};

use super::{Buffer, DeviceArray, DeviceArrayBase, Storage, StorageMut};
use crate::job::Raw;
use crate::map::call::Call;
use crate::operand::form::{Device, Form, Host};
use crate::placement::Backend;
use crate::plan::shape;
use crate::{DeviceType, Error, Operand, Output, Target};

impl<T: DeviceType, D: Dimension> DeviceArray<T, D> {
    /// Copies a host array, slice or range of any layout into a new C-order array on `target`.
    pub fn from_host(
        target: Target,
        source: impl Operand<T, Form = Host<D>>,
    ) -> Result<Self, Error> {
        let source = source.raw();
        let len = shape::checked_len(source.shape())?;
        let buffer = Buffer::uninit(Backend::of(target)?, source.element, len)?;
        // SAFETY: the copy below initialises every element, or else the array is dropped.
        let array = unsafe { Self::from_buffer(buffer, shape::dimension(source.shape())) };
        // SAFETY: both hold `T`, and nothing else knows the new array.
        unsafe { copy_exactly("from_host", source, array.describe()) }?;
        Ok(array)
    }
}

impl<T: DeviceType, S: Storage<Elem = T>, D: Dimension> DeviceArrayBase<S, D> {
    /// Copies the elements into a new C-order ndarray array.
    ///
    /// This waits for the queued work that writes the array. If that work or any that it depends on
    /// faulted, the earliest fault is returned, once.
    pub fn to_host(&self) -> Result<Array<T, D>, Error> {
        self.duplicate::<Host<D>>("to_host")
    }

    /// Copies the elements into a new C-order array on the same target.
    pub fn to_owned(&self) -> Result<DeviceArray<T, D>, Error> {
        self.duplicate::<Device<D>>("to_owned")
    }

    /// Like [`to_host`](Self::to_host), but into an existing array of the same shape.
    pub fn copy_to_host(&self, mut destination: impl Output<T>) -> Result<(), Error> {
        // SAFETY: both hold `T`, and the destination is borrowed mutably.
        unsafe { copy_exactly("copy_to_host", self.describe(), destination.raw_mut()) }
    }

    fn duplicate<F: Form>(&self, name: &'static str) -> Result<F::Array<T>, Error> {
        let (source, element) = ([self.describe()], [Layout::new::<T>()]);
        // SAFETY: both hold `T`, so `fresh` fills one buffer of `T` on the side that `F` needs.
        unsafe {
            let (shape, mut buffers) = Call::copy(name).fresh(&source, &element, F::IS_DEVICE)?;
            Ok(F::wrap(buffers.remove(0), &shape))
        }
    }
}

impl<T: DeviceType, S: StorageMut<Elem = T>, D: Dimension> DeviceArrayBase<S, D> {
    /// Overwrites the elements with those of a host array of the same shape.
    pub fn copy_from_host<E>(
        &mut self,
        source: impl Operand<T, Form = Host<E>>,
    ) -> Result<(), Error> {
        // SAFETY: both hold `T`, and the array is borrowed mutably.
        unsafe { copy_exactly("copy_from_host", source.raw(), self.describe()) }
    }

    /// Overwrites the elements with any operand that broadcasts to the array's shape.
    pub fn assign(&mut self, source: impl Operand<T>) -> Result<(), Error> {
        // SAFETY: both hold `T`, and the array is borrowed mutably.
        unsafe { Call::copy("assign").write(&[source.raw()], &[self.describe()], false) }
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) -> Result<(), Error> {
        self.assign(value)
    }
}

/// # Safety
///
/// The elements have one type, and nothing else touches `to`.
unsafe fn copy_exactly(name: &'static str, from: Raw, to: Raw) -> Result<(), Error> {
    let call = Call::copy(name);
    if from.shape() != to.shape() {
        return Err(call.output_mismatch(0, to.shape(), from.shape()));
    }
    // SAFETY: the caller vouches for the operands.
    unsafe { call.write(&[from], &[to], false) }
}
