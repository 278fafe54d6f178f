//! How a call's target is chosen.

use gpu_runtime::Error;
use gpu_runtime::ndarray::array;
use gpu_runtime::prelude::*;

use crate::functions::add;
use crate::support::{Outcome, Suite, TARGETS, assert_mentions, cases, child};

pub fn register(suite: &mut Suite) {
    cases!(suite.once:
        names_round_trip, scopes_nest_and_unwind, arrays_outrank_a_scope, host_arrays_cannot_run_on_the_gpu,
        the_order_of_precedence, a_bad_variable_is_an_error, auto_arrays_prefer_the_gpu,
    );
    cases!(suite.gpu: gpu_arrays_stay_on_the_gpu);
    cases!(suite.child: print_choices);
}

#[vectorize(target = "gpu")]
fn wants_gpu(x: i32) -> i32 {
    x + 1
}

#[vectorize(target = "cpu")]
fn wants_cpu(x: i32) -> i32 {
    x + 1
}

fn names_round_trip() -> Outcome {
    for target in TARGETS.into_iter().chain([Target::Auto]) {
        assert_eq!(target.to_string().parse(), Ok(target));
    }
    assert_eq!("GPU".parse(), Ok(Target::Gpu));
    assert_mentions(
        "tpu".parse::<Target>().unwrap_err(),
        &["\"tpu\"", "cpu, parallel, gpu or auto"],
    );
    Ok(())
}

fn scopes_nest_and_unwind() -> Outcome {
    Target::Cpu.scope(|| {
        assert_eq!(Target::Parallel.scope(Target::current), Ok(Target::Parallel));
        let unwind = || Target::Gpu.scope(|| std::panic::resume_unwind(Box::new(())));
        assert!(std::panic::catch_unwind(unwind).is_err());
        assert_eq!(Target::current(), Ok(Target::Cpu));
    });
    Ok(())
}

fn arrays_outrank_a_scope() -> Outcome {
    let [cpu, parallel] =
        [Target::Cpu, Target::Parallel].map(|it| DeviceArray::from_host(it, &[1]).unwrap());
    assert_eq!(Target::Gpu.scope(|| wants_gpu::map(&cpu))?.target(), Target::Cpu);
    assert_eq!(add::map(&cpu, &parallel)?.target(), Target::Parallel);
    assert_eq!(add::on(Target::Cpu).map(&parallel, 1)?.target(), Target::Cpu);
    assert_eq!(add::on(Target::Auto).map(&cpu, 1)?.target(), Target::Cpu);
    Ok(())
}

fn host_arrays_cannot_run_on_the_gpu() -> Outcome {
    let error =
        add::on(Target::Gpu).map(1, &DeviceArray::from_host(Target::Cpu, &[1])?).unwrap_err();
    assert_mentions(error, &["`right` lives on cpu", "runs on gpu"]);
    Ok(())
}

fn gpu_arrays_stay_on_the_gpu() -> Outcome {
    let (gpu, mut cpu) =
        (DeviceArray::from_host(Target::Gpu, &[1])?, DeviceArray::from_host(Target::Cpu, &[1])?);
    assert_mentions(add::on(Target::Parallel).map(&gpu, 1).unwrap_err(), &["`left` lives on gpu"]);
    assert!(matches!(add::map(&gpu, &cpu), Err(Error::WrongTarget { .. })));
    assert!(matches!(add::map_into(&gpu, 1, &mut cpu), Err(Error::WrongTarget { .. })));
    assert_eq!(Target::Cpu.scope(|| wants_cpu::map(&gpu))?.target(), Target::Gpu);
    Ok(())
}

fn auto_arrays_prefer_the_gpu() -> Outcome {
    let expected = if Target::Gpu.is_available() { Target::Gpu } else { Target::Parallel };
    assert_eq!(DeviceArray1::<u8>::zeros(Target::Auto, 1)?.target(), expected);
    Ok(())
}

/// With the GPU hidden, a call fails exactly if it chose the GPU.
fn print_choices() -> Outcome {
    let outcomes = [
        add::map(&[1], 1),
        wants_cpu::map(&[1]),
        wants_gpu::map(&[1]),
        Target::Cpu.scope(|| wants_gpu::map(&[1])),
        Target::Gpu.scope(|| wants_cpu::map(&[1])),
        Target::Gpu.scope(|| wants_gpu::on(Target::Cpu).map(&[1])),
    ];
    for outcome in outcomes {
        match outcome {
            Ok(values) if values == array![2] => print!("host "),
            Err(Error::GpuUnavailable { .. }) => print!("gpu "),
            other => print!("{other:?} "),
        }
    }
    Ok(())
}

fn choices(variable: &str) -> String {
    child(
        "targets::print_choices",
        &[("GPU_RUNTIME_TARGET", variable), ("CUDA_VISIBLE_DEVICES", "-1")],
    )
    .0
}

fn the_order_of_precedence() -> Outcome {
    assert_eq!(choices(""), "host host gpu host gpu host ");
    assert_eq!(choices("cpu"), "host host gpu host gpu host ");
    assert_eq!(choices("gpu"), "gpu host gpu host gpu host ");
    Ok(())
}

fn a_bad_variable_is_an_error() -> Outcome {
    assert_mentions(
        choices("cuda"),
        &["\"cuda\" in GPU_RUNTIME_TARGET", ") host gpu host gpu host"],
    );
    Ok(())
}
