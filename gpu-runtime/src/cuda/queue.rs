//! A CUDA stream, with what its queued work needs.

use std::ffi::c_void;
use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::{Arc, Weak};

use cudarc::driver::sys::{self, CUstream_flags};

use super::driver::{self, cu};
use super::pending::{Mailbox, Ticket};
use super::reports::Reports;
use super::{Device, Event, Grid, Kernel};
use crate::Error;

/// A stream of one device. It lives for as long as any buffer remembers it.
pub(crate) struct Queue {
    pub(crate) device: &'static Device,
    pub(super) stream: sys::CUstream,
    pub(super) reports: Reports,
    this: Weak<Self>,
    /// Absent from the device's default queue, whose orphans go to the launching thread.
    orphans: Option<Weak<Mailbox>>,
}

// SAFETY: a stream may be used from any thread, and every use binds the context first.
unsafe impl Send for Queue {}
// SAFETY: as above; the driver locks it itself.
unsafe impl Sync for Queue {}

/// A queue other than the default one, and the only way to launch on it.
pub(crate) struct OwnedQueue {
    queue: Arc<Queue>,
    orphans: Arc<Mailbox>,
}

/// Makes a stream in the current context.
pub(super) fn create_stream() -> Result<sys::CUstream, Error> {
    let mut stream = null_mut();
    // SAFETY: the pointer is to a live local.
    unsafe { cu!(cuStreamCreate(&mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
    Ok(stream)
}

impl Queue {
    pub(super) fn new(
        device: &'static Device,
        stream: sys::CUstream,
        orphans: Option<Weak<Mailbox>>,
    ) -> Arc<Self> {
        let reports = Reports::default();
        Arc::new_cyclic(|this| Self { device, stream, reports, this: this.clone(), orphans })
    }

    pub(super) fn is_default(&self) -> bool {
        self.orphans.is_none()
    }

    pub(super) fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("a borrowed queue is alive")
    }

    /// A ticket for a launch on this queue.
    pub(super) fn ticket(&self) -> Arc<Ticket> {
        Ticket::new(self.this.clone(), self.orphans.clone())
    }

    /// Waits for the work queued so far.
    pub(crate) fn wait(&self) -> Result<(), Error> {
        self.device.bind()?;
        // SAFETY: the stream lives as long as the queue.
        unsafe { cu!(cuStreamSynchronize(self.stream)) }
    }

    pub(crate) fn is_done(&self) -> Result<bool, Error> {
        self.device.bind()?;
        // SAFETY: the stream lives as long as the queue.
        driver::is_ready(unsafe { cu!(cuStreamQuery(self.stream)) })
    }

    /// Holds back the work queued from now on until `event` has happened.
    pub(crate) fn wait_for(&self, event: &Event) -> Result<(), Error> {
        // SAFETY: the stream lives as long as the queue.
        unsafe { event.hold_back(self.device, self.stream) }
    }

    /// # Safety
    ///
    /// `arguments` points at a value for each parameter, with which the kernel stays inside memory
    /// that it may use.
    pub(super) unsafe fn launch(
        &self,
        kernel: &Kernel,
        grid: &Grid,
        arguments: &[*mut c_void],
    ) -> Result<(), Error> {
        self.device.bind()?;
        kernel.allow_shared(grid, &self.device.limits)?;
        // The driver refuses a number that saturates.
        let narrow = |count| u32::try_from(count).unwrap_or(u32::MAX);
        let ([gx, gy, gz], [bx, by, bz]) = (grid.blocks.map(narrow), grid.threads.map(narrow));
        let (f, shared, stream) = (kernel.handle, narrow(grid.shared_bytes), self.stream);
        let arguments = arguments.as_ptr().cast_mut();
        // SAFETY: the caller vouches for the arguments, which the driver only reads, and at once.
        self.device.retry_after_trim(|| unsafe {
            if kernel.cooperative {
                return cu!(cuLaunchCooperativeKernel(
                    f, gx, gy, gz, bx, by, bz, shared, stream, arguments
                ));
            }
            cu!(cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, arguments, null_mut()))
        })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // A failure here means that the context is lost, and the stream with it.
        if self.device.bind().is_ok() {
            // SAFETY: nothing else has the handle, and the driver lets queued work finish.
            let _ = unsafe { cu!(cuStreamDestroy_v2(self.stream)) };
        }
    }
}

impl OwnedQueue {
    pub(crate) fn new(device: &'static Device) -> Result<Self, Error> {
        device.bind()?;
        let orphans = Arc::default();
        let queue = Queue::new(device, create_stream()?, Some(Arc::downgrade(&orphans)));
        Ok(Self { queue, orphans })
    }

    /// Waits, then reports a fault of this queue's that no array carries any more.
    pub(crate) fn synchronize(&self) -> Result<(), Error> {
        self.wait()?;
        self.harvest()?;
        Ok(self.orphans.take()?)
    }
}

impl Deref for OwnedQueue {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}

impl Drop for OwnedQueue {
    fn drop(&mut self) {
        self.close_reports();
    }
}
