//! A body's syntax tree, in the text that the compiler's `syntax/text.rs` reads. A node lists its fields in the order
//! of `syntax/tree.rs`.

use std::fmt::Write;

#[derive(Clone, Default)]
pub struct Tree(pub String);

/// A place in the function's table of lines.
#[derive(Clone, Copy)]
pub struct Line(pub usize);

pub trait Field {
    fn write(&self, text: &mut String);
}

/// `node!(Name, field, …)`. Without a name it is a struct.
macro_rules! node {
    ($($name:ident)? $(, $field:expr)*) => {
        $crate::body::tree::Tree::of(concat!($(stringify!($name))?), &[$(&$field),*])
    };
}

pub(super) use node;

impl Tree {
    pub fn of(name: &str, fields: &[&dyn Field]) -> Self {
        let mut text = String::from(name);
        for (position, field) in fields.iter().enumerate() {
            text.push(if position == 0 { '(' } else { ' ' });
            field.write(&mut text);
        }
        if !fields.is_empty() {
            text.push(')');
        }
        Self(text)
    }
}

impl Field for Tree {
    fn write(&self, text: &mut String) {
        text.push_str(&self.0);
    }
}

macro_rules! words {
    ($($ty:ty)*) => {$(
        impl Field for $ty {
            fn write(&self, text: &mut String) {
                let _ = write!(text, "{self}");
            }
        }
    )*};
}

words!(bool usize u64 i128);

impl Field for Line {
    fn write(&self, text: &mut String) {
        self.0.write(text);
    }
}

impl Field for str {
    fn write(&self, text: &mut String) {
        let _ = write!(text, "`{}`", self.replace('`', "'"));
    }
}

impl Field for String {
    fn write(&self, text: &mut String) {
        self.as_str().write(text);
    }
}

impl<T: Field + ?Sized> Field for &T {
    fn write(&self, text: &mut String) {
        T::write(self, text);
    }
}

impl<T: Field> Field for Option<T> {
    fn write(&self, text: &mut String) {
        match self {
            Some(value) => value.write(text),
            None => text.push('_'),
        }
    }
}

impl<T: Field> Field for [T] {
    fn write(&self, text: &mut String) {
        text.push('[');
        for (position, element) in self.iter().enumerate() {
            text.push_str(if position == 0 { "" } else { " " });
            element.write(text);
        }
        text.push(']');
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, text: &mut String) {
        self.as_slice().write(text);
    }
}
