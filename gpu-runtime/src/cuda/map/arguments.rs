//! Lays out a launch's grid and arguments, as `map.cuh` declares them.

use std::ffi::c_void;

use smallvec::SmallVec;

use super::variant::{Variant, Walk};
use crate::Error;
use crate::cuda::Grid;
use crate::job::{Job, Place};
use crate::plan::Plan;
use crate::plan::shape::Shape;

const WARP: usize = 32;

/// What bounds a grid.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// In a block of the compiled kernel.
    pub(super) threads: usize,
    pub(super) multiprocessors: usize,
}

pub(super) struct Arguments {
    /// The parameters other than scalars, one after another.
    words: SmallVec<[u64; 64]>,
    parameters: SmallVec<[Parameter; 12]>,
    pub(super) grid: Grid,
}

enum Parameter {
    Words { start: usize },
    Value(*const u8),
}

impl Arguments {
    pub(super) fn new(
        job: &Job,
        plan: &Plan,
        variant: &Variant,
        limits: Limits,
    ) -> Result<Self, Error> {
        let mut counts: Shape = plan.shape().into();
        let mut face = [0, 0];
        if let (Walk::Tiles { side }, [.., height, width]) = (variant.walk, &mut counts[..]) {
            face = [*height, *width];
            (*height, *width) = (height.div_ceil(side), width.div_ceil(side));
        }
        let items = counts.iter().product();
        let (threads, full_blocks, blocks) = divide(items, variant.walk, limits);
        // An output that long would not fit in any GPU's memory.
        let blocks =
            i32::try_from(blocks).map_err(|_| Error::TooLarge { shape: job.shape.to_vec() })?;
        let grid = Grid::line(blocks as usize, threads);
        let mut arguments = Self { words: SmallVec::new(), parameters: SmallVec::new(), grid };

        // The first coordinate is what is left of the item's number, so it needs no divisor.
        let divisors = counts[1..].iter().flat_map(|&count| divisor(count as u64, variant.wide));
        arguments.push(
            [items, full_blocks, face[0], face[1], 0, 0, 0]
                .map(|it| it as u64)
                .into_iter()
                .chain(divisors),
        );
        let linear =
            |first, index| [first].into_iter().chain(plan.strides(index).map(|it| it as u64));
        for (index, operand) in job.operands().enumerate() {
            match operand.place {
                Place::Scalar(value) => arguments.parameters.push(Parameter::Value(value)),
                Place::Range(first) | Place::Gpu(_, first) => arguments.push(linear(first, index)),
                Place::Host(_) => unreachable!("host operands are staged first"),
            }
        }
        arguments.push(linear(0, plan.position()));
        Ok(arguments)
    }

    fn push(&mut self, words: impl IntoIterator<Item = u64>) {
        self.parameters.push(Parameter::Words { start: self.words.len() });
        self.words.extend(words);
    }

    /// A pointer to each parameter, valid until the arguments move.
    pub(super) fn pointers(&self) -> SmallVec<[*mut c_void; 12]> {
        let pointer = |parameter: &Parameter| match *parameter {
            Parameter::Words { start } => self.words[start..].as_ptr().cast_mut().cast(),
            Parameter::Value(value) => value.cast_mut().cast(),
        };
        self.parameters.iter().map(pointer).collect()
    }
}

/// The threads in a block, the blocks whose threads all have a full batch, and all the blocks. A
/// small job takes small blocks, so that it still reaches every multiprocessor.
fn divide(items: usize, walk: Walk, limits: Limits) -> (usize, usize, usize) {
    let Walk::Runs { groups, lanes } = walk else { return (walk.threads(), 0, items) };
    let batch = groups * lanes;
    let threads = (items / batch / limits.multiprocessors).next_power_of_two().max(WARP);
    let threads = threads.min(walk.threads()).min(limits.threads);
    let (full, rest) = (items / (threads * batch), items % (threads * batch));
    (threads, full, full + rest.div_ceil(threads))
}

/// A `Divisor`: Granlund and Montgomery's multiplier, rounded up and without its leading bit.
fn divisor(value: u64, wide: bool) -> [u64; 3] {
    let shift = value.next_power_of_two().ilog2();
    let excess = u128::from((1 << shift) - value) << if wide { 64 } else { 32 };
    [value, (excess / u128::from(value)) as u64 + 1, shift.into()]
}

#[cfg(test)]
mod tests {
    use super::divisor;

    #[test]
    fn multiplying_divides_exactly() {
        for (bits, wide) in [(32, false), (64, true)] {
            let top: u64 = (1 << (bits - 1)) - 1;
            for value in (1..300).chain([641, 65_535, 65_537, top / 3, top / 2 + 2, top]) {
                let [_, multiplier, shift] = divisor(value, wide);
                let edge = top / value * value;
                for n in [0, 1, value - 1, value, edge - 1, edge, top] {
                    let high = ((u128::from(n) * u128::from(multiplier)) >> bits) as u64;
                    assert_eq!((high + n) >> shift, n / value, "{n} / {value}");
                }
            }
        }
    }
}
