//! Every maths function gives the same bits with each set of instructions and on each target.

use gpu_runtime::__private::Instructions;
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, special};

use crate::support::{Outcome, Random, Suite};

const SAMPLES: usize = if cfg!(debug_assertions) { 1 << 11 } else { 1 << 18 };

/// A third each of any bits, of moderate numbers and of small ones, after all pairs of special values.
fn arguments<T: Copy>(specials: &[T], from_bits: fn(u64) -> T, from: fn(f64) -> T) -> [Vec<T>; 2] {
    let mut random = Random::new(6);
    let mut draw = |index: usize| match index % 3 {
        0 => from_bits(random.bits()),
        1 => from(random.between(-120.0, 120.0)),
        _ => from(random.between(-2.0, 2.0)),
    };
    let mut pairs: Vec<_> =
        specials.iter().flat_map(|&a| specials.iter().map(move |&b| (a, b))).collect();
    pairs.extend((0..SAMPLES).map(|index| (draw(index), draw(index / 3))));
    let (a, b) = pairs.into_iter().unzip();
    [a, b]
}

type Map<T> = fn(&[T], &[T]) -> Result<Vec<T>, Error>;

#[allow(clippy::eq_op)]
fn agree<T: Copy + Into<f64>>(target: Target, map: Map<T>, [a, b]: &[Vec<T>; 2]) -> Outcome {
    let wanted = Target::Cpu.scope(|| Instructions::Scalar.force(|| map(a, b)))?;
    let sets = Instructions::available()
        .filter(|&it| target == Target::Cpu || it == Instructions::Portable);
    for instructions in sets {
        for (index, found) in instructions.force(|| map(a, b))?.into_iter().enumerate() {
            let [a, b, found, wanted] = [a[index], b[index], found, wanted[index]].map(T::into);
            let same = found.to_bits() == wanted.to_bits() || found.is_nan() && wanted.is_nan();
            assert!(same, "{a:e} and {b:e} give {found:e} with {instructions:?}, not {wanted:e}");
        }
    }
    Ok(())
}

macro_rules! functions {
    (|$a:ident, $b:ident| $($name:ident: $value:expr;)*) => {
        $(
            #[vectorize(T = [f32, f64])]
            #[allow(unused_variables)]
            fn $name<T>($a: T, $b: T) -> T {
                $value
            }
        )*

        pub fn register(suite: &mut Suite) {$(
            functions!(@case suite $name f32);
            functions!(@case suite $name f64);
        )*}
    };
    (@case $suite:ident $name:ident $t:ident) => {
        $suite.each_target(concat!("maths::", stringify!($name), "_", stringify!($t)), |target| {
            let sizes = [0.0, $t::from_bits(1), $t::MIN_POSITIVE, 0.5, 1.0, 2.0, 131_072.0, 1.1e12, $t::MAX, $t::INFINITY, $t::NAN];
            let specials = sizes.map(|size| [size, -size]).concat();
            let arguments = arguments(&specials, |bits| $t::from_bits(bits as _), |x| x as $t);
            agree(target, |a, b| Ok($name::map(a, b)?.to_vec()), &arguments)
        });
    };
}

functions! {
    |a, b|
    sin: a.sin();
    cos: a.cos();
    tan: a.tan();
    asin: a.asin();
    acos: a.acos();
    atan: a.atan();
    atan2: a.atan2(b);
    sinh: a.sinh();
    cosh: a.cosh();
    tanh: a.tanh();
    asinh: a.asinh();
    acosh: a.acosh();
    atanh: a.atanh();
    exp: a.exp();
    exp2: a.exp2();
    exp_m1: a.exp_m1();
    ln: a.ln();
    ln_1p: a.ln_1p();
    log2: a.log2();
    log10: a.log10();
    powf: a.powf(b);
    powi: a.powi(b as i32);
    remainder: a % b + (a * 3.0 % a);
    casts: (a as i32 ^ a as u8 as i32) as T + (a as u64 >> 40) as T + (b as i16) as T;
    cbrt: a.cbrt();
    hypot: a.hypot(b);
    erf: special::erf(a);
    erfc: special::erfc(a);
    ln_gamma: special::ln_gamma(a);
    norm_cdf: special::norm_cdf(a);
    norm_ppf: special::norm_ppf(a);
}
