//! Bounds checks.
//!
//! A twin checks an index here and then uses Rust's own indexing, which keeps the place a place.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use ndarray::{ArrayBase, Data, Dim, Dimension, Ix1, Ix2};

use crate::Fault;
use crate::lang::callee::Faulting;
use crate::lang::site::Reason;
use crate::lang::{Call, Site};

#[diagnostic::on_unimplemented(
    message = "indexing `{Self}` by `{I}` is not available in annotated code",
    note = "if you implemented `Index`, put `#[device]` on that `impl` block"
)]
pub trait Indexable<I> {
    type Callee;

    fn check(&self, index: I, at: &Site) -> Result<(), Fault>;
}

#[diagnostic::on_unimplemented(
    message = "writing to `{Self}` by an index of type `{I}` is not available in annotated code",
    note = "if you implemented `IndexMut`, put `#[device]` on that `impl` block"
)]
pub trait IndexableMut<I> {
    type Callee;

    fn check(&mut self, index: I, at: &Site) -> Result<(), Fault>;
}

/// An array, a slice or a view. Method syntax finds it behind any references, as indexing does.
pub trait CheckIndex {
    #[inline(always)]
    fn index_on_device<I>(&self, index: I, at: &Site) -> Call<(), Self::Callee>
    where
        Self: Indexable<I>,
    {
        self.check(index, at).map_err(Into::into)
    }

    #[inline(always)]
    fn index_mut_on_device<I>(&self, index: I, at: &Site) -> Call<(), Self::Callee>
    where
        Self: Indexable<I>,
    {
        self.index_on_device(index, at)
    }
}

/// The same for a user's struct, where writing goes through code of its own.
pub trait CheckUserIndex {
    #[inline(always)]
    fn index_on_device<I>(&self, index: I, at: &Site) -> Call<(), Self::Callee>
    where
        Self: Indexable<I>,
    {
        self.check(index, at).map_err(Into::into)
    }

    #[inline(always)]
    fn index_mut_on_device<I>(&mut self, index: I, at: &Site) -> Call<(), Self::Callee>
    where
        Self: IndexableMut<I>,
    {
        self.check(index, at).map_err(Into::into)
    }
}

impl<T: crate::lang::Struct> CheckUserIndex for T {}

/// An index for its second use.
#[inline(always)]
pub fn again<I: Clone>(index: &I) -> I {
    index.clone()
}

impl<T> CheckIndex for [T] {}
impl<T, const N: usize> CheckIndex for [T; N] {}
impl<S: Data, D> CheckIndex for ArrayBase<S, D> {}

#[inline(always)]
pub(super) fn between(start: usize, end: usize, length: usize, at: &Site) -> Result<(), Fault> {
    match () {
        () if start > length => Err(at.bounds(Reason::RangeStart, start, length)),
        () if end > length => Err(at.bounds(Reason::RangeEnd, end, length)),
        () if start > end => Err(at.bounds(Reason::RangeOrder, start, end)),
        () => Ok(()),
    }
}

#[inline(always)]
fn through(start: usize, last: usize, length: usize, at: &Site) -> Result<(), Fault> {
    if start <= length && last >= length {
        return Err(at.bounds(Reason::RangeEnd, last, length));
    }
    between(start, last.wrapping_add(1), length, at)
}

macro_rules! indexable {
    ([$($generics:tt)*] $t:ty, $index:ty, |$this:ident, $i:pat_param, $at:pat_param| $check:expr) => {
        impl<$($generics)*> Indexable<$index> for $t {
            type Callee = Faulting;

            #[inline(always)]
            fn check(&self, $i: $index, $at: &Site) -> Result<(), Fault> {
                let $this = self;
                $check
            }
        }
    };
}

macro_rules! positions {
    ($($index:ty: |$this:ident, $i:pat_param, $at:pat_param| $check:expr;)*) => {$(
        indexable!([T] [T], $index, |$this, $i, $at| $check);
        indexable!([T, const N: usize] [T; N], $index, |$this, $i, $at| $check);
    )*};
}

positions! {
    usize: |s, i, at| at.in_bounds(i, s.len());
    Range<usize>: |s, r, at| between(r.start, r.end, s.len(), at);
    RangeFrom<usize>: |s, r, at| between(r.start, s.len(), s.len(), at);
    RangeTo<usize>: |s, r, at| between(0, r.end, s.len(), at);
    RangeFull: |_s, _, _| Ok(());
    RangeInclusive<usize>: |s, r, at| through(*r.start(), *r.end(), s.len(), at);
    RangeToInclusive<usize>: |s, r, at| through(0, r.end, s.len(), at);
}

indexable!([S: Data] ArrayBase<S, Ix1>, usize, |view, i, at| at.in_bounds(i, view.len()));
indexable!([S: Data] ArrayBase<S, Ix2>, (usize, usize), |view, (i, j), at| {
    at.in_bounds(i, view.nrows())?;
    at.in_bounds(j, view.ncols())
});

impl<S: Data, const N: usize> Indexable<[usize; N]> for ArrayBase<S, Dim<[usize; N]>>
where
    Dim<[usize; N]>: Dimension,
{
    type Callee = Faulting;

    #[inline(always)]
    fn check(&self, index: [usize; N], at: &Site) -> Result<(), Fault> {
        index.iter().zip(self.shape()).try_for_each(|(&i, &length)| at.in_bounds(i, length))
    }
}
