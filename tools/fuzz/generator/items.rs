//! The types, constants, functions, traits and macros of a program.

use super::calls::{Callee, Parameter};
use super::types::{Type, USIZE, list};
use super::{ATTRIBUTES, Generator, braces, on_one_line};

pub const DERIVES: &str = "#[derive(Clone, Copy, Default, PartialEq)]";

impl Generator {
    pub fn items(&mut self, count: usize) -> String {
        let mut items = Vec::new();
        if self.chance(40) {
            items.push(self.enumeration());
        }
        if self.chance(40) {
            self.note("constant");
            let (name, ty) = (self.name("C"), self.any_type(2));
            items.push(format!("const {name}: {ty} = {};", self.literal(&ty)));
            self.scope.declare(&name, &ty, false);
        }
        for _ in 0..count {
            items.push(match self.random.below(24) {
                0..=2 => self.free_function(),
                3..=5 => self.structure(),
                6 => self.trait_with_bound(),
                7 => self.generic_arithmetic(),
                8 => self.const_generic(),
                9 => self.higher_order(),
                10 => self.macro_function(),
                11 | 12 => self.stateful_chain(),
                13 => self.assignment_with_effects(),
                14 | 15 => self.own_default_and_clone(),
                16 | 17 => self.clashing_names(),
                18 | 19 => self.resumed_chain(),
                20 | 21 => self.function_with_macros(),
                22 => self.wide_function(),
                _ => self.fallible_function(),
            });
        }
        items.iter().map(|item| format!("{item}\n\n")).collect()
    }

    pub fn offer(
        &mut self,
        construct: &'static str,
        template: String,
        parameters: Vec<Parameter>,
        result: &Type,
    ) {
        self.callees.push(Callee { template, parameters, result: result.clone(), construct });
    }

    /// A body that can use `variables`: places, their types, and whether they are mutable.
    pub fn body(&mut self, variables: &[(&str, &Type, bool)], result: &Type) -> String {
        self.scoped(|this| {
            variables.iter().for_each(|(place, ty, is_mutable)| this.scope.declare(place, ty, *is_mutable));
            this.scope.result = Some(result.clone());
            let depth = this.random.below(2) as u32;
            let mut lines = if this.chance(70) { this.lines(depth) } else { Vec::new() };
            lines.push(this.expression(result, 2));
            braces(&lines)
        })
    }

    fn enumeration(&mut self) -> String {
        let (name, count) = (self.name("E"), 2 + self.random.below(3));
        let (repr, gap) = (self.random.pick(&["u8", "i16", "u32", "i32"]), self.random.pick(&[1, 1, 7]));
        let variants =
            list((0..count).map(|i| if gap == 1 { format!("V{i}") } else { format!("V{i} = {}", i * gap) }));
        self.declared.push(Type::Enum(name.as_str().into(), count));
        format!("#[device]\n{DERIVES}\n#[repr({repr})]\nenum {name} {{ #[default] {variants} }}")
    }

    fn free_function(&mut self) -> String {
        let (name, first, second, result) =
            (self.name("function"), self.any_type(1), self.number_type(), self.any_type(1));
        let slice = Type::Slice(Box::new(first.clone()));
        let (construct, parameter, declared, variable) = match self.random.below(6) {
            0 => (
                "&T parameter",
                Parameter::Shared(first.clone()),
                format!("a: &{first}"),
                ("(*a)", &first, false),
            ),
            1 => (
                "&mut T parameter",
                Parameter::Mutable(first.clone()),
                format!("a: &mut {first}"),
                ("(*a)", &first, true),
            ),
            2 => (
                "&[T] parameter",
                Parameter::Slice(first.clone()),
                format!("a: &{slice}"),
                ("(*a)", &slice, false),
            ),
            3 => (
                "&mut [T] parameter",
                Parameter::MutableSlice(first.clone()),
                format!("a: &mut {slice}"),
                ("(*a)", &slice, true),
            ),
            _ => {
                ("function", Parameter::Value(first.clone()), format!("mut a: {first}"), ("a", &first, true))
            }
        };
        let body = self.body(&[("b", &second, false), variable], &result);
        self.offer(
            construct,
            format!("{name}($, $)"),
            vec![parameter, Parameter::Value(second.clone())],
            &result,
        );
        format!(
            "{}\nfn {name}({declared}, b: {second}) -> {result} {body}",
            self.random.pick(&ATTRIBUTES[..3])
        )
    }

    fn fallible_function(&mut self) -> String {
        self.note("?");
        let (name, inner, result) =
            (self.name("fallible"), self.number_type(), self.number_type().optional());
        let body = self.body(&[("a", &inner, true)], &result).replacen('{', "{\n    let mut a = a?;", 1);
        self.offer("function", format!("{name}($)"), vec![Parameter::Value(inner.optional())], &result);
        format!("#[device]\nfn {name}(a: Option<{inner}>) -> {result} {body}")
    }

    fn structure(&mut self) -> String {
        let name = self.name("S");
        let fields: Vec<_> = (0..2 + self.random.below(2)).map(|_| self.any_type(1)).collect();
        let stored = if fields.iter().all(Type::is_storable) && self.chance(50) {
            "\n#[derive(DeviceType)]\n#[repr(C)]"
        } else {
            ""
        };
        let declared = list(fields.iter().enumerate().map(|(i, ty)| format!("f{i}: {ty}")));
        let ty = Type::Struct(name.as_str().into(), fields);
        self.declared.push(ty.clone());
        let implementation = if self.chance(60) { self.inherent(&ty) } else { self.operator(&ty) };
        format!("#[device]\n{DERIVES}{stored}\nstruct {name} {{ {declared} }}\n\n#[device]\n{implementation}")
    }

    fn inherent(&mut self, ty: &Type) -> String {
        self.note("associated constant");
        let (constant, argument, result) = (self.number_type(), self.number_type(), self.any_type(1));
        let (receiver, parameter, variable) = match self.random.below(3) {
            0 => ("self", Parameter::Value(ty.clone()), ("self", ty, false)),
            1 => ("&self", Parameter::Shared(ty.clone()), ("(*self)", ty, false)),
            _ => ("&mut self", Parameter::Mutable(ty.clone()), ("(*self)", ty, true)),
        };
        let body = self.body(&[("Self::K", &constant, false), ("a", &argument, false), variable], &result);
        let lines = [
            format!("const K: {constant} = {};", self.literal(&constant)),
            format!("fn method({receiver}, a: {argument}) -> {result} {body}"),
        ];
        self.scope.declare(&format!("{ty}::K"), &constant, false);
        let template = if self.chance(80) { "$.method($)".into() } else { format!("{ty}::method($, $)") };
        self.offer("method", template, vec![parameter, Parameter::Value(argument)], &result);
        format!("impl {ty} {}", braces(&lines))
    }

    fn operator(&mut self, ty: &Type) -> String {
        let (name, symbol) =
            self.random.pick(&[("Add", "+"), ("Sub", "-"), ("Mul", "*"), ("BitXor", "^"), ("Neg", "-")]);
        let (method, right) =
            (name.to_lowercase(), if self.chance(50) { ty.clone() } else { self.number_type() });
        let operands = vec![Parameter::Value(ty.clone()), Parameter::Value(right.clone())];
        let (header, function, template) = if name == "Neg" {
            let body = self.body(&[("self", ty, false)], ty);
            (name.into(), format!("type Output = Self;\nfn neg(self) -> Self {body}"), "(-$)".into())
        } else if self.chance(30) {
            let lines = self.scoped(|this| {
                this.scope.declare("other", &right, false);
                this.scope.declare("(*self)", ty, true);
                this.lines(0)
            });
            let function = format!("fn {method}_assign(&mut self, other: {right}) {}", braces(&lines));
            (
                format!("{name}Assign<{right}>"),
                function,
                format!("({{ let mut left = $; left {symbol}= $; left }})"),
            )
        } else {
            let body = self.body(&[("other", &right, false), ("self", ty, false)], ty);
            let function = format!("type Output = Self;\nfn {method}(self, other: {right}) -> Self {body}");
            (format!("{name}<{right}>"), function, format!("($ {symbol} $)"))
        };
        self.offer("operator overloading", template, operands, ty);
        format!("impl std::ops::{header} for {ty} {}", braces(&[function]))
    }

    fn trait_with_bound(&mut self) -> String {
        self.note("trait");
        let (name, method, generic, number) =
            (self.name("Trait"), self.name("required"), self.name("bounded"), self.number_type());
        let provided = self.body(&[("Self::K", &number, false), ("a", &number, false)], &number);
        let members = [
            format!("const K: {number};"),
            format!("fn {method}(&self, a: {number}) -> {number};"),
            format!(
                "fn {method}_twice(&self, a: {number}) -> {number} {}",
                provided.replacen('{', &format!("{{\n    let a = self.{method}(a);"), 1)
            ),
        ];
        let mut text = format!("#[device]\ntrait {name} {}\n\n", braces(&members));
        let mut implementors = vec![self.number_type(), self.any_type(1)];
        implementors.dedup();
        for ty in &implementors {
            let body = self.body(&[("a", &number, false), ("(*self)", ty, false)], &number);
            let constant = format!("const K: {number} = {};", self.literal(&number));
            let members = [constant, format!("fn {method}(&self, a: {number}) -> {number} {body}")];
            text += &format!("#[device]\nimpl {name} for {ty} {}\n\n", braces(&members));
        }
        for ty in implementors {
            let parameters = vec![Parameter::Shared(ty), Parameter::Value(number.clone())];
            let template =
                if self.chance(70) { format!("{generic}($, $)") } else { format!("$.{method}_twice($)") };
            self.offer("generic bound", template, parameters, &number);
        }
        let signature = format!("fn {generic}<T: {name}>(t: &T, a: {number}) -> {number}");
        text + &format!("#[device]\n{signature} {{ t.{method}_twice(a) - t.{method}(T::K) }}")
    }

    fn generic_arithmetic(&mut self) -> String {
        let name = self.name("generic");
        let operators = [("Add", '+'), ("Sub", '-'), ("Mul", '*')];
        let [(first, x), (second, y)] = [(); 2].map(|()| self.random.pick(&operators));
        for _ in 0..2 {
            let ty = self.number_type();
            self.offer(
                "generic function",
                format!("{name}($, $)"),
                vec![Parameter::Value(ty.clone()); 2],
                &ty,
            );
        }
        let bounds =
            format!("Copy + PartialOrd + std::ops::{first}<Output = T> + std::ops::{second}<Output = T>");
        format!(
            "#[device]\nfn {name}<T>(a: T, b: T) -> T where T: {bounds} {{ if a < b {{ a {x} b }} else {{ (b {y} a) {x} a }} }}"
        )
    }

    fn const_generic(&mut self) -> String {
        let (name, element, result) = (self.name("sized"), self.number_type(), self.number_type());
        let slice = Type::Slice(Box::new(element.clone()));
        let body = self.body(&[("N", &USIZE, false), ("a", &slice, true)], &result);
        self.offer(
            "const generics",
            format!("{name}($)"),
            vec![Parameter::AnyArray(element.clone())],
            &result,
        );
        format!("#[device]\nfn {name}<const N: usize>(mut a: [{element}; N]) -> {result} {body}")
    }

    fn higher_order(&mut self) -> String {
        let (name, from, to) = (self.name("apply"), self.number_type(), self.any_type(1));
        let (first, second) = self.scoped(|this| {
            this.scope.declare("a", &from, false);
            (this.expression(&from, 1), this.expression(&Type::Bool, 1))
        });
        let parameters = vec![Parameter::Value(from.clone()), Parameter::Closure(from.clone(), to.clone())];
        self.offer("impl Fn", format!("{name}($, $)"), parameters, &to);
        let body = format!("{{ let first = f({first}); if {second} {{ first }} else {{ f(a) }} }}");
        format!("#[device]\nfn {name}(a: {from}, f: impl Fn({from}) -> {to}) -> {to} {body}")
    }

    /// A function that a macro defines. It is all on one line, since Rust reports a panic at the macro's
    /// invocation.
    fn macro_function(&mut self) -> String {
        let (rules, name, ty) = (self.name("define"), self.name("expanded"), self.number_type());
        let body = on_one_line(&self.body(&[("a", &ty, false)], &ty));
        let (operator, extra) = (self.random.pick(&['+', '-', '*']), self.literal(&ty));
        self.offer("macro_rules!", format!("{name}($)"), vec![Parameter::Value(ty.clone())], &ty);
        // `$extra` must keep its precedence.
        let function = format!("#[device] fn $name(a: $ty) -> $ty {{ let a = a * $extra; {body} }}");
        format!(
            "macro_rules! {rules} {{ ($name:ident, $ty:ty, $extra:expr) => {{ {function} }}; }} \
             {rules}!({name}, {ty}, {extra} {operator} {extra});"
        )
    }
}
