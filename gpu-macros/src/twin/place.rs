//! Places. Their indices are evaluated and checked first, which leaves a place that cannot panic.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use super::{Emitter, attempt, slot};
use crate::tree::{Expr, Kind};

pub struct Place {
    /// Statements to run first.
    pub checks: TokenStream,
    pub tokens: TokenStream,
}

impl Place {
    /// An expression that uses the place once its checks have passed.
    pub fn then(
        self,
        span: proc_macro2::Span,
        with: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let (checks, used) = (self.checks, with(self.tokens));
        if checks.is_empty() { used } else { quote_spanned!(span=> { #checks #used }) }
    }
}

impl Emitter<'_> {
    pub(super) fn place(&mut self, expr: &Expr) -> Place {
        let mut checks = TokenStream::new();
        let tokens = self.part(expr, false, &mut checks);
        Place { checks, tokens }
    }

    /// With `repeated`, the tokens may be evaluated more than once.
    fn part(&mut self, expr: &Expr, repeated: bool, checks: &mut TokenStream) -> TokenStream {
        let span = expr.span;
        match &expr.kind {
            _ if self.is_in_thread(expr) => self.held(expr, repeated, checks),
            Kind::Local(_, name) => quote!(#name),
            Kind::Constant { tokens, hole, .. } => {
                let slot = slot(*hole, span);
                quote_spanned!(span=> (*#slot.constant(&#tokens)))
            }
            Kind::Field(base, member) => {
                let base = self.part(base, repeated, checks);
                quote_spanned!(span=> #base.#member)
            }
            Kind::Deref(reference) => {
                let reference = self.part(reference, repeated, checks);
                quote_spanned!(span=> (*#reference))
            }
            Kind::Index { base, index, call, mutable } => {
                let (base, value) = (self.part(base, true, checks), self.value(index));
                let (name, site) = (self.fresh(index.span), self.site(call.site));
                let index = quote_spanned!(index.span=> __twin::again(&#name));
                let check = if *mutable {
                    quote_spanned!(span=> index_mut_on_device)
                } else {
                    quote_spanned!(span=> index_on_device)
                };
                let check =
                    attempt(*call, span, quote_spanned!(span=> #base.#check(#index, #site)));
                let assume = self.assume_inside(*call, &base, &index);
                checks.extend(quote_spanned!(span=> let #name = #value; #assume #check;));
                quote_spanned!(span=> #base[#index])
            }
            _ => self.held(expr, repeated, checks),
        }
    }

    /// A value as a place, in a variable if it needs one.
    fn held(&mut self, expr: &Expr, repeated: bool, checks: &mut TokenStream) -> TokenStream {
        let span = expr.span;
        let value = match &expr.kind {
            Kind::Temporary(value, hole) => self.tagged(*hole, value),
            _ => self.value(expr),
        };
        if !(repeated || self.in_let && matches!(expr.kind, Kind::Temporary(..))) {
            return quote_spanned!(span=> (#value));
        }
        let name = self.fresh(span);
        checks.extend(quote_spanned!(span=> #name = #value;));
        self.temporaries.push(name.clone());
        quote!(#name)
    }

    pub(super) fn reference(&mut self, expr: &Expr, mutable: bool) -> TokenStream {
        if let Some(reference) = self.peek(expr) {
            return reference;
        }
        let mutability = mutable.then(|| quote!(mut));
        self.place(expr).then(expr.span, |place| quote_spanned!(expr.span=> &#mutability #place))
    }
}
