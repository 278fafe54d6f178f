//! Seeded random shapes, layouts and core axes, against a loop over the plain function. Whole
//! parents are compared, gaps included.

use gpu_runtime::ndarray::{ArrayD, Dimension, IxDyn, indices};
use gpu_runtime::prelude::*;
use rayon::prelude::*;

use crate::functions::{convolve, matmul};
use crate::layout::{self, Layout};
use crate::support::{Outcome, Random, Suite, cases};

pub fn register(suite: &mut Suite) {
    cases!(suite.each_target: views_match_the_plain_function, slices_match_the_plain_function);
}

/// An operand inside a parent array.
#[derive(Debug)]
struct Operand {
    layout: Layout,
    /// Its batch axes, and then its core axes.
    order: Vec<usize>,
    core: Vec<Axis>,
}

impl Operand {
    fn random(random: &mut Random, batch: &[usize], core: &[usize]) -> Self {
        let mut order: Vec<_> = (0..batch.len() + core.len()).collect();
        if random.one_in(3) {
            random.shuffle(&mut order);
            order[..batch.len()].sort();
        }
        let mut shape = vec![0; order.len()];
        order.iter().zip(batch.iter().chain(core)).for_each(|(&axis, &len)| shape[axis] = len);
        let core = order[batch.len()..].iter().copied().map(Axis).collect();
        Self { layout: Layout::random(random, &shape), order, core }
    }

    fn item<'a, T>(&self, parent: &'a ArrayD<T>, index: &[usize]) -> ArrayViewD<'a, T> {
        let own = &index[index.len() + self.core.len() - self.order.len()..];
        let whole = self.layout.host(parent).permuted_axes(&self.order[..]);
        own.iter().fold(whole, |view, &at| {
            let at = if view.len_of(Axis(0)) == 1 { 0 } else { at };
            view.index_axis_move(Axis(0), at)
        })
    }

    fn item_mut<'a, T>(&self, parent: &'a mut ArrayD<T>, index: &[usize]) -> ArrayViewMutD<'a, T> {
        let whole = self.layout.host_mut(parent).permuted_axes(&self.order[..]);
        index.iter().fold(whole, |view, &at| view.index_axis_move(Axis(0), at))
    }
}

fn for_seeds(target: Target, check: impl Fn(&mut Random) -> Outcome + Sync) -> Outcome {
    let seeds = if target == Target::Gpu || cfg!(debug_assertions) { 80 } else { 1000 };
    Ok((0..seeds).into_par_iter().try_for_each(|seed| {
        let outcome = target.scope(|| check(&mut Random::new(seed)));
        outcome.map_err(|error| format!("seed {seed}: {error}"))
    })?)
}

/// Checks a function of two inputs and one output, whose cores have these shapes.
macro_rules! check {
    ($function:ident, $target:ident, $random:ident, $cores:expr, $element:expr, $plain:expr) => {{
        let lengths = [0, 1, 1, 2, 2, 3, 3, 5];
        let batch: Vec<_> = (0..$random.below(4)).map(|_| $random.pick(&lengths)).collect();
        let batches = [0, 1].map(|_| layout::narrower($random, &batch));
        let [a, b, c] = [(&batches[0], 0), (&batches[1], 1), (&batch, 2)]
            .map(|(batch, number)| Operand::random($random, batch, &$cores[number]));
        let [pa, pb, mut pc] = [&a, &b, &c].map(|it| it.layout.parent($element));
        let mut expected = pc.clone();
        for index in indices(IxDyn(&batch)) {
            let index = index.slice();
            $plain(a.item(&pa, index), b.item(&pb, index), c.item_mut(&mut expected, index));
        }

        let axes = [&a.core[..], &b.core, &c.core];
        let call = $function::axes(&axes);
        let [da, db, dc] = [&pa, &pb, &pc].map(|it| DeviceArray::from_host($target, it));
        let (da, db, mut dc) = (da?, db?, dc?);
        let (la, lb, lc) = (&a.layout, &b.layout, &c.layout);
        call.map_into(la.host(&pa), lb.host(&pb), lc.host_mut(&mut pc))?;
        call.map_into(la.device(&da), lb.device(&db), lc.device_mut(&mut dc))?;
        let mut right = pc == expected && dc.to_host()? == expected;
        if batches.contains(&batch) {
            right &= call.map(la.host(&pa), lb.host(&pb))? == lc.host(&expected);
            right &= call.map(la.host(&pa), lb.device(&db))?.to_host()? == lc.host(&expected);
        }
        if right { Ok(()) } else { Err(format!("{a:?} {b:?} {c:?}").into()) }
    }};
}

fn views_match_the_plain_function(target: Target) -> Outcome {
    fn plain(a: ArrayViewD<f32>, b: ArrayViewD<f32>, c: ArrayViewMutD<f32>) {
        let (a, b) = (a.into_dimensionality().unwrap(), b.into_dimensionality().unwrap());
        matmul(a, b, c.into_dimensionality().unwrap());
    }
    for_seeds(target, |random| {
        let [m, n, p] = [(); 3].map(|()| random.pick(&[0, 1, 2, 3, 4, 5, 8, 9, 17, 33]));
        let cores = [[m, n], [n, p], [m, p]];
        let mut values = Random::new(random.bits());
        check!(matmul, target, random, cores, || values.between(-5.0, 5.0) as f32, plain)
    })
}

fn slices_match_the_plain_function(target: Target) -> Outcome {
    fn plain(x: ArrayViewD<i64>, kernel: ArrayViewD<i64>, mut y: ArrayViewMutD<i64>) {
        let (x, mut dense) = (Vec::from_iter(x.iter().copied()), vec![0; y.len()]);
        convolve(&x, kernel.into_dimensionality().unwrap(), &mut dense);
        y.assign(&ArrayView1::from(&dense));
    }
    for_seeds(target, |random| {
        let (m, n) = (random.pick(&[0, 1, 2, 7, 32, 300]), random.pick(&[1, 2, 3, 9]));
        let cores = [[m], [n], [m + n - 1]];
        let mut values = Random::new(random.bits());
        check!(convolve, target, random, cores, || values.below(1000) as i64 - 500, plain)
    })
}
