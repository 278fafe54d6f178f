//! Faults in calls on host arrays.

use gpu_runtime::ndarray::{Array1, array};
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Fault, FaultKind};

use crate::functions::{DIVIDE_LINE, divide, mandel};
use crate::support::{Outcome, Suite, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target: a_fault_names_its_line, a_zero_width, the_lowest_of_many);
}

#[track_caller]
pub fn fault_of<T>(outcome: Result<T, Error>) -> Fault {
    match outcome {
        Err(Error::Fault(fault)) => fault,
        Err(other) => panic!("not a fault: {other}"),
        Ok(_) => panic!("no fault"),
    }
}

fn a_fault_names_its_line(_: Target) -> Outcome {
    let fault = fault_of(divide::map(12, &[3, 0, 4]));
    assert_eq!(
        (fault.kind(), fault.line(), fault.element()),
        (FaultKind::DivisionByZero, DIVIDE_LINE, Some(1))
    );
    assert!(fault.file().ends_with("functions.rs"));
    assert_eq!(fault, fault_of(divide::on(Target::Cpu).map(12, &[3, 0, 4])));
    assert_eq!(divide::map(12, &[3, 4])?, array![4, 3]);
    Ok(())
}

fn a_zero_width(_: Target) -> Outcome {
    let fault = fault_of(mandel::map(0..100_000, -2.0, 1.0, -1.0, 1.0, 0, 10, 255));
    assert_eq!((fault.kind(), fault.element()), (FaultKind::DivisionByZero, Some(0)));
    Ok(())
}

fn the_lowest_of_many(_: Target) -> Outcome {
    let divisors = Array1::from_shape_fn(2_000_000, |i| i32::from(i < 777_777));
    assert_eq!(fault_of(divide::map(1, &divisors)).element(), Some(777_777));
    let columns = divisors.into_shape_with_order((2000, 1000))?;
    assert_eq!(fault_of(divide::map(1, columns.t())).element(), Some(778));
    Ok(())
}
