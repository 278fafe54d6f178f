//! A call on `Parallel` that starts alone and may take on threads part of the way.

use gpu_runtime::Error;
use gpu_runtime::ndarray::Array1;
use gpu_runtime::prelude::*;
use rayon::ThreadPoolBuilder;

use crate::support::{Outcome, Suite, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.once: each_element_is_evaluated_once, the_lowest_element_faults);
}

#[vectorize]
fn stir(mut state: u32, index: u32, rounds: u32, divisor: u32) -> u32 {
    for _ in 0..rounds {
        state = state.wrapping_mul(1_664_525).wrapping_add(index) ^ (state >> 7);
    }
    (state ^ index) / divisor
}

/// Calls `check` with rounds that make none, the last or all of the elements slow.
fn for_each_load(check: impl Fn(Array1<u32>) -> Result<(), Error> + Sync) -> Outcome {
    let pool = ThreadPoolBuilder::new().num_threads(5).build()?;
    for len in [1000, 2049, 7001] {
        for first_slow in [len, len / 3, 0] {
            let rounds = Array1::from_shape_fn(len, |it| if it < first_slow { 1 } else { 100 });
            pool.install(|| Target::Parallel.scope(|| check(rounds)))?;
        }
    }
    Ok(())
}

fn each_element_is_evaluated_once() -> Outcome {
    for_each_load(|rounds| {
        let len = rounds.len() as u32;
        let mut states = Array1::from_elem(2 * rounds.len(), 9);
        stir::map_inplace(states.slice_mut(s![..;2]), 0..len, &rounds, 3)?;
        let pair = |(index, &rounds)| [stir(9, index, rounds, 3), 9];
        assert!(states == Array1::from_iter((0..len).zip(&rounds).flat_map(pair)));
        Ok(())
    })
}

fn the_lowest_element_faults() -> Outcome {
    for_each_load(|rounds| {
        for lowest in [5, 200, rounds.len() - 1] {
            let divisors = Array1::from_shape_fn(rounds.len(), |it| u32::from(it < lowest));
            let call = stir::map(9, 1, &rounds, &divisors);
            assert!(matches!(&call, Err(Error::Fault(it)) if it.element() == Some(lowest)));
        }
        Ok(())
    })
}
