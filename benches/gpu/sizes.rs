//! `sinc` on host arrays of each power of ten, for the plot of `sizes.py`.

use gpu_runtime::Error;
use gpu_runtime::ndarray::Array1;
use gpu_runtime::prelude::*;

use crate::elementwise::sinc;
use crate::host::{check_sinc, uniform, warm_time};
use crate::support::Workload;

macro_rules! sizes {
    ($($power:literal)*) => {
        &[
            $((concat!("size_cpu_", $power), || by_size(Target::Cpu, $power)),)*
            $((concat!("size_parallel_", $power), || by_size(Target::Parallel, $power)),)*
            $((concat!("size_gpu_", $power), || by_size(Target::Gpu, $power)),)*
            $((concat!("size_auto_", $power), || by_size(Target::Auto, $power)),)*
        ]
    };
}

pub const WORKLOADS: &[Workload] = sizes!(1 2 3 4 5 6 7 8);

fn by_size(target: Target, power: u32) -> Result<f64, Error> {
    let len = 10_usize.pow(power);
    let (x, mut y) = (uniform(len), Array1::zeros(len));
    warm_time(|| sinc::on(target).map_into(&x, &mut y)).inspect(|_| check_sinc(&x, &y))
}
