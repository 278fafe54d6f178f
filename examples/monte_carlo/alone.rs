//! A cluster of this process alone. `mpi.rs` takes its place under the `mpi` feature.

use std::error::Error;
use std::ops::Range;
use std::process::ExitCode;

use gpu_runtime::Target;

pub struct Cluster;

impl Cluster {
    pub fn join() -> Self {
        Self
    }

    pub fn own(&self, target: Target) -> Target {
        target
    }

    pub fn share(&self, count: u64) -> Range<u64> {
        0..count
    }

    pub fn gather(&self, own: Vec<f64>) -> Vec<f64> {
        own
    }

    pub fn say(&self, line: String) {
        println!("{line}");
    }

    pub fn fail(&self, error: &dyn Error) -> ExitCode {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    }
}
