//! The arguments of `#[kernel(…)]` and `#[device(…)]`.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::Expr;
use syn::parse::Parser;

use crate::sibling::mentions;

const NO_SHAPE: &str = "`block` is the total number of threads, as in `block = 16 * 16`: \
    the shape goes in the launch's `Grid::new_3d`";

#[derive(Default)]
pub struct KernelOptions {
    pub block: Option<Expr>,
    pub min_blocks: Option<Expr>,
    /// A variant of `MathMode`.
    pub math: Option<TokenStream>,
}

#[derive(Clone, Default)]
pub struct DeviceOptions {
    /// The `inline` attribute of the native form.
    pub inline: Option<TokenStream>,
    /// For the library alone: faults are reported at the caller's line.
    pub is_builtin: bool,
    /// For the library alone: the trait that carries siblings for a type of std.
    pub extends: Option<Ident>,
}

/// Whether it is `(x, y)`, `[x, y]` or `dim3(x, y, z)`.
fn is_shape(threads: &Expr) -> bool {
    match threads {
        Expr::Group(group) => is_shape(&group.expr),
        Expr::Tuple(_) | Expr::Array(_) => true,
        Expr::Call(call) => mentions(&call.func, "dim3"),
        _ => false,
    }
}

impl KernelOptions {
    pub fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|meta| {
            if meta.path.is_ident("block") {
                let threads = meta.value()?.parse()?;
                if is_shape(&threads) {
                    return Err(syn::Error::new_spanned(threads, NO_SHAPE));
                }
                options.block = Some(threads);
            } else if meta.path.is_ident("min_blocks") {
                options.min_blocks = Some(meta.value()?.parse()?);
            } else if meta.path.is_ident("math") {
                let mode: Ident = meta.value()?.parse()?;
                options.math = Some(match mode.to_string().as_str() {
                    "precise" => quote!(Precise),
                    "strict" => quote!(Strict),
                    "fast" => quote!(Fast),
                    _ => return Err(syn::Error::new(mode.span(), "expected `precise`, `strict` or `fast`")),
                });
            } else {
                return Err(meta.error("expected `block = …`, `min_blocks = …` or `math = …`"));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

impl DeviceOptions {
    pub fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|meta| {
            if meta.path.is_ident("inline") && meta.input.peek(syn::Token![=]) {
                let how: Ident = meta.value()?.parse()?;
                if how != "always" && how != "never" {
                    return Err(syn::Error::new(how.span(), "expected `always` or `never`"));
                }
                options.inline = Some(quote!(#[inline(#how)]));
            } else if meta.path.is_ident("inline") {
                options.inline = Some(quote!(#[inline]));
            } else if meta.path.is_ident("__builtin") {
                options.is_builtin = true;
            } else if meta.path.is_ident("__extends") {
                options.is_builtin = true;
                options.extends = Some(meta.value()?.parse()?);
            } else {
                return Err(meta.error("expected `inline`, `inline = always` or `inline = never`"));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}
