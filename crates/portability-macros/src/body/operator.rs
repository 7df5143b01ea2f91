//! Operators become calls of the library. The operator itself stays in a branch that never runs,
//! because rustc infers the types of literals better through it than through any function.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprUnary, UnOp};

use super::place::{is_subrange, needs_evaluating};
use super::{Form, Lowered, Walk, line, optional};
use crate::names::private_at;

/// The method of std's trait.
fn method(op: BinOp) -> &'static str {
    match op {
        BinOp::Add(_) => "add",
        BinOp::Sub(_) => "sub",
        BinOp::Mul(_) => "mul",
        BinOp::Div(_) => "div",
        BinOp::Rem(_) => "rem",
        BinOp::BitXor(_) => "bitxor",
        BinOp::BitAnd(_) => "bitand",
        BinOp::BitOr(_) => "bitor",
        BinOp::Shl(_) => "shl",
        BinOp::Shr(_) => "shr",
        BinOp::AddAssign(_) => "add_assign",
        BinOp::SubAssign(_) => "sub_assign",
        BinOp::MulAssign(_) => "mul_assign",
        BinOp::DivAssign(_) => "div_assign",
        BinOp::RemAssign(_) => "rem_assign",
        BinOp::BitXorAssign(_) => "bitxor_assign",
        BinOp::BitAndAssign(_) => "bitand_assign",
        BinOp::BitOrAssign(_) => "bitor_assign",
        BinOp::ShlAssign(_) => "shl_assign",
        BinOp::ShrAssign(_) => "shr_assign",
        BinOp::Eq(_) => "eq",
        BinOp::Ne(_) => "ne",
        BinOp::Lt(_) => "lt",
        BinOp::Le(_) => "le",
        BinOp::Gt(_) => "gt",
        BinOp::Ge(_) => "ge",
        _ => "",
    }
}

impl Walk<'_> {
    fn operator_call(
        &mut self,
        method: &str,
        span: Span,
        witness: TokenStream,
        arguments: TokenStream,
    ) -> (usize, TokenStream) {
        let (private, method) = (private_at(span), Ident::new(method, span));
        let (fact, call) = self.resolved(quote_spanned!(span=> #private::operators::#method(#arguments)));
        (fact, quote!(if false { #witness } else { #call }))
    }

    pub(super) fn unary(&mut self, unary: &ExprUnary) -> Lowered {
        let (Lowered { code, tree }, op, a) =
            (self.value(&unary.expr), unary.op, self.temporary_at(unary.op.span()));
        let method = if matches!(op, UnOp::Neg(_)) { "neg" } else { "not" };
        let ((fact, call), line) =
            (self.operator_call(method, op.span(), quote!(#op #a), quote!(#a)), line(op.span()));
        Lowered {
            code: quote!((match #code { #a => #call })),
            tree: quote!(__tree::Expr::Call { callee: #fact, arguments: &[#tree], line: #line }),
        }
    }

    pub(super) fn binary(&mut self, binary: &ExprBinary) -> Lowered {
        let (op, method) = (binary.op, method(binary.op));
        if method.is_empty() {
            let Lowered { code, tree } = self.logical(binary);
            return Lowered { code: quote!((#code)), tree };
        }
        if method.ends_with("_assign") {
            return self.update(binary);
        }
        let is_comparison = method.len() == 2;
        let is_unsized = is_subrange(&binary.left) || is_subrange(&binary.right);
        let mut operand = |expr: &Expr| match is_comparison {
            true if is_unsized => self.borrow(expr, false),
            true => self.copy(expr),
            false => self.value(expr),
        };
        let (Lowered { code: left, tree: left_tree }, Lowered { code: right, tree: right_tree }) =
            (operand(&binary.left), operand(&binary.right));
        let (a, b, line) = (self.temporary_at(op.span()), self.temporary_at(op.span()), line(op.span()));
        let arguments = if is_comparison { quote!(&#a, &#b) } else { quote!(#a, #b) };
        let (fact, call) = self.operator_call(method, op.span(), quote!(#a #op #b), arguments);
        let arguments = quote!(&[#left_tree, #right_tree]);
        Lowered {
            code: quote!((match (#left, #right) { (#a, #b) => #call })),
            tree: quote!(__tree::Expr::Call { callee: #fact, arguments: #arguments, line: #line }),
        }
    }

    /// `&&` and `||`, without parentheses, which a chain of `let`s does not allow.
    pub(super) fn logical(&mut self, binary: &ExprBinary) -> Lowered {
        let (Lowered { code: left, tree: left_tree }, op) = (self.condition(&binary.left), binary.op);
        let Lowered { code: right, tree: right_tree } = self.condition(&binary.right);
        let node = if matches!(op, BinOp::And(_)) { quote!(And) } else { quote!(Or) };
        Lowered {
            code: quote!(#left #op #right),
            tree: quote!(__tree::Expr::#node(&#left_tree, &#right_tree)),
        }
    }

    fn update(&mut self, binary: &ExprBinary) -> Lowered {
        let (Lowered { code: value, tree: value_tree }, place) =
            (self.value(&binary.right), self.place_within(&binary.left, true));
        let (op, b, line) = (binary.op, self.temporary_at(binary.op.span()), line(binary.op.span()));
        let (code, tree, is_racy) = (&place.code, &place.tree, place.is_racy());
        let (mut witness, mut are_primitive) = (quote!(#code #op #b), None);
        // Rust's order of the two sides depends on their types.
        if self.form == Form::Shadow && needs_evaluating(&binary.left) {
            let (fact, probe) = self.probe("are_primitive", "operands", quote!(&#code, &#b));
            (witness, are_primitive) = (quote!(#witness; #probe), Some(fact));
        }
        let (fact, call) =
            self.operator_call(method(op), op.span(), witness, quote!(&mut #code, #b, #is_racy));
        let (call, are_primitive) = (place.around(call), optional(are_primitive));
        Lowered {
            code: quote!((match #value { #b => #call })),
            tree: quote!(__tree::Expr::Update { place: &#tree, value: &#value_tree, operator: #fact, are_primitive: #are_primitive, line: #line }),
        }
    }
}
