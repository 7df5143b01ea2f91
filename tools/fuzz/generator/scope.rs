//! What a piece of code may read, write and jump to. The generator restricts it to satisfy the borrow
//! checker.

use super::Generator;
use super::types::{Type, USIZE};

#[derive(Clone)]
pub struct Variable {
    /// Its name, or `(*name)` for a reference.
    pub place: String,
    pub ty: Type,
    pub is_mutable: bool,
}

/// A loop or a labelled block.
#[derive(Clone)]
pub struct Target {
    pub label: String,
    pub is_loop: bool,
    /// What a `break` carries.
    pub value: Option<Type>,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    pub targets: Vec<Target>,
    /// What `return` takes, where it is allowed.
    pub result: Option<Type>,
    /// Whether the input buffers are in reach.
    pub has_inputs: bool,
    /// Whether `trace` can be written. That variable carries a hash of the values in inner blocks to the
    /// output.
    pub has_trace: bool,
}

impl Scope {
    pub fn declare(&mut self, place: &str, ty: &Type, is_mutable: bool) {
        self.variables.retain(|shadowed| shadowed.place != place);
        self.variables.push(Variable { place: place.into(), ty: ty.clone(), is_mutable });
    }

    pub fn hide(&mut self, variable: &str) {
        self.variables.retain(|other| other.place != variable);
    }

    pub fn freeze(&mut self, variable: &str) {
        self.variables
            .iter_mut()
            .filter(|other| other.place == variable)
            .for_each(|other| other.is_mutable = false);
    }
}

/// A variable, or a part of one.
#[derive(Clone)]
pub struct Place {
    pub variable: String,
    pub text: String,
    pub ty: Type,
}

/// Delimits a placeholder for an index. `a[§3§]` stands for `a` at some index below 3.
const INDEX_MARK: char = '§';

fn parts(place: Place, found: &mut Vec<Place>) {
    let mut part = |suffix: String, ty: &Type| {
        parts(
            Place { variable: place.variable.clone(), text: place.text.clone() + &suffix, ty: ty.clone() },
            found,
        );
    };
    match &place.ty {
        Type::Tuple(types) => types.iter().enumerate().for_each(|(i, ty)| part(format!(".{i}"), ty)),
        Type::Struct(_, types) => types.iter().enumerate().for_each(|(i, ty)| part(format!(".f{i}"), ty)),
        Type::Array(element, length) => part(format!("[{INDEX_MARK}{length}{INDEX_MARK}]"), element),
        Type::Slice(element) => part(format!("[{INDEX_MARK}{}.len(){INDEX_MARK}]", place.text), element),
        _ => {}
    }
    found.push(place);
}

impl Generator {
    /// Runs `build`, and then restores the scope.
    pub fn scoped<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let built = build(self);
        self.scope = outer;
        built
    }

    /// Code that writes no outer variable and does not jump out.
    pub fn pure<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|this| {
            let scope = &mut this.scope;
            scope.variables.iter_mut().for_each(|variable| variable.is_mutable = false);
            (scope.targets, scope.result, scope.has_trace) = (Vec::new(), None, false);
            build(this)
        })
    }

    pub fn place(
        &mut self,
        must_be_mutable: bool,
        depth: u32,
        fits: impl Fn(&Type) -> bool,
    ) -> Option<Place> {
        let mut found = Vec::new();
        for Variable { place, ty, .. } in
            self.scope.variables.iter().filter(|v| v.is_mutable || !must_be_mutable)
        {
            parts(Place { variable: place.clone(), text: place.clone(), ty: ty.clone() }, &mut found);
        }
        found.retain(|place| fits(&place.ty));
        if found.is_empty() {
            return None;
        }
        // The later of two draws, to favour what was computed last.
        let chosen = self.random.below(found.len()).max(self.random.below(found.len()));
        let mut place = found.swap_remove(chosen);
        let pieces = place.text.split(INDEX_MARK).enumerate();
        place.text = pieces
            .map(|(i, piece)| if i % 2 == 0 { piece.into() } else { self.index(piece, depth) })
            .collect();
        Some(place)
    }

    /// Nearly always below `bound`.
    fn index(&mut self, bound: &str, depth: u32) -> String {
        if depth == 0 || self.chance(40) {
            return self.random.below(bound.parse().unwrap_or(1)).to_string();
        }
        self.note("index at run time");
        let index = self.pure(|this| this.expression(&USIZE, depth - 1));
        if self.chance(4) {
            self.note("index that may fault");
            format!("{index} % ({bound} + 1)")
        } else {
            format!("{index} % {bound}")
        }
    }

    /// An array or a slice, or a range of one: its place, and the type of its elements.
    pub fn sequence(&mut self, must_be_mutable: bool, element: Option<&Type>) -> Option<(Place, Type)> {
        let element_of = |ty: &Type| match ty {
            Type::Array(inner, _) | Type::Slice(inner) => Some((**inner).clone()),
            _ => None,
        };
        let fits =
            |ty: &Type| element_of(ty).is_some_and(|found| element.is_none_or(|wanted| *wanted == found));
        let mut place = self.place(must_be_mutable, 0, fits)?;
        let element = element_of(&place.ty)?;
        if self.chance(40) {
            self.note("sub-slice");
            let length = match place.ty {
                Type::Array(_, length) => length.to_string(),
                _ if must_be_mutable => "1".into(),
                _ => format!("{}.len()", place.text),
            };
            let cut = self.pure(|this| {
                this.scope.hide(&place.variable);
                this.expression(&USIZE, 1)
            });
            // Some ranges are meant to fault.
            let cut = format!("{cut} % ({length} + {})", if self.chance(5) { 2 } else { 1 });
            place.text += &match self.random.below(6) {
                0 | 1 => format!("[{cut}..]"),
                2 => format!("[..{cut}]"),
                3 => format!("[({cut}) / 2..{cut}]"),
                4 => format!("[..=({cut}) / 3]"),
                _ => "[..]".into(),
            };
            place.ty = Type::Slice(Box::new(element.clone()));
        }
        Some((place, element))
    }
}
