//! Proves that the iterations of a loop are independent.
//!
//! They are if the loop runs to its end, changes no local from outside it, and each iteration
//! keeps to its own part of every array that it writes. The borrow checker does the rest: while a
//! loop writes an output, nothing else that refers to it can be in use.

use std::collections::HashSet;

use proc_macro2::Span;

use super::facts::{Class, Facts};
use super::linear::Atom;
use super::reduction::{self, Update};
use super::uses::{How, Use, address, declared, exits};
use crate::sharing::Reduction;
use crate::tree::{Expr, Kind, Local, LocalId, Source};

/// With the runtime's limit on a spread loop's length, this keeps an index from wrapping around.
const LARGEST_STEP: u64 = 1 << 16;

/// Why a loop stays in order.
pub struct Obstacle {
    pub span: Span,
    pub reason: String,
}

#[derive(Default)]
pub struct Proof {
    /// The outputs that the loop writes.
    pub arrays: Vec<LocalId>,
    pub reductions: Vec<Reduction>,
}

pub struct Prover<'a> {
    pub facts: &'a Facts,
    pub locals: &'a [Local],
}

fn obstacle<T>(at: &Expr, reason: impl Into<String>) -> Result<T, Obstacle> {
    Err(Obstacle { span: at.span, reason: reason.into() })
}

impl Prover<'_> {
    /// `may_reduce` says which locals from outside the loop may be reduced.
    pub fn prove(
        &self,
        each: &Expr,
        may_reduce: impl Fn(LocalId) -> bool,
    ) -> Result<Proof, Obstacle> {
        let Kind::For { label, source: Source::Range { .. }, item, body } = &each.kind else {
            return obstacle(each, "it is not a `for` loop over a range such as `0..n`");
        };
        let stays = |jump: &Expr| matches!(jump.kind, Kind::Continue(to) if to == *label);
        if let Some(jump) = exits(body).into_iter().find(|jump| !stays(jump)) {
            return obstacle(jump, "it may end early");
        }
        let (mut updates, mut print) = (Vec::new(), None);
        body.walk(&mut |expr| {
            updates.extend(reduction::update(expr));
            print = print.or(matches!(expr.kind, Kind::Print(_)).then_some(expr));
        });
        if let Some(print) = print {
            return obstacle(print, "it prints");
        }

        let inner = declared(each);
        let mut uses = self.facts.uses(body);
        uses.retain(|it| !inner.contains(&it.local) && it.how != How::Shape);
        let (mut proof, mut seen) = (Proof::default(), HashSet::new());
        for write in uses.iter().filter(|it| it.how >= How::Write && seen.insert(it.local)) {
            let local = write.local;
            let uses: Vec<_> = uses.iter().filter(|it| it.local == local).collect();
            if let Class::Output { rank: rank @ 1.., .. } = self.facts.class(local) {
                self.separate(&uses, rank, *item, &inner)?;
                proof.arrays.push(local);
                continue;
            }
            let reduction = self.reduction(write, &uses, &updates)?;
            if !may_reduce(local) {
                let name = &self.locals[local.0].name;
                let reason = format!("it accumulates `{name}`, and only `prange` may reorder that");
                return obstacle(write.mention, reason);
            }
            proof.reductions.push(reduction);
        }
        Ok(proof)
    }

    fn reduction(
        &self,
        write: &Use,
        uses: &[&Use],
        updates: &[Update],
    ) -> Result<Reduction, Obstacle> {
        let (local, name) = (write.local, &self.locals[write.local.0].name);
        let through = self.facts.is_output(local);
        let updates: Vec<_> =
            updates.iter().filter(|it| it.local == local && it.through == through).collect();
        let Some(&&Update { reducer, .. }) = updates.first() else {
            let advice = match self.facts.class(local) {
                Class::Lending => "; if it is a number, give its `let` a type",
                Class::Sequence { .. } => "; unlike a local array, a scratch array can be shared",
                Class::Number => "; a `prange` can accumulate it with `+`, `*`, `min` or `max`",
                _ => "",
            };
            let reason = format!("an iteration may change `{name}`, which the others use{advice}");
            return obstacle(write.mention, reason);
        };
        if let Some(other) = updates.iter().find(|it| it.reducer != reducer) {
            return obstacle(
                other.mentions[0],
                format!("`{name}` is accumulated by two different operations"),
            );
        }
        let accounted: HashSet<_> =
            updates.iter().flat_map(|it| &it.mentions).map(|it| address(it)).collect();
        match uses.iter().find(|it| !accounted.contains(&address(it.mention))) {
            Some(other) => {
                obstacle(other.mention, format!("`{name}` is used while it is being accumulated"))
            }
            None => Ok(Reduction { local, through, reducer }),
        }
    }

    /// Looks for an axis on which no two iterations have an index in common.
    fn separate(
        &self,
        uses: &[&Use],
        rank: usize,
        item: LocalId,
        inner: &HashSet<LocalId>,
    ) -> Result<(), Obstacle> {
        let (name, counter) = (&self.locals[uses[0].local.0].name, &self.locals[item.0]);
        let counter =
            if counter.hidden { "the counter".into() } else { format!("`{}`", counter.name) };
        let index = |it: &Use, axis: usize| {
            let form = self.facts.linear(it.position.get(axis).copied()??)?;
            let step = form.terms.get(&Atom::Local(item.0))?.unsigned_abs();
            let others_fixed = form.locals().all(|local| local == item || !inner.contains(&local));
            (it.position.len() == rank && others_fixed && step <= LARGEST_STEP)
                .then_some((form, step))
        };
        if let Some(loose) = uses.iter().find(|it| (0..rank).all(|axis| index(it, axis).is_none()))
        {
            let reason = match loose.position.len() {
                0 => format!("it uses `{name}` as a whole while writing to it"),
                _ => format!(
                    "two iterations may reach the same element of `{name}`: no index here is {counter}, or a multiple of it, plus a fixed number"
                ),
            };
            return obstacle(loose.mention, reason);
        }
        let apart = |axis: usize| {
            let forms: Vec<_> = uses.iter().map(|it| index(it, axis)).collect::<Option<_>>()?;
            let (first, step) = &forms[0];
            let offsets = || forms.iter().map(|(form, _)| form.constant);
            let spread = offsets().max()?.abs_diff(offsets().min()?);
            Some(spread < *step && forms.iter().all(|(form, _)| form.terms == first.terms))
        };
        if (0..rank).any(|axis| apart(axis) == Some(true)) {
            return Ok(());
        }
        let reason = format!("one iteration may use an element of `{name}` that another writes");
        obstacle(uses.iter().rfind(|it| it.how == How::Read).unwrap_or(&uses[0]).mention, reason)
    }
}
