//! Calls of methods.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, ExprLit, ExprMethodCall, Lit, parse_quote_spanned};

use super::call::is_closure;
use super::expr::bare;
use super::known::Number;
use super::literal::Literal;
use super::slots::{Question, through_slot};
use super::tree::node;
use super::{Form, Lowered, Walk, split};
use crate::errors::NO_HEAP;
use crate::names::{self, OperatorMethod, context};

impl Walk<'_> {
    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> Lowered {
        let (name, span) = (call.method.unraw().to_string(), call.method.span());
        // A user's own methods may have these names too.
        let allocates = match name.as_str() {
            "collect" => matches!(bare(&call.receiver), Expr::MethodCall(_) | Expr::Range(_)),
            name => matches!(name, "to_owned" | "to_string" | "into_boxed_slice"),
        };
        if allocates && call.args.is_empty() {
            return self.reject(&call.method, NO_HEAP);
        }
        if name == "expect"
            && let Some(text @ Expr::Lit(ExprLit { lit: Lit::Str(_), .. })) = call.args.first().map(bare)
        {
            let (option, value) = (&call.receiver, self.temporary());
            return self.value(&parse_quote_spanned! {span=>
                match #option.__into_option() { ::core::option::Option::Some(#value) => #value, _ => std::panic!("{}", #text) }
            });
        }

        let (receiver, numbers) = (self.place(&call.receiver), names::numbers_with(&name));
        let is_of_number = match receiver.known.number() {
            Some(Number::Float) => numbers.contains(&"f32"),
            Some(Number::Integer) => numbers.contains(&"u32") && numbers.contains(&"i32"),
            _ => false,
        };
        let arguments = self.with_closures(&name, span, &call.args);
        // What a float's method takes as a float has the receiver's type.
        let of_receiver = |argument: &Expr| match Literal::folded(argument)? {
            (literal @ Literal::Float(..), false) if is_of_number => Some(literal.of_context(argument)),
            _ => None,
        };
        let arguments =
            arguments.iter().map(|argument| of_receiver(argument).unwrap_or_else(|| self.located(argument)));
        let ((mut arguments, trees), context) = (split(arguments), context());
        let (method, generics) = (names::method_sibling(&call.method), &call.turbofish);
        let called_on = |code: &TokenStream, arguments: &[TokenStream]| quote_spanned!(span=> #code.#method #generics(#(#arguments,)* #context));
        let mut operator = None;
        let (fact, code) = if self.form == Form::Native || self.is_builtin || is_of_number {
            self.resolved(called_on(&receiver.code, &arguments), is_of_number, span)
        } else {
            let place = &receiver.code;
            let (fact, mut reference) =
                self.probe(Question::Method, "receiver", quote_spanned!(span=> &#place));
            operator = self.ask_for_operator(call, &mut reference, &mut arguments);
            let call = called_on(&quote_spanned!(span=> (*#reference)), &arguments);
            (fact, through_slot(fact, "call_method", &call))
        };
        let known = if is_of_number { receiver.known.after_method(&name) } else { Default::default() };
        let numbers = if is_of_number { &[] } else { numbers };
        let tree = node!(Method, fact, name, receiver.tree, trees, numbers, operator, self.line(span));
        Lowered { code: receiver.around(code), tree, known }
    }

    /// If the method is named like an operator's, a fact that tells whether Rust considers the operator's trait.
    fn ask_for_operator(
        &mut self,
        call: &ExprMethodCall,
        reference: &mut TokenStream,
        arguments: &mut [TokenStream],
    ) -> Option<usize> {
        let name = &call.method;
        let question = match (OperatorMethod::of(&name.to_string())?, call.args.first().map(bare)) {
            (OperatorMethod::Unary, None) => quote!(#name()),
            (OperatorMethod::Binary, Some(it)) if arguments.len() == 1 && !is_closure(it) => {
                quote!(#name(()))
            }
            _ => return None,
        };
        let (fact, probed) = self.probe(Question::ByName(question), "receiver", reference.clone());
        *reference = match arguments {
            [operand] => {
                *operand = through_slot(fact, "left", operand);
                probed
            }
            _ => {
                let no_operand = through_slot(fact, "left", &quote!(()));
                quote!((#no_operand, #probed).1)
            }
        };
        Some(fact)
    }
}
