//! Blocks, statements, branches and loops.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Arm, BinOp, Block, Expr, ExprForLoop, ExprIf, ExprMatch, Local, Pat, Stmt, parse_quote_spanned};

use super::pattern::alternatives;
use super::{Lowered, Walk, line, optional, split};
use crate::sibling::conditions;

impl Walk<'_> {
    pub(super) fn control(&mut self, expr: &Expr) -> Lowered {
        let mark = self.scopes.mark();
        let Lowered { code, tree } = self.unscoped_control(expr);
        self.scopes.restore(mark);
        Lowered { code: quote!((#code)), tree }
    }

    fn unscoped_control(&mut self, expr: &Expr) -> Lowered {
        match expr {
            Expr::Block(it) => {
                let Some(label) = &it.label else { return self.block(&it.block) };
                let (number, Lowered { code, tree }) =
                    (self.scopes.enter_block(label), self.block(&it.block));
                Lowered { code: quote!(#label #code), tree: quote!(__tree::Expr::Labelled(#number, &#tree)) }
            }
            Expr::Unsafe(it) => {
                let (Lowered { code, tree }, keyword) = (self.block(&it.block), it.unsafe_token);
                Lowered { code: quote!(#keyword #code), tree }
            }
            Expr::If(it) => self.if_else(it),
            Expr::Match(it) => self.match_arms(it),
            Expr::ForLoop(it) => self.for_loop(it),
            Expr::Loop(it) => {
                let (number, label, line) =
                    (self.scopes.enter_loop(it.label.as_ref()), &it.label, line(it.loop_token.span));
                let Lowered { code, tree } = self.block(&it.body);
                Lowered {
                    code: quote!(#label loop #code),
                    tree: quote!(__tree::Expr::Loop { label: #number, body: &#tree, line: #line }),
                }
            }
            Expr::While(it) => {
                let (number, label, keyword) =
                    (self.scopes.enter_loop(it.label.as_ref()), &it.label, it.while_token);
                let (Lowered { code: condition, tree: test }, Lowered { code, tree }) =
                    (self.condition(&it.cond), self.block(&it.body));
                let (leave, line) = (
                    optional(Some(quote!(&__tree::Expr::Break(#number, ::core::option::Option::None)))),
                    line(keyword.span),
                );
                let body = quote!(__tree::Expr::If { condition: &#test, then: &#tree, otherwise: #leave });
                Lowered {
                    code: quote!(#label #keyword #condition #code),
                    tree: quote!(__tree::Expr::Loop { label: #number, body: &#body, line: #line }),
                }
            }
            Expr::Break(it) => {
                let ((code, tree), label) = (self.optional_value(it.expr.as_deref()), &it.label);
                let number = self.scopes.target(label.as_ref());
                Lowered {
                    code: quote!(break #label #code),
                    tree: quote!(__tree::Expr::Break(#number, #tree)),
                }
            }
            Expr::Continue(it) => {
                let number = self.scopes.target(it.label.as_ref());
                Lowered { code: quote!(#it), tree: quote!(__tree::Expr::Continue(#number)) }
            }
            Expr::Return(it) => {
                let ((code, tree), (label, number)) =
                    (self.optional_value(it.expr.as_deref()), self.scopes.function());
                let keyword = label.map_or_else(|| quote!(return), |label| quote!(break #label));
                Lowered { code: quote!(#keyword #code), tree: quote!(__tree::Expr::Break(#number, #tree)) }
            }
            Expr::Try(it) => {
                let (option, value) = (&it.expr, self.temporary());
                self.value(&parse_quote_spanned! {it.question_token.span=>
                    match #option {
                        ::core::option::Option::Some(#value) => #value,
                        _ => return ::core::option::Option::None,
                    }
                })
            }
            other => self.reject(other, "a kernel cannot use this kind of expression"),
        }
    }

    /// The names that a `let` binds stay in view, until the caller restores its mark.
    pub(super) fn condition(&mut self, expr: &Expr) -> Lowered {
        match expr {
            Expr::Binary(it) if matches!(it.op, BinOp::And(_)) => self.logical(it),
            Expr::Let(it) => {
                let (Lowered { code, tree }, keyword) = (self.scrutinee(&it.expr, [&*it.pat]), it.let_token);
                let Lowered { code: pattern, tree: pattern_tree } = self.refutable(&it.pat);
                Lowered {
                    code: quote!(#keyword #pattern = #code),
                    tree: quote!(__tree::Expr::Let(&#pattern_tree, &#tree)),
                }
            }
            _ => self.value(expr),
        }
    }

    fn if_else(&mut self, branch: &ExprIf) -> Lowered {
        let (mark, keyword) = (self.scopes.mark(), branch.if_token);
        let Lowered { code: condition, tree: test } = self.condition(&branch.cond);
        let Lowered { code, tree } = self.block(&branch.then_branch);
        self.scopes.restore(mark);
        let (otherwise, otherwise_tree) =
            self.optional_value(branch.else_branch.as_ref().map(|(_, it)| &**it));
        let otherwise = otherwise.map(|code| quote!(else { #code }));
        Lowered {
            code: quote!(#keyword #condition #code #otherwise),
            tree: quote!(__tree::Expr::If { condition: &#test, then: &#tree, otherwise: #otherwise_tree }),
        }
    }

    fn match_arms(&mut self, choice: &ExprMatch) -> Lowered {
        let Lowered { code, tree } = self.scrutinee(&choice.expr, choice.arms.iter().map(|arm| &arm.pat));
        let mut arms = Vec::new();
        for arm in &choice.arms {
            // Rust tries a guard again for each alternative that matches, with its bindings.
            let patterns = if arm.guard.is_some() { alternatives(&arm.pat) } else { vec![arm.pat.clone()] };
            arms.extend(patterns.iter().map(|pattern| self.arm(arm, pattern)));
        }
        let (arms, trees) = split(arms);
        Lowered {
            code: quote!(match #code { #(#arms)* }),
            tree: quote!(__tree::Expr::Match(&#tree, &[#(#trees),*])),
        }
    }

    fn arm(&mut self, arm: &Arm, pattern: &Pat) -> Lowered {
        let mark = self.scopes.mark();
        let Lowered { code: pattern, tree: pattern_tree } = self.refutable(pattern);
        let (guard, guard_tree) =
            arm.guard.as_ref().map(|(_, guard)| self.condition(guard)).map(|it| (it.code, it.tree)).unzip();
        let Lowered { code, tree } = self.value(&arm.body);
        self.scopes.restore(mark);
        self.reject_conditions(&arm.attrs);
        let (guard, guard_tree) = (guard.map(|guard| quote!(if #guard)), optional(guard_tree));
        Lowered {
            code: quote!(#pattern #guard => #code,),
            tree: quote!(__tree::Arm { pattern: #pattern_tree, guard: #guard_tree, body: #tree }),
        }
    }

    fn for_loop(&mut self, each: &ExprForLoop) -> Lowered {
        let Lowered { code: items, tree: items_tree } = self.value(&each.expr);
        let (number, label, line) =
            (self.scopes.enter_loop(each.label.as_ref()), &each.label, line(each.for_token.span));
        let Lowered { code: pattern, tree: pattern_tree } = self.irrefutable(&each.pat);
        let Lowered { code, tree } = self.block(&each.body);
        Lowered {
            code: quote!(#label for #pattern in #items #code),
            tree: quote!(__tree::Expr::For { label: #number, pattern: &#pattern_tree, items: &#items_tree, body: &#tree, line: #line }),
        }
    }

    pub(super) fn block(&mut self, block: &Block) -> Lowered {
        let (mark, outer_probes) = (self.scopes.mark(), std::mem::take(&mut self.probes));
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
                Stmt::Expr(expr, semicolon) => {
                    self.reject_conditions(&leading_attributes(expr));
                    (self.value(expr), semicolon.is_some())
                }
                Stmt::Macro(it) => {
                    self.reject_conditions(&it.attrs);
                    (self.macro_call(&it.mac), it.semi_token.is_some())
                }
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

    fn reject_conditions(&mut self, attributes: &[syn::Attribute]) {
        let conditions = conditions(attributes);
        if !conditions.is_empty() {
            self.errors.add(conditions, "inside a kernel, write `if cfg!(…)`");
        }
    }

    fn let_statement(&mut self, local: &Local) -> Lowered {
        self.reject_conditions(&local.attrs);
        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            pattern => (pattern, None),
        };
        self.binding = if let Pat::Ident(name) = pattern { name.ident.to_string() } else { String::new() };
        let value = local.init.as_ref().map(|init| self.scrutinee(&init.expr, [pattern]));
        let value = value.map(|value| match ty {
            Some(ty) => self.coerced(value, ty),
            None => value,
        });
        let otherwise =
            local.init.as_ref().and_then(|init| init.diverge.as_ref()).map(|(_, it)| self.value(it));
        let Lowered { code: pattern, tree } =
            if otherwise.is_some() { self.refutable(&local.pat) } else { self.irrefutable(&local.pat) };
        let [(value, value_tree), (otherwise, otherwise_tree)] =
            [value, otherwise].map(|it| it.map(|it| (it.code, it.tree)).unzip());
        let (value, otherwise) =
            (value.map(|code| quote!(= #code)), otherwise.map(|code| quote!(else { #code })));
        let (value_tree, otherwise_tree) = (optional(value_tree), optional(otherwise_tree));
        Lowered {
            code: quote!(let #pattern #value #otherwise;),
            tree: quote!(__tree::Statement::Let { pattern: #tree, value: #value_tree, otherwise: #otherwise_tree }),
        }
    }
}

fn leading_attributes(expr: &Expr) -> Vec<syn::Attribute> {
    let leading = |input: syn::parse::ParseStream<'_>| {
        let attributes = input.call(syn::Attribute::parse_outer)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    syn::parse::Parser::parse2(leading, quote!(#expr)).unwrap_or_default()
}
