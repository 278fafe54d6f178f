//! Splits a shape into the lanes that a reduction or a scan works along.

use super::shape::Shape;
use super::{Extent, Plan, Positions};
use crate::job::{Place, Raw};

/// Two plans with the same operands: those given, then the row-major position in the whole shape.
pub(crate) struct Lanes {
    /// Picks a lane, in the memory order of the largest input. Its own
    /// [`position`](Plan::position) is the lane's row-major number.
    pub(crate) kept: Plan,
    /// Runs along a lane in row-major order. It has one axis unless every axis is reduced.
    pub(crate) along: Plan,
    leader: usize,
}

impl Lanes {
    /// Without an `axis` the whole shape is one lane. `shape` is not empty, and the operands
    /// broadcast to it. The first `inputs` of them are what is read.
    pub(crate) fn new(
        shape: &[usize],
        axis: Option<usize>,
        operands: &[Raw],
        inputs: usize,
        position_strides: &[isize],
    ) -> Self {
        let weight = |&it: &usize| match operands[it].place {
            Place::Scalar(_) | Place::Range(_) => 0,
            Place::Host(_) | Place::Gpu(..) => operands[it].distinct_shape().iter().product(),
        };
        let leader = (0..inputs).rev().max_by_key(weight).unwrap_or(0);
        let part = |along: bool, leader| {
            let is_in = |it| axis.is_none_or(|axis| axis == it) == along;
            let own: Shape =
                (0..shape.len()).map(|it| if is_in(it) { shape[it] } else { 1 }).collect();
            let positions = Extent::Axes(shape, position_strides);
            let extents = operands.iter().map(|it| it.extent).chain([positions]);
            let mut plan = Plan::new(&own, extents, leader, Positions::Exact);
            if plan.len() == 1 {
                plan.strides.fill(0);
            }
            plan
        };
        Self { kept: part(false, leader), along: part(true, operands.len()), leader }
    }

    /// How many lanes there are.
    pub(crate) fn count(&self) -> usize {
        self.kept.len()
    }

    /// How long each is.
    pub(crate) fn len(&self) -> usize {
        self.along.len()
    }

    /// The operand that is the position in the whole shape.
    pub(crate) fn position(&self) -> usize {
        self.kept.position() - 1
    }

    /// Whether neighbouring lanes lie closer together in memory than a lane's elements, as the
    /// columns of a C-order matrix do.
    pub(crate) fn are_interleaved(&self) -> bool {
        let distance = |plan: &Plan| plan.stride(self.leader, plan.inner()).unsigned_abs();
        (1..distance(&self.along)).contains(&distance(&self.kept))
    }

    /// All the axes in one plan, with those `along` a lane outermost or innermost.
    pub(crate) fn joined(&self, along_first: bool) -> Plan {
        let [outer, inner] =
            if along_first { [&self.along, &self.kept] } else { [&self.kept, &self.along] };
        Plan {
            shape: outer.shape.iter().chain(&inner.shape).copied().collect(),
            strides: outer.strides.iter().chain(&inner.strides).copied().collect(),
            columns: outer.columns,
            row_major: false,
        }
    }
}

/// A box of a plan's elements that are consecutive in its order.
pub(crate) struct Slab<'a> {
    plan: &'a Plan,
    /// The number of its first element.
    pub(crate) start: usize,
    /// The lengths of the plan's last axes that it covers.
    pub(crate) shape: Shape,
}

impl Slab<'_> {
    pub(crate) fn offset(&self, operand: usize) -> isize {
        self.plan.offset(operand, self.start)
    }

    pub(crate) fn strides(&self, operand: usize) -> impl Iterator<Item = isize> {
        self.plan.strides(operand).skip(self.plan.rank() - self.shape.len())
    }
}

impl Plan {
    /// An operand's offset at the element with this number, counted in the plan's order.
    pub(crate) fn offset(&self, operand: usize, mut number: usize) -> isize {
        let mut offset = 0;
        for axis in (1..self.rank()).rev() {
            offset += (number % self.shape[axis]) as isize * self.stride(operand, axis);
            number /= self.shape[axis];
        }
        offset + number as isize * self.stride(operand, 0)
    }

    /// Covers these elements with the fewest boxes, in order.
    pub(crate) fn slabs(&self, elements: std::ops::Range<usize>) -> impl Iterator<Item = Slab<'_>> {
        let mut next = elements.start;
        std::iter::from_fn(move || {
            let (start, left) = (next, elements.end - next);
            let (mut axis, mut each) = (self.inner(), 1);
            while axis > 0
                && let whole = each * self.shape[axis]
                && whole <= left
                && start.is_multiple_of(whole)
            {
                (axis, each) = (axis - 1, whole);
            }
            let mut shape = Shape::from(&self.shape[axis..]);
            shape[0] = (left / each).min(shape[0] - start / each % shape[0]);
            next += shape[0] * each;
            (left > 0).then_some(Slab { plan: self, start, shape })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slabs_grow_and_then_shrink() {
        let (shape, strides) = ([4, 3, 5], [100, 10, 1]);
        let operand = [Extent::Axes(&shape, &strides)];
        let plan = Plan::new(&shape, operand.into_iter(), 0, Positions::Exact);
        let slabs: Vec<_> = plan.slabs(7..52).map(|it| (it.offset(0), it.shape.to_vec())).collect();
        let expected: [(isize, &[usize]); 5] =
            [(12, &[3]), (20, &[1, 5]), (100, &[2, 3, 5]), (300, &[1, 5]), (310, &[2])];
        assert_eq!(slabs, expected.map(|(offset, shape)| (offset, shape.to_vec())));
    }
}
