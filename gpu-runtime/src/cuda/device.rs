//! One GPU, with its context, stream, memory pool and compiled kernels.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::OnceLock;

use cudarc::driver::sys::{
    self, CUdevice_attribute as Attribute, CUmemPool_attribute, CUstream_flags,
};

use super::driver::{self, Version, cu};
use super::kernel::Kernels;
use super::nvrtc::Compiler;
use super::{Limits, Queue, pending};
use crate::Error;

type Opened = Result<Device, Error>;

struct Devices {
    driver: Version,
    by_ordinal: Vec<OnceLock<Opened>>,
}

static DEVICES: OnceLock<Result<Devices, Error>> = OnceLock::new();

/// A GPU. It stays open until the process ends.
pub(crate) struct Device {
    /// The primary context, which other CUDA libraries in the process share.
    context: sys::CUcontext,
    /// All work is queued here, which is what orders it between threads.
    stream: sys::CUstream,
    queue: OnceLock<Queue>,
    /// Absent where the device has no stream-ordered allocator.
    pub(super) pool: Option<sys::CUmemoryPool>,
    pub(super) total_bytes: usize,
    pub(crate) limits: Limits,
    pub(super) compiler: Compiler,
    pub(super) kernels: Kernels,
}

// SAFETY: the driver's handles may be used from any thread that has bound their context.
unsafe impl Send for Device {}
// SAFETY: as above; the driver locks them itself.
unsafe impl Sync for Device {}

impl Device {
    /// The device of `Target::Gpu`.
    pub(crate) fn first() -> Result<&'static Self, Error> {
        let devices = DEVICES.get_or_init(|| {
            let driver = driver::load()?;
            let by_ordinal = (0..driver.devices).map(|_| OnceLock::new()).collect();
            Ok(Devices { driver: driver.version, by_ordinal })
        });
        let devices = devices.as_ref().map_err(Error::clone)?;
        let opened = devices.by_ordinal[0].get_or_init(|| Self::open(0, devices.driver));
        opened.as_ref().map_err(Error::clone)
    }

    /// The devices that are already open. This does not start CUDA.
    pub(crate) fn started() -> impl Iterator<Item = &'static Self> {
        let devices = DEVICES.get().into_iter().flatten();
        devices.flat_map(|it| &it.by_ordinal).filter_map(|it| it.get()?.as_ref().ok())
    }

    fn open(ordinal: c_int, driver: Version) -> Opened {
        let mut handle = 0;
        // SAFETY: here and below, the driver has started and each pointer is to a live local.
        unsafe { cu!(cuDeviceGet(&mut handle, ordinal)) }?;
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: as above.
            unsafe { cu!(cuDeviceGetAttribute(&mut value, attribute, handle)) }.map(|()| value)
        };
        let capability = Version {
            major: attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            minor: attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        };
        let compiler = Compiler::find(driver, capability)?;
        let limits = Limits::ask(attribute)?;
        let has_pool = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;

        let (mut context, mut stream, mut pool) = (null_mut(), null_mut(), null_mut());
        let mut total_bytes = 0;
        // SAFETY: as above; the release threshold is a `u64`.
        unsafe {
            cu!(cuDeviceTotalMem_v2(&mut total_bytes, handle))?;
            cu!(cuDevicePrimaryCtxRetain(&mut context, handle))?;
            cu!(cuCtxSetCurrent(context))?;
            cu!(cuStreamCreate(&mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            if has_pool {
                // Otherwise each synchronisation hands the pool's free memory back to the driver.
                let threshold = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
                let mut keep = u64::MAX;
                cu!(cuDeviceGetDefaultMemPool(&mut pool, handle))?;
                cu!(cuMemPoolSetAttribute(pool, threshold, (&raw mut keep).cast()))?;
            }
        }
        let pool = has_pool.then_some(pool);
        let (queue, kernels) = (OnceLock::new(), Kernels::default());
        Ok(Self { context, stream, queue, pool, total_bytes, limits, compiler, kernels })
    }

    /// The queue of calls that name no stream.
    pub(crate) fn queue(&'static self) -> &'static Queue {
        self.queue.get_or_init(|| Queue::new(self, self.stream))
    }

    /// Makes the device current on this thread, as every other call to the driver needs.
    pub(super) fn bind(&self) -> Result<(), Error> {
        // SAFETY: the context is never released.
        unsafe { cu!(cuCtxSetCurrent(self.context)) }
    }

    /// Waits for the work queued so far.
    pub(super) fn wait(&self) -> Result<(), Error> {
        self.bind()?;
        // SAFETY: the stream is never destroyed.
        unsafe { cu!(cuStreamSynchronize(self.stream)) }
    }

    /// Waits, then reports a fault of this thread's that no array carries any more.
    pub(crate) fn synchronize(&'static self) -> Result<(), Error> {
        self.wait()?;
        self.queue().harvest()?;
        Ok(pending::take_orphan()?)
    }

    /// The pool keeps what it has freed, which may be just what the driver now lacks.
    pub(super) fn retry_after_trim(
        &self,
        mut call: impl FnMut() -> Result<(), Error>,
    ) -> Result<(), Error> {
        match (call(), self.pool) {
            (Err(error), Some(pool)) if driver::is_out_of_memory(&error) => {
                self.wait()?;
                // SAFETY: the default pool is never destroyed.
                unsafe { cu!(cuMemPoolTrimTo(pool, 0)) }?;
                call()
            }
            (outcome, _) => outcome,
        }
    }
}
