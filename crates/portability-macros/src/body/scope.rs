//! Resolves the names of locals and labels to numbers.

use std::collections::{BTreeSet, HashMap};

use proc_macro2::{Ident, Span};
use syn::Lifetime;
use syn::ext::IdentExt;

use super::known::Known;

#[derive(Clone)]
struct Local {
    ident: Ident,
    context: String,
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
    /// The names in view, in the order of their declarations.
    visible: Vec<String>,
    by_name: HashMap<String, Vec<Local>>,
    /// For each local that has been declared.
    known: Vec<Known>,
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

/// Tells the `x` inside a `macro_rules!` from an `x` that was passed to it. Stable Rust shows a span's syntax context
/// only in its debug text, as `#3 bytes(..)`; without it, names alone decide.
pub fn context_of(span: Span) -> String {
    format!("{span:?}").split_once(" bytes").map(|(context, _)| context.to_owned()).unwrap_or_default()
}

/// Whether the name stands in the source. One that a procedural macro made up has a context of its
/// own, yet usually means what it would at the macro's call.
fn is_written(name: &Ident) -> bool {
    name.span().source_text().is_none_or(|text| *name == text)
}

impl Scopes {
    pub fn locals(&self) -> usize {
        self.known.len()
    }

    pub fn mark(&self) -> Mark {
        Mark(self.visible.len(), self.exits.len())
    }

    pub fn restore(&mut self, mark: Mark) {
        for name in self.visible.drain(mark.0..) {
            self.by_name.get_mut(&name).and_then(Vec::pop);
        }
        self.exits.truncate(mark.1);
    }

    /// Those with this name, from the innermost outwards.
    fn named(&self, name: &Ident) -> impl Iterator<Item = &Local> + Clone {
        self.by_name.get(&name.unraw().to_string()).into_iter().flatten().rev()
    }

    fn show(&mut self, ident: &Ident, number: Option<usize>) {
        let (name, context) = (ident.unraw().to_string(), context_of(ident.span()));
        self.by_name.entry(name.clone()).or_default().push(Local { ident: ident.clone(), context, number });
        self.visible.push(name);
    }

    /// The alternatives of a pattern bind the same locals, numbered from `first` on.
    pub fn declare(&mut self, name: &Ident, is_mutable: bool, first: usize) -> usize {
        let mut in_pattern = self.named(name).take_while(|local| local.number >= Some(first));
        let same =
            in_pattern.find(|local| local.context == context_of(name.span())).and_then(|local| local.number);
        drop(in_pattern);
        same.unwrap_or_else(|| {
            let number = self.locals();
            self.show(name, Some(number));
            self.mutable.extend(is_mutable.then_some(number));
            self.known.push(Known::Nothing);
            number
        })
    }

    pub fn learn(&mut self, local: usize, known: Known) {
        self.known[local] = known;
    }

    pub fn known(&self, local: usize) -> Known {
        self.known[local]
    }

    pub fn hide(&mut self, item: &Ident) {
        self.show(item, None);
    }

    /// Whether a local of this name lies behind an item that hides it.
    pub fn is_hidden(&self, name: &Ident) -> bool {
        self.named(name).any(|local| local.number.is_some())
    }

    pub fn is_mutable(&self, local: usize) -> bool {
        self.mutable.contains(&local)
    }

    /// The local that a name means here.
    pub fn peek(&self, name: &Ident) -> Option<usize> {
        let mut named = self.named(name).take_while(|local| local.number.is_some()).peekable();
        let context = named.peek().map(|_| context_of(name.span()))?;
        let exact = named.clone().find(|local| local.context == context);
        exact.or_else(|| named.find(|local| !(is_written(&local.ident) && is_written(name))))?.number
    }

    /// The same, as a use of it.
    pub fn find(&mut self, name: &Ident) -> Option<usize> {
        self.peek(name).inspect(|&number| self.uses.push(number))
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
        let context = |label: &Lifetime| context_of(label.ident.span());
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
