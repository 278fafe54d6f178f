//! A function's kernels for no call in particular.

use super::team::{Kind, Team};
use super::variant::{Access, Fixed, Variant};
use super::writer;
use crate::gufunc::Instance;
use crate::plan::shape::{self, Shape};

/// A name and a complete source for each kind of kernel, the most general first.
pub(crate) fn samples(
    instance: Instance,
    name: String,
) -> impl Iterator<Item = (&'static str, String)> {
    let definition = instance.definition;
    let cores = &definition.cores[..definition.operands()];
    let mut sizes = Shape::new();
    for size in definition.sizes {
        let value = size.formula.map_or(Some(4), |formula| formula(&sizes));
        sizes.push(value.map_or(1, |it| it.clamp(1, 64) as usize));
    }
    let strides = cores.iter().map(|it| shape::row_major_strides(&it.shape(&sizes))).collect();
    let words = cores.iter().map(|it| match it.len(&sizes) * it.element.size() % 4 {
        0 => Access::Run,
        _ => Access::Strided,
    });
    let (words, fixed) = (words.collect(), Some(Fixed { sizes: sizes.clone(), strides }));

    let general = |kind, inner, rounds| Variant {
        team: Team { kind, inner, rounds },
        rank: 1,
        operands: vec![Access::Strided; cores.len()],
        fixed: None,
        registers: false,
        zeroes: false,
    };
    let (solo, aligned) = (general(Kind::Lanes(1), 1, 0), vec![Access::Aligned; cores.len()]);
    let variants = [
        ("thread", solo.clone()),
        ("registers", Variant { operands: words, fixed: fixed.clone(), registers: true, ..solo }),
        ("lanes", Variant { operands: aligned, fixed, ..general(Kind::Lanes(8), 2, 2) }),
        ("block", Variant { rank: 2, ..general(Kind::Block, 32, 0) }),
        ("blocks", general(Kind::Blocks, 0, 1)),
    ];
    variants
        .into_iter()
        .map(move |(kind, variant)| (kind, writer::source(&instance, &variant, &name)))
}
