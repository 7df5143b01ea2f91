//! A device function: the function itself, and the body of its sibling.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Block, Expr, FnArg, ItemFn, Meta, Signature, Token, parse_quote};

use crate::body::{Expansion, Function, Owner};
use crate::errors::Errors;
use crate::names::{self, context, private};
use crate::options::{DeviceOptions, Inlining};
use crate::sibling::{self, allowances};

/// The parts of a function, wherever it is declared.
pub struct Parts<'a> {
    pub attributes: &'a mut Vec<Attribute>,
    pub signature: &'a Signature,
    pub block: &'a Block,
}

/// A sibling, without its signature.
pub struct Sibling {
    pub attributes: TokenStream,
    pub body: TokenStream,
    /// The name by which the body of an intrinsic knows its context.
    pub context: Option<Expr>,
}

fn take(attributes: &mut Vec<Attribute>, name: &str) -> Option<Attribute> {
    let is_named =
        |attribute: &Attribute| attribute.path().segments.last().is_some_and(|last| last.ident == name);
    attributes.iter().position(is_named).map(|position| attributes.remove(position))
}

impl Parts<'_> {
    /// The options of an `impl`, or those of a `#[device(…)]` on the method itself.
    pub fn options(&mut self, outer: &DeviceOptions, errors: &mut Errors) -> DeviceOptions {
        let own = match take(self.attributes, "device").map(|attribute| attribute.meta) {
            Some(Meta::List(list)) => {
                errors.keep(DeviceOptions::parse(list.tokens)).and_then(|own| own.inlining)
            }
            _ => None,
        };
        let stated = self.attributes.iter().find_map(Inlining::of);
        DeviceOptions { inlining: own.or(stated).or(outer.inlining), ..outer.clone() }
    }

    pub fn sibling(&mut self, owner: &Owner, outer: &DeviceOptions, errors: &mut Errors) -> Sibling {
        let options = self.options(outer, errors);
        let intrinsic = take(self.attributes, "twin").filter(|_| options.is_builtin);
        let intrinsic = intrinsic.and_then(|it| {
            errors.keep(it.parse_args_with(Punctuated::<Expr, Token![,]>::parse_separated_nonempty))
        });
        let context = intrinsic.as_ref().and_then(|arguments| arguments.get(1).cloned());
        let expansion = match &intrinsic {
            Some(arguments) => self.intrinsic(&arguments[0], context.as_ref()),
            None => Function { signature: self.signature, block: self.block, owner, options: &options }
                .expand(errors),
        };
        // Without optimisation, inlining an intrinsic at each call costs much time and saves little.
        let inline = match options.inlining {
            None if intrinsic.is_some() => {
                quote!(#[cfg_attr(debug_assertions, inline)] #[cfg_attr(not(debug_assertions), inline(always))])
            }
            stated => stated.unwrap_or(Inlining::Hinted).into_token_stream(),
        };
        let (allowances, quiet, caller) = (
            allowances(self.attributes),
            names::quiet(),
            options.is_builtin.then(|| quote!(#[track_caller])),
        );
        let attributes = quote!(#allowances #[doc(hidden)] #quiet #inline #caller);
        Sibling { attributes, body: expansion.into_call(), context }
    }

    /// `#[twin(description, context)]`: the library's way to give the two forms separately.
    fn intrinsic(&self, twin: &Expr, name: Option<&Expr>) -> Expansion {
        let (private, context, block, name) = (private(), context(), self.block, name.into_iter());
        let bindings = self.signature.inputs.iter().enumerate().filter_map(|(position, input)| {
            let FnArg::Typed(input) = input else { return None };
            let (pattern, value) = (&input.pat, sibling::parameter(position));
            Some(quote!(let #pattern = #value;))
        });
        Expansion {
            native: quote!({ #(let #name = #context;)* #(#bindings)* #block }),
            twin: quote!(|| #private::syntax::Twin::from(#twin)),
        }
    }
}

/// A free function has a struct of its name, which travels with `use` and carries the sibling.
pub fn expand(mut function: ItemFn, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    let mut parts =
        Parts { attributes: &mut function.attrs, signature: &function.sig, block: &function.block };
    let Sibling { attributes, body, context } = parts.sibling(&Owner::default(), options, errors);
    let (private, quiet, allowances) = (private(), names::quiet(), allowances(&function.attrs));
    if let Some(context) = context {
        function.block.stmts.insert(0, parse_quote!(let #context = #private::Outside;));
    }
    let has_inline = function.attrs.iter().any(|attribute| attribute.path().is_ident("inline"));
    let inline = options.inlining.filter(|_| !has_inline);
    let signature =
        sibling::signature(&function.sig, Ident::new("__call", Span::call_site()), options.is_builtin);
    let (visibility, name) = (&function.vis, names::carrier(&function.sig.ident));
    // A call of `u32::name` goes to a sibling by name, as it would for the type.
    let by_name = options.is_in_type_like_module.then(|| {
        let (signature, call) =
            sibling::forwarder(&function.sig, &signature, names::sibling(&function.sig.ident), false);
        quote!(#[doc(hidden)] #quiet #[inline(always)] #visibility #signature { #name::#call })
    });
    // The constructor of a vector shares its name with a struct that exists already.
    let is_constructor = options.is_builtin && names::is_type_like(&name.to_string());
    let carrier =
        (!is_constructor).then(|| quote!(#allowances #[doc(hidden)] #[allow(dead_code, nonstandard_style, missing_debug_implementations, clippy::all, clippy::pedantic, clippy::restriction)] #visibility struct #name {}));
    // The library's functions are called by siblings only.
    let may_be_unused = options.is_builtin.then(|| quote!(#[allow(dead_code)]));
    quote! {
        #inline
        #may_be_unused
        #[allow(clippy::redundant_closure)]
        #function
        #carrier
        #by_name
        #allowances
        impl #name {
            #attributes
            #visibility #signature #body
        }
    }
}
