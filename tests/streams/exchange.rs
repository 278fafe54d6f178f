//! Device memory shared with cudarc.

use gpu_runtime::ndarray::array;
use gpu_runtime::prelude::*;
use gpu_runtime::raw::cudarc::driver::{CudaContext, DevicePtr};

use crate::functions::{add, churn, fault_of, slow};
use crate::ordering::spoilt;
use crate::support::{Outcome, Suite, assert_mentions, cases};

const GPU: Target = Target::Gpu;

pub fn register(suite: &mut Suite) {
    cases!(suite.gpu: memory_changes_hands, arrays_are_lent, unsuitable_arrays_are_refused);
}

fn memory_changes_hands() -> Outcome {
    let context = CudaContext::new(0)?;
    for stream in [context.default_stream(), context.new_stream()?] {
        let slice = stream.clone_htod(&[1_u32, 2, 3, 4])?;
        let address = slice.device_ptr(&stream).0;
        let mut matrix = DeviceArray::from_cudarc(slice)?.into_shape((2, 2))?;
        churn::on(GPU).stream(&Stream::new(GPU)?).map_inplace(&mut matrix, slow(GPU))?;
        let slice = matrix.into_cudarc(&stream)?;
        assert_eq!(slice.device_ptr(&stream).0, address);
        assert_eq!(stream.clone_dtoh(&slice)?, [1, 2, 3, 4].map(|it| churn(it, slow(GPU))));

        let ours = DeviceArray::from_host(GPU, &[5_u32])?.into_cudarc(&stream)?;
        assert_eq!(DeviceArray::from_cudarc(ours)?.to_host()?, array![5]);
        let empty = DeviceArray1::<u32>::zeros(GPU, 0)?.into_cudarc(&stream)?;
        assert!(DeviceArray::from_cudarc(empty)?.to_host()?.is_empty());
    }
    Ok(context.check_err()?)
}

fn arrays_are_lent() -> Outcome {
    let stream = CudaContext::new(0)?.new_stream()?;
    let slowly = churn::map(&DeviceArray::from_host(GPU, &[1, 2])?, slow(GPU))?;
    let mut out = DeviceArray::zeros(GPU, 3)?;
    slowly.with_cudarc(&stream, |from| {
        out.slice_mut(s![1..]).with_cudarc_mut(&stream, |mut to| stream.memcpy_dtod(&from, &mut to))
    })???;
    drop(slowly);
    let expected = array![0, churn(1, slow(GPU)), churn(2, slow(GPU))];
    assert_eq!(add::map(&out, 0)?.to_host()?, expected);

    let unwind = || out.with_cudarc(&stream, |_| std::panic::resume_unwind(Box::new(())));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(unwind)).is_err());
    assert_eq!(out.to_host()?, expected);
    Ok(())
}

fn unsuitable_arrays_are_refused() -> Outcome {
    let stream = CudaContext::new(0)?.default_stream();
    let matrix = DeviceArray2::<u32>::zeros(GPU, (2, 3))?;
    assert_mentions(matrix.t().with_cudarc(&stream, |_| ()).unwrap_err(), &["strides [1, 3]"]);
    assert_mentions(matrix.slice_move(s![1, ..]).into_cudarc(&stream).unwrap_err(), &["a part"]);
    let on_cpu = DeviceArray1::<u32>::zeros(Target::Cpu, 1)?;
    assert_mentions(on_cpu.into_cudarc(&stream).unwrap_err(), &["lives on cpu"]);
    let faulty = spoilt(&Stream::new(GPU)?, 2)?;
    assert_eq!(fault_of(faulty.into_cudarc(&stream)).element(), Some(2));
    Ok(())
}
