//! Atomic operations, on arrays, on shared memory and on a thread's own variables.

use gpu_runtime::prelude::*;

use crate::support::{Outcome, Suite, cases};
use crate::{compile, correct};

pub fn register(suite: &mut Suite) {
    correct!(suite: integers, floats, old_values_are_distinct, through_a_method);
    cases!(suite.each_target: a_racy_kernel_gives_some_thread_s_value);
    compile!(suite: all_integer, all_float, queue_up, census, racy);
}

#[device(T = [i32, u32, i64, u64, isize, usize])]
fn apply<T>(cells: &mut [T; 8], value: T) {
    atomic_add(&mut cells[0], value);
    atomic_sub(&mut cells[1], value);
    atomic_min(&mut cells[2], value);
    atomic_max(&mut cells[3], value);
    atomic_and(&mut cells[4], value | 6);
    atomic_or(&mut cells[5], value & 0xff0);
    atomic_xor(&mut cells[6], value);
    let mut seen = 0;
    loop {
        let found = atomic_compare_exchange(&mut cells[7], seen, seen.wrapping_add(value));
        if found == seen {
            break;
        }
        seen = found;
    }
}

const START: [u8; 8] = [1, 2, 3, 4, 255, 1, 7, 8];

/// Applies all values to the array, a block's to shared memory, and one to a local.
#[kernel(block = 50, T = [i32, u32, i64, u64, isize, usize])]
fn all_integer<T>(
    values: &[T],
    global: &mut [T; 8],
    blocks: &mut [[T; 8]],
    threads: &mut [[T; 8]],
) {
    let mut common = shared::<[T; 8]>();
    let (mut own, value) = (START.map(|it| it as T), values[global_idx().x]);
    if thread_idx().x == 0 {
        common = own;
    }
    sync_threads();
    apply(global, value);
    apply(&mut common, value);
    apply(&mut own, value);
    sync_threads();
    threads[global_idx().x] = own;
    if thread_idx().x == 0 {
        blocks[block_idx().x] = common;
    }
}

fn integers(_: Target) -> Outcome {
    macro_rules! check {
        ($($t:ty),*) => {$(
            let values: Vec<_> = (1..=200_u64).map(|it| it.wrapping_mul(0x9e37_79b9_7f4a_7c15) as $t).collect();
            let expected = |values: &[$t]| {
                values.iter().fold(START.map(|it| it as $t), |[a, b, c, d, e, f, g, h], &v| {
                    [a.wrapping_add(v), b.wrapping_sub(v), c.min(v), d.max(v), e & (v | 6), f | v & 0xff0, g ^ v, h.wrapping_add(v)]
                })
            };
            let (mut global, mut blocks, mut threads) = (expected(&[]), vec![[0; 8]; 4], vec![[0; 8]; 200]);
            all_integer::grid(4).launch(&values, &mut global, &mut blocks, &mut threads)?;
            assert_eq!(global, expected(&values));
            assert_eq!(blocks, values.chunks(50).map(expected).collect::<Vec<_>>());
            assert_eq!(threads, values.chunks(1).map(expected).collect::<Vec<_>>());
        )*};
    }
    check!(i32, u32, i64, u64, isize, usize);
    Ok(())
}

#[kernel(T = [f32, f64])]
fn all_float<T>(values: &[T], mut cells: ArrayViewMut1<T>) {
    let mut common = shared::<T>();
    let value = values[global_idx().x];
    atomic_min(&mut cells[0], value);
    atomic_max(&mut cells[1], value);
    if !value.is_nan() {
        atomic_add(&mut common, value);
        atomic_sub(&mut cells[2], value);
    }
    atomic_compare_exchange(&mut cells[4], -0.0, 1.0);
    sync_threads();
    if thread_idx().x == 0 {
        atomic_add(&mut cells[3], common);
    }
}

fn floats(_: Target) -> Outcome {
    macro_rules! check {
        ($($t:ty),*) => {$(
            let mut values: Vec<_> = (0..512).map(|it| it as $t * 0.25 - 100.0).collect();
            values[400] = <$t>::NAN;
            let mut cells = vec![<$t>::NAN, -1000.0, 0.0, 0.5, 0.0];
            all_float::over(512).launch(&values, &mut cells)?;
            assert_eq!(cells, [-100.0, 27.75, 18496.0, -18495.5, 0.0]);
        )*};
    }
    check!(f32, f64);
    Ok(())
}

#[kernel]
fn queue_up(tickets: &mut [(u32, u64)], next: &mut u32, last: &mut u64) {
    let i = global_idx().x;
    if i < tickets.len() {
        tickets[i] = (atomic_add(next, 1), atomic_exchange(last, i as u64 + 1));
        thread_fence();
    }
}

fn old_values_are_distinct(_: Target) -> Outcome {
    let (mut tickets, mut next, mut last) = (vec![(0, 0); 50_000], 0, 0);
    queue_up::launch(&mut tickets, &mut next, &mut last)?;
    let (mut counted, mut exchanged): (Vec<_>, Vec<_>) = tickets.into_iter().unzip();
    counted.push(next);
    exchanged.push(last);
    counted.sort_unstable();
    exchanged.sort_unstable();
    assert!(counted.into_iter().eq(0..=50_000) && exchanged.into_iter().eq(0..=50_000));
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Tally {
    count: u32,
    total: u64,
}

#[device]
impl Tally {
    fn record(&mut self, value: u64) {
        atomic_add(&mut self.count, 1);
        atomic_add(&mut self.total, value);
    }
}

#[kernel]
fn census(tallies: &mut [Tally]) {
    tallies[global_idx().x % 2].record(global_idx().x as u64);
}

fn through_a_method(_: Target) -> Outcome {
    let mut tallies = vec![Tally { count: 0, total: 0 }; 2];
    census::over(51_200).launch(&mut tallies)?;
    let (count, total) = (25_600, 25_600 * 25_599);
    assert_eq!(tallies, [Tally { count, total }, Tally { count, total: total + 25_600 }]);
    Ok(())
}

#[kernel]
fn racy(cell: &mut (u64, bool)) {
    *cell = (global_idx().x as u64 * 0x1_0000_0001, !cell.1);
}

fn a_racy_kernel_gives_some_thread_s_value(_: Target) -> Outcome {
    let mut cell = (u64::MAX, false);
    racy::over(1 << 17).launch(&mut cell)?;
    assert!(cell.0 % 0x1_0000_0001 == 0 && cell.0 >> 32 < 1 << 17, "{cell:?}");
    Ok(())
}
