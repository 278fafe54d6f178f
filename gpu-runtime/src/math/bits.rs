//! Rounding and scaling through a float's bits, which spares the GPU its slow conversions.

// 1.5 times the power of two whose last place is 1: a sum with it is rounded to an integer,
// which its low bits then hold in two's complement.
const ROUNDER_F32: f32 = 12_582_912.0;
const ROUNDER_F64: f64 = 6_755_399_441_055_744.0;

/// The integer nearest to `a * b`, which must be below 2^22, as a float and modulo 2^32.
#[inline(always)]
pub fn round_product_f32(a: f32, b: f32) -> (f32, i32) {
    let shifted = a.mul_add(b, ROUNDER_F32);
    (shifted - ROUNDER_F32, shifted.to_bits().wrapping_sub(ROUNDER_F32.to_bits()) as i32)
}

/// The integer nearest to `a * b`, which must be below 2^51, as a float and modulo 2^32.
#[inline(always)]
pub fn round_product_f64(a: f64, b: f64) -> (f64, i32) {
    let shifted = a.mul_add(b, ROUNDER_F64);
    (shifted - ROUNDER_F64, shifted.to_bits() as i32)
}

/// `-x` if `n` is odd, else `x`.
#[inline(always)]
pub fn negate_if_odd_f32(x: f32, n: i32) -> f32 {
    f32::from_bits(x.to_bits() ^ ((n as u32) << 31))
}

/// `-x` if `n` is odd, else `x`.
#[inline(always)]
pub fn negate_if_odd_f64(x: f64, n: i32) -> f64 {
    f64::from_bits(x.to_bits() ^ ((n as u64) << 63))
}

/// 2^k, for `-126 <= k <= 127`.
#[inline(always)]
pub fn power_of_two_f32(k: i32) -> f32 {
    f32::from_bits((k.wrapping_add(127) as u32) << 23)
}

/// 2^k, for `-1022 <= k <= 1023`.
#[inline(always)]
pub fn power_of_two_f64(k: i32) -> f64 {
    f64::from_bits((k.wrapping_add(1023) as u64) << 52)
}
