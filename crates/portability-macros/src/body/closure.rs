//! Closures, and calls of them.

use std::collections::BTreeSet;

use quote::quote;
use syn::{Expr, ExprCall, ExprClosure, Pat, ReturnType};

use super::coercion::may_be_reference;
use super::expr::bare;
use super::known::Known;
use super::tree::node;
use super::{Form, Lowered, Walk};
use crate::names::private;

impl Walk<'_> {
    pub(super) fn closure(&mut self, closure: &ExprClosure) -> Lowered {
        if closure.asyncness.is_some() {
            return self.reject(closure.asyncness, "a kernel cannot be `async`");
        }
        let (mark, outer_locals, earlier_uses) =
            (self.scopes.mark(), self.scopes.locals(), self.scopes.uses.len());
        let (mut parameters, mut trees, mut prologue) = (Vec::new(), Vec::new(), Vec::new());
        if self.form == Form::Shadow {
            // rustc borrow-checks a closure on its own, even inside code that cannot be reached.
            let private = private();
            prologue.push(quote!(#private::diverge();));
        }
        for input in &closure.inputs {
            let (Lowered { code, tree, .. }, name) =
                (self.irrefutable(input, Known::Nothing), self.temporary());
            let (fact, argument) = self.stated(quote!(#name));
            trees.push(node!(, tree, fact));
            if self.form == Form::Native {
                parameters.push(code);
                continue;
            }
            let (pattern, ty) = match input {
                Pat::Type(it) => (&*it.pat, vec![&it.ty]),
                pattern => (pattern, Vec::new()),
            };
            parameters.push(quote!(#name #(: #ty)*));
            prologue.push(quote!(let #pattern = #argument;));
        }
        let Lowered { code, tree, .. } = self.closure_body(closure);
        self.scopes.restore(mark);

        let uses = self.scopes.uses[earlier_uses..].iter().copied();
        let captured: BTreeSet<_> = uses.filter(|local| *local < outer_locals).collect();
        let moved = Vec::from_iter(captured.iter().copied().filter(|_| closure.capture.is_some()));
        let state = Vec::from_iter(moved.iter().copied().filter(|local| self.scopes.is_mutable(*local)));
        // One that borrows nothing may outlive its function, so it must not borrow the context either.
        let owns_context = captured.is_empty() && self.form == Form::Native;
        let (capture, output) = (closure.capture.or(owns_context.then(Default::default)), &closure.output);
        let code = quote!((#capture |#(#parameters),*| #output { #(#prologue)* #code }));
        Lowered::new(code, node!(Closure, trees, tree, moved, state))
    }

    fn closure_body(&mut self, closure: &ExprClosure) -> Lowered {
        let (label, jumps) = (self.scopes.enter_function(None), self.reference_jumps);
        let Lowered { code, tree, .. } = self.value(&closure.body);
        let body = Lowered::new(code, node!(Labelled, label, tree));
        match &closure.output {
            ReturnType::Type(_, ty) => self.coerced(body, ty),
            _ if may_be_reference(&closure.body) || self.reference_jumps > jumps => self.adjusted(body),
            _ => body,
        }
    }

    /// A closure that may be changed is called in place. Any other call may as well use a copy.
    pub(super) fn closure_call(&mut self, call: &ExprCall) -> Lowered {
        let is_in_place = match bare(&call.func) {
            Expr::Path(it) => self.local_number(it).is_some_and(|local| self.scopes.is_mutable(local)),
            other => matches!(other, Expr::Unary(_)),
        };
        let (Lowered { code, mut tree, .. }, (arguments, trees)) =
            (self.value(&call.func), self.values(&call.args));
        if is_in_place {
            tree = node!(Borrow, tree, false);
        }
        Lowered::new(quote!((#code)(#(#arguments),*)), node!(CallClosure, tree, trees))
    }
}
