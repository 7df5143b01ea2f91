//! Finds the methods that a type with a `Deref` has itself, and which so hide those of its target.
//!
//! Without `#[device]` such a method has no sibling, and a kernel would call the target's. `namesakes!` can only ask rustc
//! for names that it is given. Any name can be the target's, so these are read from the crate's source.

use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{ImplItem, ItemImpl, Type};

use crate::sibling::bare;

/// The methods in those impls for a type of this name that have no `#[device]`.
pub fn host_methods(wrapper: &Type) -> Vec<String> {
    let Some(name) = last_name(wrapper) else { return Vec::new() };
    let mut search = Search { wrapper: name, methods: Vec::new() };
    if let Some(file) = name.span().unwrap().local_file() {
        search.path(&sources_around(&file));
    }
    search.methods.sort();
    search.methods
}

fn last_name(ty: &Type) -> Option<&Ident> {
    match bare(ty) {
        Type::Reference(reference) => last_name(&reference.elem),
        Type::Path(it) => it.path.segments.last().map(|last| &last.ident),
        _ => None,
    }
}

/// The entry of the package's folder that holds the file, such as `src`.
fn sources_around(file: &Path) -> PathBuf {
    let is_in_package = |path: &&Path| path.with_file_name("Cargo.toml").exists();
    file.ancestors().find(is_in_package).unwrap_or(file).into()
}

struct Search<'a> {
    wrapper: &'a Ident,
    methods: Vec<String>,
}

impl Search<'_> {
    /// What cannot be read or parsed is no part of the crate, or rustc reports it.
    fn path(&mut self, path: &Path) {
        if path.extension().is_none_or(|it| it != "rs") {
            fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| self.path(&entry.path()));
        } else if let Ok(text) = fs::read_to_string(path)
            && text.contains(&self.wrapper.unraw().to_string())
            && let Ok(file) = syn::parse_file(&text)
        {
            self.visit_file(&file);
        }
    }
}

impl Visit<'_> for Search<'_> {
    fn visit_item_impl(&mut self, block: &ItemImpl) {
        let is_device =
            |it: &syn::Attribute| it.path().segments.last().is_some_and(|it| it.ident == "device");
        if last_name(&block.self_ty) == Some(self.wrapper) && !block.attrs.iter().any(is_device) {
            self.methods.extend(block.items.iter().filter_map(|item| match item {
                ImplItem::Fn(it) if it.sig.receiver().is_some() => Some(it.sig.ident.unraw().to_string()),
                _ => None,
            }));
        }
        visit::visit_item_impl(self, block);
    }
}
