//! Follows the faults of queued work to whoever should hear of them.
//!
//! A launch that can fault gets a [`Ticket`]. Each buffer that it writes holds the ticket, and
//! passes it on to the buffers computed from it. Awaiting a buffer reports its earliest fault. A
//! fault whose last holder is dropped unreported is an *orphan*, and goes to its stream, or
//! without one to the launching thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use super::Queue;
use super::uses::Uses;
use crate::{Error, Fault};

thread_local! {
    static MAILBOX: Arc<Mailbox> = Arc::default();
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread's or a stream's earliest orphan, with its ticket's number.
#[derive(Default)]
pub(super) struct Mailbox(Mutex<Option<(u64, Fault)>>);

impl Mailbox {
    pub(super) fn take(&self) -> Result<(), Fault> {
        lock(&self.0).take().map_or(Ok(()), |(_, fault)| Err(fault))
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        if let Err(fault) = self.take() {
            print_orphan(&fault);
        }
    }
}

fn print_orphan(fault: &Fault) {
    eprintln!(
        "gpu-runtime: a thread or stream ended without awaiting GPU work that faulted: {fault}"
    );
}

/// Takes the calling thread's earliest orphan.
pub(super) fn take_orphan() -> Result<(), Fault> {
    MAILBOX.try_with(|mailbox| mailbox.take()).unwrap_or(Ok(()))
}

/// The outcome of one launch, once it is known.
pub(super) struct Ticket {
    /// Grows with the order of launching.
    number: u64,
    /// It resolves its tickets before it goes.
    queue: Weak<Queue>,
    launcher: Weak<Mailbox>,
    outcome: OnceLock<Option<Fault>>,
    /// Whether this fault, or an earlier one that spoilt the same buffer, has an owner.
    answered: AtomicBool,
}

impl Ticket {
    pub(super) fn new(queue: Weak<Queue>, stream: Option<Weak<Mailbox>>) -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            number: NEXT.fetch_add(1, Relaxed),
            queue,
            launcher: stream
                .unwrap_or_else(|| MAILBOX.try_with(Arc::downgrade).unwrap_or_default()),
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

/// What queued work has to do with a buffer.
#[derive(Default)]
pub(crate) struct Pending {
    /// The launches that its contents depend on and that may have faulted, earliest first.
    tickets: Mutex<Vec<Arc<Ticket>>>,
    pub(super) uses: Uses,
}

impl Pending {
    /// Of memory just allocated on `queue`.
    pub(crate) fn new(queue: &Queue) -> Self {
        Self { tickets: Mutex::default(), uses: Uses::new(queue) }
    }

    pub(super) fn tickets(&self) -> Vec<Arc<Ticket>> {
        lock(&self.tickets).clone()
    }

    /// Also forgets what no longer matters, so the set is never larger than the unresolved
    /// launches and one fault.
    pub(super) fn add(&self, tickets: &[Arc<Ticket>]) {
        if tickets.is_empty() {
            return;
        }
        let mut held = lock(&self.tickets);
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

    /// Awaits the sets' launches, empties the sets and returns the earliest fault among them.
    /// Later ones are dropped: they may be its consequences, and a CPU would have stopped first.
    pub(crate) fn report<'a>(sets: impl Iterator<Item = &'a Self> + Clone) -> Result<(), Error> {
        // Tickets stay in their sets meanwhile, so that other readers also wait for the outcome.
        for ticket in sets.clone().flat_map(Self::tickets) {
            if let (None, Some(queue)) = (ticket.outcome.get(), ticket.queue.upgrade()) {
                queue.harvest()?;
            }
        }
        let take = |set: &Self| std::mem::take(&mut *lock(&set.tickets));
        let mut tickets: Vec<_> = sets.flat_map(take).collect();
        tickets.sort_by_key(|ticket| ticket.number);
        tickets.iter().for_each(|ticket| ticket.answered.store(true, Relaxed));
        let earliest = tickets.iter().find_map(|ticket| ticket.outcome.get()?.clone());
        earliest.map_or(Ok(()), |fault| Err(fault.into()))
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
        let ticket = Ticket::new(Weak::new(), None);
        into.add(std::slice::from_ref(&ticket));
        ticket.resolve(outcome);
    }

    fn report(buffer: &Pending) -> Result<(), Fault> {
        Pending::report([buffer].into_iter()).map_err(|error| match error {
            Error::Fault(fault) => fault,
            other => panic!("{other}"),
        })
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
