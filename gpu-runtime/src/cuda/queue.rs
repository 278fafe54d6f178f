//! A CUDA stream, with what its queued work needs.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::sys;

use super::driver::cu;
use super::reports::Reports;
use super::{Device, Grid, Kernel};
use crate::Error;

/// A stream of one device.
pub(crate) struct Queue {
    pub(crate) device: &'static Device,
    pub(super) stream: sys::CUstream,
    pub(super) reports: Reports,
}

// SAFETY: a stream may be used from any thread, and every use binds the context first.
unsafe impl Send for Queue {}
// SAFETY: as above; the driver locks it itself.
unsafe impl Sync for Queue {}

impl Queue {
    pub(super) fn new(device: &'static Device, stream: sys::CUstream) -> Self {
        Self { device, stream, reports: Reports::default() }
    }

    /// Waits for the work queued so far.
    pub(super) fn wait(&self) -> Result<(), Error> {
        self.device.bind()?;
        // SAFETY: the stream lives as long as the queue.
        unsafe { cu!(cuStreamSynchronize(self.stream)) }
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
            cu!(cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, arguments, null_mut()))
        })
    }
}
