//! The macros that a kernel may call. An attribute sees them unexpanded, so it knows each by name.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Macro, Pat, Token, Type, parse_quote_spanned};

use super::expr::{bare, last_name};
use super::format::{Destination, Format};
use super::text::source_text;
use super::{Form, Lowered, Walk, line};
use crate::errors::{NO_HEAP, name_in_std};
use crate::names::{self, context, private_at};

/// Those in `__private::std_macros`.
const OF_STD: &str = "assert assert_eq assert_ne dbg debug_assert debug_assert_eq debug_assert_ne eprintln \
    matches panic println todo unimplemented unreachable";

const UNKNOWN: &str = "a kernel cannot see inside this macro: call a `#[device]` function, \
    or have the macro produce the whole function";

/// `count` expressions, and the format after them.
fn leading(call: &Macro, count: usize) -> syn::Result<(Vec<Expr>, Format)> {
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
    pub(super) fn macro_call(&mut self, call: &Macro) -> Lowered {
        let lowered = self.check_is_of_std(call).and_then(|()| self.known_macro(call, call.path.span()));
        self.errors
            .keep(lowered)
            .unwrap_or_else(|| Lowered { code: TokenStream::new(), tree: TokenStream::new() })
    }

    /// Refuses a user's macro that has the name of one of std's: rustc finds the import here ambiguous then.
    fn check_is_of_std(&mut self, call: &Macro) -> syn::Result<()> {
        if self.function.is_builtin || !names::is_in(OF_STD, &last_name(&call.path)) {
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
            None if name_in_std(&call.path, 0).is_none() => {
                return Err(syn::Error::new_spanned(call, UNKNOWN));
            }
            _ => {}
        }
        Ok(())
    }

    fn known_macro(&mut self, call: &Macro, span: Span) -> syn::Result<Lowered> {
        let (name, private, tokens) = (last_name(&call.path), private_at(span), &call.tokens);
        let expansion: Expr = match name.as_str() {
            "shared" => return Ok(self.shared(&call.parse_body()?, span)),
            "barrier" | "warp_barrier" | "fence" => {
                let function = syn::Ident::new(&name, span);
                parse_quote_spanned!(span=> #private::functions::#function())
            }
            "cfg" | "line" | "column" => return Ok(self.constant_value(call)),
            "println" => return Ok(self.formatted(call.parse_body()?, Destination::Output, span)),
            "warp_println" => return Ok(self.formatted(call.parse_body()?, Destination::Warp, span)),
            "device_trace" => call.parse_body_with(|input: ParseStream<'_>| self.trace(input, span))?,
            "eprintln" => return Ok(self.formatted(call.parse_body()?, Destination::Error, span)),
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let format: Format = call.parse_body()?;
                let prefix = match name.as_str() {
                    "panic" if format.is_empty() => "explicit panic",
                    "panic" => "",
                    "unreachable" => "internal error: entered unreachable code",
                    "todo" => "not yet implemented",
                    _ => "not implemented",
                };
                return Ok(self.formatted(format.after(prefix), Destination::Fault, span));
            }
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let assertion = syn::Ident::new(&name["debug_".len()..], span);
                parse_quote_spanned!(span=> if cfg!(debug_assertions) { std::#assertion!(#tokens) })
            }
            "assert" => {
                let (exprs, format) = leading(call, 1)?;
                let condition = &exprs[0];
                let text = source_text(bare(condition));
                let default = quote!("assertion failed: {}", #text);
                let message = if format.is_empty() { default } else { quote!(#format) };
                parse_quote_spanned!(span=> if #condition {} else { std::panic!(#message) })
            }
            "assert_eq" | "assert_ne" => {
                let (exprs, format) = leading(call, 2)?;
                let (op, sign) = if name == "assert_eq" { (quote!(==), "==") } else { (quote!(!=), "!=") };
                let (left, right, a, b) = (&exprs[0], &exprs[1], self.temporary(), self.temporary());
                let format = format.after(&format!("assertion `left {sign} right` failed")).showing(&a, &b);
                parse_quote_spanned!(span=> match (__copy!(#left), __copy!(#right)) {
                    (#a, #b) => if #a #op #b {} else { std::panic!(#format) }
                })
            }
            "__on_host" => return Ok(self.constant_value(tokens)),
            "__copy" => return Ok(self.argument_copy(&call.parse_body()?)),
            "dbg" => self.debug(call.parse_body_with(Punctuated::parse_terminated)?, span),
            "matches" => call.parse_body_with(|input: ParseStream<'_>| {
                let (value, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
                let pattern = Pat::parse_multi_with_leading_vert(input)?;
                let guard =
                    input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?;
                input.parse::<Option<Token![,]>>()?;
                let guard = guard.map(|guard| quote!(if #guard));
                Ok(parse_quote_spanned!(span=> match #value { #pattern #guard => true, _ => false }))
            })?,
            "vec" | "format" => return Err(syn::Error::new_spanned(call, NO_HEAP)),
            "print" | "eprint" => {
                return Err(syn::Error::new_spanned(call, "a kernel prints whole lines: use `println!`"));
            }
            _ => return Err(syn::Error::new_spanned(call, UNKNOWN)),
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
        let line = line(span);
        Lowered {
            code,
            tree: quote!(__tree::Expr::Shared { ty: #fact, id: #fact, name: #name, line: #line }),
        }
    }
}
