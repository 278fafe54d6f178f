//! Near-minimax polynomials.
//!
//! Written by `tools/coefficients.py`: edit that script, not this file.

#![allow(clippy::approx_constant, reason = "these differ from std's on purpose")]

/// `(sin(r) - r) / r^3, x = r^2` for `0 <= x <= 0.6263`.
/// Weighted error: 2^-27.8.
#[inline(always)]
pub fn sin_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(-0.0001950884, 0.008332111);
    p.mul_add(x, -0.16666654)
}

/// `(sin(r) - r) / r^3, x = r^2` for `0 <= x <= 2.486`.
/// Weighted error: 2^-27.2.
#[inline(always)]
pub fn sin_wide_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(2.6054659e-06, -0.00019809554);
    let p = p.mul_add(x, 0.008333067);
    p.mul_add(x, -0.1666666)
}

/// `(cos(r) - 1) / r^2, x = r^2` for `0 <= x <= 0.6263`.
/// Weighted error: 2^-32.8.
#[inline(always)]
pub fn cos_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(2.443075e-05, -0.0013887301);
    let p = p.mul_add(x, 0.041666646);
    p.mul_add(x, -0.5)
}

/// `(tan(r) - r) / r^3, x = r^2` for `0 <= x <= 0.6263`.
/// Weighted error: 2^-29.3.
#[inline(always)]
pub fn tan_poly_f32(x: f32) -> f32 {
    let p = x.mul_add(0.004462763, -8.313946e-05);
    let p = p.mul_add(x, 0.010969914);
    let p = p.mul_add(x, 0.02123125);
    let p = p.mul_add(x, 0.05406964);
    let p = p.mul_add(x, 0.13332579);
    p.mul_add(x, 0.33333352)
}

/// `(sin(r) - r) / r^3, x = r^2` for `0 <= x <= 0.6172`.
/// Weighted error: 2^-57.9.
#[inline(always)]
pub fn sin_poly_f64(x: f64) -> f64 {
    let p = x.mul_add(1.5895912430001773e-10, -2.5050741829218078e-08);
    let p = p.mul_add(x, 2.7557313579506525e-06);
    let p = p.mul_add(x, -0.0001984126982945206);
    let p = p.mul_add(x, 0.008333333333321914);
    p.mul_add(x, -0.1666666666666663)
}

/// `(cos(r) - 1) / r^2, x = r^2` for `0 <= x <= 0.6172`.
/// Weighted error: 2^-63.8.
#[inline(always)]
pub fn cos_poly_f64(x: f64) -> f64 {
    let p = x.mul_add(-1.1357937208443053e-11, 2.0875688305031173e-09);
    let p = p.mul_add(x, -2.755731407808238e-07);
    let p = p.mul_add(x, 2.4801587288460513e-05);
    let p = p.mul_add(x, -0.001388888888887234);
    let p = p.mul_add(x, 0.04166666666666659);
    p.mul_add(x, -0.5)
}

/// `(tan(r) - r) / r^3, x = r^2` for `0 <= x <= 0.6172`.
/// Weighted error: 2^-56.2.
#[inline(always)]
pub fn tan_poly_f64(x: f64) -> f64 {
    let square = x * x;
    let a = square.mul_add(2.087414724279844e-05, 8.953426100356367e-05);
    let a = a.mul_add(square, 0.00013658693474510454);
    let a = a.mul_add(square, 0.0005950744326310817);
    let a = a.mul_add(square, 0.0035922894371523627);
    let a = a.mul_add(square, 0.02186948961164382);
    let b = square.mul_add(-4.4921330630565826e-05, -2.6474088808795002e-05);
    let b = b.mul_add(square, 0.00022235056920626376);
    let b = b.mul_add(square, 0.0014547557255525172);
    let b = b.mul_add(square, 0.008863219125745468);
    let p = b.mul_add(x, a);
    let p = p.mul_add(x, 0.05396825392656186);
    let p = p.mul_add(x, 0.13333333333414835);
    p.mul_add(x, 0.33333333333332776)
}
