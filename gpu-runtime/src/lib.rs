//! Run ordinary Rust functions over arrays on one core, all cores or an NVIDIA GPU.

// The attributes name this crate, also where it uses them on its own maths library.
extern crate self as gpu_runtime;

mod complex;
mod element;
mod fault;
#[doc(hidden)]
pub mod lang;
mod math;
pub mod special;

use gpu_macros::library;

pub use element::DeviceType;
pub use fault::{Fault, FaultKind};
pub use gpu_macros::{DeviceType, device, vectorize};
pub use {ndarray, num_complex};
