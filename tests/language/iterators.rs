//! Closures, iterator chains, slices and views.

#![allow(clippy::all, reason = "odd on purpose")]

use gpu_runtime::prelude::*;

use crate::compare::{subjects, with_ops};

/// Tells the items apart, and their order.
#[device]
fn mix(hash: u64, item: i64) -> u64 {
    hash.wrapping_mul(1_000_003).wrapping_add(item as u64 ^ 0x55)
}

#[device]
fn dot(a: &[f32], b: ArrayView1<f32>) -> f32 {
    a.iter().zip(b).map(|(x, y)| x * y).sum()
}

#[device]
fn largest<'a>(rows: &'a [[i8; 2]], fallback: &'a i8) -> &'a i8 {
    rows.iter().map(|row| &row[1]).max().unwrap_or(fallback)
}

#[device]
fn transpose_into(from: ArrayView2<i32>, mut to: ArrayViewMut2<i32>) {
    let (rows, columns) = to.dim();
    for i in 0..rows {
        for j in 0..columns {
            to[[i, j]] += from.t()[(i, j)];
        }
    }
}

fn small(ops: u8) -> Vec<(u8, usize, usize)> {
    (0..ops).flat_map(|op| (0..9).flat_map(move |n| (0..9).map(move |k| (op, n, k)))).collect()
}

subjects! {
    fn adaptors(op: u8, n: usize, k: usize) -> u64 {
        let data = [3_i64, -1, 4, 1, -5, 9, 2, 6];
        let pair = |hash, (i, x): (usize, i64)| mix(mix(hash, i as i64), x);
        let items = data[..n].iter().copied();
        match op {
            0 => items.rev().fold(0, mix),
            1 => items.step_by(k).fold(0, mix),
            2 => items.step_by(k + 1).rev().fold(0, mix),
            3 => items.rev().step_by(k + 1).skip(1).rev().fold(0, mix),
            4 => items.skip(k).rev().fold(0, mix),
            5 => items.take(k).rev().fold(0, mix),
            6 => items.enumerate().skip(k).rev().fold(0, pair),
            7 => items.skip(k).enumerate().step_by(2).fold(0, pair),
            8 => (k..7).zip(items).rev().fold(0, pair),
            9 => (k..).zip(items.filter(|x| *x > 0)).fold(0, pair),
            10 => items.filter(|&x| x % 2 != 0).rev().skip(k / 4).fold(0, mix),
            11 => items.take_while(|x| *x < k as i64).map(|x| x * x).fold(0, mix),
            12 => items.map(i64::abs).rev().enumerate().rev().take(k).fold(0, pair),
            13 => data.windows(k).map(|w| w[0] * w[w.len() - 1]).take(n).fold(0, mix),
            14 => data[..n].chunks_exact(k).rev().map(|c| c.iter().sum()).fold(0, mix),
            15 => (k as i64 - 4..=n as i64).step_by(2).fold(0, mix),
            16 => (k as i64..=n as i64).rev().step_by(3).fold(0, mix),
            17 => data.into_iter().skip(n).step_by(k + 1).take(3).fold(0, mix),
            _ => (0..n).map(|i| data[i + k]).zip(0..3).fold(0, |hash, (x, i)| mix(hash, x + i)),
        }
    }
    over small(19);

    fn consumers(op: u8, n: usize, k: usize) -> i64 {
        let data = [3_i64, -1, 4, 1, -5, 9, 2, 6];
        let (part, limit, mut seen) = (&data[..n], k as i64, 0);
        match op {
            0 => part.iter().filter(|&&x| x > limit).count() as i64,
            1 => part.iter().any(|&x| { seen += 10; x > limit }) as i64 + seen,
            2 => part.iter().all(|x| { seen += 10; *x < limit }) as i64 + seen,
            3 => part.iter().position(|&x| x == limit).map_or(-1, |i| i as i64),
            4 => *part.iter().find(|x| **x > limit).unwrap_or(&-1),
            5 => part.iter().cloned().min().unwrap() * part.iter().max().unwrap(),
            6 => part.iter().copied().reduce(i64::wrapping_sub).unwrap_or(0) + (0..limit).last().unwrap_or(-1),
            7 => { part.iter().for_each(|x| seen = seen * 3 + x); seen }
            8 => part.iter().product::<i64>() + (1..=limit).sum::<i64>(),
            9 => {
                let mut rest = 0..n as i64;
                let (first, later) = (rest.next(), rest.nth(k));
                first.unwrap_or(-1) + 10 * later.unwrap_or(-1) + 100 * rest.sum::<i64>()
            }
            10 => {
                let mut rest = 1..=n as i64;
                rest.any(|x| x == limit) as i64 + 2 * rest.contains(&(n as i64)) as i64 + 4 * rest.sum::<i64>()
            }
            _ => {
                let mut rest = part.iter().map(|x| { seen += 1; x * 2 }).skip(k);
                let first = rest.next().unwrap_or(0);
                first + rest.step_by(2).sum::<i64>() * 10 + seen * 1000
            }
        }
    }
    over small(12);

    fn ranges_at_the_ends(op: u8, a: i8, b: i8) -> u64 {
        let mut hash = 0;
        match op {
            0 => for i in a..=b { hash = mix(hash, i.into()) },
            1 => for i in (a..b).rev() { hash = mix(hash, i.into()) },
            2 => for i in (a..=b).step_by(100) { hash = mix(hash, i.into()) },
            3 => for i in (a as u8..=b as u8).rev().skip(200) { hash = mix(hash, i.into()) },
            4 => for i in (i64::MIN..=i64::MAX - i64::from(a as u8)).step_by(usize::MAX / 3) { hash = mix(hash, i) },
            5 => for i in (a..b).step_by(b as u8 as usize) { hash = mix(hash, i.into()) },
            6 => for i in (a..b).step_by(7).skip(1).rev().step_by(2) { hash = mix(hash, i.into()) },
            7 => for i in (i64::MIN..i64::MAX - i64::from(a as u8)).step_by(usize::MAX / 3) { hash = mix(hash, i) },
            8 => for (n, i) in (a as u8..b as u8).step_by(300 >> (b & 7)).enumerate().rev() { hash = mix(hash, n as i64 * i64::from(i)) },
            _ => for i in a.. { if i >= b { break; } hash = mix(hash, i.into()) },
        }
        hash
    }
    over with_ops(10);

    fn writes_through_iterators(a: [i8; 4]) -> [i32; 4] {
        let mut b = a.map(i32::from);
        for (i, x) in b.iter_mut().enumerate().skip(1) { *x += i as i32; }
        for x in &mut b { *x *= 2; }
        for (to, from) in b[2..].iter_mut().zip(&a) { *to -= i32::from(*from); }
        b.chunks_exact_mut(2).for_each(|pair| pair.swap(0, 1));
        b
    }

    fn slices(op: u8, n: usize, k: usize) -> [i32; 6] {
        let mut a: [i32; 6] = std::array::from_fn(|i| i as i32 + 1);
        match op {
            0 => a[n..k].fill(0),
            1 => a[n..=k].reverse(),
            2 => a[..n].copy_from_slice(&[7, 8, 9, 10][k..]),
            3 => a[..=n].swap(0, k),
            4 => {
                let (left, right) = a.split_at_mut(n);
                right[k] += left.len() as i32 + left.last().copied().unwrap_or(50);
            }
            5 => if let Some(x) = a.as_mut_slice().get_mut(n + k) { *x = 0 },
            6 => a[0] = a[n..].contains(&(k as i32)) as i32 + 2 * a[n..].is_empty() as i32 + 4 * a[k..].first().unwrap_or(&0),
            _ => a[0] = (a[n / 2..] < a[k / 2..]) as i32 + 2 * (a[..n / 2] == [1, 2]) as i32 + 4 * (a.clone() >= [1, 2, n as i32, 0, 0, 0]) as i32,
        }
        a
    }
    over small(8);

    fn views(op: u8, n: usize, k: usize) -> [[i32; 2]; 3] {
        let (from, mut to) = ([[1, 2, 3], [4, 5, 6]], [[10; 2]; 3]);
        let (source, mut target) = (ArrayView2::from(&from), ArrayViewMut2::from(&mut to));
        match op {
            0 => transpose_into(source, target),
            1 => target[[n, k]] = source.row(k)[n],
            2 => target.column_mut(k).fill(source.column(n).iter().sum()),
            3 => for (x, y) in target.row_mut(n).iter_mut().zip(source.row(k).iter().rev()) { *x = *y },
            _ => target.view_mut().fill((source.len() * 100 + source.nrows() * 10 + source.view().ncols() + source.row(0).dim()) as i32),
        }
        to
    }
    over small(5);

    fn helpers_take_slices(a: [f32; 3], rows: [[i8; 2]; 2]) -> (f32, i8) {
        (dot(&a, ArrayView1::from(&[0.5, 2.0, -1.0])), *largest(&rows, &0))
    }

    fn closures(x: i8) -> [i32; 6] {
        let (mut total, mut base) = (0, i32::from(x));
        let mut add = |step: i32| { if step < 0 { return false; } total += step; true };
        let added = add(base) as i32 + add(2) as i32;
        let mut counter = move || { base += 1; base };
        base = 1000;
        let sign = |x: i32| -> i32 { match x { 0 => 0, 1.. => 1, _ => -1 } };
        let scaled = |factor| [1, 2].map(|x| x * factor * sign(base));
        [total, added, counter() - counter() * 2, base, scaled(3)[1], (|(a, b)| a - b)((base, 1))]
    }

    fn closures_lent_and_assigned(x: i8) -> [i32; 6] {
        let times = |i: i32| i32::from(x) * i;
        let mut calls = 0;
        let is_large = |it: &i32| times(*it) > 100;
        let mut count = |i: i32| { calls += i; calls };
        let mut items = (0..4).map(times);
        if x > 0 { items = (1..3).map(times); }
        let counted = (0..3).map(&mut count).sum::<i32>() + count(1);
        [(0..4).map(&times).sum(), [1, 2].map(&times)[1], Some(3).map(&times).unwrap(), (0..9).filter(&is_large).count() as i32, counted, items.sum()]
    }

    fn empty_arrays(x: f32) -> (f32, usize, bool) {
        let none = [x; 0];
        (none.iter().fold(1.0, |a, b| a + b), none.len(), none.first().is_none())
    }
}
