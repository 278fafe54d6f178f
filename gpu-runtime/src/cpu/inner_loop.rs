//! The only code that is generic over the function: one loop over contiguous elements.

use std::ops::Range;

use crate::Fault;
use crate::lang::Elementwise;
use crate::map::tuples::{Elements, Row};

/// Evaluates these elements in order, after a pointer for each argument and then each result.
/// Stops at a fault, and returns it with its element.
///
/// # Safety
///
/// Those elements of the arguments can be read, and those of the results written.
pub(crate) type Loop = unsafe fn(&[*mut u8], Range<usize>) -> Result<(), (usize, Fault)>;

/// The loop of `F` for this processor.
pub(crate) fn compile<F: Elementwise<Args, Outs>, Args: Row, Outs: Elements>() -> Loop {
    // An unoptimised build would gain nothing from a second copy.
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        return avx2::<F, Args, Outs>;
    }
    portable::<F, Args, Outs>
}

#[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
#[target_feature(enable = "avx2,fma")]
unsafe fn avx2<F: Elementwise<Args, Outs>, Args: Row, Outs: Elements>(
    pointers: &[*mut u8],
    elements: Range<usize>,
) -> Result<(), (usize, Fault)> {
    // SAFETY: the contract is the same.
    unsafe { portable::<F, Args, Outs>(pointers, elements) }
}

#[inline(always)]
unsafe fn portable<F: Elementwise<Args, Outs>, Args: Row, Outs: Elements>(
    pointers: &[*mut u8],
    elements: Range<usize>,
) -> Result<(), (usize, Fault)> {
    let (arguments, rest) = Args::pointers(pointers);
    let (results, _) = Outs::pointers(rest);
    let mut i = elements.start;
    while i < elements.end {
        // SAFETY: `i` is one of the elements that the caller vouches for.
        match F::call(unsafe { Args::read(arguments, i) }) {
            // SAFETY: as above.
            Ok(values) => unsafe { values.write(results, i) },
            Err(fault) => return Err((i, fault)),
        }
        i += 1;
    }
    Ok(())
}
