//! Runs a property for many seeds.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gpu_runtime::Target;
use rayon::prelude::*;

use crate::support::{Outcome, Random};

/// Most seeds cost a GPU a compile, so it gets fewer, and they run side by side.
pub fn for_seeds(target: Target, check: impl Fn(&mut Random) -> Outcome + Sync) -> Outcome {
    let seeds = if target == Target::Gpu || cfg!(debug_assertions) { 60 } else { 1000 };
    Ok((0..seeds).into_par_iter().try_for_each(|seed| {
        let run = AssertUnwindSafe(|| target.scope(|| check(&mut Random::new(seed))));
        let outcome = catch_unwind(run).unwrap_or(Err("an assertion failed".into()));
        outcome.map_err(|error| format!("seed {seed}: {error}"))
    })?)
}
