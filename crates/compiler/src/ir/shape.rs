//! How the user names the parts of a region.

use std::sync::Arc;

/// The arrays and structs that lead to a region's scalars.
#[derive(Clone, Debug, Hash)]
pub enum Shape {
    /// It has no parts to name.
    Whole,
    /// Elements of this size in bytes, and of this shape.
    Array(u64, Arc<Shape>),
    /// Each field's name, offset and shape, in order of offset.
    Struct(Arc<[(&'static str, u64, Shape)]>),
}

impl Shape {
    /// The way to the scalar at byte `offset`, such as `[3].position.x`.
    pub fn path(&self, offset: u64) -> String {
        match self {
            Self::Array(size @ 1.., element) => format!("[{}]{}", offset / size, element.path(offset % size)),
            Self::Struct(fields) => {
                let field = fields.iter().rfind(|(_, start, _)| *start <= offset);
                field
                    .map(|(name, start, field)| format!(".{name}{}", field.path(offset - start)))
                    .unwrap_or_default()
            }
            _ => String::new(),
        }
    }
}
