//! The CUDA back end.
//!
//! A [`Device`] compiles each [`Kernel`] once. Every call goes through [`Queue::run`], which moves
//! host operands to the device ([`staging`]), lets the call launch its kernels as [`Work`], and
//! passes pending faults from its inputs to its outputs ([`pending`]). [`run`] does so for an
//! elementwise job, with a kernel that suits the layouts ([`map`]).

mod device;
mod driver;
mod elementwise;
mod kernel;
mod limits;
pub(crate) mod map;
mod memory;
pub(crate) mod nvrtc;
mod pending;
mod queue;
mod reports;
mod staging;
mod work;

pub(crate) use device::Device;
pub(crate) use elementwise::run;
pub(crate) use kernel::{Grid, Kernel, Source};
pub(crate) use limits::Limits;
pub(crate) use memory::Allocation;
pub(crate) use pending::Pending;
pub(crate) use queue::Queue;
pub(crate) use work::{Mode, Work};
