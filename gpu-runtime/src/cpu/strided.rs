//! Moves rows of untyped elements into and out of scratch buffers.

use std::mem::MaybeUninit;
use std::ptr;

/// Copies `len` elements of `size` bytes. Each side is a first element and a stride in elements.
///
/// # Safety
///
/// Those elements can be read and written, and the two sides do not overlap.
pub(super) unsafe fn copy(size: usize, from: (*const u8, isize), to: (*mut u8, isize), len: usize) {
    // SAFETY: each arm touches exactly the elements that the caller vouches for.
    unsafe {
        match size {
            _ if (from.1, to.1) == (1, 1) => ptr::copy_nonoverlapping(from.0, to.0, len * size),
            1 => copy_as::<u8>(from, to, len),
            2 => copy_as::<u16>(from, to, len),
            4 => copy_as::<u32>(from, to, len),
            8 => copy_as::<u64>(from, to, len),
            16 => copy_as::<u128>(from, to, len),
            _ => {
                for i in 0..len as isize {
                    let at = |stride| i * stride * size as isize;
                    ptr::copy_nonoverlapping(
                        from.0.offset(at(from.1)),
                        to.0.offset(at(to.1)),
                        size,
                    );
                }
            }
        }
    }
}

/// An element may have padding, and may be less aligned than the integer of its size.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Bytes<T: Copy>(MaybeUninit<T>);

unsafe fn copy_as<T: Copy>(from: (*const u8, isize), to: (*mut u8, isize), len: usize) {
    let (source, target) = (from.0.cast::<Bytes<T>>(), to.0.cast::<Bytes<T>>());
    // SAFETY: as for `copy`; any bytes at any address are a valid `Bytes<T>`.
    unsafe {
        if (from.1, to.1) == (0, 1) {
            return std::slice::from_raw_parts_mut(target, len).fill(*source);
        }
        for i in 0..len as isize {
            *target.offset(i * to.1) = *source.offset(i * from.1);
        }
    }
}

/// Writes `len` integers of `size` bytes that count from `start` by `step`, wrapping.
///
/// # Safety
///
/// `to` is aligned for those integers and has room for them.
pub(super) unsafe fn count(size: usize, start: u64, step: isize, to: *mut u8, len: usize) {
    macro_rules! count_as {
        ($t:ty) => {
            for i in 0..len {
                let value = (start as $t).wrapping_add((i as $t).wrapping_mul(step as $t));
                // SAFETY: the caller vouches for `len` integers of this size.
                unsafe { *to.cast::<$t>().add(i) = value };
            }
        };
    }
    match size {
        1 => count_as!(u8),
        2 => count_as!(u16),
        4 => count_as!(u32),
        8 => count_as!(u64),
        _ => unreachable!("a range of {size}-byte integers"),
    }
}
