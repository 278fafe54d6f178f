//! Ordinary Rust on memory that threads share: references, methods, iterators, patterns and closures.

use std::ops::{AddAssign, Index, IndexMut};

use gpu_runtime::ndarray::{Array2, array};
use gpu_runtime::prelude::*;

use crate::support::{Outcome, Suite};
use crate::{compile, correct};

pub fn register(suite: &mut Suite) {
    correct!(suite: as_the_plain_function, rows_of_a_view, closures_outlast_barriers, fields_have_owners_of_their_own, many_blocks_that_borrow);
    compile!(suite: everything, normalise, smooth, by_field, sort_rows);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceType)]
struct Point {
    x: f32,
    y: f32,
}

#[device]
impl Point {
    fn len(&self) -> f32 {
        self.x.hypot(self.y)
    }

    fn set_x(&mut self, x: f32) {
        self.x = x;
    }

    fn larger(&mut self) -> &mut f32 {
        if self.x > self.y { &mut self.x } else { &mut self.y }
    }
}

#[device]
impl AddAssign<f32> for Point {
    fn add_assign(&mut self, other: f32) {
        self.x += other;
        self.y += other;
    }
}

#[device]
impl Index<usize> for Point {
    type Output = f32;

    fn index(&self, axis: usize) -> &f32 {
        if axis == 0 { &self.x } else { &self.y }
    }
}

#[device]
impl IndexMut<usize> for Point {
    fn index_mut(&mut self, axis: usize) -> &mut f32 {
        if axis == 0 { &mut self.x } else { &mut self.y }
    }
}

#[device]
fn total(values: &[f32]) -> f32 {
    values.iter().sum()
}

#[device]
fn least(values: &mut [f32]) -> &mut f32 {
    let mut best = 0;
    for i in 1..values.len() {
        if values[i] < values[best] {
            best = i;
        }
    }
    &mut values[best]
}

#[device]
fn countdown(mut rest: &mut [f32]) {
    while !rest.is_empty() {
        rest[0] += rest.len() as f32;
        rest = &mut rest[1..];
    }
}

#[kernel(block = 1)]
#[allow(clippy::toplevel_ref_arg, clippy::needless_borrow)]
fn everything(x: &mut [f32], points: &mut [Point], log: &mut [f32; 12]) {
    let mut tile = shared::<[f32; 4]>();
    tile.copy_from_slice(&x[..4]);
    tile.swap(0, 3);
    x.swap(0, x.len() - 1);
    sync_threads();
    for (own, other) in tile.iter_mut().zip(&x[4..]) {
        *own *= *other;
    }
    log[0] = total(&tile) + total(&x) + total(&tile[1..=2]);
    *least(x) -= 100.0;
    *least(&mut tile) = x[0].max(x[1]).min(shuffle(tile[2], 0));
    sync_threads();
    countdown(&mut x[2..]);
    std::mem::swap(&mut x[0], &mut tile[1]);
    let [a, .., ref mut b] = tile;
    *b += a;
    if let [first, _, third] = x[1..4] {
        log[1] = first - third;
    }
    let (low, high) = x.split_at_mut(3);
    high[0] = low.iter().fold(0.0, |sum, it| sum + it);
    log[2] = x.get(99).copied().unwrap_or(-1.0) + *x.last().unwrap();
    log[3] = f32::from(u8::from(tile == [0.0; 4]) + 2 * u8::from(x[..1] != x[1..2]));
    assert!(x[5] > 0.0, "{}", x[5]);

    let point = &mut points[0];
    sync_threads();
    point.set_x(point.y + 1.0);
    *point.larger() *= 2.0;
    points[1] += points[0].len();
    points[1][1] -= points[0][0];
    let Point { x: ref across, y } = points[1];
    log[4] = across + y;
    points[2] = Point { y: 7.0, ..points[1] };
    let rest = &mut log[5..];
    rest.fill(0.5);
    for (i, value) in tile.into_iter().enumerate() {
        rest[i] += value;
    }
    x.reverse();
    for value in x {
        *value += 0.25;
    }
}

fn as_the_plain_function(_: Target) -> Outcome {
    let x = vec![3.0, 1.0, 4.0, 1.5, 9.0, 2.0, 6.0, 5.0];
    let start =
        (x, vec![Point { x: 9.0, y: 1.0 }, Point { x: 0.5, y: 0.25 }, Point::default()], [0.0; 12]);
    let (mut plain, mut launched) = (start.clone(), start);
    everything(&mut plain.0, &mut plain.1, &mut plain.2);
    everything::grid(1).launch(&mut launched.0, &mut launched.1, &mut launched.2)?;
    assert_eq!(launched, plain);
    Ok(())
}

#[device]
fn divide(mut row: ArrayViewMut1<f32>, by: f32) {
    for i in 0..row.len() {
        row[i] /= by;
    }
}

#[device(sync)]
fn swap_with_neighbour(matrix: &mut ArrayViewMut2<f32>, row: usize) {
    let other = matrix[[row ^ 1, 0]];
    sync_threads();
    matrix.row_mut(row)[0] = other;
}

#[kernel(block = 2)]
fn normalise(mut matrix: ArrayViewMut2<f32>, mut marks: ArrayViewMut2<u8>) {
    let i = global_idx().x;
    let sum = matrix.row(i).iter().sum::<f32>();
    divide(matrix.row_mut(i), sum);
    let mut column = marks.column_mut(i);
    column.fill(7);
    sync_threads();
    column[1] += i as u8;
    swap_with_neighbour(&mut matrix, i);
}

fn rows_of_a_view(_: Target) -> Outcome {
    let (mut matrix, mut marks) =
        (array![[1.0, 3.0], [2.0, 2.0], [0.0, 5.0], [7.0, 1.0]], Array2::zeros((2, 4)));
    normalise::over(4).launch(&mut matrix, &mut marks)?;
    assert_eq!(matrix, array![[0.5, 0.75], [0.25, 0.5], [0.875, 1.0], [0.0, 0.125]]);
    assert_eq!(marks, array![[7, 7, 7, 7], [7, 8, 9, 10]]);
    Ok(())
}

#[kernel(block = 8)]
#[allow(clippy::redundant_closure_call)]
fn smooth(x: &mut [i32]) {
    let mut ring = shared::<[i32; 8]>();
    let t = thread_idx().x;
    let after = move |steps: usize| (t + steps) % block_dim().x;
    let own = |x: &[i32]| x[t];
    ring[t] = own(x);
    let size = |steps| ring[after(steps)].abs();
    sync_threads();
    let first = size(1);
    sync_threads();
    x[t] = first + (0..2).map(|more| size(more + 2)).sum::<i32>();
}

fn closures_outlast_barriers(_: Target) -> Outcome {
    let mut x = vec![1, -2, 3, -4, 5, -6, 7, -8];
    smooth::launch(&mut x)?;
    assert_eq!(x, [9, 12, 15, 18, 21, 16, 11, 6]);
    Ok(())
}

#[kernel]
fn by_field(points: &mut [Point]) {
    let (i, half) = (global_idx().x, points.len());
    if i < half {
        points[i].set_x(i as f32);
    } else if i < 2 * half {
        points[i - half].y = -1.0;
    }
}

fn fields_have_owners_of_their_own(_: Target) -> Outcome {
    let mut points = vec![Point::default(); 40_000];
    by_field::over(80_000).launch(&mut points)?;
    assert!(points.into_iter().eq((0..40_000).map(|i| Point { x: i as f32, y: -1.0 })));
    Ok(())
}

#[kernel]
fn sort_rows(rows: &mut [[f32; 3]]) {
    if let Some(row) = rows.get_mut(global_idx().x) {
        for i in 0..2 {
            let smallest = std::mem::replace(least(&mut row[i..]), f32::NAN);
            let at = row.iter().position(|it| it.is_nan()).unwrap();
            (row[at], row[i]) = (row[i], smallest);
        }
    }
}

fn many_blocks_that_borrow(_: Target) -> Outcome {
    let mut rows: Vec<_> = (0..20_000).map(|i| [i % 7, i % 5, i % 3].map(|it| it as f32)).collect();
    let mut expected = rows.clone();
    expected.iter_mut().for_each(|row| row.sort_by(f32::total_cmp));
    sort_rows::launch(&mut rows)?;
    assert_eq!(rows, expected);
    Ok(())
}
