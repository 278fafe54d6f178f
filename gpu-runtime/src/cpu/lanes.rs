//! Takes blocks of elements through the phases that [`lane`](crate::lang::lane) describes. Each loop
//! over a block's lanes is for LLVM to vectorise.

use std::hint::cold_path;
use std::ops::Range;

use crate::Fault;
use crate::lang::Lane;
use crate::lang::lane::{Context, LANES, Phase, Table, table};

// What is left to do for a lane. These are as wide as the commonest elements, and so as their masks.
const DONE: u32 = 0;
const RETRY: u32 = 1;
const PAUSED: u32 = 2;
const LEAVING: u32 = 4;

/// With no more lanes than this still in a loop, one at a time is faster.
const STRAGGLERS: usize = 3;

/// How often the lanes before the first that is still in a loop are seen to. One may have faulted, and
/// a later element, which a plain loop would then never reach, may never end.
const STEPS_BETWEEN_LOOKS: u64 = 1 << 12;

/// How long a block's lanes have gone round their loop, and how long they may.
struct Steps {
    taken: u64,
    limit: u64,
}

/// A function and the elements that it is applied to.
pub(super) trait Work {
    /// Whether it may reach a loop that pauses.
    fn may_pause(&self) -> bool;

    /// Evaluates an element, and writes its results if there are any and `writes`.
    ///
    /// # Safety
    ///
    /// The element can be read and written.
    unsafe fn evaluate(&self, lane: Lane, element: usize, writes: bool) -> Result<(), Fault>;

    /// Evaluates an element outside any lane, in code that is not inlined.
    ///
    /// # Safety
    ///
    /// As for `evaluate`.
    unsafe fn retry(&self, element: usize) -> Result<(), (usize, Fault)>;
}

struct Block<'a, W: ?Sized> {
    work: &'a W,
    first: usize,
    narrow: &'a Table<u32>,
    wide: &'a Table<u64>,
}

impl<W: Work + ?Sized> Block<'_, W> {
    /// Runs one lane, and returns what is then left to do.
    #[inline(always)]
    unsafe fn run(&self, phase: Phase, index: usize) -> u32 {
        let context = Context::new(phase, index, self.narrow, self.wide);
        // SAFETY: the caller vouches for the element, and a twin keeps its lane to itself.
        let outcome =
            unsafe { self.work.evaluate(context.lane(), self.first + index, phase != Phase::Step) };
        match outcome {
            _ if context.is_paused() => PAUSED,
            Ok(()) if phase != Phase::Step => DONE,
            _ => {
                cold_path();
                if phase == Phase::Step { LEAVING } else { RETRY }
            }
        }
    }

    /// Takes paused lanes to their ends, or leaves them to be retried. Says whether those that are
    /// still paused should go on.
    #[inline(always)]
    unsafe fn finish(&self, states: &mut [u32; LANES], steps: &mut Steps) -> bool {
        let mut goes_on = false;
        while steps.taken < steps.limit && !goes_on {
            let mut any = DONE;
            for (index, state) in states.iter_mut().enumerate() {
                let mut next = *state;
                if next == PAUSED {
                    // SAFETY: only a lane that has an element can pause.
                    next = unsafe { self.run(Phase::Step, index) };
                } else {
                    cold_path();
                }
                *state = next;
                any |= next;
            }
            if any & PAUSED == 0 {
                break;
            }
            steps.taken += 1;
            if steps.taken.is_multiple_of(32)
                && states.iter().filter(|&&it| it == PAUSED).count() <= STRAGGLERS
            {
                // A retry starts afresh, so it pays only after the wait has cost more than that.
                steps.limit = steps.limit.min(4 * steps.taken);
            }
            goes_on = steps.taken.is_multiple_of(STEPS_BETWEEN_LOOKS);
        }
        for (index, state) in states.iter_mut().enumerate() {
            let mut next = *state;
            if next == LEAVING {
                // SAFETY: as above.
                next = unsafe { self.run(Phase::Leave, index) };
            } else {
                cold_path();
            }
            *state = next;
        }
        goes_on
    }
}

/// # Safety
///
/// These elements can be read and written, and writing one changes no element's arguments.
#[inline(always)]
pub(super) unsafe fn run(
    work: &(impl Work + ?Sized),
    elements: Range<usize>,
) -> Result<(), (usize, Fault)> {
    let (narrow, wide) = (table(0), table(0));
    let start = if work.may_pause() { Phase::Enter } else { Phase::Whole };
    let mut first = elements.start;
    while first < elements.end {
        let (block, len) =
            (Block { work, first, narrow: &narrow, wide: &wide }, LANES.min(elements.end - first));
        let (mut states, mut any) = ([DONE; LANES], DONE);
        for (index, state) in states[..len].iter_mut().enumerate() {
            // SAFETY: the caller vouches for the element.
            *state = unsafe { block.run(start, index) };
            any |= *state;
        }
        let mut steps = Steps { taken: 0, limit: u64::MAX };
        while any != DONE {
            // SAFETY: the states are this block's.
            let goes_on = work.may_pause()
                && any & PAUSED != 0
                && unsafe { block.finish(&mut states, &mut steps) };
            if states.iter().fold(DONE, |any, state| any | state) == DONE {
                break;
            }
            let settled =
                states.iter_mut().enumerate().take_while(|it| !goes_on || *it.1 != PAUSED);
            for (index, state) in settled.filter(|it| *it.1 != DONE) {
                // SAFETY: the caller vouches for the element, whose arguments are intact.
                unsafe { work.retry(first + index) }?;
                *state = DONE;
            }
            any = if goes_on { PAUSED } else { DONE };
        }
        first += len;
    }
    Ok(())
}

/// One copy of [`run`] for all functions, so that a debug build can test lanes without paying for it.
#[cfg(debug_assertions)]
pub(super) unsafe fn run_unoptimised(
    work: &dyn Work,
    elements: Range<usize>,
) -> Result<(), (usize, Fault)> {
    // SAFETY: the contract is the same.
    unsafe { run(work, elements) }
}
