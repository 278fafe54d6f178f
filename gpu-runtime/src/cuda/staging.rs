//! Device copies that stand in for a call's host operands.

use super::{Allocation, Queue};
use crate::host_memory::HostBlock;
use crate::job::{Job, Place, Raw};
use crate::plan::Extent;
use crate::plan::shape::{self, Shape, Strides};
use crate::{Error, cpu};

/// Device memory with room for each distinct element of a host operand.
pub(super) struct Staged<'a> {
    operand: &'a Raw<'a>,
    /// The operand's, but at most 1 on each axis along which it is broadcast.
    distinct: Shape,
    /// The operand's own if it is dense, else row-major, and zero wherever the operand's are.
    strides: Strides,
    /// If it is dense, its lowest address and the bytes from there to its first element.
    dense: Option<(*mut u8, usize)>,
    bytes: usize,
    memory: Allocation,
}

impl<'a> Staged<'a> {
    pub(super) fn new(queue: &Queue, operand: &'a Raw<'a>) -> Result<Self, Error> {
        let (distinct, own_strides) = (operand.distinct_shape(), operand.extent.strides());
        let len = distinct.iter().product();
        let dense = match operand.place {
            Place::Host(first) if len != 0 => shape::dense_origin(&distinct, own_strides)
                .map(|origin| origin * operand.element.size())
                .map(|before| (first.wrapping_sub(before), before)),
            _ => None,
        };
        let packed = shape::row_major_strides(&distinct);
        let stride = |(&own, packed)| if dense.is_some() || own == 0 { own } else { packed };
        let strides = own_strides.iter().zip(packed).map(stride).collect();
        let memory = queue.allocate(operand.element, len)?;
        Ok(Self { operand, distinct, strides, dense, bytes: len * operand.element.size(), memory })
    }

    pub(super) fn on_device(&self) -> Raw<'_> {
        let before = self.dense.map_or(0, |(_, before)| before);
        let place = Place::Gpu(&self.memory.pending, self.memory.address() + before as u64);
        Raw { extent: Extent::Axes(self.operand.shape(), &self.strides), place, ..*self.operand }
    }

    /// The operand's distinct elements where they are, and where they lie in `block`.
    fn sides(&self, block: &HostBlock) -> [Raw<'_>; 2] {
        let own = (self.operand.extent.strides(), self.operand.place);
        [own, (&self.strides, Place::Host(block.start()))].map(|(strides, place)| Raw {
            extent: Extent::Axes(&self.distinct, strides),
            place,
            ..*self.operand
        })
    }

    fn block(&self) -> Result<HostBlock, Error> {
        HostBlock::uninit(self.operand.element, self.distinct.iter().product())
    }

    /// The gaps of a strided operand may belong to another thread, so it is packed on the host.
    ///
    /// # Safety
    ///
    /// The operand can be read.
    pub(super) unsafe fn upload(&self, queue: &Queue) -> Result<(), Error> {
        // SAFETY: a dense operand is exactly `bytes` long, and so is the block.
        unsafe {
            if let Some((lowest, _)) = self.dense {
                return queue.upload(lowest, self.memory.address(), self.bytes);
            }
            let block = self.block()?;
            let [own, packed] = self.sides(&block);
            cpu::run(&Job::copy(&own, &packed), cpu::Threads::Pool)?;
            queue.upload(block.start(), self.memory.address(), self.bytes)
        }
    }

    /// # Safety
    ///
    /// The operand can be written, and the copy is initialised.
    pub(super) unsafe fn download(&self, queue: &Queue) -> Result<(), Error> {
        // SAFETY: as in `upload`.
        unsafe {
            if let Some((lowest, _)) = self.dense {
                return queue.download(self.memory.address(), lowest, self.bytes);
            }
            let block = self.block()?;
            queue.download(self.memory.address(), block.start(), self.bytes)?;
            let [own, packed] = self.sides(&block);
            cpu::run(&Job::copy(&packed, &own), cpu::Threads::Pool)
        }
    }
}
