//! The device memory in which queued launches record their faults.

use std::sync::{Arc, Mutex};

use super::pending::{Ticket, lock};
use super::{Allocation, Queue};
use crate::Error;
use crate::lang::{Program, REPORT_BYTES};

/// How many launches that can fault may be queued before one has to wait for the others.
const SLOTS: usize = 256;
const SLOT_BYTES: usize = REPORT_BYTES.next_multiple_of(16);

#[derive(Default)]
pub(super) struct Reports(Mutex<Slab>);

#[derive(Default)]
struct Slab {
    /// Made on first use. The slots past `taken` are zeroed.
    memory: Option<Allocation>,
    taken: Vec<(&'static Program, Arc<Ticket>)>,
}

impl Queue {
    /// Calls `launch` with the address of a zeroed report. The lock is held meanwhile, so a harvest
    /// never reads a slot whose launch is not yet queued.
    pub(super) fn with_report(
        &self,
        program: &'static Program,
        launch: impl FnOnce(u64) -> Result<(), Error>,
    ) -> Result<Arc<Ticket>, Error> {
        if program.prints() {
            return printing(self, program, launch);
        }
        let mut slab = lock(&self.reports.0);
        if slab.taken.len() == SLOTS {
            slab.harvest(self)?;
        }
        let start = match &slab.memory {
            Some(memory) => memory.address(),
            None => slab.memory.insert(self.bookkeeping(SLOTS * SLOT_BYTES)?).address(),
        };
        launch(start + (slab.taken.len() * SLOT_BYTES) as u64)?;
        let ticket = self.ticket();
        slab.taken.push((program, Arc::clone(&ticket)));
        Ok(ticket)
    }

    /// Resolves every ticket so far, waiting for their launches.
    pub(super) fn harvest(&self) -> Result<(), Error> {
        lock(&self.reports.0).harvest(self)
    }

    /// After the last launch: resolves the tickets, and frees the memory, which keeps the queue alive.
    pub(super) fn close_reports(&self) {
        let mut slab = lock(&self.reports.0);
        // A failure means that the context is lost, which every later call reports.
        let _ = slab.harvest(self);
        *slab = Slab::default();
    }
}

impl Slab {
    fn harvest(&mut self, queue: &Queue) -> Result<(), Error> {
        let Some(memory) = self.memory.as_ref().filter(|_| !self.taken.is_empty()) else {
            return Ok(());
        };
        let reports = queue.read(memory, self.taken.len() * SLOT_BYTES)?;
        if reports.iter().any(|&byte| byte != 0) {
            // SAFETY: these bytes were just read, and no queued launch uses them.
            unsafe { queue.zero(memory.address(), reports.len()) }?;
        }
        for ((program, ticket), report) in self.taken.drain(..).zip(reports.chunks(SLOT_BYTES)) {
            ticket.resolve(program.read_report(&report[..REPORT_BYTES]));
        }
        Ok(())
    }
}

/// A launch that prints has a large report of its own, and is awaited so that its lines appear now.
fn printing(
    queue: &Queue,
    program: &Program,
    launch: impl FnOnce(u64) -> Result<(), Error>,
) -> Result<Arc<Ticket>, Error> {
    let memory = queue.bookkeeping(program.report_bytes())?;
    launch(memory.address())?;
    let ticket = queue.ticket();
    ticket.resolve(program.read_report(&queue.read(&memory, program.report_bytes())?));
    Ok(ticket)
}
