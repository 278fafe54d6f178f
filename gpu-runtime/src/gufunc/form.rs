//! Works out, in types, how many axes each result has.

use std::marker::PhantomData;

use ndarray::{Dimension, Ix1};

use crate::array::Buffer;
use crate::operand::form::{Device, Form, Host, Scalar};
use crate::plan::shape::Shape;

/// A form with one axis less and one more. Too few axes are reported when the call is made.
pub trait Resize {
    /// With an axis of the core taken off.
    type Fewer: Form;
    /// With one put on.
    type More: Form;
}

impl Resize for Scalar {
    type Fewer = Self;
    type More = Host<Ix1>;
}

impl<D: Dimension> Resize for Host<D> {
    type Fewer = Host<D::Smaller>;
    type More = Host<D::Larger>;
}

impl<D: Dimension> Resize for Device<D> {
    type Fewer = Device<D::Smaller>;
    type More = Device<D::Larger>;
}

/// A result with elements of type `T` and the form `F`, and then the `Rest`, which end with `()`.
pub struct ResultOf<T, F, Rest>(PhantomData<(T, F, Rest)>);

/// The list of a call's results.
pub trait Results {
    /// The arrays, as `(A, (B, ()))`.
    type Arrays;
    /// Whether they are device arrays.
    const ON_DEVICE: bool;

    /// # Safety
    ///
    /// Each buffer in turn meets the contract of [`Form::wrap`].
    unsafe fn wrap(results: &mut dyn Iterator<Item = (Shape, Buffer)>) -> Self::Arrays;
}

impl Results for () {
    type Arrays = ();
    const ON_DEVICE: bool = false;

    unsafe fn wrap(_: &mut dyn Iterator<Item = (Shape, Buffer)>) {}
}

impl<T, F: Form, Rest: Results> Results for ResultOf<T, F, Rest> {
    type Arrays = (F::Array<T>, Rest::Arrays);
    const ON_DEVICE: bool = F::IS_DEVICE;

    unsafe fn wrap(results: &mut dyn Iterator<Item = (Shape, Buffer)>) -> Self::Arrays {
        let (shape, buffer) = results.next().expect("a buffer for each result");
        // SAFETY: the caller vouches for the buffers.
        unsafe { (F::wrap(buffer, &shape), Rest::wrap(results)) }
    }
}

/// What `map` returns for an output with elements of type `T`: a device array if any operand is
/// one, else an ndarray `Array`, with the axes of the batch and of the output's core.
pub type Made<T, F> = <F as Form>::Array<T>;
