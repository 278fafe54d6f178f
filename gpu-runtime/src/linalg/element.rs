//! The four types of element, and what depends on them.

use num_complex::Complex;

use super::host;
use super::job::{Kind, Product, System};
use crate::cpu::Threads;
use crate::expr::Number;
use crate::{DeviceType, Error};

/// `f32`, `f64`, or a `Complex` of either.
#[diagnostic::on_unimplemented(
    message = "linear algebra needs `f32`, `f64` or a `Complex` of either, not `{Self}`"
)]
pub trait Element: Number + PartialEq + Routines {}

/// Seals [`Element`]. As constants, faer's routines are compiled only for the types that are used.
#[allow(private_interfaces)]
pub trait Routines: DeviceType {
    const KIND: Kind;
    const EPSILON: f64;
    /// A C expression for the [`size`](Self::size) of `{}`.
    const SIZE: &str;
    const MULTIPLY: unsafe fn(&Product, Threads);
    const SOLVE: unsafe fn(&System, Threads) -> Result<(), Error>;

    /// The absolute value, or for a `Complex` the sum of both parts'.
    fn size(self) -> f64;
}

macro_rules! elements {
    ($($t:ty: $kind:ident, $real:ty, $size:ident, $c:literal;)*) => {$(
        impl Element for $t {}
        #[allow(private_interfaces)]
        impl Routines for $t {
            const KIND: Kind = Kind::$kind;
            const EPSILON: f64 = <$real>::EPSILON as f64;
            const SIZE: &str = $c;
            const MULTIPLY: unsafe fn(&Product, Threads) = host::multiply::<Self>;
            const SOLVE: unsafe fn(&System, Threads) -> Result<(), Error> = host::solve::<Self>;

            #[inline(always)]
            fn size(self) -> f64 {
                self.$size().into()
            }
        }
    )*};
}
elements! {
    f32: F32, f32, abs, "f64(::fabs({}))";
    f64: F64, f64, abs, "::fabs({})";
    Complex<f32>: ComplexF32, f32, l1_norm, "f64(::fabs({}.re) + ::fabs({}.im))";
    Complex<f64>: ComplexF64, f64, l1_norm, "(::fabs({}.re) + ::fabs({}.im))";
}
