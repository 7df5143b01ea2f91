//! Expressions of a given type. Each is atomic or in parentheses, so it can stand anywhere.

use super::scope::Target;
use super::types::{INTEGERS, Type, USIZE, list};
use super::{Generator, braces, on_one_line};
use crate::batch::INPUTS;

impl Generator {
    pub fn expression(&mut self, ty: &Type, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(ty, 0);
        }
        let depth = depth - 1;
        let special = match self.random.below(32) {
            0..=2 => Some(self.leaf(ty, depth + 1)),
            3 | 4 => {
                self.note("if as a value");
                let condition = self.expression(&Type::Bool, depth);
                Some(format!(
                    "(if {condition} {{ {} }} else {{ {} }})",
                    self.expression(ty, depth),
                    self.leaf(ty, 0)
                ))
            }
            5 => Some(format!("({})", on_one_line(&self.matching(depth, |this| this.expression(ty, depth))))),
            6 => Some(self.block_value(ty, depth)),
            7 => Some(self.unwrapped(ty, depth)),
            8 | 9 => self.call_for(ty, depth),
            10 if self.scope.result.as_ref().is_some_and(|result| matches!(result, Type::Option(_))) => {
                self.note("?");
                Some(format!("{}?", self.expression(&ty.optional(), depth)))
            }
            11 => Some(self.default_or_clone(ty, depth)),
            _ => None,
        };
        special.unwrap_or_else(|| match ty {
            Type::Int(_) | Type::Float(_) => self.number(ty, depth),
            Type::Bool => self.condition(depth),
            Type::Option(inner) => self.option(inner, depth),
            Type::Struct(name, fields) if self.chance(40) => {
                self.note("struct update");
                let field = self.random.below(fields.len());
                let value = self.expression(&fields[field], depth);
                format!("({name} {{ f{field}: {value}, ..{} }})", self.expression(ty, depth))
            }
            _ => self.construct(ty, |this, part| this.expression(part, depth)),
        })
    }

    fn leaf(&mut self, ty: &Type, depth: u32) -> String {
        if self.chance(80)
            && let Some(place) = self.place(false, depth, |found| found == ty)
        {
            return place.text;
        }
        match ty {
            Type::Int(_) | Type::Float(_) if self.chance(40) => match self.place(false, 0, Type::is_number) {
                Some(place) => format!("({} as {ty})", place.text),
                None => self.literal(ty),
            },
            Type::Int(_) | Type::Float(_) if self.scope.has_inputs && self.chance(40) => self.input(ty),
            Type::Bool if self.chance(85) => {
                let operand = self.number_type();
                self.comparison(&operand, 0)
            }
            Type::Int(_) | Type::Float(_) | Type::Bool => {
                self.note("literal");
                self.literal(ty)
            }
            _ => self.construct(ty, |this, part| this.leaf(part, 0)),
        }
    }

    /// A number from a buffer, which no compiler can fold.
    pub fn input(&mut self, ty: &Type) -> String {
        self.note("input from a buffer");
        let index = self.random.below(INPUTS);
        match ty {
            Type::Float("f32") => format!("singles[{index}]"),
            Type::Float(_) => format!("doubles[{index}]"),
            _ => format!("(ints[{index}] as {ty})"),
        }
    }

    /// An expression in a place where the type is already known, so that a literal needs no suffix.
    pub fn inferred(&mut self, ty: &Type, depth: u32) -> String {
        if ty.is_number() && self.chance(15) {
            self.note("literal without a suffix");
            self.bare_number(ty)
        } else {
            self.expression(ty, depth)
        }
    }

    /// A binary operator on numbers of this type, and its right operand.
    pub fn operation(&mut self, ty: &Type, depth: u32) -> (&'static str, String) {
        if matches!(ty, Type::Float(_)) {
            let operator =
                self.random.pick(&["float +", "float -", "float *", "float *", "float /", "float %"]);
            self.note(operator);
            return (&operator[6..], self.inferred(ty, depth));
        }
        let operator = self.random.pick(&["+", "+", "-", "-", "*", "*", "/", "%", "&", "|", "^", "<<", ">>"]);
        self.note(operator);
        let right = match operator {
            "/" | "%" => self.divisor(ty, depth),
            "<<" | ">>" => {
                let count = self.integer_type();
                self.expression(&count, depth)
            }
            _ => self.inferred(ty, depth),
        };
        (operator, right)
    }

    /// A divisor that is usually, but not always, kept from being zero.
    pub fn divisor(&mut self, ty: &Type, depth: u32) -> String {
        if self.chance(8) {
            self.note("divisor that may fault");
            self.expression(ty, depth)
        } else {
            format!("({} | {})", self.expression(ty, depth), 1 << self.random.below(3))
        }
    }

    fn number(&mut self, ty: &Type, depth: u32) -> String {
        match self.random.below(20) {
            0..=7 => {
                let left = self.expression(ty, depth);
                let (operator, right) = self.operation(ty, depth);
                format!("({left} {operator} {right})")
            }
            8 => {
                let negates = matches!(ty, Type::Float(_)) || ty.is_signed() && self.chance(60);
                self.note(if negates { "negation" } else { "!" });
                format!("({}{})", if negates { '-' } else { '!' }, self.expression(ty, depth))
            }
            9..=11 => {
                self.note("cast");
                let from = match self.random.pick(&[&self.declared[..], &[Type::Bool]].concat()) {
                    from @ (Type::Enum(..) | Type::Bool) if matches!(ty, Type::Int(_)) && self.chance(30) => {
                        from
                    }
                    _ => self.number_type(),
                };
                format!("({} as {ty})", self.expression(&from, depth))
            }
            12 => self.widened(ty, depth),
            _ => self.method_for(ty, depth),
        }
    }

    fn widened(&mut self, ty: &Type, depth: u32) -> String {
        self.note("From");
        let is_lossless = |from: &Type| match ty {
            Type::Int("usize") => matches!(from, Type::Int("u8" | "u16")),
            Type::Int("isize") => from.bits() == 8,
            Type::Int(_) => from.bits() < ty.bits() && (ty.is_signed() || !from.is_signed()),
            _ => from.bits() < ty.bits(),
        };
        let mut sources: Vec<_> = INTEGERS.into_iter().map(Type::Int).filter(is_lossless).collect();
        sources.push(if *ty == Type::Float("f64") { Type::Float("f32") } else { Type::Bool });
        let from = self.random.pick(&sources);
        let value = self.expression(&from, depth);
        if self.chance(70) {
            format!("{ty}::from({value})")
        } else {
            format!("({{ let wide: {ty} = {value}.into(); wide }})")
        }
    }

    fn comparison(&mut self, ty: &Type, depth: u32) -> String {
        self.note("comparison");
        let operator = self.random.pick(&["==", "!=", "<", "<=", ">", ">="]);
        format!("({} {operator} {})", self.expression(ty, depth), self.inferred(ty, depth))
    }

    fn condition(&mut self, depth: u32) -> String {
        let operand = self.number_type();
        match self.random.below(12) {
            0..=2 => {
                let operator = self.random.pick(&["&&", "||", "&&", "||", "&", "|", "^", "=="]);
                self.note(if matches!(operator, "&&" | "||") { operator } else { "operator on bool" });
                format!(
                    "({} {operator} {})",
                    self.expression(&Type::Bool, depth),
                    self.expression(&Type::Bool, depth)
                )
            }
            3 => format!("(!{})", self.expression(&Type::Bool, depth)),
            4 => {
                self.note("== on any type");
                let (ty, operator) = (self.any_type(1), self.random.pick(&["==", "!="]));
                self.pure(|this| {
                    format!("({} {operator} {})", this.expression(&ty, depth), this.leaf(&ty, 0))
                })
            }
            5 => {
                self.note("is_some, is_none");
                format!(
                    "{}.{}()",
                    self.expression(&operand.optional(), depth),
                    self.random.pick(&["is_some", "is_none"])
                )
            }
            6 | 7 => self.method_for(&Type::Bool, depth),
            _ => self.comparison(&operand, depth),
        }
    }

    fn option(&mut self, inner: &Type, depth: u32) -> String {
        match self.random.below(6) {
            0 | 1 if matches!(inner, Type::Int(_)) => return self.method_for(&inner.optional(), depth),
            2 | 3 => {
                if let Some((place, _)) = self.sequence(false, Some(inner)) {
                    self.note("get");
                    let index = self.pure(|this| this.expression(&USIZE, depth));
                    return format!("{}.get({index} % 6).copied()", place.text);
                }
            }
            4 => {
                self.note("Option::map");
                let from = self.number_type();
                let value = self.expression(&from.optional(), depth);
                return format!("{value}.map({})", self.pure(|this| this.closure(&from, inner, depth)));
            }
            _ => {}
        }
        self.construct(&inner.optional(), |this, part| this.expression(part, depth))
    }

    fn unwrapped(&mut self, ty: &Type, depth: u32) -> String {
        let option = self.expression(&ty.optional(), depth);
        match self.random.below(20) {
            0 => {
                self.note("unwrap");
                format!("{option}.unwrap()")
            }
            1..=9 => {
                self.note("unwrap_or");
                format!("{option}.unwrap_or({})", self.inferred(ty, depth))
            }
            _ => {
                self.note("if let");
                let (name, otherwise) = (self.name("v"), self.leaf(ty, 0));
                let then = self.scoped(|this| {
                    this.scope.declare(&name, ty, false);
                    this.expression(ty, depth)
                });
                format!("(if let Some({name}) = {option} {{ {then} }} else {{ {otherwise} }})")
            }
        }
    }

    /// Statements inside an expression, whose effects show the order of evaluation.
    fn block_value(&mut self, ty: &Type, depth: u32) -> String {
        let text = match self.random.below(4) {
            0 => self.counted_loop(Some(ty), depth.min(1)),
            1 => self.scoped(|this| {
                this.note("labelled block");
                let label = this.name("'b");
                this.scope.targets.push(Target {
                    label: label.clone(),
                    is_loop: false,
                    value: Some(ty.clone()),
                });
                format!(
                    "{label}: {}",
                    braces(&[this.jump(depth), this.statement(0), this.expression(ty, depth)])
                )
            }),
            _ => self.scoped(|this| {
                this.note("block with effects");
                braces(&[this.assignment(depth), this.expression(ty, depth)])
            }),
        };
        format!("({})", on_one_line(&text))
    }

    pub fn closure(&mut self, parameter: &Type, result: &Type, depth: u32) -> String {
        self.note("closure");
        self.scoped(|this| {
            let name = this.name("x");
            this.scope.declare(&name, parameter, false);
            (this.scope.targets, this.scope.result) = (Vec::new(), Some(result.clone()));
            let statements = list((0..this.random.below(2)).map(|_| this.statement(0)));
            on_one_line(&format!(
                "|{name}: {parameter}| -> {result} {{ {statements} {} }}",
                this.expression(result, depth)
            ))
        })
    }
}
