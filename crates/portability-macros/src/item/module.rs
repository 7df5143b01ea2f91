//! `#[device] mod`: puts the attribute on each item, and hands on the macros that it calls.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{Parse, Parser};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, ImplItem, Item, ItemImpl, ItemMacro, ItemMod, Meta, Stmt, TraitItem, parse_quote};

use crate::errors::Errors;
use crate::grouping::KeepGrouping;
use crate::names::{self, StdTrait};
use crate::rules::{Definition, MOST_NESTED_CALLS, hidden, parse_all};
use crate::sibling::mentions;
use crate::{configure, fragments};

/// Gives the macro call that an item is, with its attributes.
type AsCall<T> = fn(&T) -> Option<(&syn::Macro, &[Attribute])>;

pub fn expand(options: &TokenStream, tokens: TokenStream, errors: &mut Errors) -> Option<TokenStream> {
    let mut module: ItemMod = errors.keep(syn::parse2(fragments::write_out(tokens.clone())))?;
    if module.content.is_none() {
        errors.add(
            &module,
            "`#[device]` sees only a module that is written inline: put it on the items in the file",
        );
        return Some(module.into_token_stream());
    }
    let mut survey = Survey::default();
    survey.visit_item_mod(&module);
    // Each item settles its own conditions, but which macros there are must be known here.
    let isokern = names::isokern(Span::call_site());
    if survey.has_conditional_macro
        && let Some(both) = configure::fork(&quote!(#[#isokern::device(#options)]), &tokens)
    {
        return Some(both);
    }
    KeepGrouping.visit_item_mod_mut(&mut module);
    Cover { options, own_traits: survey.traits, macros: Vec::new(), depth: 0, is_type_like: false, errors }
        .visit_item_mod_mut(&mut module);
    Some(module.into_token_stream())
}

#[derive(Default)]
struct Survey {
    traits: BTreeSet<String>,
    has_conditional_macro: bool,
}

impl Visit<'_> for Survey {
    fn visit_item_trait(&mut self, declaration: &syn::ItemTrait) {
        self.traits.insert(declaration.ident.to_string());
        visit::visit_item_trait(self, declaration);
    }

    fn visit_item_macro(&mut self, item: &ItemMacro) {
        self.has_conditional_macro |=
            item.ident.is_some() && item.attrs.iter().any(|it| it.path().is_ident("cfg"));
    }
}

fn has_name(attribute: &Attribute, name: &str) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == name)
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let is_test_cfg =
        |it: &Attribute| has_name(it, "cfg") && it.parse_args::<Ident>().is_ok_and(|it| it == "test");
    attributes.iter().any(|it| has_name(it, "test") || is_test_cfg(it))
}

struct Cover<'a> {
    options: &'a TokenStream,
    own_traits: BTreeSet<String>,
    /// Those in view, in the order of their definitions.
    macros: Vec<Definition>,
    depth: usize,
    /// Whether the current module has a name that calls take for a type's.
    is_type_like: bool,
    errors: &'a mut Errors,
}

impl Cover<'_> {
    /// The items that a call of one of the module's macros stands for, each with the call's conditions.
    fn expansion<T: Parse + ToTokens>(
        &mut self,
        call: &syn::Macro,
        attributes: &[Attribute],
    ) -> Option<Vec<T>> {
        let name = &call.path.segments.last()?.ident;
        let definition = self.macros.iter().rfind(|it| it.name == *name)?;
        if self.depth >= MOST_NESTED_CALLS {
            self.errors.add(call, "the calls of this macro nest too deeply");
            return Some(Vec::new());
        }
        // A local of the template's must not capture a name that the call passes.
        let own_name = |name: &Ident| {
            if name != "self" && mentions(&call.tokens, &name.to_string()) {
                hidden(name)
            } else {
                name.clone()
            }
        };
        let items = definition.choose(call).and_then(|template| {
            let items: Vec<T> = parse_all.parse2(fragments::write_out(template.fill(&own_name)))?;
            let conditions = Vec::from_iter(attributes.iter().filter(|it| has_name(it, "cfg")));
            let conditions = quote!(#(#conditions)*);
            if conditions.is_empty() { Ok(items) } else { parse_all.parse2(quote!(#(#conditions #items)*)) }
        });
        Some(self.errors.keep(items).unwrap_or_default())
    }

    /// Replaces the calls among `items`, and visits the rest.
    fn expand_all<T: Parse + ToTokens>(
        &mut self,
        items: Vec<T>,
        as_call: AsCall<T>,
        visit: fn(&mut Self, &mut T),
    ) -> Vec<T> {
        let mut expanded = Vec::new();
        for mut item in items {
            if let Some(inner) =
                as_call(&item).and_then(|(call, attributes)| self.expansion(call, attributes))
            {
                self.depth += 1;
                expanded.extend(self.expand_all(inner, as_call, visit));
                self.depth -= 1;
            } else {
                visit(self, &mut item);
                expanded.push(item);
            }
        }
        expanded
    }

    /// The option that lists the macros which `item` may come to call.
    fn macros_for(&self, item: &Item) -> Option<TokenStream> {
        let (mut texts, mut needed) = (Vec::new(), BTreeSet::new());
        texts.extend((!self.macros.is_empty()).then(|| item.to_token_stream()));
        while let Some(text) = texts.pop() {
            for (number, definition) in self.macros.iter().enumerate() {
                if !needed.contains(&number) && mentions(&text, &definition.name.to_string()) {
                    needed.insert(number);
                    texts.push(definition.item.mac.tokens.clone());
                }
            }
        }
        let definitions = needed.iter().map(|&number| &self.macros[number].item);
        (!needed.is_empty()).then(|| quote!(__macros(#(#definitions)*),))
    }

    /// `None` for an impl that is only for the host.
    fn options_of_impl(&self, block: &ItemImpl) -> Option<TokenStream> {
        let Some((_, path, _)) = &block.trait_ else { return Some(quote!()) };
        let name = path.segments.last()?.ident.to_string();
        if self.own_traits.contains(&name) && !super::implementation::is_rooted_in_std(path) {
            return Some(quote!(__own_trait,));
        }
        (StdTrait::of(&name) != Some(StdTrait::OfTheHost)).then(TokenStream::new)
    }

    fn cover(&mut self, item: &mut Item) {
        match item {
            Item::Macro(it) => {
                return self.macros.extend(Definition::of(it).filter(|_| configure::is_kept(it)));
            }
            Item::Mod(ItemMod { attrs, .. }) | Item::Fn(syn::ItemFn { attrs, .. }) if is_for_tests(attrs) => {
                return;
            }
            // It is covered here already.
            Item::Mod(ItemMod { attrs, .. }) => attrs.retain(|it| !has_name(it, "device")),
            _ => {}
        }
        if self.depth > 0 {
            KeepGrouping.visit_item_mut(item);
        }
        visit_mut::visit_item_mut(self, item);

        let macros = self.macros_for(item);
        let (own, attributes) = match item {
            Item::Impl(it) => (self.options_of_impl(it), &mut it.attrs),
            Item::Fn(it) if self.is_type_like && !it.attrs.iter().any(|it| has_name(it, "kernel")) => {
                (Some(quote!(__type_like_module,)), &mut it.attrs)
            }
            Item::Fn(syn::ItemFn { attrs, .. })
            | Item::Trait(syn::ItemTrait { attrs, .. })
            | Item::Struct(syn::ItemStruct { attrs, .. })
            | Item::Enum(syn::ItemEnum { attrs, .. }) => (Some(quote!()), attrs),
            _ => return,
        };
        let Some(own) = own else { return };
        match attributes.iter_mut().find(|it| has_name(it, "device") || has_name(it, "kernel")) {
            Some(stated) => {
                let (path, options) = (stated.path(), stated.meta.require_list().ok().map(|it| &it.tokens));
                stated.meta = Meta::List(parse_quote!(#path(#macros #own #options)));
            }
            None => {
                let (isokern, options) = (names::isokern(Span::call_site()), self.options);
                attributes.insert(0, parse_quote!(#[#isokern::device(#macros #own #options)]));
            }
        }
    }
}

impl VisitMut for Cover<'_> {
    fn visit_item_mod_mut(&mut self, module: &mut ItemMod) {
        let (Some((_, items)), outer) = (&mut module.content, self.macros.len()) else { return };
        let as_call: AsCall<Item> =
            |item| if let Item::Macro(it) = item { Some((&it.mac, &it.attrs)) } else { None };
        let was_type_like =
            std::mem::replace(&mut self.is_type_like, names::is_type_like(&module.ident.to_string()));
        *items = self.expand_all(std::mem::take(items), as_call, Self::cover);
        self.is_type_like = was_type_like;
        if !module.attrs.iter().any(|it| has_name(it, "macro_use")) {
            self.macros.truncate(outer);
        }
        // The calls that were expanded here may have been a macro's only ones.
        module.attrs.push(parse_quote!(#[allow(unused_macros)]));
    }

    fn visit_item_impl_mut(&mut self, block: &mut ItemImpl) {
        let as_call: AsCall<ImplItem> =
            |item| if let ImplItem::Macro(it) = item { Some((&it.mac, &it.attrs)) } else { None };
        block.items = self.expand_all(std::mem::take(&mut block.items), as_call, |this, item| {
            KeepGrouping.visit_impl_item_mut(item);
            this.visit_impl_item_mut(item);
        });
    }

    fn visit_item_trait_mut(&mut self, declaration: &mut syn::ItemTrait) {
        let as_call: AsCall<TraitItem> =
            |item| if let TraitItem::Macro(it) = item { Some((&it.mac, &it.attrs)) } else { None };
        declaration.items = self.expand_all(std::mem::take(&mut declaration.items), as_call, |this, item| {
            KeepGrouping.visit_trait_item_mut(item);
            this.visit_trait_item_mut(item);
        });
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        for statement in &mut block.stmts {
            match statement {
                // The function that holds a macro expands it.
                Stmt::Item(Item::Macro(_)) => {}
                Stmt::Item(item) => self.cover(item),
                other => self.visit_stmt_mut(other),
            }
        }
    }
}
