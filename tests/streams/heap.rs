//! Counts what the test binary allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static HEAP: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

pub fn size() -> usize {
    HEAP.load(Relaxed)
}

/// The most that the heap grows by while `body` runs. Nothing else may run meanwhile.
pub fn growth<R>(body: impl FnOnce() -> R) -> (R, usize) {
    let before = HEAP.load(Relaxed);
    PEAK.store(before, Relaxed);
    (body(), PEAK.load(Relaxed) - before)
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the contract is the same.
        let start = unsafe { System.alloc(layout) };
        if !start.is_null() {
            PEAK.fetch_max(HEAP.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        }
        start
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(start, layout) }
    }
}
