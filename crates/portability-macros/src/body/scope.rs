//! Resolves the names of locals and labels to numbers.

use std::collections::BTreeSet;

use proc_macro2::Ident;
use syn::Lifetime;
use syn::ext::IdentExt;

struct Local {
    name: String,
    hygiene: Hygiene,
    /// `None` for an item, which hides the locals around its block.
    number: Option<usize>,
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
    mutable: BTreeSet<usize>,
    /// The locals of a `let` without a value.
    pub deferred: BTreeSet<usize>,
    exits: Vec<(Exit, usize)>,
    labels: usize,
    /// Every local that has been mentioned, in order.
    pub uses: Vec<usize>,
}

/// How many names and exits were in view.
pub struct Mark(usize, usize);

/// Tells the `x` inside a `macro_rules!` from an `x` that was passed to it.
struct Hygiene {
    /// Stable Rust shows a span's syntax context only in its debug text, as `#3 bytes(..)`; without it,
    /// names alone decide.
    context: String,
    /// Whether the name stands in the source. One that a procedural macro made up has a context of its
    /// own, yet usually means what it would at the macro's call.
    is_written: bool,
}

impl Hygiene {
    fn of(name: &Ident) -> Self {
        let span = name.span();
        let context = format!("{span:?}").split_once(" bytes").map(|(context, _)| context.to_owned());
        let is_written = span.source_text().is_none_or(|text| *name == text);
        Self { context: context.unwrap_or_default(), is_written }
    }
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
    pub fn declare(&mut self, name: &Ident, is_mutable: bool, first: usize) -> usize {
        let (hygiene, name) = (Hygiene::of(name), name.unraw().to_string());
        let mut in_pattern = self.visible.iter().rev().take_while(|local| local.number >= Some(first));
        let same = in_pattern.find(|local| local.name == name && local.hygiene.context == hygiene.context);
        if let Some(number) = same.and_then(|local| local.number) {
            return number;
        }
        self.visible.push(Local { name, hygiene, number: Some(self.declared) });
        self.mutable.extend(is_mutable.then_some(self.declared));
        self.declared += 1;
        self.declared - 1
    }

    pub fn hide(&mut self, item: &Ident) {
        self.visible.push(Local { name: item.unraw().to_string(), hygiene: Hygiene::of(item), number: None });
    }

    /// Whether a local of this name lies behind an item that hides it.
    pub fn is_hidden(&self, name: &Ident) -> bool {
        self.visible.iter().any(|local| local.number.is_some() && name.unraw() == local.name)
    }

    pub fn is_mutable(&self, local: usize) -> bool {
        self.mutable.contains(&local)
    }

    pub fn find(&mut self, name: &Ident) -> Option<usize> {
        let (hygiene, name) = (Hygiene::of(name), name.unraw().to_string());
        let named = self.visible.iter().rev().filter(|local| local.name == name);
        let mut named = named.take_while(|local| local.number.is_some());
        let exact = named.clone().find(|local| local.hygiene.context == hygiene.context);
        let made_up = || named.find(|local| !(local.hygiene.is_written && hygiene.is_written));
        let number = exact.or_else(made_up)?.number?;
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
        let context = |label: &Lifetime| Hygiene::of(&label.ident).context;
        let find = |is_exact: bool| {
            self.exits.iter().rev().find(|(exit, _)| match (exit, label) {
                (Exit::Loop(_), None) => true,
                (Exit::Loop(Some(own)) | Exit::Block(own), Some(label)) => {
                    own == label && (!is_exact || context(own) == context(label))
                }
                _ => false,
            })
        };
        find(true).or_else(|| find(false)).map_or(0, |(_, number)| *number)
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
