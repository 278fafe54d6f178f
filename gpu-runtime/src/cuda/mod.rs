//! The CUDA back end.
//!
//! [`run`] moves a job's host operands to the device ([`staging`]), launches a kernel that suits
//! their layouts ([`map`]), and passes pending faults from its inputs to its outputs ([`pending`]).

mod device;
mod driver;
pub(crate) mod map;
mod memory;
pub(crate) mod nvrtc;
mod pending;
mod reports;
mod staging;

pub(crate) use device::Device;
pub(crate) use memory::Allocation;
pub(crate) use pending::Pending;
pub(crate) use staging::run;
