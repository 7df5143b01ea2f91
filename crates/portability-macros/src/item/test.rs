//! `#[isokern::test]`: a module of the function's name, with one test for each backend.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, ItemFn, ReturnType};

use crate::errors::Errors;
use crate::names::private;
use crate::sibling::allowances;

/// The text of `#[should_panic(expected = "text")]`.
fn expected_text(tokens: TokenStream) -> Option<TokenTree> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Group(group) => expected_text(group.stream()),
        TokenTree::Literal(_) => Some(token),
        _ => None,
    })
}

pub fn expand(mut function: ItemFn, errors: &mut Errors) -> TokenStream {
    if function.sig.inputs.len() != 1 || !function.sig.generics.params.is_empty() {
        errors.add(&function.sig, "a test takes one parameter, `device: &Device`");
        return TokenStream::new();
    }
    let is_for_harness = |attribute: &mut Attribute| {
        attribute.path().is_ident("should_panic") || attribute.path().is_ident("ignore")
    };
    let for_harness: Vec<_> = function.attrs.extract_if(.., is_for_harness).collect();
    let (private, allowances, name) = (private(), allowances(&function.attrs), &function.sig.ident);
    // A test that is skipped must not fail for want of its panic.
    let skip =
        for_harness.iter().find(|attribute| attribute.path().is_ident("should_panic")).map(|attribute| {
            let text =
                expected_text(attribute.meta.to_token_stream()).map_or(quote!(""), |text| quote!(#text));
            quote!(.or_else(|| ::core::panic!("skipped, so it did not really panic with: {}", #text)))
        });
    let tests = ["cpu", "check", "cuda", "hip", "wgpu"].map(|backend| {
        let (test, run) =
            (Ident::new(backend, name.span()), quote!(#private::on_backend(#backend, super::#name)));
        let (output, body) = match function.sig.output {
            ReturnType::Default => (None, quote!(let _ = #run #skip;)),
            ReturnType::Type(..) => (
                Some(quote!(-> ::std::process::ExitCode)),
                quote!(#run.map_or(::std::process::ExitCode::SUCCESS, ::std::process::Termination::report)),
            ),
        };
        quote!(#[::core::prelude::v1::test] #(#for_harness)* fn #test() #output { #body })
    });
    quote! {
        #[cfg(test)]
        #function

        #[cfg(test)]
        #allowances
        mod #name { #(#tests)* }
    }
}
