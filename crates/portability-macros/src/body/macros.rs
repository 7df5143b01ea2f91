//! The macros that a kernel may call. An attribute sees them unexpanded, so it knows each by name.

use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Pat, Token, Type, parse_quote_spanned};

use super::expr::{bare, last_name};
use super::format::{Destination, Format};
use super::source_text::source_text;
use super::tree::{Tree, node};
use super::{Form, Lowered, Walk};
use crate::errors::{NO_HEAP, NO_TEXT, name_in_std};
use crate::names::{Macro, context, private_at};

fn unknown(call: &syn::Macro) -> syn::Error {
    let advice = "define it in this function or in a `#[device]` module, or call a `#[device]` function";
    syn::Error::new_spanned(
        call,
        format!("a kernel cannot see inside `{}!`: {advice}", last_name(&call.path)),
    )
}

/// `count` expressions, and the format after them.
fn leading(call: &syn::Macro, count: usize) -> syn::Result<(Vec<Expr>, Format)> {
    call.parse_body_with(|input: ParseStream<'_>| {
        let mut exprs = Vec::new();
        for _ in 0..count {
            exprs.push(input.parse()?);
            input.parse::<Option<Token![,]>>()?;
        }
        Ok((exprs, input.parse()?))
    })
}

impl Walk<'_> {
    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> Lowered {
        let lowered = match (self.own_macro(call), Macro::of(&last_name(&call.path))) {
            (Some(lowered), _) => lowered,
            (None, Some(known)) => self
                .check_is_of_std(call, known)
                .and_then(|()| self.known_macro(call, known, call.path.span())),
            (None, None) => Err(unknown(call)),
        };
        self.errors.keep(lowered).unwrap_or_default()
    }

    /// Refuses a user's macro that has the name of one of std's: rustc finds the import here ambiguous then.
    fn check_is_of_std(&mut self, call: &syn::Macro, known: Macro) -> syn::Result<()> {
        if self.is_builtin || !known.is_of_std() {
            return Ok(());
        }
        match call.path.get_ident() {
            Some(name) if self.form == Form::Shadow => {
                let private = private_at(name.span());
                // A glob also conflicts with the user's imports, and `core::panic` is not `std::panic`.
                let which = if name == "panic" { quote!(#name) } else { quote!(*) };
                // With this span, the import cannot see a local of that name.
                let name = syn::Ident::new(&name.to_string(), Span::mixed_site().located_at(name.span()));
                self.probes.push(
                    quote_spanned!(name.span()=> { use #private::std_macros::#which; use #name as _; }),
                );
            }
            None if name_in_std(&call.path, 0).is_none() => return Err(unknown(call)),
            _ => {}
        }
        Ok(())
    }

    fn known_macro(&mut self, call: &syn::Macro, known: Macro, span: Span) -> syn::Result<Lowered> {
        let (name, private, tokens) = (last_name(&call.path), private_at(span), &call.tokens);
        let expansion: Expr = match known {
            Macro::Shared => return Ok(self.shared(&call.parse_body()?, span)),
            Macro::Barrier | Macro::Fence => {
                let function = syn::Ident::new(&name, span);
                parse_quote_spanned!(span=> #private::functions::#function())
            }
            Macro::Constant => return Ok(self.constant_value(call)),
            Macro::Println => return Ok(self.formatted(call.parse_body()?, Destination::Output, span)),
            Macro::WarpPrintln => return Ok(self.formatted(call.parse_body()?, Destination::Warp, span)),
            Macro::Trace => call.parse_body_with(|input: ParseStream<'_>| self.trace(input, span))?,
            Macro::Eprintln => return Ok(self.formatted(call.parse_body()?, Destination::Error, span)),
            Macro::Panic | Macro::Unreachable | Macro::Todo | Macro::Unimplemented => {
                let format: Format = call.parse_body()?;
                let prefix = match known {
                    Macro::Panic if format.is_empty() => "explicit panic",
                    Macro::Panic => "",
                    Macro::Unreachable => "internal error: entered unreachable code",
                    Macro::Todo => "not yet implemented",
                    _ => "not implemented",
                };
                return Ok(self.formatted(format.after(prefix), Destination::Fault, span));
            }
            Macro::DebugAssert => {
                let assertion = syn::Ident::new(&name["debug_".len()..], span);
                parse_quote_spanned!(span=> if cfg!(debug_assertions) { std::#assertion!(#tokens) })
            }
            Macro::Assert => {
                let (exprs, format) = leading(call, 1)?;
                let condition = &exprs[0];
                let text = source_text(bare(condition));
                let default = quote!("assertion failed: {}", #text);
                let message = if format.is_empty() { default } else { quote!(#format) };
                parse_quote_spanned!(span=> if #condition {} else { std::panic!(#message) })
            }
            Macro::AssertEq | Macro::AssertNe => {
                let (exprs, format) = leading(call, 2)?;
                let (op, sign) =
                    if known == Macro::AssertEq { (quote!(==), "==") } else { (quote!(!=), "!=") };
                let (left, right, a, b) = (&exprs[0], &exprs[1], self.temporary(), self.temporary());
                let format = format.after(&format!("assertion `left {sign} right` failed")).showing(&a, &b);
                parse_quote_spanned!(span=> match (__copy!(#left), __copy!(#right)) {
                    (#a, #b) => if #a #op #b {} else { std::panic!(#format) }
                })
            }
            Macro::OnHost => return Ok(self.constant_value(tokens)),
            Macro::Typed => {
                return Ok(Lowered::new(quote!((if false { #tokens; })), node!(Tuple, Vec::<Tree>::new())));
            }
            Macro::Copy => return Ok(self.argument_copy(&call.parse_body()?)),
            Macro::Dbg => self.debug(call.parse_body_with(Punctuated::parse_terminated)?, span),
            Macro::Matches => call.parse_body_with(|input: ParseStream<'_>| {
                let (value, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
                let pattern = Pat::parse_multi_with_leading_vert(input)?;
                let guard =
                    input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?;
                input.parse::<Option<Token![,]>>()?;
                let guard = guard.map(|guard| quote!(if #guard));
                Ok(parse_quote_spanned!(span=> match #value { #pattern #guard => true, _ => false }))
            })?,
            Macro::Allocating => return Err(syn::Error::new_spanned(call, NO_HEAP)),
            Macro::PartOfLine => {
                return Err(syn::Error::new_spanned(call, "a kernel prints whole lines: use `println!`"));
            }
            Macro::Text => return Err(syn::Error::new_spanned(call, NO_TEXT)),
        };
        Ok(self.value(&expansion))
    }

    /// The host decides whether a trace is on, so one that is off never reaches the IR.
    fn trace(&mut self, input: ParseStream<'_>, span: Span) -> syn::Result<Expr> {
        let (level, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
        let [mut block, mut thread] = [quote!(0), quote!(0)];
        while input.peek(syn::Ident) {
            let (name, _, rank, _): (syn::Ident, Token![=], Expr, Token![,]) =
                (input.parse()?, input.parse()?, input.parse()?, input.parse()?);
            match name.to_string().as_str() {
                "block" => block = quote!(#rank),
                "thread" => thread = quote!(#rank),
                _ => {
                    return Err(syn::Error::new(
                        name.span(),
                        "expected `block = …`, `thread = …` or a format string",
                    ));
                }
            }
        }
        let (private, ids) = (private_at(span), [self.temporary(), self.temporary()]);
        let function = self.function.signature.ident.to_string();
        let (format, [own_block, own_thread]) =
            (input.parse::<Format>()?.traced(&function, &ids[0], &ids[1], span), &ids);
        Ok(parse_quote_spanned! {span=>
            if __on_host!(#private::trace::is_on(const { #level })) {
                if let Some((#own_block, #own_thread)) = #private::trace::chosen(__on_host!(#private::trace::settings()), #block, #thread) {
                    std::println!(#format);
                }
            }
        })
    }

    fn debug(&mut self, exprs: Punctuated<Expr, Token![,]>, span: Span) -> Expr {
        let place = quote_spanned!(span=> ::core::file!(), ::core::line!(), ::core::column!());
        let shown = exprs.iter().map(|expr| {
            let (value, text) = (self.temporary(), source_text(bare(expr)));
            quote_spanned!(span=> match #expr {
                #value => { std::eprintln!("[{}:{}:{}] {} = {:#?}", #place, #text, #value); #value }
            })
        });
        let shown: Vec<_> = shown.collect();
        match shown.len() {
            0 => parse_quote_spanned!(span=> std::eprintln!("[{}:{}:{}]", #place)),
            _ => parse_quote_spanned!(span=> (#(#shown),*)),
        }
    }

    fn shared(&mut self, ty: &Type, span: Span) -> Lowered {
        self.errors.check_type(ty);
        let (private, context, name) = (private_at(span), context(), std::mem::take(&mut self.binding));
        let name = if name.is_empty() { "shared".into() } else { name };
        // The address of the static tells this `shared!` from the others.
        let site = if self.form == Form::Native {
            quote!({
                static SITE: u8 = 0;
                &SITE
            })
        } else {
            quote!(&0)
        };
        let (fact, code) = self.typed(quote_spanned!(span=> #private::shared::<#ty>(#site, #context)));
        Lowered::new(code, node!(Shared, fact, fact, name, self.line(span)))
    }
}
