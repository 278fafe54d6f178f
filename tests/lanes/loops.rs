//! Loops that pause, and loops that must not.

#![allow(clippy::all, reason = "odd on purpose")]

use gpu_runtime::prelude::*;

use crate::compare::subjects;

fn numbers() -> impl Iterator<Item = (u32,)> {
    (0..333).map(|n| (n * 37 % 301,))
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
enum Heading {
    Up,
    Down = 7,
}

#[derive(DeviceType)]
struct Walker {
    heading: Heading,
    seen: [u8; 3],
    height: f64,
}

#[device]
impl Walker {
    fn advance(&mut self, n: u32) -> bool {
        self.heading =
            if self.heading == Heading::Up && n % 3 == 0 { Heading::Down } else { Heading::Up };
        self.seen[n as usize % 3] ^= n as u8;
        self.height += if self.heading == Heading::Up { 0.75 } else { -0.5 };
        self.height < 20.0
    }

    fn climb(&mut self, rounds: u32) {
        for round in 0..rounds {
            self.advance(round);
        }
    }
}

#[device]
fn halvings(mut n: u32) -> u32 {
    if n % 5 == 0 {
        return 100;
    }
    let mut count = 0;
    while n > 1 {
        (n, count) = (if n % 2 == 0 { n / 2 } else { n + 1 }, count + 1);
    }
    count
}

subjects! {
    fn closures_with_state(n: u32) -> [f64; 3] {
        let (mut discount, mut step) = (1.0, 0.5);
        let next = |_| { discount /= 1.05; discount };
        let add = move |sum: f64, i: u32| { step += f64::from(i); sum + step };
        match n % 3 {
            0 => [(0..n).map(next).sum(), 0.0, 0.0],
            1 => [0.0, (0..n).fold(0.0, add), 0.0],
            _ => [0.0, 0.0, (0..n).map({ let mut seen = 0.0; move |_| { seen += 1.0; seen } }).sum()],
        }
    }
    over numbers();

    fn rounds_beyond_counting(n: u32) -> u32 {
        let mut hash = n;
        for round in 0..n % 7 * 2000 { hash = hash.wrapping_mul(31) ^ round; }
        hash
    }
    over numbers().take(70);

    fn every_kind_of_variable(n: u32) -> (f64, [u8; 3], Heading, i16, Complex<f32>, bool) {
        let mut walker = Walker { heading: Heading::Up, seen: [0; 3], height: 0.0 };
        let (mut best, mut z, mut pair) = (None, Complex::new(0.5, -0.25), (false, -3_i16));
        let c = Complex::new(n as f32 / 4000.0, 0.1);
        for round in 0..n {
            if round % 4 == 1 {
                continue;
            }
            best = if round % 7 == 6 { None } else { Some(best.unwrap_or(pair.1).wrapping_mul(3)) };
            (z, pair) = (z * z + c, (!pair.0, pair.1 - 1));
            if !walker.advance(round + n) {
                break;
            }
        }
        (walker.height, walker.seen, walker.heading, best.unwrap_or(9), z, pair.0)
    }
    over numbers();

    fn every_kind_of_range(n: u32) -> u32 {
        let mut sum = 1_u32;
        match n % 6 {
            0 => for i in n as u8..=255 { sum = sum.wrapping_mul(3) ^ u32::from(i) },
            1 => for (k, i) in (0..n).rev().step_by(3).enumerate().take(40) { sum ^= i * k as u32 },
            2 => for i in n.. { sum += i; if sum > 5000 { break } },
            _ => {}
        }
        sum
    }
    over numbers();

    fn folds(n: u32) -> (f32, u64, u32, u32) {
        let x = n as f32 / 7.0;
        let (mut seen, mut total) = (0, 0);
        let series = if n % 2 == 0 { (1..=n % 40).map(|k| x % k as f32).sum() } else { 0.5 };
        if n % 4 == 1 {
            for i in (0..n).map(|i| { seen += 1; i }) { total ^= i; }
        }
        let sum: u32 = (0..n).map(|i| { seen += i % 2; seen }).sum();
        (series, (0..50).rev().fold(1, |hash: u64, i| hash.rotate_left(n) ^ i), sum, total)
    }
    over numbers();

    fn fixed_loops(n: u32) -> f32 {
        let mut x = n as f32 / 400.0;
        for _ in 0..3 { x = x * 0.5 + 0.1; }
        for _ in 0..40 { x = 3.7 * x * (1.0 - x); }
        x
    }
    over numbers();

    fn loops_in_helpers(n: u32) -> u32 {
        let first = halvings(n);
        let mut total = first * 1000 + halvings(first + n);
        for k in 0..n % 4 { total += halvings(k + n); }
        total
    }
    over numbers();

    fn a_helper_inside_the_loop(n: u32) -> u32 {
        let mut m = n;
        let found = loop {
            if halvings(m) % 6 == 0 { break m; }
            m += 1;
        };
        found * 2 + n
    }
    over numbers();

    fn writes_through_references(n: u32) -> (f64, u32, u32) {
        let mut walker = Walker { heading: Heading::Up, seen: [0; 3], height: 0.0 };
        let (mut count, mut other) = (0, 0);
        match n % 3 {
            0 => walker.climb(n),
            1 => if let Some((counter, step)) = Some((&mut count, 3)) {
                for _ in 0..n { *counter += step; }
            },
            _ => {
                let mut bump = || other += 2;
                for _ in 0..n { bump(); }
            }
        }
        (walker.height, count, other)
    }
    over numbers();

    fn borrows_across_rounds(n: u32) -> u32 {
        let mut pair = (n + 1, 0);
        let step = &pair.0;
        while pair.1 < 900 { pair.1 += *step; }
        let mut table = [3, 1, 4];
        table[0] = n;
        let mut last = table.first();
        for i in 0..n as usize % 5 { last = table.get(i); }
        pair.1 + last.copied().unwrap_or(0)
    }
    over numbers();

    fn too_many_variables(n: u32) -> u32 {
        let mut counts = [0_u32; 40];
        for i in 0..n { counts[(i * i % 40) as usize] += i; }
        counts[4] ^ counts[9]
    }
    over numbers();

    fn as_many_variables_as_fit(n: u32) -> u32 {
        let mut counts = [n; 14];
        for i in 0..n % 23 { counts[(i % 14) as usize] ^= i; counts[13] = counts[13].rotate_left(1); }
        counts[4] ^ counts[13]
    }
    over numbers();

    fn euclid(a: u32, b: i32) -> (u32, i32, i16, u8) {
        let (mut x, mut y) = (a, b as u32);
        while y != 0 { (x, y) = (y, x % y); }
        (a / x.max(1), (a as i32) % b, (a as i16) / (b as i16 | 1), (b as u8) % (a as u8 | 2))
    }

    fn quotients_beside_whole_numbers(n: u32) -> [u32; 4] {
        let divisor = n.wrapping_mul(0x9e37_79b9) >> (n % 32) | 1;
        let multiple = u32::MAX - u32::MAX % divisor;
        [multiple / divisor, (multiple - 1) / divisor, multiple % divisor, (multiple - 1) % divisor]
    }
    over numbers();

    fn stragglers(n: u32) -> u32 {
        let mut hash = n;
        for i in 0..if n % 50 == 3 { 2000 } else { n % 4 } { hash = hash.rotate_left(5) ^ i; }
        hash
    }
    over numbers();

    fn faults_before_in_and_after(n: u32) -> u32 {
        let mut sum = 100 / (n % 97);
        for i in 0..n % 16 { sum += 1000 / (n + i).abs_diff(200); }
        sum / (n % 89).abs_diff(5)
    }
    over numbers();
}
