//! Finds the CUDA driver and turns its status codes into errors.
//!
//! cudarc panics when the library or a symbol is missing, so nothing may call it before [`load`]
//! has succeeded.

use std::ffi::c_int;
use std::fmt;

use cudarc::driver::sys::{self, CUresult};
use libloading::Library;

use crate::Error;

/// The oldest driver that has every function we call and loads the code of an NVRTC we accept.
const OLDEST: Version = Version { major: 12, minor: 0 };

/// A version of CUDA, or a compute capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version {
    pub(crate) major: c_int,
    pub(crate) minor: c_int,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// Calls a function of the driver and returns a `Result`. It needs an `unsafe` block.
macro_rules! cu {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::driver::check(
            stringify!($function),
            cudarc::driver::sys::$function($($argument),*),
        )
    };
}
pub(crate) use cu;

pub(crate) fn check(call: &'static str, status: CUresult) -> Result<(), Error> {
    match status {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(Error::Driver { call, code: status as u32, name: format!("{status:?}") }),
    }
}

/// A driver that has started.
pub(crate) struct Driver {
    pub(crate) version: Version,
    pub(crate) devices: usize,
    /// cudarc's bindings for CUDA 13 have only a newer form, which drivers before 12.8 lack.
    elapsed: Option<unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> CUresult>,
}

impl Driver {
    /// The milliseconds between two events that have happened.
    ///
    /// # Safety
    ///
    /// Both are live.
    pub(super) unsafe fn elapsed(
        &self,
        start: sys::CUevent,
        end: sys::CUevent,
    ) -> Result<f32, Error> {
        let mut milliseconds = 0.0;
        // SAFETY: the caller vouches for the events, and the pointer is to a live local.
        let status = self.elapsed.map(|elapsed| unsafe { elapsed(&mut milliseconds, start, end) });
        check("cuEventElapsedTime", status.unwrap_or(CUresult::CUDA_ERROR_NOT_FOUND))?;
        Ok(milliseconds)
    }
}

pub(crate) fn load() -> Result<Driver, Error> {
    let library = open()?;
    let mut packed = 0;
    // SAFETY: this is the function's signature in every version of the driver.
    unsafe {
        if let Ok(get) =
            library.get::<unsafe extern "C" fn(*mut c_int) -> u32>("cuDriverGetVersion")
        {
            get(&mut packed);
        }
    }
    // SAFETY: both forms have this signature, and the library is never unloaded.
    let find = |name: &str| unsafe { library.get(name).ok().map(|function| *function) };
    let elapsed = find("cuEventElapsedTime_v2").or_else(|| find("cuEventElapsedTime"));
    // cudarc opens it again, and it must not be unloaded in between.
    std::mem::forget(library);
    let version = Version { major: packed / 1000, minor: packed % 1000 / 10 };
    if version < OLDEST {
        return Err(Error::no_gpu(format!(
            "the NVIDIA driver supports CUDA {version}, but {OLDEST} or later is needed; update it"
        )));
    }

    let mut devices = 0;
    // SAFETY: the driver is loaded, and `devices` outlives the call.
    let started = unsafe { cu!(cuInit(0)).and_then(|()| cu!(cuDeviceGetCount(&mut devices))) };
    let reason = match started {
        Ok(()) if devices > 0 => return Ok(Driver { version, devices: devices as usize, elapsed }),
        Ok(()) => "it lists no device".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Error::no_gpu(format!(
        "the NVIDIA driver for CUDA {version} found no GPU to use ({reason}); check `nvidia-smi` \
         and CUDA_VISIBLE_DEVICES"
    )))
}

/// Opens the library that cudarc will pick.
fn open() -> Result<Library, Error> {
    let names = ["cuda", "nvcuda"].into_iter().flat_map(cudarc::get_lib_name_candidates);
    // SAFETY: the driver's initialisers have no preconditions.
    names.into_iter().find_map(|name| unsafe { Library::new(name) }.ok()).ok_or_else(|| {
        let (name, places) = match cfg!(windows) {
            true => ("nvcuda.dll", "PATH"),
            false => ("libcuda.so.1", "LD_LIBRARY_PATH"),
        };
        Error::no_gpu(format!(
            "the NVIDIA driver's library {name} is not in {places} or the system's library \
             folders; install the driver, or use the cpu, parallel or auto target"
        ))
    })
}

/// Reads the outcome of asking whether a stream or an event is done.
pub(super) fn is_ready(outcome: Result<(), Error>) -> Result<bool, Error> {
    match outcome {
        Err(Error::Driver { code, .. }) if code == CUresult::CUDA_ERROR_NOT_READY as u32 => {
            Ok(false)
        }
        outcome => outcome.map(|()| true),
    }
}

/// Whether `error` is the driver's way of saying that memory ran out.
pub(crate) fn is_out_of_memory(error: &Error) -> bool {
    matches!(error, Error::Driver { code, .. } if *code == sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32)
}
