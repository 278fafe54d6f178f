//! Checks a call's shapes, picks its target and passes it to that back end.

use std::alloc::Layout;

use smallvec::SmallVec;

use crate::array::Buffer;
use crate::job::{Body, Job, Raw};
use crate::plan::Extent;
use crate::plan::shape::{self, Shape};
use crate::{Error, Target, cpu, cuda};

pub(crate) type Buffers = SmallVec<[Buffer; 2]>;

/// A function and the wishes about its target.
pub(crate) struct Call {
    pub(crate) name: &'static str,
    pub(crate) params: &'static [&'static str],
    /// From `target = "..."`.
    pub(crate) attribute: Option<&'static str>,
    /// From `.on(target)`.
    pub(crate) target: Option<Target>,
    pub(crate) body: Body,
}

impl Call {
    /// A copy to or from a device array, which decides the target.
    pub(crate) fn copy(name: &'static str) -> Self {
        Self { name, params: &["source"], attribute: None, target: None, body: Body::Copy }
    }

    /// Computes new C-order arrays: on the host, or if `on_device` where the call runs.
    ///
    /// # Safety
    ///
    /// `inputs` and `results` have the body's types, and nothing writes the inputs meanwhile.
    pub(crate) unsafe fn fresh(
        &self,
        inputs: &[Raw],
        results: &[Layout],
        on_device: bool,
    ) -> Result<(Shape, Buffers), Error> {
        let shape = self.broadcast(inputs)?;
        let len = shape::checked_len(&shape)?;
        let target = self.pick_target(inputs, &[], len)?;
        let home = if on_device { target } else { Target::Cpu };
        let mut buffers = Buffers::new();
        for &element in results {
            buffers.push(Buffer::uninit(home, element, len)?);
        }
        let strides = shape::row_major_strides(&shape);
        let extent = Extent::Axes(&shape, &strides);
        let outputs: SmallVec<[Raw; 2]> =
            buffers.iter().zip(results).map(|(it, &element)| it.raw(extent, element, 0)).collect();
        let (body, in_place) = (self.body, false);
        let job = Job { body, shape: &shape, inputs, outputs: &outputs, in_place, fresh: true };
        // SAFETY: the outputs are new and have the inputs' broadcast shape.
        unsafe { run(&job, target) }?;
        drop(outputs);
        Ok((shape, buffers))
    }

    /// Computes into the caller's arrays. The inputs stretch to their shape.
    ///
    /// # Safety
    ///
    /// The operands meet the conditions of a valid [`Job`], except perhaps those on shapes.
    pub(crate) unsafe fn write(
        &self,
        inputs: &[Raw],
        outputs: &[Raw],
        in_place: bool,
    ) -> Result<(), Error> {
        let results = self.broadcast(inputs)?;
        let shape = outputs[0].shape();
        if !shape::broadcasts_to(&results, shape) {
            return Err(self.output_mismatch(0, shape, &results));
        }
        if let Some(output) = outputs.iter().position(|it| it.shape() != shape) {
            return Err(self.output_mismatch(output, outputs[output].shape(), shape));
        }
        let target = self.pick_target(inputs, outputs, shape::checked_len(shape)?)?;
        let job = Job { body: self.body, shape, inputs, outputs, in_place, fresh: false };
        // SAFETY: the shapes were checked above, and the caller vouches for the rest.
        unsafe { run(&job, target) }
    }

    pub(crate) fn output_mismatch(
        &self,
        output: usize,
        found: &[usize],
        needed: &[usize],
    ) -> Error {
        let (found, needed) = (found.to_vec(), needed.to_vec());
        Error::OutputShape { function: self.name, output, found, needed }
    }

    fn broadcast(&self, inputs: &[Raw]) -> Result<Shape, Error> {
        shape::broadcast(inputs.iter().map(Raw::shape)).map_err(|pair| Error::Broadcast {
            function: self.name,
            names: pair.map(|input| self.params[input]),
            shapes: pair.map(|input| inputs[input].shape().to_vec()),
        })
    }

    /// Follows [`Target`]'s order of precedence, to a target other than `Auto`.
    fn pick_target(&self, inputs: &[Raw], outputs: &[Raw], len: usize) -> Result<Target, Error> {
        let homes = inputs.iter().chain(outputs).map(|operand| operand.home);
        let home = homes.clone().flatten().reduce(|a, b| if a == Target::Cpu { b } else { a });
        let target = match (self.target, home) {
            (None | Some(Target::Auto), Some(home)) => home,
            (Some(target), _) => target,
            (None, None) => Target::ambient(self.attribute)?,
        };
        for (operand, home) in homes.enumerate() {
            if let Some(lives_on) = home
                && (lives_on == Target::Gpu) != (target == Target::Gpu)
            {
                let argument = self.params.get(operand).copied().unwrap_or("output");
                let function = self.name;
                return Err(Error::WrongTarget { function, argument, lives_on, runs_on: target });
            }
        }
        Ok(if target == Target::Auto { self.auto_target(len) } else { target })
    }

    /// For host operands, the GPU pays only if there is enough work for each element to outweigh
    /// its transfer, and enough in all to outweigh starting CUDA.
    fn auto_target(&self, len: usize) -> Target {
        const COST_OF_A_TRANSFER: usize = 500;
        const COST_OF_STARTING: u128 = 1 << 34;
        let cost = self.body.cost();
        let pays = cost >= COST_OF_A_TRANSFER && cost as u128 * len as u128 >= COST_OF_STARTING;
        if pays && Target::Gpu.is_available() { Target::Gpu } else { Target::Parallel }
    }
}

/// # Safety
///
/// The job is valid, and its device arrays can be reached from `target`.
unsafe fn run(job: &Job, target: Target) -> Result<(), Error> {
    // SAFETY: the contract is the same.
    unsafe {
        match target {
            Target::Gpu => cuda::run(cuda::Device::first()?, job),
            Target::Cpu => cpu::run(job, cpu::Threads::Caller),
            Target::Parallel | Target::Auto => cpu::run(job, cpu::Threads::Pool),
        }
    }
}
