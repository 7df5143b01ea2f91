//! Calls of a user's `macro_rules!`, with Rust's hygiene or not at all.
//!
//! rustc gives the locals and labels of each expansion a syntax context of their own. A procedural macro has only one
//! to spare, `Span::mixed_site`, so all expansions share that. A call is refused where this could change what a name
//! means, and where a local that the macro mentions has been shadowed since its definition.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use syn::parse::Parser;
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Item, Stmt, UnOp};

use super::expr::{bare, last_name};
use super::operator::is_update;
use super::place::is_temporary;
use super::scope::context_of;
use super::statement::Statements;
use super::{Lowered, Walk};
use crate::grouping::KeepGrouping;
use crate::names;
use crate::rules::{Definition, MOST_NESTED_CALLS, hidden};
use crate::{configure, fragments};

struct Visible {
    definition: Definition,
    /// The names in its templates, each with the local that it meant at the definition.
    names: Vec<(Ident, Option<usize>)>,
}

pub struct OwnMacros {
    visible: Vec<Visible>,
    /// The names that each expansion in progress binds.
    in_progress: Vec<BTreeSet<String>>,
}

impl OwnMacros {
    pub fn new(of_module: &[Definition]) -> Self {
        let visible = of_module.iter().map(|it| Visible {
            definition: it.clone(),
            names: it.names().into_iter().map(|name| (name, None)).collect(),
        });
        Self { visible: visible.collect(), in_progress: Vec::new() }
    }

    pub fn mark(&self) -> usize {
        self.visible.len()
    }

    pub fn restore(&mut self, mark: usize) {
        self.visible.truncate(mark);
    }

    fn find(&self, call: &syn::Macro) -> Option<&Visible> {
        let is_local = call.path.segments.len() == 1 || call.path.segments[0].ident == "crate";
        self.visible.iter().rfind(|it| is_local && it.definition.name == last_name(&call.path))
    }
}

fn is_hidden(name: &Ident) -> bool {
    context_of(name.span()) == context_of(Span::mixed_site())
}

fn has_hidden(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(it) => it == name && is_hidden(&it),
        TokenTree::Group(group) => has_hidden(group.stream(), name),
        _ => false,
    })
}

macro_rules! place_in {
    ($expr:expr $(, $mutability:tt)?) => {
        match $expr {
            Expr::Assign(it) => Some(&$($mutability)? *it.left),
            Expr::Binary(it) if is_update(it.op) => Some(&$($mutability)? *it.left),
            Expr::Field(it) => Some(&$($mutability)? *it.base),
            Expr::Index(it) => Some(&$($mutability)? *it.expr),
            Expr::MethodCall(it) => Some(&$($mutability)? *it.receiver),
            Expr::Paren(it) => Some(&$($mutability)? *it.expr),
            Expr::Reference(it) => Some(&$($mutability)? *it.expr),
            Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => Some(&$($mutability)? *it.expr),
            _ => None,
        }
    };
}

/// The operand that an expression uses as a place.
fn place_in(expr: &Expr) -> Option<&Expr> {
    place_in!(expr)
}

fn root_of_place(mut expr: &mut Expr) -> &mut Expr {
    while place_in(expr).is_some() {
        expr = place_in!(expr, mut).expect("it has one");
    }
    expr
}

fn parse(tokens: TokenStream) -> syn::Result<Block> {
    let stmts = Block::parse_within.parse2(fragments::write_out(tokens))?;
    let mut block = Block { brace_token: Default::default(), stmts };
    KeepGrouping.visit_block_mut(&mut block);
    configure::prune_block(&mut block).map(|()| block)
}

/// The hidden names that an expansion binds or hands to another macro, which may bind them.
#[derive(Default)]
struct Bound {
    names: BTreeSet<String>,
    handed_on: Vec<TokenStream>,
}

impl Visit<'_> for Bound {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        let name = pattern.ident.to_string();
        self.names
            .extend(Some(name).filter(|name| is_hidden(&pattern.ident) && !names::is_constant_like(name)));
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_label(&mut self, label: &syn::Label) {
        self.names.extend(is_hidden(&label.name.ident).then(|| label.name.ident.to_string()));
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.handed_on.push(call.tokens.clone());
    }
}

impl Walk<'_> {
    pub(super) fn define_macro(&mut self, item: &Item) {
        let Item::Macro(item) = item else { return };
        if let Some(definition) = Definition::of(item) {
            let names =
                definition.names().into_iter().map(|name| (name.clone(), self.scopes.peek(&name))).collect();
            self.own_macros.visible.push(Visible { definition, names });
        }
    }

    /// The statements that a call stands for, and the names that they bind.
    fn expansion(&self, visible: &Visible, call: &syn::Macro) -> syn::Result<(Block, BTreeSet<String>)> {
        let refuse = |problem: String| {
            Err(syn::Error::new_spanned(
                call,
                format!("a kernel cannot expand `{}!` here: {problem}", visible.definition.name),
            ))
        };
        if self.own_macros.in_progress.len() >= MOST_NESTED_CALLS {
            return refuse("its calls nest too deeply".into());
        }
        let template = visible.definition.choose(call)?;
        let mut bound = Bound::default();
        bound.visit_block(&parse(template.fill(&hidden))?);

        let mut to_hide = BTreeSet::new();
        for (ident, at_definition) in &visible.names {
            let name = ident.to_string();
            let (is_bound, is_passed) = (bound.names.contains(&name), has_hidden(call.tokens.clone(), &name));
            let is_handed_on = || bound.handed_on.iter().any(|tokens| has_hidden(tokens.clone(), &name));
            let is_shadowed = self.scopes.peek(ident) != *at_definition;
            let is_of_outer = self.own_macros.in_progress.iter().any(|outer| outer.contains(&name));
            let is_in_doubt = match at_definition {
                _ if name == "self" => false,
                Some(_) => is_shadowed || (is_bound && crate::sibling::mentions(&call.tokens, &name)),
                // The name of an item may also be that of a local of the caller, or of a macro around this one.
                None => {
                    let is_hidden =
                        is_bound || is_shadowed || (is_handed_on() && !names::is_constant_like(&name));
                    to_hide.extend(is_hidden.then(|| name.clone()));
                    (is_bound && is_passed) || (!is_bound && !is_passed && is_of_outer && !is_handed_on())
                }
            };
            if is_in_doubt {
                return refuse(format!(
                    "its `{name}` could be taken for another `{name}`, so rename one of them"
                ));
            }
        }
        let block = parse(template.fill(&|name| {
            if to_hide.contains(&name.to_string()) { hidden(name) } else { name.clone() }
        }))?;

        // A `let` at the top of the expansion stays in view after it.
        let mut lasting = Bound::default();
        let lets =
            block.stmts.iter().filter_map(|it| if let Stmt::Local(local) = it { Some(local) } else { None });
        for local in lets {
            lasting.visit_pat(&local.pat);
            let shadows = |(name, meant): &&(Ident, Option<usize>)| {
                meant.is_some() && bound.names.contains(&name.to_string())
            };
            if let Some((name, _)) = visible.names.iter().find(shadows) {
                return refuse(format!("its `{name}` would hide the function's, so rename one of them"));
            }
        }
        let is_of_outer =
            |name: &&String| self.own_macros.in_progress.iter().any(|outer| outer.contains(*name));
        match lasting.names.iter().filter(|name| !has_hidden(call.tokens.clone(), name)).find(is_of_outer) {
            Some(name) => {
                refuse(format!("its `{name}` would hide that of the macro around it, so rename one of them"))
            }
            None => Ok((block, bound.names.intersection(&to_hide).cloned().collect())),
        }
    }

    /// `None` unless it is a call of a user's macro.
    fn expanded<T>(
        &mut self,
        call: &syn::Macro,
        lower: impl FnOnce(&mut Self, &Block) -> T,
    ) -> Option<syn::Result<T>> {
        let expansion = self.expansion(self.own_macros.find(call)?, call);
        Some(expansion.map(|(block, bound)| {
            self.own_macros.in_progress.push(bound);
            let lowered = lower(self, &block);
            self.own_macros.in_progress.pop();
            lowered
        }))
    }

    /// A call as an expression.
    pub(super) fn own_macro(&mut self, call: &syn::Macro) -> Option<syn::Result<Lowered>> {
        self.expanded(call, |this, block| match &block.stmts[..] {
            [Stmt::Expr(expr, None)] => this.value(expr),
            _ => this.value(&syn::ExprBlock { attrs: Vec::new(), label: None, block: block.clone() }.into()),
        })
    }

    /// Lowers `expr` with the call at the root of its place expanded, as in `cell!(grid, i).mass += 1.0`. What the
    /// macro gives may be a place too, and how a place is lowered depends on all of it.
    pub(super) fn with_place_expanded(
        &mut self,
        expr: &Expr,
        lower: impl FnOnce(&mut Self, &Expr) -> Lowered,
    ) -> Option<Lowered> {
        let mut root = expr;
        while let Some(base) = place_in(root).filter(|_| !self.own_macros.visible.is_empty()) {
            root = base;
        }
        let Expr::Macro(call) = root else { return None };
        let lowered = self.expanded(&call.mac, |this, block| match &block.stmts[..] {
            [Stmt::Expr(place, None)] if !is_temporary(place) || matches!(bare(place), Expr::Macro(_)) => {
                let mut whole = expr.clone();
                *root_of_place(&mut whole) = syn::parse_quote!((#place));
                Some(lower(this, &whole))
            }
            _ => None,
        });
        lowered?.ok().flatten()
    }

    /// A call as a statement. Returns whether it is one of a user's macro.
    pub(super) fn own_macro_statements(
        &mut self,
        call: &syn::Macro,
        may_end: bool,
        so_far: &mut Statements,
    ) -> bool {
        let outcome = self.expanded(call, |this, block| this.statements(block, may_end, so_far));
        outcome.map(|outcome| self.errors.keep(outcome)).is_some()
    }
}
