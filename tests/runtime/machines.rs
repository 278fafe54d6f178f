//! Threads, memory pressure and missing libraries.

use std::sync::mpsc;
use std::thread;

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array1, array};
use gpu_runtime::prelude::*;
use gpu_runtime::setup::GpuMemory;

use crate::functions::add;
use crate::support::{Outcome, Suite, assert_mentions, cases, child};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target: an_array_moves_between_threads, threads_share_an_array);
    cases!(suite.whole_gpu: most_of_the_memory_ten_times);
    cases!(suite.gpu: a_driver_without_nvrtc);
    cases!(suite.child: print_why_there_is_no_gpu);
}

fn an_array_moves_between_threads(target: Target) -> Outcome {
    let uploaded =
        thread::spawn(move || DeviceArray::from_host(target, &[1, 2])).join().unwrap()?;
    let (sender, receiver) = mpsc::channel();
    rayon::spawn(move || sender.send(add::map(&uploaded, 1)).unwrap());
    let computed = receiver.recv()??;
    assert_eq!(thread::spawn(move || computed.to_host()).join().unwrap()?, array![2, 3]);
    Ok(())
}

fn threads_share_an_array(target: Target) -> Outcome {
    let shared = &DeviceArray::from_host(target, 0..5000)?;
    thread::scope(|scope| {
        for step in 0..8 {
            scope.spawn(move || {
                let mut sum = add::map(shared, step).unwrap();
                (0..9).for_each(|_| sum = add::map(&sum, step).unwrap());
                assert_eq!(sum.to_host().unwrap(), Array1::from_iter(0..5000) + 10 * step);
            });
        }
    });
    Ok(())
}

fn most_of_the_memory_ten_times() -> Outcome {
    let zeros = |bytes| DeviceArray1::<u8>::zeros(Target::Gpu, bytes);
    let Err(Error::OutOfMemory { gpu: Some(GpuMemory { total, .. }), .. }) = zeros(1 << 60) else {
        return Err("an exabyte was not refused".into());
    };
    // Growing sizes, so that the pool cannot simply hand the last block back.
    for round in 0..10 {
        let array = zeros(total / 10 * 6 + (round << 24))?;
        assert_eq!(array.slice(s![-2..]).to_host()?, array![0, 0]);
    }
    let _held = zeros(total / 10 * 6)?;
    assert!(matches!(zeros(total / 10 * 6), Err(Error::OutOfMemory { .. })));
    assert_eq!(zeros(1)?.to_host()?, array![0]);
    Ok(())
}

fn print_why_there_is_no_gpu() -> Outcome {
    for target in [Target::Cpu, Target::Parallel, Target::Auto] {
        assert_eq!(add::map(&DeviceArray::from_host(target, &[1])?, 1)?.to_host()?, array![2]);
    }
    print!("{}", add::on(Target::Gpu).map(&[1], 1).unwrap_err());
    Ok(())
}

fn a_driver_without_nvrtc() -> Outcome {
    let (reason, _) =
        child("machines::print_why_there_is_no_gpu", &[("GPU_RUNTIME_NVRTC", "/no/such/folder")]);
    assert_mentions(reason, &["NVRTC", "pip install", "/no/such/folder"]);
    Ok(())
}
