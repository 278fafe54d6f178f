//! Checks a system's shapes, has its library solve a copy, and decides whether it was singular.

use std::alloc::Layout;
use std::panic::Location;

use ndarray::{Ix0, Ix1};

use super::job::System;
use super::{Element, Solved};
use crate::cuda::vendor::cusolver;
use crate::expr::formula::{Apply, Binary, Leaf};
use crate::expr::operation::Operation;
use crate::job::{Place, Raw};
use crate::lang::compose::Composer;
use crate::lang::twin::op;
use crate::map::tuples::Elements;
use crate::operand::Read;
use crate::operand::form::{Beside, Form, Host};
use crate::packing::{self, Dense};
use crate::placement::Backend;
use crate::plan::Extent;
use crate::reduce::recipe::Recipe;
use crate::reduce::source::Sources;
use crate::routine::{self, Request};
use crate::{Error, Fault, Operand, cuda, reduce};

pub(super) fn solve<T: Element, A: Operand<T>, B: Operand<T, Form: Beside<A::Form>>>(
    request: Request,
    a: A,
    b: B,
) -> Result<Solved<T, A, B>, Error> {
    let (a, b) = (a.raw(), b.raw());
    let n = order(request, &a)?;
    let k = match *b.shape() {
        [rows] if rows == n => 1,
        [rows, k] if rows == n => k,
        ref shape => {
            return Err(request.refuse(format!(
                "`b` has shape {shape:?}, but for `a` of shape [{n}, {n}] it must be a vector or a \
                 matrix with {n} rows"
            )));
        }
    };
    let backend = request.pick(&[("a", &a), ("b", &b)], operations(n, k), cusolver::load)?;
    let sides = by_columns::<T>(backend, n, k)?;
    let rank = b.shape().len();
    let as_given = Raw { extent: Extent::Axes(b.shape(), &sides.strides[..rank]), ..sides.raw() };
    // SAFETY: each copy is between arrays of `T` with one shape, which has the rank of `b`'s form.
    unsafe {
        packing::copy(backend, b, as_given)?;
        solve_in_place::<T>(request, backend, a, &sides)?;
        routine::result::<<B::Form as Beside<A::Form>>::Moved, T>(backend, b.shape(), |x| {
            packing::copy(backend, as_given, x)
        })
    }
}

pub(super) fn inv<T: Element, A: Operand<T>>(
    request: Request,
    a: A,
) -> Result<<A::Form as Form>::Array<T>, Error> {
    let a = a.raw();
    let n = order(request, &a)?;
    let backend = request.pick(&[("a", &a)], operations(n, n), cusolver::load)?;
    let (sides, step) = (by_columns::<T>(backend, n, n)?, [n as isize + 1]);
    let diagonal = Raw { extent: Extent::Axes(&a.shape()[1..], &step), ..sides.raw() };
    // SAFETY: the diagonal lies inside the matrix, and the result has the shape and form of `a`.
    unsafe {
        packing::copy(backend, T::default().raw(), sides.raw())?;
        packing::copy(backend, T::ONE.raw(), diagonal)?;
        solve_in_place::<T>(request, backend, a, &sides)?;
        routine::result::<A::Form, T>(backend, a.shape(), |x| {
            packing::copy(backend, sides.raw(), x)
        })
    }
}

fn order(request: Request, a: &Raw) -> Result<usize, Error> {
    match *a.shape() {
        [rows, columns] if rows == columns => Ok(rows),
        ref shape => {
            Err(request.refuse(format!("`a` has shape {shape:?}, but must be a square matrix")))
        }
    }
}

fn operations(n: usize, k: usize) -> u128 {
    (n * n) as u128 * (n / 3 + k) as u128
}

fn by_columns<T>(backend: Backend, rows: usize, columns: usize) -> Result<Dense, Error> {
    let mut matrix = Dense::new(backend, Layout::new::<T>(), &[columns, rows])?;
    matrix.shape.reverse();
    matrix.strides.reverse();
    Ok(matrix)
}

/// # Safety
///
/// `a` is a square matrix of `T` that the back end can reach, and `sides` has as many rows, came
/// from [`by_columns`] and is initialised.
unsafe fn solve_in_place<T: Element>(
    request: Request,
    backend: Backend,
    a: Raw,
    sides: &Dense,
) -> Result<(), Error> {
    let n = a.shape()[0];
    if n == 0 {
        return Ok(());
    }
    let lu = by_columns::<T>(backend, n, n)?;
    let job = System { kind: T::KIND, matrix: lu.raw(), sides: sides.raw() };
    let reduction = reduce::Request::placed(request.name, request.placement);
    // SAFETY: the copy makes the system valid. The inputs are the formula's leaves, and the seed is
    // a result.
    unsafe {
        packing::copy(backend, a, job.matrix)?;
        // cuSOLVER can turn a matrix with NaN into results that look ordinary.
        let all = Raw { extent: Extent::Line(n * n), ..job.matrix };
        let domain = reduction.domain([all, all][..].into(), None)?;
        let zero = Differences::<T>::run::<Host<Ix0>>(reduction, &domain, T::default())?;
        if zero.into_scalar() != T::default() {
            return Err(request.refuse("`a` has an element that is NaN or infinite".into()));
        }
        match backend {
            Backend::Gpu(queue) => cusolver::solve(queue, &job),
            Backend::Host(threads) => T::SOLVE(&job, threads),
        }?;
    }

    let (shape, turned) = ([n, n], [n as isize, 1]);
    let index = |strides| Raw::new::<usize>(Extent::Axes(&shape, strides), Place::Range(0));
    let mirrored = Raw { extent: Extent::Axes(&shape, &turned), ..job.matrix };
    let inputs = [index(&[1, 0]), index(&[0, 1]), mirrored, job.matrix];
    let domain = reduction.domain(inputs[..].into(), Some(1))?;
    // SAFETY: the inputs are the formula's leaves, and the seed is a result.
    let excess = unsafe { Excess::<T>::run::<Host<Ix1>>(reduction, &domain, 0.0) }?;
    match excess.iter().position(|&excess| excess >= 0.0) {
        Some(pivot) => Err(Error::Singular { function: request.name, pivot }),
        None => Ok(()),
    }
}

/// Of an array and itself, this is zero only if every element is finite.
type Differences<T> = Recipe<Binary<op::Sub, T>, op::Add, T, op::Add>;

type Excess<T> =
    Recipe<Apply<Noise, (Leaf<usize>, Leaf<usize>, Leaf<T>, Leaf<T>)>, op::Add, f64, op::Add>;

/// A kernel that tests the pivots, as text for tests.
pub fn pivot_kernels<T: Element>() -> Sources {
    let (operator, inputs) =
        (Excess::<T>::operator(Location::caller())?, <(usize, usize, T, T)>::LAYOUTS);
    Ok(cuda::reduce::samples::sources(&operator, inputs, true).drain(..1).collect())
}

/// Summed along a row of the factors, this is the rounding error of the products that were taken
/// from its pivot, less the pivot's size.
///
/// Whether a pivot is exactly zero depends on the library's order of operations. A test against
/// the matrix's norm would instead refuse one that is only badly scaled.
struct Noise;

const MARGIN: f64 = 4.0;

impl<T: Element> Operation<(usize, usize, T, T)> for Noise {
    type Output = f64;

    #[inline(always)]
    fn call((row, column, upper, lower): (usize, usize, T, T)) -> Result<f64, Fault> {
        Ok(match column.cmp(&row) {
            std::cmp::Ordering::Less => MARGIN * T::EPSILON * lower.size() * upper.size(),
            std::cmp::Ordering::Equal => -lower.size(),
            std::cmp::Ordering::Greater => 0.0,
        })
    }

    fn write(_: &mut Composer, arguments: &[String]) -> String {
        let [row, column, upper, lower] = arguments else { unreachable!("four parameters") };
        let [upper, lower] = [upper, lower].map(|it| T::SIZE.replace("{}", it));
        let noise = format!("{:e} * {lower} * {upper}", MARGIN * T::EPSILON);
        format!("{column} < {row} ? {noise} : {column} == {row} ? -{lower} : 0.0")
    }
}
