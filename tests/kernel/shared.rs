//! Shared memory and barriers.

use gpu_runtime::prelude::*;

use crate::support::{Outcome, Suite, assert_mentions, cases};
use crate::{compile, correct};

pub fn register(suite: &mut Suite) {
    correct!(suite: starts_as_zeros, slices_are_sized_at_launch, a_helper_keeps_its_variable, past_48_kib);
    cases!(suite.each_target: a_partial_barrier_never_hangs, a_fault_releases_the_block, lengths_must_be_given);
    cases!(suite.gpu: too_much_names_the_limit);
    compile!(suite: tally, reverse, rotate_twice, lonely, fails_midway);
}

#[kernel(block = 40)]
fn tally(out: &mut [(u8, u64, f32)]) {
    let mut small: u8 = shared();
    let mut total = shared::<u64>();
    let mut pair = shared::<(bool, Complex<f32>)>();
    atomic_add(&mut total, global_idx().x as u64);
    if thread_idx().x == 39 {
        small += 3;
        pair.1.im -= 1.5;
    }
    sync_threads();
    if thread_idx().x == 0 {
        out[block_idx().x] = (small, total, pair.1.norm());
    }
}

fn starts_as_zeros(_: Target) -> Outcome {
    let mut out = vec![(0, 0, 0.0); 300];
    tally::grid(300).launch(&mut out)?;
    assert_eq!(out, (0..300).map(|block| (3, 1600 * block + 780, 1.5)).collect::<Vec<_>>());
    Ok(())
}

#[kernel]
fn reverse(x: &mut [f64]) {
    let marks = shared_slice::<u8>();
    let mut lengths = shared::<[usize; 2]>();
    let values: &mut [f64] = shared_slice();
    for i in (thread_idx().x..x.len()).step_by(block_dim().x) {
        values[i] += x[i];
        lengths = if i == 0 { [marks.len(), values.len()] } else { continue };
        marks.fill(1);
    }
    sync_threads();
    for i in (thread_idx().x..x.len()).step_by(block_dim().x) {
        x[i] = values[lengths[1] - 1 - i] + f64::from(marks[lengths[0] - 1]);
    }
}

fn reversed(len: usize, marks: usize) -> Outcome {
    let mut x: Vec<_> = (0..len).map(|it| it as f64).collect();
    reverse::grid(1).block(64).shared_len([marks, len]).launch(&mut x)?;
    assert_eq!(x, (1..=len).rev().map(|it| it as f64).collect::<Vec<_>>());
    Ok(())
}

fn slices_are_sized_at_launch(_: Target) -> Outcome {
    [(1, 1), (100, 3), (257, 17)].into_iter().try_for_each(|(len, marks)| reversed(len, marks))
}

/// Every supported GPU allows 64 KiB.
fn past_48_kib(_: Target) -> Outcome {
    reversed(8000, 5)
}

fn too_much_names_the_limit() -> Outcome {
    for len in [1 << 20, 1 << 32, usize::MAX] {
        let launched = reverse::on(Target::Gpu).grid(1).shared_len(len).launch(&mut vec![0.0]);
        assert_mentions(
            launched.unwrap_err(),
            &["reverse", "bytes of shared memory", "the limit is"],
        );
    }
    Target::Gpu.scope(|| reversed(3, 1))
}

fn lengths_must_be_given(_: Target) -> Outcome {
    let mut x = vec![0.0];
    assert_mentions(
        reverse::launch(&mut x).unwrap_err(),
        &["give its length with `shared_len(n)`"],
    );
    assert_mentions(
        reverse::shared_len([1, 2, 3]).launch(&mut x).unwrap_err(),
        &["[1, 2, 3]", "is 2"],
    );
    assert_mentions(reverse::shared_len(usize::MAX).launch(&mut x).unwrap_err(), &["bytes"]);
    Ok(())
}

/// Gives each thread its neighbour's value, and says how often it has been called.
#[device(sync)]
fn rotate<const N: usize>(value: &mut i32) -> i32 {
    let mut ring = shared::<[i32; N]>();
    let mut calls = shared::<i32>();
    ring[thread_idx().x] = *value;
    if thread_idx().x == 0 {
        calls += 1;
    }
    sync_threads();
    *value = ring[(thread_idx().x + 1) % block_dim().x];
    let count = calls;
    sync_threads();
    count
}

#[kernel(block = 4)]
fn rotate_twice(x: &mut [i32]) {
    let mut own = x[global_idx().x];
    let calls = [rotate::<4>(&mut own), rotate::<8>(&mut own), rotate::<4>(&mut own)];
    x[global_idx().x] = own;
    rotate::<4>(&mut x[global_idx().x]);
    x[global_idx().x] += 1000 * calls[0] + 100 * calls[1] + 10 * calls[2];
}

fn a_helper_keeps_its_variable(_: Target) -> Outcome {
    let mut x = vec![0, 1, 2, 3, 4, 5, 6, 7];
    rotate_twice::launch(&mut x)?;
    assert_eq!(x, (1120..1128).collect::<Vec<_>>());
    Ok(())
}

pub const LONELY_LINE: u32 = line!() + 4;
#[kernel(block = 96)]
pub fn lonely(out: &mut [u32]) {
    if thread_idx().x == 0 {
        sync_threads();
    }
    out[global_idx().x] = 1;
}

fn a_partial_barrier_never_hangs(_: Target) -> Outcome {
    let mut out = vec![0; 192];
    lonely::launch(&mut out)?;
    assert_eq!(out, [1; 192]);
    Ok(())
}

#[kernel(block = 128)]
fn fails_midway(divisors: &[u32], out: &mut [u32]) {
    let mut own = 1000;
    for _ in 0..3 {
        sync_threads();
        own = shuffle_xor(own, 1) / divisors[global_idx().x];
    }
    out[global_idx().x] = own;
}

fn a_fault_releases_the_block(_: Target) -> Outcome {
    let (mut divisors, mut out) = (vec![2; 256], vec![0; 256]);
    divisors[133] = 0;
    assert_mentions(fails_midway::launch(&divisors, &mut out).unwrap_err(), &["divide by zero"]);
    divisors[133] = 2;
    fails_midway::launch(&divisors, &mut out)?;
    assert_eq!(out, [125; 256]);
    Ok(())
}
