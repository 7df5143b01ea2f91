//! Rust types, as far as a kernel needs to know them.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use super::Describe;
use crate::ir::{Constant, Scalar, Shape};

/// The names of positional fields.
const POSITIONS: [&str; 16] =
    ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15"];

const CELLS: &str = "cells";

/// A Rust type.
#[derive(Clone, Debug, Hash)]
#[allow(missing_docs)]
pub enum Type {
    Scalar(Scalar),
    Atomic(Scalar),
    Array(Arc<Type>, u64),
    /// `[T]`
    Slice(Arc<Type>),
    /// `Global<T>`: a slice that other threads write too.
    View(Arc<Type>),
    Pointer(PointerKind, Arc<Type>),
    /// A struct, a tuple or an enum.
    Compound(Arc<Compound>),
    /// A closure or an iterator, which exists at compile time only.
    Opaque,
}

/// What dereferences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum PointerKind {
    Reference,
    MutableReference,
    /// `Shared<T>`
    Shared,
}

/// Which traits are known to go field by field.
#[derive(Clone, Copy, Debug, Default, Hash)]
#[allow(missing_docs)]
pub struct Derives {
    pub equality: bool,
    /// `PartialOrd`
    pub order: bool,
    /// `Ord`
    pub total_order: bool,
    pub default: bool,
    /// Not where `Clone` is derived with `Copy` and there are no type parameters, which gives a plain copy.
    pub clone: bool,
    /// Whether it is known to be `Copy`.
    pub copy: bool,
}

/// A method of std's traits that Rust calls where the source does not name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Implicit {
    Deref,
    DerefMut,
    Next,
    NextBack,
    /// On the type itself, or on a reference to it.
    IntoIter(Option<PointerKind>),
}

/// Those that a type has. They lie with the type, since generic code that is given one cannot name them.
#[derive(Clone, Default)]
pub struct Impls(pub Vec<(Implicit, Describe)>);

impl Impls {
    /// The method, if the type has it.
    pub fn get(&self, method: Implicit) -> Option<Describe> {
        self.0.iter().find(|(it, _)| *it == method).map(|(_, describe)| *describe)
    }
}

/// Addresses differ from one process to the next.
impl Hash for Impls {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.iter().for_each(|(method, _)| method.hash(state));
    }
}

/// Without addresses too, since types are compared by this text.
impl std::fmt::Debug for Impls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(method, _)| method)).finish()
    }
}

/// A struct, a tuple or an enum. An enum's first field is its tag, and the fields of its variants
/// lie side by side, so that each byte has one type, unless it is [overlaid](Self::overlaid).
#[derive(Clone, Debug, Hash)]
#[allow(missing_docs)]
pub struct Compound {
    pub name: &'static str,
    pub size: u64,
    pub align: u64,
    pub fields: Vec<Field>,
    /// Empty unless it is an enum.
    pub variants: Vec<Variant>,
    pub derives: Derives,
    pub impls: Impls,
    /// Whether its fields are known to lie as they do on the host.
    pub has_host_layout: bool,
    /// Whether its variants share bytes.
    pub is_overlaid: bool,
    /// Only a struct of buffers has this.
    pub flattening: Option<Flattening>,
}

/// How a struct of buffers becomes parameters, one for each field.
#[derive(Clone, Debug, Hash)]
pub struct Flattening {
    /// That of each field, which tells a `usize` from a `u64`.
    pub type_names: Vec<&'static str>,
    /// Whether its buffers are the columns of one allocation.
    pub is_one_allocation: bool,
}

/// One field of a [`Compound`].
#[derive(Clone, Debug, Hash)]
#[allow(missing_docs)]
pub struct Field {
    pub name: &'static str,
    pub offset: u64,
    pub ty: Type,
}

/// One variant of an enum.
#[derive(Clone, Debug, Hash)]
#[allow(missing_docs)]
pub struct Variant {
    pub name: &'static str,
    pub tag: Constant,
    /// Its share of the compound's fields.
    pub fields: Range<usize>,
}

impl Derives {
    /// What the types of std have.
    pub const ALL: Self =
        Self { equality: true, order: true, total_order: true, default: true, clone: true, copy: false };
}

impl Compound {
    /// Lays fields out in order, as `#[repr(C)]` does.
    pub fn new(name: &'static str, derives: Derives, fields: Vec<(&'static str, Type)>) -> Self {
        let (mut end, mut align) = (0_u64, 1);
        let fields = fields.into_iter().map(|(name, ty)| {
            let offset = end.next_multiple_of(ty.align());
            end = offset + ty.size();
            align = ty.align().max(align);
            Field { name, offset, ty }
        });
        let (fields, (variants, impls, has_host_layout)) = (fields.collect(), Default::default());
        Self {
            name,
            size: end.next_multiple_of(align),
            align,
            fields,
            variants,
            derives,
            impls,
            has_host_layout,
            is_overlaid: false,
            flattening: None,
        }
    }

    /// An enum, from each variant's name, discriminant and fields.
    #[allow(clippy::type_complexity)]
    pub fn enumeration(
        name: &'static str,
        derives: Derives,
        tag: Scalar,
        variants: Vec<(&'static str, u64, Vec<(&'static str, Type)>)>,
    ) -> Self {
        let mut fields = vec![("", Type::Scalar(tag))];
        let variants = variants.into_iter().map(|(name, discriminant, own)| {
            let start = fields.len();
            fields.extend(own);
            Variant { name, tag: Constant::new(tag, discriminant), fields: start..fields.len() }
        });
        let variants = variants.collect();
        Self { variants, ..Self::new(name, derives, fields) }
    }

    /// Lays an enum out as its `repr` does: each variant's fields follow the tag, in order. With `is_c` they start at
    /// an offset that suits every variant. One that holds a reference is never stored, and stays as it is.
    pub fn overlaid(mut self, is_c: bool, least_align: u64) -> Self {
        if self.fields.iter().any(|field| field.ty.holds(&|ty| ty.depth() > 0)) {
            return self;
        }
        let union_align = self.fields[1..].iter().map(|field| field.ty.align()).max().filter(|_| is_c);
        let start = self.fields[0].ty.size().next_multiple_of(union_align.unwrap_or(1));
        let mut size = start;
        for variant in &self.variants {
            let mut end = start;
            for field in &mut self.fields[variant.fields.clone()] {
                field.offset = end.next_multiple_of(field.ty.align());
                end = field.offset + field.ty.size();
            }
            size = size.max(end);
        }
        let align = self.align.max(least_align);
        Self { size: size.next_multiple_of(align), align, is_overlaid: true, ..self }
    }

    /// Whether its default is known to consist of the defaults of its fields.
    pub fn has_fieldwise_default(&self) -> bool {
        self.derives.default && self.variants.is_empty()
    }

    /// The variant of this name, if this is an enum.
    pub fn variant(&self, name: &str) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.name == name)
    }
}

impl From<Compound> for Type {
    fn from(compound: Compound) -> Self {
        Self::Compound(Arc::new(compound))
    }
}

impl Type {
    /// A stored pointer is a region, an index and a length.
    const POINTER_SIZE: u64 = 24;

    /// A tuple.
    pub fn tuple(fields: impl IntoIterator<Item = Self>) -> Self {
        let names = POSITIONS.into_iter().chain(std::iter::repeat(""));
        Compound::new("tuple", Derives::ALL, names.zip(fields).collect()).into()
    }

    /// `Option<payload>`
    pub fn option(payload: Self) -> Self {
        let variants = vec![("None", 0, vec![]), ("Some", 1, vec![("0", payload)])];
        Compound::enumeration("Option", Derives::ALL, Scalar::Bool, variants).into()
    }

    /// `Result<value, error>`
    pub fn result(value: Self, error: Self) -> Self {
        let variants = vec![("Ok", 0, vec![("0", value)]), ("Err", 1, vec![("0", error)])];
        Compound::enumeration("Result", Derives::ALL, Scalar::Bool, variants).into()
    }

    /// `std::cmp::Ordering`
    pub fn ordering() -> Self {
        let variants = vec![("Less", u64::MAX, vec![]), ("Equal", 0, vec![]), ("Greater", 1, vec![])];
        Compound::enumeration("Ordering", Derives::ALL, Scalar::I32, variants).into()
    }

    /// One of std's ranges, with those ends that it has.
    pub fn range(start: Option<Self>, end: Option<Self>, is_inclusive: bool) -> Self {
        let fields = [start.map(|ty| ("start", ty)), end.map(|ty| ("end", ty))];
        let name = if is_inclusive { "..=" } else { ".." };
        Compound::new(name, Derives::ALL, fields.into_iter().flatten().collect()).into()
    }

    /// `u128` or `i128`. The high half is the first field, so that comparing field by field is right.
    pub fn wide(is_signed: bool) -> Self {
        let (name, high) = if is_signed { ("i128", Scalar::I64) } else { ("u128", Scalar::U64) };
        let half = |name, offset, ty| Field { name, offset, ty: Self::Scalar(ty) };
        let fields = vec![half("high", 8, high), half("low", 0, Scalar::U64)];
        let empty = Compound::new(name, Derives { copy: true, ..Derives::ALL }, Vec::new());
        Compound { size: 16, align: 16, fields, has_host_layout: true, ..empty }.into()
    }

    /// One of std's structs around a single value, such as `Wrapping`.
    pub fn wrapper(name: &'static str, inner: Self) -> Self {
        Compound { has_host_layout: true, ..Compound::new(name, Derives::ALL, vec![("0", inner)]) }.into()
    }

    /// An array that is only reached as a [`Type::View`].
    pub fn cells(array: Self) -> Self {
        Compound::new(CELLS, Derives::default(), vec![("", array)]).into()
    }

    /// One of std's structs without fields.
    pub fn marker(name: &'static str) -> Self {
        Compound { has_host_layout: true, ..Compound::new(name, Derives::ALL, Vec::new()) }.into()
    }

    /// The primitive of this name.
    pub fn primitive(name: &str) -> Option<Self> {
        use Scalar::{Bool, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        match name {
            "u128" | "i128" => Some(Self::wide(name == "i128")),
            "usize" => Some(Self::Scalar(U64)),
            "isize" => Some(Self::Scalar(I64)),
            _ => [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F32, F64]
                .into_iter()
                .find(|it| it.name() == name)
                .map(Self::Scalar),
        }
    }

    /// What lies behind all its pointers.
    pub fn target(&self) -> &Self {
        if let Self::Pointer(_, target) = self { target.target() } else { self }
    }

    /// The method, if this is a compound that has it.
    pub fn implicit(&self, method: Implicit) -> Option<Describe> {
        if let Self::Compound(compound) = self { compound.impls.get(method) } else { None }
    }

    /// Its size in a region. A slice has none.
    pub fn size(&self) -> u64 {
        match self {
            Self::Scalar(scalar) | Self::Atomic(scalar) => scalar.size(),
            Self::Array(element, length) => element.size() * length,
            Self::Pointer(..) => Self::POINTER_SIZE,
            Self::Compound(compound) => compound.size,
            Self::Slice(_) | Self::View(_) | Self::Opaque => 0,
        }
    }

    /// Its alignment in a region.
    pub fn align(&self) -> u64 {
        match self {
            Self::Scalar(scalar) | Self::Atomic(scalar) => scalar.size(),
            Self::Array(element, _) | Self::Slice(element) | Self::View(element) => element.align(),
            Self::Pointer(..) => 8,
            Self::Compound(compound) => compound.align,
            Self::Opaque => 1,
        }
    }

    /// A name for messages.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Scalar(scalar) | Self::Atomic(scalar) => scalar.name(),
            Self::Array(..) => "array",
            Self::Slice(_) => "slice",
            Self::View(_) => "Global",
            Self::Pointer(_, target) => target.name(),
            Self::Compound(compound) => compound.name,
            Self::Opaque => "closure or iterator",
        }
    }

    /// The elements of an array, a slice or a view.
    pub fn element(&self) -> Option<&Arc<Self>> {
        match self {
            Self::Array(element, _) | Self::Slice(element) | Self::View(element) => Some(element),
            _ => None,
        }
    }

    /// Whether it is an enum whose variants share bytes.
    pub fn is_overlaid(&self) -> bool {
        matches!(self, Self::Compound(compound) if compound.is_overlaid)
    }

    /// Its parts. A wrapper of one number, such as `f16`, has none.
    pub fn shape(&self) -> Shape {
        let of_fields = |fields: &[Field]| {
            let fields = fields.iter().filter(|field| field.ty.size() > 0);
            Shape::Struct(fields.map(|field| (field.name, field.offset, field.ty.shape())).collect())
        };
        match self {
            Self::Array(element, _) | Self::Slice(element) | Self::View(element) => {
                let length = if let Self::Array(_, length) = *self { Some(length) } else { None };
                Shape::Array { stride: element.size(), length, element: Arc::new(element.shape()) }
            }
            Self::Scalar(Scalar::Bool) => {
                let variants = [0, 1].map(|bits| (bits, Shape::Whole)).into();
                Shape::Enum { tag: Scalar::U8, variants, overlay_word: None }
            }
            Self::Compound(it) => match (&it.fields[..], it.variants.first()) {
                ([_, payload @ ..], Some(first)) => {
                    let has = |size| {
                        let has_size = |ty: &Self| matches!(ty, Self::Scalar(_)) && ty.size() == size;
                        payload.iter().any(|field| field.ty.holds(&has_size))
                    };
                    let word = || [2, 4].into_iter().find(|&size| has(size)).unwrap_or(8);
                    let variants = it
                        .variants
                        .iter()
                        .map(|own| (own.tag.bits, of_fields(&it.fields[own.fields.clone()])));
                    Shape::Enum {
                        tag: first.tag.ty,
                        variants: variants.collect(),
                        overlay_word: it.is_overlaid.then(word),
                    }
                }
                ([Field { name: "0", ty: ty @ Self::Scalar(_), .. } | Field { name: "", ty, .. }], _) => {
                    ty.shape()
                }
                (fields, _) => of_fields(fields),
            },
            _ => Shape::Whole,
        }
    }

    /// How many times it can be dereferenced.
    pub fn depth(&self) -> usize {
        if let Self::Pointer(_, target) = self { 1 + target.depth() } else { 0 }
    }

    /// Whether native code allows for other threads in each access to it, so that rustc assumes nothing of a
    /// reference to it.
    pub fn allows_races(&self) -> bool {
        match self {
            Self::Atomic(_) | Self::View(_) => true,
            Self::Array(element, _) | Self::Slice(element) => element.allows_races(),
            Self::Compound(it) if it.name == CELLS => true,
            Self::Compound(it) => !it.fields.is_empty() && it.fields.iter().all(|it| it.ty.allows_races()),
            Self::Scalar(_) | Self::Pointer(..) | Self::Opaque => false,
        }
    }

    /// Whether it is an atomic, or stores one inline.
    pub fn holds_atomic(&self) -> bool {
        self.holds(&|ty| matches!(ty, Self::Atomic(_)))
    }

    /// Whether `test` holds for it or for anything that it stores inline.
    pub fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Compound(compound) => compound.fields.iter().any(|field| field.ty.holds(test)),
                _ => self.element().is_some_and(|element| element.holds(test)),
            }
    }
}
