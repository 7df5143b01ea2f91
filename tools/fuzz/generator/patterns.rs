//! Patterns, and `match`.

use super::types::{Type, list};
use super::{Generator, braces};

impl Generator {
    /// A pattern, whose bindings join the scope.
    pub fn pattern(&mut self, ty: &Type, may_fail: bool) -> String {
        let parts = |this: &mut Self, types: &[Type]| -> Vec<String> {
            let part = |ty| match this.random.below(5) {
                0 => "_".into(),
                1 | 2 => this.binding(ty),
                _ => this.pattern(ty, may_fail),
            };
            types.iter().map(part).collect()
        };
        match ty {
            Type::Tuple(types) => {
                self.note("tuple pattern");
                format!("({})", list(parts(self, types)))
            }
            Type::Struct(name, types) => {
                self.note("struct pattern");
                let count = 1 + self.random.below(types.len());
                let fields = parts(self, &types[..count]).into_iter().enumerate();
                format!("{name} {{ {}, .. }}", list(fields.map(|(i, pattern)| format!("f{i}: {pattern}"))))
            }
            Type::Array(element, length) => {
                self.note("array pattern");
                let count = length - self.random.below(2);
                let mut patterns = parts(self, &vec![(**element).clone(); count]);
                if count < *length {
                    patterns.insert(self.random.below(count + 1), "..".into());
                }
                format!("[{}]", list(patterns))
            }
            _ if !may_fail => self.binding(ty),
            Type::Option(_) if self.chance(25) => "None".into(),
            Type::Option(inner) => format!("Some({})", parts(self, &[(**inner).clone()]).concat()),
            Type::Bool | Type::Enum(..) if self.chance(70) => self.literal(ty),
            Type::Enum(..) => {
                self.note("alternatives");
                format!("({} | {})", self.literal(ty), self.literal(ty))
            }
            Type::Int(_) => self.integer_pattern(ty),
            _ => self.binding(ty),
        }
    }

    fn binding(&mut self, ty: &Type) -> String {
        let (name, is_mutable) = (self.name("v"), self.chance(25));
        self.scope.declare(&name, ty, is_mutable);
        if is_mutable { format!("mut {name}") } else { name }
    }

    fn integer_pattern(&mut self, ty: &Type) -> String {
        let low = self.random.below(9) as i32 - if ty.is_signed() { 4 } else { 0 };
        let high = low + 1 + self.random.below(4) as i32;
        let (construct, pattern) = match self.random.below(7) {
            0 | 1 => ("literal pattern", low.to_string()),
            2 => ("range pattern", format!("{low}..={high}")),
            3 => ("range pattern", format!("{low}..{high}")),
            4 => ("range pattern", format!("{high}..={ty}::MAX")),
            5 => ("alternatives", format!("({low} | {high}..=9{})", self.random.below(10))),
            _ => ("binding with @", format!("{} @ {low}..={high}", self.binding(ty))),
        };
        self.note(construct);
        pattern
    }

    /// A value that patterns have a fair chance to match.
    pub fn scrutinee(&mut self, depth: u32) -> (Type, String) {
        let ty = if self.chance(40) { self.integer_type() } else { self.any_type(2) };
        let value = self.expression(&ty, depth);
        let value =
            if matches!(ty, Type::Int(_)) && self.chance(70) { format!("{value} % 11") } else { value };
        (ty, value)
    }

    pub fn matching(&mut self, depth: u32, mut body: impl FnMut(&mut Self) -> String) -> String {
        self.note("match");
        let (ty, value) = self.scrutinee(depth);
        let mut arms = Vec::new();
        for _ in 0..1 + self.random.below(3) {
            arms.push(self.scoped(|this| {
                let mut pattern = this.pattern(&ty, true);
                if this.chance(30) {
                    this.note("guard");
                    pattern += &format!(" if {}", this.pure(|this| this.expression(&Type::Bool, depth)));
                }
                format!("{pattern} => {},", body(this))
            }));
        }
        arms.push(format!("_ => {},", self.scoped(body)));
        format!("match {value} {}", braces(&arms))
    }
}
