//! Operators. Those on [known](super::known) numbers stay as they are, but for wrapping. Any other becomes a call of the
//! library in the native form. The operator itself then stays in a branch that never runs, because rustc infers the
//! types of literals better through it than through any function.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprUnary, UnOp};

use super::known::{Known, Number};
use super::literal::Literal;
use super::place::{is_subrange, needs_evaluating};
use super::slots::{Question, through_slot};
use super::tree::{Tree, node};
use super::{Form, Lowered, Walk};
use crate::names::{OperatorMethod, private_at};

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

pub fn is_update(op: BinOp) -> bool {
    method(op).ends_with("_assign")
}

/// The operator that has this method.
pub fn operator_of(name: &str, span: Span) -> Option<BinOp> {
    let signs = ["+", "-", "*", "/", "%", "^", "&", "|", "<<", ">>"];
    let signs = signs.into_iter().flat_map(|sign| [sign.into(), format!("{sign}=")]);
    let signs = signs.chain(["==", "!=", "<", "<=", ">", ">="].map(String::from));
    let tokens = signs.filter_map(|sign| sign.parse::<TokenStream>().ok());
    let mut operators = tokens.filter_map(|tokens| {
        let placed = tokens.into_iter().map(|mut token| (token.set_span(span), token).1);
        syn::parse2(placed.collect()).ok()
    });
    operators.find(|op| method(*op) == name)
}

/// Whether the compiler needs nothing but the values to apply it. A float's division is a function of the library.
fn is_builtin(method: &str) -> bool {
    !matches!(method.trim_end_matches("_assign"), "div" | "rem")
}

/// The library's function for a built-in operator that would panic on overflow.
fn wrapping(method: &str, number: Number, span: Span) -> Option<TokenStream> {
    let name = method.trim_end_matches("_assign");
    (number == Number::Integer && matches!(name, "add" | "sub" | "mul" | "neg" | "shl" | "shr")).then(|| {
        let (private, name) = (private_at(span), Ident::new(name, span));
        quote_spanned!(span=> #private::Wraps::#name)
    })
}

impl Walk<'_> {
    /// The shadow's slot for an operator, whose fact is the method of its name.
    fn operation(&mut self, method: &'static str, span: Span) -> (usize, Tree) {
        let fact = self.slot(Question::Plain(method), span);
        (fact, node!(Resolved, fact))
    }

    pub(super) fn unary(&mut self, unary: &ExprUnary) -> Lowered {
        let (Lowered { code, tree, known }, op, span) = (self.value(&unary.expr), unary.op, unary.op.span());
        let (method, line) = (if matches!(op, UnOp::Neg(_)) { "neg" } else { "not" }, self.line(span));
        let (code, operation) = match (known.number(), self.form) {
            (Some(number), Form::Native) if let Some(function) = wrapping(method, number, span) => {
                (quote!(#function(#code)), Tree::default())
            }
            (Some(_), _) => (quote!((#op #code)), node!(Builtin, method)),
            (None, Form::Native) => {
                let (a, private, method) =
                    (self.temporary_at(span), private_at(span), Ident::new(method, span));
                let call = quote_spanned!(span=> #private::operators::#method(#a));
                (quote!((match #code { #a => if false { #op #a } else { #call } })), Tree::default())
            }
            (None, Form::Shadow) => {
                let (fact, operation) = self.operation(method, span);
                // Otherwise rustc would expect the result's type of the slot's method.
                let (code, a) = (through_slot(fact, "note", &code), self.temporary_at(span));
                (quote!((match #code { #a => #op #a })), operation)
            }
        };
        Lowered::new(code, node!(Operator, operation, vec![tree], line))
            .known_as(known.joined(Known::Nothing))
    }

    /// An operand beside `other`. If that is a number, a literal takes its type from there.
    fn beside(
        &mut self,
        operand: &Expr,
        other: Known,
        method: &str,
        lower: impl Fn(&mut Self, &Expr) -> Lowered,
    ) -> Lowered {
        match Literal::folded(operand) {
            Some((literal, false)) if other.number() == Some(literal.number()) && is_builtin(method) => {
                literal.of_context(operand)
            }
            _ => lower(self, operand),
        }
    }

    pub(super) fn binary(&mut self, binary: &ExprBinary) -> Lowered {
        let (op, method, span) = (binary.op, method(binary.op), binary.op.span());
        let is_comparison = match OperatorMethod::of(method) {
            None => {
                let Lowered { code, tree, known } = self.logical(binary);
                return Lowered { code: quote!((#code)), tree, known };
            }
            Some(OperatorMethod::Assign) => return self.update(binary),
            Some(kind) => kind == OperatorMethod::Comparison,
        };
        let is_unsized = is_subrange(&binary.left) || is_subrange(&binary.right);
        let operand = |this: &mut Self, expr: &Expr| match is_comparison {
            true if is_unsized => this.borrow(expr, false),
            true => this.copy(expr),
            false => this.value(expr),
        };
        let (left, right) = if Literal::folded(&binary.left).is_some() && !method.starts_with("sh") {
            let right = operand(self, &binary.right);
            (self.beside(&binary.left, right.known, method, operand), right)
        } else {
            let left = operand(self, &binary.left);
            let right = self.beside(&binary.right, left.known, method, operand);
            (left, right)
        };
        let number = right.known.number().and(left.known.number());
        let (line, l, r) = (self.line(span), &left.code, &right.code);
        let (code, operation) = match (number, self.form) {
            (Some(number), Form::Native) if let Some(function) = wrapping(method, number, span) => {
                (quote!(#function(#l, #r)), Tree::default())
            }
            (Some(Number::Float), Form::Native) if method == "div" => (quote!((#l #op #r)), Tree::default()),
            (Some(_), _) if is_builtin(method) => (quote!((#l #op #r)), node!(Builtin, method)),
            (_, Form::Native) => {
                let (a, b) = (self.temporary_at(span), self.temporary_at(span));
                let arguments = if is_comparison { quote!(&#a, &#b) } else { quote!(#a, #b) };
                let (private, method) = (private_at(span), Ident::new(method, span));
                let call = quote_spanned!(span=> #private::operators::#method(#arguments));
                (
                    quote!((match (#l, #r) { (#a, #b) => if false { #a #op #b } else { #call } })),
                    Tree::default(),
                )
            }
            (_, Form::Shadow) => {
                let (fact, operation) = self.operation(method, span);
                let (l, r) = (through_slot(fact, "left", l), through_slot(fact, "right", r));
                (quote!((#l #op #r)), operation)
            }
        };
        let known = if is_comparison { Known::BOOL } else { number.map_or(Known::Nothing, Known::Number) };
        Lowered { code, tree: node!(Operator, operation, vec![left.tree, right.tree], line), known }
    }

    /// `&&` and `||`, without parentheses, which a chain of `let`s does not allow.
    pub(super) fn logical(&mut self, binary: &ExprBinary) -> Lowered {
        let (left, op, right) = (self.condition(&binary.left), binary.op, self.condition(&binary.right));
        let (l, r) = (left.code, right.code);
        let tree = match op {
            BinOp::And(_) => node!(And, left.tree, right.tree),
            _ => node!(Or, left.tree, right.tree),
        };
        Lowered { code: quote!(#l #op #r), tree, known: Known::BOOL }
    }

    fn update(&mut self, binary: &ExprBinary) -> Lowered {
        let (op, method, span) = (binary.op, method(binary.op), binary.op.span());
        let place = self.place_within(&binary.left, true);
        let is_plain = !needs_evaluating(&binary.left);
        let of_place = if is_plain { place.known } else { Known::Nothing };
        let Lowered { code: value, tree, known } = self.beside(&binary.right, of_place, method, Self::value);
        let (b, line, code) = (self.temporary_at(span), self.line(span), &place.code);
        let (number, mut are_primitive) = (known.number().and(of_place.number()), None);
        let (code, operation) = match (number, self.form) {
            (Some(number), Form::Native) if let Some(function) = wrapping(method, number, span) => {
                (quote!((match #value { #b => #code = #function(#code, #b) })), Tree::default())
            }
            (Some(_), _) if is_builtin(method) => (quote!((#code #op #value)), node!(Builtin, method)),
            (_, Form::Native) => {
                let (private, method, is_racy) =
                    (private_at(span), Ident::new(method, span), place.is_racy());
                let call = quote_spanned!(span=> #private::operators::#method(&mut #code, #b, #is_racy));
                let call = place.around(quote!(if false { #code #op #b } else { #call }));
                (quote!((match #value { #b => #call })), Tree::default())
            }
            (_, Form::Shadow) => {
                let (fact, operation) = self.operation(method, span);
                let mut probes = through_slot(fact, "operands", &quote!(&#code, &#b));
                // Rust's order of the two sides depends on their types.
                if !is_plain {
                    let (fact, probe) =
                        self.probe(Question::Picked("are_primitive"), "operands", quote!(&#code, &#b));
                    (probes, are_primitive) = (quote!(#probes; #probe), Some(fact));
                }
                let update = place.around(quote!({ #code #op #b; #probes }));
                (quote!((match #value { #b => #update })), operation)
            }
        };
        Lowered::new(code, node!(Update, place.tree, tree, operation, are_primitive, line))
    }
}
