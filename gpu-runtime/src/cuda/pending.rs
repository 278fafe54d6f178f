//! Follows the faults of queued work to whoever should hear of them. There is no CUDA in here.
//!
//! A launch that can fault gets a [`Ticket`]. Each buffer that it writes holds the ticket, and
//! passes it on to the buffers computed from it. Awaiting a buffer reports its earliest fault. A
//! fault whose last holder is dropped unreported is an *orphan*, and goes to the launching thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use crate::Fault;

thread_local! {
    static MAILBOX: Arc<Mailbox> = Arc::default();
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread's earliest orphan, with its ticket's number.
#[derive(Default)]
struct Mailbox(Mutex<Option<(u64, Fault)>>);

impl Drop for Mailbox {
    fn drop(&mut self) {
        if let Some((_, fault)) = lock(&self.0).take() {
            print_orphan(&fault);
        }
    }
}

fn print_orphan(fault: &Fault) {
    eprintln!("gpu-runtime: a thread ended without awaiting GPU work that faulted: {fault}");
}

/// Takes the calling thread's earliest orphan.
pub(super) fn take_orphan() -> Result<(), Fault> {
    let orphan = MAILBOX.try_with(|mailbox| lock(&mailbox.0).take());
    orphan.ok().flatten().map_or(Ok(()), |(_, fault)| Err(fault))
}

/// The outcome of one launch, once it is known.
pub(super) struct Ticket {
    /// Grows with the order of launching.
    number: u64,
    launcher: Weak<Mailbox>,
    outcome: OnceLock<Option<Fault>>,
    /// Whether this fault, or an earlier one that spoilt the same buffer, has an owner.
    answered: AtomicBool,
}

impl Ticket {
    pub(super) fn new() -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            number: NEXT.fetch_add(1, Relaxed),
            launcher: MAILBOX.try_with(Arc::downgrade).unwrap_or_default(),
            outcome: OnceLock::new(),
            answered: AtomicBool::new(false),
        })
    }

    pub(super) fn resolve(&self, outcome: Option<Fault>) {
        self.outcome.get_or_init(|| outcome);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let Some(Some(fault)) = self.outcome.take() else { return };
        if *self.answered.get_mut() {
            return;
        }
        let Some(mailbox) = self.launcher.upgrade() else { return print_orphan(&fault) };
        let mut earliest = lock(&mailbox.0);
        if earliest.as_ref().is_none_or(|&(number, _)| self.number < number) {
            *earliest = Some((self.number, fault));
        }
    }
}

/// The launches that a buffer's contents depend on and that may have faulted, earliest first.
#[derive(Default)]
pub(crate) struct Pending(Mutex<Vec<Arc<Ticket>>>);

impl Pending {
    pub(super) fn tickets(&self) -> Vec<Arc<Ticket>> {
        lock(&self.0).clone()
    }

    pub(super) fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    /// Also forgets what no longer matters, so the set is never larger than the unresolved
    /// launches and one fault.
    pub(super) fn add(&self, tickets: &[Arc<Ticket>]) {
        if tickets.is_empty() {
            return;
        }
        let mut held = lock(&self.0);
        held.extend_from_slice(tickets);
        held.sort_by_key(|ticket| ticket.number);
        held.dedup_by_key(|ticket| ticket.number);
        let mut spoilt = false;
        held.retain(|ticket| match ticket.outcome.get() {
            None => true,
            Some(None) => false,
            Some(Some(_)) if spoilt => {
                ticket.answered.store(true, Relaxed);
                false
            }
            Some(Some(_)) => {
                spoilt = true;
                true
            }
        });
    }

    /// Empties the sets, whose tickets are all resolved, and returns the earliest fault among them.
    /// Later ones are dropped: they may be its consequences, and a CPU would have stopped first.
    pub(super) fn report<'a>(sets: impl Iterator<Item = &'a Self>) -> Result<(), Fault> {
        let mut tickets: Vec<_> = sets.flat_map(|set| std::mem::take(&mut *lock(&set.0))).collect();
        tickets.sort_by_key(|ticket| ticket.number);
        tickets.iter().for_each(|ticket| ticket.answered.store(true, Relaxed));
        tickets.iter().find_map(|ticket| ticket.outcome.get()?.clone()).map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FaultKind;

    fn fault(line: u32) -> Fault {
        Fault::new(FaultKind::Panic, "test.rs", line, String::new(), None)
    }

    fn launch(into: &Pending, outcome: Option<Fault>) {
        let ticket = Ticket::new();
        into.add(std::slice::from_ref(&ticket));
        ticket.resolve(outcome);
    }

    fn report(buffer: &Pending) -> Result<(), Fault> {
        Pending::report([buffer].into_iter())
    }

    #[test]
    fn each_carrier_reports_its_earliest_fault_once() {
        let (source, derived) = (Pending::default(), Pending::default());
        launch(&source, None);
        launch(&source, Some(fault(1)));
        derived.add(&source.tickets());
        launch(&derived, Some(fault(2)));
        assert_eq!([report(&derived), report(&derived)], [Err(fault(1)), Ok(())]);
        assert_eq!([report(&source), report(&source)], [Err(fault(1)), Ok(())]);
        assert_eq!(take_orphan(), Ok(()));
    }

    #[test]
    fn an_orphan_goes_to_the_thread_that_launched_it() {
        let buffers = [1, 2].map(|line| {
            let buffer = Pending::default();
            launch(&buffer, Some(fault(line)));
            buffer
        });
        assert_eq!(take_orphan(), Ok(()));
        let elsewhere = std::thread::spawn(|| {
            buffers.into_iter().rev().for_each(drop);
            take_orphan()
        });
        assert_eq!(elsewhere.join().unwrap(), Ok(()));
        assert_eq!([take_orphan(), take_orphan()], [Err(fault(1)), Ok(())]);
    }

    #[test]
    fn a_buffer_that_is_never_awaited_holds_few_tickets() {
        let buffer = Pending::default();
        (0..1000).for_each(|line| launch(&buffer, (line % 2 == 1).then(|| fault(line))));
        assert_eq!(buffer.tickets().len(), 2);
        assert_eq!(report(&buffer), Err(fault(1)));
    }
}
