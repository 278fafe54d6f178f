//! The methods of slices and arrays, and `contains` on ranges.

use std::ops::{Range, RangeInclusive};
use std::slice;

use super::compare::Comparable;
use super::convert::from_fn;
use super::index::between;
use super::iter::Std;
use super::operators::Number;
use super::option::{Done, generic_methods};
use crate::lang::callee::{Borrowing, Faulting, Pure};
use crate::lang::site::Reason;
use crate::lang::{Call, Raised, Site};

type Lends = Borrowing<Pure>;
type Checks = Borrowing<Faulting>;

generic_methods! {
    trait SliceMethods<T> for [T] [T]; |at|

    fn len_on_device(&self) -> usize [Lends] { self.len() }
    fn is_empty_on_device(&self) -> bool [Lends] { self.is_empty() }
    fn iter_on_device(&self) -> Std<slice::Iter<'_, T>> [Lends] { Std(self.iter()) }
    fn iter_mut_on_device(&mut self) -> Std<slice::IterMut<'_, T>> [Lends] { Std(self.iter_mut()) }
    fn get_on_device(&self, index: usize) -> Option<&T> [Lends] { self.get(index) }
    fn get_mut_on_device(&mut self, index: usize) -> Option<&mut T> [Lends] { self.get_mut(index) }
    fn first_on_device(&self) -> Option<&T> [Lends] { self.first() }
    fn last_on_device(&self) -> Option<&T> [Lends] { self.last() }
    fn as_slice_on_device(&self) -> &[T] [Lends] { self }
    fn as_mut_slice_on_device(&mut self) -> &mut [T] [Lends] { self }
    fn fill_on_device(&mut self, value: T) -> () [Lends] where [T: Copy] { self.fill(value) }
    fn reverse_on_device(&mut self) -> () [Lends] { self.reverse() }
    fn contains_on_device(&self, x: &T) -> bool [Lends] where [T: Comparable + PartialEq] { self.contains(x) }
    fn swap_on_device(&mut self, a: usize, b: usize) -> () [Checks] {
        at.in_bounds(a, self.len())?;
        at.in_bounds(b, self.len())?;
        self.swap(a, b)
    }
    fn copy_from_slice_on_device(&mut self, from: &[T]) -> () [Checks] where [T: Copy] {
        at.same_length(from.len(), self.len())?;
        self.copy_from_slice(from)
    }
    fn split_at_on_device(&self, mid: usize) -> (&[T], &[T]) [Checks] {
        between(0, mid, self.len(), at)?;
        self.split_at(mid)
    }
    fn split_at_mut_on_device(&mut self, mid: usize) -> (&mut [T], &mut [T]) [Checks] {
        between(0, mid, self.len(), at)?;
        self.split_at_mut(mid)
    }
    fn windows_on_device(&self, size: usize) -> Std<slice::Windows<'_, T>> [Checks] {
        at.require(size != 0, Reason::Step)?;
        Std(self.windows(size))
    }
    fn chunks_exact_on_device(&self, size: usize) -> Std<slice::ChunksExact<'_, T>> [Checks] {
        at.require(size != 0, Reason::Step)?;
        Std(self.chunks_exact(size))
    }
    fn chunks_exact_mut_on_device(&mut self, size: usize) -> Std<slice::ChunksExactMut<'_, T>> [Checks] {
        at.require(size != 0, Reason::Step)?;
        Std(self.chunks_exact_mut(size))
    }
}

pub trait ArrayMethods<T, const N: usize> {
    fn map_on_device<U>(self, f: impl FnMut(T) -> Done<U>, at: &Site) -> Call<[U; N], Pure>;
}

impl<T: Copy, const N: usize> ArrayMethods<T, N> for [T; N] {
    #[inline(always)]
    fn map_on_device<U>(self, mut f: impl FnMut(T) -> Done<U>, at: &Site) -> Call<[U; N], Pure> {
        Ok(from_fn(|n| f(self[n]), at).map_err(Raised::into_fault)?)
    }
}

pub trait RangeMethods<T> {
    fn contains_on_device(&self, x: &T, at: &Site) -> Call<bool, Lends>;
}

macro_rules! ranges {
    ($($range:ident)*) => {$(
        impl<T: Number<Value = T> + PartialOrd> RangeMethods<T> for $range<T> {
            #[inline(always)]
            fn contains_on_device(&self, x: &T, _: &Site) -> Call<bool, Lends> {
                Ok(self.contains(x))
            }
        }
    )*};
}
ranges!(Range RangeInclusive);
