//! The types and helpers that random functions may use.

use std::ops::AddAssign;

use gpu_runtime::prelude::*;

use crate::compare::{Edges, edges};
use crate::support::Random;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceType)]
pub enum Mode {
    Low = -3,
    Off = 0,
    High = 200,
}

#[device]
impl Mode {
    pub fn next(self) -> Self {
        match self {
            Self::Low => Self::Off,
            Self::Off => Self::High,
            Self::High => Self::Low,
        }
    }
}

#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Record {
    pub small: i8,
    pub wide: u64,
    pub real: f32,
}

#[device]
impl Record {
    pub fn absorb(&mut self, other: Self) {
        self.wide ^= other.wide >> 1;
        self.real -= other.real;
    }
}

#[device]
impl AddAssign for Record {
    fn add_assign(&mut self, other: Self) {
        self.small = self.small.wrapping_add(other.small);
        self.real += other.real;
    }
}

/// A value of each scalar type, under the type's name.
macro_rules! input {
    ($($integer:ident)*; $($float:ident)*) => {
        #[derive(Clone, Copy, Debug, DeviceType)]
        pub struct Input {
            $(pub $integer: $integer,)*
            $(pub $float: $float,)*
            pub bool: bool,
            pub mode: Mode,
            pub record: Record,
        }

        impl Input {
            pub fn new(random: &mut Random) -> Self {
                Self {
                    $($integer: mixed(random, |it| it.below(9) as _, |it| it.bits() as _),)*
                    $($float: mixed(random, |it| it.between(-2.0, 2.0) as _, |it| it.between(-4e4, 4e4) as _),)*
                    bool: random.one_in(2),
                    mode: random.pick(&[Mode::Low, Mode::Off, Mode::High]),
                    record: Record { small: random.bits() as i8, wide: random.bits(), real: random.pick(&edges()) },
                }
            }
        }
    };
}
input!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize; f32 f64);

fn mixed<T: Edges>(
    random: &mut Random,
    small: fn(&mut Random) -> T,
    large: fn(&mut Random) -> T,
) -> T {
    match random.below(3) {
        0 => small(random),
        1 => large(random),
        _ => random.pick(&edges()),
    }
}

/// Depends on every bit of the words, and on their order.
#[device]
pub fn digest(words: &[u64]) -> u64 {
    let mut hash = 1_u64;
    for &word in words {
        hash = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        hash ^= hash >> 29;
    }
    hash
}

#[device]
pub fn note(trace: &mut u64, words: &[u64]) -> u64 {
    *trace = digest(&[*trace, digest(words)]);
    *trace
}

/// Targets may disagree on a NaN's bits, so this replaces it.
#[device(T = [f32, f64])]
pub fn settle<T>(x: T) -> T {
    if x.is_nan() { 12345.678 } else { x }
}

#[device]
pub fn bits(x: f64) -> u64 {
    settle(x).to_bits()
}

#[device(T = [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize])]
pub fn step<T>(counter: &mut T) -> T {
    *counter = counter.wrapping_add(37);
    *counter
}
