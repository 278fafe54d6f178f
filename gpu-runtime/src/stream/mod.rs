//! Queues of work that can overlap one another.

use std::fmt;

use crate::placement::Backend;
use crate::{Error, Target, cuda};

/// A queue of work on one target.
pub struct Stream(Backend<'static>);

impl Stream {
    /// A stream on `target`.
    pub fn new(target: Target) -> Result<Self, Error> {
        Backend::of(target).map(Self)
    }

    /// Where its work runs. This is never `Auto`.
    pub fn target(&self) -> Target {
        self.0.target()
    }

    pub(crate) fn queue(&self) -> Option<&cuda::Queue> {
        match self.0 {
            Backend::Gpu(queue) => Some(queue),
            Backend::Host(_) => None,
        }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("target", &self.target()).finish()
    }
}
