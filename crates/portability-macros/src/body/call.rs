//! Calls of functions, methods, closures and constructors.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::token::Comma;
use syn::{Expr, ExprCall, ExprLit, ExprMethodCall, ExprPath, Lit, PathArguments, parse_quote_spanned};

use super::expr::{bare, last_name};
use super::{Form, Lowered, OwnerKind, Walk, line, through_slot};
use crate::errors::{NO_HEAP, name_in_std};
use crate::names::{self, context, private, private_at};
use crate::namesakes;

const RECURSION: &str = "a kernel cannot be recursive: use a loop, with an array for a stack if it needs one";

/// The segment of a path before its last, or the type in `<T>::name`.
fn qualifier(path: &ExprPath) -> Option<String> {
    match &path.qself {
        Some(qself) if qself.position == 0 => Some(qself.ty.to_token_stream().to_string()),
        _ => path.path.segments.iter().rev().nth(1).map(|segment| segment.ident.unraw().to_string()),
    }
}

fn is_closure(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Closure(_))
}

impl Walk<'_> {
    pub(super) fn call(&mut self, call: &ExprCall) -> Lowered {
        let path = match bare(&call.func) {
            Expr::Path(path) if self.local(path).is_none() => path,
            _ => return self.closure_call(call),
        };
        let name = last_name(&path.path);
        if name.starts_with(char::is_uppercase) {
            return self.construct(path, call);
        }
        match (name_in_std(&path.path, 1).as_deref(), name.as_str(), call.args.len()) {
            (Some("Vec" | "String" | "HashMap"), "new", 0) | (Some("Box" | "Rc" | "Arc"), "new", 1) => {
                return self.reject(call, NO_HEAP);
            }
            (Some("Vec" | "String"), "with_capacity" | "from", 1) => return self.reject(call, NO_HEAP),
            (_, "size_of" | "align_of", 0) => return self.constant_value(call),
            _ if self.is_recursive(path) => return self.reject(call, RECURSION),
            _ => {}
        }
        let span = path.path.segments.last().map_or_else(Span::call_site, |last| last.ident.span());
        let is_like_std = self.may_be_of_std(path, call);
        let module = names::function_of_std(&name).filter(|_| is_like_std).map(|(module, _)| module.into());
        let qualified = format!("{}::{name}", qualifier(path).or(module).unwrap_or_default());
        let arguments = self.with_closures(&qualified, span, &call.args);
        let has_closure = arguments.iter().any(is_closure);
        let (callee, (arguments, trees), context) =
            (self.callee(path, call, span), self.values(&arguments), context());
        let direct = quote_spanned!(span=> (#callee)(#(#arguments,)* #context));
        // Only the function's type can tell which function the name leads to.
        let (fact, code) = if self.form == Form::Native || !(is_like_std || self.may_be_inherent(path, call))
        {
            self.resolved(direct)
        } else if is_like_std && has_closure {
            // A closure takes its signature from the call that it is written in, so it cannot be shared.
            let private = private();
            let beside = quote!({ let it = #path; (it, it(|_| #private::never())) });
            self.probe("imported_callee", "call_beside", quote!(#direct, #beside))
        } else {
            let names: Vec<_> = arguments.iter().map(|_| self.temporary()).collect();
            let call = quote_spanned!(span=> (#callee)(#(#names,)* #context));
            let (fact, code) = self.probe(
                if is_like_std { "imported_callee" } else { "associated_callee" },
                "call_beside",
                quote!(#call, { let it = #path; (it, it(#(#names),*)) }),
            );
            (fact, quote!((match (#(#arguments,)*) { (#(#names,)*) => #code })))
        };
        let line = line(span);
        let mut tree = quote!(__tree::Expr::Call { callee: #fact, arguments: &[#(#trees),*], line: #line });
        if let Some(qualifier) = self.concrete_qualifier(path) {
            tree = quote!(__tree::Expr::Qualified(#qualifier, &#tree));
        }
        Lowered { code, tree }
    }

    /// The `Type` of `Type::name`, unless it is a type parameter or comes from one, and so has no inherent functions.
    fn concrete_qualifier(&self, path: &ExprPath) -> Option<String> {
        let qualifier = qualifier(path).filter(|it| names::is_type_like(it) || path.qself.is_some())?;
        let root = match &path.qself {
            Some(qself) if qself.position > 0 => return None,
            Some(_) => qualifier.split(' ').next()?.to_owned(),
            None => path.path.segments.first()?.ident.to_string(),
        };
        let is_generic = self.function.owner.type_parameters.contains(&root)
            || self.function.signature.generics.type_params().any(|it| it.ident == root);
        let is_projection = root == "<" || (root == "Self" && qualifier != "Self");
        (!self.function.is_builtin && !is_generic && !is_projection).then_some(qualifier)
    }

    fn is_recursive(&self, path: &ExprPath) -> bool {
        let has_own_name =
            path.path.segments.last().is_some_and(|last| last.ident == self.function.signature.ident);
        has_own_name
            && match self.function.owner.kind {
                OwnerKind::Module => qualifier(path).is_none(),
                OwnerKind::Inherent => qualifier(path).is_some_and(|qualifier| qualifier == "Self"),
                OwnerKind::Trait(_) => false,
            }
    }

    /// Whether the path is one of std's functions, whatever is in scope.
    fn is_of_std(&self, path: &ExprPath) -> bool {
        let is_rooted = path.path.segments.len() == 3 && name_in_std(&path.path, 0).is_some();
        names::function_of_std(&last_name(&path.path)).is_some_and(|(module, _)| {
            (is_rooted || self.function.is_builtin) && qualifier(path).is_some_and(|it| it == module)
        })
    }

    /// Whether the call could be of one of std's functions, or as well of a user's with that name.
    fn may_be_of_std(&self, path: &ExprPath, call: &ExprCall) -> bool {
        let name = last_name(&path.path);
        let fits = |argument: &Expr| match bare(argument) {
            Expr::Closure(closure) => name == "from_fn" && closure.inputs.len() == 1,
            _ => true,
        };
        !self.function.is_builtin
            && !self.is_of_std(path)
            && call.args.iter().all(fits)
            && names::function_of_std(&name).is_some_and(|(module, arity)| {
                arity == call.args.len() && qualifier(path).is_none_or(|it| it == module)
            })
    }

    /// Whether `Type::name` may be an inherent function without `#[device]`, whose sibling would be a trait's.
    fn may_be_inherent(&self, path: &ExprPath, call: &ExprCall) -> bool {
        let name = last_name(&path.path);
        !self.function.is_builtin
            && qualifier(path).is_some_and(|it| it.starts_with(char::is_uppercase))
            && path.qself.as_ref().is_none_or(|it| it.position == 0)
            && (names::is_in("default from", &name) || names::is_in(namesakes::OF_STD, &name))
            && !call.args.iter().any(is_closure)
    }

    /// The sibling of the function at `path`.
    fn callee(&self, path: &ExprPath, call: &ExprCall, span: Span) -> TokenStream {
        let (private, arity) = (private_at(span), call.args.len());
        let (is_of_std, is_like_std) = (self.is_of_std(path), self.may_be_of_std(path, call));
        let mut path = path.clone();
        let qualifier = match (qualifier(&path), &self.function.owner.kind) {
            (Some(qualifier), OwnerKind::Trait(owner))
                if qualifier == "Self" && names::is_type_like(owner) =>
            {
                Some(owner.clone())
            }
            (qualifier, _) => qualifier,
        };
        let is_conversion =
            qualifier.is_some() && names::is_in("from from_bits try_from default", &last_name(&path.path));
        let is_associated =
            path.qself.is_some() || is_conversion || qualifier.as_deref().is_some_and(names::is_type_like);
        let Some(last) = path.path.segments.last_mut() else { return TokenStream::new() };
        let (name, qualifier) = (last.ident.clone(), qualifier.unwrap_or_default());
        if is_associated {
            let is_inherent = names::is_inherent(&qualifier, &name);
            last.ident = if is_inherent { names::inherent_sibling(&name) } else { names::sibling(&name) };
            // The siblings of these traits' methods are in other traits.
            if names::is_in("Default From Into TryFrom TryInto Clone Ord PartialOrd", &qualifier) {
                // Without a type in front, only an argument can say which impl is meant.
                match (qualifier.as_str(), &path.qself) {
                    ("Default", None) => return quote_spanned!(span=> #private::functions::default::__call),
                    ("Ord", qself) if name != "cmp" => {
                        let owner = qself.iter().map(|qself| &qself.ty);
                        return quote_spanned!(span=> #private::functions::#name::__call::<#(#owner)*>);
                    }
                    ("From", None) => last.ident = names::sibling(&syn::Ident::new("into", span)),
                    ("TryFrom" | "TryInto", None) => {
                        return quote_spanned!(span=> #private::functions::try_from::__call);
                    }
                    _ => {}
                }
                let last = last.clone();
                let owner = path.qself.map_or_else(|| quote!(_), |qself| qself.ty.to_token_stream());
                return quote_spanned!(span=> <#owner>::#last);
            }
            return path.to_token_stream();
        }

        let generics = std::mem::replace(&mut last.arguments, PathArguments::None);
        if is_of_std {
            return quote_spanned!(span=> #private::functions::#name::__call #generics);
        }
        let cannot_be_imported =
            qualifier.is_empty() && (names::is_crate(&name) || self.scopes.is_hidden(&name));
        if self.function.is_builtin || arity > 12 || cannot_be_imported {
            return quote_spanned!(span=> #path::__call #generics);
        }
        // A device function is also a type. A host function is not, so the import leaves the
        // outer type in view, whose error says what to do.
        let host = quote::format_ident!("Arity{arity}", span = span);
        let otherwise = if is_like_std {
            quote!(functions::#name)
        } else {
            quote_spanned!(span=> host_function::#host<()>)
        };
        quote_spanned!(span=> {
            type __Callee = #private::#otherwise;
            { use #path as __Callee; __Callee::__call #generics }
        })
    }

    fn construct(&mut self, path: &ExprPath, call: &ExprCall) -> Lowered {
        if self.form == Form::Shadow && !names::is_in("Some Ok Err", &last_name(&path.path)) {
            // Only a constructor is also a pattern, so a capitalised function is an error.
            let private = private();
            let (code, trees) = self.values(&call.args);
            let check = quote!(match #path(#(#code),*) { it @ #path(..) => it, _ => #private::diverge() });
            return self.constructed(path, check, trees);
        }
        let (code, trees) = self.values(&call.args);
        self.constructed(path, quote!(#path(#(#code),*)), trees)
    }

    fn constructed(&mut self, path: &ExprPath, code: TokenStream, fields: Vec<TokenStream>) -> Lowered {
        let (name, positions) =
            (last_name(&path.path), (0..fields.len()).map(|position| position.to_string()));
        let (fact, code) = self.typed(code);
        let code = self.with_variant_test(&path.path, code);
        let fields = quote!(&[#((#positions, #fields)),*]);
        Lowered {
            code,
            tree: quote!(__tree::Expr::Construct { ty: #fact, name: #name, fields: #fields, rest: ::core::option::Option::None }),
        }
    }

    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> Lowered {
        let is_on_self = matches!(bare(&call.receiver), Expr::Path(path) if path.path.is_ident("self"));
        if is_on_self
            && matches!(self.function.owner.kind, OwnerKind::Inherent)
            && call.method == self.function.signature.ident
        {
            return self.reject(call, RECURSION);
        }
        // A user's own methods may have these names too.
        let allocates = match call.method.to_string().as_str() {
            "collect" => matches!(bare(&call.receiver), Expr::MethodCall(_) | Expr::Range(_)),
            name => names::is_in("to_owned to_string into_boxed_slice", name),
        };
        if allocates && call.args.is_empty() {
            return self.reject(&call.method, NO_HEAP);
        }
        if call.method == "expect"
            && let Some(text @ Expr::Lit(ExprLit { lit: Lit::Str(_), .. })) = call.args.first().map(bare)
        {
            let (option, value) = (&call.receiver, self.temporary());
            return self.value(&parse_quote_spanned! {call.method.span()=>
                match #option.__into_option() { ::core::option::Option::Some(#value) => #value, _ => std::panic!("{}", #text) }
            });
        }
        let (span, receiver) = (call.method.span(), self.place(&call.receiver));
        let arguments = self.with_closures(&call.method.to_string(), span, &call.args);
        let ((arguments, trees), context, line) = (self.values(&arguments), context(), line(span));
        let (method, generics) = (names::method_sibling(&call.method), &call.turbofish);
        let called_on =
            |code: &TokenStream| quote_spanned!(span=> #code.#method #generics(#(#arguments,)* #context));
        let (fact, code) = if self.form == Form::Native || self.function.is_builtin {
            self.resolved(called_on(&receiver.code))
        } else {
            let place = &receiver.code;
            let (fact, reference) = self.probe("method", "receiver", quote_spanned!(span=> &#place));
            (fact, through_slot(fact, "call_method", &called_on(&quote_spanned!(span=> (*#reference)))))
        };
        let (name, place, numbers) =
            (call.method.unraw().to_string(), &receiver.tree, names::numbers_with(&call.method));
        let tree = quote!(__tree::Expr::Method {
            callee: #fact, name: #name, receiver: &#place, arguments: &[#(#trees),*], numbers: &[#(#numbers),*], line: #line
        });
        Lowered { code: receiver.around(code), tree }
    }

    /// A function has no twin as a value, so `.map(f32::sqrt)` becomes `.map(|x| f32::sqrt(x))`.
    fn with_closures(&mut self, callee: &str, span: Span, arguments: &Punctuated<Expr, Comma>) -> Vec<Expr> {
        // Elsewhere a capital is more likely a variant without fields, as in `order.then(Ordering::Less)`.
        let is_constructor = |name: &str| {
            names::is_in("Some Ok Err", name)
                || (names::is_in("map map_or map_or_else array::from_fn", callee) && name != "None")
        };
        let mut arguments: Vec<_> = arguments.iter().cloned().collect();
        for (position, arity) in names::closure_parameters(callee) {
            if let Some(Expr::Path(path)) = arguments.get(position).map(bare)
                && let name = last_name(&path.path)
                && self.local(path).is_none()
                && (name.starts_with(char::is_lowercase) || is_constructor(&name))
            {
                let values: Vec<_> = (0..arity).map(|_| self.temporary()).collect();
                arguments[position] = parse_quote_spanned!(span=> |#(#values),*| #path(#(#values),*));
            }
        }
        arguments
    }
}
