//! What most programs need: `use gpu_runtime::prelude::*;`.

pub use gpu_macros::kernel;
pub use ndarray::{
    ArrayView, ArrayView0, ArrayView1, ArrayView2, ArrayView3, ArrayView4, ArrayView5, ArrayView6,
    ArrayViewD, ArrayViewMut, ArrayViewMut0, ArrayViewMut1, ArrayViewMut2, ArrayViewMut3,
    ArrayViewMut4, ArrayViewMut5, ArrayViewMut6, ArrayViewMutD, Axis, s,
};
pub use num_complex::Complex;

pub use crate::expr::{lazy, select};
pub use crate::kernel::functions::*;
pub use crate::{
    DeviceArray, DeviceArray1, DeviceArray2, DeviceArray3, DeviceArrayD, DeviceType, DeviceView,
    DeviceView1, DeviceView2, DeviceView3, DeviceViewD, DeviceViewMut, DeviceViewMut1,
    DeviceViewMut2, DeviceViewMut3, DeviceViewMutD, Event, PinnedArray, Stream, Target, device,
    guvectorize, prange, scratch, vectorize,
};
