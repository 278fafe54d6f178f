use gpu_runtime::prelude::*;

#[vectorize]
fn high(a: u64, b: u64) -> u64 {
    let checked: Result<u64, u8> = Ok(a);
    (checked.unwrap() as u128 * b as u128 >> 64) as u64
}

fn main() {}
