//! The tree knows a variant by its name, which an import can change. So wherever a path may have been
//! imported, the shadow records a test of which variant it leads to.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{FieldPat, Pat, PatStruct, PatTupleStruct, Path, parse_quote};

use super::expr::last_name;
use super::pattern::alternatives;
use super::slots::Question;
use super::{Form, Walk};
use crate::names::{self, hidden};

/// Whether it has the form `Type::name`.
pub fn is_of_type(path: &Path) -> bool {
    path.segments.iter().rev().nth(1).is_some_and(|it| names::is_type_like(&it.ident.to_string()))
}

fn may_be_imported(path: &Path) -> bool {
    let name = last_name(path);
    !is_of_type(path) && name != "Self" && !names::is_constructor_of_prelude(&name)
}

/// Removes the bindings of a pattern, and binds what the `wanted`th such path in it matches instead.
struct BindImported {
    wanted: usize,
    found: Vec<Path>,
}

impl BindImported {
    fn apply(pattern: &Pat, wanted: usize) -> Option<(Pat, Path)> {
        let (mut pattern, mut visitor) = (pattern.clone(), Self { wanted, found: Vec::new() });
        visitor.visit_pat_mut(&mut pattern);
        Some((pattern, visitor.found.into_iter().nth(wanted)?))
    }
}

impl VisitMut for BindImported {
    fn visit_field_pat_mut(&mut self, field: &mut FieldPat) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_pat_mut(self, field);
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        visit_mut::visit_pat_mut(self, pattern);
        match pattern {
            Pat::Ident(it) => *pattern = it.subpat.take().map_or(parse_quote!(_), |(_, inner)| *inner),
            Pat::Struct(PatStruct { path, .. }) | Pat::TupleStruct(PatTupleStruct { path, .. })
                if may_be_imported(path) =>
            {
                self.found.push(path.clone());
                if self.found.len() == self.wanted + 1 {
                    let name = hidden("variant", 0);
                    *pattern = parse_quote!(#name @ #pattern);
                }
            }
            _ => {}
        }
    }
}

impl Walk<'_> {
    fn tests_variants(&self) -> bool {
        self.form == Form::Shadow && !self.is_builtin
    }

    /// Gives `value`, which has the type that `path` belongs to.
    fn variant_test(&mut self, path: &Path, value: TokenStream) -> TokenStream {
        let (it, name, line) =
            (hidden("variant", 0), last_name(path), quote_spanned!(path.span()=> ::core::line!()));
        let test = quote!(|#it| (::core::matches!(#it, #path { .. }), #name, #line));
        self.probe(Question::Plain("variant"), "test_variant", quote!(#value, #test)).1
    }

    /// The code of a value that `path` constructs.
    pub(super) fn with_variant_test(&mut self, path: &Path, value: TokenStream) -> TokenStream {
        if self.tests_variants() && may_be_imported(path) { self.variant_test(path, value) } else { value }
    }

    /// The code of a scrutinee.
    pub(super) fn with_variant_tests<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pat>,
        scrutinee: TokenStream,
    ) -> TokenStream {
        let (place, name, mut tests) = (hidden("scrutinee", 0), hidden("variant", 0), Vec::new());
        let is_tested = self.tests_variants();
        let patterns = patterns.into_iter().filter(|it| is_tested && BindImported::apply(it, 0).is_some());
        for alternative in patterns.flat_map(alternatives) {
            for (pattern, path) in (0..).map_while(|wanted| BindImported::apply(&alternative, wanted)) {
                let probe = self.variant_test(&path, quote!(#name));
                tests.push(quote!(if let #pattern = *#place { let _ = #probe; }));
            }
        }
        if tests.is_empty() { scrutinee } else { quote!((*{ let #place = &#scrutinee; #(#tests)* #place })) }
    }
}
