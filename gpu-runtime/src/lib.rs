//! Run ordinary Rust functions over arrays on one core, all cores or an NVIDIA GPU.

// The attributes name this crate, also where it uses them on its own maths library.
extern crate self as gpu_runtime;

mod element;
mod fault;
#[allow(dead_code, unused_imports)]
mod math;

pub use element::DeviceType;
pub use fault::{Fault, FaultKind};
pub use {ndarray, num_complex};
