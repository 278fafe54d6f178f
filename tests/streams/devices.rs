//! GPUs by number, copies between targets, and what a GPU says of itself.

use gpu_runtime::ndarray::array;
use gpu_runtime::prelude::*;
use gpu_runtime::setup::{self, GpuDevice};

use crate::functions::{add, fault_of};
use crate::ordering::spoilt;
use crate::support::{Outcome, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.once: numbered_targets_round_trip, a_missing_gpu_is_an_error);
    cases!(suite.each_target: arrays_copy_to_every_target);
    cases!(suite.gpu: a_gpu_describes_itself, gpus_do_not_mix, a_copy_reports_the_fault);
    cases!(suite.whole_gpu: a_failed_allocation_takes_nothing);
}

fn numbered_targets_round_trip() -> Outcome {
    assert_eq!(["gpu:0", " GPU:12"].map(str::parse), [Ok(Target::Gpu), Ok(Target::gpu(12))]);
    assert_eq!(format!("{} {:>6}", Target::gpu(0), Target::gpu(3)), "gpu  gpu:3");
    assert_eq!([Target::gpu(3), Target::Auto].map(Target::gpu_number), [Some(3), None]);
    for text in ["gpu:", "gpu:-1", "cpu:0"] {
        assert_mentions(text.parse::<Target>().unwrap_err(), &[text, "gpu:1"]);
    }
    Ok(())
}

fn a_missing_gpu_is_an_error() -> Outcome {
    let count = GpuDevice::count();
    let error = add::on(Target::gpu(count)).map(&[1], 1).unwrap_err();
    assert_mentions(
        error,
        &[&if count > 0 { format!("no GPU number {count}") } else { "unavailable".into() }],
    );
    assert_eq!(GpuDevice::all().map_or(0, |all| all.len()), count);
    Ok(())
}

fn arrays_copy_to_every_target(target: Target) -> Outcome {
    let source = DeviceArray::from_host(target, &array![[1, 2, 3], [4, 5, 6]])?;
    let gpus = (0..GpuDevice::count()).map(Target::gpu);
    for other in [Target::Cpu, Target::Parallel].into_iter().chain(gpus) {
        let copy = source.t().to_target(other)?;
        assert_eq!(copy.target(), other);
        assert_eq!(
            add::map(&copy, 1)?.to_target(target)?.to_host()?,
            array![[2, 5], [3, 6], [4, 7]]
        );
        assert!(source.slice(s![..0, ..]).to_target(other)?.is_empty());
    }
    Ok(())
}

fn a_gpu_describes_itself() -> Outcome {
    let gpu = GpuDevice::get(0)?;
    assert_eq!(gpu.target(), Target::Gpu);
    assert!(!gpu.name().is_empty() && gpu.compute_capability() >= (5, 0));
    assert!((1..=gpu.total_memory()).contains(&gpu.free_memory()?));
    assert_eq!((gpu.limits().threads_per_block, gpu.limits().grid[1]), (1024, 65_535));
    assert!(gpu.nvrtc().version.0 <= setup::driver_version()?.0);
    Ok(())
}

fn a_failed_allocation_takes_nothing() -> Outcome {
    let gpu = GpuDevice::get(0)?;
    let before = gpu.free_memory()?;
    let error = DeviceArray1::<u8>::zeros(Target::Gpu, gpu.total_memory()).unwrap_err();
    assert_mentions(error, &[&format!("cannot allocate {} bytes", gpu.total_memory())]);
    assert!(gpu.free_memory()? > before / 2);
    Ok(())
}

/// The mistake is found before the other GPU is looked for, so one is enough.
fn gpus_do_not_mix() -> Outcome {
    let x = DeviceArray::from_host(Target::Gpu, &[1])?;
    let error = add::on(Target::gpu(1)).map(&x, 1).unwrap_err();
    assert_mentions(error, &["`left` lives on gpu,", "runs on gpu:1", "to_target"]);
    Ok(())
}

fn a_copy_reports_the_fault() -> Outcome {
    let stream = Stream::new(Target::Gpu)?;
    for target in [Target::Gpu, Target::Cpu] {
        assert_eq!(fault_of(spoilt(&stream, 1)?.to_target(target)).element(), Some(1));
    }
    Ok(())
}
