//! The maths functions of annotated code, written once so that every target gives the same bits.
//!
//! The compiler translates these files for the GPU, so they keep to free functions over scalars
//! and tuples, and to operations that IEEE 754 defines exactly. Nothing here may panic, and no
//! result may depend on a NaN's sign or payload. `docs/maths.md` has the measured errors.

mod bits;
mod constants;
mod pair;
mod payne_hanek;
mod polynomials;
mod trig;

pub use trig::{cos_f32, cos_f64, sin_f32, sin_f64, tan_f32, tan_f64};
