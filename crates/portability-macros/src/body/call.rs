//! Calls of functions and constructors, and functions as values.

use std::borrow::Cow;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::token::Comma;
use syn::{Expr, ExprCall, ExprPath, PathArguments, parse_quote_spanned};

use super::expr::{bare, last_name};
use super::operator::operator_of;
use super::slots::{Question, through_slot};
use super::tree::{Tree, node};
use super::{Form, Lowered, OwnerKind, Walk};
use crate::errors::{NO_HEAP, name_in_std};
use crate::names::{self, OperatorMethod, StdTrait, context, private, private_at};
use crate::namesakes;

/// The segment of a path before its last, or the type in `<T>::name`.
fn qualifier(path: &ExprPath) -> Option<String> {
    match &path.qself {
        Some(qself) if qself.position == 0 => Some(qself.ty.to_token_stream().to_string()),
        _ => path.path.segments.iter().rev().nth(1).map(|segment| segment.ident.unraw().to_string()),
    }
}

pub(super) fn is_closure(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Closure(_))
}

/// `Add::add(a, b)` as `a + b`.
fn as_operator(path: &ExprPath, call: &ExprCall) -> Option<Expr> {
    use StdTrait::{Operator, PartialEq, PartialOrd};
    let (name, span) = (last_name(&path.path), path.path.segments.last()?.ident.span());
    let kind = OperatorMethod::of(&name)?;
    StdTrait::of(&qualifier(path)?).filter(|it| matches!(it, Operator | PartialEq | PartialOrd))?;
    // `<T as Add<U>>::add` may be all that says which types the operands have.
    let (private, op) = (private_at(span), operator_of(&name, span));
    let (a, b) = (syn::Ident::new("__left", span), syn::Ident::new("__right", span));
    let (names, operation) = match (kind, call.args.len()) {
        (OperatorMethod::Unary, 1) if name == "neg" => (vec![&a], quote_spanned!(span=> -#a)),
        (OperatorMethod::Unary, 1) => (vec![&a], quote_spanned!(span=> !#a)),
        (OperatorMethod::Binary, 2) => (vec![&a, &b], quote_spanned!(span=> #a #op #b)),
        (OperatorMethod::Assign, 2) => (vec![&a, &b], quote_spanned!(span=> *#a #op #b)),
        (OperatorMethod::Comparison, 2) => (vec![&a, &b], quote_spanned!(span=> #a #op #b)),
        _ => return None,
    };
    let arguments = call.args.iter();
    Some(
        parse_quote_spanned!(span=> match (#(#arguments,)*) { (#(#names,)*) => { __typed!(#path(#(#private::read(&#names, false)),*)); #operation } }),
    )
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
            _ if let Some(operator) = as_operator(path, call) => return self.value(&operator),
            _ => {}
        }
        let span = path.path.segments.last().map_or_else(Span::call_site, |last| last.ident.span());
        let is_like_std = self.may_be_of_std(path, call);
        let module = names::function_of_std(&name).filter(|_| is_like_std).map(|(module, _)| module.into());
        let qualified = format!("{}::{name}", qualifier(path).or(module).unwrap_or_default());
        let arguments = self.with_closures(&qualified, span, &call.args);
        let has_closure = arguments.iter().any(|it| is_closure(it));
        let (callee, (arguments, trees), context) = (
            self.callee(path, Some(call), span),
            self.values(arguments.iter().map(AsRef::as_ref)),
            context(),
        );
        let direct = quote_spanned!(span=> (#callee)(#(#arguments,)* #context));
        // Only the function's type can tell which function the name leads to.
        let (fact, code) = if self.form == Form::Native || !(is_like_std || self.may_be_inherent(path, call))
        {
            self.resolved(direct, false, span)
        } else if is_like_std && has_closure {
            // A closure takes its signature from the call that it is written in, so it cannot be shared.
            let private = private();
            let beside = quote!({ let it = #path; (it, it(|_| #private::never())) });
            self.probe(Question::Plain("imported_callee"), "call_beside", quote!(#direct, #beside))
        } else {
            let names: Vec<_> = arguments.iter().map(|_| self.temporary()).collect();
            let call = quote_spanned!(span=> (#callee)(#(#names,)* #context));
            let (fact, code) = self.probe(
                Question::Plain(if is_like_std { "imported_callee" } else { "associated_callee" }),
                "call_beside",
                quote!(#call, { let it = #path; (it, it(#(#names),*)) }),
            );
            (fact, quote!((match (#(#arguments,)*) { (#(#names,)*) => #code })))
        };
        let mut tree = node!(Call, fact, trees, self.line(span));
        if let Some(qualifier) = self.concrete_qualifier(path) {
            tree = node!(Qualified, qualifier, tree);
        }
        Lowered::new(code, tree)
    }

    /// In the shadow, a path in lower case that is not called: a function, or a constant that breaks the convention.
    pub(super) fn function_value(&mut self, path: &ExprPath) -> Lowered {
        let span = path.path.segments.last().map_or_else(Span::call_site, |last| last.ident.span());
        let sibling = self.callee(path, None, span);
        let fact = self.slot(Question::Plain("named"), span);
        let code = through_slot(fact, "name", &quote_spanned!(span=> || #path, #sibling));
        Lowered::new(code, node!(Constant, fact))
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
        (!self.is_builtin && !is_generic && !is_projection).then_some(qualifier)
    }

    /// Whether the path is one of std's functions, whatever is in scope.
    fn is_of_std(&self, path: &ExprPath) -> bool {
        let is_rooted = path.path.segments.len() == 3 && name_in_std(&path.path, 0).is_some();
        names::function_of_std(&last_name(&path.path)).is_some_and(|(module, _)| {
            (is_rooted || self.is_builtin) && qualifier(path).is_some_and(|it| it == module)
        })
    }

    /// Whether the call could be of one of std's functions, or as well of a user's with that name.
    fn may_be_of_std(&self, path: &ExprPath, call: &ExprCall) -> bool {
        let name = last_name(&path.path);
        let fits = |argument: &Expr| match bare(argument) {
            Expr::Closure(closure) => name == "from_fn" && closure.inputs.len() == 1,
            _ => true,
        };
        !self.is_builtin
            && !self.is_of_std(path)
            && call.args.iter().all(fits)
            && names::function_of_std(&name).is_some_and(|(module, arity)| {
                arity == call.args.len() && qualifier(path).is_none_or(|it| it == module)
            })
    }

    /// Whether `Type::name` may be an inherent function without `#[device]`, whose sibling would be a trait's.
    fn may_be_inherent(&self, path: &ExprPath, call: &ExprCall) -> bool {
        let name = last_name(&path.path);
        !self.is_builtin
            && qualifier(path).is_some_and(|it| it.starts_with(char::is_uppercase))
            && path.qself.as_ref().is_none_or(|it| it.position == 0)
            && (matches!(name.as_str(), "default" | "from" | "try_from")
                || namesakes::OF_STD.contains(&name.as_str())
                || OperatorMethod::of(&name).is_some())
            && !call.args.iter().any(is_closure)
    }

    /// The sibling of the function at `path`. Without a call, it is named as a value.
    fn callee(&self, path: &ExprPath, call: Option<&ExprCall>, span: Span) -> TokenStream {
        let (private, arity) = (private_at(span), call.map(|call| call.args.len()));
        let (is_of_std, is_like_std) =
            (self.is_of_std(path), call.is_some_and(|call| self.may_be_of_std(path, call)));
        let mut path = path.clone();
        let qualifier = match (qualifier(&path), &self.function.owner.kind) {
            (Some(qualifier), OwnerKind::Trait(owner))
                if qualifier == "Self" && names::is_type_like(owner) =>
            {
                Some(owner.clone())
            }
            (qualifier, _) => qualifier,
        };
        let is_conversion = qualifier.is_some()
            && matches!(last_name(&path.path).as_str(), "from" | "from_bits" | "try_from" | "default");
        let is_associated =
            path.qself.is_some() || is_conversion || qualifier.as_deref().is_some_and(names::is_type_like);
        let Some(last) = path.path.segments.last_mut() else { return TokenStream::new() };
        let (name, qualifier) = (last.ident.clone(), qualifier.unwrap_or_default());
        if is_associated {
            let is_inherent = names::is_inherent(&qualifier, &name);
            last.ident = if is_inherent { names::inherent_sibling(&name) } else { names::sibling(&name) };
            // The siblings of these traits' methods are in other traits.
            use StdTrait::{Clone, Default, From, Into, Ord, PartialOrd, TryFrom, TryInto};
            if let Some(of_std @ (Default | From | Into | TryFrom | TryInto | Clone | Ord | PartialOrd)) =
                StdTrait::of(&qualifier)
            {
                // Without a type in front, only an argument can say which impl is meant.
                match (of_std, &path.qself) {
                    (Default, None) => return quote_spanned!(span=> #private::functions::default::__call),
                    (Ord, qself) if name != "cmp" => {
                        let owner = qself.iter().map(|qself| &qself.ty);
                        return quote_spanned!(span=> #private::functions::#name::__call::<#(#owner)*>);
                    }
                    (From, None) => last.ident = names::sibling(&syn::Ident::new("into", span)),
                    (TryFrom, None) => last.ident = names::sibling(&syn::Ident::new("try_into", span)),
                    _ => {}
                }
                let last = last.clone();
                let owner = path.qself.map_or_else(|| quote!(_), |qself| qself.ty.to_token_stream());
                return quote_spanned!(span=> <#owner>::#last);
            }
            return path.to_token_stream();
        }

        let generics = std::mem::replace(&mut last.arguments, PathArguments::None);
        last.ident = names::carrier(&name);
        if is_of_std {
            return quote_spanned!(span=> #private::functions::#name::__call #generics);
        }
        let cannot_be_imported =
            qualifier.is_empty() && (names::is_crate(&name) || self.scopes.is_hidden(&name));
        if self.is_builtin || arity > Some(12) || cannot_be_imported {
            return quote_spanned!(span=> #path::__call #generics);
        }
        // A device function is also a type. A host function is not, so the import leaves the
        // outer type in view, whose error says what to do.
        let otherwise = match arity.map(|arity| quote::format_ident!("Arity{arity}", span = span)) {
            _ if is_like_std => quote!(functions::#name),
            Some(host) => quote_spanned!(span=> host_function::#host<()>),
            None => quote_spanned!(span=> host_function::NoFunction),
        };
        quote_spanned!(span=> {
            type __Callee = #private::#otherwise;
            { use #path as __Callee; __Callee::__call #generics }
        })
    }

    fn construct(&mut self, path: &ExprPath, call: &ExprCall) -> Lowered {
        if self.form == Form::Shadow && !names::is_constructor_of_prelude(&last_name(&path.path)) {
            // Only a constructor is also a pattern, so a capitalised function is an error.
            let private = private();
            let (code, trees) = self.values(&call.args);
            let check = quote!(match #path(#(#code),*) { it @ #path(..) => it, _ => #private::diverge() });
            return self.constructed(path, check, trees);
        }
        let (code, trees) = self.values(&call.args);
        self.constructed(path, quote!(#path(#(#code),*)), trees)
    }

    fn constructed(&mut self, path: &ExprPath, code: TokenStream, fields: Vec<Tree>) -> Lowered {
        let (fact, code) = self.typed(code);
        let code = self.with_variant_test(&path.path, code);
        let fields = Vec::from_iter(
            fields.iter().enumerate().map(|(position, tree)| node!(, position.to_string(), tree)),
        );
        Lowered::new(code, node!(Construct, fact, last_name(&path.path), fields, None::<Tree>))
    }

    /// `.map(f32::sqrt)` becomes `.map(|x| f32::sqrt(x))`, which unlike a function as a value has a native form.
    pub(super) fn with_closures<'e>(
        &mut self,
        callee: &str,
        span: Span,
        arguments: &'e Punctuated<Expr, Comma>,
    ) -> Vec<Cow<'e, Expr>> {
        // Elsewhere a capital is more likely a variant without fields, as in `order.then(Ordering::Less)`.
        let is_constructor = |name: &str| {
            names::is_constructor_of_prelude(name)
                || (matches!(callee, "map" | "map_or" | "map_or_else" | "array::from_fn") && name != "None")
        };
        let mut arguments: Vec<_> = arguments.iter().map(Cow::Borrowed).collect();
        for &(position, arity) in names::closure_parameters(callee) {
            if let Some(Expr::Path(path)) = arguments.get(position).map(|it| bare(it))
                && let name = last_name(&path.path)
                && self.local(path).is_none()
                && (name.starts_with(char::is_lowercase) || is_constructor(&name))
            {
                let values: Vec<_> = (0..arity).map(|_| self.temporary()).collect();
                arguments[position] =
                    Cow::Owned(parse_quote_spanned!(span=> |#(#values),*| #path(#(#values),*)));
            }
        }
        arguments
    }
}
