//! Constants to more than one float's precision.
//!
//! Written by `tools/coefficients.py`: edit that script, not this file.

#![allow(clippy::approx_constant, reason = "these differ from std's on purpose")]

// π/2 in positive parts, so that subtracting zero times each keeps the sign of a zero.
pub const QUARTER_TURN_HI_F32: f32 = 1.5707963;
pub const QUARTER_TURN_MID_F32: f32 = 7.5497894e-08;
pub const QUARTER_TURN_LO_F32: f32 = 5.390303e-15;

// π/2 in positive parts, so that subtracting zero times each keeps the sign of a zero.
pub const QUARTER_TURN_HI_F64: f64 = 1.5707963267948966;
pub const QUARTER_TURN_MID_F64: f64 = 6.123233995736765e-17;
pub const QUARTER_TURN_LO_F64: f64 = 1.082856673921914e-32;

// π/2.
pub const HALF_PI_HI_F64: f64 = 1.5707963267948966;
pub const HALF_PI_LO_F64: f64 = 6.123233995736766e-17;

/// 2/π in binary. The first word is its integer part.
pub const TWO_OVER_PI_BITS: [u64; 20] = [
    0x0000_0000_0000_0000,
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];
