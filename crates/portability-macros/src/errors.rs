//! Gathers errors, so that one expansion reports all of them.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Path, Type};

pub const NO_HEAP: &str = "a kernel has no heap: use an array, a buffer or `shared!`";
pub const NO_TEXT: &str = "a kernel has no text outside format strings: use numbers, or bytes such as `b'a'`";

#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    pub fn add(&mut self, at: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(at, message));
    }

    /// The value, or `None` once the error is noted.
    pub fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Reports the types inside `ty` that no kernel can have.
    pub fn check_type(&mut self, ty: &Type) {
        self.visit_type(ty);
    }
}

/// The name of what a path leads to, if the path may lead into std.
pub fn name_in_std(path: &Path, from_end: usize) -> Option<String> {
    let index = path.segments.len().checked_sub(from_end + 1)?;
    let root = &path.segments[0].ident;
    (index == 0 || root == "std" || root == "core" || root == "alloc")
        .then(|| path.segments[index].ident.to_string())
}

impl Visit<'_> for Errors {
    fn visit_type(&mut self, ty: &Type) {
        let problem = match ty {
            Type::TraitObject(_) => Some("a kernel cannot use `dyn`: use a generic parameter or an enum"),
            Type::BareFn(_) => Some("a kernel cannot use function pointers: take an `impl Fn`"),
            Type::Ptr(_) => Some("a kernel cannot use raw pointers: use references and slices"),
            Type::Path(ty) => {
                let is_generic = ty.path.segments.last().is_some_and(|last| !last.arguments.is_none());
                match name_in_std(&ty.path, 0).as_deref() {
                    Some("Vec" | "Box" | "Rc" | "Arc" | "HashMap" | "BTreeMap" | "VecDeque")
                        if is_generic =>
                    {
                        Some(NO_HEAP)
                    }
                    Some("String") => Some(NO_HEAP),
                    Some("char" | "str") => Some(NO_TEXT),
                    _ => None,
                }
            }
            _ => None,
        };
        match problem {
            Some(problem) => self.add(ty, problem),
            None => visit::visit_type(self, ty),
        }
    }

    /// The length of an array is evaluated by rustc.
    fn visit_expr(&mut self, _: &syn::Expr) {}
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}
