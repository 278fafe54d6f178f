//! Every operator, method and cast of every integer type, on all pairs of edge values.

#![allow(clippy::op_ref, clippy::unnecessary_cast, reason = "each spelling is under test")]

use crate::support::Suite;

macro_rules! family {
    ($module:ident, $t:ty, { $($own:tt)* }) => {
        mod $module {
            use crate::compare::{subjects, with_ops};

            #[gpu_runtime::device]
            fn flagged(value: Option<$t>) -> ($t, bool) {
                (value.unwrap_or_default(), value.is_none())
            }

            subjects! {
                fn operators(op: u8, a: $t, b: $t) -> $t {
                    match op {
                        0 => a + b,
                        1 => a - b,
                        2 => a * b,
                        3 => a / b,
                        4 => a % b,
                        5 => a & b,
                        6 => a | b,
                        7 => a ^ b,
                        8 => a << b,
                        9 => a >> b,
                        10 => a << b as i8,
                        11 => a >> b as u64,
                        12 => !a,
                        13 => &a + b,
                        14 => a * &b,
                        15 => &a / &b,
                        16 => { let mut a = a; a += b; a },
                        17 => { let mut a = a; a -= b; a },
                        18 => { let mut a = a; a *= b; a },
                        19 => { let mut a = a; a /= b; a },
                        20 => { let mut a = a; a %= b; a },
                        21 => { let mut a = a; a &= b; a },
                        22 => { let mut a = a; a |= b; a },
                        23 => { let mut a = a; a ^= b; a },
                        24 => { let mut a = a; a <<= b; a },
                        25 => { let mut a = a; a >>= b; a },
                        26 => (a + b) / 2,
                        27 => (a << 4) >> 4,
                        28 => !a >> 4,
                        _ => (a < b) as $t + (a <= b) as $t * 2 + (a == b) as $t * 4 + (a >= b) as $t * 8 + (a > b) as $t * 16,
                    }
                }
                over with_ops(30);

                fn methods(op: u8, a: $t, b: $t) -> $t {
                    match op {
                        0 => a.wrapping_add(b),
                        1 => a.wrapping_sub(b),
                        2 => a.wrapping_mul(b),
                        3 => a.wrapping_div(b),
                        4 => a.wrapping_rem(b),
                        5 => a.wrapping_div_euclid(b),
                        6 => a.wrapping_rem_euclid(b),
                        7 => a.saturating_add(b),
                        8 => a.saturating_sub(b),
                        9 => a.saturating_mul(b),
                        10 => a.saturating_div(b),
                        11 => a.div_euclid(b),
                        12 => a.rem_euclid(b),
                        13 => a.min(b),
                        14 => a.max(b),
                        15 => a.midpoint(b),
                        16 => a.pow(b as u32),
                        17 => a.wrapping_pow(b as u32),
                        18 => a.saturating_pow(b as u32),
                        19 => a.wrapping_shl(b as u32),
                        20 => a.wrapping_shr(b as u32),
                        21 => a.rotate_left(b as u32),
                        22 => a.rotate_right(b as u32),
                        23 => a.unbounded_shl(b as u32),
                        24 => a.unbounded_shr(b as u32),
                        25 => a.wrapping_neg(),
                        26 => a.swap_bytes(),
                        27 => a.reverse_bits(),
                        28 => a.isqrt(),
                        29 => a.clamp(b, 100),
                        30 => a.abs_diff(b) as $t,
                        31 => <$t>::from_be_bytes(a.to_le_bytes()),
                        32 => <$t>::from_le_bytes(a.to_be_bytes()),
                        33 => <$t>::wrapping_sub(a, b),
                        34 => std::cmp::max(a, b),
                        35 => std::cmp::min(a, b),
                        36 => [a, b].iter().sum(),
                        37 => [a, b].into_iter().product(),
                        38 => a.count_ones() as $t,
                        39 => a.count_zeros() as $t,
                        40 => a.leading_zeros() as $t,
                        41 => a.leading_ones() as $t,
                        42 => a.trailing_zeros() as $t,
                        43 => a.trailing_ones() as $t,
                        44 => a.ilog2() as $t,
                        45 => a.ilog10() as $t,
                        _ => a.ilog(b) as $t,
                    }
                }
                over with_ops(47);

                fn checked(op: u8, a: $t, b: $t) -> ($t, bool) {
                    match op {
                        0 => a.overflowing_add(b),
                        1 => a.overflowing_sub(b),
                        2 => a.overflowing_mul(b),
                        3 => a.overflowing_shl(b as u32),
                        4 => a.overflowing_shr(b as u32),
                        5 => a.overflowing_pow(b as u32),
                        6 => a.overflowing_neg(),
                        7 => flagged(a.checked_add(b)),
                        8 => flagged(a.checked_sub(b)),
                        9 => flagged(a.checked_mul(b)),
                        10 => flagged(a.checked_div(b)),
                        11 => flagged(a.checked_rem(b)),
                        12 => flagged(a.checked_div_euclid(b)),
                        13 => flagged(a.checked_rem_euclid(b)),
                        14 => flagged(a.checked_shl(b as u32)),
                        15 => flagged(a.checked_shr(b as u32)),
                        16 => flagged(a.checked_pow(b as u32)),
                        17 => flagged(a.checked_neg()),
                        18 => flagged(a.checked_ilog(b).map(|n| n as $t)),
                        19 => flagged(a.checked_ilog2().map(|n| n as $t)),
                        _ => flagged(a.checked_ilog10().map(|n| n as $t)),
                    }
                }
                over with_ops(21);

                fn casts(a: $t) -> ((i8, i16, i32, i64, isize), (u8, u16, u32, u64, usize), f32, f64) {
                    let signed = (a as i8, a as i16, a as i32, a as i64, a as isize);
                    (signed, (a as u8, a as u16, a as u32, a as u64, a as usize), a as f32, a as f64)
                }

                $($own)*
            }
        }
    };
}

macro_rules! signed {
    ($($module:ident $t:ty),*) => {$(
        family!($module, $t, {
            fn signed(op: u8, a: $t, b: $t) -> ($t, bool) {
                match op {
                    0 => (-a, false),
                    1 => (-&a, false),
                    2 => (a.abs(), false),
                    3 => (a.signum(), false),
                    4 => (a.wrapping_abs(), false),
                    5 => (a.saturating_abs(), false),
                    6 => (a.saturating_neg(), false),
                    7 => (a.unsigned_abs() as $t, false),
                    8 => (a.wrapping_add_unsigned(b.cast_unsigned()), false),
                    9 => (a.wrapping_sub_unsigned(b.cast_unsigned()), false),
                    10 => (a.saturating_add_unsigned(b.cast_unsigned()), false),
                    11 => (a.saturating_sub_unsigned(b.cast_unsigned()), false),
                    12 => flagged(a.checked_abs()),
                    13 => flagged(a.checked_isqrt()),
                    14 => flagged(a.checked_add_unsigned(b.cast_unsigned())),
                    15 => flagged(a.checked_sub_unsigned(b.cast_unsigned())),
                    16 => a.overflowing_abs(),
                    17 => (0, a.is_positive()),
                    _ => (0, a.is_negative()),
                }
            }
            over with_ops(19);
        });
    )*};
}

macro_rules! unsigned {
    ($($module:ident $t:ty),*) => {$(
        family!($module, $t, {
            fn unsigned(op: u8, a: $t, b: $t) -> ($t, bool) {
                match op {
                    0 => (a.div_ceil(b), false),
                    1 => (a.next_multiple_of(b), false),
                    2 => (a.next_power_of_two(), false),
                    3 => (a.wrapping_add_signed(b.cast_signed()), false),
                    4 => (a.saturating_add_signed(b.cast_signed()), false),
                    5 => flagged(a.checked_next_power_of_two()),
                    6 => flagged(a.checked_next_multiple_of(b)),
                    7 => flagged(a.checked_add_signed(b.cast_signed())),
                    8 => (0, a.is_power_of_two()),
                    _ => (0, a.is_multiple_of(b)),
                }
            }
            over with_ops(10);
        });
    )*};
}

signed!(of_i8 i8, of_i16 i16, of_i32 i32, of_i64 i64, of_isize isize);
unsigned!(of_u8 u8, of_u16 u16, of_u32 u32, of_u64 u64, of_usize usize);

pub fn register(suite: &mut Suite) {
    let signed =
        [of_i8::register, of_i16::register, of_i32::register, of_i64::register, of_isize::register];
    let unsigned =
        [of_u8::register, of_u16::register, of_u32::register, of_u64::register, of_usize::register];
    signed.into_iter().chain(unsigned).for_each(|register: fn(&mut Suite)| register(suite));
}
