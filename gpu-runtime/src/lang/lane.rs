//! Lets the CPU run a twin on many elements at once, in the lanes of vector instructions.
//!
//! LLVM vectorises a loop over elements only if its body has no calls, exits or inner loops. So a twin
//! is given a [`Lane`], which is a constant once everything is inlined, and in a lane it speculates:
//!
//! - Where it would fault, print or reduce a huge angle, it returns [`Fault::RETRY`] at once. The
//!   element is then run again outside any lane.
//! - At its first long loop it saves the loop's variables in [`Columns`], and pauses. Each
//!   `Phase::Step` runs it from the start again, restores them, goes round once and saves them. The
//!   code before the loop is dead there, because what the loop reads from it was [kept](Lane::keep).
//!   The round that leaves the loop saves nothing, and `Phase::Leave` repeats it and carries on.
//!
//! This works through helpers, since a twin has no effects and takes the same path each time.

use std::cell::Cell;
use std::ptr::NonNull;

use num_complex::Complex;

use super::twin::Iter;
use super::{Local, Pass, Site};
use crate::Fault;

/// How many elements go round a loop together. Several vectors' worth hides their latency.
pub(crate) const LANES: usize = 64;
const COLUMNS: usize = 32;
/// Anything larger is a table, which is better computed again or left a constant.
const MOST_KEPT: usize = 8;

/// Where the variables of paused twins wait. A number takes one column of one table.
pub(crate) type Table<Word> = [[Cell<Word>; LANES]; COLUMNS];

#[inline(always)]
pub(crate) fn table<Word: Copy>(zero: Word) -> Table<Word> {
    // SAFETY: a `Cell` has the layout of its value, and there is one word for each.
    unsafe { std::mem::transmute_copy(&[[zero; LANES]; COLUMNS]) }
}

/// How far a twin is to run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    /// To its end.
    Whole,
    /// To its first long loop.
    Enter,
    /// Once round that loop.
    Step,
    /// Through the loop's last round, and to its end.
    Leave,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Before,
    Inside,
    Paused,
    /// After the loop, or where none may pause any more.
    After,
}

/// One run of a twin in one lane.
pub(crate) struct Context<'a> {
    phase: Phase,
    stage: Cell<Stage>,
    next_column: Cell<usize>,
    index: usize,
    narrow: &'a Table<u32>,
    wide: &'a Table<u64>,
}

impl<'a> Context<'a> {
    #[inline(always)]
    pub(crate) fn new(
        phase: Phase,
        index: usize,
        narrow: &'a Table<u32>,
        wide: &'a Table<u64>,
    ) -> Self {
        let stage = Cell::new(if phase == Phase::Whole { Stage::After } else { Stage::Before });
        Self { phase, stage, next_column: Cell::new(0), index, narrow, wide }
    }

    /// # Safety
    ///
    /// The lane is used on this thread only, and while `self` lives.
    #[inline(always)]
    pub(crate) unsafe fn lane(&self) -> Lane {
        Lane(Some(NonNull::from(self).cast()))
    }

    #[inline(always)]
    pub(crate) fn is_paused(&self) -> bool {
        self.stage.get() == Stage::Paused
    }

    #[inline(always)]
    fn has_room(&self, columns: usize) -> bool {
        columns <= COLUMNS - self.next_column.get()
    }

    #[inline(always)]
    fn columns(&self, saves: bool) -> Columns<'_> {
        Columns { context: self, next: self.next_column.get(), saves }
    }
}

/// Saves or restores the numbers of a value, one after another.
pub struct Columns<'a> {
    context: &'a Context<'a>,
    next: usize,
    saves: bool,
}

impl Columns<'_> {
    /// Returns the number's bits from now on. It has `size` bytes.
    #[inline(always)]
    pub fn exchange(&mut self, bits: u64, size: usize) -> u64 {
        let Context { narrow, wide, index, .. } = *self.context;
        let column = self.next;
        self.next += 1;
        match (self.saves, size > 4) {
            (true, true) => wide[column][index].set(bits),
            (true, false) => narrow[column][index].set(bits as u32),
            (false, true) => return wide[column][index].get(),
            (false, false) => return narrow[column][index].get().into(),
        }
        bits
    }
}

/// A number, as columns hold it. Any bits give a valid one.
pub trait Saved {
    fn exchange(self, columns: &mut Columns) -> Self;
}

macro_rules! saved {
    ($($($t:ty),*: |$value:ident| $to:expr, |$bits:ident| $from:expr;)*) => {$($(
        impl Saved for $t {
            #[inline(always)]
            #[allow(clippy::unnecessary_cast)]
            fn exchange(self, columns: &mut Columns) -> Self {
                let $value = self;
                let $bits = columns.exchange($to as u64, size_of::<Self>());
                $from
            }
        }
    )*)*};
}
saved! {
    bool: |value| value, |bits| bits != 0;
    i8, i16, i32, i64, isize, u8, u16, u32, u64, usize: |value| value, |bits| bits as Self;
    f32, f64: |value| value.to_bits(), |bits| Self::from_bits(bits as _);
}
#[cfg(feature = "f16")]
saved!(half::f16: |value| value.to_bits(), |bits| Self::from_bits(bits as _););

impl<T: Saved> Saved for Complex<T> {
    #[inline(always)]
    fn exchange(self, columns: &mut Columns) -> Self {
        Self { re: self.re.exchange(columns), im: self.im.exchange(columns) }
    }
}

/// The lane that a twin runs in, if any.
#[derive(Clone, Copy, PartialEq)]
pub struct Lane(Option<NonNull<Context<'static>>>);

// SAFETY: by the contract of `Context::lane`, only `NONE` reaches another thread.
unsafe impl Send for Lane {}
// SAFETY: as above.
unsafe impl Sync for Lane {}

impl Lane {
    pub const NONE: Self = Self(None);

    /// Whether the twin should give up on anything that is rare or has an effect.
    #[inline(always)]
    pub fn speculates(self) -> bool {
        self.0.is_some()
    }

    #[inline(always)]
    fn context(&self) -> Option<&Context<'_>> {
        // SAFETY: whoever made the lane keeps its context alive.
        self.0.map(|context| unsafe { context.cast().as_ref() })
    }

    /// Passes a variable that a loop reads, and saves it or replaces it by its saved value.
    #[inline(always)]
    pub fn keep<T: Local>(self, mut value: T) -> T {
        let Some(context) = self.context().filter(|it| it.stage.get() == Stage::Before) else {
            return value;
        };
        if T::WRITES {
            // What the loop wrote through it would be lost between rounds.
            context.stage.set(Stage::After);
        } else if T::COLUMNS <= MOST_KEPT && context.has_room(T::COLUMNS + COLUMNS / 2) {
            value.exchange(&mut context.columns(context.phase == Phase::Enter));
            context.next_column.set(context.next_column.get() + T::COLUMNS);
        }
        value
    }

    /// Comes before a loop, which pauses if it is the first that `is_long`.
    #[inline(always)]
    pub fn start<V: Variables>(self, is_long: bool, mut variables: V) -> Result<Pausing, Fault> {
        let Some(context) = self.context().filter(|_| is_long) else {
            return Ok(Pausing(Self::NONE));
        };
        match (context.stage.get(), context.phase) {
            (Stage::After, Phase::Step) => Err(Fault::RETRY),
            (Stage::Before, Phase::Enter) if context.has_room(V::COLUMNS) => {
                variables.exchange(&mut context.columns(true));
                context.stage.set(Stage::Paused);
                Err(Fault::RETRY)
            }
            (Stage::Before, _) if context.has_room(V::COLUMNS) => {
                variables.exchange(&mut context.columns(false));
                context.stage.set(Stage::Inside);
                Ok(Pausing(self))
            }
            _ => Ok(Pausing(Self::NONE)),
        }
    }
}

impl Pass for Lane {
    const RUN: bool = true;

    #[inline(always)]
    fn lane(&self) -> Lane {
        *self
    }
}

/// Lives while a loop runs, and has a lane if that loop is the one that pauses.
pub struct Pausing(Lane);

impl Pausing {
    /// Comes between two rounds.
    #[inline(always)]
    pub fn repeat(&self, mut variables: impl Variables) -> Result<(), Fault> {
        let Some(context) = self.0.context() else { return Ok(()) };
        if context.phase == Phase::Step {
            variables.exchange(&mut context.columns(true));
            context.stage.set(Stage::Paused);
        }
        Err(Fault::RETRY)
    }
}

impl Drop for Pausing {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(context) = self.0.context().filter(|it| !it.is_paused()) {
            context.stage.set(Stage::After);
        }
    }
}

/// What changes from one round of a loop to the next: a list of pairs that ends with `()`.
pub trait Variables {
    const COLUMNS: usize;

    fn exchange(&mut self, columns: &mut Columns);
}

impl Variables for () {
    const COLUMNS: usize = 0;

    #[inline(always)]
    fn exchange(&mut self, _: &mut Columns) {}
}

impl<T: Local, Rest: Variables> Variables for (&mut T, Rest) {
    const COLUMNS: usize = T::COLUMNS.saturating_add(Rest::COLUMNS);

    #[inline(always)]
    fn exchange(&mut self, columns: &mut Columns) {
        self.0.exchange(columns);
        self.1.exchange(columns);
    }
}

/// The items that a `for` loop has left.
pub struct Items<'a, I>(pub &'a mut I);

impl<I: Iter, Rest: Variables> Variables for (Items<'_, I>, Rest) {
    const COLUMNS: usize = I::COLUMNS.saturating_add(Rest::COLUMNS);

    #[inline(always)]
    fn exchange(&mut self, columns: &mut Columns) {
        self.0.0.exchange(columns);
        self.1.exchange(columns);
    }
}

/// The last argument of a helper's twin, which says where it is called from.
pub trait Caller: Sized {
    #[inline(always)]
    fn lane(self) -> Lane {
        Lane::NONE
    }
}

impl Caller for () {}

impl Caller for Lane {
    #[inline(always)]
    fn lane(self) -> Lane {
        self
    }
}

impl Caller for &Site {
    #[inline(always)]
    fn lane(self) -> Lane {
        self.lane
    }
}
