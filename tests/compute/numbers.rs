//! Compares the libraries' results with those of plain loops in `Complex<f64>`.

use gpu_runtime::ndarray::{Array2, ArrayD, ArrayRef, Dimension};
use gpu_runtime::prelude::*;

use crate::layout::Layout;
use crate::support::Random;

pub type Exact = Complex<f64>;

pub trait Number: DeviceType + PartialEq {
    const EPSILON: f64;

    /// A real type drops the imaginary part.
    fn narrow(value: Exact) -> Self;

    fn widen(self) -> Exact;

    fn random(random: &mut Random) -> Self {
        Self::narrow(Exact::new(random.between(-1.0, 1.0), random.between(-1.0, 1.0)))
    }
}

macro_rules! numbers {
    ($($t:ty)*) => {$(
        impl Number for $t {
            const EPSILON: f64 = <$t>::EPSILON as f64;

            fn narrow(value: Exact) -> Self {
                value.re as $t
            }

            fn widen(self) -> Exact {
                Exact::new(self.into(), 0.0)
            }
        }

        impl Number for Complex<$t> {
            const EPSILON: f64 = <$t>::EPSILON as f64;

            fn narrow(value: Exact) -> Self {
                Self::new(value.re as $t, value.im as $t)
            }

            fn widen(self) -> Exact {
                Exact::new(self.re.into(), self.im.into())
            }
        }
    )*};
}
numbers!(f32 f64);

/// A random layout, and a parent of random elements.
pub fn operand<T: Number>(random: &mut Random, shape: &[usize]) -> (Layout, ArrayD<T>) {
    let layout = Layout::random(random, shape);
    let parent = layout.parent(|| T::random(random));
    (layout, parent)
}

pub fn widen<T: Number, D: Dimension>(array: &ArrayRef<T, D>) -> ArrayD<Exact> {
    array.mapv(T::widen).into_dyn()
}

/// Allows this many rounding errors in the largest element, or in one if that is larger.
#[track_caller]
pub fn assert_close<T: Number, D: Dimension>(
    found: &ArrayRef<T, D>,
    expected: &ArrayD<Exact>,
    errors: f64,
) {
    assert_eq!(found.shape(), expected.shape());
    let allowed = errors * T::EPSILON * expected.iter().fold(1.0, |most, it| it.norm().max(most));
    for (at, (found, expected)) in found.iter().map(|it| it.widen()).zip(expected).enumerate() {
        assert!((found - expected).norm() <= allowed, "element {at} is {found}, not {expected}");
    }
}

/// What the values from NumPy and SciPy were computed from.
pub fn sines() -> Array2<f64> {
    Array2::from_shape_fn((7, 7), |(i, j)| ((i * i + 3 * j * j + i * j + 1) as f64).sin())
}
