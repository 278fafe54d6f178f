//! What would have been a panic in the plain function.

use std::fmt;
use std::panic::Location;

use crate::lang::compose::CALLER;

/// Why an annotated function stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// An index or a range lay outside its array.
    IndexOutOfBounds,
    /// An integer was divided by zero, or its remainder by zero was taken.
    DivisionByZero,
    /// An integer overflowed where `debug_assertions` is on, or `MIN` was divided by -1.
    Overflow,
    /// `assert!` or one of its kin failed.
    Assertion,
    /// `panic!` or `unreachable!` was reached.
    Panic,
    /// `unwrap` or `expect` met `None`.
    Unwrap,
    /// A method refused its arguments, as `clamp` does when its bounds are reversed.
    InvalidArgument,
    /// Only some of a kernel's threads reached a warp operation or a block's reduction.
    Divergence,
}

/// What would have been a panic in the plain function. It is equal on every target.
#[derive(Clone, PartialEq, Eq)]
pub struct Fault(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: FaultKind,
    file: &'static str,
    line: u32,
    message: String,
    bounds: Option<(usize, usize)>,
    element: Option<usize>,
}

impl Fault {
    pub(crate) fn new(
        kind: FaultKind,
        file: &'static str,
        line: u32,
        message: String,
        bounds: Option<(usize, usize)>,
    ) -> Self {
        Self(Box::new(Details { kind, file, line, message, bounds, element: None }))
    }

    pub(crate) fn at_element(mut self, element: usize) -> Self {
        self.0.element = Some(element);
        self
    }

    /// Blames `caller` if the fault is a composition's own.
    pub(crate) fn called_at(mut self, caller: &'static Location) -> Self {
        if self.0.file == CALLER.file {
            (self.0.file, self.0.line) = (caller.file(), caller.line());
        }
        self
    }

    /// Why the function stopped.
    pub fn kind(&self) -> FaultKind {
        self.0.kind
    }

    /// The Rust source file, as `file!()` names it.
    pub fn file(&self) -> &str {
        self.0.file
    }

    /// The line in [`file`](Self::file).
    pub fn line(&self) -> u32 {
        self.0.line
    }

    /// What the panic would have said.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The offending index, for [`FaultKind::IndexOutOfBounds`].
    pub fn index(&self) -> Option<usize> {
        self.0.bounds.map(|(index, _)| index)
    }

    /// The length that [`index`](Self::index) was checked against.
    pub fn length(&self) -> Option<usize> {
        self.0.bounds.map(|(_, length)| length)
    }

    /// For `map` and its kin, the first element that faulted, counted in row-major order. For the
    /// operator of a reduction, the last of the elements that it was combining.
    pub fn element(&self) -> Option<usize> {
        self.0.element
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file(), self.line(), self.message())?;
        match self.element() {
            Some(element) => write!(f, " (at element {element})"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {self}", self.kind())
    }
}

impl std::error::Error for Fault {}
