//! Blocks and statements.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit::{self, Visit};
use syn::{Block, Item, Local, Pat, Path, Stmt, UseTree};

use super::known::Known;
use super::place::references;
use super::tree::{Tree, node};
use super::{Lowered, Walk};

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

/// The statements of a block so far.
#[derive(Default)]
pub(super) struct Statements {
    /// Those before the last group of slots, and those since.
    earlier: TokenStream,
    code: TokenStream,
    slots: usize,
    trees: Vec<Tree>,
    tail: Option<(Tree, Known)>,
}

impl Walk<'_> {
    pub(super) fn block(&mut self, block: &Block) -> Lowered {
        let (mark, outer_probes) = (self.scopes.mark(), std::mem::take(&mut self.probes));
        let (macros, mut statements) =
            (self.own_macros.mark(), Statements { slots: self.slots.mark(), ..Statements::default() });
        self.statements(block, true, &mut statements);
        self.scopes.restore(mark);
        self.own_macros.restore(macros);

        let (probes, Statements { earlier, code, trees, tail, .. }) =
            (std::mem::replace(&mut self.probes, outer_probes), statements);
        let (tail, known) = tail.unzip();
        // Temporaries follow the rules of the edition that the braces come from.
        let code = quote_spanned!(block.brace_token.span.join()=> { #(#probes)* #earlier #code });
        Lowered {
            code,
            tree: node!(Block, trees, tail),
            known: known.unwrap_or_default().joined(Known::Nothing),
        }
    }

    /// Adds those of a block, or of a macro that is called as a statement. With `may_end`, the last may be the value.
    pub(super) fn statements(&mut self, block: &Block, may_end: bool, so_far: &mut Statements) {
        for statement in &block.stmts {
            if let Stmt::Item(item) = statement {
                let names = value_names(item).into_iter();
                names.filter(|name| !begins_a_path(name, block)).for_each(|name| self.scopes.hide(name));
            }
        }
        for (position, statement) in block.stmts.iter().enumerate() {
            if let Some(group) = self.slots.group(so_far.slots) {
                so_far.earlier.extend([group, std::mem::take(&mut so_far.code)]);
            }
            let is_last = may_end && position + 1 == block.stmts.len();
            let (lowered, has_semicolon) = match statement {
                Stmt::Item(item) => {
                    self.define_macro(item);
                    so_far.code.extend(quote!(#item));
                    continue;
                }
                Stmt::Local(local) => {
                    let lowered = self.let_statement(local);
                    so_far.code.extend(lowered.code);
                    so_far.trees.push(lowered.tree);
                    continue;
                }
                Stmt::Expr(expr, semicolon) => (self.value(expr), semicolon.is_some()),
                Stmt::Macro(it)
                    if self.own_macro_statements(&it.mac, is_last && it.semi_token.is_none(), so_far) =>
                {
                    continue;
                }
                Stmt::Macro(it) => (self.macro_call(&it.mac), it.semi_token.is_some()),
            };
            so_far.code.extend(lowered.code);
            if has_semicolon || !is_last {
                so_far.code.extend(quote!(;));
                so_far.trees.push(node!(Expr, lowered.tree));
            } else {
                so_far.tail = Some((lowered.tree, lowered.known));
            }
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
        let value = value.map(|value| Lowered {
            code: self.with_variant_tests(may_fail.then_some(pattern), value.code),
            ..value
        });
        self.homes.truncate(self.homes.len() - homes.len());
        let otherwise =
            local.init.as_ref().and_then(|init| init.diverge.as_ref()).map(|(_, it)| self.value(it));
        let first = self.scopes.locals();
        let known = value.as_ref().map_or(Known::Nothing, |value| value.known);
        let Lowered { code: pattern, tree, .. } = if otherwise.is_some() {
            self.refutable(&local.pat)
        } else {
            self.irrefutable(&local.pat, known)
        };
        if value.is_none() {
            self.scopes.deferred.extend(first..self.scopes.locals());
        }
        let [(value, value_tree), (otherwise, otherwise_tree)] =
            [value, otherwise].map(|it| it.map(|it| (it.code, it.tree)).unzip());
        let (value, otherwise) =
            (value.map(|code| quote!(= #code)), otherwise.map(|code| quote!(else { #code })));
        // A call that is rewritten as a whole, such as `expect`, leaves its home unused and so without a type.
        let homes = homes
            .iter()
            .filter(|home| value.as_ref().is_some_and(|it| crate::sibling::mentions(it, &home.to_string())));
        let code = quote!(#(let mut #homes = ::core::option::Option::None;)* let #pattern #value #otherwise;);
        Lowered::new(code, node!(Let, tree, value_tree, otherwise_tree))
    }
}
