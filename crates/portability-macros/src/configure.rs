//! Applies the `#[cfg]`s inside an item, which an attribute macro receives as they were written.
//!
//! A macro cannot test a condition. So the item is given back twice, for a condition and for its
//! opposite, and rustc passes on the one that holds, until no condition is left.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Item, Meta};

use crate::sibling::mentions;

/// `cfg(predicate)`, or a `cfg_attr(predicate, attributes)` that may lead to one or to `unroll`.
struct Condition {
    predicate: TokenStream,
    attributes: Option<Vec<TokenStream>>,
}

impl Condition {
    /// `brackets` follows a `#`.
    fn of(brackets: &Group) -> Option<Self> {
        let Meta::List(list) = syn::parse2(brackets.stream()).ok()? else { return None };
        let tokens = Vec::from_iter(list.tokens.clone());
        let parts = tokens.split(|token| matches!(token, TokenTree::Punct(it) if it.as_char() == ','));
        let mut parts = parts.filter(|part| !part.is_empty()).map(|part| quote!(#(#part)*));
        // In a `macro_rules!`, it is not a condition yet.
        let predicate = parts.next().filter(|it| !it.to_string().contains('$'))?;
        if list.path.is_ident("cfg_attr") && ["cfg", "unroll"].iter().any(|name| mentions(&list.tokens, name))
        {
            return Some(Self { predicate, attributes: Some(parts.collect()) });
        }
        list.path.is_ident("cfg").then_some(Self { predicate, attributes: None })
    }

    /// `cfg(any())` marks what is left out, until the item has been parsed.
    fn is_mark(&self) -> bool {
        self.attributes.is_none() && self.predicate.to_string().replace(' ', "") == "any()"
    }
}

/// Replaces each conditional attribute for which `replace` has something.
fn rewrite(
    tokens: TokenStream,
    replace: &mut impl FnMut(Condition, &Group) -> Option<TokenStream>,
) -> TokenStream {
    let mut rewritten: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let TokenTree::Group(group) = token else {
            rewritten.push(token);
            continue;
        };
        let is_attribute = group.delimiter() == Delimiter::Bracket
            && matches!(rewritten.last(), Some(TokenTree::Punct(it)) if it.as_char() == '#');
        if is_attribute && let Some(replacement) = Condition::of(&group).and_then(|it| replace(it, &group)) {
            rewritten.pop();
            rewritten.extend(replacement);
        } else {
            let mut inner = Group::new(group.delimiter(), rewrite(group.stream(), replace));
            inner.set_span(group.span());
            rewritten.push(inner.into());
        }
    }
    rewritten.into_iter().collect()
}

fn conditions(tokens: TokenStream) -> Vec<(Condition, Group)> {
    let mut found = Vec::new();
    // rustc prints tokens faster than an unoptimised macro walks them.
    if tokens.to_string().contains("cfg") {
        rewrite(tokens, &mut |condition, brackets| {
            found.push((condition, brackets.clone()));
            None
        });
    }
    found
}

/// Both forms of an item that has a condition inside, each under `attribute` again.
pub fn fork(attribute: &TokenStream, item: &TokenStream) -> Option<TokenStream> {
    // The macros of a module come in the attribute.
    let item = quote!(#attribute #item);
    let (Condition { predicate, .. }, _) =
        conditions(item.clone()).into_iter().find(|(it, _)| !it.is_mark())?;
    let [with, without] = [true, false].map(|holds| {
        rewrite(item.clone(), &mut |condition, brackets| {
            (condition.predicate.to_string() == predicate.to_string()).then(|| {
                match (condition.attributes, holds) {
                    (Some(attributes), true) => quote!(#(#[#attributes])*),
                    (None, false) => quote_spanned!(brackets.span()=> #[cfg(any())]),
                    _ => TokenStream::new(),
                }
            })
        })
    });
    Some(quote!(#[cfg(#predicate)] #with #[cfg(not(#predicate))] #without))
}

pub fn is_kept(node: &impl ToTokens) -> bool {
    let leading = |input: ParseStream<'_>| {
        let attributes = input.call(Attribute::parse_outer)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    let attributes = leading.parse2(node.to_token_stream()).unwrap_or_default();
    conditions(quote!(#(#attributes)*)).is_empty()
}

trait List {
    fn prune(&mut self);
}

impl<T: ToTokens> List for Vec<T> {
    fn prune(&mut self) {
        self.retain(is_kept);
    }
}

impl<T: ToTokens, P> List for Punctuated<T, P> {
    fn prune(&mut self) {
        *self = std::mem::take(self).into_pairs().filter(|pair| is_kept(pair.value())).collect();
    }
}

struct Prune;

macro_rules! lists {
    ($($visit:ident: $node:ident . $list:ident,)*) => {
        impl VisitMut for Prune {$(
            fn $visit(&mut self, node: &mut syn::$node) {
                node.$list.prune();
                visit_mut::$visit(self, node);
            }
        )*}
    };
}

lists! {
    visit_block_mut: Block.stmts,
    visit_expr_array_mut: ExprArray.elems,
    visit_expr_call_mut: ExprCall.args,
    visit_expr_closure_mut: ExprClosure.inputs,
    visit_expr_match_mut: ExprMatch.arms,
    visit_expr_method_call_mut: ExprMethodCall.args,
    visit_expr_struct_mut: ExprStruct.fields,
    visit_expr_tuple_mut: ExprTuple.elems,
    visit_fields_named_mut: FieldsNamed.named,
    visit_fields_unnamed_mut: FieldsUnnamed.unnamed,
    visit_generics_mut: Generics.params,
    visit_item_enum_mut: ItemEnum.variants,
    visit_item_impl_mut: ItemImpl.items,
    visit_item_trait_mut: ItemTrait.items,
    visit_pat_struct_mut: PatStruct.fields,
    visit_signature_mut: Signature.inputs,
}

/// The marks that are left. Those in a `macro_rules!` go when it is expanded.
struct Misplaced(Vec<Group>);

impl Visit<'_> for Misplaced {
    fn visit_attribute(&mut self, attribute: &Attribute) {
        self.visit_tokens(attribute.to_token_stream());
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if !call.path.is_ident("macro_rules") {
            self.visit_tokens(call.tokens.clone());
        }
    }
}

impl Misplaced {
    fn visit_tokens(&mut self, tokens: TokenStream) {
        self.0.extend(conditions(tokens).into_iter().map(|(_, brackets)| brackets));
    }

    fn into_result(self) -> syn::Result<()> {
        let message = "a kernel cannot use `#[cfg]` here: put it on the whole statement";
        self.0.first().map_or(Ok(()), |brackets| Err(syn::Error::new_spanned(brackets, message)))
    }
}

/// Removes what the forks have marked.
pub fn prune(item: &mut Item) -> syn::Result<()> {
    let mut misplaced = Misplaced(Vec::new());
    Prune.visit_item_mut(item);
    misplaced.visit_item(item);
    misplaced.into_result()
}

/// The same for the expansion of a user's macro.
pub fn prune_block(block: &mut Block) -> syn::Result<()> {
    let mut misplaced = Misplaced(Vec::new());
    if block.to_token_stream().to_string().contains("cfg") {
        Prune.visit_block_mut(block);
        misplaced.visit_block(block);
    }
    misplaced.into_result()
}
