use gpu_runtime::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct Reading {
    value: Option<f32>,
}

fn main() {}
