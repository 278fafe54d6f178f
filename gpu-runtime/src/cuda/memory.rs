//! Device memory from the driver's stream-ordered pool, and plain copies to and from it.

use std::alloc::Layout;

use cudarc::driver::sys;

use super::driver::{self, cu};
use super::{Device, Pending, Queue};
use crate::Error;
use crate::job::{Place, Raw};
use crate::plan::Extent;

/// Untyped device memory, aligned to 256 bytes. It is freed after the work queued before its drop.
pub(crate) struct Allocation {
    device: &'static Device,
    /// The stream whose work may use the memory.
    stream: sys::CUstream,
    /// Zero if `bytes` is.
    address: u64,
    bytes: usize,
    pub(crate) pending: Pending,
}

// SAFETY: a stream may be used from any thread, and every use binds the context first.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Queue {
    /// Uninitialised room for `len` elements.
    pub(crate) fn allocate(&self, element: Layout, len: usize) -> Result<Allocation, Error> {
        self.device.bind()?;
        let wanted = element.size() as u128 * len as u128;
        if wanted > self.device.total_bytes as u128 {
            return Err(self.out_of_memory(wanted));
        }
        let (bytes, mut address) = (wanted as usize, 0);
        // SAFETY: the context is bound, and the pool and stream are never destroyed.
        let outcome = self.device.retry_after_trim(|| unsafe {
            match self.device.pool {
                _ if bytes == 0 => Ok(()),
                Some(pool) => cu!(cuMemAllocFromPoolAsync(&mut address, bytes, pool, self.stream)),
                None => cu!(cuMemAlloc_v2(&mut address, bytes)),
            }
        });
        match outcome {
            Err(error) if driver::is_out_of_memory(&error) => Err(self.out_of_memory(wanted)),
            Err(error) => Err(error),
            Ok(()) => {
                let pending = Pending::default();
                Ok(Allocation { device: self.device, stream: self.stream, address, bytes, pending })
            }
        }
    }

    /// Room for `len` elements, with a fill of zeros queued.
    pub(crate) fn allocate_zeroed(&self, element: Layout, len: usize) -> Result<Allocation, Error> {
        let memory = self.allocate(element, len)?;
        // SAFETY: this is the allocation's own range.
        unsafe { self.zero(memory.address, memory.bytes) }?;
        Ok(memory)
    }

    /// The first `bytes` of memory that only this queue uses, after the work queued so far.
    pub(super) fn read(&self, memory: &Allocation, bytes: usize) -> Result<Vec<u8>, Error> {
        let mut copy = vec![0; bytes.min(memory.bytes)];
        // SAFETY: the length fits both sides.
        unsafe { self.download(memory.address, copy.as_mut_ptr(), copy.len()) }?;
        Ok(copy)
    }

    fn out_of_memory(&self, bytes: u128) -> Error {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both pointers are to live locals.
        let asked = unsafe { cu!(cuMemGetInfo_v2(&mut free, &mut total)) };
        asked.err().unwrap_or(Error::OutOfMemory { bytes, gpu: Some((free, total)) })
    }

    /// Copies from the host, and is done with `from` when it returns.
    ///
    /// # Safety
    ///
    /// `bytes` can be read at `from` and written at `to`.
    pub(super) unsafe fn upload(
        &self,
        from: *const u8,
        to: u64,
        bytes: usize,
    ) -> Result<(), Error> {
        if bytes == 0 {
            return Ok(());
        }
        self.device.bind()?;
        // SAFETY: the caller vouches for both ranges, and the wait ends the borrow.
        unsafe { cu!(cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, self.stream)) }?;
        self.wait()
    }

    /// Copies to the host, after the work queued so far.
    ///
    /// # Safety
    ///
    /// `bytes` can be read at `from` and written at `to`.
    pub(super) unsafe fn download(
        &self,
        from: u64,
        to: *mut u8,
        bytes: usize,
    ) -> Result<(), Error> {
        if bytes == 0 {
            return Ok(());
        }
        self.device.bind()?;
        // SAFETY: the caller vouches for both ranges, and the wait ends the borrow.
        unsafe { cu!(cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, self.stream)) }?;
        self.wait()
    }

    /// Queues a fill with zeros, which are valid for every element.
    ///
    /// # Safety
    ///
    /// `bytes` can be written at `to`.
    pub(super) unsafe fn zero(&self, to: u64, bytes: usize) -> Result<(), Error> {
        if bytes == 0 {
            return Ok(());
        }
        self.device.bind()?;
        // SAFETY: the caller vouches for the range.
        unsafe { cu!(cuMemsetD8Async(to, 0, bytes, self.stream)) }
    }

    /// Queues a copy within the device.
    ///
    /// # Safety
    ///
    /// `bytes` can be read at `from` and written at `to`, and the ranges do not overlap.
    pub(super) unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<(), Error> {
        self.device.bind()?;
        // SAFETY: the caller vouches for both ranges.
        unsafe { cu!(cuMemcpyDtoDAsync_v2(to, from, bytes, self.stream)) }
    }
}

impl Allocation {
    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    /// Describes an array that starts at the first byte.
    pub(crate) fn raw<'a>(&'a self, extent: Extent<'a>, element: Layout) -> Raw<'a> {
        Raw { extent, element, place: Place::Gpu(&self.pending, self.address), home: None }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // A failure here means that the context is lost, and its memory with it.
        if self.bytes != 0 && self.device.bind().is_ok() {
            // SAFETY: nothing can queue more work on the memory, and the free follows what was.
            let _ = unsafe {
                match self.device.pool {
                    Some(_) => cu!(cuMemFreeAsync(self.address, self.stream)),
                    None => self.device.wait().and_then(|()| cu!(cuMemFree_v2(self.address))),
                }
            };
        }
    }
}
