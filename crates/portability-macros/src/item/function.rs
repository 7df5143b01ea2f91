//! A device function: the function itself, and the body of its sibling.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Attribute, Block, Expr, FnArg, ItemFn, Meta, Signature, Token, parse_quote};

use crate::body::{Expansion, Function, Owner};
use crate::errors::Errors;
use crate::names::{self, context, private};
use crate::options::DeviceOptions;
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
                errors.keep(DeviceOptions::parse(list.tokens)).and_then(|own| own.inline)
            }
            _ => None,
        };
        let stated = self.attributes.iter().find(|attribute| attribute.path().is_ident("inline"));
        DeviceOptions {
            inline: own.or(stated.map(|it| quote!(#it))).or(outer.inline.clone()),
            ..outer.clone()
        }
    }

    pub fn sibling(&mut self, owner: &Owner, outer: &DeviceOptions, errors: &mut Errors) -> Sibling {
        let (private, options) = (private(), self.options(outer, errors));
        let intrinsic = take(self.attributes, "twin").filter(|_| options.is_builtin);
        let intrinsic = intrinsic.and_then(|it| {
            errors.keep(it.parse_args_with(Punctuated::<Expr, Token![,]>::parse_separated_nonempty))
        });
        let context = intrinsic.as_ref().and_then(|arguments| arguments.get(1).cloned());
        let Expansion { native, twin } = match &intrinsic {
            Some(arguments) => self.intrinsic(&arguments[0], context.as_ref()),
            None => Function {
                signature: self.signature,
                block: self.block,
                owner,
                is_builtin: options.is_builtin,
            }
            .expand(errors),
        };
        let inline = options.inline.unwrap_or_else(|| {
            if intrinsic.is_some() { quote!(#[inline(always)]) } else { quote!(#[inline]) }
        });
        let (allowances, quiet, caller) = (
            allowances(self.attributes),
            names::quiet(),
            options.is_builtin.then(|| quote!(#[track_caller])),
        );
        let attributes = quote!(#allowances #[doc(hidden)] #quiet #inline #caller);
        Sibling { attributes, body: quote!({ #private::Call::new(#twin, #native) }), context }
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
    let inline = options.inline.as_ref().filter(|_| !has_inline);
    let signature = sibling::signature(&function.sig, Ident::new("__call", Span::call_site()));
    let (visibility, name) = (&function.vis, &function.sig.ident);
    // The constructor of a vector shares its name with a struct that exists already.
    let is_constructor = options.is_builtin && names::is_type_like(&name.to_string());
    let carrier =
        (!is_constructor).then(|| quote!(#allowances #[doc(hidden)] #quiet #visibility struct #name {}));
    // The library's functions are called by siblings only.
    let may_be_unused = options.is_builtin.then(|| quote!(#[allow(dead_code)]));
    quote! {
        #inline
        #may_be_unused
        #[allow(clippy::redundant_closure)]
        #function
        #carrier
        #allowances
        impl #name {
            #attributes
            #visibility #signature #body
        }
    }
}
