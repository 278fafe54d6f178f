//! The operators that the cases share.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Fault};

#[vectorize(T = [f32, i64])]
pub fn add<T>(a: T, b: T) -> T {
    a + b
}

/// Neither associative nor commutative, so its result pins the whole order.
#[vectorize]
pub fn scramble(a: u32, b: u32) -> u32 {
    a.wrapping_mul(0x9e37_79b9).rotate_left(13) ^ b.wrapping_mul(0x85eb_ca6b).wrapping_add(a >> 7)
}

/// The same for elements of which a GPU thread loads sixteen at once.
#[vectorize]
pub fn scramble_bytes(a: u8, b: u8) -> u8 {
    a.wrapping_mul(37).rotate_left(3).wrapping_add(b.wrapping_mul(101))
}

/// The product of two 2x2 matrices, with a count of the factors.
#[vectorize]
pub fn chain(a: [u32; 5], b: [u32; 5]) -> [u32; 5] {
    let entry = |i: usize, j: usize| {
        a[2 * i].wrapping_mul(b[j]).wrapping_add(a[2 * i + 1].wrapping_mul(b[2 + j]))
    };
    [entry(0, 0), entry(0, 1), entry(1, 0), entry(1, 1), a[4].wrapping_add(b[4])]
}

#[vectorize]
pub fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

pub const BUDGET: u32 = 2;

/// A sum that faults above [`BUDGET`].
#[vectorize]
pub fn spend(a: u32, b: u32) -> u32 {
    assert!(a + b <= BUDGET, "over budget");
    a + b
}

#[track_caller]
pub fn fault_of<T>(outcome: Result<T, Error>) -> Fault {
    match outcome {
        Err(Error::Fault(fault)) => fault,
        Err(other) => panic!("expected a fault, found: {other}"),
        Ok(_) => panic!("expected a fault"),
    }
}
