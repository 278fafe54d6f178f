//! Runs a job on a GPU, with device copies standing in for its host operands.

use smallvec::SmallVec;

use super::pending::Pending;
use super::{Allocation, Device, map};
use crate::host_memory::HostBlock;
use crate::job::{Body, Job, Place, Raw};
use crate::plan::shape::{self, Shape, Strides};
use crate::plan::{Extent, Positions};
use crate::{Error, cpu};

/// Larger scalars go through memory, since a kernel's parameters must fit in 4 KiB.
const LARGEST_PARAMETER: usize = 128;

/// Queues the job. If an output is on the host, also waits for it.
///
/// # Safety
///
/// The job is valid, and its device arrays are on `device`.
pub(crate) unsafe fn run(device: &'static Device, job: &Job) -> Result<(), Error> {
    // SAFETY: each of these has the same contract.
    unsafe {
        if job.is_empty() {
            inherit(job);
            return if job.outputs.iter().any(on_host) { report(device, job) } else { Ok(()) };
        }
        if matches!(job.body, Body::Copy) && copy_bytes(device, job)? {
            return Ok(());
        }
        if job.operands().any(|operand| needs_copy(job, operand)) {
            return run_staged(device, job);
        }
        inherit(job);
        map::launch(device, job)
    }
}

fn on_host(operand: &Raw) -> bool {
    matches!(operand.place, Place::Host(_))
}

fn needs_copy(job: &Job, operand: &Raw) -> bool {
    match operand.place {
        Place::Host(_) => true,
        Place::Scalar(_) => operand.element.size() > LARGEST_PARAMETER,
        // The kernel that copies knows no integer types.
        Place::Range(_) => matches!(job.body, Body::Copy),
        Place::Gpu(..) => false,
    }
}

/// The outputs will be wrong if an input is.
fn inherit(job: &Job) {
    for tickets in job.inputs.iter().filter_map(Raw::pending).map(Pending::tickets) {
        job.outputs.iter().filter_map(Raw::pending).for_each(|output| output.add(&tickets));
    }
}

/// Awaits the job's device arrays, and takes their earliest fault.
fn report(device: &Device, job: &Job) -> Result<(), Error> {
    let sets = || job.operands().filter_map(Raw::pending);
    if sets().all(Pending::is_empty) {
        return Ok(());
    }
    device.reports.harvest()?;
    Ok(Pending::report(sets())?)
}

/// Does a copy without a kernel, if both sides are one run of bytes in the same order.
unsafe fn copy_bytes(device: &Device, job: &Job) -> Result<bool, Error> {
    let plan = job.plan(Positions::IfRowMajor);
    if plan.rank() != 1 || plan.stride(0, 0) != 1 || plan.stride(1, 0) != 1 {
        return Ok(false);
    }
    let bytes = plan.len() * job.outputs[0].element.size();
    // SAFETY: the plan shows that each side's elements are exactly these bytes.
    unsafe {
        match (job.inputs[0].place, job.outputs[0].place) {
            (Place::Host(from), Place::Gpu(_, to)) => device.upload(from, to, bytes)?,
            (Place::Gpu(_, from), Place::Host(to)) => {
                report(device, job)?;
                device.download(from, to, bytes)?;
            }
            (Place::Gpu(_, from), Place::Gpu(_, to)) => {
                inherit(job);
                device.copy(from, to, bytes)?;
            }
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// Nothing is copied back after a fault, so host outputs then keep their old values.
unsafe fn run_staged(device: &'static Device, job: &Job) -> Result<(), Error> {
    let inputs = job.inputs.len();
    let distinct = job.operands().take(inputs + if job.in_place { 0 } else { job.outputs.len() });
    let copies = distinct
        .map(|operand| needs_copy(job, operand).then(|| Staged::new(device, operand)).transpose())
        .collect::<Result<Vec<_>, _>>()?;
    let copy_of = |index: usize| copies.get(index).unwrap_or(&copies[0]).as_ref();
    let operands: SmallVec<[Raw; 8]> = (job.operands().enumerate())
        .map(|(index, operand)| copy_of(index).map_or(*operand, Staged::on_device))
        .collect();
    // A copy of a fresh output is dropped after a fault, so it need not be zeroed.
    let fresh = job.fresh && !job.outputs.iter().any(on_host);
    let staged = Job { inputs: &operands[..inputs], outputs: &operands[inputs..], fresh, ..*job };

    // SAFETY: each copy holds its operand's elements, so the staged job is as valid as the job.
    unsafe {
        copies[..inputs].iter().flatten().try_for_each(|copy| copy.upload(device))?;
        inherit(&staged);
        map::launch(device, &staged)?;
        if job.outputs.iter().any(on_host) {
            report(device, &staged)?;
        }
        (inputs..operands.len()).filter_map(copy_of).try_for_each(|copy| copy.download(device))
    }
}

/// Device memory with room for each distinct element of a host operand.
struct Staged<'a> {
    operand: &'a Raw<'a>,
    /// The operand's, but 1 on each axis along which it is broadcast.
    shape: Shape,
    /// The operand's own if it is dense, else row-major.
    strides: Strides,
    /// If it is dense, its lowest address and the bytes from there to its first element.
    dense: Option<(*mut u8, usize)>,
    memory: Allocation,
}

impl<'a> Staged<'a> {
    fn new(device: &'static Device, operand: &'a Raw<'a>) -> Result<Self, Error> {
        let own_strides = operand.extent.strides();
        let distinct = |(&len, &stride)| if stride == 0 { 1 } else { len };
        let shape: Shape = operand.shape().iter().zip(own_strides).map(distinct).collect();
        let dense = match operand.place {
            Place::Host(first) => shape::dense_origin(&shape, own_strides)
                .map(|origin| origin * operand.element.size())
                .map(|before| (first.wrapping_sub(before), before)),
            _ => None,
        };
        let strides =
            if dense.is_some() { own_strides.into() } else { shape::row_major_strides(&shape) };
        let memory = device.allocate(operand.element, shape.iter().product())?;
        Ok(Self { operand, shape, strides, dense, memory })
    }

    fn len(&self) -> usize {
        self.shape.iter().product()
    }

    fn at<'b>(&'b self, place: Place<'b>) -> Raw<'b> {
        Raw { extent: Extent::Axes(&self.shape, &self.strides), place, ..*self.operand }
    }

    fn on_device(&self) -> Raw<'_> {
        let before = self.dense.map_or(0, |(_, before)| before);
        self.at(Place::Gpu(&self.memory.pending, self.memory.address() + before as u64))
    }

    /// The gaps of a strided operand may belong to another thread, so it is packed on the host.
    unsafe fn upload(&self, device: &Device) -> Result<(), Error> {
        let (address, bytes) = (self.memory.address(), self.len() * self.operand.element.size());
        // SAFETY: a dense operand is exactly `bytes` long, and so is the block.
        unsafe {
            if let Some((lowest, _)) = self.dense {
                return device.upload(lowest, address, bytes);
            }
            let packed = HostBlock::uninit(self.operand.element, self.len())?;
            let extent = Extent::Axes(&self.shape, self.operand.extent.strides());
            let (from, to) =
                (Raw { extent, ..*self.operand }, self.at(Place::Host(packed.start())));
            cpu::run(&Job::copy(&from, &to), cpu::Threads::Pool)?;
            device.upload(packed.start(), address, bytes)
        }
    }

    unsafe fn download(&self, device: &Device) -> Result<(), Error> {
        let (address, bytes) = (self.memory.address(), self.len() * self.operand.element.size());
        // SAFETY: as in `upload`; an output is broadcast along no axis, so it has our shape.
        unsafe {
            if let Some((lowest, _)) = self.dense {
                return device.download(address, lowest, bytes);
            }
            let packed = HostBlock::uninit(self.operand.element, self.len())?;
            device.download(address, packed.start(), bytes)?;
            let from = self.at(Place::Host(packed.start()));
            cpu::run(&Job::copy(&from, self.operand), cpu::Threads::Pool)
        }
    }
}
