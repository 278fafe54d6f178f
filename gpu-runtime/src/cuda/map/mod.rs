//! Launches an elementwise job: chooses a [`variant`], has its kernel written ([`writer`]) and
//! compiled once, and passes it its [`arguments`].

mod arguments;
pub(crate) mod samples;
mod variant;
mod writer;

use std::alloc::Layout;
use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::{Mutex, OnceLock};

use super::Device;
use super::device::Function;
use super::pending::lock;
use crate::Error;
use crate::job::{Body, Job, Place, Raw};
use crate::lang::Program;
use crate::plan::Positions;
use arguments::{Arguments, Limits};
use variant::Variant;

const NAME: &CStr = c"map_kernel";

#[derive(Clone, Copy)]
struct Kernel {
    function: Function,
    /// Whether it writes a report: it can fault, or it prints.
    reports: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum BodyKey {
    /// The address of its `Program`.
    Function(usize),
    Copy(Layout),
}

type Entry = &'static OnceLock<Result<Kernel, Error>>;

/// A device's kernels. Threads that want the same one wait for one compile, and no others do.
#[derive(Default)]
pub(super) struct Kernels(Mutex<HashMap<(BodyKey, Variant), Entry>>);

fn kernel(device: &Device, job: &Job, variant: &Variant) -> Result<Kernel, Error> {
    let (body, program) = match job.body {
        Body::Function { program, .. } => {
            (BodyKey::Function(std::ptr::from_ref(program).addr()), Some(program))
        }
        Body::Copy => (BodyKey::Copy(job.inputs[0].element), None),
    };
    let key = (body, variant.clone());
    let entry = *lock(&device.kernels.0).entry(key).or_insert_with(|| Box::leak(Box::default()));
    let compile = || {
        let source = writer::source(job, variant, &NAME.to_string_lossy());
        let (ptx, image) = device
            .compiler
            .compile(&source, matches!(job.body, Body::Function { fastmath: true, .. }))?;
        let reports = program.is_some_and(|it| it.prints() || Program::can_fault(&ptx));
        Ok(Kernel { function: device.load(&image, NAME)?, reports })
    };
    entry.get_or_init(compile).clone()
}

/// Queues the job's kernel, and gives the outputs its ticket if it can fault.
///
/// # Safety
///
/// The job is valid and not empty, and its arrays are on `device`.
pub(super) unsafe fn launch(device: &'static Device, job: &Job) -> Result<(), Error> {
    let prepare = |positions| {
        let mut plan = job.plan(positions);
        let variant = Variant::choose(job, &mut plan, positions == Positions::Exact);
        kernel(device, job, &variant).map(|kernel| (plan, variant, kernel))
    };
    let mut prepared = prepare(Positions::IfRowMajor)?;
    if prepared.2.reports && !prepared.0.is_row_major() {
        // A thread stops at its first fault, which must be its lowest.
        prepared = prepare(Positions::Exact)?;
    }
    let (plan, variant, kernel) = &prepared;

    let limits =
        Limits { threads: kernel.function.max_threads, multiprocessors: device.multiprocessors };
    let mut arguments = Arguments::new(job, plan, variant, limits)?;
    // SAFETY: the kernel was written for these arguments, and the plan keeps it inside the operands.
    let mut launch = |report| unsafe {
        device.launch(kernel.function, arguments.grid, &mut arguments.pointers(report))
    };
    match job.body {
        Body::Function { program, .. } if kernel.reports => {
            // A fault leaves elements unwritten, and the array can still be read.
            for output in job.outputs.iter().filter(|_| job.fresh) {
                if let Place::Gpu(_, address) = output.place {
                    // SAFETY: a fresh output is exactly these bytes.
                    unsafe { device.zero(address, plan.len() * output.element.size()) }?;
                }
            }
            let ticket = [device.reports.with_slot(device, program, launch)?];
            job.outputs.iter().filter_map(Raw::pending).for_each(|output| output.add(&ticket));
            Ok(())
        }
        _ => launch(0),
    }
}
