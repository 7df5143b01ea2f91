//! The arguments of `#[kernel(…)]` and `#[device(…)]`.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;
use syn::parse::Parser;

use crate::configure::is_kept;
use crate::rules::{Definition, parse_all};
use crate::sibling::mentions;

const NO_SHAPE: &str = "`block` is the total number of threads, as in `block = 16 * 16`: \
    the shape goes in the launch's `Grid::new_3d`";

#[derive(Default)]
pub struct KernelOptions {
    pub block: Option<Expr>,
    pub min_blocks: Option<Expr>,
    /// A variant of `MathMode`.
    pub math: Option<TokenStream>,
    pub macros: Vec<Definition>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inlining {
    Hinted,
    Always,
    Never,
}

impl Inlining {
    /// What an `#[inline]` says.
    pub fn of(attribute: &syn::Attribute) -> Option<Self> {
        attribute.path().is_ident("inline").then(|| match attribute.parse_args::<Ident>() {
            Ok(how) if how == "always" => Self::Always,
            Ok(how) if how == "never" => Self::Never,
            _ => Self::Hinted,
        })
    }
}

impl ToTokens for Inlining {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Hinted => quote!(#[inline]),
            Self::Always => quote!(#[inline(always)]),
            Self::Never => quote!(#[inline(never)]),
        });
    }
}

/// `__macros(…)`, in which a `#[device]` module hands its macros to an item.
fn macros(meta: &syn::meta::ParseNestedMeta<'_>) -> syn::Result<Vec<Definition>> {
    let items;
    syn::parenthesized!(items in meta.input);
    Ok(parse_all(&items)?.iter().filter(is_kept).filter_map(Definition::of).collect())
}

#[derive(Clone, Default)]
pub struct DeviceOptions {
    pub inlining: Option<Inlining>,
    pub macros: Vec<Definition>,
    /// From a module that declares the trait of this impl, so that it is not std's of that name.
    pub is_own_trait: bool,
    /// From a module with a name such as `u32`.
    pub is_in_type_like_module: bool,
    /// For the library alone: faults are reported at the caller's line.
    pub is_builtin: bool,
    /// For the library alone: the trait that carries siblings for a type of std.
    pub extends: Option<Ident>,
    /// For a struct of buffers: the name of the host's struct.
    pub host: Option<Ident>,
    /// For the library alone: the host's type that owns such a struct's memory, if it is not `host`.
    pub owner: Option<syn::Type>,
    /// For the library alone: a struct of buffers whose impls are written out.
    pub is_flattened: bool,
    /// For the derive of columns alone.
    pub is_one_allocation: bool,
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
            } else if meta.path.is_ident("__macros") {
                options.macros = macros(&meta)?;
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
                options.inlining = Some(if how == "always" { Inlining::Always } else { Inlining::Never });
            } else if meta.path.is_ident("inline") {
                options.inlining = Some(Inlining::Hinted);
            } else if meta.path.is_ident("__macros") {
                options.macros = macros(&meta)?;
            } else if meta.path.is_ident("host") {
                options.host = Some(meta.value()?.parse()?);
            } else if meta.path.is_ident("__owner") {
                options.owner = Some(meta.value()?.parse()?);
            } else if meta.path.is_ident("__flattened") {
                options.is_flattened = true;
            } else if meta.path.is_ident("__one_allocation") {
                options.is_one_allocation = true;
            } else if meta.path.is_ident("__own_trait") {
                options.is_own_trait = true;
            } else if meta.path.is_ident("__type_like_module") {
                options.is_in_type_like_module = true;
            } else if meta.path.is_ident("__builtin") {
                options.is_builtin = true;
            } else if meta.path.is_ident("__extends") {
                options.is_builtin = true;
                options.extends = Some(meta.value()?.parse()?);
            } else {
                return Err(
                    meta.error("expected `inline`, `inline = always`, `inline = never` or `host = Name`")
                );
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}
