//! Tests a place against a pattern, and binds the pattern's names.

use std::ops::Range;

use super::state::{Expander, Flow, Local, Stop};
use super::value::{Place, Value};
use crate::ir::{BinaryOp, CompareOp, Operand, Scalar};
use crate::syntax::{Binding, BindingMode, Compound, Expr, Fact, Pattern, PointerKind, Twin, Type};

/// The patterns inside a pattern, each with the place that it matches.
type Children = Vec<(&'static Pattern, Place)>;

fn visit_bindings(pattern: &'static Pattern, visit: &mut impl FnMut(&'static Binding)) {
    let inner: Vec<&Pattern> = match pattern {
        Pattern::Bind(binding, inner) => {
            visit(binding);
            vec![inner]
        }
        Pattern::Reference(inner) => vec![inner],
        Pattern::Named(_, fields) => fields.iter().map(|(_, inner)| inner).collect(),
        Pattern::Positional(_, before, after) => before.iter().chain(*after).collect(),
        Pattern::Elements(before, rest, after) => before.iter().chain(*rest).chain(*after).collect(),
        Pattern::Or(alternatives) => alternatives.iter().take(1).collect(),
        Pattern::Wild | Pattern::Literal(_) | Pattern::Constant(_) | Pattern::Range { .. } => Vec::new(),
    };
    inner.into_iter().for_each(|inner| visit_bindings(inner, visit));
}

fn binds_anything(pattern: &'static Pattern) -> bool {
    let mut found = false;
    visit_bindings(pattern, &mut |_| found = true);
    found
}

impl Expander {
    /// What patterns are matched against. An element is read once, as it is on the CPU; the macro
    /// has turned a scrutinee that a `ref` pattern binds into a dereference.
    pub fn scrutinee(&mut self, expr: &'static Expr) -> Flow<Place> {
        let mut root = expr;
        while let Expr::Field(base, _) = root {
            root = base;
        }
        if matches!(root, Expr::Index { .. }) {
            self.value(expr).map(Place::Value)
        } else {
            self.place(expr, false)
        }
    }

    /// Declares the names of a `let` without a value.
    pub fn defer(&mut self, pattern: &'static Pattern) {
        visit_bindings(pattern, &mut |binding| {
            self.frame().locals[binding.local] = Local::Deferred(binding.name)
        });
    }

    /// The fields of a struct, or of the variant of this name.
    pub fn fields_of(&self, compound: &Compound, name: &str) -> Flow<Range<usize>> {
        match compound.variant(name) {
            Some(variant) => Ok(variant.fields.clone()),
            None if compound.variants.is_empty() => Ok(0..compound.fields.len()),
            None => self.refuse_renamed(name),
        }
    }

    fn refuse_renamed<T>(&self, name: &str) -> Flow<T> {
        self.refuse(format!("a kernel needs the variant `{name}` under its own name"))
    }

    /// Refuses the current function if it has imported a variant under another name.
    pub fn require_own_names(&mut self) -> Flow<()> {
        let Twin::Function(_, facts, _) = &*self.frame().twin.clone() else { return Ok(()) };
        facts.iter().try_for_each(|fact| match *fact {
            Fact::Renamed(Some((name, line))) => {
                self.at(line);
                self.refuse_renamed(name)
            }
            _ => Ok(()),
        })
    }

    /// Whether a place matches.
    pub fn test(&mut self, pattern: &'static Pattern, place: &Place) -> Flow<Operand> {
        match pattern {
            Pattern::Wild => return Ok(true.into()),
            Pattern::Bind(_, inner) => return self.test(inner, place),
            Pattern::Reference(Pattern::Wild | Pattern::Bind(_, Pattern::Wild)) => return Ok(true.into()),
            Pattern::Reference(inner) => {
                return self.deref(place.clone()).and_then(|place| self.test(inner, &place));
            }
            Pattern::Or(alternatives) => {
                let or = |any, inner| self.short_circuit(any, true, |this| this.test(inner, place));
                return alternatives.iter().try_fold(false.into(), or);
            }
            _ => {}
        }
        let place = self.deref_fully(place.clone())?;
        let outermost = self.test_outermost(pattern, &place)?;
        self.short_circuit(outermost, false, |this| {
            let children = this.children(pattern, &place)?;
            let and = |all, (inner, place)| this.short_circuit(all, false, |this| this.test(inner, &place));
            children.into_iter().try_fold(true.into(), and)
        })
    }

    /// Tests a value, a variant or a length, but not the patterns inside.
    fn test_outermost(&mut self, pattern: &'static Pattern, place: &Place) -> Flow<Operand> {
        match (pattern, self.type_at(place)) {
            (Pattern::Literal(_) | Pattern::Constant(_), ty) => {
                let expected = self.pattern_value(pattern, &ty)?;
                self.is_identical(place.clone(), Place::Value(expected))
            }
            (Pattern::Range { start, end, is_inclusive }, ty) => {
                let [start, end] =
                    [start, end].map(|end| end.map(|end| self.pattern_value(end, &ty)).transpose());
                let value = self.read(place.clone())?;
                self.contains(
                    super::place::Bounds { start: start?, end: end?, is_inclusive: *is_inclusive },
                    value,
                )
            }
            (Pattern::Named(name, _) | Pattern::Positional(name, ..), Type::Compound(compound)) => {
                self.fields_of(&compound, name)?;
                let Some(variant) = compound.variant(name) else { return Ok(true.into()) };
                let tag = self.tag(place)?;
                Ok(self.has_tag(tag, variant.tag.into()))
            }
            (Pattern::Elements(before, rest, after), _) => {
                let Place::Memory(memory) = place else { return Ok(true.into()) };
                let op = if rest.is_some() { CompareOp::Le } else { CompareOp::Eq };
                Ok(self.ir.compare(op, ((before.len() + after.len()) as u64).into(), memory.length()))
            }
            _ => Ok(true.into()),
        }
    }

    pub fn tag(&mut self, place: &Place) -> Flow<Operand> {
        self.read(self.field(place, 0)).and_then(|tag| self.scalar(tag))
    }

    pub fn has_tag(&mut self, tag: Operand, expected: Operand) -> Operand {
        match self.ir.type_of(tag) {
            Scalar::Bool if expected == true.into() => tag,
            Scalar::Bool if expected == false.into() => self.not(tag),
            _ => self.ir.compare(CompareOp::Eq, tag, expected),
        }
    }

    fn pattern_value(&mut self, pattern: &Pattern, ty: &Type) -> Flow<Value> {
        match (pattern, ty) {
            (Pattern::Literal(value), _) => self.literal(*value, ty),
            (Pattern::Constant(fact), _) => {
                let Fact::Constant(data) = self.fact(*fact) else { unreachable!("a path is a constant") };
                self.constant(&data).and_then(|place| self.read(place))
            }
            _ => self.refuse(format!("this pattern cannot match a `{}` in a kernel", ty.name())),
        }
    }

    fn children(&mut self, pattern: &'static Pattern, place: &Place) -> Flow<Children> {
        match (pattern, self.type_at(place)) {
            (Pattern::Named(name, fields), Type::Compound(compound)) => {
                let own = self.fields_of(&compound, name)?;
                let find = |name| {
                    own.clone().find(|&i| compound.fields[i].name == name).expect("rustc found the field")
                };
                Ok(fields.iter().map(|(name, inner)| (inner, self.field(place, find(*name)))).collect())
            }
            (Pattern::Positional(name, before, after), Type::Compound(compound)) => {
                let own = self.fields_of(&compound, name)?;
                let children =
                    before.iter().zip(own.clone()).chain(after.iter().zip(own.end - after.len()..));
                Ok(children.map(|(inner, i)| (inner, self.field(place, i))).collect())
            }
            (Pattern::Elements(before, rest, after), _) => {
                let memory = self.in_memory(place.clone())?;
                let tail = self.ir.binary(BinaryOp::Sub, memory.length(), (after.len() as u64).into());
                let mut children = Children::new();
                for (start, patterns) in [(0_u64.into(), before), (tail, after)] {
                    for (i, inner) in (0_u64..).zip(*patterns) {
                        let index = self.ir.binary(BinaryOp::Add, start, i.into());
                        children.push((inner, Place::Memory(memory.element(index))));
                    }
                }
                if let Some(rest) = rest {
                    let count = self.ir.binary(BinaryOp::Sub, tail, (before.len() as u64).into());
                    let mut middle = memory.elements((before.len() as u64).into(), count);
                    if let Type::Array(element, length) = &memory.ty {
                        let length = length.saturating_sub((before.len() + after.len()) as u64);
                        middle.ty = Type::Array(element.clone(), length);
                    }
                    children.push((rest, Place::Memory(middle)));
                }
                Ok(children)
            }
            _ => Ok(Children::new()),
        }
    }

    /// Binds the names of a pattern that is known to match.
    pub fn bind(&mut self, pattern: &'static Pattern, place: Place) -> Flow<()> {
        self.bind_inner(pattern, place, false, false)
    }

    /// `by_reference`: the pattern has looked through a reference. `is_alternative`: other
    /// alternatives bind the same names, so they need memory.
    fn bind_inner(
        &mut self,
        pattern: &'static Pattern,
        place: Place,
        by_reference: bool,
        is_alternative: bool,
    ) -> Flow<()> {
        if !binds_anything(pattern) {
            return Ok(());
        }
        match pattern {
            Pattern::Bind(binding, inner) => {
                let value = match (binding.mode, by_reference) {
                    (BindingMode::Reference, _) | (BindingMode::Plain, true) => {
                        self.reference(PointerKind::Reference, place.clone())?
                    }
                    _ => self.read(place.clone())?,
                };
                self.bind_inner(inner, place, by_reference, is_alternative)?;
                self.bind_name(binding, value, is_alternative)
            }
            Pattern::Reference(inner) => {
                let target = self.deref(place)?;
                self.bind_inner(inner, target, false, is_alternative)
            }
            Pattern::Or(alternatives) => {
                if !is_alternative {
                    self.defer(pattern);
                }
                self.bind_first_match(alternatives, &place, by_reference).map(drop)
            }
            _ => {
                let by_reference = by_reference || place.depth() > 0;
                let place = self.deref_fully(place)?;
                let mut children = self.children(pattern, &place)?.into_iter();
                children.try_for_each(|(inner, place)| {
                    self.bind_inner(inner, place, by_reference, is_alternative)
                })
            }
        }
    }

    fn bind_first_match(
        &mut self,
        alternatives: &'static [Pattern],
        place: &Place,
        by_reference: bool,
    ) -> Flow<Value> {
        let (first, others) = alternatives.split_first().ok_or(Stop::Diverged)?;
        let matches = if others.is_empty() { true.into() } else { self.test(first, place)? };
        self.branch(
            matches,
            |this| this.bind_inner(first, place.clone(), by_reference, true).map(|()| Value::unit()),
            |this| this.bind_first_match(others, place, by_reference),
        )
    }

    fn bind_name(&mut self, binding: &Binding, value: Value, is_alternative: bool) -> Flow<()> {
        if let (true, Local::Bound(Place::Memory(memory))) =
            (is_alternative, self.frame().locals[binding.local].clone())
        {
            return self.store(&memory, value);
        }
        let is_mutable = binding.mode == BindingMode::Mutable || is_alternative;
        let place = match value {
            Value::Stored(memory) if !is_mutable => Place::Memory(self.named(memory, binding.name)),
            Value::Stored(_) => {
                let memory = self.in_memory(Place::Value(value))?;
                Place::Memory(self.named(memory, binding.name))
            }
            _ if value.is_opaque() => {
                if binding.mode == BindingMode::Mutable {
                    self.require_changeable(&value)?;
                    Place::Value(self.made_resumable(value)?)
                } else {
                    Place::Value(value)
                }
            }
            _ if is_mutable
                || self.type_of(&value).holds(&|ty| matches!(ty, Type::Array(..) | Type::Atomic(_))) =>
            {
                Place::Memory(self.spill(binding.name, value)?)
            }
            _ => Place::Value(value),
        };
        self.frame().locals[binding.local] = Local::Bound(place);
        Ok(())
    }
}
