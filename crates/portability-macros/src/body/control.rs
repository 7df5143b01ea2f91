//! Branches, loops and jumps.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    Arm, Attribute, BinOp, Expr, ExprBlock, ExprForLoop, ExprIf, ExprMatch, ExprTry, Pat, parse_quote_spanned,
};

use super::coercion::{may_be_reference, reference_branches};
use super::known::Known;
use super::pattern::alternatives;
use super::tree::{Tree, node};
use super::{Lowered, Walk, split};
use crate::unroll::Unrolling;

impl Walk<'_> {
    pub(super) fn control(&mut self, expr: &Expr) -> Lowered {
        let (mark, jumps) = (self.scopes.mark(), self.reference_jumps);
        let Lowered { code, tree, known } = self.unscoped_control(expr);
        self.scopes.restore(mark);
        let value = Lowered { code: quote!((#code)), tree, known: known.joined(Known::Nothing) };
        let joins_references = match expr {
            Expr::Loop(_) | Expr::Block(ExprBlock { label: Some(_), .. }) => self.reference_jumps > jumps,
            _ => reference_branches(expr) > 1,
        };
        if joins_references { self.adjusted(value) } else { value }
    }

    /// What a `break` or a `return` carries.
    fn jump_value(&mut self, value: Option<&Expr>) -> (Option<TokenStream>, Option<Tree>) {
        self.reference_jumps += usize::from(value.is_some_and(may_be_reference));
        self.optional_value(value)
    }

    fn unscoped_control(&mut self, expr: &Expr) -> Lowered {
        match expr {
            Expr::Block(it) => {
                let Some(label) = &it.label else { return self.block(&it.block) };
                let (number, Lowered { code, tree, .. }) =
                    (self.scopes.enter_block(label), self.block(&it.block));
                Lowered::new(quote!(#label #code), node!(Labelled, number, tree))
            }
            Expr::Unsafe(it) => {
                let (Lowered { code, tree, known }, keyword) = (self.block(&it.block), it.unsafe_token);
                Lowered { code: quote!(#keyword #code), tree, known }
            }
            Expr::If(it) => self.if_else(it),
            Expr::Match(it) => self.match_arms(it),
            Expr::ForLoop(it) => self.for_loop(it),
            Expr::Loop(it) => {
                let (number, label, line) =
                    (self.scopes.enter_loop(it.label.as_ref()), &it.label, self.line(it.loop_token.span));
                let Lowered { code, tree, .. } = self.block(&it.body);
                let tree = self.with_unrolling(&it.attrs, number, tree);
                Lowered::new(quote!(#label loop #code), node!(Loop, number, tree, line))
            }
            Expr::While(it) => {
                let (number, label, keyword) =
                    (self.scopes.enter_loop(it.label.as_ref()), &it.label, it.while_token);
                let line = self.line(keyword.span);
                let (Lowered { code: condition, tree: test, .. }, Lowered { code, tree, .. }) =
                    (self.condition(&it.cond), self.block(&it.body));
                let body = node!(If, test, tree, node!(Break, number, None::<Tree>));
                let body = self.with_unrolling(&it.attrs, number, body);
                Lowered::new(quote!(#label #keyword #condition #code), node!(Loop, number, body, line))
            }
            Expr::Break(it) => {
                let ((code, tree), label) = (self.jump_value(it.expr.as_deref()), &it.label);
                Lowered::new(
                    quote!(break #label #code),
                    node!(Break, self.scopes.target(label.as_ref()), tree),
                )
            }
            Expr::Continue(it) => {
                Lowered::new(quote!(#it), node!(Continue, self.scopes.target(it.label.as_ref())))
            }
            Expr::Return(it) => {
                let ((code, tree), (label, number)) =
                    (self.jump_value(it.expr.as_deref()), self.scopes.function());
                let keyword = label.map_or_else(|| quote!(return), |label| quote!(break #label));
                Lowered::new(quote!(#keyword #code), node!(Break, number, tree))
            }
            Expr::Try(it) => self.question_mark(it),
            other => self.reject(other, "a kernel cannot use this kind of expression"),
        }
    }

    /// The body of the loop with this number, under the hint that its attributes give.
    fn with_unrolling(&mut self, attributes: &[Attribute], number: usize, body: Tree) -> Tree {
        match self.errors.keep(Unrolling::of(attributes)).flatten() {
            Some(Unrolling::Fully) => node!(Unroll, number, None::<u64>, body),
            Some(Unrolling::By(copies)) => node!(Unroll, number, Some(copies), body),
            None => body,
        }
    }

    /// The library, which `__branch` is part of, has `?` on `Option` only.
    fn question_mark(&mut self, it: &ExprTry) -> Lowered {
        let (operand, value, span) = (&it.expr, self.temporary(), it.question_token.span);
        self.value(&if self.is_builtin {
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
                let (Lowered { code, tree, .. }, keyword) =
                    (self.scrutinee(&it.expr, [&*it.pat]), it.let_token);
                let code = self.with_variant_tests([&*it.pat], code);
                let Lowered { code: pattern, tree: pattern_tree, .. } = self.refutable(&it.pat);
                Lowered::new(quote!(#keyword #pattern = #code), node!(Let, pattern_tree, tree))
            }
            _ => self.value(expr),
        }
    }

    /// An `else if` chain is walked in a loop and stays flat, so that a long one needs no deep stack.
    fn if_else(&mut self, mut branch: &ExprIf) -> Lowered {
        let (mut code, mut branches, mut known) = (TokenStream::new(), Vec::new(), Known::Nothing);
        let otherwise = loop {
            let (mark, keyword) = (self.scopes.mark(), branch.if_token);
            let (Lowered { code: condition, tree: test, .. }, then) =
                (self.condition(&branch.cond), self.block(&branch.then_branch));
            self.scopes.restore(mark);
            code.extend([quote!(#keyword #condition), then.code]);
            branches.push((test, then.tree));
            known = known.joined(then.known);
            match branch.else_branch.as_ref().map(|(_, it)| &**it) {
                Some(Expr::If(next)) => (code.extend(quote!(else)), branch = next).1,
                last => break last.map(|last| self.value(last)),
            }
        };
        let tree = otherwise.map(|Lowered { code: last, tree, known: of_last }| {
            code.extend(quote!(else { #last }));
            known = known.joined(of_last);
            tree
        });
        let tree = branches
            .into_iter()
            .rfold(tree, |otherwise, (test, then)| Some(node!(If, test, then, otherwise)));
        Lowered { code, tree: tree.unwrap_or_default(), known }
    }

    fn match_arms(&mut self, choice: &ExprMatch) -> Lowered {
        let Lowered { code, tree, .. } = self.scrutinee(&choice.expr, choice.arms.iter().map(|arm| &arm.pat));
        let code = self.with_variant_tests(choice.arms.iter().map(|arm| &arm.pat), code);
        let mut arms = Vec::new();
        for arm in &choice.arms {
            // Rust tries a guard again for each alternative that matches, with its bindings.
            let patterns = if arm.guard.is_some() { alternatives(&arm.pat) } else { vec![arm.pat.clone()] };
            arms.extend(patterns.iter().map(|pattern| self.arm(arm, pattern)));
        }
        let known = arms.iter().fold(Known::Nothing, |known, arm| known.joined(arm.known));
        let (arms, trees) = split(arms);
        Lowered { code: quote!(match #code { #(#arms)* }), tree: node!(Match, tree, trees), known }
    }

    fn arm(&mut self, arm: &Arm, pattern: &Pat) -> Lowered {
        let mark = self.scopes.mark();
        let Lowered { code: pattern, tree: pattern_tree, .. } = self.refutable(pattern);
        let (guard, guard_tree) =
            arm.guard.as_ref().map(|(_, guard)| self.condition(guard)).map(|it| (it.code, it.tree)).unzip();
        let Lowered { code, tree, known } = self.value(&arm.body);
        self.scopes.restore(mark);
        let guard = guard.map(|guard| quote!(if #guard));
        Lowered {
            code: quote!(#pattern #guard => #code,),
            tree: node!(, pattern_tree, guard_tree, tree),
            known,
        }
    }

    fn for_loop(&mut self, each: &ExprForLoop) -> Lowered {
        let line = self.line(each.for_token.span);
        let Lowered { code: items, tree: items_tree, known } = self.value(&each.expr);
        let (number, label) = (self.scopes.enter_loop(each.label.as_ref()), &each.label);
        let of_item = if known == Known::Range { Known::INTEGER } else { Known::Nothing };
        let Lowered { code: pattern, tree: pattern_tree, .. } = self.irrefutable(&each.pat, of_item);
        let Lowered { code, tree, .. } = self.block(&each.body);
        let tree = self.with_unrolling(&each.attrs, number, tree);
        Lowered::new(
            quote!(#label for #pattern in #items #code),
            node!(For, number, pattern_tree, items_tree, tree, line),
        )
    }
}
