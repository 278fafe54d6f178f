//! What the lanes of a warp, and the threads of a block, compute together.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, FaultKind};

use crate::support::{Outcome, Random, Suite, cases};
use crate::{compile, correct, on_cpu};

pub fn register(suite: &mut Suite) {
    correct!(suite: shuffles, votes, returned_lanes_take_no_part, through_shared_memory, block_reductions);
    cases!(suite.each_target: divergence_is_a_fault);
    compile!(suite: pass_around, poll, survivors, neighbours, summarise, disagree);
}

#[kernel]
fn pass_around(distance: usize, out: &mut [(u8, i64, f32, Complex<f64>)]) {
    let i = thread_idx().x + block_dim().x * thread_idx().y;
    out[i] = (
        shuffle(i as u8, distance),
        shuffle_up(-(i as i64) << 33, distance),
        shuffle_down(i as f32, distance),
        shuffle_xor(Complex::new(i as f64, 0.1), distance),
    );
}

/// The block ends with a warp of 8 lanes.
fn shuffles(_: Target) -> Outcome {
    for distance in [0, 1, 5, 8, 31, 32, 37, usize::MAX] {
        let mut out = vec![Default::default(); 72];
        pass_around::grid(1).block([9, 8]).launch(distance, &mut out)?;
        for (i, &found) in out.iter().enumerate() {
            let (lane, first) = (i % 32, i / 32 * 32);
            let of = |lane: Option<usize>| {
                lane.filter(|&it| it < 32 && first + it < 72).map_or(i, |it| first + it)
            };
            let [a, b, c, d] = [
                Some(distance % 32),
                lane.checked_sub(distance),
                lane.checked_add(distance),
                Some(lane ^ distance),
            ]
            .map(of);
            assert_eq!(
                found,
                (a as u8, -(b as i64) << 33, c as f32, Complex::new(d as f64, 0.1)),
                "{i} {distance}"
            );
        }
    }
    Ok(())
}

#[kernel]
fn poll(flags: &[bool], out: &mut [(u32, bool, bool)]) {
    let holds = flags[global_idx().x];
    out[global_idx().x] = (ballot(holds), vote_any(holds), vote_all(holds));
}

fn votes(_: Target) -> Outcome {
    let flags: Vec<_> = (0..100).map(|i| [i % 3 == 0, false, true, true][i / 32]).collect();
    let mut out = vec![(0, false, false); 100];
    poll::block(100).launch(&flags, &mut out)?;
    let of_warp =
        [(0x4924_9249, true, false), (0, false, false), (u32::MAX, true, true), (15, true, true)];
    assert_eq!(out, (0..100).map(|i| of_warp[i / 32]).collect::<Vec<_>>());
    Ok(())
}

#[kernel(block = 32)]
fn survivors(out: &mut [(u32, usize)]) {
    let lane = lane_idx();
    if lane % 4 == 1 {
        return;
    }
    let above = shuffle_down(if lane < 16 { lane } else { lane + 100 }, 1);
    out[lane] = (ballot(true), above);
}

fn returned_lanes_take_no_part(_: Target) -> Outcome {
    let mut out = vec![(0, 0); 32];
    survivors::launch(&mut out)?;
    let offer = |lane| if lane < 16 { lane } else { lane + 100 };
    let expected = |lane: usize| match lane % 4 {
        1 => (0, 0),
        rest => (0xdddd_dddd, offer(if rest == 0 || lane == 31 { lane } else { lane + 1 })),
    };
    assert_eq!(out, (0..32).map(expected).collect::<Vec<_>>());
    Ok(())
}

#[kernel(block = 64)]
pub fn neighbours(reach: usize, out: &mut [usize]) {
    let mut squares = shared::<[usize; 64]>();
    let t = thread_idx().x;
    squares[t] = t * t;
    sync_warp();
    out[t] = squares[t ^ reach];
}

fn through_shared_memory(_: Target) -> Outcome {
    let mut out = vec![0; 64];
    neighbours::launch(31, &mut out)?;
    assert_eq!(out, (0..64).map(|t| (t ^ 31) * (t ^ 31)).collect::<Vec<_>>());
    Ok(())
}

#[kernel]
fn summarise(x: &[f32], out: &mut [(f32, f32, f32, u8, i64)]) {
    let (i, value) = (global_idx().x, x[global_idx().x]);
    let number = if value.is_nan() { 0.0 } else { value };
    out[i] = (
        block_sum(number),
        block_min(value),
        block_max(value),
        block_sum(3_u8),
        block_min(-(i as i64)),
    );
}

fn block_reductions(_: Target) -> Outcome {
    let mut random = Random::new(7);
    for threads in [2, 31, 32, 33, 100, 1024] {
        let mut x: Vec<_> = (0..2 * threads).map(|_| random.between(-1.0, 1.0) as f32).collect();
        x[0] = f32::NAN;
        let (mut out, mut on_one_core) =
            (vec![Default::default(); x.len()], vec![Default::default(); x.len()]);
        summarise::block(threads).launch(&x, &mut out)?;
        on_cpu(|| summarise::block(threads).launch(&x, &mut on_one_core))?;
        assert_eq!(out, on_one_core);
        for (block, (x, out)) in x.chunks(threads).zip(out.chunks(threads)).enumerate() {
            let numbers = || x.iter().copied().filter(|it| !it.is_nan());
            assert!((f64::from(out[0].0) - numbers().map(f64::from).sum::<f64>()).abs() < 1e-4);
            let (least, most) = (numbers().fold(1.0, f32::min), numbers().fold(-1.0, f32::max));
            let expected =
                (out[0].0, least, most, (3 * threads) as u8, 1 - ((block + 1) * threads) as i64);
            assert_eq!(out, vec![expected; threads]);
        }
    }
    Ok(())
}

#[kernel(block = 64)]
fn disagree(how: u8, out: &mut [u32]) {
    let t = thread_idx().x;
    out[t] = match (how, t < 40) {
        (0 | 1, true) => shuffle(1, 0),
        (0, false) => ballot(true),
        (4, true) => shuffle(1.0_f32, 0) as u32,
        (4, false) => shuffle(2, 0),
        (5, _) if t < 32 => block_max(1),
        (5, _) => block_min(1),
        (1 | 2, false) => {
            sync_threads();
            0
        }
        (_, true) => block_sum(1),
        (_, false) => return,
    };
}

fn divergence_is_a_fault(target: Target) -> Outcome {
    for how in 0..6 {
        let error = disagree::launch(how, &mut vec![0; 64]).unwrap_err();
        assert!(
            matches!(&error, Error::Fault(fault) if fault.kind() == FaultKind::Divergence),
            "{how}: {error}"
        );
    }
    votes(target)
}
