//! Existing CUDA C.

use gpu_runtime::Error;
use gpu_runtime::ndarray::{Array1, Array2, array};
use gpu_runtime::prelude::*;
use gpu_runtime::raw::Module;
use gpu_runtime::setup::GpuDevice;

use crate::functions::{add, fault_of};
use crate::ordering::{delay, spoilt};
use crate::support::{ARCHITECTURE, Outcome, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.gpu:
        host_and_device_arguments, three_dimensions, shared_memory_past_48_kib, structs_and_variables,
        streams_and_faults_reach_raw_kernels, a_compile_error_carries_the_log, bad_launches_are_refused,
    );
    cases!(suite.once: only_a_gpu_runs_cuda_c);
    suite.each_nvrtc("raw::the_source_compiles", |nvrtc| {
        Ok(nvrtc.compile(SOURCE, ARCHITECTURE, false).map(drop)?)
    });
}

const SOURCE: &str = r#"
#ifndef STEP
#define STEP 1
#endif

extern "C" __global__ void add_to(const unsigned* from, unsigned* to, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] += from[i] * STEP;
}

__global__ void count(unsigned* counts) {
    atomicAdd(&counts[blockIdx.z * blockDim.z + threadIdx.z], 1);
}

__global__ void reverse(unsigned* x, unsigned n) {
    extern __shared__ unsigned copy[];
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) copy[i] = x[i];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) x[i] = copy[n - 1 - i];
}

struct Table { double values[40]; };
__constant__ double weights[2];
__global__ void weigh(Table table, unsigned char index, double* out) {
    *out = table.values[index] * weights[1];
}

__global__ void __launch_bounds__(64) nothing() {}
"#;

fn host_and_device_arguments() -> Outcome {
    let add_to = Module::compile_with(Target::Auto, SOURCE, &["-DSTEP=10"])?.function("add_to")?;
    let launch = add_to.grid(2).block(2);
    let (mut host, mut device) =
        (vec![1_u32; 4], DeviceArray::from_host(Target::Gpu, &[2_u32; 5])?);
    // SAFETY: the kernel touches three elements of each array.
    unsafe {
        launch.launch((&[1_u32, 2, 3], &mut host, 3_u32))?;
        launch.launch((&host, device.slice_mut(s![1..]), 3_u32))?;
        launch.launch((5..8_u32, &mut device, 3_u32))?;
        add_to.grid(0).block(2).launch((&device, &mut host, 3_u32))?;
    }
    assert_eq!(host, [11, 21, 31, 1]);
    assert_eq!(device.to_host()?, array![52, 172, 282, 312, 2]);
    Ok(())
}

fn three_dimensions() -> Outcome {
    let (count, mut counts) = (Module::compile(SOURCE)?.function("count")?, [0_u32; 6]);
    // SAFETY: there are six threads along z.
    unsafe { count.grid([5, 7, 2]).block([4, 2, 3]).launch((&mut counts,)) }?;
    assert_eq!(counts, [5 * 7 * 4 * 2; 6]);
    Ok(())
}

fn shared_memory_past_48_kib() -> Outcome {
    let reverse = Module::compile(SOURCE)?.function("reverse")?;
    let bytes = GpuDevice::get(0)?.limits().shared_bytes_per_block;
    let len = bytes as u32 / 4;
    let mut x = Array1::from_iter(0..len);
    // SAFETY: both the array and the shared memory have `len` elements.
    unsafe { reverse.grid(1).block(256).shared_bytes(bytes).launch((&mut x, len)) }?;
    assert_eq!(x, Array1::from_iter((0..len).rev()));
    Ok(())
}

fn structs_and_variables() -> Outcome {
    let module = Module::compile(SOURCE)?;
    module.set_variable("weights", &[0.0, 0.5])?;
    let (table, mut out) = (std::array::from_fn::<_, 40, _>(|it| it as f64), [0.0_f64]);
    // SAFETY: the index is inside the table.
    unsafe { module.function("weigh")?.grid(1).block(1).launch((table, 39_u8, &mut out)) }?;
    assert_eq!(out, [19.5]);
    assert_mentions(module.set_variable("weights", &[0.0; 3]).unwrap_err(), &["24 bytes", "16"]);
    assert_mentions(module.set_variable("height", &[0]).unwrap_err(), &["no variable `height`"]);
    Ok(())
}

fn streams_and_faults_reach_raw_kernels() -> Outcome {
    let add_to = Module::compile(SOURCE)?.function("add_to")?;
    let (a, b) = (Stream::new(Target::Gpu)?, Stream::new(Target::Gpu)?);
    let (mut from, mut to) = (a.to_device(&[1_u32; 4])?, b.zeros::<u32, _>(4)?);
    delay(&a)?;
    add::on(Target::Gpu).stream(&a).map_inplace(&mut from, 2)?;
    let launch = add_to.grid(1).block(32).stream(&b);
    // SAFETY: each array has four elements.
    unsafe { launch.launch((&from, &mut to, 4_u32)) }?;
    assert_eq!(to.to_host()?, array![3, 3, 3, 3]);
    // SAFETY: as above.
    unsafe { launch.launch((&spoilt(&a, 1)?, &mut to, 4_u32)) }?;
    drop(add_to);
    assert_eq!(fault_of(to.to_host()).element(), Some(1));
    Ok(())
}

fn a_compile_error_carries_the_log() -> Outcome {
    let error = Module::compile("\n__global__ void f() { oops(); }").unwrap_err();
    assert!(matches!(error, Error::Compile { .. }));
    assert_mentions(error, &["(2)", "oops"]);
    assert_mentions(Module::compile_with(Target::Gpu, "", &["--oops"]).unwrap_err(), &["--oops"]);
    assert_mentions(Module::compile("__global__ void f() { int unused; }")?.log(), &["unused"]);
    assert_mentions(Module::compile(SOURCE)?.function("add").unwrap_err(), &["`add`", "add_to"]);
    Ok(())
}

fn bad_launches_are_refused() -> Outcome {
    let module = Module::compile(SOURCE)?;
    let (nothing, reverse) = (module.function("nothing")?, module.function("reverse")?);
    let (mut x, cpu) = (Array2::<u32>::zeros((2, 2)), Stream::new(Target::Cpu)?);
    assert_eq!((nothing.max_threads_per_block(), nothing.static_shared_bytes()), (64, 0));
    // SAFETY: the one kernel does nothing, and the other is given no elements to reverse.
    let refusals = unsafe {
        [
            (nothing.grid([1, 65_536]).launch(()), "65536 blocks along y; the limit is 65535"),
            (
                nothing.grid(1).block([64, 32]).launch(()),
                "2048 threads in a block; the limit is 1024",
            ),
            (nothing.grid(1).block(65).launch(()), "the limit is 64"),
            (nothing.grid(1).block(0).launch(()), "is empty"),
            (nothing.grid(1).block(1).shared_bytes(1 << 30).launch(()), "bytes of shared memory"),
            (nothing.grid([1, 1]).launch(()), "give `block` some threads"),
            (nothing.grid(1).block(1).stream(&cpu).launch(()), "the stream is of cpu"),
            (reverse.grid(1).block(1).launch((&mut x,)), "takes 2 arguments, but was given 1"),
            (
                reverse.grid(1).block(1).launch((&mut x, 0_usize)),
                "argument 1 is a value of 8 bytes",
            ),
            (reverse.grid(1).block(1).launch((x.column_mut(0), 0)), "strides [2]"),
            (
                reverse.grid(1).block(1).launch((&mut cpu.zeros::<u32, _>(1)?, 0)),
                "argument 0 lives on cpu",
            ),
        ]
    };
    for (outcome, reason) in refusals {
        assert_mentions(outcome.unwrap_err(), &[reason]);
    }
    Ok(())
}

fn only_a_gpu_runs_cuda_c() -> Outcome {
    assert_mentions(Module::compile_with(Target::Cpu, "", &[]).unwrap_err(), &["not on cpu"]);
    assert_eq!(Module::compile("").err(), Target::Gpu.check().err());
    Ok(())
}
