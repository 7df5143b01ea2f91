//! Branches, loops and jumps.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Arm, BinOp, Expr, ExprBlock, ExprForLoop, ExprIf, ExprMatch, ExprTry, Pat, parse_quote_spanned};

use super::coercion::{may_be_reference, reference_branches};
use super::pattern::alternatives;
use super::{Lowered, Walk, line, optional, split};

impl Walk<'_> {
    pub(super) fn control(&mut self, expr: &Expr) -> Lowered {
        let (mark, jumps) = (self.scopes.mark(), self.reference_jumps);
        let Lowered { code, tree } = self.unscoped_control(expr);
        self.scopes.restore(mark);
        let value = Lowered { code: quote!((#code)), tree };
        let joins_references = match expr {
            Expr::Loop(_) | Expr::Block(ExprBlock { label: Some(_), .. }) => self.reference_jumps > jumps,
            _ => reference_branches(expr) > 1,
        };
        if joins_references { self.adjusted(value) } else { value }
    }

    /// What a `break` or a `return` carries.
    fn jump_value(&mut self, value: Option<&Expr>) -> (Option<TokenStream>, TokenStream) {
        self.reference_jumps += usize::from(value.is_some_and(may_be_reference));
        self.optional_value(value)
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
                let ((code, tree), label) = (self.jump_value(it.expr.as_deref()), &it.label);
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
                    (self.jump_value(it.expr.as_deref()), self.scopes.function());
                let keyword = label.map_or_else(|| quote!(return), |label| quote!(break #label));
                Lowered { code: quote!(#keyword #code), tree: quote!(__tree::Expr::Break(#number, #tree)) }
            }
            Expr::Try(it) => self.question_mark(it),
            other => self.reject(other, "a kernel cannot use this kind of expression"),
        }
    }

    /// The library, which `__branch` is part of, has `?` on `Option` only.
    fn question_mark(&mut self, it: &ExprTry) -> Lowered {
        let (operand, value, span) = (&it.expr, self.temporary(), it.question_token.span);
        self.value(&if self.function.is_builtin {
            parse_quote_spanned!(span=> match #operand { Some(#value) => #value, _ => return None })
        } else {
            parse_quote_spanned! {span=>
                match (#operand).__branch() {
                    ::core::result::Result::Err(#value) => #value,
                    ::core::result::Result::Ok(#value) => return #value.__into_failure(),
                }
            }
        })
    }

    /// The names that a `let` binds stay in view, until the caller restores its mark.
    pub(super) fn condition(&mut self, expr: &Expr) -> Lowered {
        match expr {
            Expr::Binary(it) if matches!(it.op, BinOp::And(_)) => self.logical(it),
            Expr::Let(it) => {
                let (Lowered { code, tree }, keyword) = (self.scrutinee(&it.expr, [&*it.pat]), it.let_token);
                let code = self.with_variant_tests([&*it.pat], code);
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
        let code = self.with_variant_tests(choice.arms.iter().map(|arm| &arm.pat), code);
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
}
