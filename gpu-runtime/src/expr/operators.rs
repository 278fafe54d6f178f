//! Rust's operators on expressions, device arrays, views and scalars.

use std::ops;

use ndarray::Dimension;
use num_complex::Complex;

use super::methods::{Scale, Unscale};
use super::operation::Operation;
use super::term::{Applied, Node, Tree, apply};
use super::{Expr, Term};
use crate::lang::twin::op;
use crate::{DeviceArray, DeviceArrayBase, DeviceView, DeviceViewMut, Storage};

/// Calls a macro with the generics and the type of each thing that has operators, for an element.
macro_rules! for_lazy_types {
    ($apply:ident, $t:ty, $($rest:tt)*) => {
        $apply!([N: Tree<$t>] Expr<$t, N>, $t, $($rest)*);
        $apply!(['a, S: Storage<Elem = $t>, D: Dimension] &'a DeviceArrayBase<S, D>, $t, $($rest)*);
        $apply!(['a, D: Dimension] DeviceView<'a, $t, D>, $t, $($rest)*);
    };
}

macro_rules! unary {
    ([$($generics:tt)*] $lazy:ty, $t:ty, $op:ident $method:ident) => {
        impl<$($generics)*, T> ops::$op for $lazy where op::$op: Operation<(T,)> {
            type Output = Applied<op::$op, (T,), (Self,)>;

            fn $method(self) -> Self::Output {
                apply((self,))
            }
        }
    };
}
for_lazy_types!(unary, T, Neg neg);
for_lazy_types!(unary, T, Not not);

/// What can multiply or divide elements of type `T`: a term of `T`, or for a `Complex` a real scalar.
///
/// Real arrays are left out, or `mask.cast() * &x` could not infer its element.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operand or an expression with elements of type `{T}`",
    note = "pass a scalar, a range, a slice, a view, a reference to an array or an expression of `{T}`",
    note = "convert elements with `.cast::<T>()`, and multiply a `Complex` by a real array with `.scale(..)`",
    note = "a `&mut` reference `x` is read as `&*x`"
)]
pub trait Factor<T> {
    /// Its own elements.
    type Element;
    /// The operation for `*`.
    type Mul;
    /// The operation for `/`.
    type Div;
}

impl<T, R: Term<T>> Factor<T> for R {
    type Element = T;
    type Mul = op::Mul;
    type Div = op::Div;
}

macro_rules! real_factors {
    ($($t:ty)*) => {$(
        impl Factor<Complex<$t>> for $t {
            type Element = $t;
            type Mul = Scale;
            type Div = Unscale;
        }

        // With a generic storage, these would overlap with the ones for real elements.
        real_factors!($t, [N: Tree<Complex<$t>>] Expr<Complex<$t>, N>);
        real_factors!($t, ['a, D: Dimension] &'a DeviceArray<Complex<$t>, D>);
        real_factors!($t, ['a, D: Dimension] DeviceView<'a, Complex<$t>, D>);
        real_factors!($t, ['a, 'b, D: Dimension] &'a DeviceView<'b, Complex<$t>, D>);
        real_factors!($t, ['a, 'b, D: Dimension] &'a DeviceViewMut<'b, Complex<$t>, D>);
    )*};
    ($t:ty, [$($generics:tt)*] $lazy:ty) => {
        impl<$($generics)*> ops::Mul<$lazy> for $t {
            type Output = Applied<Scale, (Complex<$t>, $t), ($lazy, $t)>;

            fn mul(self, right: $lazy) -> Self::Output {
                apply((right, self))
            }
        }
    };
}
real_factors!(f32 f64);

macro_rules! scaling {
    ([$($generics:tt)*] $lazy:ty, $t:ty, $op:ident $method:ident) => {
        impl<$($generics)*, T, R: Factor<T>> ops::$op<R> for $lazy where op::$op: Operation<(T, T)> {
            type Output = Expr<T, Node<R::$op, (T, R::Element), (Self, R)>>;

            fn $method(self, right: R) -> Self::Output {
                apply((self, right))
            }
        }
    };
}

macro_rules! binary {
    ([$($generics:tt)*] $lazy:ty, $t:ty, $op:ident $method:ident) => {
        impl<$($generics)*, T, R: Term<T>> ops::$op<R> for $lazy where op::$op: Operation<(T, T)> {
            type Output = Applied<op::$op, (T, T), (Self, R)>;

            fn $method(self, right: R) -> Self::Output {
                apply((self, right))
            }
        }
    };
}

// One impl for all scalars on the left would be an orphan.
macro_rules! scalar_first {
    ([$($generics:tt)*] $lazy:ty, $t:ty, $op:ident $method:ident) => {
        impl<$($generics)*> ops::$op<$lazy> for $t {
            type Output = Applied<op::$op, ($t, $t), ($t, $lazy)>;

            fn $method(self, right: $lazy) -> Self::Output {
                apply((self, right))
            }
        }
    };
}

macro_rules! operators {
    ($kind:ident $($op:ident $method:ident),*: $scalars:tt) => {$(
        for_lazy_types!($kind, T, $op $method);
        operators!(@scalars $op $method $scalars);
    )*};
    (@scalars $op:ident $method:ident [$($(#[$cfg:meta])? $t:ty),*]) => {
        $($(#[$cfg])? for_lazy_types!(scalar_first, $t, $op $method);)*
        operators!(@integers $op $method i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
    };
    (@integers $op:ident $method:ident $($t:ty)*) => {
        $(for_lazy_types!(scalar_first, $t, $op $method);)*
    };
}
operators!(binary Add add, Sub sub:
    [f32, f64, Complex<f32>, Complex<f64>, #[cfg(feature = "f16")] half::f16]);
operators!(scaling Mul mul, Div div:
    [f32, f64, Complex<f32>, Complex<f64>, #[cfg(feature = "f16")] half::f16]);
operators!(binary Rem rem: [f32, f64, #[cfg(feature = "f16")] half::f16]);
operators!(binary BitAnd bitand, BitOr bitor, BitXor bitxor: [bool]);
operators!(binary Shl shl, Shr shr: []);
