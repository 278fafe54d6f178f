//! Mistakes give errors with the values involved, and leave the caller's arrays alone.

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array1, Array2, array};
use gpu_runtime::prelude::*;

use crate::functions::{add, mix};
use crate::support::{Outcome, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target: shapes_that_do_not_broadcast, wrong_outputs, impossible_allocations, impossible_shapes);
}

fn shapes_that_do_not_broadcast(_: Target) -> Outcome {
    let error = add::map(&Array2::<f32>::zeros((2, 3)), &Array1::zeros(4)).unwrap_err();
    assert!(matches!(error, Error::Broadcast { .. }));
    assert_mentions(
        format!("{error:?}"),
        &["add", "`left` of shape [2, 3]", "`right` of shape [4]"],
    );
    Ok(())
}

fn wrong_outputs(target: Target) -> Outcome {
    let (mut short, mut fitting, mut second) = ([9; 2], [9.0; 3], [9; 4]);
    assert_mentions(add::map_into(0..3, 1, &mut short).unwrap_err(), &["output 0", "[2]", "[3]"]);
    let error = mix::map_into(0..3, 1, &mut fitting, &mut second).unwrap_err();
    assert_mentions(error, &["output 1", "[4]", "[3]"]);
    let error = add::map_inplace(&mut short, &array![[1, 2], [3, 4]]).unwrap_err();
    assert_mentions(error, &["shape [2] in place", "broadcast to shape [2, 2]"]);

    let mut device = DeviceArray::from_host(target, &[5])?;
    assert_mentions(
        device.copy_to_host(&mut short).unwrap_err(),
        &["copy_to_host", "source has shape [1]", "destination has shape [2]"],
    );
    assert_mentions(
        device.copy_from_host(&short).unwrap_err(),
        &["copy_from_host", "source has shape [2]", "destination has shape [1]"],
    );
    assert_eq!((short, fitting, second, device.to_host()?), ([9; 2], [9.0; 3], [9; 4], array![5]));
    Ok(())
}

fn impossible_allocations(target: Target) -> Outcome {
    let column = Array2::<f64>::zeros((1_000_000, 1));
    let on_device = DeviceArray::from_host(target, &column)?;
    for error in [
        add::map(&column, column.t()).unwrap_err(),
        add::map(&on_device, on_device.t()).unwrap_err(),
    ] {
        assert!(matches!(error, Error::OutOfMemory { .. }));
        assert_mentions(error, &["8000000000000 bytes"]);
    }
    let error = DeviceArray1::<f64>::zeros(target, 1 << 62).unwrap_err();
    assert_mentions(error, &["36893488147419103232 bytes"]);
    assert_eq!(add::map(&[1.0], 2.0_f64)?, array![3.0]);
    Ok(())
}

fn impossible_shapes(target: Target) -> Outcome {
    let one = array![[1]];
    let column = one.broadcast((1 << 40, 1)).unwrap();
    assert_mentions(add::map(column, column.t()).unwrap_err(), &["[1099511627776, 1099511627776]"]);
    let error = DeviceArray3::<u8>::zeros(target, (0, usize::MAX, 2)).unwrap_err();
    assert!(matches!(error, Error::TooLarge { .. }));
    assert_mentions(error, &["is empty", "other lengths"]);
    assert!(matches!(DeviceArray::from_host(target, 0..=u64::MAX), Err(Error::TooLarge { .. })));
    Ok(())
}
