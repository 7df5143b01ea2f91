//! Resolves the names of locals and labels to numbers.

use proc_macro2::{Ident, Span};
use syn::Lifetime;
use syn::ext::IdentExt;

struct Local {
    name: String,
    hygiene: String,
    number: usize,
}

enum Exit {
    Loop(Option<Lifetime>),
    Block(Lifetime),
    /// A function, whose `return` becomes a `break` to this label, or a closure.
    Function(Option<Lifetime>),
}

#[derive(Default)]
pub struct Scopes {
    visible: Vec<Local>,
    declared: usize,
    exits: Vec<(Exit, usize)>,
    labels: usize,
    /// Every local that has been mentioned, in order.
    pub uses: Vec<usize>,
}

/// How many names and exits were in view.
pub struct Mark(usize, usize);

/// Tells the `x` inside a `macro_rules!` from an `x` that was passed to it. Stable Rust shows a
/// span's syntax context only in its debug text, as `#3 bytes(..)`; without it, names alone decide.
fn hygiene(span: Span) -> String {
    format!("{span:?}").split_once(" bytes").map(|(context, _)| context.to_owned()).unwrap_or_default()
}

impl Scopes {
    pub fn locals(&self) -> usize {
        self.declared
    }

    pub fn mark(&self) -> Mark {
        Mark(self.visible.len(), self.exits.len())
    }

    pub fn restore(&mut self, mark: Mark) {
        self.visible.truncate(mark.0);
        self.exits.truncate(mark.1);
    }

    /// The alternatives of a pattern bind the same locals, numbered from `first` on.
    pub fn declare(&mut self, name: &Ident, first: usize) -> usize {
        let (hygiene, name) = (hygiene(name.span()), name.unraw().to_string());
        let mut in_pattern = self.visible.iter().rev().take_while(|local| local.number >= first);
        if let Some(local) = in_pattern.find(|local| local.name == name && local.hygiene == hygiene) {
            return local.number;
        }
        self.visible.push(Local { name, hygiene, number: self.declared });
        self.declared += 1;
        self.declared - 1
    }

    pub fn find(&mut self, name: &Ident) -> Option<usize> {
        let (hygiene, name) = (hygiene(name.span()), name.unraw().to_string());
        let named = || self.visible.iter().rev().filter(|local| local.name == name);
        let number = named().find(|local| local.hygiene == hygiene).or_else(|| named().next())?.number;
        self.uses.push(number);
        Some(number)
    }

    fn enter(&mut self, exit: Exit) -> usize {
        self.exits.push((exit, self.labels));
        self.labels += 1;
        self.labels - 1
    }

    pub fn enter_loop(&mut self, label: Option<&syn::Label>) -> usize {
        self.enter(Exit::Loop(label.map(|label| label.name.clone())))
    }

    pub fn enter_block(&mut self, label: &syn::Label) -> usize {
        self.enter(Exit::Block(label.name.clone()))
    }

    pub fn enter_function(&mut self, label: Option<Lifetime>) -> usize {
        self.enter(Exit::Function(label))
    }

    /// What a `break` or a `continue` leaves. If nothing, rustc reports it.
    pub fn target(&self, label: Option<&Lifetime>) -> usize {
        let found = self.exits.iter().rev().find(|(exit, _)| match (exit, label) {
            (Exit::Loop(_), None) => true,
            (Exit::Loop(Some(own)) | Exit::Block(own), Some(label)) => own == label,
            _ => false,
        });
        found.map_or(0, |(_, number)| *number)
    }

    /// What a `return` leaves.
    pub fn function(&self) -> (Option<&Lifetime>, usize) {
        let found = self.exits.iter().rev().find_map(|(exit, number)| match exit {
            Exit::Function(label) => Some((label.as_ref(), *number)),
            _ => None,
        });
        found.unwrap_or((None, 0))
    }
}
