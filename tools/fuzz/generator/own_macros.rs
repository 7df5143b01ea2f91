//! Functions that define and call macros, whose locals have the names of the caller's.

use super::calls::Parameter;
use super::types::{Type, list};
use super::{Generator, braces};

const NAMES: [&str; 2] = ["held", "spare"];

impl Generator {
    /// An expression of these variables and the function's parameters.
    pub fn using(&mut self, names: &[&str], ty: &Type) -> String {
        self.scoped(|this| {
            names.iter().chain(&["a", "b"]).for_each(|name| this.scope.declare(name, ty, false));
            this.expression(ty, 2)
        })
    }

    fn macro_operator(&mut self, ty: &Type) -> &'static str {
        self.random.pick(&["+", "-", "*", "^", "|"][..if matches!(ty, Type::Float(_)) { 3 } else { 5 }])
    }

    /// An argument. It has no parentheses, so it shows whether a fragment stays whole.
    fn macro_argument(&mut self, ty: &Type, depth: u32) -> String {
        let count = if depth == 0 { 0 } else { self.random.below(4) };
        let inner = list((0..count).map(|_| self.macro_argument(ty, depth - 1)));
        match self.random.below(3) {
            0 if count > 0 => format!("folded!({inner})"),
            1 if count > 0 => format!("nested!({inner}{})", self.random.pick(&["", ","])),
            _ => {
                format!("{} {} {}", self.random.pick(&NAMES), self.macro_operator(ty), self.using(&NAMES, ty))
            }
        }
    }

    pub fn function_with_macros(&mut self) -> String {
        let (name, ty) = (self.name("expanded"), self.number_type());
        let [first, second] = [(); 2].map(|()| self.random.pick(&NAMES));
        let [step, join, update] = [(); 3].map(|()| self.macro_operator(&ty));
        let (result, last, stored) =
            (self.using(&[first], &ty), self.using(&[], &ty), self.using(&[second], &ty));
        let mut lines = vec![
            format!(
                "macro_rules! folded {{ ($x:expr $(, $rest:expr)*) => \
                 {{{{ let mut {first} = $x; $({first} = {first} {step} $rest;)* {result} }}}}; }}"
            ),
            format!(
                "macro_rules! nested {{ () => {{ {last} }}; \
                 ($x:expr $(, $rest:expr)* $(,)?) => {{ $x {join} nested!($($rest),*) }}; }}"
            ),
            format!(
                "macro_rules! update {{ ($place:ident $op:tt $x:expr) => \
                 {{ let {second} = $x; $place $op {stored}; }}; }}"
            ),
            format!("let (mut held, mut spare) = ({}, {});", self.using(&[], &ty), self.using(&[], &ty)),
        ];
        for _ in 0..1 + self.random.below(2) {
            lines.push(format!(
                "update!({} {update}= {});",
                self.random.pick(&NAMES),
                self.macro_argument(&ty, 2)
            ));
        }
        lines.push(self.macro_argument(&ty, 1));
        self.offer("macro_rules", format!("{name}($, $)"), vec![Parameter::Value(ty.clone()); 2], &ty);
        format!("#[device]\nfn {name}(a: {ty}, b: {ty}) -> {ty} {}", braces(&lines))
    }
}
