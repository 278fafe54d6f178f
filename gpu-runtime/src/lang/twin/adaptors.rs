//! Iterator adaptors. `cuda/iter.cuh` mirrors them.

use std::mem;

use super::iter::Iter;
use super::option::Done;
use crate::lang::lane::Saved;
use crate::lang::types::Unnamed;
use crate::lang::{Columns, Local, Site};

pub struct Rev<I>(pub(super) I);
pub struct Copied<I>(pub(super) I);
pub struct Map<I, F>(pub(super) I, pub(super) F);
pub struct Filter<I, F>(pub(super) I, pub(super) F);
pub struct Zip<A, B>(pub(super) A, pub(super) B);

pub struct TakeWhile<I, F> {
    pub(super) inner: I,
    pub(super) f: F,
    pub(super) done: bool,
}

pub struct Enumerate<I> {
    pub(super) inner: I,
    pub(super) count: usize,
}

pub struct Take<I> {
    pub(super) inner: I,
    pub(super) count: usize,
}

pub struct Skip<I> {
    pub(super) inner: I,
    pub(super) count: usize,
}

pub struct StepBy<I> {
    pub(super) inner: I,
    pub(super) step: usize,
    /// How many items lie before the next one from the front.
    pub(super) gap: usize,
}

macro_rules! locals {
    ($($name:ident<$($param:ident),*>)*) => {$(
        impl<$($param),*> Local for $name<$($param),*> {
            type Static = Unnamed;
        }
    )*};
}
locals!(Rev<I> Copied<I> Map<I, F> Filter<I, F> Zip<A, B> TakeWhile<I, F>);
locals!(Enumerate<I> Take<I> Skip<I> StepBy<I>);

/// Lets a loop over an adaptor pause, given its inner iterator and its counters.
macro_rules! saved {
    ($inner:tt $(, $counter:ident)*) => {
        const COLUMNS: usize = I::COLUMNS.saturating_add(<[&str]>::len(&[$(stringify!($counter)),*]));

        #[inline(always)]
        fn exchange(&mut self, columns: &mut Columns) {
            self.$inner.exchange(columns);
            $(self.$counter = Saved::exchange(self.$counter, columns);)*
        }
    };
}

impl<I: Iter> Iter for Rev<I> {
    type Item = I::Item;
    saved!(0);

    #[inline(always)]
    fn next<const BACK: bool>(&mut self, at: &Site) -> Done<Option<I::Item>> {
        if BACK { self.0.next::<false>(at) } else { self.0.next::<true>(at) }
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.0.remaining()
    }

    #[inline(always)]
    fn advance<const BACK: bool>(&mut self, n: usize, at: &Site) -> Done<()> {
        if BACK { self.0.advance::<false>(n, at) } else { self.0.advance::<true>(n, at) }
    }
}

impl<'a, T: Copy + 'a, I: Iter<Item = &'a T>> Iter for Copied<I> {
    type Item = T;
    const INDEXED: bool = I::INDEXED;

    #[inline(always)]
    fn next<const BACK: bool>(&mut self, at: &Site) -> Done<Option<T>> {
        Ok(self.0.next::<BACK>(at)?.copied())
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.0.remaining()
    }

    #[inline(always)]
    fn advance<const BACK: bool>(&mut self, n: usize, at: &Site) -> Done<()> {
        self.0.advance::<BACK>(n, at)
    }
}

impl<B, I: Iter, F: FnMut(I::Item) -> Done<B>> Iter for Map<I, F> {
    type Item = B;
    const INDEXED: bool = I::INDEXED;
    saved!(0);

    #[inline(always)]
    fn next<const BACK: bool>(&mut self, at: &Site) -> Done<Option<B>> {
        let Some(item) = self.0.next::<BACK>(at)? else { return Ok(None) };
        Ok(Some(self.1(item)?))
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.0.remaining()
    }
}

impl<I: Iter, F: FnMut(&I::Item) -> Done<bool>> Iter for Filter<I, F> {
    type Item = I::Item;

    #[inline(always)]
    fn next<const BACK: bool>(&mut self, at: &Site) -> Done<Option<I::Item>> {
        while let Some(item) = self.0.next::<BACK>(at)? {
            if self.1(&item)? {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.0.remaining()
    }
}

impl<I: Iter, F: FnMut(&I::Item) -> Done<bool>> Iter for TakeWhile<I, F> {
    type Item = I::Item;

    #[inline(always)]
    fn next<const BACK: bool>(&mut self, at: &Site) -> Done<Option<I::Item>> {
        if self.done {
            return Ok(None);
        }
        let Some(item) = self.inner.next::<BACK>(at)? else { return Ok(None) };
        self.done = !(self.f)(&item)?;
        Ok((!self.done).then_some(item))
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.inner.remaining()
    }
}

impl<I: Iter> Iter for Enumerate<I> {
    type Item = (usize, I::Item);
    saved!(inner, count);
    const INDEXED: bool = I::INDEXED;

    #[inline(always)]
    fn next<const BACK: bool>(&mut self, at: &Site) -> Done<Option<Self::Item>> {
        let Some(item) = self.inner.next::<BACK>(at)? else { return Ok(None) };
        let position = self.count.wrapping_add(if BACK { self.remaining() } else { 0 });
        self.count = self.count.wrapping_add((!BACK).into());
        Ok(Some((position, item)))
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.inner.remaining()
    }

    #[inline(always)]
    fn advance<const BACK: bool>(&mut self, n: usize, at: &Site) -> Done<()> {
        self.count = self.count.wrapping_add(if BACK { 0 } else { n });
        self.inner.advance::<BACK>(n, at)
    }
}

impl<A: Iter, B: Iter> Iter for Zip<A, B> {
    type Item = (A::Item, B::Item);
    const INDEXED: bool = A::INDEXED && B::INDEXED;

    #[inline(always)]
    fn next<const BACK: bool>(&mut self, at: &Site) -> Done<Option<Self::Item>> {
        if BACK {
            let length = self.remaining();
            self.0.advance::<true>(self.0.remaining() - length, at)?;
            self.1.advance::<true>(self.1.remaining() - length, at)?;
        }
        if Self::INDEXED && self.1.remaining() == 0 {
            return Ok(None);
        }
        let Some(left) = self.0.next::<BACK>(at)? else { return Ok(None) };
        Ok(self.1.next::<BACK>(at)?.map(|right| (left, right)))
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.0.remaining().min(self.1.remaining())
    }
}

impl<I: Iter> Iter for Take<I> {
    type Item = I::Item;
    saved!(inner, count);

    #[inline(always)]
    fn next<const BACK: bool>(&mut self, at: &Site) -> Done<Option<I::Item>> {
        if self.count == 0 {
            return Ok(None);
        }
        if BACK {
            self.inner.advance::<true>(self.inner.remaining().saturating_sub(self.count), at)?;
        }
        self.count -= 1;
        self.inner.next::<BACK>(at)
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.count.min(self.inner.remaining())
    }
}

impl<I: Iter> Iter for Skip<I> {
    type Item = I::Item;
    const INDEXED: bool = I::INDEXED;

    #[inline(always)]
    fn next<const BACK: bool>(&mut self, at: &Site) -> Done<Option<I::Item>> {
        if !BACK {
            self.inner.advance::<false>(mem::take(&mut self.count), at)?;
        } else if self.remaining() == 0 {
            return Ok(None);
        }
        self.inner.next::<BACK>(at)
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.inner.remaining().saturating_sub(self.count)
    }
}

impl<I: Iter> Iter for StepBy<I> {
    type Item = I::Item;
    saved!(inner, gap);

    #[inline(always)]
    fn next<const BACK: bool>(&mut self, at: &Site) -> Done<Option<I::Item>> {
        if !BACK {
            self.inner.advance::<false>(mem::replace(&mut self.gap, self.step - 1), at)?;
        } else if self.remaining() == 0 {
            return Ok(None);
        } else {
            self.inner.advance::<true>((self.inner.remaining() - self.gap - 1) % self.step, at)?;
        }
        self.inner.next::<BACK>(at)
    }

    #[inline(always)]
    fn remaining(&self) -> usize {
        self.inner.remaining().saturating_sub(self.gap).div_ceil(self.step)
    }
}

/// The items of a fold whose closures change nothing, so that it can [pause](crate::lang::lane).
pub struct Pausable<I> {
    inner: I,
    is_long: bool,
}

impl<I: Iter> Pausable<I> {
    /// With no more than `unrolled` items, it is left for the compiler to unroll.
    #[inline(always)]
    pub fn new(inner: I, unrolled: Option<usize>) -> Self {
        Self { is_long: unrolled.is_none() || Some(inner.remaining()) > unrolled, inner }
    }
}

impl<I: Iter> Iter for Pausable<I> {
    type Item = I::Item;
    saved!(inner);

    #[inline(always)]
    fn next<const BACK: bool>(&mut self, at: &Site) -> Done<Option<I::Item>> {
        self.inner.next::<BACK>(at)
    }

    fn remaining(&self) -> usize {
        self.inner.remaining()
    }

    #[inline(always)]
    fn pauses(&self) -> bool {
        self.is_long
    }
}
