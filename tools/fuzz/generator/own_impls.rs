//! Hand-written impls of std's traits, and methods that an inherent impl and a trait both have.

use super::calls::Parameter;
use super::items::DERIVES;
use super::types::Type;
use super::{Generator, braces};

impl Generator {
    /// A struct that other types can hold, whose `Clone` is no copy and whose `Default` is not zeros.
    pub fn own_default_and_clone(&mut self) -> String {
        self.note("hand-written Default and Clone");
        let (name, fields) = (self.name("Own"), vec![self.number_type(), self.any_type(1)]);
        let declaration = format!("struct {name} {{ f0: {}, f1: {} }}", fields[0], fields[1]);
        let ty = Type::Struct(name.as_str().into(), fields);
        self.unfinished = Some(name.clone());
        let default = format!("fn default() -> Self {}", self.body(&[], &ty));
        let clone = format!("fn clone(&self) -> Self {}", self.body(&[("(*self)", &ty, false)], &ty));
        self.unfinished = None;
        self.declared.push(ty.clone());

        let (generic, holder) = (self.name("duplicate"), self.holder_of(&ty));
        self.offer(
            "clone of a type parameter",
            format!("{generic}($)"),
            vec![Parameter::Shared(holder.clone())],
            &holder,
        );
        let (holder, array) = (self.holder_of(&ty), Type::Array(Box::new(ty.clone()), 3));
        self.offer("default", format!("<{holder}>::default()"), Vec::new(), &holder);
        let (construct, template, parameters, result) = match self.random.below(3) {
            0 => ("fill", "({ let mut all = $; all.fill($); all })", vec![array.clone(), ty], array),
            1 => ("cloned", "$.iter().cloned().last()", vec![array], ty.optional()),
            _ => {
                ("clone_from", "({ let mut to = $; to.clone_from(&$); to })", vec![holder.clone(); 2], holder)
            }
        };
        self.offer(
            construct,
            template.into(),
            parameters.into_iter().map(Parameter::Value).collect(),
            &result,
        );
        [
            format!("#[device]\n#[derive(Copy, PartialEq)]\n{declaration}"),
            format!("#[device]\nimpl Default for {name} {}", braces(&[default])),
            format!("#[device]\nimpl Clone for {name} {}", braces(&[clone])),
            format!("#[device]\nfn {generic}<T: Copy>(value: &T) -> T {{ value.clone() }}"),
        ]
        .join("\n\n")
    }

    fn holder_of(&mut self, ty: &Type) -> Type {
        match self.random.below(4) {
            0 => Type::Tuple(vec![self.any_type(1), ty.clone()]),
            1 => Type::Array(Box::new(ty.clone()), 2),
            2 => ty.optional(),
            _ => ty.clone(),
        }
    }

    /// A value that comes from `Default` or `Clone`, which every type has.
    pub fn default_or_clone(&mut self, ty: &Type, depth: u32) -> String {
        // Either would call itself without end.
        if self.unfinished.as_ref().is_some_and(|name| ty.to_string().contains(name)) {
            return self.expression(ty, depth);
        }
        let (construct, text) = match self.random.below(5) {
            0 => ("default", format!("<{ty}>::default()")),
            1 => (
                "unwrap_or_default",
                format!("{}.unwrap_or_default()", self.expression(&ty.optional(), depth)),
            ),
            2 => (
                "mem::take",
                format!(
                    "({{ let mut old = {}; std::mem::take(&mut old); old }})",
                    self.expression(ty, depth)
                ),
            ),
            _ => ("clone", format!("{}.clone()", self.expression(ty, depth))),
        };
        self.note(construct);
        text
    }

    /// A struct with two methods of one name, and calls that Rust resolves to one or the other.
    pub fn clashing_names(&mut self) -> String {
        let (name, trait_name, generic) = (self.name("Clash"), self.name("Rival"), self.name("through"));
        let number = self.number_type();
        let ty = Type::Struct(name.as_str().into(), vec![number.clone()]);
        let method = self.random.pick(&["weigh", "len", "count", "max", "abs", "clamp"]);
        // If numbers have a method of this name too, leave out the by-value `self` for the trait: in a
        // kernel, such a method cannot compete with the inherent one.
        let is_of_numbers = matches!(method, "max" | "abs" | "clamp");
        let receivers = ["&self", "&mut self", "self"];
        let (own, rival) =
            (self.random.pick(&receivers), self.random.pick(&receivers[..3 - usize::from(is_of_numbers)]));
        let field = [("self.f0", &number, false)];
        let inherent = format!("fn {method}({own}) -> {number} {}", self.body(&field, &number));
        let (declared, implemented) = if self.chance(40) {
            (format!("fn {method}({rival}) -> {number} {}", self.body(&[], &number)), Vec::new())
        } else {
            let signature = format!("fn {method}({rival}) -> {number}");
            (format!("{signature};"), vec![format!("{signature} {}", self.body(&field, &number))])
        };

        // The trait's method must be callable even where the inherent one lacks `#[device]`.
        let mut calls = vec![
            format!("{generic}(it)"),
            format!("{trait_name}::{method}({}it)", rival.replace("self", "")),
        ];
        let attribute = if self.chance(75) { "#[device]\n" } else { "" };
        if !attribute.is_empty() {
            calls.extend([format!("it.{method}()"), format!("(&mut it).{method}()")]);
            calls.push(format!("{name}::{method}({}it)", own.replace("self", "")));
            if ![own, rival].contains(&"&mut self") {
                calls.push(format!("(&it).{method}()"));
            }
        }
        let inherent = if attribute.is_empty() { super::without_attributes(&inherent) } else { inherent };
        let result = Type::Array(Box::new(number.clone()), calls.len());
        let template = format!("({{ let mut it = $; [{}] }})", calls.join(", "));
        self.offer("inherent and trait method of one name", template, vec![Parameter::Value(ty)], &result);
        [
            format!("#[device]\n{DERIVES}\nstruct {name} {{ f0: {number} }}"),
            format!("{attribute}impl {name} {}", braces(&[inherent])),
            format!("#[device]\ntrait {trait_name}: Copy {}", braces(&[declared])),
            format!("#[device]\nimpl {trait_name} for {name} {}", braces(&implemented)),
            format!("#[device]\nfn {generic}<T: {trait_name}>(mut it: T) -> {number} {{ it.{method}() }}"),
        ]
        .join("\n\n")
    }
}
