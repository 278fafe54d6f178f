use gpu_runtime::prelude::*;

#[kernel]
fn scan(out: &mut [f32]) {
    let tile = shared::<[f32; 4]>();
    for value in tile.iter() {
        sync_threads();
        out[0] += value;
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Point {
    x: f32,
}

#[device]
impl Point {
    fn lend<'a>(&'a self, to: &mut &'a f32) {
        *to = &self.x;
    }
}

fn main() {}
