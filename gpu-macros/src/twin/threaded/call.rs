//! Calls that may wait for other threads, or that are handed memory which those use.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Path;

use super::place::checked;
use super::roots::Root;
use super::thread;
use crate::effects::may_change;
use crate::tree::{Call, Callee, Expr, Kind};
use crate::twin::expr::split;
use crate::twin::{Emitter, attempt, hidden, name, site};

/// The methods of a view that touch no element.
const MEASURES: [&str; 7] = ["len", "is_empty", "dim", "nrows", "ncols", "ndim", "shape"];
/// The methods that `Lent` has for slices, which need no real reference.
const OF_LENT: [&str; 5] = ["len", "is_empty", "fill", "swap", "copy_from_slice"];
/// The methods whose results the race detector follows.
const HANDING: [&str; 7] = ["iter", "iter_mut", "into_iter", "get", "get_mut", "first", "last"];

impl Emitter<'_> {
    pub(super) fn helper(
        &mut self,
        path: &Path,
        args: &[Expr],
        call: Call,
        span: Span,
    ) -> TokenStream {
        let args: Vec<_> = args.iter().map(|arg| self.argument(arg)).collect();
        let ((owner, generics), thread, phase, at) =
            (split(path), thread(), self.phase(span), site(call.site));
        let start = quote_spanned!(span=> #owner::call_in_thread #generics);
        checked(
            span,
            match self.may_wait() {
                true => {
                    quote_spanned!(span=> #start(#path, #thread, #(#args,)* #owner::phase_in_thread(#phase), #at).await)
                }
                false => {
                    quote_spanned!(span=> __thread::now(#start(#path, #thread, #(#args,)* (), #at)))
                }
            },
        )
    }

    fn argument(&mut self, arg: &Expr) -> TokenStream {
        let (span, phase) = (arg.span, self.phase(arg.span));
        match self.roots().borrow(arg) {
            Some(Root::View { .. }) => {
                let view = self.reborrowed_view(arg);
                quote_spanned!(span=> __thread::Arg::viewing(#view, &*#phase))
            }
            Some(_) => {
                let pointer = self.borrowed(arg);
                quote_spanned!(span=> __thread::Arg::pointing(#pointer, &*#phase))
            }
            None => {
                let value = self.value(arg);
                quote_spanned!(span=> __thread::Arg::real(#value))
            }
        }
    }

    pub(super) fn watched(&mut self, items: TokenStream, span: Span) -> TokenStream {
        let at = self.access(span);
        quote_spanned!(span=> __thread::Seen(#items).watched::<__M>(#at))
    }

    /// The call of a method's twin on `receiver`.
    fn finish(&mut self, expr: &Expr, receiver: TokenStream, args: &[TokenStream]) -> TokenStream {
        let Kind::Method { name: plain, generics, call, .. } = &expr.kind else { unreachable!() };
        let (span, twin, at) = (expr.span, name(plain), site(call.site));
        let result =
            attempt(*call, span, quote_spanned!(span=> #receiver.#twin #generics (#(#args,)* #at)));
        match HANDING.iter().any(|it| plain == it) {
            true => self.watched(result, span),
            false => quote_spanned!(span=> (#result)),
        }
    }

    pub(super) fn view_method(&mut self, expr: &Expr) -> TokenStream {
        let Kind::Method { receiver, name, args, call, .. } = &expr.kind else { unreachable!() };
        let (span, phase, text) = (expr.span, self.phase(expr.span), name.to_string());
        let view = match text.as_str() {
            "into_iter" => self.value(receiver),
            _ => self.view(receiver),
        };
        let args = self.values(args);
        let view = match text.as_str() {
            "fill" => {
                let at = site(call.site);
                return quote_spanned!(span=> #view.fill_in_thread::<__M>(#(#args,)* #at));
            }
            "into_iter" => view,
            _ if MEASURES.contains(&text.as_str()) || self.roots().is_view(expr) => view,
            _ if text.ends_with("_mut") => quote_spanned!(span=> #view.escape_mut(&*#phase)),
            _ => quote_spanned!(span=> #view.escape_ref(&*#phase)),
        };
        self.finish(expr, view, &args)
    }

    /// A method of a shared place.
    pub(super) fn lent_method(&mut self, expr: &Expr) -> TokenStream {
        let Kind::Method { receiver, name, args, .. } = &expr.kind else { unreachable!() };
        let (span, phase, text) = (expr.span, self.phase(expr.span), name.to_string());
        // These tell a reference from what it points to.
        if self.roots().pointer(receiver).is_some()
            && ["into_iter", "into"].contains(&text.as_str())
        {
            let (receiver, args) = (self.value(receiver), self.values(args));
            return self.finish(expr, receiver, &args);
        }
        let (pointer, at) = (self.pointer(receiver), self.access(span));
        let [lent, ty, result] = ["lent", "result_type", "result"].map(|it| hidden(it, span));
        let (early, args) = self.early_arguments(args);
        let (start, opened) = match OF_LENT.contains(&text.as_str()) {
            true => (quote!(uncopied()), quote_spanned!(span=> #lent.open(&*#phase))),
            false => (quote!(lend(#ty)), quote_spanned!(span=> (**#lent.open(&*#phase)))),
        };
        let call = self.finish(expr, opened, &args);
        quote_spanned! {span=>
            ({
                let #ty = __lang::Slot::NEW;
                let mut #lent = #pointer.#start;
                #early
                match #call { #result => { #lent.close(#at); #ty.local(&#result); #result } }
            })
        }
    }

    /// Statements that evaluate arguments before the receiver becomes a real reference, as they
    /// must if they use shared memory or wait, and then the arguments.
    fn early_arguments(&mut self, args: &[Expr]) -> (TokenStream, Vec<TokenStream>) {
        let is_call = |kind: &Kind| matches!(kind, Kind::Call { callee: Callee::Helper(..), .. });
        let needed = args.iter().any(|arg| self.roots().is_mentioned(arg) || arg.contains(is_call));
        let mut early = TokenStream::new();
        let each = args.iter().enumerate().map(|(index, arg)| {
            let changes = |later: &Expr| may_change(later, arg, &self.function.locals);
            let stays = match arg.kind {
                Kind::Closure { .. } | Kind::Literal { .. } => true,
                Kind::Local(..) => {
                    !self.is_in_thread(arg) && !args[index + 1..].iter().any(changes)
                }
                _ => false,
            };
            let (value, name) = (self.value(arg), self.fresh(arg.span));
            if stays || !needed {
                return value;
            }
            early.extend(quote_spanned!(arg.span=> let #name = #value;));
            quote!(#name)
        });
        let args = each.collect();
        (early, args)
    }
}
