//! Statements. `depth` bounds how deeply their blocks nest.

use super::types::Type;
use super::{Generator, braces};

/// How deeply the expressions of a statement nest.
const EXPRESSION_DEPTH: u32 = 2;

impl Generator {
    pub fn statement(&mut self, depth: u32) -> String {
        // Statements inside expressions have depth 0. Keep their expressions small, so that the recursion
        // ends.
        let size = if depth == 0 { self.random.below(2) as u32 } else { EXPRESSION_DEPTH };
        let can_jump = !self.scope.targets.is_empty() || self.scope.result.is_some();
        match self.random.below(if depth == 0 { 11 } else { 22 }) {
            0..=3 => self.declaration(size),
            4 | 5 if can_jump => self.jump(size.min(1)),
            6 if can_jump => self.let_else(size),
            7 => {
                self.note("destructuring let");
                let ty = self.any_type(2);
                let value = self.expression(&ty, size);
                format!("let {} = {value};", self.pattern(&ty, false))
            }
            4..=10 => self.assignment(size),
            11 | 12 => {
                self.note("if");
                let head = format!("if {} {}", self.expression(&Type::Bool, size), self.block(depth - 1));
                if self.chance(50) { format!("{head} else {}", self.block(depth - 1)) } else { head }
            }
            13 => self.matching(1, |this| this.block(0)),
            14 => self.scoped(|this| {
                this.note("if let");
                let (ty, value) = this.scrutinee(size);
                format!("if let {} = {value} {}", this.pattern(&ty, true), this.block(depth - 1))
            }),
            15..=18 => self.for_loop(depth - 1),
            19 => self.counted_loop(None, depth - 1),
            20 => self.borrow(depth - 1),
            _ => self.local_closure(),
        }
    }

    /// Statements, then a line that makes what they declared show in the output.
    pub fn lines(&mut self, depth: u32) -> Vec<String> {
        let mut lines: Vec<_> = (0..1 + self.random.below(2)).map(|_| self.statement(depth)).collect();
        if self.scope.has_trace {
            let recent = self.scope.variables.iter().rev().take(2);
            let digest =
                recent.fold("trace".into(), |all, one| format!("mix({all}, {})", one.ty.digest(&one.place)));
            lines.push(format!("trace = {digest};"));
        } else {
            lines.push(self.assignment(1));
        }
        lines
    }

    pub fn block(&mut self, depth: u32) -> String {
        braces(&self.scoped(|this| this.lines(depth)))
    }

    pub fn bind(&mut self, ty: &Type, value: &str) -> String {
        let (name, is_mutable) = (self.name("v"), self.chance(70));
        self.scope.declare(&name, ty, is_mutable);
        format!("let {}{name} = {value};", if is_mutable { "mut " } else { "" })
    }

    fn declaration(&mut self, size: u32) -> String {
        self.note("let");
        let ty = self.any_type(2);
        if self.chance(70) {
            let value = self.expression(&ty, size);
            return self.bind(&ty, &value);
        }
        let (name, value) = (self.name("v"), self.inferred(&ty, size));
        let text = match self.random.below(4) {
            0 => {
                self.note("let without a value");
                let (condition, other) = (self.expression(&Type::Bool, 0), self.inferred(&ty, 0));
                format!(
                    "let mut {name}: {ty};\nif {condition} {{ {name} = {value}; }} else {{ {name} = {other}; }}"
                )
            }
            1 => {
                self.note("shadowing");
                format!("let {name}: {ty} = {value};\nlet mut {name} = {name};")
            }
            _ => format!("let mut {name}: {ty} = {value};"),
        };
        self.scope.declare(&name, &ty, true);
        text
    }

    pub fn assignment(&mut self, size: u32) -> String {
        let Some(place) = self.place(true, size, |ty| !matches!(ty, Type::Slice(_))) else {
            let ty = self.number_type();
            let value = self.expression(&ty, size);
            return self.bind(&ty, &value);
        };
        if place.ty.is_number() && self.chance(60) {
            self.note("compound assignment");
            let (operator, right) = self.operation(&place.ty, size);
            format!("{} {operator}= {right};", place.text)
        } else {
            self.note("assignment");
            format!("{} = {};", place.text, self.inferred(&place.ty, size))
        }
    }

    /// A random `return`, `break` or `continue`. The scope must allow at least one.
    fn exit(&mut self, size: u32) -> String {
        let targets = self.scope.targets.clone();
        if let Some(result) = self.scope.result.clone().filter(|_| targets.is_empty() || self.chance(25)) {
            self.note("return");
            return format!("return {};", self.inferred(&result, size));
        }
        let chosen = self.random.below(targets.len());
        let target = &targets[chosen];
        let is_labelled = chosen + 1 < targets.len() || !target.is_loop || self.chance(20);
        let label = if is_labelled { format!(" {}", target.label) } else { String::new() };
        if target.is_loop && self.chance(45) {
            self.note(if is_labelled { "labelled continue" } else { "continue" });
            return format!("continue{label};");
        }
        self.note(if is_labelled { "labelled break" } else { "break" });
        let Some(ty) = &target.value else { return format!("break{label};") };
        self.note("break with a value");
        format!("break{label} {};", self.expression(ty, size))
    }

    pub fn jump(&mut self, size: u32) -> String {
        format!("if {} {{ {} }}", self.expression(&Type::Bool, size), self.exit(size))
    }

    fn let_else(&mut self, size: u32) -> String {
        self.note("let else");
        let ty = self.any_type(1).optional();
        let (value, exit) = (self.expression(&ty, size), self.exit(0));
        format!("let {} = {value} else {{ {exit} }};", self.pattern(&ty, true))
    }

    /// Works through a mutable reference, which may be chosen at run time.
    fn borrow(&mut self, depth: u32) -> String {
        let Some(place) = self.place(true, 1, |ty| !matches!(ty, Type::Slice(_))) else {
            return self.declaration(1);
        };
        self.note("&mut");
        self.scoped(|this| {
            let (name, condition) = (this.name("r"), this.expression(&Type::Bool, 0));
            this.scope.hide(&place.variable);
            let reference = match this.place(true, 0, |ty| *ty == place.ty) {
                Some(other) => {
                    this.note("reference chosen at run time");
                    this.scope.hide(&other.variable);
                    format!("if {condition} {{ &mut {} }} else {{ &mut {} }}", place.text, other.text)
                }
                None => format!("&mut {}", place.text),
            };
            this.scope.declare(&format!("(*{name})"), &place.ty, true);
            let first = [
                format!("let {name} = {reference};"),
                format!("*{name} = {};", this.expression(&place.ty, 1)),
            ];
            braces(&[&first[..], &this.lines(depth)].concat())
        })
    }

    /// A closure that is called twice, and may change what it captures.
    fn local_closure(&mut self) -> String {
        let (name, parameter, result) = (self.name("call"), self.number_type(), self.any_type(1));
        let arguments = self.pure(|this| [(); 2].map(|()| this.expression(&parameter, 1)));
        let capture = if self.chance(25) { "move " } else { "" };
        self.note(if capture.is_empty() { "closure that borrows" } else { "move closure" });
        let closure = match capture {
            "" => self.closure(&parameter, &result, 2),
            _ => self.pure(|this| {
                this.scope.variables.retain(|variable| !variable.place.starts_with("(*"));
                this.closure(&parameter, &result, 2)
            }),
        };
        let [first, second] = arguments;
        let value = format!(
            "{{ let (one, two) = ({first}, {second}); let mut {name} = {capture}{closure}; ({name}(one), {name}(two)) }}"
        );
        self.bind(&Type::Tuple(vec![result; 2]), &value)
    }
}
