//! Every kind of kernel compiles, and has the accesses it was chosen for. None of this needs a GPU.

use gpu_runtime::__private::{Instance, Nvrtc};
use gpu_runtime::lang::Program;

use crate::functions::{add, axpy, divide, mandel, mix, sinc};
use crate::support::{ARCHITECTURE, Outcome, Suite, assert_mentions, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_nvrtc:
        every_variant_compiles, accesses_suit_the_layout, only_some_kernels_can_fault,
        cuda_source_is_self_contained, an_error_carries_the_log,
    );
}

type Mandel = (u32, f32, f32, f32, f32, u32, u32, u32);

fn ptx(nvrtc: &Nvrtc, instance: Instance, layout: &str) -> Result<String, gpu_runtime::Error> {
    let (_, source) =
        instance.kernels()?.find(|&(name, _)| name == layout).expect("a sample layout");
    Ok(nvrtc.compile(&source, ARCHITECTURE, false)?.ptx)
}

fn every_variant_compiles(nvrtc: &Nvrtc) -> Outcome {
    let instances = [
        Instance::of::<divide, (i32, i32), (i32,)>(),
        Instance::of::<mix, (u8, i32), (f64, i16)>(),
        Instance::of::<mandel, Mandel, (u8,)>(),
        Instance::copy::<u8>(),
        Instance::copy::<[u8; 3]>(),
        Instance::copy::<[f64; 5]>(),
    ];
    for instance in instances {
        for (layout, source) in instance.kernels()? {
            let compiled = nvrtc
                .compile(&source, ARCHITECTURE, false)
                .map_err(|it| format!("{layout}: {it}"))?;
            assert!(compiled.cubin.starts_with(b"\x7fELF"), "{layout}");
            assert_eq!(compiled.log, "", "{layout}");
        }
    }
    Ok(())
}

fn accesses_suit_the_layout(nvrtc: &Nvrtc) -> Outcome {
    let axpy = || Instance::of::<axpy, (f32, f32, f32), (f32,)>();
    for layout in ["contiguous", "row", "column", "scalar"] {
        let ptx = ptx(nvrtc, axpy(), layout)?;
        assert_mentions(&ptx, &["ld.global.v4", "st.global.v4"]);
        assert!(!ptx.contains(".local") && !ptx.contains("div."), "{layout}:\n{ptx}");
    }
    assert_mentions(ptx(nvrtc, axpy(), "transposed")?, &["st.shared", "ld.shared"]);
    Ok(())
}

fn only_some_kernels_can_fault(nvrtc: &Nvrtc) -> Outcome {
    assert!(Program::can_fault(&ptx(
        nvrtc,
        Instance::of::<divide, (i32, i32), (i32,)>(),
        "contiguous"
    )?));
    assert!(!Program::can_fault(&ptx(
        nvrtc,
        Instance::of::<sinc, (f32,), (f32,)>(),
        "contiguous"
    )?));
    Ok(())
}

fn cuda_source_is_self_contained(nvrtc: &Nvrtc) -> Outcome {
    for (source, instances) in [
        (add::cuda_source(), 3),
        (sinc::cuda_source(), 2),
        (mandel::cuda_source(), 1),
        (crate::values::sum_until::cuda_source(), 1),
    ] {
        assert_eq!(
            nvrtc.compile(&source, ARCHITECTURE, false)?.ptx.matches(".entry").count(),
            instances
        );
    }
    Ok(())
}

fn an_error_carries_the_log(nvrtc: &Nvrtc) -> Outcome {
    let error = nvrtc.compile("int x = missing;", ARCHITECTURE, false).expect_err("an error");
    assert_mentions(error, &["\"missing\" is undefined"]);
    Ok(())
}
