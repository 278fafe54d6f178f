//! Helpers, methods, operators, user types and constants, here and in another crate.

#![allow(clippy::all, reason = "odd on purpose")]

use std::cmp::Ordering;

use gpu_runtime::prelude::*;
use test_helpers::{Vec3, WEIGHTS, horner, smooth as ease};

use crate::compare::{Edges, edges, subjects};

type Real = f64;

#[derive(DeviceType)]
struct Tally(u32);

#[device]
impl Default for Tally {
    fn default() -> Self {
        Self(7)
    }
}

#[device]
impl Clone for Tally {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[device]
impl From<u8> for Tally {
    fn from(k: u8) -> Self {
        Self(2 * u32::from(k))
    }
}

/// Rust reorders these fields.
#[derive(Clone, Copy, Debug, DeviceType)]
struct Particle {
    alive: bool,
    mass: Real,
    kind: Kind,
    cell: (u8, u32, u8),
    r#struct: [u16; 3],
    at: Vec3,
}

#[derive(Clone, Copy, Debug, DeviceType)]
#[repr(C, align(32))]
struct Aligned(u8, Complex<f64>);

#[derive(Clone, Copy, Debug, DeviceType)]
struct Window<T, const N: usize> {
    items: [T; N],
}

#[device]
impl<const N: usize> Window<i32, N> {
    fn total(&self) -> i32 {
        self.items.iter().sum::<i32>() + N as i32
    }

    fn spread<const M: usize>(self) -> Window<i32, M> {
        Window { items: [self.total(); M] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceType)]
enum Kind {
    Anti = -300,
    Photon = 0,
    Electron,
}

#[device]
impl Kind {
    fn flipped(self) -> Self {
        match self {
            Self::Anti => Self::Electron,
            Kind::Electron => Kind::Anti,
            other => other,
        }
    }
}

/// Its comparisons are not the derived ones.
#[derive(Clone, Copy, Debug, DeviceType)]
#[repr(u64)]
enum Hand {
    Rock,
    Paper,
    Scissors = u64::MAX,
}

impl PartialEq for Hand {
    fn eq(&self, other: &Self) -> bool {
        !matches!(self, Self::Rock) && *self as u64 == *other as u64
    }
}

impl PartialOrd for Hand {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Rock, Self::Paper) | (Self::Scissors, Self::Rock) => Some(Ordering::Less),
            (Self::Paper, Self::Rock) | (Self::Rock, Self::Scissors) => Some(Ordering::Greater),
            _ => (self == other).then_some(Ordering::Equal),
        }
    }
}

/// Not `Copy`, so a local only.
#[derive(DeviceType)]
struct Generator {
    state: u32,
}

trait Source {
    type Item;

    fn seeded(seed: u32) -> Self;
    fn draw(&mut self) -> Self::Item;
}

#[device]
impl Source for Generator {
    type Item = u32;

    fn seeded(state: u32) -> Self {
        Generator { state }
    }

    fn draw(&mut self) -> Self::Item {
        self.state = self.state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        self.state >> 28
    }
}

const SAMPLE: Particle = Particle {
    alive: true,
    mass: 0.1,
    kind: Kind::Anti,
    cell: (1, 2, 3),
    r#struct: [4, 5, 6],
    at: Vec3::UP,
};
const SAMPLES: [Particle; 2] = [SAMPLE, Particle { kind: Kind::Photon, mass: f64::NAN, ..SAMPLE }];
const RAGGED: [&[i64]; 2] = [&[i64::MIN, -1], &[]];
const MAYBE: (Option<Complex<f32>>, &i32) = (Some(Complex::new(f32::INFINITY, -0.0)), &i32::MIN);
static PRIMES: [[u8; 2]; 2] = [[2, 3], [5, 7]];

impl Edges for Vec3 {
    fn edges() -> Vec<Self> {
        edges::<[i8; 3]>()
            .into_iter()
            .map(|[x, y, z]| Self::new(x.into(), y.into(), f32::from(z) / 3.0))
            .collect()
    }
}

fn particles() -> Vec<(Particle, Aligned)> {
    let kinds = [Kind::Anti, Kind::Photon, Kind::Electron].into_iter().cycle();
    let each = |((at, n), kind): ((Vec3, u8), Kind)| {
        (
            Particle { alive: n % 2 == 0, kind, cell: (n, 9, 1), at, ..SAMPLE },
            Aligned(n, Complex::new(1.5, n.into())),
        )
    };
    edges().into_iter().zip(0..).zip(kinds).map(each).collect()
}

#[device]
fn table() -> &'static [f32; 3] {
    &[0.1, 0.2, 0.3]
}

#[vectorize(T = [u8, f32], U = [i64, f64])]
fn convert<T, U, const SHIFT: usize>(x: T) -> U {
    x as U + SHIFT as U
}

subjects! {
    fn methods_and_operators(a: Vec3, b: Vec3) -> (Vec3, [f32; 3], bool) {
        let mut sum = -a + 2.0 * b;
        sum += &a + &Vec3::UP;
        sum.scale(0.5).scale(3.0).x += 1.0;
        let mut both = [a, b];
        both[1].scale(2.0);
        both[0] += sum;
        let by_reference = &&both[0];
        (both[1], [by_reference.norm(), Vec3::norm(&b), *a.pick(&1.0) + by_reference.dot(b)], a != b)
    }

    fn compares_references(a: Vec3, b: Vec3) -> (bool, bool) {
        let (left, right) = (&a, &b);
        (left == right, -a == *right)
    }

    fn never_names_option(x: u8) -> u8 {
        x.checked_add(200).map(|sum| sum / 2).unwrap_or(7)
    }

    fn never_names_complex(x: f32) -> f32 {
        Complex::new(x, 2.0).scale(x).norm_sqr()
    }

    fn never_names_half(bits: u16, x: f32) -> (bool, f32) {
        (half::f16::from_bits(bits).is_finite(), half::f16::from_f32(x).to_f32())
    }

    fn user_indexing(v: Vec3, axis: u8) -> Vec3 {
        let mut v = v;
        v[0] = v[axis.into()].abs();
        v[usize::from(axis)] += 1.0;
        v
    }

    fn stores_structs(p: Particle, a: Aligned) -> (Aligned, Particle) {
        let Particle { kind, cell: (n, wide, _), .. } = p;
        let Aligned(_, z) = a;
        let mut next = Particle { kind: kind.flipped(), mass: p.mass * z.im, alive: !p.alive, ..p };
        next.cell.1 = wide + u32::from(n);
        next.r#struct[usize::from(n) % 3] = kind as u16;
        next.at.y = p.at.norm();
        (Aligned(a.0 + 1, z * z), next)
    }
    over particles();

    fn enums(a: Kind, b: Kind) -> ([bool; 4], i64, f32) {
        use Kind::*;
        let charge = match (a, &b) {
            (Anti, Electron) | (Electron, Anti) => 0.0,
            (Photon, _) => 0.5,
            _ => 1.0,
        };
        ([a == b, a < b, a >= Photon, Some(a) != Some(Anti)], a as i64, charge)
    }
    over [Kind::Anti, Kind::Photon, Kind::Electron].map(|a| [Kind::Anti, Kind::Photon, Kind::Electron].map(|b| (a, b))).concat();

    fn enums_compare_as_written(a: Hand, b: Hand) -> ([bool; 5], u64) {
        ([a == b, a < b, a <= b, a > b, matches!(a, Hand::Rock)], a as u64)
    }
    over [Hand::Rock, Hand::Paper, Hand::Scissors].map(|a| [Hand::Rock, Hand::Paper, Hand::Scissors].map(|b| (a, b))).concat();

    fn constants(i: u8) -> (Particle, i64, Complex<f32>, f32) {
        let i = usize::from(i);
        let mut copy = PRIMES;
        copy[0][0] = 11;
        let sum = RAGGED[i % 2].iter().fold(i64::from(*MAYBE.1), |a, b| a ^ b) + i64::from(PRIMES[i % 2][0] * copy[0][0]);
        let weight = WEIGHTS[i % 4] + table()[i % 3] + SAMPLE.at.norm() + std::f32::consts::PI.floor();
        (SAMPLES[i % 2], sum, MAYBE.0.unwrap(), weight)
    }

    fn generics(x: i8) -> (i32, f32, Real, i64) {
        let window = Window { items: [i32::from(x), 2, 3] };
        let x = f32::from(x) / 100.0;
        let total = window.spread::<2>().total();
        let widened: Real = convert::<_, _, 1>(x);
        (total, horner(&[1.0, 2.0, 3.0], x) + horner::<1>(&[ease(x)], x), ease(widened - 1.0), convert::<u8, i64, 2>(7))
    }

    fn borrowed_constants_live_for_ever(k: u8) -> (f64, f32, f64) {
        const HALF: f64 = 0.5;
        fn weights(k: u8) -> &'static [f64] {
            match k % 4 { 0 => &[1.0 / 6.0, -(2.0 / 3.0)], 1 => &[HALF, std::f64::consts::PI], 2 => &[0.1 + 0.2; 3], _ => &const { [HALF / 3.0] } }
        }
        fn third() -> &'static f32 { &(1.0 / 3.0) }
        fn pair() -> &'static (f64, bool) { &(7.0 % 4.0, true) }
        let local = f64::from(k);
        let near = &[local, 1.0 / 3.0];
        (weights(k).iter().sum(), *third(), pair().0 + near[0] * near[1])
    }

    fn default_through_its_trait(k: u8) -> (f64, u8, Complex<f32>) {
        let zero: f64 = Default::default();
        (zero + f64::from(k), k.max(std::default::Default::default()), Default::default())
    }

    fn written_out_std_traits(k: u8) -> (u32, u32) {
        (Tally::default().clone().0, (&Tally::from(k)).clone().0)
    }

    fn trait_methods(seed: u32) -> [u32; 16] {
        let (mut generator, mut counts) = (Generator::seeded(seed), [0; 16]);
        for _ in 0..20 { counts[generator.draw() as usize] += generator.draw(); }
        counts[0] += (0..4).map(|_| generator.draw()).sum::<u32>();
        counts
    }
}

pub fn calls(suite: &mut crate::support::Suite) {
    suite.each_target("items::const_generics_and_two_lists", |_| {
        let wide: gpu_runtime::ndarray::Array1<f64> = convert::<3>::map(&[1_u8, 255][..])?;
        assert_eq!(wide.to_vec(), [4.0, 258.0]);
        assert_eq!(ease::map(&[-1.0_f64, 0.5][..])?.to_vec(), [0.0, 0.5]);
        Ok(())
    });
}
