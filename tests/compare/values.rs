//! Inputs worth trying, and what it means for results to agree.

use std::fmt::Debug;

use gpu_runtime::num_complex::Complex;

use crate::support::Random;

/// How many combinations of several arguments' edges are tried.
const MOST: usize = 1600;

/// Whether two values print alike, which for floats means the same bits or both NaN. With a
/// tolerance, the numbers in them may differ by that share of the largest.
pub fn close(wanted: &impl Debug, found: &impl Debug, tolerance: f64) -> bool {
    let (wanted, found) = (format!("{wanted:?}"), format!("{found:?}"));
    let words = |text: &str| {
        text.split([' ', ',', '(', ')', '[', ']']).map(str::to_owned).collect::<Vec<_>>()
    };
    if wanted == found || tolerance == 0.0 {
        return wanted == found;
    }
    let (wanted, found) = (words(&wanted), words(&found));
    let number = |word: &String| word.parse::<f64>().ok().filter(|number| number.is_finite());
    let scale = wanted
        .iter()
        .filter_map(number)
        .fold(f64::from(f32::MIN_POSITIVE), |scale, x| scale.max(x.abs()));
    let near =
        |a, b| number(a).zip(number(b)).is_some_and(|(a, b)| (a - b).abs() <= tolerance * scale);
    wanted.len() == found.len() && wanted.iter().zip(&found).all(|(a, b)| a == b || near(a, b))
}

pub trait Edges: Copy {
    fn edges() -> Vec<Self>;
}

pub fn edges<T: Edges>() -> Vec<T> {
    T::edges()
}

/// A selector for a `match`, and two operands.
pub trait Selected: Sized {
    fn all(ops: u8) -> Vec<Self>;
}

impl<A: Edges, B: Edges> Selected for (u8, A, B) {
    fn all(ops: u8) -> Vec<Self> {
        edges::<(A, B)>()
            .into_iter()
            .flat_map(|(a, b)| (0..ops).map(move |op| (op, a, b)))
            .collect()
    }
}

/// Each selector below `ops` with each pair of edge values.
pub fn with_ops<T: Selected>(ops: u8) -> Vec<T> {
    T::all(ops)
}

impl Edges for bool {
    fn edges() -> Vec<Self> {
        vec![false, true]
    }
}

macro_rules! integers {
    ($($t:ty)*) => {$(
        impl Edges for $t {
            fn edges() -> Vec<Self> {
                let (bits, root) = (i64::from(Self::BITS), 1 << (Self::BITS / 2));
                let near_zero = [0, 1, 2, 3, 4, 7, 10, 100, bits - 1, bits, root - 1, root, -1, -2, -7, -root];
                let others = [0x5a3c_96f1_0b7d_e248, (1 << 53) + (1 << 29) + 1];
                let ends = [Self::MIN, Self::MIN + 1, Self::MAX / 2, Self::MAX / 2 + 1, Self::MAX - 1, Self::MAX];
                let mut all: Vec<_> = near_zero.into_iter().chain(others).map(|x| x as Self).chain(ends).collect();
                all.sort_unstable();
                all.dedup();
                all
            }
        }
    )*};
}
integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

macro_rules! floats {
    ($($t:ty)*) => {$(
        impl Edges for $t {
            fn edges() -> Vec<Self> {
                let below_half = <$t>::next_down(0.5);
                let sizes = [0.0, Self::from_bits(1), Self::MIN_POSITIVE, 1e-10, 0.1, below_half, 0.5, 1.0, 2.5, 7.9, 127.5, 300.0];
                let large = [65_535.5, 2_147_483_648.0, 4_294_967_296.0, 9_223_372_036_854_775_808.0, 2e19, Self::MAX, Self::INFINITY];
                sizes.into_iter().chain(large).flat_map(|x| [x, -x]).chain([Self::NAN]).collect()
            }
        }

        impl Edges for Complex<$t> {
            fn edges() -> Vec<Self> {
                let parts = [0.0, -0.0, 0.1, -1.5, 3.25, <$t>::INFINITY, <$t>::NEG_INFINITY, <$t>::NAN];
                parts.iter().flat_map(|&re| parts.map(|im| Self::new(re, im))).collect()
            }
        }
    )*};
}
floats!(f32 f64);

impl<T: Edges, const N: usize> Edges for [T; N] {
    fn edges() -> Vec<Self> {
        let (mut random, each) = (Random::new(N as u64), T::edges());
        (0..40).map(|_| std::array::from_fn(|_| random.pick(&each))).collect()
    }
}

/// Every combination if there are few, and otherwise a seeded sample.
macro_rules! tuples {
    ($($($T:ident $index:tt)+;)*) => {$(
        impl<$($T: Edges),+> Edges for ($($T,)+) {
            fn edges() -> Vec<Self> {
                let lists = ($($T::edges(),)+);
                let (total, mut random) = (1 $(* lists.$index.len())+, Random::new(1));
                let combination = |n| {
                    let mut rest = if total <= MOST { n } else { random.below(total) };
                    let mut digit = |base| {
                        let digit = rest % base;
                        rest /= base;
                        digit
                    };
                    ($(lists.$index[digit(lists.$index.len())],)+)
                };
                (0..total.min(MOST)).map(combination).collect()
            }
        }
    )*};
}
tuples!(A 0; A 0 B 1; A 0 B 1 C 2; A 0 B 1 C 2 D 3;);
