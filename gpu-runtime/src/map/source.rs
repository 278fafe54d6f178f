//! A function's CUDA C as text. None of this needs CUDA.

use std::alloc::Layout;

use super::prepare;
use super::tuples::Elements;
use crate::Error;
use crate::cuda::map::samples;
use crate::job::Body;
use crate::lang::Elementwise;
use crate::placement::Placement;

/// One instance of a function, with its types erased.
pub struct Instance {
    body: Result<Body, Error>,
    layouts: (&'static [Layout], &'static [Layout]),
}

impl Instance {
    /// The instance of `F` for these types.
    pub fn of<F: Elementwise<Args, Outs>, Args: Elements, Outs: Elements>() -> Self {
        let body = prepare::<F, Args, Outs>(Placement::ANYWHERE).map(|call| call.body);
        Self { body, layouts: (Args::LAYOUTS, Outs::LAYOUTS) }
    }

    /// The copy of elements of type `T`, which device arrays use for views.
    pub fn copy<T: crate::DeviceType>() -> Self {
        Self { body: Ok(Body::Copy), layouts: (<(T,)>::LAYOUTS, <(T,)>::LAYOUTS) }
    }

    /// A name and a complete source for each kind of kernel, the contiguous one first.
    pub fn kernels(&self) -> Result<impl Iterator<Item = (&'static str, String)>, Error> {
        Ok(samples::sources(self.body.clone()?, self.layouts, "map_kernel"))
    }

    fn contiguous(&self, kernel: &str) -> String {
        match &self.body {
            Ok(body) => {
                samples::sources(*body, self.layouts, kernel).take(1).map(|it| it.1).collect()
            }
            Err(error) => format!("#error {:?}\n", error.to_string()),
        }
    }
}

/// One source file with the contiguous kernel of each instance.
pub fn cuda_source(instances: &[Instance]) -> String {
    if let [only] = instances {
        return only.contiguous("map_kernel");
    }
    let section = |(number, instance): (usize, &Instance)| {
        let source = instance.contiguous(&format!("map_kernel_{number}"));
        format!("namespace instance_{number} {{\n\n{source}\n}} // namespace instance_{number}\n")
    };
    instances.iter().enumerate().map(section).collect::<Vec<_>>().join("\n")
}
