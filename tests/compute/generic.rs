//! Functions that take any operand, or return an expression.

use gpu_runtime::expr::{Expr, Float, Term};
use gpu_runtime::form::{Device, Form, Host};
use gpu_runtime::ndarray::{Array, Dimension, Ix1, RemoveAxis, arr0, array};
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Operand, Output};

use crate::functions::gcd;
use crate::support::{Outcome, Suite, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target:
        any_operand_with_scalars, any_operands_into_an_output, operands_of_one_form,
        operands_of_a_named_form, expressions_are_passed_and_returned,
    );
}

fn any_operand_with_scalars(target: Target) -> Outcome {
    fn total(x: impl Operand<u64> + Copy) -> Result<u64, Error> {
        gcd::map(x, 6)?;
        gcd::map(6, x)?;
        (2 * lazy(x) + select(lazy(x).gt(4), gcd::lazy(x, 6), 0) * 100).sum()
    }
    let device = DeviceArray::from_host(target, &array![[4], [9]])?;
    assert_eq!([total(&device)?, total(&[4, 9])?, total(9)?], [326, 326, 318]);
    Ok(())
}

fn any_operands_into_an_output(target: Target) -> Outcome {
    fn into(a: impl Operand<u64>, b: impl Operand<u64>, to: impl Output<u64>) -> Result<(), Error> {
        gcd::map_into(a, b, to)
    }
    let mut found = [0; 2];
    into(&DeviceArray::from_host(target, &[4, 9])?, 2..4, &mut found)?;
    assert_eq!(found, [2, 3]);
    Ok(())
}

#[guvectorize("(n),()->(n)")]
fn raised(x: &[u64], by: u64, y: &mut [u64]) {
    for i in 0..n {
        y[i] = x[i] + by;
    }
}

fn operands_of_one_form(target: Target) -> Outcome {
    fn common<F: Form>(
        a: impl Operand<u64, Form = F> + Copy,
        b: impl Operand<u64, Form = F> + Copy,
    ) -> Result<[F::Array<u64>; 2], Error> {
        raised::map(a, 1)?;
        Ok([gcd::map(a, b)?, (lazy(a) * b + 1).eval()?])
    }
    let expected = [array![2, 3], array![9, 28]];
    assert_eq!(common(&[4, 9], &array![2, 3])?, expected);
    let [a, b] = [[4, 9], [2, 3]].map(|it| DeviceArray::from_host(target, &it));
    let [divisors, products] = common(&a?, &b?)?;
    assert_eq!([divisors.to_host()?, products.to_host()?], expected);
    Ok(())
}

fn operands_of_a_named_form(target: Target) -> Outcome {
    fn upload<T: DeviceType, D: Dimension>(
        target: Target,
        x: impl Operand<T, Form = Host<D>>,
    ) -> Result<DeviceArray<T, D>, Error> {
        DeviceArray::from_host(target, x)
    }
    fn columns<D: RemoveAxis>(
        x: impl Term<u64, Form = Device<D>>,
    ) -> Result<Array<u64, D::Smaller>, Error> {
        lazy(x).sum_axis(Axis(0))?.to_host()
    }
    assert_eq!(columns(&upload(target, &array![[1, 2], [3, 4]])? + 1)?, array![6, 8]);
    assert_eq!(columns(&upload(target, 1..4)?)?, arr0(6));
    Ok(())
}

fn expressions_are_passed_and_returned(target: Target) -> Outcome {
    fn doubled(x: &DeviceArray1<f32>) -> Expr<f32, impl Term<f32>> {
        x * 2.0
    }
    fn relu(x: &DeviceArray1<f32>) -> Expr<f32, impl Term<f32, Form = Device<Ix1>> + Copy> {
        select(x.gt(0.0), x, 0.0)
    }
    fn squared<T: Float, F: Form>(
        x: impl Term<T, Form = F> + Copy,
    ) -> Expr<T, impl Term<T, Form = F>> {
        lazy(x) * x
    }
    let mut x = DeviceArray::from_host(target, &[-1.0, 3.0])?;
    assert_eq!((1.0 + doubled(&x)).sum()?, 6.0);
    let grid = (squared(relu(&x)) + &array![[0.0], [10.0]]).eval()?;
    assert_eq!(grid.to_host()?, array![[0.0, 9.0], [10.0, 19.0]]);
    x.update(squared)?;
    assert_eq!(x.to_host()?, array![1.0, 9.0]);
    Ok(())
}
