//! Blocks and statements.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Block, Item, Local, Pat, Path, Stmt, UseTree};

use super::place::references;
use super::{Lowered, Walk, optional};

/// The names of the values that an item declares.
fn value_names(item: &Item) -> Vec<&Ident> {
    fn imported(tree: &UseTree) -> Vec<&Ident> {
        match tree {
            UseTree::Path(it) => imported(&it.tree),
            UseTree::Name(it) if it.ident != "self" => vec![&it.ident],
            UseTree::Rename(it) if it.ident != "self" => vec![&it.rename],
            UseTree::Group(it) => it.items.iter().flat_map(imported).collect(),
            _ => Vec::new(),
        }
    }
    match item {
        Item::Fn(it) => vec![&it.sig.ident],
        Item::Const(it) => vec![&it.ident],
        Item::Static(it) => vec![&it.ident],
        Item::Use(it) => imported(&it.tree),
        _ => Vec::new(),
    }
}

/// An import that does is a module or a type, and hides no local.
fn begins_a_path(name: &Ident, block: &Block) -> bool {
    struct Search<'a>(&'a Ident, bool);

    impl Visit<'_> for Search<'_> {
        fn visit_path(&mut self, path: &Path) {
            self.1 |= path.segments.len() > 1 && path.segments[0].ident == *self.0;
            visit::visit_path(self, path);
        }
    }

    let mut search = Search(name, false);
    search.visit_block(block);
    search.1
}

impl Walk<'_> {
    pub(super) fn block(&mut self, block: &Block) -> Lowered {
        let (mark, outer_probes) = (self.scopes.mark(), std::mem::take(&mut self.probes));
        for statement in &block.stmts {
            if let Stmt::Item(item) = statement {
                let names = value_names(item).into_iter();
                names.filter(|name| !begins_a_path(name, block)).for_each(|name| self.scopes.hide(name));
            }
        }
        let (mut code, mut trees, mut tail) = (TokenStream::new(), Vec::new(), None);
        for (position, statement) in block.stmts.iter().enumerate() {
            let (lowered, has_semicolon) = match statement {
                Stmt::Item(item) => {
                    code.extend(quote!(#item));
                    continue;
                }
                Stmt::Local(local) => {
                    let lowered = self.let_statement(local);
                    code.extend(lowered.code);
                    trees.push(lowered.tree);
                    continue;
                }
                Stmt::Expr(expr, semicolon) => (self.value(expr), semicolon.is_some()),
                Stmt::Macro(it) => (self.macro_call(&it.mac), it.semi_token.is_some()),
            };
            code.extend(lowered.code);
            let tree = lowered.tree;
            if has_semicolon || position + 1 < block.stmts.len() {
                code.extend(quote!(;));
                trees.push(quote!(__tree::Statement::Expr(#tree)));
            } else {
                tail = Some(quote!(&#tree));
            }
        }
        self.scopes.restore(mark);
        let (probes, tail) = (std::mem::replace(&mut self.probes, outer_probes), optional(tail));
        // Temporaries follow the rules of the edition that the braces come from.
        Lowered {
            code: quote_spanned!(block.span()=> { #(#probes)* #code }),
            tree: quote!(__tree::Expr::Block(&[#(#trees),*], #tail)),
        }
    }

    fn let_statement(&mut self, local: &Local) -> Lowered {
        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            pattern => (pattern, None),
        };
        self.binding = if let Pat::Ident(name) = pattern { name.ident.to_string() } else { String::new() };
        let homes = local.init.as_ref().map(|init| self.homes(&init.expr)).unwrap_or_default();
        let value = local.init.as_ref().map(|init| self.scrutinee(&init.expr, [pattern]));
        let value = value.map(|value| match ty {
            Some(ty) if !references(pattern).0 => self.coerced(value, ty),
            _ => value,
        });
        let may_fail = local.init.as_ref().is_some_and(|init| init.diverge.is_some());
        let value = value.map(|Lowered { code, tree }| Lowered {
            code: self.with_variant_tests(may_fail.then_some(pattern), code),
            tree,
        });
        self.homes.truncate(self.homes.len() - homes.len());
        let otherwise =
            local.init.as_ref().and_then(|init| init.diverge.as_ref()).map(|(_, it)| self.value(it));
        let first = self.scopes.locals();
        let Lowered { code: pattern, tree } =
            if otherwise.is_some() { self.refutable(&local.pat) } else { self.irrefutable(&local.pat) };
        if value.is_none() {
            self.scopes.deferred.extend(first..self.scopes.locals());
        }
        let [(value, value_tree), (otherwise, otherwise_tree)] =
            [value, otherwise].map(|it| it.map(|it| (it.code, it.tree)).unzip());
        let (value, otherwise) =
            (value.map(|code| quote!(= #code)), otherwise.map(|code| quote!(else { #code })));
        let (value_tree, otherwise_tree) = (optional(value_tree), optional(otherwise_tree));
        Lowered {
            code: quote!(#(let mut #homes = ::core::option::Option::None;)* let #pattern #value #otherwise;),
            tree: quote!(__tree::Statement::Let { pattern: #tree, value: #value_tree, otherwise: #otherwise_tree }),
        }
    }
}
