//! Every kind of kernel compiles. None of this needs a GPU.

use gpu_runtime::__private::Nvrtc;
use gpu_runtime::__private::gufunc::Instance;

use crate::functions::{extremes, matmul, norm, sum_and_max};
use crate::support::{ARCHITECTURE, Outcome, Suite, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_nvrtc: every_variant_compiles);
}

fn every_variant_compiles(nvrtc: &Nvrtc) -> Outcome {
    let instances = [
        Instance::of::<matmul, (f32, f32), (f32,)>()?,
        Instance::of::<norm, (f32,), (f32,)>()?,
        Instance::of::<extremes, (i32,), (i32,)>()?,
        Instance::of::<sum_and_max, (i32,), (i32, i32)>()?,
    ];
    for (kind, source) in instances.iter().flat_map(Instance::kernels) {
        let compiled =
            nvrtc.compile(&source, ARCHITECTURE, false).map_err(|it| format!("{kind}: {it}"))?;
        assert_eq!(compiled.log, "", "{kind}");
    }
    Ok(())
}
