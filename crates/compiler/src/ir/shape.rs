//! The Rust type of what a region holds: how the user names its parts, and which bytes are valid.

use std::sync::Arc;

use super::{Constant, Scalar};

/// The arrays, structs and enums that lead to a region's scalars.
#[derive(Clone, Debug, Hash)]
#[allow(missing_docs)]
pub enum Shape {
    /// It has no parts to name.
    Whole,
    /// A slice has no `length`.
    Array { stride: u64, length: Option<u64>, element: Arc<Shape> },
    /// Each field's name, offset and shape, in order of offset.
    Struct(Arc<[(&'static str, u64, Shape)]>),
    /// An enum or a `bool`: a tag at byte 0, and for each of its values the shape of the whole. If the variants
    /// share bytes, `overlay_word` is the size of their narrowest scalar that is wider than a byte.
    Enum { tag: Scalar, variants: Arc<[(u64, Shape)]>, overlay_word: Option<u64> },
}

impl Shape {
    /// The way to the scalar at byte `offset`, such as `[3].position.x`.
    pub fn path(&self, offset: u64) -> String {
        match self {
            Self::Array { stride: stride @ 1.., element, .. } => {
                format!("[{}]{}", offset / stride, element.path(offset % stride))
            }
            Self::Struct(fields) => {
                let field = fields.iter().rfind(|(_, start, _)| *start <= offset);
                field
                    .map(|(name, start, field)| format!(".{name}{}", field.path(offset - start)))
                    .unwrap_or_default()
            }
            _ => String::new(),
        }
    }

    /// The least `overlay_word` of its enums. `None` if each of its bytes keeps one type.
    pub fn overlay_word(&self) -> Option<u64> {
        match self {
            Self::Whole => None,
            Self::Array { element, .. } => element.overlay_word(),
            Self::Struct(fields) => fields.iter().filter_map(|(.., field)| field.overlay_word()).min(),
            Self::Enum { variants, overlay_word, .. } => {
                variants.iter().filter_map(|(_, variant)| variant.overlay_word()).chain(*overlay_word).min()
            }
        }
    }

    /// Zeroes each enum and `bool` in `bytes` that has none of its values. Zero is always one.
    pub fn repair(&self, bytes: &mut [u8]) {
        match self {
            Self::Whole | Self::Array { stride: 0, .. } => {}
            Self::Array { stride, length, element } => {
                let elements = bytes.chunks_exact_mut(*stride as usize);
                elements.take(length.map_or(usize::MAX, |it| it as usize)).for_each(|it| element.repair(it));
            }
            Self::Struct(fields) => {
                fields.iter().for_each(|(_, offset, field)| field.repair(&mut bytes[*offset as usize..]));
            }
            Self::Enum { tag, variants, .. } => {
                let current =
                    |bytes: &[u8]| variants.iter().find(|it| it.0 == Constant::read(*tag, bytes).bits);
                if current(bytes).is_none() {
                    bytes[..tag.size() as usize].fill(0);
                }
                if let Some((_, variant)) = current(bytes) {
                    variant.repair(bytes);
                }
            }
        }
    }
}
