//! Loops that can pause between rounds, so that the CPU takes many elements round them together.
//! `lang::lane` in the runtime explains how.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Lifetime;

use super::control::label;
use super::{Emitter, hidden};
use crate::tree::{Callee, Expr, Function, Kind, Label, LocalId, Source, Statement};
use crate::usage::{Usage, mentioned};

#[derive(Default)]
pub struct Pauses {
    /// The variables that each such loop may change.
    loops: HashMap<Label, Vec<LocalId>>,
    /// Those that they only read.
    kept: HashSet<LocalId>,
}

/// Whether the compiler is likely to know how many items there are.
fn is_fixed(source: &Source) -> bool {
    fn known(expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Method { name, .. } if name == "len" => true,
            Kind::Method { receiver, args, .. } => known(receiver) && args.iter().all(known),
            Kind::Range { start, end: Some(end), .. } => {
                start.iter().all(|it| known(it)) && known(end)
            }
            Kind::Binary(_, left, right, _) => known(left) && known(right),
            Kind::Cast(value, ..) => known(value),
            kind => matches!(kind, Kind::Literal { .. } | Kind::Constant { .. }),
        }
    }
    match source {
        Source::Range { start, end, .. } => known(start) && known(end),
        Source::Iterator(source, _) => known(source),
    }
}

/// The label and the body of a loop.
fn as_loop(expr: &Expr) -> Option<(Label, &Expr)> {
    match &expr.kind {
        Kind::Loop(label, body) | Kind::For { label, body, .. } => Some((*label, body)),
        _ => None,
    }
}

/// Whether a loop's items, if it has any, come from a range. Those of an array cannot be saved.
fn counts(each: &Expr) -> bool {
    let Kind::For { source: Source::Iterator(source, _), .. } = &each.kind else { return true };
    source.contains(|kind| matches!(kind, Kind::Range { .. }))
}

fn is_open_ended(kind: &Kind) -> bool {
    match kind {
        Kind::For { source: source @ Source::Range { .. }, .. } => !is_fixed(source),
        kind => matches!(kind, Kind::Loop(..)),
    }
}

/// The variables that come into being inside `each`.
fn declared(each: &Expr) -> HashSet<LocalId> {
    let mut declared = HashSet::new();
    each.walk(&mut |expr| match &expr.kind {
        Kind::Block(block) => {
            declared.extend(block.statements.iter().flat_map(Statement::declared))
        }
        Kind::Match(_, arms) => declared.extend(arms.iter().flat_map(|arm| arm.pattern.locals())),
        Kind::For { item, .. } => declared.extend([*item]),
        Kind::Closure { lambda, .. } => declared.extend(lambda.params.iter().map(|it| it.0)),
        _ => {}
    });
    declared
}

impl Pauses {
    /// Takes each loop that is in no loop or closure, and has no open-ended loop inside.
    pub fn of(function: &Function) -> Self {
        let (mut loops, mut nested) = (Vec::new(), HashSet::new());
        function.lambda.body.walk(&mut |expr| {
            let inside = match (&expr.kind, as_loop(expr)) {
                (Kind::Closure { lambda, .. }, _) => &*lambda.body,
                (_, Some((label, body))) if !nested.contains(&label) => {
                    let fits = counts(expr) && !body.contains(is_open_ended);
                    loops.extend(fits.then_some((expr, label, body)));
                    body
                }
                _ => return,
            };
            inside.walk(&mut |expr| nested.extend(as_loop(expr).map(|it| it.0)));
        });

        let (mut pauses, usage) = (Self::default(), Usage::of(function));
        for (each, label, body) in loops.into_iter().take(MOST_LOOPS) {
            let (declared, tied) = (declared(each), usage.tied(Some(body)));
            let mut outer = mentioned(body);
            outer.retain(|local| !declared.contains(local));
            outer.sort_by_key(|local| local.0);
            outer.dedup();
            let (changed, read): (Vec<_>, Vec<_>) =
                outer.iter().partition(|local| function.locals[local.0].mutable);
            // Each changed variable is borrowed between rounds, so it must be there and be free.
            let is_free =
                |local: &LocalId| !tied.contains(local) && function.locals[local.0].ty.is_some();
            if changed.iter().all(is_free) && !outer.iter().any(|it| function.locals[it.0].deferred)
            {
                pauses.kept.extend(read);
                pauses.loops.insert(label, changed);
            }
        }
        // A constant is worth more to the optimiser than a saved value.
        function.lambda.body.walk(&mut |expr| {
            let Kind::Block(block) = &expr.kind else { return };
            for statement in &block.statements {
                if let [Expr { kind: Kind::Literal { .. } | Kind::Constant { .. }, .. }] =
                    statement.exprs()[..]
                {
                    statement.declared().iter().for_each(|local| _ = pauses.kept.remove(local));
                }
            }
        });
        pauses
    }
}

/// Only the first loop that an element reaches pauses, so few are worth their code.
const MOST_LOOPS: usize = 4;

/// Whether the function has a loop, or may call something that has one.
pub fn may_pause(function: &Function) -> bool {
    let usage = Usage::of(function);
    function.lambda.body.contains(|kind| match kind {
        Kind::Loop(..) | Kind::For { .. } | Kind::Call { callee: Callee::Helper(..), .. } => true,
        Kind::Call { callee: Callee::Associated { owner, .. }, .. } => {
            !crate::usage::names_number(owner)
        }
        Kind::Method { receiver, .. } => !usage.gives_number(receiver),
        _ => false,
    })
}

fn round(label: Label) -> Lifetime {
    Lifetime::new(&format!("'__round{}", label.0), Span::mixed_site())
}

impl Emitter<'_> {
    /// Follows the declaration of a variable.
    pub(super) fn keep(&self, local: LocalId) -> Option<TokenStream> {
        let (name, lane) = (&self.function.locals[local.0].name, self.lane());
        let kept = self.pauses.kept.contains(&local);
        kept.then(|| quote_spanned!(name.span()=> let #name = #lane.keep(#name);))
    }

    /// The expression, if it is a loop that can pause or a `continue` of one.
    pub(super) fn pausing(&mut self, expr: &Expr) -> Option<TokenStream> {
        let span = expr.span;
        if let Kind::Continue(name) = expr.kind {
            let round = self.pauses.loops.contains_key(&name).then(|| round(name))?;
            return Some(quote_spanned!(span=> break #round));
        }
        let (name, body) = as_loop(expr)?;
        let names = self.pauses.loops.get(&name)?.iter().map(|it| &self.function.locals[it.0].name);
        let mut variables = names.rfold(quote!(()), |rest, name| quote!((&mut #name, #rest)));
        let (name, round, lane) = (label(name), round(name), self.lane());
        let [items, pausing, fault, item] =
            ["items", "pausing", "fault", "item"].map(|it| hidden(it, span));
        let unless_fault = |tokens| quote!(match #tokens { __Ok(#item) => #item, __Err(#fault) => return __Err(#fault) });

        let (mut source, mut is_long, mut first) = (quote!(()), quote!(true), quote!());
        if let Kind::For { source: from, item: variable, .. } = &expr.kind {
            let next;
            (source, next) = match from {
                Source::Range { start, end, closed } => (
                    self.range(Some(start), Some(end), *closed, span),
                    quote_spanned!(span=> ::core::iter::Iterator::next(&mut #items)),
                ),
                Source::Iterator(value, at) => {
                    let (at, tokens) = (self.site(*at), self.value(value));
                    (
                        quote_spanned!(value.span=> __twin::IntoIter::start(#tokens)),
                        unless_fault(
                            quote_spanned!(span=> __twin::Iter::next::<false>(&mut #items, #at)),
                        ),
                    )
                }
            };
            if is_fixed(from) {
                is_long = quote!(__lang::lane::is_long(&#items));
            }
            variables = quote!((__lang::lane::Items(&mut #items), #variables));
            let (declaration, note) = (self.declaration(*variable), self.note([*variable]));
            first = quote!(let ::core::option::Option::Some(#declaration) = (#next) else { break #name }; #note);
        }
        let start = unless_fault(quote!(#lane.start(#is_long, #variables)));
        let (body, repeat) = (self.braced(body), unless_fault(quote!(#pausing.repeat(#variables))));
        Some(quote_spanned! {span=>
            match #source {
                mut #items => {
                    let #pausing = #start;
                    #name: loop {
                        #round: { #first #body };
                        #repeat
                    }
                }
            }
        })
    }
}
