//! What the cases share.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Fault};

#[vectorize]
pub fn add(left: u32, right: u32) -> u32 {
    left.wrapping_add(right)
}

#[vectorize]
pub fn divide(left: u32, right: u32) -> u32 {
    left / right
}

#[guvectorize("(n)->()")]
pub fn row_sum(row: ArrayView1<u32>) -> u32 {
    let mut sum = 0;
    for i in prange(0..n) {
        sum += row[i];
    }
    sum
}

#[kernel]
pub fn scatter(places: &[u32], values: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    if i < places.len() {
        out[places[i] as usize] = values[i];
    }
}

/// Takes as long as `rounds` says.
#[vectorize]
pub fn churn(x: u32, rounds: u32) -> u32 {
    let mut state = x;
    for _ in 0..rounds {
        state = (state ^ (state >> 7)).wrapping_mul(747_796_405).wrapping_add(1);
    }
    state
}

/// Enough rounds of `churn` for whatever is queued meanwhile on a GPU to overtake it.
pub fn slow(target: Target) -> u32 {
    if target == Target::Gpu { 1 << 20 } else { 100 }
}

#[track_caller]
pub fn fault_of<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Fault {
    match outcome {
        Err(Error::Fault(fault)) => fault,
        other => panic!("expected a fault, found {other:?}"),
    }
}

/// Prints the runtime's log to standard output.
pub fn show_log() {
    struct Printer;
    impl log::Log for Printer {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }

        fn log(&self, record: &log::Record) {
            println!("{}", record.args());
        }

        fn flush(&self) {}
    }
    log::set_logger(&Printer).expect("the only logger");
    log::set_max_level(log::LevelFilter::Trace);
}
