//! One GPU, with its context, stream, memory pool and compiled kernels.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use cudarc::driver::sys::{
    self, CUdevice_attribute as Attribute, CUfunction_attribute, CUmemPool_attribute,
    CUstream_flags,
};

use super::driver::{self, Version, cu};
use super::map::Kernels;
use super::nvrtc::Compiler;
use super::pending;
use super::reports::Reports;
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
    pub(super) stream: sys::CUstream,
    /// Absent where the device has no stream-ordered allocator.
    pub(super) pool: Option<sys::CUmemoryPool>,
    pub(super) total_bytes: usize,
    pub(super) multiprocessors: usize,
    pub(super) compiler: Compiler,
    pub(super) kernels: Kernels,
    pub(super) reports: Reports,
}

// SAFETY: the driver's handles may be used from any thread that has bound their context.
unsafe impl Send for Device {}
// SAFETY: as above; the driver locks them itself.
unsafe impl Sync for Device {}

/// A loaded kernel. It is never unloaded.
#[derive(Clone, Copy)]
pub(super) struct Function {
    handle: sys::CUfunction,
    pub(super) max_threads: usize,
}

// SAFETY: as for `Device`.
unsafe impl Send for Function {}
// SAFETY: as for `Device`.
unsafe impl Sync for Function {}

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
        let multiprocessors =
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize;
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
        let (kernels, reports) = (Kernels::default(), Reports::default());
        Ok(Self { context, stream, pool, total_bytes, multiprocessors, compiler, kernels, reports })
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
    pub(crate) fn synchronize(&self) -> Result<(), Error> {
        self.wait()?;
        self.reports.harvest()?;
        Ok(pending::take_orphan()?)
    }

    /// Loads the kernel `name` from what [`Compiler`] made.
    pub(super) fn load(&self, image: &[u8], name: &CStr) -> Result<Function, Error> {
        self.bind()?;
        let (mut module, mut handle, mut max_threads) = (null_mut(), null_mut(), 0);
        let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
        // SAFETY: the image is NVRTC's, and each other pointer is to a live local.
        unsafe {
            self.retry_after_trim(|| cu!(cuModuleLoadData(&mut module, image.as_ptr().cast())))?;
            cu!(cuModuleGetFunction(&mut handle, module, name.as_ptr()))?;
            cu!(cuFuncGetAttribute(&mut max_threads, limit, handle))?;
        }
        Ok(Function { handle, max_threads: max_threads as usize })
    }

    /// Queues a one-dimensional launch.
    ///
    /// # Safety
    ///
    /// `arguments` points at a value for each parameter, with which the kernel stays inside memory
    /// that it may use.
    pub(super) unsafe fn launch(
        &self,
        function: Function,
        (blocks, threads): (u32, u32),
        arguments: &mut [*mut c_void],
    ) -> Result<(), Error> {
        self.bind()?;
        let (kernel, stream, arguments) = (function.handle, self.stream, arguments.as_mut_ptr());
        // SAFETY: the caller vouches for the arguments, which the driver copies at once.
        self.retry_after_trim(|| unsafe {
            cu!(cuLaunchKernel(
                kernel,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                0,
                stream,
                arguments,
                null_mut()
            ))
        })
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
