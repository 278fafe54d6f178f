//! Runs a short job of contiguous arrays and scalars, for which a plan would cost more than the work.

use std::mem::MaybeUninit;

use smallvec::SmallVec;

use super::strided;
use crate::Fault;
use crate::job::{Body, Job, Place, Raw};

/// Room for the scalars, each repeated once for every element.
#[repr(align(64))]
struct Scratch {
    _bytes: [u8; 8 << 10],
}

fn is_contiguous(operand: &Raw, shape: &[usize]) -> bool {
    let mut step = 1;
    let own = operand.shape().iter().zip(operand.extent.strides());
    operand.shape().len() == shape.len()
        && own.zip(shape).rev().all(|((&len, &stride), &wanted)| {
            let fits = len == wanted && (len == 1 || stride == step);
            step *= len as isize;
            fits
        })
}

/// Returns `None`, having done nothing, if the job is of another kind.
///
/// # Safety
///
/// The job is valid, has `len` elements, and none of its operands is on a GPU.
pub(super) unsafe fn run(job: &Job, len: usize) -> Option<Result<(), Fault>> {
    let Body::Function { inner_loop, .. } = job.body else { return None };
    let mut scratch = MaybeUninit::<Scratch>::uninit();
    if job.in_place || len > size_of::<Scratch>() {
        return None;
    }
    let (mut pointers, mut used) = (SmallVec::<[*mut u8; 12]>::new(), 0);
    for operand in job.operands() {
        pointers.push(match operand.place {
            Place::Host(first) if is_contiguous(operand, job.shape) => first,
            Place::Scalar(value) if operand.element.align() <= align_of::<Scratch>() => {
                let (size, start) = (operand.element.size(), used);
                used += size.checked_mul(len)?.next_multiple_of(align_of::<Scratch>());
                if used > size_of::<Scratch>() {
                    return None;
                }
                let first = scratch.as_mut_ptr().cast::<u8>().wrapping_add(start);
                // SAFETY: there is room for `len` elements, which was just checked.
                unsafe { strided::copy(size, (value, 0), (first, 1), len) };
                first
            }
            _ => return None,
        });
    }
    // SAFETY: each pointer leads to `len` elements, in row-major order.
    Some(
        unsafe { inner_loop(&pointers, 0..len) }
            .map_err(|(element, fault)| fault.at_element(element)),
    )
}
